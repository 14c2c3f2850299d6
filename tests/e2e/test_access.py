"""The bearer token, Unix sockets, and the hardening of the binary."""

import json
import re
import socket
import stat
import subprocess

import pytest
from harness import SMALL_JOB, TOKEN, Daemon, Reply, post_head, run

BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def guarded(command):
    with Daemon([*command, "--log-level", "debug"], {"GPUSERVE_TOKEN": TOKEN}) as daemon:
        yield daemon
        assert TOKEN not in daemon.log


def test_every_route_but_health_checks_and_static_files_needs_the_token(guarded):
    for route in [*guarded.get("/", **BEARER).json()["routes"], {"method": "GET", "path": "/nope"}]:
        path = route["path"].format(id=0, name="x", file="client.js")
        reply = guarded.request(route["method"], path)
        if path in ("/healthz", "/readyz", "/web/client.js"):
            assert reply.status == 200
        else:
            reply.assert_problem(401, "unauthorized", says="Authorization: Bearer")
            assert reply.headers["WWW-Authenticate"].startswith("Bearer")


@pytest.mark.parametrize(
    ("header", "status"),
    [
        (f"bearer   {TOKEN} ", 200),
        (f"Bearer {TOKEN[:-1]}", 401),
        (f"Bearer {TOKEN}=", 401),
        (f"Bearer {TOKEN.lower()}", 401),
        (f"Bearer {TOKEN}{'x' * 2000}", 401),
        (f"Basic {TOKEN}", 401),
        (TOKEN, 401),
        ("Bearer ", 401),
    ],
    ids=range(8),
)
def test_only_the_token_itself_will_do(guarded, header, status):
    assert guarded.add(SMALL_JOB, Authorization=header).status == status


def test_a_stranger_is_refused_before_its_body(guarded):
    for length in [10, 2**30]:
        guarded.send_bytes(post_head(length)).assert_problem(401, "unauthorized")


def test_a_token_frees_the_host_but_not_the_origin(guarded):
    assert guarded.add(SMALL_JOB, Host="gpu.example.com", **BEARER).status == 200
    guarded.add(SMALL_JOB, Origin="https://evil.test", **BEARER).assert_problem(
        403, "origin_not_allowed"
    )
    page = {"Origin": "http://localhost:3000"}
    preflight = guarded.request(
        "OPTIONS", "/vectors/x", Access_Control_Request_Headers="authorization", **page
    )
    assert (preflight.status, preflight.headers["Access-Control-Allow-Headers"]) == (
        204,
        "authorization",
    )
    assert "PUT, DELETE" in preflight.headers["Access-Control-Allow-Methods"]
    assert guarded.get("/devices", **page).headers["Access-Control-Allow-Origin"] == page["Origin"]


def test_the_curl_line_at_start_up_has_room_for_the_token(guarded):
    line = re.search(r"Try: (curl .*)", guarded.log)[1]
    assert json.loads(run("sh", "-c", line, TOKEN=TOKEN).stdout)["length"] == 3


@pytest.mark.parametrize("text", ["{}", "{}\n", "\ufeff{}\r\n", ' "{}" \n\n'])
def test_a_token_file_and_public_metrics(start, tmp_path, text):
    (tmp_path / "token").write_text(text.format(TOKEN))
    with start("--token-file", tmp_path / "token", "--public-metrics") as daemon:
        assert [daemon.get(path).status for path in ["/metrics", "/devices"]] == [200, 401]
        assert daemon.get("/devices", **BEARER).status == 200


@pytest.mark.parametrize(
    "content",
    [b"", b"\n", b"s3cret one\n", b"s3cret\ntwo", "s3cret".encode("utf-16"), b"s3cret" * 400],
    ids=range(6),
)
def test_a_token_file_that_is_not_one_word(binary, tmp_path, content):
    (tmp_path / "token").write_bytes(content)
    done = run(binary, "--token-file", tmp_path / "token")
    assert (done.returncode, "one word" in done.stderr, "s3cret" in done.stderr) == (2, True, False)


def test_a_token_in_the_wrong_place_is_not_shown(binary):
    for done in [
        run(binary, f"--token={TOKEN}"),
        run(binary, "--token-file", TOKEN),
        run(binary, "--token-file", "/dev/null", GPUSERVE_TOKEN=TOKEN),
    ]:
        assert (done.returncode, TOKEN in done.stderr) == (2, False)


def add_through(path):
    with socket.socket(socket.AF_UNIX) as sock:
        sock.connect(str(path))
        sock.sendall(post_head(len(SMALL_JOB)) + SMALL_JOB)
        return Reply.read(sock).json()["result"]


def test_a_unix_socket_replaces_a_stale_file_and_not_a_live_one(start, binary, tmp_path):
    path = tmp_path / "s"
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(path))
    with start("--listen", f"unix:{path}") as daemon:
        assert stat.S_IMODE(path.stat().st_mode) == 0o660
        second = run(binary, "--listen", f"unix:{path}")
        assert (second.returncode, "another program listens" in second.stderr) == (1, True)
        assert add_through(path) == [4, 6]
        line = re.search(r"Try: (curl .*)", daemon.log)[1]
        assert json.loads(subprocess.check_output(line, shell=True))["length"] == 3
    assert not path.exists()


def test_a_stop_leaves_the_socket_of_a_successor(start, tmp_path):
    path = tmp_path / "s"
    with start("--listen", f"unix:{path}") as first:
        path.rename(tmp_path / "old")
        with start("--listen", f"unix:{path}"):
            first.own_process.terminate()
            first.process.wait()
            assert add_through(path) == [4, 6]


def test_a_unix_socket_does_not_replace_an_ordinary_file(binary, tmp_path):
    (tmp_path / "notes").write_text("kept")
    assert run(binary, "--listen", f"unix:{tmp_path}/notes").returncode == 1
    assert (tmp_path / "notes").read_text() == "kept"


def test_the_binary_is_hardened(daemon):
    elf = run(
        "readelf", "--wide", "--segments", "--dynamic", "--dyn-syms", daemon.own_process.exe()
    ).stdout
    assert re.search(r"Flags:.* NOW PIE", elf)
    assert re.search(r"GNU_STACK.* RW ", elf)
    assert "GNU_RELRO" in elf
    assert "__stack_chk_fail" in elf
    assert re.search("__vsnprintf_chk|__[at]san_init", elf)
