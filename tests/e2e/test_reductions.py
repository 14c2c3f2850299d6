"""Reductions of a whole vector, of the rows that `where` selects, and of runs."""

import numpy as np
import pytest
from analytics import (
    CALLS,
    MILLION,
    PLACES,
    RANKS,
    SPREADS,
    TOTALS,
    WIDE,
    Expected,
    assert_expected,
    by_number,
    every,
    nan_forms,
    reductions,
    sample,
    whole,
    with_extremes,
    with_gaps,
)
from reference import EVERY_DTYPE, FLOATS, vector_of
from typed import SEEDS, any_values, upload

pytestmark = [pytest.mark.device_work, pytest.mark.filterwarnings("ignore:Degrees of freedom")]


def assert_reductions(daemon, generator, dtype, length, selections, calls=CALLS):
    """`selections` takes the rows that the condition c selects."""
    x, c = sample(generator, dtype, length), vector_of(generator.random(length) < 0.6, "bool")
    gaps, expected = with_gaps(generator, x), {}
    upload(daemon, x=x, gaps=gaps, c=c)
    for rows in selections(c.values):
        expected |= reductions("x", x, rows, calls)
        expected |= reductions("gaps", gaps, rows, nan_forms(calls))
    assert_expected(daemon, expected)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dtype", EVERY_DTYPE)
def test_random_values_of_every_dtype(daemon, dtype, seed):
    def selections(c):
        return [whole(2049), whole(2049).where("c", c), every(2049, 100)]

    assert_reductions(daemon, np.random.default_rng(seed), dtype, 2049, selections)


@pytest.mark.parametrize("length", [1, 2, 255, 70_001])
@pytest.mark.parametrize("dtype", WIDE)
def test_lengths(daemon, dtype, length):
    def selections(c):
        return [whole(length), whole(length).where("c", c)]

    assert_reductions(daemon, np.random.default_rng(length), dtype, length, selections)


@pytest.mark.once
def test_a_million_rows(daemon):
    def selections(c):
        return [whole(MILLION).where("c", c), every(MILLION, 489)]

    calls = [*TOTALS, SPREADS[0], PLACES[1]]
    assert_reductions(daemon, np.random.default_rng(0), "float32", MILLION, selections, calls)


@pytest.mark.parametrize(
    ("dtype", "length", "run"),
    [
        ("int64", 0, 3),
        ("float32", 1, 1),
        ("int32", 255, 1),
        ("float64", 255, 255),
        ("int64", 255, 2**40),
        ("float32", 20_001, 3),
        ("int32", 20_001, 32),
        ("float64", 20_480, 256),
        ("float32", 70_001, 1025),
        ("int64", 70_001, 33_333),
    ],
)
def test_runs(daemon, dtype, length, run):
    def selections(c):
        return [every(length, run), every(length, run).where("c", c)]

    calls = TOTALS + SPREADS + PLACES + RANKS[:2]
    assert_reductions(daemon, np.random.default_rng(run), dtype, length, selections, calls)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dtype", FLOATS)
def test_random_nans_and_infinities(daemon, dtype, seed):
    generator = np.random.default_rng(seed)
    x = with_extremes(generator, sample(generator, dtype, 1001), 0.4)
    upload(daemon, x=x)
    finite, numbers = np.isfinite(x.values), ~np.isnan(x.values)
    selections = [whole(1001), every(1001, 3), whole(1001).where("isfinite(x)", finite)]
    selections += [whole(1001).where("~isnan(x)", numbers), whole(1001).where("isnan(x)", ~numbers)]
    expected = {}
    for rows in selections:
        expected |= reductions("x", x, rows, CALLS + nan_forms(CALLS))
    assert_expected(daemon, expected)


@pytest.mark.parametrize("dtype", ["float32", "uint8", "int64"])
@pytest.mark.parametrize("length", [0, 300])
def test_an_empty_selection(daemon, dtype, length):
    x = sample(np.random.default_rng(0), dtype, length)
    upload(daemon, x=x)
    expected = {}
    for text in ["x != x", "False"]:
        expected |= reductions("x", x, whole(length).where(text, False), CALLS + nan_forms(CALLS))
    assert_expected(daemon, expected)


@pytest.mark.parametrize("dtype", ["float64", "int16"])
@pytest.mark.parametrize("text", ["x[:0]", "x[x > 5]"])
def test_an_empty_vector_has_no_extremes(daemon, dtype, text):
    x = vector_of([1, 2], dtype)
    upload(daemon, x=x)
    calls = CALLS + nan_forms(CALLS)
    refused = [call for call in calls if call[0].endswith(("min", "max")) and not call[1]]
    answered = [call for call in calls if call not in refused]
    assert_expected(daemon, reductions(text, x[:0], whole(0), answered))
    for name, _ in refused:
        daemon.compute(f"{name}({text})").assert_problem(422, "invalid_expression", "expr", "empty")


