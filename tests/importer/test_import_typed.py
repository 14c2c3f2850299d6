"""Parquet, Arrow and .npz, which have types of their own, and the files that are written."""

import csv
import io
import json
from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from saving import as_npz, as_parquet, as_stream

NUMBERS = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
NUMBERS += ["float16", "float32", "float64", "bool"]
BIG = 9007199254740993


def extremes(dtype):
    if dtype == "bool":
        return np.array([True, False])
    limits = np.finfo(dtype) if "float" in dtype else np.iinfo(dtype)
    return np.array([limits.min, limits.max], dtype)


@pytest.mark.parametrize("save", [as_parquet, as_stream, as_npz])
def test_every_dtype_is_kept(importer, save):
    table = importer.read(save({dtype: extremes(dtype) for dtype in NUMBERS}))
    assert [table.type_of(dtype) for dtype in NUMBERS] == NUMBERS
    assert table.as_dict() == {dtype: extremes(dtype).tolist() for dtype in NUMBERS}
    exported = pa.ipc.open_stream(importer.write(table, "arrow")).read_all()
    assert exported == pa.table({dtype: extremes(dtype) for dtype in NUMBERS})


# By its name: a column, its kind, its values, and words of its warning.
COLUMNS = {
    "gaps": (pa.array([1, None], "int8"), "float64", [1, None], ""),
    "long gaps": (pa.array([2**53, None]), "float64", [2**53, None], ""),
    "ids": (pa.array([BIG, None]), "category", [str(BIG), None], "digits"),
    "hashes": (pa.array([2**64 - 1, None], "uint64"), "category", [str(2**64 - 1), None], "digits"),
    "single": (pa.array([0.5, None], "float32"), "float32", [0.5, None], ""),
    "truths": (pa.array([None, True]), "float64", [None, 1], ""),
    "nothing": (pa.nulls(2), "float64", [None, None], ""),
    "text": (pa.array(["", "NA"], pa.large_string()), "category", ["", "NA"], ""),
    "views": (pa.array([None, "y" * 20], pa.string_view()), "category", [None, "y" * 20], ""),
    "bytes": (pa.array([b"a", None]), "category", ["a", None], ""),
    "unused": (pa.DictionaryArray.from_arrays([2, None], [*"zyx"]), "category", ["x", None], ""),
    "coded": (pa.array([7, 5]).dictionary_encode(), "int64", [7, 5], ""),
    "dates": (pa.array([date(1969, 12, 31), None]), "time", [-86400, None], ""),
    "utc": (pa.array([-1500, 0], pa.timestamp("ms", "UTC")), "time", [-1.5, 0], ""),
    "zoned": (pa.array([1000, 0], pa.timestamp("ms", "Asia/Tokyo")), "time", [1, 0], "zone"),
    "fine": (pa.array([10**18 + 1, 0], pa.timestamp("ns")), "time", [1e9, 0], "precision"),
    "spans": (pa.array([timedelta(minutes=1), None]), "float64", [60, None], "seconds"),
    "clocks": (pa.array([time(1), None]), "float64", [3600, None], "midnight"),
    "money": (pa.array([Decimal("-19.99"), None]), "float64", [-19.99, None], ""),
    "keys": (pa.array([BIG, -1], pa.decimal128(18)), "int64", [BIG, -1], ""),
    "wide": (pa.array([Decimal("0.1"), 0], pa.decimal128(38, 20)), "float64", [0.1, 0], "rounded"),
    "lists": (pa.array([[1], [2]]), None, None, "left out"),
    "records": (pa.array([{"a": 1, "b": "x"}, None]), None, None, "left out"),
    "pictures": (pa.array([b"\xff\xd8", None]), None, None, "left out"),
    "last": (pa.array(["b", "a"]), "category", ["b", "a"], ""),
}


@pytest.mark.parametrize("save", [as_parquet, as_stream])
def test_each_type_of_arrow_gets_a_kind_or_a_warning(importer, save):
    table = importer.read(save({name: column[0] for name, column in COLUMNS.items()}))
    for name, (_, kind, values, words) in COLUMNS.items():
        found = (table.type_of(name), table[name]) if name in table.names else (None, None)
        assert found == (kind, values), name
        warnings = [warning for warning in table.warnings if f'"{name}"' in warning]
        assert [words in warning for warning in warnings] == [True] * bool(words), name
    assert table.labels("unused") == ["x"]


