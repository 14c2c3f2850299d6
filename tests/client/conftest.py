import pytest
from gpuserve import Client
from harness import Daemon
from sharing import new_folder


@pytest.fixture(scope="session")
def folder():
    with new_folder() as path:
        yield path


@pytest.fixture(scope="session")
def sharing_daemon(command, folder):
    with Daemon([*command, "--shared-memory", folder]) as started:
        yield started


@pytest.fixture
def local(sharing_daemon):
    with Client(sharing_daemon.url) as client:
        yield client


@pytest.fixture
def remote(daemon):
    with Client(daemon.url) as client:
        yield client


@pytest.fixture(params=["local", "remote"])
def gpu(request, command):
    """With shared memory, and without."""
    return request.getfixturevalue(request.param)
