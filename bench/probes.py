"""What is measured of gpuserve alone: exactness under load, fairness, memory and growth."""

import os
import re
import statistics
import time
from pathlib import Path
from typing import Any, TypedDict

from load import CORES, Timing, Wrk, finish
from servers import Server, start_gpuserve
from workloads import JSON, RAW, Workload, make_job

MIB = 2**20
SETTLE_SECONDS = 5
GROWTH = [
    (RAW, 2**20),
    (RAW, 2**22),
    (RAW, 2**24),
    (RAW, 2**26),
    (JSON, 10**5),
    (JSON, 10**6),
    (JSON, 10**7),
]


class Footprint(TypedDict):
    checked_jobs: Timing
    small_jobs_mib: float
    fairness: dict[str, Timing]
    burst_mib: float
    settled_mib: float
    idle_core_percent: float


class Growth(TypedDict):
    format: str
    length: int
    first_ms: float
    ns_per_element: float
    bytes_per_element: float
    memory_ratio: float  # to the body for raw, and to body plus reply for JSON


def describe_hardware(devices: dict[str, Any]) -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["CPU"]
    host = f"{CORES} cores of {processor[0]}, Linux {'.'.join(os.uname().release.split('.')[:2])}"
    if devices["backend"] == "cpu":
        return f"No GPU; {host}."
    versions = f"driver {devices['driver_version']}, CUDA {devices['cuda_runtime_version']}"
    return f"{devices['devices'][0]['name']} ({versions}); {host}."


def memory_bytes(server: Server, field: str) -> int:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024


def busy_seconds(server: Server) -> float:
    tasks = Path(f"/proc/{server.process.pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def measure_fairness(wrk: Wrk, server: Server, seconds: int) -> dict[str, Timing]:
    """The large jobs start first and end last, and their first ones must still pin their memory."""
    large = {"2^24 raw": make_job(RAW, 2**24), "2^20 JSON": make_job(JSON, 2**20)}
    small = {"333 raw": make_job(RAW, 333), "/healthz": Workload("/healthz")}
    runs = {name: wrk.start(server, job, 1, seconds + 1) for name, job in large.items()}
    runs |= {name: wrk.start(server, job, 1, seconds) for name, job in small.items()}
    return {name: finish(run) for name, run in runs.items()}


def measure_footprint(wrk: Wrk, binary: str, seconds: int) -> Footprint:
    with start_gpuserve(binary) as server:
        jobs = [make_job(RAW, 333, seed) for seed in range(128 * 16)]
        server.ask(jobs[0])
        checked_jobs = wrk.check_each_reply(server, jobs, 128, seconds)
        small_jobs_bytes = memory_bytes(server, "VmHWM")
        fairness = measure_fairness(wrk, server, 2 * seconds)
        burst_bytes = memory_bytes(server, "VmHWM")
        time.sleep(SETTLE_SECONDS)
        busy_before = busy_seconds(server)
        time.sleep(seconds)
        return Footprint(
            checked_jobs=checked_jobs,
            small_jobs_mib=small_jobs_bytes / MIB,
            fairness=fairness,
            burst_mib=burst_bytes / MIB,
            settled_mib=memory_bytes(server, "VmRSS") / MIB,
            idle_core_percent=100 * (busy_seconds(server) - busy_before) / seconds,
        )


def measure_growth(binary: str, media_type: str, length: int) -> Growth:
    """On a fresh daemon, whose rise in peak memory is then this job's."""
    job = make_job(media_type, length)
    with start_gpuserve(binary) as server:
        server.ask(make_job(media_type, 333))
        before = memory_bytes(server, "VmRSS")
        reply = None
        times = []
        for _ in range(6):
            start = time.perf_counter()
            reply = server.ask(job, reply).body
            times.append(time.perf_counter() - start)
            if len(times) == 1:
                held = memory_bytes(server, "VmHWM") - before
                reply_bytes = len(reply)
                job.check(reply)
    return Growth(
        format="raw" if media_type == RAW else "JSON",
        length=length,
        first_ms=times[0] * 1e3,
        ns_per_element=statistics.median(times[1:]) * 1e9 / length,
        bytes_per_element=held / length,
        memory_ratio=held / (len(job.body) + (reply_bytes if media_type == JSON else 0)),
    )
