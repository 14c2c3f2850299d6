"""Times analytics on resident columns, beside PyTorch, CuPy and DuckDB."""

import argparse
import json
import socket
import statistics
import subprocess
import sys
from contextlib import ExitStack
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Protocol

from analytics_jobs import ROWS, WORKS, Case, Work, column_job, list_cases
from numpy.typing import NDArray
from probes import describe_hardware
from report import Analytics, AnalyticsRow, fastest_peer, render_analytics
from resident import SAFETENSORS, compute, delete, fetch, tensors_in
from servers import start_gpuserve
from timing import repeat

WARM_UPS = 2
FEWEST_ROWS = 10**5  # so that a tenth of them still fills a window and a top 10
# The helpers that talk to the daemon raise SystemExit.
FAILURES = (Exception, SystemExit)


class Peers(Protocol):
    def add_column(self, name: str, values: NDArray[Any]) -> None: ...

    def compare(self, work: Work, ours: list[NDArray[Any]], is_raced: bool) -> dict[str, float]: ...


def make_peers(backend: str) -> Peers:
    """Imported here, so that a run needs only the libraries of its own cases."""
    if backend == "cpu":
        from analytics_duckdb import DuckDbPeer

        return DuckDbPeer()
    from analytics_gpu import GpuPeers

    return GpuPeers()


class Session:
    """A daemon, and the columns that it and the peers hold."""

    def __init__(self, stack: ExitStack, binary: str, backend: str, has_peers: bool) -> None:
        self.server = stack.enter_context(start_gpuserve(binary, "--backend", backend))
        self.sock = stack.enter_context(socket.create_connection(("127.0.0.1", self.server.port)))
        self.backend, self.has_peers = backend, has_peers
        self.peers: Peers | None = None
        self.data: tuple[str, int] | None = None
        self.columns: set[str] = set()

    def is_healthy(self) -> bool:
        try:
            compute(self.sock, {"expr": "sum(arange(1000000))"})
        except FAILURES:
            return False
        return True

    def make_columns(self, case: Case) -> None:
        if self.data != (case.layout, case.rows):
            while self.columns:
                delete(self.server, self.columns.pop())
            self.peers = make_peers(self.backend) if self.has_peers else None
            self.data = case.layout, case.rows
        for name in sorted(set(case.work.columns.split()) - self.columns):
            compute(self.sock, column_job(name, case.layout, case.rows))
            if self.peers:
                self.peers.add_column(name, fetch(self.server, name))
            self.columns.add(name)

    def measure(self, case: Case) -> AnalyticsRow:
        self.make_columns(case)
        job = case.work.job(case.rows)
        accept = "application/json" if "store" in job else SAFETENSORS
        for _ in range(WARM_UPS):
            compute(self.sock, job, accept=accept)
        runs = repeat(lambda: compute(self.sock, job, accept=accept))
        peers_ms = {}
        if self.peers:
            if "store" in job:
                ours = [fetch(self.server, job["store"])]
            else:
                ours = list(map(tensors_in(runs[-1].body).__getitem__, job["expr"]))
            peers_ms = self.peers.compare(case.work, ours, case.is_raced)
        return AnalyticsRow(
            title=case.work.title,
            variant=case.variant,
            rows=case.rows_read,
            http_ms=statistics.median(run.http_ms for run in runs),
            device_ms=statistics.median(run.device_ms for run in runs),
            peers_ms=peers_ms,
        )


def describe(row: AnalyticsRow) -> str:
    line = f"{row['http_ms']:8.3f} ms, {row['device_ms']:8.3f} on the device"
    if not row["peers_ms"]:
        return line
    times = "; ".join(f"{label} {ms:.3f}" for label, ms in row["peers_ms"].items())
    return f"{line}, {fastest_peer(row)[1] / row['http_ms']:5.2f}x ({times})"


def measure_analytics(binary: str, cases: list[Case], has_peers: bool = True) -> Analytics:
    """A case that fails is reported and listed, and the others go on."""
    devices = json.loads(subprocess.check_output([binary, "devices", "--json"]))
    results = Analytics(hardware=describe_hardware(devices), rows=[], failures=[])
    session = None
    with ExitStack() as stack:
        for case in cases:
            backend = "cpu" if case.variant == "cpu" else "cuda"
            try:
                if not session or session.backend != backend or not session.is_healthy():
                    session = None
                    stack.close()
                    session = Session(stack, binary, backend, has_peers)
                results["rows"].append(session.measure(case))
                outcome = describe(results["rows"][-1])
            except FAILURES as error:
                results["failures"].append(case.name)
                outcome = f"FAILED with {type(error).__name__}: {error}"
            print(f"{case.name:17}{outcome}", file=sys.stderr, flush=True)
    return results


def exit_if_any_failed(results: Analytics | None) -> None:
    if results and results["failures"]:
        raise SystemExit(f"These failed: {' '.join(results['failures'])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuserve", default="build/gpuserve")
    parser.add_argument(
        "--only",
        nargs="+",
        default=["*"],
        metavar="NAME",
        help=f"any of {', '.join(work.name for work in WORKS)}; a variant, as in sort:skewed, "
        "sort:sorted, sort:tenth, brush:large or brush:cpu; or a pattern, as in 'brush*'",
    )
    parser.add_argument("--no-peers", action="store_true", help="time gpuserve alone, unchecked")
    parser.add_argument("--rows", type=int, default=ROWS, help="every case is scaled to match")
    parser.add_argument("--output", type=Path, help="a file for the results, which report.py reads")
    options = parser.parse_args()
    if options.rows < FEWEST_ROWS:
        parser.error(f"--rows must be at least {FEWEST_ROWS}")
    cases = list_cases(options.rows)
    for pattern in options.only:
        if not any(fnmatch(case.name, pattern) for case in cases):
            parser.error(f"no case is called {pattern}")
    cases = [case for case in cases if any(fnmatch(case.name, each) for each in options.only)]

    results = measure_analytics(options.gpuserve, cases, not options.no_peers)
    if options.output:
        options.output.write_text(json.dumps({"analytics": results}, indent=1) + "\n")
    print(render_analytics(results))
    exit_if_any_failed(results)


if __name__ == "__main__":
    main()
