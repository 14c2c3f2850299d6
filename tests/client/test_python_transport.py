"""Connections, retries, restarts, threads, forks and progress."""

import http.server
import json
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from calls import LONG, assert_same, make, output_of_program
from gpuserve import Client, GpuserveError, transport
from harness import MIB, PATIENCE_SECONDS, TOKEN

HANG_UP = b""


def reply(status, body, *headers, length=None):
    lines = [f"HTTP/1.1 {status} ", f"Content-Length: {length or len(body)}", *headers, "", ""]
    return "\r\n".join(lines).encode() + body


def busy(retry_after):
    problem = json.dumps({"code": "queue_full", "detail": "Busy."}).encode()
    return reply(503, problem, f"Retry-After: {retry_after}")


def zeros(length, missing=0):
    return reply(200, bytes(length - missing), "Vector-Dtype: uint8", length=length)


@pytest.fixture
def script(monkeypatch):
    """A server that gives the `replies` in turn. It notes `requests`, and the client's `waits`."""
    script = SimpleNamespace(replies=[], requests=[], waits=[])

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            script.requests.append((self.path, body))
            self.wfile.write(
                script.replies.pop(0).replace(b"\r\n", b"\r\nConnection: close\r\n", 1)
            )

        do_GET = do_POST = do_PUT = do_DELETE = answer

    clock = SimpleNamespace(sleep=script.waits.append, monotonic=transport.time.monotonic)
    monkeypatch.setattr(transport, "time", clock)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        script.url = f"http://127.0.0.1:{server.server_port}"
        script.client = Client(script.url, shared_memory=False)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield script
        server.shutdown()


def code_of(call, *arguments):
    with pytest.raises(GpuserveError) as raised:
        call(*arguments)
    return raised.value.code


def open_sockets():
    return {(each.fd, each.laddr) for each in psutil.Process().net_connections("all")}


@pytest.mark.parametrize("length", [3, LONG])
def test_a_503_is_retried_as_it_says_with_the_whole_body(script, length):
    script.replies += [busy(2), busy(3), zeros(length)]
    x = make("uint8", length)
    assert_same(script.client.add(x, x), np.zeros_like(x))
    assert script.waits == [2, 3]
    assert script.requests == [("/vecadd?dtype=uint8", 2 * x.tobytes())] * 3


@pytest.mark.parametrize(("retry_after", "waits"), [(4, [4, 4]), (11, []), ("soon", [])])
def test_retries_are_bounded(script, retry_after, waits):
    script.replies += [busy(retry_after)] * 9
    assert code_of(script.client.devices) == "queue_full"
    assert script.waits == waits


def test_a_broken_connection_is_tried_again_only_where_that_does_no_harm(script):
    script.replies += [HANG_UP, zeros(1), HANG_UP, HANG_UP, HANG_UP, HANG_UP]
    assert list(script.client.get("x")) == [0]
    assert code_of(script.client.store, "x", "x + 1") == "unreachable"
    assert code_of(script.client.delete, "x") == "unreachable"
    assert len(script.requests) == 4
    assert code_of(script.client.get, "x") == "unreachable"
    assert len(script.requests) == 6


@pytest.mark.parametrize("length", [3, LONG])
def test_a_reply_that_is_cut_short_is_an_error(script, length):
    script.replies += [zeros(length, missing=1)]
    assert code_of(script.client.get, "x") == "unreachable"


@pytest.mark.parametrize("status", [200, 302, 502])
def test_a_reply_from_something_else_says_so(script, status):
    script.replies += [reply(status, b"<html>")] * 3
    client = Client(f"{script.url}/behind/proxy/")
    assert code_of(client.devices) == "unexpected_reply"
    assert code_of(client.get, "x") == code_of(client.compute, "x") == "unexpected_reply"
    assert script.requests[0][0] == "/behind/proxy/devices"


