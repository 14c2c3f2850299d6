"""Which compiler the scripts choose, on made-up machines. Nothing is downloaded or compiled."""

import shutil
from pathlib import Path

import pytest
from harness import ROOT, run

TOOLS = """
bash cat chmod cp dirname flock grep ln mkdir mv nproc realpath rm sed sort tail timeout xargs
"""
NVCC = """
if [[ $1 == --version ]]; then
  echo "Cuda compilation tools, release {version}, V{version}.1"
elif [[ $BROKEN == *"{version}"* ]]; then
  printf 'In file included from here\\n#error -- unsupported GNU version!\\n' >&2
  exit 1
fi
"""
PIP = """
echo "$*" >>"$HOST/downloads"
toolkit=${*: -1}/nvidia/cu13
mkdir -p "$toolkit"/{bin,lib,include/crt}
cp "$HOST/wheel-nvcc" "$toolkit/bin/nvcc"
[[ ! $CUT_OFF ]] || exit 1
echo >"$toolkit/include/crt/math_functions.h"
"""
# Like CMake, it keeps its options in the cache.
CMAKE = """
[[ $1 == -S ]] || exit 0
mkdir -p "$4"
printf '%s\\n' "$@" | sed -n 's/^-D\\([A-Z_]*\\)=/\\1:STRING=/p' >>"$4/CMakeCache.txt"
"""


class Host:
    """It starts with no driver and no toolkit, and has a space in every path."""

    def __init__(self, folder):
        self.folder, self.build = folder, folder / "gpuserve/build"
        self.scripts = shutil.copytree(ROOT / "scripts", folder / "gpuserve/scripts")
        self.add_program("bin/ldconfig", "")
        self.add_program("bin/nvidia-smi", "exit 127")
        self.add_program("bin/pkg-config", "exit 0")  # It has Arrow.
        self.add_program("bin/cmake", CMAKE)
        self.add_program("wheel-nvcc", NVCC.format(version="13.0"))
        self.add_program("gpuserve/build/venv/bin/pip", PIP)
        self.add_program("gpuserve/build/gpuserve", "")
        for tool in TOOLS.split():
            (folder / "bin" / tool).symlink_to(shutil.which(tool))
        (folder / "downloads").touch()

    def add_program(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/usr/bin/env bash\n{text}\n")
        path.chmod(0o755)
        return path

    def add_driver(self, version, capabilities="9.0"):
        answers = f"*driver_version) echo {version};; *) printf '%s\\n' {capabilities};;"
        self.add_program("bin/nvidia-smi", f"case $1 in {answers} esac")

    def add_toolkit(self, version, folder="."):
        return self.add_program(f"{folder}/bin/nvcc", NVCC.format(version=version))

    def run(self, script, *arguments, **variables):
        place = {"PATH": self.folder / "bin", "CUDA_HOME": self.folder / "cuda", "CUDACXX": None}
        return run(self.scripts / script, *arguments, HOST=self.folder, **place | variables)

    def choose(self, *arguments, **variables):
        result = self.run("fetch-cuda", *arguments, **variables)
        assert result.returncode == 0, result.stderr
        return Path(result.stdout.removesuffix("\n"))

    def refusal(self, **variables):
        result = self.run("fetch-cuda", **variables)
        assert (result.returncode, result.stdout) == (1, "")
        return result.stderr

    def configure(self):
        """What CMake has cached after scripts/serve."""
        result = self.run("serve")
        assert result.returncode == 0, result.stderr
        lines = (self.build / "CMakeCache.txt").read_text().splitlines()
        cache = dict(line.split(":STRING=") for line in lines)
        return cache["GPUSERVE_CUDA"], cache.get("CMAKE_CUDA_COMPILER")

    @property
    def downloads(self):
        return len((self.folder / "downloads").read_text().splitlines())

    @property
    def wheel_nvcc(self):
        (nvcc,) = self.build.glob("cuda-*/bin/nvcc")
        return nvcc


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path / "new comer")


def test_nothing_is_fetched_without_a_driver(host):
    assert "no NVIDIA driver" in host.refusal()
    assert host.downloads == 0


def test_a_toolkit_is_used_without_a_driver(host):
    nvcc = host.add_toolkit("13.2", "cuda")
    assert host.choose() == nvcc


