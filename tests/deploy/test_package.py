"""The installed daemon and the Debian package, away from the checkout."""

import gzip
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, Daemon, run
from importing import Importer
from keeping import assert_keeps_data

DROP_IN = "usr/share/gpuserve/keep-data.conf"

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_serves(program, *flags):
    with Daemon([program, "--backend", "cpu", *flags]) as daemon:
        daemon.assert_still_adds()
        assert daemon.get("/", Accept="text/html").body == (ROOT / "web/index.html").read_bytes()
        assert daemon.get("/web/main.js").body == (ROOT / "web/main.js").read_bytes()
    importer = program.with_name("gpuserve-import")
    assert Importer(importer).read("a,b\n1,x\n").as_dict() == {"a": [1], "b": ["x"]}
    assert str(ROOT) not in output_of("ldd", importer)
    assert "arrow" not in output_of("objdump", "-p", program).partition("Dynamic Section")[2]


@pytest.fixture(scope="module")
def package(binary, tmp_path_factory):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("needs Debian's packaging tools")
    folder = tmp_path_factory.mktemp("package")
    output_of("cpack", "-B", folder, cwd=Path(binary).parent, umask=0o077)
    [path] = folder.glob("gpuserve_*.deb")
    return path


@pytest.fixture(scope="module")
def unpacked(package):
    output_of("dpkg-deb", "--raw-extract", package, package.parent / "root")
    return package.parent / "root"


def test_an_install_stays_in_its_prefix_and_serves(binary, tmp_path):
    prefix = tmp_path / "a prefix"
    log = output_of("cmake", "--install", Path(binary).parent, "--prefix", prefix)
    installed = re.findall(r"(?:Installing|Up-to-date): (.*)", log)
    assert all(Path(path).is_relative_to(prefix) for path in installed)
    assert f"{prefix}/lib/systemd/system/gpuserve.service" in installed
    example = prefix / "share/doc/gpuserve/config/gpuserve.example.ini"
    assert_serves(prefix / "bin/gpuserve", "--config", example)


def test_the_package_serves_with_the_settings_that_its_service_reads(unpacked):
    unit = (unpacked / "usr/lib/systemd/system/gpuserve.service").read_text()
    [variables] = re.findall(r"^EnvironmentFile=-/(.*)", unit, re.MULTILINE)
    text = (unpacked / variables).read_text()
    [settings] = re.findall(r"^GPUSERVE_CONFIG=/(.*)", text, re.MULTILINE)
    assert (unpacked / "DEBIAN/conffiles").read_text().split() == [f"/{variables}", f"/{settings}"]
    assert_serves(unpacked / "usr/bin/gpuserve", "--config", unpacked / settings)


def test_the_package_keeps_no_data_until_asked_and_deletes_none(unpacked):
    units = list((unpacked / "usr/lib/systemd/system").iterdir())
    assert {path.name for path in units} == {"gpuserve.service", "gpuserve.socket"}
    for path in [*units, *filter(Path.is_file, (unpacked / "etc").rglob("*"))]:
        assert not re.search(r"(?im)^[^#;\n]*(data.dir|StateDirectory)", path.read_text()), path
    # dpkg removes only what the package holds, so the rest is up to its scripts.
    assert not (unpacked / "var").exists()
    for script in (unpacked / "DEBIAN").glob("p*"):
        assert not re.search(r"(?m)^[^#\n]*(/var|\brm\b|\bclean\b)", script.read_text()), script


def test_the_drop_in_keeps_data_in_the_services_state_folder(unpacked, tmp_path):
    drop_in = (unpacked / DROP_IN).read_text()
    assert f"/{DROP_IN}" in (ROOT / "docs/deployment.md").read_text()
    [name] = re.findall(r"^StateDirectory=(.*)", drop_in, re.MULTILINE)
    # For a dynamic user, systemd makes the folder under private/, and a link to it.
    folder = tmp_path / "private" / name
    folder.mkdir(parents=True)
    (tmp_path / name).symlink_to(f"private/{name}")
    variables = dict(
        re.findall(r"(?m)^Environment=(\w+)=(.*)", drop_in.replace("%S", str(tmp_path)))
    )
    program = unpacked / "usr/bin/gpuserve"
    # The unit runs this first, as root, whose files the service could not use.
    run(program, "devices", **variables)
    assert not list(folder.iterdir())
    command = [program, "--backend", "cpu", "--config", unpacked / "etc/gpuserve/gpuserve.ini"]
    assert_keeps_data(lambda: Daemon(command, variables), folder)


def test_the_package_has_the_overlay_beside_its_base(unpacked):
    overlay = unpacked / "usr/share/doc/gpuserve/deploy/kubernetes-keep-data"
    text = (overlay / "kustomization.yaml").read_text()
    [base, patch] = re.findall(r"^  - (?:path: )?(.*)", text, re.MULTILINE)
    assert (overlay / base / "kustomization.yaml").exists()
    assert (overlay / patch).exists()


