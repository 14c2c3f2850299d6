"""POST /devices/{id}/selftest, over the fake CUDA runtime."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import wait_until

pytestmark = pytest.mark.concurrent


def selftest(daemon, device=0):
    return daemon.request("POST", f"/devices/{device}/selftest")


@pytest.mark.parametrize(("damage", "wrong"), [(0, 0), (1, 2), (2, 1)])
def test_one_wrong_bit_fails_it(start_fake, damage, wrong):
    with start_fake(FAKE_CUDA_DAMAGE=damage) as daemon:
        report = selftest(daemon).json()
        peak = daemon.get("/devices/0").json()["peak_memory_bandwidth_bytes_per_second"]
    assert (report["passed"], report["elements_wrong"]) == (not wrong, wrong)
    assert report["elements_checked"] == report["memory_tested_bytes"] / 4 == 2**19
    assert report["peak_memory_bandwidth_bytes_per_second"] == peak


def test_one_at_a_time_while_jobs_go_on(start_fake, gate):
    with (
        start_fake(FAKE_CUDA_DEVICES=2, FAKE_CUDA_GATE=gate) as daemon,
        ThreadPoolExecutor() as pool,
    ):
        try:
            first = pool.submit(selftest, daemon)
            wait_until(lambda: "self-test" in daemon.log)
            selftest(daemon, 1).assert_problem(409, "selftest_running")
            daemon.assert_still_adds()
        finally:
            gate.unlink()
        assert first.result().json()["passed"]
        assert selftest(daemon, 1).json()["device"] == 1


@pytest.mark.parametrize("function", ["cudaMalloc", "cudaHostAlloc", "cudaLaunchKernel"])
def test_a_cuda_failure_fails_that_test_alone(start_fake, function):
    with start_fake(FAKE_CUDA_FAULT=f"{function}:2:1") as daemon:
        selftest(daemon).assert_problem(500, "cuda_error", says="cudaErrorMemoryAllocation")
        assert selftest(daemon).json()["passed"]


def test_a_context_that_it_loses_restarts_the_daemon(start_fake):
    with start_fake(FAKE_CUDA_FAULT="cudaStreamSynchronize:700:1") as daemon:
        selftest(daemon).assert_problem(503, "restarting", says="IllegalAddress")
        wait_until(lambda: daemon.log.count("Listening on") == 2)


def test_an_unusable_device_is_not_tried(start_fake):
    with start_fake(FAKE_CUDA_MAJOR=6) as daemon:
        selftest(daemon).assert_problem(503, "device_unavailable", says="6.0")
