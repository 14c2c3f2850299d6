"""Moving sums, means, spreads and extremes."""

import numpy as np
import pytest
from analytics import MILLION, Expected, assert_expected, pd, sample, windows, with_extremes
from numpy.lib.stride_tricks import sliding_window_view
from reference import EVERY_DTYPE, vector_of
from typed import SEEDS, upload

pytestmark = [pytest.mark.device_work, pytest.mark.filterwarnings("ignore:Degrees of freedom")]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dtype", EVERY_DTYPE)
def test_random_windows_of_every_dtype(daemon, dtype, seed):
    generator = np.random.default_rng(seed)
    x = with_extremes(generator, sample(generator, dtype, 2049), 0.02)
    upload(daemon, x=x)
    expected = {}
    for width in [1, 2, 7, 33, 2049]:
        expected |= windows("x", x, width)
    assert_expected(daemon, expected)


@pytest.mark.parametrize("length", [0, 1, 255])
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_widths_around_the_length(daemon, dtype, length):
    x = sample(np.random.default_rng(length), dtype, length)
    upload(daemon, x=x)
    expected = {}
    for width in [1, 2, 254, 255, 256, 2**40]:
        expected |= windows("x", x, width)
    assert_expected(daemon, expected)


@pytest.mark.parametrize(
    ("dtype", "length", "widths"),
    [
        ("float32", 20_001, [3, 16, 100, 256, 1023, 1024, 2049, 5000]),
        ("float64", 20_001, [4, 32, 255, 257, 1025, 2048, 4096, 19_999]),
        ("int32", 70_001, [64, 8193, 65_536]),
        ("int64", 70_001, [1000, 30_000, 70_001]),
        pytest.param("float32", MILLION, [100, 300_007], marks=pytest.mark.once),
    ],
)
def test_long_vectors_and_wide_windows(daemon, dtype, length, widths):
    """A walk in whole steps, whose extremes keep changing and whose sums are exact."""
    walk = np.cumsum(np.random.default_rng(0).integers(-1, 2, length))
    upload(daemon, x=vector_of(walk, dtype))
    expected = {}
    for width in widths:
        rolling = pd.Series(walk).rolling(width)
        sums, squares = rolling.sum().to_numpy(), np.cumsum(np.append(0, walk**2))
        scaled = width * (squares[width:] - squares[:-width]) - np.int64(sums[width - 1 :]) ** 2
        variances = np.append(sums[: width - 1], scaled / width**2)
        for name, values, tolerance in [
            ("sum", sums, 0),
            ("mean", sums / width, 1e-12),
            ("min", rolling.min().to_numpy(), 0),
            ("max", rolling.max().to_numpy(), 0),
            ("var", variances, 1e-10 * variances),
        ]:
            expected[f"{name}(x, window={width})"] = Expected(values, "float64", tolerance)
    assert_expected(daemon, expected)


@pytest.mark.parametrize("spike", [1e30, -1e17, np.inf, np.nan])
@pytest.mark.parametrize("width", [2, 50, 3000])
def test_a_spike_that_has_left_the_window_leaves_no_trace(daemon, width, spike):
    calm = np.random.default_rng(0).normal(1, 0.001, 12_001)
    spiked, places = calm.copy(), [0, 4095, 8200]
    spiked[places] = spike
    upload(daemon, x=vector_of(spiked, "float64"))
    is_clear = np.arange(len(calm)) >= width
    for place in places:
        is_clear[place : place + width] = False
    upload(daemon, c=vector_of(is_clear, "bool"))
    expected, centred = {}, pd.Series(calm - 1).rolling(width)
    for name, offset in {"sum": width, "mean": 1, "min": 1, "max": 1, "std": 0}.items():
        values = centred.agg(name).to_numpy()[is_clear] + offset
        expected[f"{name}(x, window={width})[c]"] = Expected(values, "float64", 1e-9)
    expected[f"var(x, window={width}, ddof=1)[c]"] = Expected(
        centred.var().to_numpy()[is_clear], "float64", 1e-15
    )
    expected[f"std(x, window={width}, ddof=1)[c]"] = expected.pop(f"std(x, window={width})[c]")
    assert_expected(daemon, expected)


@pytest.mark.parametrize("width", [5, 700])
def test_a_spread_is_accurate_far_from_zero_and_is_zero_on_a_plateau(daemon, width):
    near = np.append(np.random.default_rng(0).integers(-99, 99, 700) / 64, np.full(800, 0.25))
    upload(daemon, x=vector_of(near + 1e9, "float64"))
    values = np.append(np.full(width - 1, np.nan), sliding_window_view(near, width).std(axis=1))
    assert_expected(daemon, {f"std(x, window={width})": Expected(values, "float64", 1e-6 * values)})
