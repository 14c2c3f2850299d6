"""What docs/analytics.md says that a reduction gives: NumPy's value for the rows of each group."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from reference import FLOATS, Vector, vector_of
from typed import evaluate_all

pd = pytest.importorskip("pandas")

WIDE = ["float32", "float64", "int32", "int64"]  # one of each class that kernels compute in
MILLION = 1_000_003
ROUNDING = 1e-12  # of a float64 sum, as a share of the magnitudes that were added

TOTALS = [("sum", {}), ("mean", {}), ("min", {}), ("max", {}), ("count", {})]
SPREADS = [("var", {}), ("std", {"ddof": 1})]
PLACES = [("argmin", {}), ("argmax", {})]
RANKS = [("median", {}), ("quantile", {"q": 0.95}), ("quantile", {"q": [0.75, 0, 1 / 3, 1]})]
OTHERS = [("any", {}), ("all", {}), ("norm", {}), ("dot", {}), ("std", {}), ("var", {"ddof": 2})]
OTHERS += [("min", {"initial": 1}), ("max", {"initial": 1})]
CALLS = TOTALS + SPREADS + PLACES + RANKS + OTHERS
MOVING = [(name, {}) for name in ["sum", "mean", "min", "max", "std"]] + [("var", {"ddof": 1})]


def nan_forms(calls):
    """count is its own."""
    return [
        (name if name == "count" else f"nan{name}", options)
        for name, options in calls
        if name == "count" or hasattr(np, f"nan{name}")
    ]


def sample(generator, dtype, length):
    """Finite, and half of it ties, with zeros of both signs. Integers fill their whole range."""
    ties = generator.choice([-3, -1, -0.0, 0.0, 1, 2, 100], length)
    if dtype == "bool":
        return vector_of(ties > 0, dtype)
    if dtype in FLOATS:
        spread = generator.normal(20, 100, length)
    else:
        spread = np.frombuffer(generator.bytes(length * np.dtype(dtype).itemsize), dtype)
        ties = ties.astype("int64").astype(dtype)
    return vector_of(np.where(generator.random(length) < 0.5, ties, spread), dtype)


def sprinkled(generator, vector, values, share):
    """With some elements replaced, if its dtype has such values."""
    if vector.dtype not in FLOATS:
        return vector
    changed = vector.values.copy()
    places = np.flatnonzero(generator.random(len(vector)) < share)
    changed[places] = generator.choice(values, len(places))
    return Vector(changed, vector.dtype)


def with_gaps(generator, vector):
    return sprinkled(generator, vector, [np.nan, -np.nan], 0.2)


def with_extremes(generator, vector, share=0.1):
    return sprinkled(generator, vector, [np.nan, -np.nan, np.inf, np.inf, -np.inf, -np.inf], share)


@dataclass
class Expected:
    values: np.ndarray
    dtype: str
    tolerance: np.ndarray | float = 0

    def difference(self, result):
        """None if they agree. The two zeros are equal here."""
        right = np.asarray(self.values)
        ours = result.values.ravel() if result.values.ndim > 1 else result.values
        if (result.dtype, ours.shape) != (self.dtype, right.shape):
            return f"is {result.dtype} {ours.shape}, not {self.dtype} {right.shape}"
        is_right = ours == right
        if self.dtype in FLOATS and not is_right.all():
            with np.errstate(all="ignore"):
                distance = abs(ours - right)
            is_right |= np.isfinite(distance) & (distance <= self.tolerance)
            is_right |= np.isnan(ours) & np.isnan(right)
        if is_right.all():
            return None
        at = np.argmin(is_right)
        return f"has {ours.flat[at]}, not {right.flat[at]}, at {at} of {right.size}"


def distinct_values(values):
    """With AVX-512, NumPy 2.4 can sort float16 wrongly, and np.unique then repeats values."""
    wide = values.astype("float32") if values.dtype == "float16" else values
    return np.unique(wide).astype(values.dtype)


def assert_expected(daemon, expected, **fields):
    assert expected
    faults = [
        f"{expr} {fault}"
        for expr, result in evaluate_all(daemon, expected, **fields).items()
        if (fault := expected[expr].difference(result))
    ]
    assert not faults, "\n".join([f"{len(faults)} of {len(expected)} are wrong:", *faults[:12]])


@dataclass
class Rows:
    """A reduction's keywords, and the group that they give each row, or -1 if it is left out."""

    keywords: dict
    codes: np.ndarray
    count: int | None = None  # of groups; None for a scalar

    def where(self, text, selected):
        return Rows(self.keywords | {"where": text}, np.where(selected, self.codes, -1), self.count)

    @cached_property
    def blocks(self):
        """For each size: its groups, and a matrix of their rows, which NumPy reduces at once."""
        kept = np.flatnonzero(self.codes >= 0)
        ordered = np.sort(self.codes[kept] << 32 | kept) & (2**32 - 1)
        sizes = np.bincount(self.codes[kept])
        starts = np.cumsum(sizes) - sizes
        alike = [np.flatnonzero(sizes == size) for size in np.unique(sizes[sizes > 0])]
        return [(each, ordered[starts[each, None] + np.arange(sizes[each[0]])]) for each in alike]


def whole(length):
    return Rows({}, np.zeros(length, "int64"))


