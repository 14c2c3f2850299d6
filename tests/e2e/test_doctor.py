"""The doctor's verdicts on made-up machines."""

import json
import os
import pty
import random
import subprocess

import pytest
from harness import SMALL_JOB, environment, run, wait_until
from machine import DRIVER, GPU_IS_LOST, VERSION_MISMATCH, Findings, uuid_of

NO_CUDA = {"FAKE_CUDA_DRIVER": 0}


def failing_with(code):
    return {"FAKE_CUDA_FAULT": f"cudaGetDeviceCount:{code}:1"}


def remove_driver(machine):
    machine.remove("proc", "dev")
    machine.break_library("libcuda")
    machine.break_library("libnvidia-ml")


def test_a_sound_machine_needs_no_toolkit(machine):
    findings = machine.doctor()
    assert findings.status == "ok"
    assert findings.named("skip") == ["host_compiler", "cmake", "data_folder", "shared_memory"]
    assert all(check["detail"] and check["fix"] is None for check in findings.values())
    assert "nvidia-smi shows" in findings["driver_cuda_version"]["detail"]
    assert "0 of 540672 elements" in findings["kernel_run"]["detail"]


def test_the_route_starts_no_program_and_no_kernel(machine):
    machine.put_first("PATH", machine.add_toolkit(12, 4) / "bin")
    machine.add_cudnn("usr/lib", 90100, 12040)
    with machine.start() as daemon:
        findings = Findings(daemon.get("/doctor").json())
        assert daemon.get("/doctor", Accept="text/plain").body.startswith(b"CUDA works.\n")
        assert "fake CUDA" not in daemon.log
    assert findings.named("skip") == [
        "host_compiler",
        "cmake",
        "kernel_run",
        "data_folder",
        "shared_memory",
    ]
    assert not (machine.root / "ran").exists()
    assert len(machine.doctor().named("ok")) == len(findings) - 2
    assert (machine.root / "ran").read_text().split() == ["usr/bin/g++", "usr/bin/cmake"]


def test_a_toolkit_and_no_driver(machine):
    remove_driver(machine)
    machine.put_first("PATH", machine.add_toolkit(12, 4) / "bin")
    findings = machine.doctor(**NO_CUDA)
    said = ["No NVIDIA driver is installed", "CUDA toolkit 12.4 is installed"]
    findings.assert_only("fail", "kernel_module", *said, fix="nvidia-open")
    assert findings["kernel_run"]["detail"] == "Depends on kernel_module."
    assert findings["toolkits"]["status"] == "ok"
    machine.remove("sys")
    machine.doctor(**NO_CUDA).assert_only("fail", "hardware", *said, fix="lspci")


def test_this_machine(binary):
    if json.loads(run(binary, "devices", "--json").stdout)["count"] or "fake" in binary:
        pytest.skip("is about a machine with no GPU")
    done = run(binary, "doctor")
    assert (done.returncode, done.stdout[:11]) == (1, "Root cause:")


def test_a_module_that_is_not_loaded(machine):
    machine.remove("proc", "dev")
    machine.answer("system", "nvmlInit_v2", result=9)
    machine.doctor(FAKE_CUDA_DEVICES=0).assert_only("fail", "kernel_module", fix="modprobe")
    nouveau = machine.write("sys/bus/pci/drivers/nouveau")
    (machine.root / "sys/bus/pci/devices/0/driver").symlink_to(nouveau)
    machine.doctor(FAKE_CUDA_DEVICES=0).assert_only(
        "fail", "kernel_module", "nouveau", fix="blacklist nouveau"
    )


@pytest.mark.parametrize(
    ("marker", "fix"), [("etc/host", "nvidia-modprobe"), (".dockerenv", "--gpus all")]
)
def test_missing_device_nodes(machine, marker, fix):
    machine.remove("dev")
    machine.write(marker)
    machine.doctor(FAKE_CUDA_DEVICES=0).assert_only(
        "fail", "device_nodes", "/dev/nvidiactl", fix=fix
    )


def test_a_container_loses_its_device_nodes(machine):
    machine.write(".dockerenv")
    with machine.start() as daemon:
        assert daemon.get("/readyz").status == 200
        machine.remove("dev/*")
        daemon.get("/readyz").assert_problem(503, "device_unavailable", says="new container")
        findings = Findings(daemon.get("/doctor").json())
    findings.assert_only("fail", "device_nodes", "systemd", fix="CDI")