@pytest.mark.parametrize(
    ("driver", "capabilities"),
    [("580.65.06", "7.5"), ("581.29", "12.0"), ("610.10", "6.1 8.6"), ("580.65.06", "N/A")],
)
def test_a_driver_alone_gets_the_wheels_once(host, driver, capabilities):
    host.add_driver(driver, capabilities)
    assert host.choose() == host.choose() == host.wheel_nvcc
    assert host.downloads == 1
    assert (host.wheel_nvcc.parents[1] / "lib64").is_dir()


@pytest.mark.parametrize(
    ("driver", "capability", "reason"),
    [("575.57.08", "9.0", "Driver 575.57.08 is too old"), ("580.65.06", "6.1", "capability 6.1")],
)
def test_an_old_driver_or_gpu_needs_cuda_12(host, driver, capability, reason):
    host.add_driver(driver, capability)
    host.add_toolkit("13.0", "cuda")
    said = host.refusal()
    assert reason in said
    assert "CUDA 12 toolkit" in said
    assert "is CUDA 13, which this machine cannot run" in said
    older = host.add_toolkit("12.9", "cuda-12.9")
    assert host.choose() == older
    assert host.downloads == 0


@pytest.mark.parametrize("capability", ["8.0", "6.1"])
def test_no_toolkit_suits_a_driver_before_525(host, capability):
    host.add_driver("470.256.02", capability)
    host.add_toolkit("12.0")
    assert "525" in host.refusal()


@pytest.mark.parametrize("version", ["11.8", "12.4"])
def test_the_wheels_replace_a_toolkit_that_is_too_old_or_broken(host, version):
    host.add_driver("580.65.06")
    nvcc = host.add_toolkit(version)
    result = host.run("fetch-cuda", BROKEN="12.4")
    assert result.stdout == f"{host.wheel_nvcc}\n"
    assert str(nvcc) in result.stderr


def test_the_library_gives_the_version_when_nvidia_smi_fails(host):
    mismatch = "Failed to initialize NVML: Driver/library version mismatch"
    host.add_program("bin/nvidia-smi", f"echo '{mismatch}'; exit 18")
    link = host.folder / "libcuda.so.1"
    host.add_program("bin/ldconfig", f"echo '\tlibcuda.so.1 (libc6,x86-64) => {link}'")
    link.symlink_to(host.add_program("libcuda.so.570.86.15", ""))
    assert "Driver 570.86.15 is too old" in host.refusal()
    link.unlink()
    link.symlink_to(host.add_program("libcuda.so.580.95.05", ""))
    assert host.choose() == host.wheel_nvcc


def test_a_download_that_is_cut_off_is_done_again(host):
    host.add_driver("580.65.06")
    assert "could not be fetched" in host.refusal(CUT_OFF=1)
    assert host.choose() == host.wheel_nvcc
    assert host.downloads == 2


def test_a_host_compiler_that_the_wheels_refuse_is_explained(host):
    host.add_driver("580.65.06")
    said = host.refusal(BROKEN="13.0")
    assert "cannot compile here: #error -- unsupported GNU version!" in said
    assert "NVCC_CCBIN" in said


def test_the_wheels_can_be_fetched_for_another_machine(host):
    assert host.choose("580") == host.choose() == host.wheel_nvcc
    assert host.run("fetch-cuda", "--help").returncode == 2


def test_cudacxx_overrules_the_search(host):
    host.add_driver("550.54.14")
    host.add_toolkit("12.4")
    named = host.add_toolkit("13.0", "elsewhere")
    assert host.choose(CUDACXX=named) == named
    assert "not a program" in host.refusal(CUDACXX=host.folder / "absent")


def test_the_build_follows_what_is_installed_and_removed(host):
    assert host.configure() == ("OFF", None)
    host.add_driver("580.65.06")
    assert host.configure() == ("ON", str(host.wheel_nvcc))
    nvcc = host.add_toolkit("13.0", "cuda")
    assert host.configure() == ("ON", str(nvcc))
    host.add_driver("550.54.14")
    assert host.configure() == ("OFF", None)


def test_a_second_build_keeps_the_first(host):
    host.add_driver("580.65.06")
    host.configure()
    built = host.add_program("gpuserve/build/CMakeFiles/main.o", "")
    host.configure()
    assert built.exists()
