"""Sends jobs on resident vectors, with as little of the client's time in them as possible."""

import http.client
import json
import re
import select
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from servers import Server
from workloads import RAW

SAFETENSORS = "application/x-safetensors"
SLICE_BYTES, DOWNLOADS = 2**25, 8

Job = dict[str, Any]


class Run(NamedTuple):
    http_ms: float
    device_ms: float
    body: bytes


def receive(sock: socket.socket) -> bytes:
    if not (data := sock.recv(2**16)):
        raise SystemExit("the daemon closed the connection")
    return data


def compute(
    sock: socket.socket, job: Job, polls: bool = False, accept: str = "application/json"
) -> Run:
    text = json.dumps(job)
    headers = f"Host: localhost\r\nAccept: {accept}\r\nContent-Length: {len(text)}"
    request = f"POST /compute HTTP/1.1\r\n{headers}\r\n\r\n{text}".encode()
    start = time.perf_counter()
    sock.sendall(request)
    while polls and not select.select([sock], [], [], 0)[0]:
        pass
    reply = receive(sock)
    end = time.perf_counter()
    head, _, body = reply.partition(b"\r\n\r\n")
    length = int(re.findall(rb"Content-Length: (\d+)", head)[0])
    while len(body) < length:
        body += receive(sock)
        end = time.perf_counter()
    if not head.startswith(b"HTTP/1.1 200"):
        raise SystemExit(f"{job}: {body.decode().strip()}")
    return Run((end - start) * 1e3, float(re.findall(rb"run;dur=([\d.]+)", head)[0]), body)


def tensors_in(file: bytes) -> dict[str, NDArray[Any]]:
    """Reads a safetensors file of integers and of floats that NumPy has."""
    start = 8 + int.from_bytes(file[:8], "little")
    tensors = {}
    for name, entry in json.loads(file[8:start]).items():
        if name != "__metadata__":
            kind, bits = entry["dtype"][0].lower(), int(entry["dtype"][1:])
            data = bytearray(file[start:][slice(*entry["data_offsets"])])
            tensors[name] = np.frombuffer(data, f"<{kind}{bits // 8}")
    return tensors


def job_for(exprs: list[str], is_stored: bool) -> Job:
    if len(exprs) > 1:
        return {"expr": {f"r{number}": expr for number, expr in enumerate(exprs)}}
    return {"expr": exprs[0]} | ({"store": "z"} if is_stored else {})


@contextmanager
def ask(server: Server, method: str, path: str, accept: str) -> Iterator[http.client.HTTPResponse]:
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request(method, path, None, {"Accept": accept})
        response = connection.getresponse()
        if response.status >= 300:
            raise SystemExit(f"{path}: {response.read()!r}")
        yield response


def delete(server: Server, name: str) -> None:
    with ask(server, "DELETE", f"/vectors/{name}", "*/*"):
        pass


def fetch(server: Server, name: str) -> NDArray[Any]:
    """In slices side by side, since one connection would take seconds for each column."""
    with ask(server, "HEAD", f"/vectors/{name}", RAW) as response:
        values = np.empty(int(response.headers["Vector-Length"]), response.headers["Vector-Dtype"])
    step = SLICE_BYTES // values.itemsize

    def fetch_slice(start: int) -> None:
        part = values[start : start + step]
        with ask(server, "GET", f"/vectors/{name}?start={start}&stop={start + step}", RAW) as reply:
            if reply.readinto(part.view(np.uint8).data) != part.nbytes:
                raise SystemExit(f"{name} was cut short")

    with ThreadPoolExecutor(DOWNLOADS) as pool:
        list(pool.map(fetch_slice, range(0, len(values), step)))
    return values


def result_of(server: Server, sock: socket.socket, job: Job) -> NDArray[Any]:
    """The stored vector, or each scalar in turn."""
    reply = json.loads(compute(sock, job).body)
    if "store" in job:
        return fetch(server, job["store"])
    return np.array([each["result"] for each in reply.get("results", {"": reply}).values()], float)


def numpy_result(exprs: list[str], vectors: dict[str, NDArray[Any]]) -> NDArray[Any]:
    """As result_of gives it. Reductions work in float64."""

    def in_float64(reduce: Any) -> Any:
        return lambda values: reduce(values.astype(float))

    reductions = {name: getattr(np, name) for name in ["sum", "mean", "std", "min", "max"]}
    names = {
        name: in_float64(each) for name, each in (reductions | {"norm": np.linalg.norm}).items()
    }
    return np.hstack(
        [eval(expr, names | {"tanh": np.tanh, "exp": np.exp}, vectors) for expr in exprs]
    )