def test_a_driver_upgraded_with_no_reboot(machine):
    machine.install_libcuda("usr/lib", "580.159.05")
    machine.answer("system", "nvmlInit_v2", result=VERSION_MISMATCH)
    findings = machine.doctor(**failing_with(803))
    findings.assert_only("fail", "driver_library", "580.159.05", DRIVER, fix="reboot")


@pytest.mark.parametrize(
    ("folder", "code", "says"),
    [("compat", 803, "803"), ("compat", 804, "804"), ("stubs", 34, "stub")],
)
def test_a_libcuda_that_hides_the_drivers(machine, folder, code, says):
    library = machine.install_libcuda(f"usr/local/cuda/{folder}", "575.57.08")
    machine.put_first("LD_LIBRARY_PATH", library.parent)
    findings = machine.doctor(**failing_with(code))
    findings.assert_only("fail", "driver_library", library, says, fix=f"Take {library.parent} out")
    assert "NVML card" in findings["hardware"]["detail"]


@pytest.mark.parametrize("variables", [failing_with(803), {"FAKE_CUDA_DRIVER": 11080}])
def test_a_library_left_from_an_older_driver(machine, variables):
    library = machine.install_libcuda("opt/old", "535.104.05")
    machine.put_first("LD_LIBRARY_PATH", library.parent)
    machine.doctor(**variables).assert_only(
        "fail", "driver_library", "older driver", fix=library.parent
    )


def test_a_driver_installed_since_the_daemon_started(machine):
    with machine.start(**NO_CUDA) as daemon:
        Findings(daemon.get("/doctor").json()).assert_only("fail", "driver_library", fix="Restart")


def test_an_unknown_error_at_start(machine):
    findings = machine.doctor(**failing_with(999))
    findings.assert_only("fail", "cuda_devices", "cudaErrorUnknown", fix="nvidia_uvm")
    assert "doctor" not in findings["cuda_devices"]["detail"]
    machine.answer(0, "all", result=GPU_IS_LOST)
    machine.doctor(**failing_with(999)).assert_only("fail", "cuda_devices", "fallen", fix="seating")
    machine.remove("dev/nvidia-uvm")
    machine.doctor(**failing_with(999)).assert_only(
        "fail", "device_nodes", "nvidia-uvm", fix="nvidia-modprobe"
    )


def test_a_daemon_whose_device_is_stuck(machine, gate):
    with machine.start("--timeout", "1s", FAKE_CUDA_GATE=gate) as daemon:
        assert daemon.compute("sum(arange(3))").status == 504
        daemon.wait_until_unready()
        Findings(daemon.get("/doctor").json()).assert_only(
            "fail", "kernel_run", "stuck", fix="restart"
        )
        assert daemon.metrics()[f'gpuserve_gpu_up{{device="0",uuid="{uuid_of(0)}"}}'] == 0
        assert "stuck" in daemon.get("/devices/0").json()["error"]
        gate.unlink()


def test_docker_on_wsl2_is_not_blamed_for_another_fault(machine):
    machine.remove("sys", "proc", "dev")
    machine.write("dev/dxg")
    machine.write(".dockerenv")
    machine.doctor(FAKE_CUDA_DRIVER=11080).assert_only(
        "fail", "driver_cuda_version", fix="In Windows"
    )


def test_a_gpu_that_is_named_twice(machine):
    findings = machine.doctor(CUDA_VISIBLE_DEVICES="0,0", **failing_with(101))
    findings.assert_only("fail", "visible_devices", "twice", fix="unset")


def test_an_installed_toolkit_that_suits_the_driver_is_preferred(machine):
    usable, too_new = machine.add_toolkit(12, 4), machine.add_toolkit(19, 1)
    machine.doctor().assert_only("warn", "search_paths", fix=f"PATH={usable}/bin")
    machine.put_first("PATH", too_new / "bin")
    machine.doctor().assert_only("warn", "toolkits", "19.1 builds", fix=f"PATH={usable}/bin")


def test_a_compat_library_that_works_is_no_fault(machine):
    machine.put_first("LD_LIBRARY_PATH", machine.install_libcuda("compat", "590.1.2").parent)
    assert machine.doctor().status == "ok"


def test_a_driver_too_old_for_this_build(machine):
    machine.doctor(FAKE_CUDA_DRIVER=11080).assert_only(
        "fail", "driver_cuda_version", "up to CUDA 11.8", fix="nvidia-open"
    )


