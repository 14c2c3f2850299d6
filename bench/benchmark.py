"""Measures gpuserve beside a bare HTTP server and a FastAPI peer. bench/run builds and calls it."""

import argparse
import importlib.util
import json
import subprocess
import tempfile
from pathlib import Path

from analytics import exit_if_any_failed, measure_analytics
from analytics_jobs import ROWS as ANALYTICS_ROWS
from analytics_jobs import list_cases
from comparison import ROWS, Arena, Comparison
from fused import measure_fused
from load import Wrk
from probes import GROWTH, describe_hardware, measure_footprint, measure_growth
from report import Analytics, Cpu, Fused, Results, render
from servers import start_gpuserve, start_peer


def compare_all(wrk: Wrk, options: argparse.Namespace, backend: str) -> list[Comparison]:
    with (
        start_gpuserve(options.gpuserve) as gpuserve,
        start_peer(backend, 1) as one,
        start_peer(backend, 8) as eight,
    ):
        peers = {1: one, 8: eight}
        arena = Arena(wrk, gpuserve, peers, options.ceiling, backend == "cuda", options.seconds)
        return [arena.compare(row) for row in ROWS]


def compare_fused(binary: str, backend: str) -> Fused | None:
    return (
        measure_fused(binary) if backend == "cuda" and importlib.util.find_spec("torch") else None
    )


def compare_cpu(binary: str) -> Cpu | None:
    if not importlib.util.find_spec("numexpr"):
        return None
    from cpu import measure_cpu

    return measure_cpu(binary)


def compare_analytics(binary: str, backend: str) -> Analytics | None:
    has_gpu_peers = backend == "cuda" and all(map(importlib.util.find_spec, ["torch", "cupy"]))
    has_duckdb = importlib.util.find_spec("duckdb")
    cases = [
        case
        for case in list_cases(ANALYTICS_ROWS)
        if (has_duckdb if case.variant == "cpu" else has_gpu_peers)
    ]
    return measure_analytics(binary, cases) if cases else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuserve", default="build/gpuserve")
    parser.add_argument("--ceiling", default="build/bench/ceiling")
    parser.add_argument("--wrk", default="wrk")
    parser.add_argument("--seconds", type=int, default=2, help="of each timed run")
    parser.add_argument("--output", type=Path, default=Path("build/benchmark.json"))
    options = parser.parse_args()

    devices = json.loads(subprocess.check_output([options.gpuserve, "devices", "--json"]))
    with tempfile.TemporaryDirectory() as folder:
        wrk = Wrk(options.wrk, Path(folder))
        results = Results(
            hardware=describe_hardware(devices),
            comparisons=compare_all(wrk, options, devices["backend"]),
            footprint=measure_footprint(wrk, options.gpuserve, options.seconds),
            growth=[measure_growth(options.gpuserve, *job) for job in GROWTH],
            fused=compare_fused(options.gpuserve, devices["backend"]),
            cpu=compare_cpu(options.gpuserve),
            analytics=compare_analytics(options.gpuserve, devices["backend"]),
        )
    options.output.write_text(json.dumps(results, indent=1) + "\n")
    print(render(results))
    exit_if_any_failed(results["analytics"])


if __name__ == "__main__":
    main()
