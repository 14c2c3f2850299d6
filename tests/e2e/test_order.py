"""Sorting, distinct values, the largest elements, running sums, and matvec."""

import numpy as np
import pytest
from analytics import (
    MILLION,
    WIDE,
    Expected,
    assert_expected,
    distinct_values,
    pd,
    sample,
    with_extremes,
    with_gaps,
)
from reference import EVERY_DTYPE, FLOATS, UNSIGNED, Vector, convert, vector_of
from typed import SEEDS, any_values, assert_results, upload

pytestmark = pytest.mark.device_work


def order_of(x, descending):
    """Stable, with NaN last."""
    with np.errstate(invalid="ignore"):
        values = np.float64(x.values) if x.dtype in FLOATS else x.values
    return pd.Series(values).sort_values(ascending=not descending, kind="stable").index.to_numpy()


def assert_ordered(daemon, x, counts, directions=(False, True)):
    """The bits are compared, so each zero must keep its sign and its place."""
    c = np.random.default_rng(0).random(len(x)) < 0.3
    upload(daemon, x=x, c=Vector(c, "bool"))
    expected = {}
    for descending in directions:
        order = order_of(x, descending)
        ranked = order[(x.values == x.values)[order]]
        indexes = {f"sort(x, descending={descending})": order}
        for k in counts:
            indexes[f"topk(x, {k}, smallest={not descending})"] = ranked[:k]
            indexes[f"topk(x, {k}, smallest={not descending}, where=c)"] = ranked[c[ranked]][:k]
        for expr, each in indexes.items():
            expected[expr] = Vector(x.values[each], x.dtype)
            expected[f"arg{expr}"] = vector_of(each, "int64")
    assert_results(daemon, expected, {"x": x})
    assert_expected(daemon, {"unique(x)": Expected(distinct_values(x.values), x.dtype)})


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dtype", EVERY_DTYPE)
def test_the_order_of_random_bits_of_every_dtype(daemon, dtype, seed):
    assert_ordered(daemon, any_values(np.random.default_rng(seed), dtype, 2049), [1, 100, 3000])


@pytest.mark.parametrize("length", [0, 1, 2, 255])
@pytest.mark.parametrize("dtype", WIDE)
def test_the_order_of_short_vectors(daemon, dtype, length):
    assert_ordered(daemon, any_values(np.random.default_rng(length), dtype, length), [0, 1, 255])


@pytest.mark.parametrize("dtype", [*WIDE, "uint8", "float16", "uint64"])
def test_the_order_of_long_vectors(daemon, dtype):
    assert_ordered(daemon, any_values(np.random.default_rng(0), dtype, 70_001), [10, 9000])


@pytest.mark.parametrize(
    "values",
    [
        np.full(70_001, 3),
        np.full(70_001, np.nan),
        np.arange(70_001) // 7,
        np.tile([0, -0.0], 35_000),
    ],
    ids=["equal", "missing", "sorted", "zeros"],
)
def test_the_order_of_ties(daemon, values):
    assert_ordered(daemon, vector_of(values, "float32"), [100])


@pytest.mark.once
def test_the_order_of_a_million_rows(daemon):
    generator = np.random.default_rng(0)
    x = with_extremes(generator, sample(generator, "float32", MILLION), 3e-5)
    assert_ordered(daemon, x, [100], directions=[True])


def test_the_defaults_and_an_unsigned_top(daemon):
    upload(daemon, x=vector_of([0, 7, 3], "uint32"))
    values = {"topk(x, 2)": [7, 3], "sort(x)": [0, 3, 7], "topk(x, 2, where=False)": []}
    values |= {"topk(x, 2**40)": [7, 3, 0], "topk(x, sum(x > 5))": [7], "sort(x[x > 0])": [3, 7]}
    expected = {expr: Expected(each, "uint32") for expr, each in values.items()}
    assert_expected(daemon, expected | {"argsort(x)": Expected([0, 2, 1], "int64")})


