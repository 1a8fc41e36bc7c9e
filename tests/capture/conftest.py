import pytest

from tests.capture.support import PROGRAMS, compile_c


def _program(factory, name):
    target = factory.mktemp("programs") / name
    return compile_c(PROGRAMS / f"{name}.c", target, "-lOpenCL", "-pthread")


@pytest.fixture(scope="session")
def commands(tmp_path_factory):
    return _program(tmp_path_factory, "commands")


@pytest.fixture(scope="session")
def processes(tmp_path_factory):
    return _program(tmp_path_factory, "processes")


@pytest.fixture(scope="session")
def memory(tmp_path_factory):
    return _program(tmp_path_factory, "memory")


@pytest.fixture(scope="session")
def builds(tmp_path_factory):
    return _program(tmp_path_factory, "builds")


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    return _program(tmp_path_factory, "images")
