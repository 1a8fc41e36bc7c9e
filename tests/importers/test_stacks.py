"""The Python stacks in PyTorch's and XLA's traces."""

from lanescope.files.stripping import strip
from tests.importers.support import event, imported, meta


def stack_of(trace, command):
    rows = trace.frames.stack(trace.calls.frame[trace.commands.call[command]])
    return [trace.host_line(row)[:3] for row in rows]


def function(name, ts, dur, tid=1):
    return event(name, ts, dur, tid, cat="python_function")


def launch(number, ts):
    return (
        event("cudaLaunchKernel", ts, 1, cat="cuda_runtime", correlation=number),
        event("k", ts + 2, 1, 7, 0, cat="kernel", correlation=number, stream=7),
    )


def test_kinetos_python_functions(tmp_path):
    events = [
        function("train.py(5): step", 10, 100),
        function("threading.py(9): run", 11, 200, tid=2),
        function("torch/nn/functional.py(40): relu", 20, 10),
        function("<built-in function relu>", 21, 8),
        function("model/data.py(7): load", 40, 10),
        function("torch/utils.py(3): pin", 41, 2),
        *launch(1, 22),
        *launch(2, 60),
        *launch(3, 150),
    ]
    trace = imported(tmp_path, {"traceEvents": events})
    step = ("train.py", 5, "step")
    assert stack_of(trace, 0) == [("torch/nn/functional.py", 40, "relu"), step]
    assert trace.host_of_command(0)[:3] == step
    assert (stack_of(trace, 1), stack_of(trace, 2)) == ([step], [])
    assert not any(".py" in name or name == "step" for name in strip(trace).names)


def test_kinetos_call_stack_argument(tmp_path):
    stack = "/v/site-packages/torch/a.py(1): add;/home/me/net.py(22): forward;run.py(3): <module>;"
    events = [
        event("aten::add", 10, 10, cat="cpu_op", **{"Call stack": stack}),
        event("aten::mul", 30, 10, cat="cpu_op", **{"Call stack": [7]}),
        *launch(1, 12),
        *launch(2, 32),
    ]
    trace = imported(tmp_path, {"traceEvents": events})
    assert [frame[2] for frame in stack_of(trace, 0)] == ["add", "forward", "<module>"]
    assert trace.host_of_command(0)[:3] == ("/home/me/net.py", 22, "forward")
    assert stack_of(trace, 1) == []


def test_xlas_python_tracer(tmp_path):
    events = [
        meta("process_name", 1, name="/host:CPU"),
        meta("process_name", 2, name="/device:GPU:0"),
        meta("thread_name", 2, 1, name="Stream #1(Kernel)"),
        event("$train.py:5 step", 10, 100),
        event("$pjit.py:250 cache_miss", 20, 10),
        event("cuLaunchKernel", 22, 1, correlation_id=1),
        event("fusion", 25, 1, pid=2, correlation_id=1),
    ]
    trace = imported(tmp_path, {"traceEvents": events})
    assert stack_of(trace, 0) == [("pjit.py", 250, "cache_miss"), ("train.py", 5, "step")]
