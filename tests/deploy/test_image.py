"""The daemon as the Dockerfile starts it. scripts/try-image builds and runs the image itself."""

import json
import re

import pytest
from harness import ROOT, Daemon, run

RUNTIME_STAGE = (ROOT / "Dockerfile").read_text().replace("\\\n", "").rpartition("\nFROM ")[2]


def instruction(name):
    (arguments,) = re.findall(rf"^{name} (.*)", RUNTIME_STAGE, re.MULTILINE)
    return arguments


def command(name, binary):
    """Only the JSON form parses, and only that one lets SIGTERM reach the daemon."""
    program, *arguments = json.loads(instruction(name).split("CMD ")[-1])
    assert program == "gpuserve"
    return [binary, *arguments]


@pytest.fixture
def variables():
    image = dict(pair.split("=") for pair in instruction("ENV").split())
    host, port = image["GPUSERVE_LISTEN"].split(":")
    assert port == instruction("EXPOSE")
    return image | {"GPUSERVE_LISTEN": f"{host}:0"}


def test_it_takes_no_privilege_that_was_not_asked_for(variables):
    assert re.fullmatch(r"[1-9]\d*:[1-9]\d*", instruction("USER"))
    assert "NVIDIA_VISIBLE_DEVICES" not in variables


def test_its_user_owns_the_folder_where_compose_mounts_a_volume():
    override = (ROOT / "deploy/compose.keep-data.yaml").read_text()
    [folder] = re.findall(r"- data:(.*)", override)
    user, group = instruction("USER").split(":")
    assert f"\nRUN install -d -o {user} -g {group} -m 700 {folder}\n" in RUNTIME_STAGE
    assert "\nVOLUME " not in RUNTIME_STAGE


def test_it_wants_a_token_or_to_be_told_otherwise(binary, variables):
    result = run(*command("ENTRYPOINT", binary), **variables)
    assert result.returncode != 0
    assert "--no-auth" in result.stderr


def test_forgetting_the_gpus_fails_with_that_advice(fake_binary, variables):
    result = run(*command("ENTRYPOINT", fake_binary), "--no-auth", **variables, FAKE_CUDA_DRIVER=0)
    assert result.returncode != 0
    assert "--gpus all" in result.stderr


def test_it_finds_a_driver_that_is_mounted_as_on_gke(machine, variables):
    (machine.root / "usr/local/nvidia").mkdir(parents=True)
    (machine.root / "usr/lib").rename(machine.root / "usr/local/nvidia/lib64")
    findings = machine.doctor(LD_LIBRARY_PATH=f"{machine.root}{variables['LD_LIBRARY_PATH']}")
    assert findings.status == "ok"
    assert "/usr/local/nvidia/lib64/libcuda" in findings["driver_library"]["detail"]


def test_the_health_check_follows_the_daemon_without_its_flags(binary, variables):
    healthcheck = command("HEALTHCHECK", binary)
    flags = ["--no-auth", "--backend", "cpu"]
    with Daemon([*command("ENTRYPOINT", binary), *flags], variables) as daemon:
        variables["GPUSERVE_LISTEN"] = f"0.0.0.0:{daemon.address[1]}"
        assert run(*healthcheck, **variables).returncode == 0
    assert run(*healthcheck, **variables).returncode == 1
