"""Reductions by value, by number, by bin and by pairs of those, and the keys of their results."""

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
    by_bin,
    by_number,
    by_pair,
    by_value,
    distinct_values,
    edges_of,
    nan_forms,
    pd,
    reductions,
    sample,
    with_extremes,
    with_gaps,
)
from reference import EVERY_DTYPE, FLOATS, Vector, vector_of
from typed import SEEDS, edge_values, upload

pytestmark = [pytest.mark.device_work, pytest.mark.filterwarnings("ignore:Degrees of freedom")]

MAIN = [*TOTALS, SPREADS[1], PLACES[0], RANKS[1]]
FEW = [("count", {}), ("sum", {}), ("argmax", {})]


def keys_in(generator, order, length, count):
    if order == "zipf":
        return (generator.zipf(1.3, length) - 1) % count
    if order == "one":
        return np.full(length, count - 1)
    keys = generator.integers(0, count, length)
    return np.sort(keys) if order == "sorted" else keys


def keys_of(daemon, expr):
    reply = daemon.compute(expr)
    assert reply.status == 200, reply.body
    return reply.json()["keys"]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dtype", EVERY_DTYPE)
def test_random_groups_of_every_dtype(daemon, dtype, seed):
    """Some groups are empty, some have one row, and some keys are out of range."""
    generator = np.random.default_rng(seed)
    x = sample(generator, dtype, 2049)
    k = np.concatenate([generator.integers(-2, 3, 2030), generator.integers(3, 20, 19)])
    k, c = generator.permutation(k), generator.random(2049) < 0.7
    gaps = with_extremes(generator, x, 0.005 if seed % 2 else 0.3)
    upload(daemon, x=x, gaps=gaps, k=vector_of(k, "int8"), c=vector_of(c, "bool"))
    expected = reductions("x", x, by_number("k", k, 16), CALLS)
    rows = by_value("k", k).where("c", c)
    assert_expected(daemon, expected | reductions("gaps", gaps, rows, CALLS + nan_forms(CALLS)))


@pytest.mark.parametrize("length", [0, 1, 255])
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_short_vectors(daemon, dtype, length):
    generator = np.random.default_rng(length)
    x, k = sample(generator, dtype, length), generator.integers(0, 3, length)
    upload(daemon, x=x, k=vector_of(k, dtype))
    expected = {}
    for rows in [by_value("k", k), by_number("k", k, 3), by_bin("k", k, 2)]:
        expected |= reductions("x", x, rows, CALLS)
    assert_expected(daemon, expected)


@pytest.mark.parametrize(
    ("count", "order", "dtype", "key_dtype"),
    [
        (1, "uniform", "float32", "uint8"),
        (1, "uniform", "int64", "int64"),
        (3, "uniform", "float64", "int32"),
        (3, "sorted", "int32", "float32"),
        (16, "zipf", "float32", "uint8"),
        (16, "uniform", "int64", "int64"),
        (64, "uniform", "int32", "int16"),
        (64, "sorted", "float64", "float64"),
        (64, "one", "float32", "int32"),
        (1000, "uniform", "float32", "int32"),
        (1000, "zipf", "int64", "uint16"),
        (4000, "sorted", "float32", "int16"),
        (4097, "zipf", "float64", "uint16"),
        (5000, "uniform", "float64", "int64"),
        (5000, "sorted", "int32", "uint32"),
        (5000, "one", "int64", "int32"),
        (100_000, "zipf", "float32", "int32"),
        (100_000, "uniform", "int32", "uint64"),
        (100_000, "one", "float64", "int64"),
    ],
)
def test_any_number_of_groups(daemon, count, order, dtype, key_dtype):
    generator, length = np.random.default_rng(count), 70_001
    x, k = sample(generator, dtype, length), keys_in(generator, order, length, count)
    gaps, c = with_gaps(generator, x), generator.random(length) < 0.5
    upload(daemon, x=x, gaps=gaps, k=vector_of(k, key_dtype), c=vector_of(c, "bool"))
    rows = by_number("k", k, count)
    expected = reductions("x", x, rows, MAIN)
    skipping = nan_forms([("mean", {}), ("max", {}), ("argmax", {}), ("median", {})])
    assert_expected(daemon, expected | reductions("gaps", gaps, rows.where("c", c), skipping))


@pytest.mark.once
@pytest.mark.parametrize(
    ("count", "order", "dtype"),
    [(16, "zipf", "float32"), (10**6, "uniform", "float32"), (10**6, "zipf", "int64")],
)
def test_a_million_rows(daemon, count, order, dtype):
    generator = np.random.default_rng(count)
    x, k = sample(generator, dtype, MILLION), keys_in(generator, order, MILLION, count)
    upload(daemon, x=x, k=vector_of(k, "int32"))
    calls = [*FEW, ("min", {})] + [RANKS[0]] * (count == 16)
    expected = reductions("x", x, by_number("k", k, count), calls)
    counts = np.bincount(k)
    expected["count(by=k)[0:]"] = Expected(counts[counts > 0], "int64")
    assert_expected(daemon, expected)


