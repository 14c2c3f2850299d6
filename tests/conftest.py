import shlex
import shutil
from pathlib import Path

import pytest
from disk import Disk
from harness import ROOT, Daemon
from machine import Machine
from sharing import new_folder


def pytest_addoption(parser):
    parser.addoption("--gpuserve", default=ROOT / "build/gpuserve", help="the binary to test")
    parser.addoption("--backend", default="cpu", choices=["cpu", "cuda"])
    parser.addoption("--launcher", default="", help="runs the daemon, as compute-sanitizer does")
    parser.addoption("--fakes", default=ROOT / "build/tests", help="the folder of built fakes")
    parser.addoption(
        "--leave-out",
        action="append",
        default=[],
        choices=["once", "any_backend", "device_work"],
        help="a marker whose tests another pass runs. Unlike -m, it adds to other selections",
    )
    parser.addoption("--keep-only", choices=["device_work"], help="a marker that tests must have")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Adds the markers that follow from a test's fixtures or folder, and selects for this pass."""
    required = config.getoption("keep_only")
    kept, left_out = [], []
    for item in items:
        folders = [ROOT / "tests/client", ROOT / "tests/deploy"]
        if "browser" in item.fixturenames or any(map(item.path.is_relative_to, folders)):
            item.add_marker("once")
        if not {"binary", "backend"} & set(item.fixturenames):
            item.add_marker("any_backend")
        is_left_out = any(map(item.get_closest_marker, config.getoption("leave_out")))
        is_wanted = not required or item.get_closest_marker(required)
        (kept if is_wanted and not is_left_out else left_out).append(item)
    config.hook.pytest_deselected(items=left_out)
    items[:] = kept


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


@pytest.fixture(scope="module")
def shared_folder():
    with new_folder() as path:
        yield path


@pytest.fixture(scope="module")
def sharing_daemon(command, shared_folder):
    with Daemon([*command, "--shared-memory", shared_folder]) as started:
        yield started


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
def disk(tmp_path, command, built_fake):
    return Disk(tmp_path, command, built_fake("libdisk_faults.so"))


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


@pytest.fixture
def data(tmp_path):
    """For data-dir, which the daemon makes."""
    return tmp_path / "data"


@pytest.fixture
def start_kept(start, data):
    return lambda *flags: start("--data-dir", data, *flags)
