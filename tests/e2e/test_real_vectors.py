"""What only a real GPU's memory can show."""

import numpy as np
import pytest
from harness import wait_until
from vectors import download, evaluate, npy, upload

pytestmark = pytest.mark.usefixtures("_real_gpu")

GIB = 2**30


def free_bytes(daemon):
    return daemon.get("/devices/0/telemetry").json()["memory_free_bytes"]


def test_a_vector_of_more_than_two_billion_elements(start):
    length = 2**31 + 4099
    with start("--sample-interval", "100ms") as daemon:
        if free_bytes(daemon) < 40 * GIB:
            pytest.skip("needs 40 GiB of GPU memory")
        assert (
            daemon.compute(f"arange({length})", dtype="int64", store="x").json()["length"] == length
        )
        assert daemon.compute("x * 3", store="x").status == 200
        assert evaluate(daemon, "sum(x)") == 3 * length * (length - 1) // 2
        assert evaluate(daemon, f"sum(x == 3 * arange({length}))") == length
        assert download(daemon, "x", "?start=-2").tolist() == [3 * length - 6, 3 * length - 3]
        assert download(daemon, "x", f"?step={2**30}").tolist() == [0, 3 * 2**30, 3 * 2**31]


def test_selections_from_more_than_four_billion_elements(start):
    length = 2**32 + 2**26 + 3
    with start("--sample-interval", "100ms") as daemon:
        if free_bytes(daemon) < 40 * GIB:
            pytest.skip("needs 40 GiB of GPU memory")
        expr = f"uint8(floor(random({length}, 1) * 251))"
        assert daemon.compute(expr, dtype="float16", store="x").json()["length"] == length
        tail = download(daemon, "x", "?start=-5000")
        assert daemon.compute("x[x != 7]", store="kept").json()["length"] == length - evaluate(
            daemon, "sum(x == 7)"
        )
        assert evaluate(daemon, "sum(x) - sum(kept) - 7 * sum(x == 7)") == 0
        assert evaluate(daemon, "kept[-4000:]").tolist() == tail[tail != 7][-4000:].tolist()
        assert evaluate(daemon, f"x[[{length - 3}]]").tolist() == [tail[-3]]


def test_counts_and_indexes_past_four_billion_rows(start):
    length = 2**32 + 2**26 + 3
    with start("--sample-interval", "100ms") as daemon:
        if free_bytes(daemon) < 40 * GIB:
            pytest.skip("needs 40 GiB of GPU memory")
        # Only a narrow source fits in vector-memory at this length.
        zeros = daemon.compute(f"uint8(random({length}, 1) * 0)", dtype="float16", store="x")
        assert zeros.json()["length"] == length
        expected = {
            "count(x)": length,
            "count(where=x == 0)": length,
            "count(by=x)": [length],
            "count(by=x + 1, groups=3)": [0, length, 0],
            "count(by=x, groups=5000)[:2]": [length, 0],
            "count(by=x, groups=10**6)[:2]": [length, 0],
            "histogram(x, 2, 0, 1)": [length, 0],
            "sum(x + 255, by=x, groups=1)": [255 * length],
            "count(x, every=2**32 + 1)": [2**32 + 1, 2**26 + 2],
            "argmax(x, every=2**32 + 1)": [0, 2**32 + 1],
            "argmin(x, where=x > 0)": length,
            "median(x + 7)": 7,
        }
        assert {expr: evaluate(daemon, expr).tolist() for expr in expected} == expected


def test_memory_goes_back_to_the_system(start):
    with start("--sample-interval", "100ms") as daemon:
        daemon.assert_still_adds()
        for let_go in [
            lambda: daemon.request("DELETE", "/vectors/x"),
            lambda: daemon.put("x", "[]"),
        ]:
            before = free_bytes(daemon)
            daemon.compute("arange(2**28)", store="x")
            wait_until(lambda before=before: free_bytes(daemon) < before - 1.9 * GIB)
            holding = free_bytes(daemon)
            let_go()
            wait_until(lambda holding=holding: free_bytes(daemon) > holding + 1.9 * GIB)


def test_a_card_that_another_process_has_filled(start):
    cupy = pytest.importorskip("cupy")
    with start() as daemon:
        upload(daemon, x=np.arange(5.0))
        hog = cupy.cuda.Memory(cupy.cuda.runtime.memGetInfo()[0] - GIB // 4)
        replies = [
            daemon.compute("arange(2**27)", store="x"),
            daemon.put("x", npy(np.zeros(2**26))),
        ]
        assert download(daemon, "x").tolist() == [0, 1, 2, 3, 4]
        del hog
        for reply in replies:
            reply.assert_problem(507, "out_of_vector_memory", says="free")
        assert daemon.compute("arange(2**27)", store="x").status == 200
