"""Times loading a table from CSV and Parquet beside DuckDB, and grouping by a category."""

import argparse
import http.client
import json
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb
import psutil
from load import CORES
from probes import describe_hardware
from servers import Server, start_gpuserve
from timing import median_ms

MIB = 2**20
REPEATS = 5
CARRIERS = 16
MANY_LABELS = 10**6
FLIGHTS = f"""
    SELECT (hash(i, 1) % 256)::SMALLINT - 20::SMALLINT AS delay,
           (80 + hash(i, 2) % 492000 / 100)::FLOAT AS distance,
           (hash(i, 3) % 24)::UTINYINT AS hour,
           'C' || chr(65 + floor({CARRIERS} * (hash(i, 4) % 1000 / 1000) ** 2)::INT) AS carrier,
           (30 + hash(i, 5) % 9700000 / 10000)::FLOAT AS price
    FROM range($rows) AS numbers(i)"""


def call(server: Server, method: str, path: str, body: bytes | Path = b"") -> Any:
    """A file goes straight from the page cache to the socket."""
    size = body.stat().st_size if isinstance(body, Path) else len(body)
    head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n\r\n".encode()
    with socket.create_connection(("127.0.0.1", server.port)) as sock:
        if isinstance(body, Path):
            sock.sendall(head)
            with body.open("rb") as file:
                sock.sendfile(file)
        else:
            sock.sendall(head + body)
        response = http.client.HTTPResponse(sock)
        response.begin()
        text = response.read()
    if response.status >= 300:
        raise SystemExit(f"{path}: {response.status} {text!r}")
    return json.loads(text or "null")


def compute(server: Server, **job: object) -> Any:
    return call(server, "POST", "/compute", json.dumps(job).encode())


def time_load(load: Callable[[], object], drop: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        load()
        times.append((time.perf_counter() - start) * 1e3)
        drop()
    return statistics.median(times)


def host_bytes(daemon: psutil.Process) -> int:
    """Of the daemon, its importers and the files in memory that they share, each counted once."""
    total = 0
    for process in [daemon, *daemon.children()]:
        with suppress(OSError, IndexError):
            status = Path(f"/proc/{process.pid}/status").read_text()
            for field in ["RssAnon:", "RssFile:"]:
                total += 1024 * int(status.split(field)[1].split()[0])
    for descriptor in Path(f"/proc/{daemon.pid}/fd").iterdir():
        with suppress(OSError):
            if "gpuserve-table" in str(descriptor.readlink()):
                total += 512 * descriptor.stat().st_blocks
    return total


def upload_and_watch(server: Server, file: Path) -> tuple[Any, int]:
    """The description, and the most host memory that the upload added."""
    compute(server, expr="sum(arange(1000000))")
    before = peak = host_bytes(server.process)
    with ThreadPoolExecutor() as pool:
        upload = pool.submit(call, server, "PUT", "/tables/flights", file)
        while not upload.done():
            peak = max(peak, host_bytes(server.process))
            time.sleep(0.002)
        return upload.result(), peak - before


def check_answers(server: Server, peer: duckdb.DuckDBPyConnection, file: Path) -> None:
    ours = compute(server, table="flights", expr="sum(delay, by=carrier)")
    theirs = peer.sql(f"SELECT carrier, sum(delay) FROM '{file}' GROUP BY 1 ORDER BY 1").fetchall()
    if list(zip(ours["keys"][0]["labels"], ours["result"], strict=True)) != theirs:
        raise SystemExit(f"gpuserve and DuckDB read {file.name} differently")


def measure_load(binary: str, peer: duckdb.DuckDBPyConnection, file: Path) -> list[str]:
    with start_gpuserve(binary) as server:
        table, peak_bytes = upload_and_watch(server, file)
        check_answers(server, peer, file)
        call(server, "DELETE", "/tables/flights")
        ours_ms = time_load(
            lambda: call(server, "PUT", "/tables/flights", file),
            lambda: call(server, "DELETE", "/tables/flights"),
        )
    theirs_ms = time_load(
        lambda: peer.execute(f"CREATE TABLE flights AS FROM '{file}'"),
        lambda: peer.execute("DROP TABLE flights"),
    )
    size = file.stat().st_size
    return [
        f"{table['rows']:,}",
        f"{'CSV' if file.suffix == '.csv' else 'Parquet'}, {size / MIB:,.0f} MiB",
        f"{table['bytes'] / MIB:,.0f} MiB",
        f"{ours_ms:,.0f} ms",
        f"{theirs_ms:,.0f} ms",
        f"{ours_ms / theirs_ms:.2f}",
        f"{peak_bytes / MIB:,.0f} MiB",
    ]


def measure_grouping(
    binary: str, peer: duckdb.DuckDBPyConnection, file: Path, rows: int
) -> list[list[str]]:
    peer.execute(
        f"""COPY (SELECT price, carrier, (ascii(carrier[2]) - 65)::UTINYINT AS code, user,
                         'user' || user AS name
                  FROM (SELECT *, (hash(price, distance) % {MANY_LABELS})::INT AS user
                        FROM ({FLIGHTS}))) TO '{file}'""",
        {"rows": rows},
    )
    keys = {
        f"A category of {CARRIERS} labels": "by=carrier",
        "The same as `uint8`": f"by=code, groups={CARRIERS}",
        "A category of up to 10^6 labels": "by=name",
        "The same as `int32`": f"by=user, groups={MANY_LABELS}",
    }
    with start_gpuserve(binary) as server:
        call(server, "PUT", "/tables/flights", file)

        def time_key(key: str) -> float:
            job = {"table": "flights", "expr": f"sum(price, {key})", "store": "sums"}
            compute(server, **job)
            return median_ms(lambda: compute(server, **job))

        return [[title, f"{time_key(key):.2f} ms"] for title, key in keys.items()]


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    for cells in [headings, ["---"] * len(headings), *rows]:
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuserve", default="build/gpuserve")
    parser.add_argument(
        "--rows",
        type=int,
        nargs="+",
        default=[2 * 10**6, 2 * 10**7],
        help="of each file that is loaded; grouping uses the last",
    )
    options = parser.parse_args()

    devices = json.loads(subprocess.check_output([options.gpuserve, "devices", "--json"]))
    print(f"These figures come from this machine: {describe_hardware(devices)}\n")
    peer = duckdb.connect(config={"threads": CORES})
    peer.execute("SET enable_progress_bar = false")
    with tempfile.TemporaryDirectory() as folder:
        loads = []
        for file in [Path(folder, "flights.csv"), Path(folder, "flights.parquet")]:
            for rows in options.rows:
                peer.execute(f"COPY ({FLIGHTS}) TO '{file}'", {"rows": rows})
                loads.append(measure_load(options.gpuserve, peer, file))
                file.unlink()
        print_table(
            ["Rows", "File", "Table", "gpuserve", "DuckDB", "Ratio", "Peak host memory"], loads
        )
        keys_file = Path(folder, "keys.parquet")
        print_table(
            ["Key", f"Sum of {options.rows[-1]:,} rows by it"],
            measure_grouping(options.gpuserve, peer, keys_file, options.rows[-1]),
        )


if __name__ == "__main__":
    main()
