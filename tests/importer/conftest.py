from pathlib import Path

import pytest
from importing import Importer


@pytest.fixture(scope="session")
def importer(pytestconfig):
    return Importer(Path(pytestconfig.getoption("gpuserve")).resolve().with_name("gpuserve-import"))
