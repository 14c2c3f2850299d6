"""Our declarations of NVML against each nvml.h here: NVIDIA's wheel has one, and most toolkits."""

import sysconfig
from pathlib import Path

import pytest
from harness import ROOT, run

HEADERS = {
    *Path(sysconfig.get_path("purelib")).glob("nvidia/*/include/nvml.h"),
    *(path.resolve() for path in Path("/usr/local").glob("cuda*/include/nvml.h")),
    *Path("/opt").glob("cuda*/include/nvml.h"),
    *Path("/usr/include").glob("nvml.h"),
}


@pytest.mark.parametrize("header", sorted(HEADERS), ids=str)
def test_the_compiler_finds_them_equal(header):
    source = ROOT / "tests/nvml_declarations.cpp"
    done = run("g++", "-std=c++17", "-fsyntax-only", f"-I{ROOT}", f"-I{header.parent}", source)
    assert done.returncode == 0, done.stderr
