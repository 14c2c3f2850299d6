"""Times the Python client beside NumPy, the GPU's link and its own HTTP library."""

import argparse
import json
import statistics
import subprocess
from collections.abc import Callable
from typing import Any

import numpy as np
import urllib3
from numpy.typing import NDArray
from probes import describe_hardware
from python_client import Client, start_sharing
from report import table
from soak_clients import require
from timing import median_ms
from workloads import JSON, RAW

LARGE, SMALL = 2**24, 333
LARGE_ROUNDS, SMALL_ROUNDS = 7, 60
MOST_TIMES_LINK, LEAST_TIMES_NUMPY, MOST_EXTRA_US = 1.5, 5, 100
IN_PLACE, NUMPY, LINK = "The client, on `gpu.empty` arrays", "NumPy", "The link alone, by CuPy"

Vector = NDArray[np.float32]
Work = Callable[[], object]


def copy_over_link(a: Vector, b: Vector) -> tuple[Work, Vector]:
    """Two vectors go in while their sum comes out, all through pinned memory."""
    import cupy
    import cupyx

    on_device = [cupy.asarray(a), cupy.asarray(b)]
    total = cupy.asarray(a + b)
    pinned = [cupyx.empty_like_pinned(a) for _ in range(3)]
    pinned[0][:], pinned[1][:] = a, b
    inward, outward = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(non_blocking=True)
    cupy.cuda.Device().synchronize()

    def copy() -> None:
        on_device[0].set(pinned[0], inward)
        total.get(outward, out=pinned[2], blocking=False)
        on_device[1].set(pinned[1], inward)
        cupy.cuda.Device().synchronize()

    return copy, pinned[2]


def measure_large(url: str, has_gpu: bool) -> dict[str, float]:
    a, b = np.random.default_rng(0).random((2, LARGE), np.float32)
    answer, out = a + b, np.empty_like(a)
    with Client(url) as gpu, Client(url, shared_memory=False) as remote:
        own_a, own_b, own_out = own = [gpu.empty(LARGE, "float32") for _ in range(3)]
        require(all(map(gpu.is_shared, own)), "the arrays are not in shared memory")
        own_a[:], own_b[:] = a, b
        ways: dict[str, tuple[Work, Vector]] = {
            IN_PLACE: (lambda: gpu.add(own_a, own_b, own_out), own_out),
            "The client, on ordinary arrays": (lambda: gpu.add(a, b, out), out),
            "The client, over the socket": (lambda: remote.add(a, b, out), out),
            NUMPY: (lambda: np.add(a, b, out), out),
        }
        if has_gpu:
            ways[LINK] = copy_over_link(a, b)
        times: dict[str, list[float]] = {name: [] for name in ways}
        # In turns, since other users of the host change the rates from moment to moment.
        for _ in range(LARGE_ROUNDS):
            for name, (work, result) in ways.items():
                result[:] = np.nan
                work()
                times[name].append(median_ms(work))
                require(np.array_equal(result, answer), f"a wrong sum: {name}")
    return {name: statistics.median(each) for name, each in times.items()}


def measure_small(url: str) -> dict[str, tuple[float, float]]:
    """The microseconds of each job through the client, and of its bytes through urllib3."""
    a, b = np.random.default_rng(0).integers(0, 1000, (2, SMALL)).astype(np.float32)
    gpu, pool = Client(url), urllib3.connection_from_url(url, retries=False)
    gpu.put("x", a)

    def bare(path: str, body: bytes, sent: str, accept: str) -> Callable[[], bytes]:
        headers = {"Accept": accept, "Content-Type": sent}
        return lambda: pool.urlopen("POST", path, body, headers, assert_same_host=False).data

    job = json.dumps({"expr": "k*x + 1", "inputs": {"k": 2.5}}).encode()
    jobs: dict[str, tuple[Callable[[], Any], Callable[[], bytes], Vector]] = {
        f"Add {SMALL} `float32`": (
            lambda: gpu.add(a, b),
            bare("/vecadd?dtype=float32", a.tobytes() + b.tobytes(), RAW, RAW),
            a + b,
        ),
        f"`k*x + 1` on {SMALL} resident elements": (
            lambda: gpu.compute("k*x + 1", {"k": 2.5}),
            bare("/compute", job, JSON, "application/x-safetensors"),
            2.5 * a + 1,
        ),
    }
    medians = {}
    for name, (ours, theirs, answer) in jobs.items():
        rounds = []
        for _ in range(SMALL_ROUNDS):
            is_right = np.array_equal(ours(), answer) and theirs().endswith(answer.tobytes())
            require(is_right, f"a wrong result: {name}")
            rounds.append((median_ms(ours) * 1e3, median_ms(theirs) * 1e3))
        ours_us, theirs_us = map(statistics.median, zip(*rounds, strict=True))
        medians[name] = ours_us, theirs_us
    return medians


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuserve", default="build/gpuserve")
    parser.add_argument("--tmpfs", default="/dev/shm", help="with 400 MiB free")
    options = parser.parse_args()

    devices = json.loads(subprocess.check_output([options.gpuserve, "devices", "--json"]))
    print(f"These figures come from this machine: {describe_hardware(devices)}\n")
    with start_sharing(options.gpuserve, options.tmpfs) as (server, _):
        url = f"http://127.0.0.1:{server.port}"
        small = measure_small(url)
        large = measure_large(url, devices["backend"] == "cuda")

    rows = [[name, f"{ms:.2f} ms", f"{large[NUMPY] / ms:.2f}"] for name, ms in large.items()]
    print(table(["Adding 2^24 `float32` with `out=`", "Time", "Speed beside NumPy's"], rows), "\n")
    rows = [
        [name, *(f"{us:.0f} µs" for us in [ours, theirs, ours - theirs])]
        for name, (ours, theirs) in small.items()
    ]
    print(table(["Small job", "The client", "Bare urllib3", "Difference"], rows), "\n")

    extra_us = max(ours - theirs for ours, theirs in small.values())
    targets = {f"at most {MOST_EXTRA_US} µs more than urllib3": extra_us <= MOST_EXTRA_US}
    if LINK in large:
        times_link, times_numpy = large[IN_PLACE] / large[LINK], large[NUMPY] / large[IN_PLACE]
        print(f"In place, the sum takes {times_link:.2f} times as long as the link alone.")
        targets[f"within {MOST_TIMES_LINK} times the link's time"] = times_link <= MOST_TIMES_LINK
        targets[f"{LEAST_TIMES_NUMPY} times as fast as NumPy"] = times_numpy >= LEAST_TIMES_NUMPY
    missed = [target for target, is_met in targets.items() if not is_met]
    if missed:
        raise SystemExit(f"The client is not {', nor '.join(missed)}.")


if __name__ == "__main__":
    main()
