"""Frames and files go in as tables, and come back as rows and grouped results."""

import datetime
import decimal
import io
import tempfile

import numpy as np
import pandas as pd
import pytest
from calls import DTYPES, assert_same, make, output_of_program
from frames import as_csv, as_parquet, make_flights, plain
from gpuserve import GpuserveError, GpuserveWarning, as_times

FLIGHTS = make_flights()
TEXTS = ["", "NA", None, "01", 'a,"b"\n', "é😀", "a\0b", "a\0c"]


def assert_rows(rows, frame):
    assert list(rows) == list(frame)
    for name in frame:
        assert plain(rows[name]) == plain(frame[name]), name


def saved(tmp_path):
    (tmp_path / "flights.parquet").write_bytes(as_parquet(FLIGHTS))
    return tmp_path / "flights.parquet"


def temporary(tmp_path):
    file = tempfile.NamedTemporaryFile(dir=tmp_path)  # noqa: SIM115
    file.write(as_csv(FLIGHTS))
    file.seek(0)
    return file


SOURCES = {
    "path": saved,
    "name": lambda tmp_path: str(saved(tmp_path)),
    "bytes": lambda _: as_csv(FLIGHTS),
    "text file": lambda _: io.StringIO(as_csv(FLIGHTS).decode()),
    "temporary file": temporary,
    "pandas": lambda _: FLIGHTS,
    # A copy, since pandas 3.0 overwrites the missing times of the frame that it converts.
    "pandas on Arrow": lambda _: FLIGHTS.copy().convert_dtypes(dtype_backend="pyarrow"),
    "pandas with NA": lambda _: FLIGHTS.convert_dtypes(),
    "Polars": lambda tmp_path: pytest.importorskip("polars").read_parquet(saved(tmp_path)),
    "PyArrow": lambda _: pytest.importorskip("pyarrow").table(FLIGHTS),
    "arrays": lambda _: {name: FLIGHTS[name].to_numpy() for name in FLIGHTS},
    "lists": lambda _: FLIGHTS.to_dict("list"),
    "tuples with NA": lambda _: {name: tuple(x) for name, x in FLIGHTS.convert_dtypes().items()},
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_same_rows(remote, tmp_path, source):
    assert remote.put_table("flights", SOURCES[source](tmp_path))["rows"] == len(FLIGHTS)
    assert_rows(remote.rows("flights"), FLIGHTS)


def test_arrays_keep_their_dtypes_in_any_layout(remote):
    columns = {dtype: make(dtype, 13) for dtype in DTYPES}
    swapped = {
        name: x.astype(x.dtype.newbyteorder(">")).repeat(2)[::2] for name, x in columns.items()
    }
    remote.put_table("dtypes", swapped)
    for name, values in remote.rows("dtypes").items():
        assert_same(values, columns[name])


def test_the_columns_of_pandas(remote):
    days = pd.to_datetime(["2013-06-01 10:00:00.000001", None, "1969-12-31 23:59:59.5"])
    times = days.to_numpy("datetime64[us]")
    cases = {
        "zoned": (days.tz_localize("UTC").tz_convert("Asia/Tokyo"), times),
        "zoned objects": (days.tz_localize("UTC").tz_convert("Asia/Tokyo").astype(object), times),
        "dates": (days.date, times.astype("datetime64[D]").astype("datetime64[us]")),
        "ordered": (pd.Categorical(["z", None, "a"], ["z", "q", "a"]), ["z", None, "a"]),
        "coded numbers": (pd.Categorical([7, None, 5]), np.array([7, np.nan, 5])),
        "cut": (pd.cut([1, 9, 3], [0, 2, 4]), ["(0, 2]", None, "(2, 4]"]),
        "whole": (pd.array([2**64 - 1, 0, 1], "UInt64"), np.array([2**64 - 1, 0, 1], "uint64")),
        "gaps": (pd.array([1, None, 3], "Int8"), np.array([1, np.nan, 3])),
        "truths": (pd.array([True, None, False]), np.array([1, np.nan, 0])),
        "objects": (np.array([decimal.Decimal("1.5"), pd.NA, 2]), np.array([1.5, np.nan, 2])),
        "nothing": ([None] * 3, [None] * 3),
    }
    frame = pd.DataFrame({name: given for name, (given, _) in cases.items()})
    remote.put_table("kinds", frame.set_index("zoned"))
    rows = remote.rows("kinds")
    assert list(rows) == list(cases)
    for name, (_, expected) in cases.items():
        assert_same(rows[name], np.array(expected, object) if type(expected) is list else expected)


def test_odd_column_names_and_texts(remote):
    names = ["a,b", "a:b", "x`y", "../z.npy", "allow_pickle", 'é "q"', "pi", "a.labels", 7]
    remote.put_table("odd", pd.DataFrame(dict.fromkeys(names, TEXTS)))
    rows = remote.rows("odd")
    assert {name: list(rows[name]) for name in rows} == dict.fromkeys(map(str, names), TEXTS)
    with pytest.warns(GpuserveWarning):
        remote.put_table("odd", pd.DataFrame([[1, 2, 3, 4]], columns=["a", "a", "", "b\nc"]))
    assert [list(values) for values in remote.rows("odd").values()] == [[1], [2], [3], [4]]


def test_long_integers_with_gaps_keep_their_digits(remote):
    values = [2**60 + 1, None]
    polars, pyarrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    for make_column in [list, pd.array, polars.Series, pyarrow.array]:
        with pytest.warns(GpuserveWarning, match="lose digits"):
            remote.put_table("long", {"n": make_column(values)})
        assert list(remote.rows("long")["n"]) == [str(values[0]), None]


@pytest.mark.parametrize("rows", [5, 2000])
def test_the_rows_of_a_wide_table(gpu, rows):
    frame = pd.DataFrame({f"x{seed}": make("int16", rows, seed) for seed in range(130)})
    gpu.put_table("wide", frame)
    assert_rows(gpu.rows("wide"), frame)
    assert_rows(gpu.rows("wide", "x129 > k", {"k": 0}), frame[frame.x129 > 0])
    assert gpu.rows("wide", columns=[]) == {}


@pytest.mark.parametrize(("width", "later"), [(65, [2]), (1, [datetime.date(2013, 6, 1)])])
def test_rows_never_mix_two_versions_of_a_table(remote, monkeypatch, width, later):
    def replace_first(*arguments, **options):
        monkeypatch.undo()
        remote.put_table("replaced", dict.fromkeys(range(width), later))
        return remote.query(*arguments, **options)

    remote.put_table("replaced", {number: [1] for number in range(width)})
    monkeypatch.setattr(remote, "query", replace_first)
    with pytest.raises(GpuserveError, match="was replaced"):
        remote.rows("replaced")


def test_keys_are_not_taken_for_labels(remote):
    remote.put("texts", ["x", "y"])
    assert list(remote.query({"a": "texts", "a.labels": "texts[::-1]"})["a"]) == ["x", "y"]
    with pytest.raises(GpuserveError, match="Rename"):
        remote.query({"a": "texts", "a.labels": "count(by=texts)"})


def test_a_frame_without_rows(remote):
    assert remote.put_table("none", FLIGHTS[:0])["rows"] == 0
    assert_rows(remote.rows("none"), FLIGHTS[:0])


def test_no_other_library_is_imported_and_pandas_needs_no_pyarrow(daemon):
    program = """
import sys, gpuserve
gpu = gpuserve.Client(sys.argv[1])
gpu.put_table("bare", {"t": ["a", None]})
assert not {"pandas", "polars", "pyarrow"} & set(sys.modules)
sys.modules["pyarrow"] = None
import pandas as pd
frame = pd.DataFrame({"t": ["a", None], "w": pd.to_datetime([None, "2013-06-01"])})
gpu.put_table("bare", frame.assign(c=frame.t.astype("category")))
print(*(values.tolist() for values in gpu.rows("bare").values()))
"""
    printed = "['a', None] [None, datetime.datetime(2013, 6, 1, 0, 0)] ['a', None]"
    assert output_of_program(program, daemon.url) == printed


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ({"a": [1, "x"]}, "'a' cannot be sent: it holds int and str"),
        ({"a": np.ones((2, 2))}, "one axis"),
        ({"a": [1], "b": [1, 2]}, "'b' has 2 rows, and 'a' has 1"),
        (pd.DataFrame({"a": [[1], [2]]}), "'a' cannot be sent"),
        ({}, "at least one column"),
        ([1, 2], "not from a list"),
    ],
)
def test_what_makes_no_table_is_refused(remote, source, says):
    with pytest.raises((TypeError, ValueError), match=says):
        remote.put_table("refused", source)