def every(length, run):
    return Rows({"every": run}, np.arange(length) // run, -(-length // run))


def by_value(text, key):
    codes, values = pd.factorize(
        key.astype("float32") if key.dtype == "float16" else key, sort=True
    )
    return Rows({"by": text}, codes.astype("int64"), len(values))


def by_number(text, key, count):
    real = key.astype("float64")
    is_kept = (real >= 0) & (real < count) & (real == np.floor(real))
    return Rows({"by": text, "groups": count}, np.where(is_kept, real, -1).astype("int64"), count)


def edges_of(key, count, bounds=None):
    return np.histogram_bin_edges(key[np.isfinite(key)].astype("float64"), count, bounds)


def by_bin(text, key, count, bounds=None):
    real, edges = key.astype("float64"), edges_of(key, count, bounds)
    codes = np.minimum(np.searchsorted(edges, real, "right") - 1, count - 1)
    written = ", ".join(map(str, [text, count, *(bounds or [])]))
    return Rows({"by": f"bin({written})"}, np.where(real <= edges[-1], codes, -1), count)


def by_pair(first, second):
    keywords = {
        name: f"({first.keywords[name]}, {second.keywords[name]})" for name in first.keywords
    }
    is_kept = (first.codes >= 0) & (second.codes >= 0)
    codes = np.where(is_kept, first.codes * second.count + second.codes, -1)
    return Rows(keywords, codes, first.count * second.count)


def quantiles(matrix, q):
    """NumPy subtracts infinities, which gives NaN where its own median gives an infinity."""
    linear = np.quantile(matrix, q, axis=1)
    if not np.isinf(matrix).any():
        return linear
    lower, higher = (np.quantile(matrix, q, axis=1, method=each) for each in ["lower", "higher"])
    beside_infinity = np.where(np.isinf(lower) | np.isinf(higher), lower + higher, linear)
    return np.where(lower == higher, lower, beside_infinity)


def reduce_matrix(name, options, matrix, indexes):
    """Each row's value and tolerance. For a nan form, the matrix has no NaN."""
    plain = name.removeprefix("nan")
    if plain == "count":
        return matrix.shape[1], 0
    if plain in ("any", "all", "min", "max"):
        return getattr(np, plain)(matrix, axis=1, **options), 0
    if plain in ("argmin", "argmax"):
        return indexes[np.arange(len(matrix)), getattr(np, plain)(matrix, axis=1)], 0
    if plain in ("sum", "dot"):
        terms = matrix * matrix if plain == "dot" else matrix
        return terms.sum(axis=1), ROUNDING * abs(terms).sum(axis=1) if terms.dtype == float else 0
    real = matrix.astype("float64", copy=False)
    if plain == "median":
        return np.median(real, axis=1), 0
    if plain == "quantile":
        return quantiles(real, options["q"]), 0
    if plain == "mean":
        return real.mean(axis=1), ROUNDING * abs(real).mean(axis=1)
    if plain == "norm":
        norms = np.linalg.norm(real, axis=1)
        return norms, ROUNDING * norms
    spreads = getattr(np, name)(real, axis=1, **options)
    last_digits = 1e-14 * abs(real[:, 0])  # NumPy's own mean is rounded
    return spreads, 1e-10 * spreads + (last_digits if plain == "std" else last_digits**2)


def dtype_and_empty(plain, options, widest, rows):
    """The result's dtype, and its value for a group with no rows."""
    if plain in ("min", "max"):
        if "initial" in options:
            return widest, options["initial"]
        can_be_empty = widest == "float64" or {"where", "by"} & {*rows.keywords}
        return ("float64", np.nan) if can_be_empty else (widest, 0)
    return {
        "sum": (widest, 0),
        "dot": (widest, 0),
        "norm": ("float64", 0),
        "count": ("int64", 0),
        "any": ("bool", False),
        "all": ("bool", True),
        "argmin": ("int64", len(rows.codes)),
        "argmax": ("int64", len(rows.codes)),
    }.get(plain, ("float64", np.nan))


def reductions(text, vector, rows, calls):
    """The expression of each call on this vector, with what it must give."""
    widest = "float64" if vector.dtype in FLOATS else "int64"
    widest = "uint64" if vector.dtype == "uint64" else widest
    wide, expected, matrices = vector.values.astype(widest), {}, {}
    is_missing = wide != wide
    present = rows.where("", ~is_missing) if is_missing.any() else rows
    for name, options in calls:
        read = present if name.startswith("nan") or name == "count" else rows
        if id(read) not in matrices:
            matrices[id(read)] = [wide[indexes] for _, indexes in read.blocks]
        dtype, empty = dtype_and_empty(name.removeprefix("nan"), options, widest, rows)
        count = 1 if rows.count is None else rows.count
        values = np.full((*np.shape(options.get("q")), count), empty, dtype)
        tolerance = np.zeros(count)
        with np.errstate(all="ignore"):
            for (groups, indexes), matrix in zip(read.blocks, matrices[id(read)], strict=True):
                values[..., groups], tolerance[groups] = reduce_matrix(
                    name, options, matrix, indexes
                )
        keywords = [f"{key}={value}" for key, value in (options | rows.keywords).items()]
        expr = f"{name}({', '.join([text] * (1 + (name == 'dot')) + keywords)})"
        if rows.count is None:
            expected[expr] = Expected(values[..., 0], dtype, tolerance[0])
        else:
            # A slice drops the keys, which take longer to write than the values to compute.
            expr += "[0:]" * (count > 1000)
            expected[expr] = Expected(values.ravel(), dtype, tolerance if values.ndim == 1 else 0)
    return expected


def windows(text, x, width):
    """NumPy reduces each window by itself, so nothing outside it can have an effect."""
    expected = {}
    for name, options in MOVING:
        values, tolerance = np.full(len(x), np.nan), np.zeros(len(x))
        if width <= len(x):
            matrix = sliding_window_view(x.values.astype("float64"), width)
            with np.errstate(all="ignore"):
                reduced = reduce_matrix(name, options, matrix, None)
            values[width - 1 :], tolerance[width - 1 :] = reduced
        expr = f"{name}({text}, window={width}{', ddof=1' * bool(options)})"
        expected[expr] = Expected(values, "float64", tolerance)
    return expected
