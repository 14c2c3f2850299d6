"""Runs jobs of every kind, racing writes, bad input, disconnects and kills. Checks every reply."""

import argparse
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
from load import Wrk
from probes import MIB, SETTLE_SECONDS, memory_bytes
from python_client import start_sharing
from servers import Server
from soak_clients import COUNTER, COUNTER_LENGTH, Client, require, to_npy
from soak_kills import kill_at_random
from soak_python import PythonClient
from workloads import RAW, Workload, make_job

ROUNDS = 6
SMALL_JOB_CLIENTS = 64
LONGEST = 2**20  # so that a pair of float64 is 16 MiB
SLOW_LENGTHS = {"cpu": 2**21, "cuda": 2**31}  # at which a job takes tens of milliseconds
OVERLOAD_MEMORY_MIB = 64
ALLOWED_GROWTH_MIB = 16
ALLOWED_GROWTH_MAPPINGS = 32  # threads start late, and malloc makes arenas for them
ZERO_AT_REST = (
    "gpuserve_queue_depth",
    "gpuserve_job_memory_used",
    "gpuserve_vector_memory_used",
    "gpuserve_shared_pinned_bytes",
)


class Rest(NamedTuple):
    mib: float
    descriptors: int
    mappings: int


def run_round(
    wrk: Wrk, server: Server, clients: list[Client], seconds: int, is_overload: bool
) -> int:
    """Returns the number of small jobs. An overload has none, since wrk takes a 503 as wrong."""

    def keep_acting(client: Client) -> None:
        while time.monotonic() < deadline:
            client.act(is_overload)

    jobs = [make_job(RAW, 333, seed) for seed in range(SMALL_JOB_CLIENTS * 16)]
    first = sum(client.counts["counted"] for client in clients)
    clients[0].ask("PUT", COUNTER, to_npy(np.full(COUNTER_LENGTH, first, "int64")), status=201)
    deadline = time.monotonic() + seconds
    with ThreadPoolExecutor(len(clients)) as pool:
        mixed = pool.map(keep_acting, clients)
        small = (
            0
            if is_overload
            else wrk.check_each_reply(server, jobs, SMALL_JOB_CLIENTS, seconds)["requests"]
        )
        list(mixed)
    counted = sum(client.counts["counted"] for client in clients)
    require(clients[0].read_counter()[0] == counted, "a conditional write was lost or made twice")
    clients[0].ask("DELETE", COUNTER, status=204)
    for client in clients:
        client.rest()
    return small


def measure_at_rest(server: Server, client: Client, shared: Path) -> Rest:
    time.sleep(SETTLE_SECONDS)
    maps = Path(f"/proc/{server.process.pid}/maps").read_text()
    require(not any(shared.iterdir()), "the Python client left a file")
    require(f"{shared}/" not in maps and "memfd:gpuserve" not in maps, "a file is still mapped")
    # The least of a few counts, since the sampler may have a file open for a moment.
    counts = []
    for _ in range(3):
        counts.append(server.process.num_fds())
        time.sleep(0.02)
    for line in client.ask("GET", "/metrics").decode().splitlines():
        if line.startswith(ZERO_AT_REST):
            require(line.endswith(" 0"), f"something is left: {line}")
    return Rest(memory_bytes(server, "VmRSS") / MIB, min(counts), maps.count("\n"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuserve", default="build/gpuserve")
    parser.add_argument("--wrk", default="wrk")
    parser.add_argument("--seconds", type=int, default=180, help="under load")
    parser.add_argument("--overload", action="store_true", help="offer ten times max-memory")
    parser.add_argument("--kills", type=int, default=1000, help="of a daemon with a data folder")
    parser.add_argument("--tmpfs", default="/dev/shm", help="for shared memory, with 256 MiB free")
    options = parser.parse_args()

    flags = ["--max-memory", f"{OVERLOAD_MEMORY_MIB}MiB"] if options.overload else []
    client_count = 10 * OVERLOAD_MEMORY_MIB * MIB // (16 * LONGEST) if options.overload else 4
    with (
        start_sharing(options.gpuserve, options.tmpfs, *flags) as (server, shared),
        tempfile.TemporaryDirectory() as folder,
    ):
        slow = SLOW_LENGTHS[orjson.loads(server.ask(Workload("/devices")).body)["backend"]]
        kind = Client if options.overload else partial(PythonClient, folder=shared)
        clients = [kind(server.port, number, LONGEST, slow) for number in range(client_count)]
        wrk, small_jobs, rests = Wrk(options.wrk, Path(folder)), 0, []
        for _ in range(ROUNDS):
            small_jobs += run_round(
                wrk, server, clients, max(1, options.seconds // ROUNDS), options.overload
            )
            rests.append(measure_at_rest(server, clients[0], shared))
            mib, descriptors, mappings = rests[-1]
            print(
                f"{small_jobs:,} small jobs; at rest {mib:.0f} MiB, {descriptors} descriptors, "
                f"{mappings} mappings",
                flush=True,
            )
        peak_mib = memory_bytes(server, "VmHWM") / MIB
    counts = sum((client.counts for client in clients), Counter[str]())
    print(f"Peak memory: {peak_mib:.0f} MiB", dict(counts), sep="\n")
    if options.overload:
        require(
            counts["add_longest_raw"] and counts["refused with 503"], "some served, some refused"
        )
        require(peak_mib - rests[0].mib < 3 * OVERLOAD_MEMORY_MIB, "memory passed its cap")
    # By the least of each half, since what malloc keeps comes and goes.
    early, late = (
        Rest(*np.min(half, axis=0)) for half in [rests[: ROUNDS // 2], rests[ROUNDS // 2 :]]
    )
    require(late.mib - early.mib < ALLOWED_GROWTH_MIB, "memory grew")
    require(late.mappings - early.mappings < ALLOWED_GROWTH_MAPPINGS, "mappings grew")
    require(rests[-1].descriptors == rests[0].descriptors, "descriptors grew")
    print("No reply was wrong or missing.", flush=True)
    if options.kills and not options.overload:
        kill_at_random(options.gpuserve, options.kills, seed=0)


if __name__ == "__main__":
    main()
