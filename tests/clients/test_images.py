"""2D images over buffers, which Intel's CPU runtime has and PoCL lacks."""

# ruff: noqa: F811

import lanescope
from lanescope.cli.main import main
from lanescope.trace.api_trace import BufferKind
from tests.capture.conftest import images  # noqa: F401
from tests.capture.support import with_lanes
from tests.capture.test_images import captured
from tests.clients.test_libraries import CLIENTS, MATCHING, pytestmark  # noqa: F401
from tests.rerunning.test_reproducer import SAME, run


def test_images_over_buffers_keep_their_pitch(images, tmp_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(CLIENTS / "venv/lib"))
    driver, path = str(CLIENTS / "venv/lib/libintelocl.so"), tmp_path / "run.lanescope"
    done = captured(tmp_path, images, "pitched", driver=driver)
    trace, written = done.trace, done.trace.captures[0].snapshots[1].after.tobytes()
    assert trace.buffers.kind.tolist() == [BufferKind.BUFFER] * 2
    assert [each.image.row_pitch_bytes for each in trace.images] == [256, 256]
    assert "".join(written[at : at + 32].hex() for at in range(0, 1024, 256)) == done.output.strip()
    assert with_lanes(trace).dispatches[0].verdict.agreement in MATCHING
    assert lanescope.rerun(path, driver).passed and lanescope.rerun(path, "pocl").passed
    assert main(["reproducer", str(path), "--command", "0", "-o", str(tmp_path / "bug")]) == 0
    monkeypatch.delenv("LD_LIBRARY_PATH")
    assert run(tmp_path / "bug")[0] == SAME
