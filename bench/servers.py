"""Starts and stops the servers that are compared."""

import http.client
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil
from workloads import Workload

START_SECONDS = 90


class Reply(NamedTuple):
    body: bytearray
    header_bytes: int  # beyond those that every HTTP server sends


@dataclass(frozen=True)
class Server:
    port: int
    process: psutil.Process

    def ask(self, workload: Workload, body: bytearray | None = None) -> Reply:
        """Reads into `body` if it is given, so that no allocation is timed."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            method = "POST" if workload.media_type else "GET"
            headers = {"Content-Type": workload.media_type}
            connection.request(method, workload.path, workload.body or None, headers)
            response = connection.getresponse()
            if response.status != 200:
                raise SystemExit(f"{workload.path}: {response.status} {response.read()!r}")
            body = body or bytearray(response.length or 0)
            response.readinto(body)
            own = [
                pair for pair in response.getheaders() if pair[0] not in ("Date", "Content-Length")
            ]
            return Reply(body, sum(len(f"{name}: {value}\r\n") for name, value in own))


def accepts_connections(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def launch(
    command: Callable[[int], list[str]], ready: str = "", times: int = 0
) -> Iterator[Server]:
    """Waits until the port is open and the server has printed `ready` that many times."""
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    with tempfile.NamedTemporaryFile("ab") as log:
        process = subprocess.Popen(command(port), stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + START_SECONDS
            while Path(log.name).read_text().count(ready) < times or not accepts_connections(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(
                        f"{command(port)} did not start:\n{Path(log.name).read_text()}"
                    )
                time.sleep(0.02)
            yield Server(port, psutil.Process(process.pid))
        finally:
            process.terminate()
            process.wait()


def start_gpuserve(binary: str, *flags: str) -> AbstractContextManager[Server]:
    return launch(lambda port: [binary, "--listen", f"127.0.0.1:{port}", *flags], "Listening on", 1)


def start_ceiling(
    binary: str, threads: int, pool_bytes: int, like: Reply
) -> AbstractContextManager[Server]:
    sizes = [pool_bytes, len(like.body), like.header_bytes]
    return launch(lambda port: [binary, *map(str, [port, threads, *sizes])])


def start_peer(backend: str, processes: int) -> AbstractContextManager[Server]:
    os.environ["PEER_BACKEND"] = backend
    command = [
        *[sys.executable, "-m", "uvicorn", "peer:app", "--app-dir", str(Path(__file__).parent)],
        *["--loop", "uvloop", "--http", "httptools", "--no-access-log"],
        *["--workers", str(processes), "--timeout-worker-healthcheck", str(START_SECONDS)],
    ]
    return launch(lambda port: [*command, "--port", str(port)], "startup complete", processes)