def test_where_takes_any_vector_or_scalar(daemon):
    x, c = vector_of([1, 2, 4, 8, 16], "int32"), vector_of([0, -0.0, 0.5, np.nan, -2], "float32")
    upload(daemon, x=x, c=c)
    selections = {
        "c": [0, 0, 1, 1, 1],
        "x & 6": [0, 1, 1, 0, 0],
        "int64(x) * 2**32": 1,
        "x > mean(x)": [0, 0, 0, 1, 1],
        "[True, False, False, True, False]": [1, 0, 0, 1, 0],
        "2": 1,
        "0": 0,
        "sum(x) > 5": 1,
        "sum(x) < 5": 0,
    }
    expected = {}
    for text, selected in selections.items():
        calls = [("sum", {}), ("count", {}), ("argmax", {}), ("median", {})]
        expected |= reductions("x", x, whole(5).where(text, selected), calls)
    assert_expected(daemon, expected)


def test_count_finds_its_rows(daemon):
    upload(daemon, x=vector_of([1, np.nan, 3], "float32"), c=vector_of([1, 0], "int8"))
    counts = {"count()": 3, "count(x)": 2, "count(where=x != 1)": 2, "count(every=2)": [2, 1]}
    assert_expected(daemon, {expr: Expected(each, "int64") for expr, each in counts.items()})
    daemon.compute("count()").assert_problem(422, "invalid_expression", "expr", says="count")
    reply = daemon.compute({"n": "count()", "others": "sum(x) + sum(c)"})
    reply.assert_problem(422, "invalid_expression", "expr.n", says="count")


@pytest.mark.parametrize("dtype", WIDE)
def test_ties_go_to_the_first_row_wherever_it_is(daemon, dtype):
    """It is followed by equal ones in every later tile. Among floats, they have the other sign."""
    values = np.zeros(70_001)
    values[:41_234], values[41_235:] = 1, -0.0
    upload(daemon, x=vector_of(values, dtype))
    exprs = ["argmin(x)", "argmax(-x)", "nanargmin(x)", "argmin(where(x == 0, nan, x))"]
    expected = {expr: Expected(41_234, "int64") for expr in exprs}
    expected["argmin(x, where=arange(70001) > 50000)"] = Expected(50_001, "int64")
    assert_expected(daemon, expected)


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_extremes_keep_every_digit(daemon, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    x = vector_of(np.array([high - 1, high, low + 1, low, high, high, low, low], dtype), dtype)
    upload(daemon, x=x)
    calls = [*TOTALS, *PLACES, ("min", {"initial": high}), ("max", {"initial": low})]
    expected = {}
    for rows in [whole(8), every(8, 2), every(8, 2).where("x != 5", True)]:
        expected |= reductions("x", x, rows, calls)
    assert_expected(daemon, expected)


@pytest.mark.parametrize("length", [65_535, 65_536])
@pytest.mark.parametrize("dtype", [*WIDE, "uint8", "uint32", "uint64", "float16"])
def test_quantiles_of_any_bits(daemon, dtype, length):
    """From 65,536 rows on, a few quantiles are selected digit by digit, and not sorted."""
    generator = np.random.default_rng(length)
    x = any_values(generator, dtype, length)
    upload(daemon, x=x)
    few = [("nanmedian", {}), ("median", {}), ("nanquantile", {"q": [0, 1e-5, 0.123, 0.999, 1]})]
    many = [("nanquantile", {"q": (np.arange(41) / 40).tolist()})]
    with np.errstate(invalid="ignore"):
        assert_expected(daemon, reductions("x", x, whole(length), few + many))


@pytest.mark.parametrize("dtype", WIDE)
def test_quantiles_of_values_that_share_their_digits(daemon, dtype):
    generator, length = np.random.default_rng(0), 70_002
    steps = generator.integers(0, 3000, length)
    unit = np.finfo(dtype).eps if dtype in FLOATS else 1
    vectors = {
        "x": vector_of(-1 - steps * unit, dtype),  # which differ only in their last bits
        "c": vector_of(np.full(length, 7), dtype),
        "w": vector_of(np.where(np.arange(length) % 2, 1e9, -5), dtype),  # the median is in the gap
    }
    upload(daemon, **vectors, k=vector_of(steps % 4, "uint8"))
    expected = reductions("x", vectors["x"], by_number("k", steps % 4, 3), RANKS)
    for text, vector in vectors.items():
        expected |= reductions(text, vector, whole(length), RANKS)
    assert_expected(daemon, expected)


@pytest.mark.once
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_quantiles_of_a_million_rows(daemon, dtype):
    x = vector_of(np.random.default_rng(0).lognormal(0, 3, MILLION) - 1, dtype)
    upload(daemon, x=x)
    calls = [("quantile", {"q": [0.05, 0.6180339, 0.99]})]
    assert_expected(daemon, reductions("x", x, whole(MILLION), calls))


def test_a_median_beside_an_infinity(daemon):
    exprs = {"median([1, 2, inf])": 2, "median([1, inf, inf, inf])": np.inf}
    exprs |= {"median([1, inf])": np.inf, "median([-inf, 1])": -np.inf}
    exprs |= {"median([-inf, inf])": np.nan}
    exprs |= {"quantile([-inf, 2, inf], [0, 0.5, 1])": [-np.inf, 2, np.inf]}
    assert_expected(daemon, {expr: Expected(each, "float64") for expr, each in exprs.items()})