def test_the_package_depends_on_the_owner_of_each_library_and_on_nothing_of_nvidia(
    package, unpacked
):
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    carried = list(unpacked.glob("usr/lib/gpuserve/*"))
    headers = output_of("objdump", "-p", *unpacked.glob("usr/bin/*"), *carried)
    needed = set(re.findall(r"NEEDED +(\S+)", headers)) - {path.name for path in carried}
    assert "libmicrohttpd.so.12" in needed
    for library in needed:
        owners = re.findall(r"^[^:]+", output_of("dpkg", "--search", f"*/{library}"), re.MULTILINE)
        assert set(owners) & set(re.split(r"[, ]+", depends.strip())), library
    assert not re.search("cuda|nvidia", depends)


def test_anyone_can_read_the_package_whatever_the_packagers_umask(package):
    modes = {line[:10] for line in output_of("dpkg-deb", "--contents", package).splitlines()}
    assert modes == {"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--"}


def test_the_packaged_manual_has_the_files_that_it_links_to(unpacked):
    pages = list((unpacked / "usr/share/doc/gpuserve").rglob("*.md"))
    assert len(pages) > 1
    for page in pages:
        for path in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / path).exists(), path


def test_the_man_page_has_every_command_and_flag(unpacked, binary):
    page = gzip.decompress((unpacked / "usr/share/man/man1/gpuserve.1.gz").read_bytes()).decode()
    entries = re.findall(r"^\.TP\n\.B (\S+)", page.replace("\\-", "-"), re.MULTILINE)
    usage = run(binary, "--help").stdout
    named = re.findall(r"^  (?:gpuserve \[?(?=\w)|(?=--))([a-z-]+)", usage, re.MULTILINE)
    assert {"serve", "healthcheck", "--log-format"} <= set(named) <= set(entries)


@needs_systemd
@pytest.mark.parametrize("keeps_data", [False, True])
def test_systemd_finds_no_fault_in_the_units(unpacked, tmp_path, keeps_data):
    for unit in (unpacked / "usr/lib/systemd/system").iterdir():
        # systemd looks for a bare command in /usr/bin and the like, where this one is not.
        located = re.sub(r"(?m)^(Exec\w+=\W*)", rf"\1{unpacked}/usr/bin/", unit.read_text())
        (tmp_path / unit.name).write_text(located)
    units = list(tmp_path.iterdir())
    if keeps_data:
        (tmp_path / "gpuserve.service.d").mkdir()
        shutil.copy(unpacked / DROP_IN, tmp_path / "gpuserve.service.d")
    done = run("systemd-analyze", "verify", "--man=no", *units)
    assert (done.returncode, "gpuserve" in done.stdout + done.stderr) == (0, False), done.stderr


@needs_systemd
def test_the_service_is_confined_but_keeps_its_devices():
    if "--offline" not in output_of("systemd-analyze", "--help"):
        pytest.skip("needs systemd 250")
    unit = ROOT / "deploy/systemd/gpuserve.service"
    output_of("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)
    hiding = "PrivateDevices|DevicePolicy|DeviceAllow|ProcSubset|ProtectClock"
    assert not re.search(f"^({hiding})=", unit.read_text(), re.MULTILINE)


def system_calls_in(names):
    """With systemd's groups, such as @sync, replaced by their members."""
    calls = set()
    for name in names:
        if name.startswith("@"):
            listed = output_of("systemd-analyze", "syscall-filter", name)
            calls |= system_calls_in(re.findall(r"^ +([@\w-]+)$", listed, re.MULTILINE))
        else:
            calls.add(name)
    return calls


@needs_systemd
def test_the_service_may_make_the_system_calls_that_keep_data():
    unit = (ROOT / "deploy/systemd/gpuserve.service").read_text()
    [allowed] = re.findall(r"^SystemCallFilter=([^~].*)", unit, re.MULTILINE)
    assert "SystemCallFilter=~" not in unit
    needed = "flock fsync linkat mkdirat pread64 pwrite64 renameat sync_file_range unlinkat"
    assert {*needed.split()} <= system_calls_in(allowed.split())


def test_the_service_has_a_folder_for_the_unix_socket_that_the_manual_names():
    unit = (ROOT / "deploy/systemd/gpuserve.service").read_text()
    [folder] = re.findall(r"^RuntimeDirectory=(.*)", unit, re.MULTILINE)
    assert f"unix:/run/{folder}/" in (ROOT / "docs/deployment.md").read_text()
    # With a dynamic user, that would move it to /run/private, which only root can enter.
    assert "RuntimeDirectoryPreserve" not in unit
