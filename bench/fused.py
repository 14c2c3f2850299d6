"""Times expressions on resident vectors, beside PyTorch. By itself: fused.py [GPUSERVE]"""

import http.client
import json
import re
import select
import socket
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np
import torch
from report import Fused, FusedRow, render_fused
from servers import Server, start_gpuserve

LENGTH = 2**28
REPEATS = 60
# Each with the vectors that it must read or write.
EXPRESSIONS: dict[str, tuple[int, Callable[[Any, Any, Any], Any]]] = {
    "a+b": (3, lambda a, b, c: a + b),
    "2.5*a+b*c": (4, lambda a, b, c: 2.5 * a + b * c),
    "sum((a-b)**2)": (2, lambda a, b, c: ((a - b) ** 2).sum()),
    "tanh(a*b+c)*exp(a)": (4, lambda a, b, c: torch.tanh(a * b + c) * torch.exp(a)),
}


def fetch(server: Server, name: str) -> Any:
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("GET", f"/vectors/{name}", None, {"Accept": "application/octet-stream"})
        values = np.empty(LENGTH, "float32")
        connection.getresponse().readinto(values.data.cast("B"))
    return torch.from_numpy(values).cuda()


def compute(
    sock: socket.socket, job: dict[str, str], polls: bool = False
) -> tuple[float, float, Any]:
    """The milliseconds in all and on the device, and the result. A reply this short is one read."""
    body = json.dumps(job)
    head = f"POST /compute HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    request = (head + body).encode()
    start = time.perf_counter()
    sock.sendall(request)
    while polls and not select.select([sock], [], [], 0)[0]:
        pass
    reply = sock.recv(4096)
    elapsed = time.perf_counter() - start
    head, _, text = reply.decode().partition("\r\n\r\n")
    if not head.startswith("HTTP/1.1 200"):
        raise SystemExit(text)
    return (
        elapsed * 1e3,
        float(re.findall(r"run;dur=([\d.]+)", head)[0]),
        json.loads(text).get("result"),
    )


def time_torch(work: Callable[..., Any], *vectors: Any) -> float:
    times = []
    for _ in range(5 + REPEATS):
        start = time.perf_counter()
        work(*vectors)
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[5:]) * 1e3


def measure_row(server: Server, sock: socket.socket, expr: str, vectors: list[Any]) -> FusedRow:
    moved, work = EXPRESSIONS[expr]
    job = {"expr": expr} if expr.startswith("sum") else {"expr": expr, "store": "z"}
    result = compute(sock, job)[2]
    ours = fetch(server, "z") if result is None else torch.tensor(result).cuda()
    torch.testing.assert_close(ours, work(*vectors), rtol=2e-6, atol=0)
    runs = [compute(sock, job) for _ in range(5 + REPEATS)][5:]
    return FusedRow(
        expr=expr,
        bytes=4 * moved * LENGTH,
        http_ms=statistics.median(run[0] for run in runs),
        # PyTorch waits by polling, so this client does too.
        polled_ms=statistics.median(compute(sock, job, polls=True)[0] for _ in range(REPEATS)),
        device_ms=statistics.median(run[1] for run in runs),
        eager_ms=time_torch(work, *vectors),
        compiled_ms=time_torch(torch.compile(work), *vectors),
    )


def measure_novelty(sock: socket.socket) -> float:
    """How much longer an expression takes the first time than the second."""
    extras = []
    for first in ["+", "-", "*", "<", ">"]:
        for second in ["abs", "floor", "ceil", "round", "sqrt", "exp", "log", "tanh"]:
            job = {"expr": f"a {first} {second}(b) + c", "store": "z"}
            extras.append(compute(sock, job)[0] - compute(sock, job)[0])
    return statistics.median(extras)


def measure_fused(binary: str) -> Fused:
    with (
        start_gpuserve(binary) as server,
        socket.create_connection(("127.0.0.1", server.port)) as sock,
    ):
        for seed, name in enumerate("abc"):
            compute(sock, {"expr": f"random({LENGTH}, {seed})", "dtype": "float32", "store": name})
        vectors = [fetch(server, name) for name in "abc"]
        copy_ms = time_torch(torch.empty_like(vectors[0]).copy_, vectors[0])
        novelty_ms = measure_novelty(sock)
        rows = [measure_row(server, sock, expr, vectors) for expr in EXPRESSIONS]
    return Fused(copy_bytes_per_second=8 * LENGTH / copy_ms * 1e3, novelty_ms=novelty_ms, rows=rows)


if __name__ == "__main__":
    print(render_fused(measure_fused(sys.argv[1] if sys.argv[1:] else "build/gpuserve")))
