"""What the tests of the Python client have in common."""

import sys

import numpy as np
from harness import ROOT, run

DTYPES = [
    *["bool", "float16", "float32", "float64"],
    *(f"{sign}int{bits}" for sign in ["", "u"] for bits in [8, 16, 32, 64]),
]
LONG = 300_001  # even in one byte each, a sum of these goes through shared memory


def make(dtype, length, seed=0):
    generator = np.random.default_rng(seed)
    if np.dtype(dtype).kind in "iu":
        limits = np.iinfo(dtype)
        return generator.integers(limits.min, limits.max, length, dtype, endpoint=True)
    values = generator.uniform(-100, 100, length)
    return values > 0 if dtype == "bool" else values.astype(dtype)


def assert_same(result, expected):
    assert isinstance(result, np.ndarray) == isinstance(expected, np.ndarray)
    np.testing.assert_array_equal(result, expected, strict=True)


def run_program(text, *arguments, launcher=()):
    """In a new Python, which finds the client in the checkout."""
    command = [*launcher, sys.executable, "-c", text, *map(str, arguments)]
    return run(*command, PYTHONPATH=f"{ROOT}/clients/python:{ROOT}/tests/e2e")


def output_of_program(text, *arguments, **options):
    done = run_program(text, *arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