def test_options_errors_and_deletion(remote):
    file = b"a&b,c d,e\n1,2,3\n"
    options = {"columns": ["c d", "a&b"], "types": {"a&b": "float32"}, "header": True}
    remote.put_table("small", file, ttl="1h", **options)
    assert_same(remote.rows("small", columns="a&b")["a&b"], np.float32([1]))
    with pytest.raises(GpuserveError) as raised:
        remote.put_table("small", file + b"4,5\n")
    assert raised.value.line == 3
    with pytest.raises(ValueError, match="no column 'pi'"):
        remote.rows("small", columns=["pi"])
    with pytest.raises(ValueError, match="'c d' is hidden"):
        remote.rows("small", inputs={"c d": [5]})
    assert "small" in [table["name"] for table in remote.tables()]
    remote.delete_table("small")
    with pytest.raises(GpuserveError) as raised:
        remote.rows("small")
    assert (raised.value.status, raised.value.code) == (404, "table_not_found")


def test_grouped_results_have_their_keys_and_shape(gpu):
    gpu.put_table("flights", FLIGHTS)
    delay = FLIGHTS["Arr Delay (min)"]
    results = gpu.query(
        {
            "n": "count()",
            "late": "nanmean(delay, by=carrier)",
            "heat": "count(by=(origin, bin(hour, 4, 0, 24)))",
            "worst": "labels(carrier)[argmax(nanmean(delay, by=carrier))]",
            "first": "nanmin(left)",
            "ends": "count(by=x)",
        },
        {"x": [np.inf, 0.5, -np.inf] * 1000 + [0.5] * 2000},
        table="flights",
        let={"delay": "`Arr Delay (min)`"},
    )
    late = delay.groupby(FLIGHTS.carrier).mean()
    assert list(results) == ["n", "late", "heat", "worst", "first", "ends"]
    assert_same(results["n"], np.int64(len(FLIGHTS)))
    assert results["late"] == pytest.approx(late.to_numpy())
    assert list(results.keys_of("late")) == list(late.index)
    heat = pd.crosstab(FLIGHTS.origin, FLIGHTS.hour // 6)
    assert_same(results["heat"], heat.to_numpy())
    origins, edges = results.keys_of("heat")
    assert list(origins) == list(heat.index)
    assert_same(edges, np.linspace(0, 24, 5))
    assert results["worst"] == late.idxmax()
    assert as_times(results["first"]) == FLIGHTS.left.min()
    assert_same(results.keys_of("ends"), np.array([-np.inf, 0.5, np.inf]))
    with pytest.raises(ValueError, match="not grouped"):
        results.keys_of("n")
    with pytest.raises(KeyError):
        results.keys_of("absent")


def test_texts_and_times_as_inputs(gpu):
    gpu.put_table("flights", FLIGHTS)
    picked = ["AA", 'The "Q", Inc.']
    expected = FLIGHTS[FLIGHTS.carrier.isin(picked) & (FLIGHTS.left >= "2013-06-01")]
    for since in [
        "2013-06-01",
        datetime.date(2013, 6, 1),
        np.datetime64("2013-06"),
        pd.Timestamp("2013-06-01T02:00+02:00"),
        np.full(len(FLIGHTS), np.datetime64("2013-06-01", "ns")),
        [datetime.date(2013, 6, 1)],
        pd.to_datetime(["2013-06-01T02:00+02:00"]),
    ]:
        inputs = {"picked": np.array(picked), "since": since}
        assert_rows(
            gpu.rows("flights", "isin(carrier, picked) & (left >= since)", inputs), expected
        )


def test_gaps_and_durations_as_inputs(remote):
    remote.put("texts", ["nan", "a", "b"])
    for picked in [["a", np.nan], pd.Series(["a", None]), frozenset("a"), {"a": 1}.keys()]:
        assert list(remote.compute("isin(texts, p)", {"p": picked})) == [False, True, False]
    days = [datetime.date(1970, 1, 2), None]
    for hour in [datetime.timedelta(hours=1), np.timedelta64(60, "m"), pd.to_timedelta(["1h"])]:
        assert_same(remote.compute("t + h", {"t": days, "h": hour}), np.array([90000, np.nan]))


def test_texts_and_times_as_vectors_and_stored_tables(remote):
    remote.put("texts", TEXTS)
    assert list(remote.get("texts")) == list(remote.compute("texts")) == TEXTS
    times = np.array(["2013-06-01T10:00:00.000001", "NaT"] * 4, "datetime64[us]")
    remote.put("times", times)
    assert_same(as_times(remote.get("times")), times)
    remote.store("made", {"text": "texts", "time": "t"}, {"t": times})
    assert_same(remote.rows("made")["time"], times)
