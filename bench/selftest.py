"""Sets the self-test's figures beside CuPy's, on the same GPU: selftest.py [GPUSERVE]"""

import json
import statistics
import sys
import time
import urllib.request
from collections.abc import Callable

import cupy
import cupyx
from report import table
from servers import Server, start_gpuserve

MIB = 2**20
ROUNDS = 9


def median_seconds(work: Callable[[], object], burst: int) -> float:
    times = []
    for _ in range(25):
        start = time.perf_counter()
        for _ in range(burst):
            work()
        cupy.cuda.Device().synchronize()
        times.append((time.perf_counter() - start) / burst)
    return statistics.median(times)


def measure_cupy() -> dict[str, float]:
    source = cupy.random.randint(0, 2**31, 512 * MIB // 4, "int32")
    target = cupy.empty_like(source)
    part = source[: 64 * MIB // 4]
    host = cupyx.empty_like_pinned(part)
    host[:] = part.get()
    stream = cupy.cuda.Stream()

    def copy() -> None:
        target.data.copy_from_device_async(source.data, source.nbytes, stream)

    return {
        "host_to_device": host.nbytes / median_seconds(lambda: part.set(host, stream), 4),
        "device_to_host": host.nbytes
        / median_seconds(lambda: part.get(stream, out=host, blocking=False), 4),
        "memory_bandwidth": 2 * source.nbytes / median_seconds(copy, 4),
    }


def run_selftest(server: Server) -> dict[str, float]:
    with urllib.request.urlopen(f"http://127.0.0.1:{server.port}/devices/0/selftest", b"") as reply:
        report = json.load(reply)
    if not report["passed"]:
        raise SystemExit(f"the self-test failed: {report}")
    print(f"The self-test passed in {report['duration_seconds']:.2f} s.")
    return {key.removesuffix("_bytes_per_second"): value for key, value in report.items()}


def describe(rates: list[float]) -> str:
    median = statistics.median(rates)
    return f"{median / 1e9:,.1f} GB/s ({min(rates) / 1e9:,.1f} to {max(rates) / 1e9:,.1f})"


def main() -> None:
    # In turns, since other users of the host change the link's rate from moment to moment.
    with start_gpuserve(sys.argv[1] if sys.argv[1:] else "build/gpuserve") as server:
        rounds = [(run_selftest(server), measure_cupy()) for _ in range(ROUNDS)]
    rows = []
    gaps = []
    for name in rounds[0][1]:
        ours, theirs = ([each[side][name] for each in rounds] for side in (0, 1))
        ratio = statistics.median(ours) / statistics.median(theirs)
        gaps.append(abs(ratio - 1))
        rows.append([name, describe(ours), describe(theirs), f"{ratio:.1%}"])
    print(table(["Measure", "Self-test", "CuPy", "Ratio"], rows))
    if max(gaps) > 0.1:
        raise SystemExit("the self-test is more than 10% from CuPy")


if __name__ == "__main__":
    main()
