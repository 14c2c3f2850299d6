"""Runs wrk."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from servers import Server
from workloads import Workload

CORES = len(os.sched_getaffinity(0))
HALF_THE_CORES = max(1, CORES // 2)


class Timing(TypedDict):
    requests: int
    per_second: float
    p50_us: int
    p99_us: int


def finish(run: subprocess.Popen[str]) -> Timing:
    output = run.communicate()[0]
    summary = json.loads(output.splitlines()[-1]) if run.returncode == 0 else None
    if not summary or summary["failed"]:
        raise SystemExit(f"wrk saw failed or wrong replies:\n{output}")
    return Timing(
        requests=summary["requests"],
        per_second=summary["requests"] / summary["seconds"],
        p50_us=summary["p50_us"],
        p99_us=summary["p99_us"],
    )


@dataclass(frozen=True)
class Wrk:
    binary: str
    folder: Path  # for request bodies

    def spawn(
        self, url: str, threads: int, connections: int, seconds: int, arguments: list[str]
    ) -> subprocess.Popen[str]:
        script = str(Path(__file__).with_name("load.lua"))
        options = [f"-t{threads}", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s"]
        command = [self.binary, *options, "-s", script, url, "--", *arguments]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    def start(
        self, server: Server, workload: Workload, connections: int, seconds: int
    ) -> subprocess.Popen[str]:
        most = min(connections, HALF_THE_CORES)
        threads = max(count for count in range(1, most + 1) if connections % count == 0)
        url = f"http://127.0.0.1:{server.port}{workload.path}"
        return self.spawn(url, threads, connections, seconds, workload.save(self.folder))

    def measure(self, server: Server, workload: Workload, connections: int, seconds: int) -> Timing:
        return finish(self.start(server, workload, connections, seconds))

    def check_each_reply(
        self, server: Server, jobs: list[Workload], clients: int, seconds: int
    ) -> Timing:
        """Deals `jobs`, all raw and of one size, among the clients."""
        bodies, answers = self.folder / "bodies", self.folder / "answers"
        bodies.write_bytes(b"".join(job.body for job in jobs))
        answers.write_bytes(b"".join(job.answer for job in jobs))
        arguments = [jobs[0].media_type, bodies, answers, len(jobs) // clients, clients]
        url = f"http://127.0.0.1:{server.port}{jobs[0].path}"
        return finish(self.spawn(url, clients, clients, seconds, list(map(str, arguments))))