def test_the_groups_are_those_of_pandas(daemon):
    generator = np.random.default_rng(0)
    x = with_gaps(generator, sample(generator, "float64", 3000))
    k = with_gaps(generator, vector_of(generator.zipf(1.5, 3000) / 4, "float64"))
    upload(daemon, x=x, k=k)
    groups = pd.Series(x.values).groupby(k.values)
    expected = {"count(by=k)": groups.size(), "count(x, by=k)": groups.count()}
    for name in ["sum", "mean", "min", "max", "median"]:
        expected[f"nan{name}(x, by=k)"] = groups.agg(name)
    expected["nanstd(x, by=k, ddof=1)"] = groups.std()
    expected["nanquantile(x, 0.9, by=k)"] = groups.quantile(0.9)
    assert_expected(
        daemon,
        {expr: Expected(each.values, each.dtype.name, 1e-9) for expr, each in expected.items()},
    )
    assert keys_of(daemon, "count(by=k)") == [{"values": groups.size().index.tolist()}]


@pytest.mark.parametrize("count", [3, 5000])
def test_a_spread_is_accurate_far_from_zero_and_from_other_groups(daemon, count):
    generator = np.random.default_rng(0)
    k = generator.integers(0, count, 20_000)
    near = generator.integers(-1000, 1000, len(k)) / 64
    upload(daemon, x=vector_of(near + (k % 3 - 1) * 1e12, "float64"), k=vector_of(k, "int32"))
    expected = reductions("x", Vector(near, "float64"), by_number("k", k, count), SPREADS)
    for each in expected.values():
        each.tolerance = 1e-6 * each.values
    assert_expected(daemon, expected)


@pytest.mark.parametrize("dtype", EVERY_DTYPE)
def test_keys_of_every_dtype(daemon, dtype):
    """They include the extremes, both zeros, NaN, and neighbours that float64 cannot tell apart."""
    generator = np.random.default_rng(0)
    k = Vector(generator.choice(edge_values(dtype).values, 500), dtype)
    x = sample(generator, "int32", 500)
    upload(daemon, x=x, k=k)
    expected = reductions("x", x, by_value("k", k.values), FEW)
    assert_expected(daemon, expected | reductions("x", x, by_number("k", k.values, 8), FEW))
    (key,) = keys_of(daemon, "count(by=k, where=False)")
    values = [float(each) if dtype in FLOATS else each for each in key["values"]]
    if dtype not in FLOATS:
        values = np.array(values, dtype)
    distinct = distinct_values(k.values[k.values == k.values])
    assert vector_of(values, dtype).values.tolist() == distinct.tolist()


@pytest.mark.parametrize("count", [3, 5000])
@pytest.mark.parametrize(
    ("dtype", "first", "step"),
    [
        ("int32", -7, 1),
        ("int32", -(2**31), 800_011),
        ("int64", 2**62, 2),
        ("int64", -(2**62), 2**50 + 1),
        ("uint64", 2**63 - 2, 1),
        ("float32", -2, 1),
        ("float32", -1, 0.25),
        ("float64", 2.0**60, 256),
        ("float64", 0, 0.1),
    ],
)
def test_distinct_keys_that_are_dense_sparse_or_fractions(daemon, dtype, first, step, count):
    generator, length = np.random.default_rng(count), 20_001
    numbers = generator.integers(0, count, length)
    if dtype in FLOATS:
        k = with_gaps(generator, vector_of(first + numbers * step, dtype))
    else:
        k = Vector(np.array([first + each * step for each in range(count)], dtype)[numbers], dtype)
    x = sample(generator, "float32", length)
    upload(daemon, x=x, k=k)
    assert_expected(daemon, reductions("x", x, by_value("k", k.values), FEW))
    (key,) = keys_of(daemon, "count(by=k)")
    assert np.array_equal(
        np.array(key["values"], dtype), distinct_values(k.values[k.values == k.values])
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("count", "lo", "hi"),
    [
        (1, 0, 1),
        (10, 0, 1),
        (3, -0.1, 0.2),
        (64, -20, 236),
        (49, -1e-30, 3e-30),
        (256, -1e37, 3e38),
        (1000, 0.1, 0.7),
        (997, 1e9, 1e9 + 1e-3),
        (5000, -1 / 3, 1e6),
        (100_000, -7.7, 3.3),
    ],
)
def test_values_on_and_beside_every_edge(daemon, dtype, count, lo, hi):
    edges = np.linspace(lo, hi, count + 1)
    on = edges.astype(dtype)
    beside = [np.nextafter(on, np.array(towards, dtype)) for towards in (-np.inf, np.inf)]
    x = np.concatenate([on, *beside, np.array([np.nan, np.inf, -np.inf, 0, -0.0], dtype)])
    upload(daemon, x=Vector(x, dtype))
    # The sum of the row numbers would show two errors that cancel in the counts.
    expr, rows = f"histogram(x, {count}, {lo}, {hi}", np.arange(len(x))
    counts, sums = (
        np.histogram(np.float64(x), count, (lo, hi), weights=w)[0] for w in (None, rows)
    )
    expected = {
        f"{expr})[0:]": Expected(counts, "int64"),
        f"{expr}, weights=int64(arange({len(x)})))[0:]": Expected(sums, "int64"),
    }
    assert_expected(daemon, expected)
    assert keys_of(daemon, f"{expr})") == [{"edges": edges.tolist()}]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dtype", EVERY_DTYPE)