@pytest.mark.parametrize(
    ("distribution", "version", "fix"),
    [
        ("debian", "12", "Add NVIDIA's repository"),
        ("debian", "13", "apt install linux-headers-$(uname -r) nvidia-open"),
        ("debian", "11", "Install driver 580 or later"),
        ("ubuntu", "22.04", "ubuntu-drivers install nvidia:580-open"),
        ("ubuntu", "20.04", "Install driver 580 or later"),
        ("fedora", "42", "Install driver 580 or later"),
    ],
)
def test_every_advice_to_install_a_driver_names_one_that_runs_this_build(
    machine, distribution, version, fix
):
    machine.set_distribution(distribution, version)
    machine.doctor(FAKE_CUDA_DRIVER=11080).assert_only("fail", "driver_cuda_version", fix=fix)
    machine.break_library("libnvidia-ml")
    machine.doctor().assert_only("warn", "telemetry", fix=fix)
    machine.break_library("libcuda")
    machine.doctor(**NO_CUDA).assert_only("fail", "driver_library", fix=fix)
    remove_driver(machine)
    machine.doctor(**NO_CUDA).assert_only("fail", "kernel_module", fix=fix)


@pytest.mark.parametrize(
    ("file", "content", "fix"),
    [
        ("etc/nv_tegra_release", "", "JetPack"),
        (".dockerenv", "", "On the host, install driver 580"),
        ("sys/bus/pci/devices/0/device", "0x1db4", "proprietary modules"),
    ],
)
def test_machines_whose_driver_is_not_their_distributions(machine, file, content, fix):
    machine.write(file, content)
    findings = machine.doctor(FAKE_CUDA_DRIVER=11080)
    findings.assert_only("fail", "driver_cuda_version", fix=fix)
    assert "apt" not in findings["driver_cuda_version"]["fix"]


def test_a_garbled_os_release_gets_the_advice_for_any_distribution(machine):
    pieces = [b"ID=", b"VERSION_ID=", b"ID", b'"', b"'", b"\n", b"\0", b"\xff", b"%s", b"9" * 5000]
    chance = random.Random(0)
    with machine.start(FAKE_CUDA_DRIVER=11080) as daemon:
        for _ in range(200):
            machine.write("etc/os-release", b"".join(chance.choices(pieces, k=12)))
            Findings(daemon.get("/doctor").json()).assert_only(
                "fail", "driver_cuda_version", fix="Install driver 580 or later"
            )


def test_a_container_that_does_not_search_gkes_folder(machine):
    machine.break_library("libcuda")
    machine.install_libcuda("usr/local/nvidia/lib64", DRIVER)
    machine.doctor(KUBERNETES_SERVICE_HOST="set", **NO_CUDA).assert_only(
        "fail", "driver_library", fix="LD_LIBRARY_PATH=/usr/local/nvidia/lib64"
    )


def test_wsl2(machine):
    machine.remove("sys", "proc", "dev")
    machine.write("dev/dxg")
    findings = machine.doctor()
    assert (findings.status, findings["kernel_module"]["status"]) == ("ok", "skip")
    machine.doctor(FAKE_CUDA_DEVICES=0).assert_only(
        "fail", "driver_library", "WSL2", fix="LD_LIBRARY_PATH"
    )


def test_a_jetson_with_no_nvml(machine):
    machine.remove("sys", "proc", "dev")
    machine.write("etc/nv_tegra_release")
    machine.break_library("libnvidia-ml")
    machine.doctor().assert_only("warn", "telemetry", "Jobs can run", fix="tegrastats")


def test_a_container_without_the_utility_capability(machine):
    machine.write("run/.containerenv")
    machine.break_library("libnvidia-ml")
    findings = machine.doctor(NVIDIA_DRIVER_CAPABILITIES="compute")
    assert findings.named("warn") == ["container", "telemetry"]
    assert "compute,utility" in findings["container"]["fix"]


@pytest.mark.parametrize(("value", "says"), [("", "hides every GPU"), ("7", "names no GPU")])
def test_visible_devices_that_hide_the_cards(machine, value, says):
    findings = machine.doctor(CUDA_VISIBLE_DEVICES=value, FAKE_CUDA_DEVICES=0)
    findings.assert_only("fail", "visible_devices", says, fix="unset CUDA_VISIBLE_DEVICES")
    assert "NVML card" in findings["hardware"]["detail"]


@pytest.mark.parametrize("prefix", ["GPU", "MIG"])
def test_visible_devices_by_uuid_are_left_to_cuda(machine, prefix):
    findings = machine.doctor(CUDA_VISIBLE_DEVICES=uuid_of(0, prefix))
    assert findings.status == "ok"
    assert uuid_of(0, prefix) in findings["visible_devices"]["detail"]


def test_a_card_with_no_kernel(make_machine):
    make_machine(3).doctor(FAKE_CUDA_MAJOR=6).assert_only(
        "fail",
        "kernels",
        "capability 6.0",
        "7.5, 8.0, 9.0",
        fix="CUDA 12 toolkit: rm -f build/CMakeCache.txt && CUDAARCHS='60;90' scripts/serve",
    )


