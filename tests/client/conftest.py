import pytest
from gpuserve import Client


@pytest.fixture
def folder(shared_folder):
    return shared_folder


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