def running_sums(x):
    if x.dtype not in FLOATS:
        dtype = "uint64" if x.dtype in UNSIGNED else "int64"
        return Expected(np.cumsum(x.values, dtype=dtype), dtype)
    with np.errstate(invalid="ignore"):
        return Expected(convert(np.cumsum(x.values, dtype="float64"), x.dtype), x.dtype)


@pytest.mark.parametrize(
    ("dtype", "length"),
    [
        *((dtype, 2049) for dtype in EVERY_DTYPE),
        *((dtype, length) for dtype in WIDE for length in [0, 1, 255, 70_001]),
        *(pytest.param(dtype, MILLION, marks=pytest.mark.once) for dtype in ["float32", "int64"]),
    ],
)
def test_running_sums(daemon, dtype, length):
    """Floats are multiples of 2**-16, so a sum in 64 bits is exact in any order."""
    generator = np.random.default_rng(length)
    x = sample(generator, dtype, length)
    if dtype in FLOATS:
        x = vector_of(np.round(np.float64(x.values) * 2**16) / 2**16, dtype)
    gaps = with_gaps(generator, x)
    upload(daemon, x=x, gaps=gaps)
    expected = {
        "cumsum(x)": running_sums(x),
        "nancumsum(gaps)": running_sums(Vector(np.nan_to_num(gaps.values), dtype)),
        "cumsum(x > 0)": Expected(np.cumsum(x.values > 0), "int64"),
    }
    assert_expected(daemon, expected)


def test_a_running_sum_rounds_once_and_carries_infinities(daemon):
    x = np.random.default_rng(0).normal(size=70_001)
    x[[30_000, 60_000]] = np.inf, -np.inf
    upload(daemon, x=Vector(x, "float64"), w=vector_of([2**24, 1, 1, 1, 1], "float32"))
    sums = running_sums(Vector(x, "float64"))
    sums.tolerance = 1e-10
    assert_expected(daemon, {"cumsum(x)": sums, "cumsum(w)[-1]": Expected(16_777_220, "float32")})


@pytest.mark.parametrize("dtype", EVERY_DTYPE)
def test_matvec_at_any_width(daemon, dtype):
    """Small whole numbers and quarters, so that float32 is exact in any order."""
    generator = np.random.default_rng(0)
    a = vector_of(generator.integers(0 if dtype in UNSIGNED else -8, 9, 140_003), dtype)
    v = generator.integers(-8, 9, 70_001) / 4
    upload(daemon, x=a, w=Vector(v, "float64"))
    answer, expected = "float64" if dtype == "float64" else "float32", {}
    narrow = [1, 2, 3, 4, 7, 8, 16, 31, 32, 33, 100, 128]
    for width in [*narrow, 384, 385, 1024, 1536, 5000, 16_384, 70_001]:
        for first, rows in [(0, min(1031, 140_002 // width)), (1, 1), (0, 0)]:
            last = first + rows * width
            products = (a.values[first:last].reshape(rows, width) * v[:width]).sum(axis=1)
            expected[f"matvec(x[{first}:{last}], w[:{width}])"] = Expected(products, answer)
    assert_expected(daemon, expected)


@pytest.mark.parametrize("dtype", FLOATS)
def test_nearest_neighbours(daemon, dtype):
    """The query keeps the digits that the matrix's dtype lacks, and NaN stays in its own row."""
    generator = np.random.default_rng(0)
    a, q = generator.normal(size=(701, 384)), generator.normal(size=384)
    a[5, 383], a[7, 0] = np.nan, np.inf
    a = vector_of(a.ravel(), dtype)
    upload(daemon, x=a, w=Vector(q, "float64"))
    scores = (a.values.reshape(701, 384) * q).sum(axis=1)
    answer, tolerance = ("float64", 1e-12) if dtype == "float64" else ("float32", 2e-4)
    expected = {
        "matvec(x, w)": Expected(scores, answer, tolerance),
        "argtopk(matvec(x, w), 10)": Expected(np.argsort(-scores)[:10], "int64"),
    }
    assert_expected(daemon, expected)