def test_random_histograms_of_every_dtype(daemon, dtype, seed):
    generator = np.random.default_rng(seed)
    x, w = with_extremes(generator, sample(generator, dtype, 2049)), sample(generator, dtype, 2049)
    upload(daemon, x=x, w=w)
    is_finite = np.isfinite(x.values)
    real, c = np.float64(x.values[is_finite]), w.values[is_finite] > 0
    lo, hi = np.sort(generator.uniform(-120, 120, 2)).tolist()
    expected = {}
    for count in [1, 7, 64, 1000]:
        for text, bounds in {
            "": (real.min(), real.max()),
            f", {lo}, {hi}": (lo, hi),
            ", -28, 100": (-28, 100),
            ", hi=100.5": (real.min(), 100.5),
            ", lo=0, hi=max(x, where=isfinite(x))": (0, real.max()),
        }.items():
            if bounds[0] < bounds[1]:
                for where, values in {"": real, ", where=w > 0": real[c]}.items():
                    counts = np.histogram(values, count, bounds)[0]
                    expected[f"histogram(x, {count}{text}{where})"] = Expected(counts, "int64")
    rows = by_bin("x", x.values, 7)
    expected |= reductions("w", w, rows, MAIN)
    expected["histogram(x, 7, weights=w)"] = expected["sum(w, by=bin(x, 7))"]
    assert_expected(daemon, expected)
    assert keys_of(daemon, "histogram(x, 7, where=x > 1)") == [
        {"edges": edges_of(x.values, 7).tolist()}
    ]


@pytest.mark.parametrize(
    ("x", "bounds", "counts", "edges"),
    [
        ([3, 3], "", [0, 2], [2.5, 3, 3.5]),
        ([2.5, 3, 4], ", 3, 3", [1, 1], [2.5, 3, 3.5]),
        ([], "", [0, 0], [0, 0.5, 1]),
        ([np.nan, np.inf], "", [0, 0], [0, 0.5, 1]),
        ([-np.inf, 1, 5, np.inf], "", [1, 1], [1, 3, 5]),
    ],
)
def test_a_range_of_no_width_or_no_values(daemon, x, bounds, counts, edges):
    upload(daemon, x=vector_of(x, "float64"))
    reply = daemon.compute(f"histogram(x, 2{bounds})").json()
    assert (reply.get("result"), reply.get("keys")) == (counts, [{"edges": edges}])


def test_tenths_fall_where_numpy_puts_them(daemon):
    reply = daemon.compute("histogram(x, 10, 0, 1)", inputs={"x": [0.3, 0.6, 0.7, 1]})
    assert reply.json()["result"] == [0, 0, 1, 0, 0, 1, 1, 0, 0, 1]


@pytest.mark.parametrize("dtype", WIDE)
def test_pairs_of_keys(daemon, dtype):
    generator, length = np.random.default_rng(0), 5001
    x = sample(generator, dtype, length)
    k = with_extremes(generator, vector_of(generator.integers(-1, 5, length), dtype))
    j = generator.integers(-1, 4, length)
    upload(daemon, x=x, k=k, j=vector_of(j, "int8"))
    expected = {}
    for first, second in [
        (by_value("k", k.values), by_value("j", j)),
        (by_number("k", k.values, 4), by_number("j", j, 3)),
        (by_bin("x", x.values, 5), by_value("k", k.values)),
        (by_value("j", j), by_bin("k", k.values, 3, (0, 3))),
    ]:
        rows = by_pair(first, second).where("x != 1", x.values != 1)
        expected |= reductions("x", x, rows, [*FEW, RANKS[0]])
    assert_expected(daemon, expected)


@pytest.mark.parametrize(("length", "shape"), [(70_001, (8, 5)), (300_007, (512, 512))])
def test_a_heat_map(daemon, length, shape):
    x, w = np.random.default_rng(0).normal(size=(2, length)).astype("float32")
    upload(daemon, x=Vector(x, "float32"), w=Vector(w, "float32"))
    counts, *edges = np.histogram2d(np.float64(x), np.float64(w), shape, [(-2, 2.5), None])
    let = {"across": f"bin(x, {shape[0]}, -2, 2.5)", "cell": f"(across, bin(w, {shape[1]}))"}
    reply = daemon.compute("count(by=cell)", let=let).json()
    assert reply.get("keys") == [{"edges": each.tolist()} for each in edges], reply
    assert reply["shape"] == list(shape)
    assert np.array_equal(reply["result"], counts.ravel())