def test_ptx_that_is_newer_than_the_driver(machine):
    assert "driver compiles" in machine.doctor(FAKE_CUDA_MAJOR=12)["kernels"]["detail"]
    findings = machine.doctor(FAKE_CUDA_MAJOR=12, FAKE_CUDA_LAGGING=1)
    findings.assert_only("fail", "kernels", "12.0", "PTX too new", fix="CUDAARCHS='120'")


@pytest.mark.parametrize(
    ("variables", "says"),
    [({"FAKE_CUDA_DAMAGE": 1}, "2 of"), ({"FAKE_CUDA_FAULT": "cudaMalloc:2:1"}, "Allocation")],
)
def test_a_kernel_that_fails(machine, variables, says):
    machine.doctor(**variables).assert_only("fail", "kernel_run", says, fix="nvidia-smi")


@pytest.mark.parametrize(
    ("fault", "says", "fix"),
    [
        ("cudaStreamSynchronize:214", "ECC could not correct", "nvidia-smi -r"),
        ("cudaStreamSynchronize:220", "An NVLink had an error", "nvidia-smi nvlink -e"),
        ("cudaLaunchKernel:209", "no kernel that the GPU can run", "CUDAARCHS='90'"),
        ("cudaLaunchKernel:222", "too new for the driver", "CUDAARCHS='90'"),
        ("cudaSetDevice:46", "Another process", "-c DEFAULT"),
        ("cudaHostRegister:801", "lacks something that jobs need", "vGPU"),
        # The self-test makes neither of these calls.
        ("cudaHostGetDevicePointer:801", "cudaErrorNotSupported", "vGPU"),
        ("cudaMallocAsync:801", "cudaErrorNotSupported", "vGPU"),
    ],
)
def test_an_error_that_fails_every_job_has_a_cause_and_a_fix(machine, fault, says, fix):
    findings = machine.doctor(FAKE_CUDA_FAULT=f"{fault}:1-999")
    findings.assert_only("fail", "kernel_run", says, fix=fix)


@pytest.mark.parametrize(("code", "fix"), [(209, "CUDAARCHS='90'"), (801, "vGPU")])
def test_the_route_gives_the_fix_for_jobs_that_keep_failing(machine, code, fix):
    with machine.start(FAKE_CUDA_FAULT=f"cudaLaunchKernel:{code}:1-999999") as daemon:
        wait_until(lambda: daemon.add(SMALL_JOB) and daemon.get("/readyz").status == 503)
        findings = Findings(daemon.get("/doctor").json())
    findings.assert_only("fail", "kernel_run", "keep failing", fix=fix)


def test_the_route_names_a_device_that_is_stuck_while_another_serves(make_machine, gate):
    with make_machine(2).start("--timeout", "1s", FAKE_CUDA_GATE=gate) as daemon:
        assert daemon.compute("sum(arange(3))", device=1).status == 504
        wait_until(lambda: "error" in daemon.get("/devices/1").json())
        assert daemon.get("/readyz").status == daemon.add(SMALL_JOB).status == 200
        findings = Findings(daemon.get("/doctor").json())
        gate.unlink()
    findings.assert_only("fail", "kernel_run", "Device 1 is stuck", fix="restart")


def test_an_integrated_gpu_is_not_taken_to_run_an_earlier_versions_kernels(machine):
    def ask_route(**variables):
        with machine.start(**variables) as daemon:
            return Findings(daemon.get("/doctor").json())

    orin = {"FAKE_CUDA_MAJOR": 8, "FAKE_CUDA_MINOR": 7, "FAKE_CUDA_INTEGRATED": 1}
    ask_route(**orin).assert_only("warn", "kernels", "8.7 and integrated", fix="CUDAARCHS='87'")
    machine.doctor(**orin, FAKE_CUDA_FAULT="cudaLaunchKernel:209:1-999").assert_only(
        "fail", "kernel_run", fix="CUDAARCHS='87'"
    )
    assert machine.doctor(**orin).status == "ok"
    # A card of its own, an exact match, and one that the last architecture's PTX covers.
    for change in [{"FAKE_CUDA_INTEGRATED": 0}, {"FAKE_CUDA_MINOR": 0}, {"FAKE_CUDA_MAJOR": 9}]:
        assert ask_route(**orin | change).status == "ok"


