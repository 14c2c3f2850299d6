import shlex
import shutil
from pathlib import Path

import pytest
from harness import ROOT, Daemon
from machine import Machine


def pytest_addoption(parser):
    parser.addoption("--gpuserve", default=ROOT / "build/gpuserve", help="the binary to test")
    parser.addoption("--backend", default="cpu", choices=["cpu", "cuda"])
    parser.addoption("--launcher", default="", help="runs the daemon, as compute-sanitizer does")
    parser.addoption("--fakes", default=ROOT / "build/tests", help="the folder of built fakes")


@pytest.fixture(scope="session")
def backend(pytestconfig):
    return pytestconfig.getoption("backend")


@pytest.fixture(scope="session")
def binary(pytestconfig):
    return str(Path(pytestconfig.getoption("gpuserve")).resolve())


@pytest.fixture(scope="session")
def command(pytestconfig, binary, backend):
    return [*shlex.split(pytestconfig.getoption("launcher")), binary, "--backend", backend]


@pytest.fixture(scope="session")
def daemon(command):
    # With four threads it polls for jobs, as on a large machine, whatever this one has.
    with Daemon([*command, "--threads", "4"]) as shared:
        yield shared


@pytest.fixture
def start(command):
    return lambda *flags, **variables: Daemon([*command, *flags], variables)


@pytest.fixture(scope="session")
def built_fake(pytestconfig):
    def find(name):
        path = Path(pytestconfig.getoption("fakes"), name).resolve()
        if not path.exists():
            pytest.skip(f"{name} is built only with the CUDA toolkit and GPUSERVE_TESTS")
        return str(path)

    return find


@pytest.fixture
def fake_binary(built_fake):
    return built_fake("gpuserve_fake_cuda")


@pytest.fixture
def start_fake(fake_binary):
    return lambda *flags, **variables: Daemon([fake_binary, *flags], variables)


@pytest.fixture
def make_machine(tmp_path, built_fake):
    return lambda cards: Machine(tmp_path, built_fake, cards)


@pytest.fixture
def machine(make_machine):
    return make_machine(1)


@pytest.fixture(scope="session")
def _real_gpu(binary, backend):
    if backend != "cuda" or "fake" in binary or not shutil.which("nvidia-smi"):
        pytest.skip("needs a GPU, and --backend cuda")


@pytest.fixture
def gate(tmp_path):
    """For FAKE_CUDA_GATE: it is shut until the test unlinks it."""
    path = tmp_path / "gate"
    path.touch()
    return path
