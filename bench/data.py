"""Times durable uploads, first uses and start-up beside what the disk itself takes."""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from load import CORES
from probes import MIB, describe_hardware
from servers import Server, start_gpuserve
from soak_clients import require
from tables import call, compute, print_table
from timing import median_ms

REPEATS = 5
QUERY_ROUNDS = 15
BLOCK_BYTES = 4 * MIB
SMALL_LENGTH = 1000


def time_ms(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


def in_turns(trials: list[Callable[[], float]], rounds: int = REPEATS) -> list[list[float]]:
    """Each trial's times. A different one leads each round, and the first round only warms up."""
    times: list[list[float]] = [[] for _ in trials]
    for number in range(rounds + 1):
        for place in np.roll(range(len(trials)), number):
            times[place].append(trials[place]())
    return [each[1:] for each in times]


def spread(times: list[float], digits: int = 0) -> str:
    median, low, high = (f"{f(times):,.{digits}f}" for f in (statistics.median, min, max))
    return f"{median} ms ({low} to {high})"


def against(times: list[float], *peers: list[float]) -> str:
    return f"{statistics.median(times) / max(map(statistics.median, peers)):.2f}"


class Sample:
    """A .npy file, with two sums that between them depend on each element and its place."""

    def __init__(self, file: Path, size_bytes: int) -> None:
        values = np.random.default_rng(0).integers(-1000, 1000, size_bytes // 4, dtype="int32")
        np.save(file, values)
        os.sync()
        self.file = file
        self.sums = {"sum(x)": int(values.sum()), "sum(x[::7])": int(values[::7].sum())}
        self.last = int(values[-1])

    def upload(self, server: Server) -> None:
        call(server, "PUT", "/vectors/x", self.file)

    def check(self, server: Server) -> None:
        for expr, right in self.sums.items():
            require(compute(server, expr=expr)["result"] == right, expr)


def describe(server: Server) -> dict[str, object]:
    return dict(call(server, "GET", "/vectors")["vectors"][0])


def measure_upload(binary: str, sample: Sample, folder: Path) -> list[str]:
    payload = memoryview(sample.file.read_bytes())

    def upload(server: Server, is_durable: bool) -> float:
        ms = time_ms(partial(sample.upload, server))
        require(describe(server)["durable"] == is_durable, "durable")
        sample.check(server)
        call(server, "DELETE", "/vectors/x")
        os.sync()
        return ms

    def write_and_sync() -> float:
        copy = folder / "copy"
        with copy.open("wb", buffering=0) as file:
            start = time.perf_counter()
            for offset in range(0, len(payload), BLOCK_BYTES):
                file.write(payload[offset : offset + BLOCK_BYTES])
            os.fsync(file.fileno())
            ms = (time.perf_counter() - start) * 1e3
        require(copy.stat().st_size == len(payload), "the synced write")
        copy.unlink()
        os.sync()
        return ms

    with (
        start_gpuserve(binary, "--data-dir", str(folder / "uploads")) as durable,
        start_gpuserve(binary) as plain,
    ):
        ours, *peers = in_turns(
            [partial(upload, durable, True), partial(upload, plain, False), write_and_sync]
        )
    return [*map(spread, [ours, *peers]), against(ours, *peers)]


def read_files(files: list[Path], memory: Callable[[int], memoryview]) -> None:
    for path in files:
        with path.open("rb", buffering=0) as file:
            size = path.stat().st_size
            into, done = memory(size), 0
            while done < size:
                done += file.readinto(into[done % len(into) :]) or 0


def measure_first_use(binary: str, sample: Sample, folder: Path) -> list[list[str]]:
    flags = ["--data-dir", str(folder)]
    with start_gpuserve(binary, *flags) as server:
        sample.upload(server)
    files = [path for path in folder.rglob("*") if path.is_file()]
    block = memoryview(bytearray(BLOCK_BYTES))

    def read_through_a_block() -> None:
        read_files(files, lambda _: block)

    def read_into_new_memory() -> None:
        read_files(files, lambda size: np.empty(size, "uint8").data)

    def drop_from_cache() -> None:
        for path in files:
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def use_first(prepare: Callable[[], None]) -> float:
        with start_gpuserve(binary, *flags) as server:
            # The device's own start-up is no part of a first use.
            compute(server, expr="arange(1000)[-1]")
            require(not describe(server)["loaded"], "loaded before its first use")
            prepare()
            ms = time_ms(
                lambda: require(compute(server, expr="x[-1]")["result"] == sample.last, "x[-1]")
            )
            sample.check(server)
        return ms

    def time_read(read: Callable[[], None], prepare: Callable[[], None]) -> float:
        prepare()
        return time_ms(read)

    rows = []
    for title, prepare in [("Cached", read_through_a_block), ("Not cached", drop_from_cache)]:
        reads = [
            partial(time_read, each, prepare)
            for each in (read_into_new_memory, read_through_a_block)
        ]
        ours, kept, passed = in_turns([partial(use_first, prepare), *reads])
        cells = [
            spread(ours),
            spread(kept),
            against(ours, kept),
            spread(passed),
            against(ours, passed),
        ]
        rows.append([title, *cells])
    return rows


@contextmanager
def timed_start(binary: str, folder: Path) -> Iterator[tuple[Server, float]]:
    """Until it says that it listens. servers.py polls for that, which would be timed too."""
    start = time.perf_counter()
    with subprocess.Popen(
        [binary, "--listen", "127.0.0.1:0", "--data-dir", folder],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            lines = (re.search(r"Listening on \S+:(\d+)", line) for line in process.stdout or [])
            if not (found := next(filter(None, lines), None)):
                raise SystemExit(f"gpuserve did not start on {folder}")
            ms = (time.perf_counter() - start) * 1e3
            yield Server(int(found[1]), psutil.Process(process.pid)), ms
        finally:
            process.terminate()


def gpu_memory_mib() -> int:
    """Of all processes, since in a container nvidia-smi does not know the daemon by its id."""
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return sum(map(int, subprocess.check_output(query).split()))


def measure_start(binary: str, folder: Path, names: int, has_gpu: bool) -> list[list[str]]:
    folders = {names: folder / "names", 0: folder / "no names"}
    with (
        start_gpuserve(binary, "--data-dir", str(folders[names])) as server,
        ThreadPoolExecutor(CORES) as pool,
    ):
        list(pool.map(lambda n: call(server, "PUT", f"/vectors/v{n}", b"[%d]" % n), range(names)))
    held: dict[int, list[tuple[int, int, int]]] = {count: [] for count in folders}

    def start(count: int) -> float:
        gpu_before = gpu_memory_mib() if has_gpu else 0
        with timed_start(binary, folders[count]) as (server, ms):
            host_bytes = server.process.memory_info().rss
            listing = call(server, "GET", "/vectors")
            require(len(listing["vectors"]) == count, "the names after a start")
            gpu_mib = gpu_memory_mib() - gpu_before if has_gpu else 0
            held[count].append((listing["used_bytes"], gpu_mib, host_bytes))
            if count:
                require(compute(server, expr=f"sum(v{count - 1})")["result"] == count - 1, "a name")
        return ms

    rows = []
    for count, times in zip(folders, in_turns([partial(start, n) for n in folders]), strict=True):
        vector_bytes, gpu_mib, host_bytes = map(max, zip(*held[count], strict=True))
        gpu = f"{gpu_mib} MiB" if has_gpu else "No GPU"
        memory = [f"{vector_bytes:,} B", gpu, f"{host_bytes / MIB:,.0f} MiB"]
        rows.append([f"{count:,}", spread(times), *memory])
    return rows


def measure_queries(binary: str, sample: Sample, folder: Path) -> list[list[str]]:
    """The durable data has been loaded from the disk, as after a restart."""

    def fill(server: Server) -> None:
        sample.upload(server)
        compute(server, expr=f"arange({SMALL_LENGTH})", store="small")

    def time_query(server: Server, expr: str, right: int) -> float:
        return median_ms(lambda: require(compute(server, expr=expr)["result"] == right, expr))

    with start_gpuserve(binary, "--data-dir", str(folder)) as server:
        fill(server)
    queries = [
        ("The sum of that vector", "sum(x)", sample.sums["sum(x)"]),
        (f"The sum of {SMALL_LENGTH:,} elements", "sum(small)", sum(range(SMALL_LENGTH))),
    ]
    rows = []
    with (
        start_gpuserve(binary, "--data-dir", str(folder)) as durable,
        start_gpuserve(binary) as plain,
    ):
        fill(plain)
        for title, expr, right in queries:
            trials: list[Callable[[], float]] = [
                partial(time_query, server, expr, right) for server in (durable, plain)
            ]
            ours, peer = in_turns(trials, QUERY_ROUNDS)
            rows.append([title, spread(ours, 3), spread(peer, 3), against(ours, peer)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuserve", default="build/gpuserve")
    parser.add_argument("--folder", default="build", help="on the disk to measure, and no tmpfs")
    parser.add_argument("--mib", type=int, default=1024, help="the size of the vector")
    parser.add_argument("--names", type=int, default=10_000, help="at start-up")
    options = parser.parse_args()

    binary, size = options.gpuserve, f"{options.mib:,} MiB"
    devices = json.loads(subprocess.check_output([binary, "devices", "--json"]))
    print(f"These figures come from this machine: {describe_hardware(devices)}")
    print("Each time is a median, with the least and the most in brackets.\n")
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        folder = Path(scratch)
        sample = Sample(folder / "x.npy", options.mib * MIB)
        print_table(
            ["Size", "Durable upload", "Plain upload", "Synced write", "Ratio to the slower"],
            [[size, *measure_upload(binary, sample, folder)]],
        )
        reads = ["Reading them into new memory", "Ratio", "Reading and discarding them", "Ratio"]
        print_table(
            [f"Files of {size}", "First use", *reads],
            measure_first_use(binary, sample, folder / "first use"),
        )
        print_table(
            ["Query", "Durable data", "Plain data", "Ratio"],
            measure_queries(binary, sample, folder / "queries"),
        )
        print_table(
            ["Names", "Start-up", "Vector memory", "GPU memory", "Host memory"],
            measure_start(binary, folder, options.names, devices["backend"] == "cuda"),
        )


if __name__ == "__main__":
    main()