@pytest.mark.parametrize(
    ("function", "values", "status", "says", "fix"),
    [
        ("TotalEccErrors.1", [3], "warn", "has had 3 uncorrected ECC errors", "nvidia-smi -r"),
        ("RemappedRows", [0, 1, 1, 0], "warn", "has a damaged row", "nvidia-smi -r"),
        ("RemappedRows", [0, 9, 0, 1], "fail", "has failed to replace", "card replaced"),
    ],
)
def test_memory_errors(make_machine, function, values, status, says, fix):
    machine = make_machine(2)
    machine.answer(1, f"nvmlDeviceGet{function}", *values)
    with machine.start() as daemon:
        for findings in [Findings(daemon.get("/doctor").json()), machine.doctor()]:
            findings.assert_only(status, "memory_errors", f"Device 1 {says}", fix=fix)
            assert "Device 0" not in findings["memory_errors"]["detail"]


def test_a_card_without_ecc_is_not_said_to_have_no_errors(machine):
    machine.remove("nvml/0/nvmlDeviceGetTotalEccErrors*", "nvml/0/nvmlDeviceGetRemappedRows")
    assert machine.doctor()["memory_errors"]["status"] == "skip"


def test_toolkits_and_the_paths_to_them(machine):
    old, new = machine.add_toolkit(11, 8), machine.add_toolkit(12, 4)
    machine.doctor().assert_only("warn", "search_paths", "not on PATH", fix=f"PATH={new}/bin")
    machine.put_first("PATH", old / "bin")
    assert (
        machine.doctor()["toolkits"]["detail"]
        == f"CUDA 11.8 in {old}, whose nvcc is on PATH. CUDA 12.4 in {new}."
    )
    machine.put_first("LD_LIBRARY_PATH", new / "lib64")
    machine.doctor().assert_only("warn", "search_paths", "11.8", "12.4", fix=f"{old}/lib64")


def test_a_toolkit_newer_than_the_driver(machine):
    machine.put_first("PATH", machine.add_toolkit(19, 1) / "bin")
    machine.doctor().assert_only("warn", "toolkits", "19.1 builds will not run", fix="driver")


@pytest.mark.parametrize(
    ("program", "says", "check", "fix"),
    [
        ("g++", "15", "host_compiler", "g++-14"),
        ("g++", "", "host_compiler", "apt install g++"),
        ("cmake", "cmake version 3.16.3", "cmake", "pip install"),
    ],
)
def test_build_tools_that_do_not_suit(machine, program, says, check, fix):
    machine.put_first("PATH", machine.add_toolkit(12, 9) / "bin")
    machine.add_program(f"usr/bin/{program}", says)
    machine.doctor().assert_only("warn", check, fix=fix)


@pytest.mark.parametrize("after_old_table", [False, True])
def test_two_cudnn_copies(machine, after_old_table):
    first = machine.add_cudnn("usr/lib", 90100, 12040)
    second = machine.add_cudnn("opt/lib", 91902, 12090)
    machine.cache_library("/opt/lib/libcudnn.so.9", after_old_table)
    machine.doctor().assert_only(
        "warn",
        "cudnn",
        f"{first} (9.1.0), built for CUDA 12, is the one that loads",
        f"{second} (9.19.2), built for CUDA 12, is hidden",
        fix=second.parent,
    )


def test_a_cudnn_for_another_cuda(machine):
    machine.put_first("PATH", machine.add_toolkit(12, 4) / "bin")
    machine.add_cudnn("usr/lib", 90100, 11080)
    machine.doctor().assert_only("warn", "cudnn", "for CUDA 11", fix="cudnn9-cuda-12")


def test_profilers_are_found_off_the_path(machine):
    machine.add_program("opt/nvidia/nsight-systems/2025.3/bin/nsys")
    machine.add_program("opt/nvidia/nsight-compute/2025.2/ncu")
    findings = machine.doctor()
    assert findings["nsight_systems"]["detail"].endswith("2025.3/bin/nsys")
    assert findings["nsight_compute"]["detail"].endswith("2025.2/ncu")


def test_text_has_the_root_cause_first_and_colour_only_on_a_terminal(machine):
    hidden = {"CUDA_VISIBLE_DEVICES": "\x1b[2J", "FAKE_CUDA_DEVICES": 0}
    piped = machine.run("doctor", **hidden).stdout
    assert piped.startswith('Root cause: visible_devices\nCUDA_VISIBLE_DEVICES is "?[2J"')
    assert "\x1b" not in piped
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [machine.binary, "doctor"], stdout=terminal, env=environment(machine.variables | hidden)
    ):
        assert os.read(screen, 4096).startswith(b"\x1b[1;31m")
    os.close(screen)
    os.close(terminal)
