"""Repeats work often enough for a steady median, however long it takes."""

import statistics
import time
from collections.abc import Callable
from typing import TypeVar

FEWEST_REPEATS, MOST_REPEATS, ENOUGH_SECONDS = 3, 41, 0.1

Result = TypeVar("Result")


def repeat(work: Callable[[], Result]) -> list[Result]:
    """The caller has warmed it up."""
    deadline = time.perf_counter() + ENOUGH_SECONDS
    results = [work() for _ in range(FEWEST_REPEATS)]
    while len(results) < MOST_REPEATS and time.perf_counter() < deadline:
        results.append(work())
    return results


def median_ms(work: Callable[[], object]) -> float:
    def time_once() -> float:
        start = time.perf_counter()
        work()
        return (time.perf_counter() - start) * 1e3

    return statistics.median(repeat(time_once))