@pytest.mark.parametrize("save", [as_parquet, as_stream])
def test_nulls_stay_in_their_rows_in_long_and_sliced_columns(importer, save):
    rows = np.arange(150_000)
    gaps = (rows % 7 == 0) & (rows > 140_000)
    labels = pa.array((rows // 3).astype(str), mask=gaps)
    columns = {
        "n": pa.array(rows, mask=gaps),
        "truth": pa.array(rows % 3 == 0, mask=gaps),
        "label": labels,
        "coded": labels.dictionary_encode(),
    }
    sliced = pa.table(columns).slice(3)
    assert importer.read(save(sliced)).as_dict() == sliced.to_pydict()


def test_each_batch_may_have_a_dictionary_of_its_own(importer):
    batches = [pa.array(labels).dictionary_encode() for labels in (["b", "c"], ["a", "b"])]
    assert importer.read(as_stream({"x": pa.chunked_array(batches)}))["x"] == [*"bcab"]


@pytest.mark.parametrize("save", [as_parquet, as_stream])
def test_a_table_may_have_no_rows(importer, save):
    empty = pa.schema({"n": pa.int16(), "s": pa.string(), "t": pa.date32()}).empty_table()
    table = importer.read(save(empty))
    assert [table.type_of(name) for name in "nst"] == ["int16", "category", "time"]
    assert json.loads(importer.write(table, "json")) == {"columns": {"n": [], "s": [], "t": []}}
    assert importer.write(table, "csv") == b"n,s,t\n"
    assert importer.read(importer.write(table, "arrow")).as_dict() == table.as_dict()


def test_sparks_times_reach_beyond_nanoseconds(importer):
    file = io.BytesIO()
    seconds = pa.table({"t": pa.array([253402214400], pa.timestamp("s"))})
    pq.write_table(seconds, file, use_deprecated_int96_timestamps=True)
    assert importer.read(file.getvalue())["t"] == [253402214400]


def test_options_choose_and_convert_typed_columns(importer):
    file = as_parquet(
        {"a": [1, 20], "b": ["1970-01-02", None], "c": ["1.5", "2"], "d": [3, 4], "e": [5, 6]}
    )
    table = importer.read(file, columns="d,c,b,a", types="a:category,b:time,c:float32,d:time")
    assert [table.type_of(name) for name in table.names] == ["time", "float32", "time", "category"]
    assert table.as_dict() == {"a": ["1", "20"], "b": [86400, None], "c": [1.5, 2], "d": [3, 4]}
    assert "row 1" in importer.refusal(file, types="c:int8")["detail"]


def test_numpys_other_dtypes(importer):
    arrays = {
        "swapped": np.array([1, 2], ">i4"),
        "text": np.array(["aé€😀", ""], ">U4"),
        "bytes": np.array([b"ab", b"c"]),
        "days": np.array(["1970-01-02", "NaT"], "M8[D]"),
        "matrix": np.zeros((2, 2)),
        "objects": np.array([None, 1]),
    }
    table = importer.read(as_npz(arrays))
    assert table.as_dict() == {
        "swapped": [1, 2],
        "text": ["aé€😀", ""],
        "bytes": ["ab", "c"],
        "days": [86400, None],
    }
    assert ["left out" in warning for warning in table.warnings] == [True, True]
    assert importer.refusal(as_npz({"a": [1], "b": [1, 2]}))["field"] == "columns"


def test_exports_keep_text_as_text(importer):
    labels = ["=1+1", "+x", "-x", "@x", "\tx", 'a"b\\\n\0', "é", "", None]
    table = importer.read(as_stream({'=a"': labels}))
    assert json.loads(importer.write(table, "json")) == {"columns": {'=a"': labels}}
    assert pa.ipc.open_stream(importer.write(table, "arrow")).read_all()[0].to_pylist() == labels
    text = importer.write(table, "csv").decode().replace("\0", "0")
    cells = ["'=a\"", "'=1+1", "'+x", "'-x", "'@x", "'\tx", 'a"b\\\n0', "é", "", ""]
    assert list(csv.reader(io.StringIO(text))) == [[cell] for cell in cells]


def test_exports_spell_numbers_times_and_gaps(importer):
    table = importer.read("x,t\n-0.1,1969-12-31 23:59:59.5\n-inf,\nNA,NA\n", types="x:float32")
    assert importer.write(table, "csv") == b'x,t\n-0.1,1969-12-31T23:59:59.500000Z\n-inf,\n,""\n'
    assert json.loads(importer.write(table, "json"))["columns"] == {
        "x": [-0.1, "-Infinity", "NaN"],
        "t": [-0.5, "NaN", "NaN"],
    }
    times = pa.ipc.open_stream(importer.write(table, "arrow")).read_all()["t"]
    assert times.combine_chunks() == pa.array([-500_000, None, None], pa.timestamp("us", "UTC"))


def test_a_long_export_has_its_rows_in_order(importer):
    rows = np.arange(600_000)
    table = importer.read(as_stream({"n": rows}))
    assert json.loads(importer.write(table, "json"))["columns"]["n"] == rows.tolist()
    for format_name in ("csv", "arrow"):
        assert np.array_equal(importer.read(importer.write(table, format_name)).array("n"), rows)


def test_periods_of_pandas_are_not_numbers_in_silence(importer):
    frame = pd.DataFrame({"month": pd.period_range("1971-01", periods=2, freq="M")})
    table = importer.read(frame.to_parquet())
    assert table["month"] == [12, 13]
    assert "to_timestamp" in table.warnings[0]


def test_long_columns_are_whole_across_huge_pages(importer):
    numbers = np.arange(2_500_001)
    codes = (numbers % 3).astype("int8")
    labelled = pa.DictionaryArray.from_arrays(codes, ["a", "b", "c"])
    file = as_stream({"c": labelled, "n": numbers, "x": numbers / 3})
    # With this much it has two threads at most, and fills a column in several rounds.
    table = importer.read(file, memory_bytes=100 << 20)
    for name, values in {"c": codes, "n": numbers, "x": numbers / 3}.items():
        assert np.array_equal(table.array(name), values), name