def test_a_proxy_that_hides_the_index_leaves_the_socket(script):
    script.replies += [reply(404, b"<html>"), zeros(LONG), zeros(LONG)]
    client, x = Client(script.url), make("uint8", LONG)
    for _ in range(2):
        assert_same(client.add(x, x), np.zeros_like(x))
    assert [path for path, _ in script.requests] == ["/", *2 * ["/vecadd?dtype=uint8"]]


@pytest.mark.parametrize("is_unix", [False, True])
def test_one_connection_serves_until_the_daemon_restarts(start, tmp_path_factory, is_unix):
    address = f"unix:{tmp_path_factory.mktemp('s')}/a b" if is_unix else "127.0.0.1:0"
    before = open_sockets()
    with start("--listen", address) as daemon:
        address = address if is_unix else daemon.url.removeprefix("http://")
        client = Client(address)
        client.put("x", [1, 2])
        (connection,) = open_sockets() - before
        assert code_of(client.get, "absent") == "vector_not_found"
        assert client.compute("sum(x)") == 3
        client.delete("x")
        assert open_sockets() - before == {connection}
    with start("--listen", address):
        client.store("x", "arange(3)")
        assert_same(client.add(make("int8", LONG), 1), make("int8", LONG) + 1)
        client.close()
        assert not open_sockets() - before
        assert len(client.get("x")) == 3
    assert code_of(client.devices) == "unreachable"


def test_the_token_and_an_early_refusal_of_a_large_body(start):
    large = np.zeros(48 * MIB, "uint8")
    with start("--max-body", "1MiB", GPUSERVE_TOKEN=TOKEN) as daemon:
        assert code_of(Client(daemon.url, shared_memory=False).put, "x", large) == "unauthorized"
        assert code_of(Client(daemon.url, f"{TOKEN}\n").add, large, 1) == "body_too_large"


def test_threads_share_a_client(gpu):
    def work(number):
        x = make("int64", [5, 2000, LONG][number % 3], number)
        assert_same(gpu.add(x, number), x + number)
        assert_same(gpu.compute("x - k", {"x": x, "k": number}), x - number)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(96)))


def test_another_thread_may_close_the_client_as_a_call_begins(remote, monkeypatch):
    pool = remote._transport._pools[0]
    urlopen = pool.urlopen

    def close_first(*arguments, **options):
        remote.close()
        return urlopen(*arguments, **options)

    monkeypatch.setattr(pool, "urlopen", close_first)
    assert remote.add(1, 2) == 3


def test_forked_processes_share_a_client(sharing_daemon):
    program = """
import os, sys, numpy as np, gpuserve
gpu = gpuserve.Client(sys.argv[1])
kept, x = gpu.empty(9), np.arange(100_000)
kept[:] = 1
gpu.add(x, x)
is_child = os.fork() == 0
for number in range(is_child, 200, 2):
    assert (gpu.add(x, number) == x + number).all() and gpu.add(1, number) == 1 + number
if is_child:
    gpu.close()
    sys.exit()
status = os.wait()[1]
print(status, gpu.add(kept, kept).sum(), gpu.is_shared(kept))
"""
    assert output_of_program(program, sharing_daemon.url) == "0 18.0 True"


def test_progress_shows_only_at_a_terminal_and_only_when_an_upload_is_long(remote, monkeypatch):
    def shown(ends, delay):
        monkeypatch.setattr(transport, "PROGRESS_SECONDS", delay)
        with open(ends[0], "rb", 0) as screen, open(ends[1], "w") as stderr:
            with monkeypatch.context() as patch:
                patch.setattr(sys, "stderr", stderr)
                remote.put("long", np.zeros(8 * MIB, "uint8"))
            print("$", end="", file=stderr, flush=True)
            return b"".join(iter(lambda: screen.read(1), b"$"))

    assert shown(os.openpty(), 0).endswith(b"sent 4 of 8 MiB\rgpuserve: sent 8 of 8 MiB\r\x1b[K")
    assert shown(os.openpty(), PATIENCE_SECONDS) == shown(os.pipe(), 0) == b""
