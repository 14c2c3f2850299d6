"""The rules for CSV and JSON."""

import json

import numpy as np
import pandas as pd
import pytest

JUNE = pd.Timestamp("2013-06-01").timestamp()
DAY = 86400


def column_of(cells, separator=","):
    return f"n{separator}x\n" + "".join(f"1{separator}{cell}\n" for cell in cells)


def assert_warns(table, words):
    assert len(table.warnings) == bool(words), table.warnings
    assert all(words in warning for warning in table.warnings)


@pytest.mark.parametrize(
    ("cells", "kind", "values", "warning"),
    [
        (["1", "-2", "+3", " 4 "], "int64", [1, -2, 3, 4], ""),
        (["9223372036854775807", "-9223372036854775808"], "int64", [2**63 - 1, -(2**63)], ""),
        (["1", "", "NA", "N/A", "#N/A", "NaN", "-nan", "null"], "float64", [1] + [None] * 7, ""),
        (["1e+05", ".5", "5.", "-inf"], "float64", [1e5, 0.5, 5, -np.inf], ""),
        (['"1,234.5"', "2"], "float64", [1234.5, 2], "thousands"),
        (["", "NA"], "float64", [None, None], ""),
        (["true", "FALSE"], "bool", [True, False], ""),
        (["True", ""], "float64", [1, None], ""),
        (["9007199254740993", ""], "category", ["9007199254740993", None], "lose digits"),
        (["18446744073709551615"], "category", ["18446744073709551615"], "lose digits"),
        (["01234", "75001"], "category", ["01234", "75001"], "leading zeros"),
        (["1", "2", "3", "n.a."], "category", ["1", "2", "3", "n.a."], '"n.a." in line 5'),
        (["0x10", "1e999", "1_0"], "category", ["0x10", "1e999", "1_0"], ""),
        (["NA", "DE", "", " x "], "category", ["NA", "DE", None, " x "], ""),
        (["NA", '"DE"', '"NA"'], "category", [None, "DE", "NA"], ""),
        (["NA", "DE", '"NA"'], "category", ["NA", "DE", "NA"], ""),
        (["5'11\"", "<b>"], "category", ["5'11\"", "<b>"], ""),
        (['"a ""b"""', '5" x', '"c" '], "category", ['a "b"', '5" x', "c "], ""),
        (['""a'] * 9, "category", ["a"] * 9, "line 2 goes on after"),
        (["a", '"Al" Y'], "category", ["a", "Al Y"], "line 3 goes on after"),
        ([r'"a\"b"'] * 99, "category", ['a\\b"'] * 99, "line 2 goes on after"),
        (['"1,234"', "5"], "category", ["1,234", "5"], "?decimal="),
        (["2013-06-01", "NA", "2013/6/2 0:01"], "time", [JUNE, None, JUNE + DAY + 60], ""),
        (["2013-06-01T00:00:00.25Z"], "time", [JUNE + 0.25], ""),
        (["20130601T000100Z", "2013-06-01T01"], "time", [JUNE + 60, JUNE + 3600], ""),
        (["2013-05-31t23:59:60z", "2013-05-31T24:00"], "time", [JUNE, JUNE], ""),
        (["2013-06-01 10"], "category", ["2013-06-01 10"], ""),
        (["2013-06-01T24:01"], "category", ["2013-06-01T24:01"], ""),
        (["1969-12-31 23:59:59.5"], "time", [-0.5], ""),
        (["2013-06-01T02:00+02:00"], "time", [JUNE], "time zone"),
        (["2013-06-01T00:00:00.000000001"], "time", [JUNE], "precision"),
        (["01.06.2013", "13.06.2013"], "time", [JUNE, JUNE + 12 * DAY], ""),
        (["06/01/2013", "06/13/2013"], "time", [JUNE, JUNE + 12 * DAY], ""),
        (["01/06/2013"], "category", ["01/06/2013"], "?dates="),
        (["13/06/2013", "06/13/2013"], "category", ["13/06/2013", "06/13/2013"], "?dates="),
        (["2013-02-29"], "category", ["2013-02-29"], ""),
    ],
)
def test_a_columns_cells_decide_its_kind(importer, cells, kind, values, warning):
    table = importer.read(column_of(cells))
    assert (table.type_of("x"), table["x"]) == (kind, values)
    assert_warns(table, warning)


@pytest.mark.parametrize(
    ("text", "options", "columns", "warning"),
    [
        ("\ufeffa;b\r\n1,5;2,25\r\n", {}, {"a": [1.5], "b": [2.25]}, ""),
        ("a;b\n1.5;2", {}, {"a": [1.5], "b": [2]}, ""),
        ("a;b\n1.234;2", {}, {"a": ["1.234"], "b": [2]}, "?decimal="),
        ("a;b\n1.234;2", {"decimal": "."}, {"a": [1.234], "b": [2]}, ""),
        ("a;b\n1.234;2", {"decimal": "comma"}, {"a": [1234], "b": [2]}, ""),
        ("a b\n1 2", {"separator": "space"}, {"a": [1], "b": [2]}, ""),
        ("a, b\n1, x\n", {}, {"a": [1], "b": ["x"]}, "space after"),
        ("\na,b\n\n1,2\n  \n3,4\n\n", {}, {"a": [1, 3], "b": [2, 4]}, ""),
        ("a,b\n1,2\n,\n", {}, {"a": [1], "b": [2]}, "nothing but separators"),
        ("a,b,\n1,2,\n", {}, {"a": [1], "b": [2]}, "left out"),
        ("a\n1\n\n3\n\n\n", {}, {"a": [1, None, 3]}, ""),
        ("a\n1,5\n2\n", {}, {"a": [1.5, 2]}, "decimal commas"),
        ("a,b\n", {}, {"a": [], "b": []}, ""),
        ("Sales\n\na,b\n1,2\n", {}, {"a": [1], "b": [2]}, "title"),
        ("x,y\na,b\n1,2\n", {"skip": "1"}, {"a": [1], "b": [2]}, ""),
        ("1,2\n3,4\n", {}, {"column1": [1, 3], "column2": [2, 4]}, "?header="),
        ("nan\n1.5\n", {}, {"column1": [None, 1.5]}, "?header="),
        ("\n1.5\n", {}, {"column1": [None, 1.5]}, "?header="),
        ("2013-06-01\n2013-06-02\n", {}, {"column1": [JUNE, JUNE + DAY]}, "?header="),
        ("1,true\n2,false\n", {}, {"column1": [1, 2], "column2": [True, False]}, "?header="),
        ("2013-06-01,true\n1,2\n", {}, {"2013-06-01": [1], "true": [2]}, ""),
        ("a,b1,2", {}, {"a": [], "b1": [], "2": []}, "-T"),
        ("1,2\n3,4\n", {"header": "true"}, {"1": [3], "2": [4]}, ""),
        ("a,b\n", {"header": "false"}, {"column1": ["a"], "column2": ["b"]}, ""),
        ("a,a,a_2\n1,2,3\n", {}, {"a": [1], "a_3": [2], "a_2": [3]}, "is named"),
        ('"a\nb",c\n1,2\n', {}, {"a b": [1], "c": [2]}, "is named"),
        ("[m],[s]\n1,2\n", {}, {"[m]": [1], "[s]": [2]}, ""),
        ('"a,b",c,d\n1,2,3\n', {"columns": "d,a,b"}, {"d": [3], "a,b": [1]}, ""),
        ("a,b\n01,2\n", {"types": "a:uint8,b:category"}, {"a": [1], "b": ["2"]}, ""),
        ("a\n18446744073709551615", {"types": "a:uint64"}, {"a": [2**64 - 1]}, ""),
        ("a\n0.1", {"types": "a:float32"}, {"a": [float(np.float32(0.1))]}, ""),
        ("a\n01/06/13\n", {"dates": "dmy"}, {"a": [JUNE]}, ""),
        ("a\n06/01/2013\n", {"dates": "mdy"}, {"a": [JUNE]}, ""),
        ("é\t€\n1\t2".encode("utf-16"), {"encoding": "utf-16"}, {"é": [1], "€": [2]}, ""),
        ('"a" "b c"\n1 "x,y"\n', {}, {"a": [1], "b c": ["x,y"]}, ""),
        ('"a","b"\n"\\"x\\",y",1\n', {}, {"a": ['"x",y'], "b": [1]}, "backslash"),
        ('"a","b"\n"C:\\","\\""x"\n', {}, {"a": ["C:\\"], "b": ['\\"x']}, ""),
        ('"a","b"\n"C:\\",1\n', {}, {"a": ["C:\\"], "b": [1]}, ""),
        ('"a","b"\n"\\"x"y,1\n', {}, {"a": ['\\x"y'], "b": [1]}, "closing quote"),
        ('{"a":1}\n\n{"b":"x","a":0.5}', {}, {"a": [1, 0.5], "b": [None, "x"]}, ""),
        ('[{"a":1},{"a":"x"},{"a":true}]', {}, {"a": ["1", "x", "true"]}, ""),
        ('[{"a":1},{"a":"NaN"},{"a":null}]', {}, {"a": [1, None, None]}, ""),
        ('[{"a":"1"},{"a":""},{"a":"}\\"\\u00e9"}]', {}, {"a": ["1", "", '}"é']}, ""),
        ('{"a":9007199254740993}{"a":null}', {}, {"a": ["9007199254740993", None]}, "digits"),
        ('{"a":-Infinity,"b":"NaN"}{"a":NaN}', {}, {"a": [-np.inf, None], "b": ["NaN", None]}, ""),
        ('{"a":1,"b":[2]}', {}, {"a": [1]}, "left out"),
    ],
)
def test_a_file_is_read_as_people_mean_it(importer, text, options, columns, warning):
    table = importer.read(text, **options)
    assert list(table.as_dict().items()) == list(columns.items())
    assert_warns(table, warning)


@pytest.mark.parametrize(
    ("text", "options", "status", "line", "words"),
    [
        ("", {}, 422, None, "empty"),
        ("a,b\n1,2\n3\n4,5\n", {}, 422, 3, "1 cell"),
        ('a,b\n"x\ny",2\n3,4,5\n6,7\n', {}, 422, 4, "3 cells"),
        ('a,b\n1,2\n3,"cut off', {}, 422, 3, "never closed"),
        (b"a,b\n1,2\n3,\xfc\n", {}, 422, 3, "?encoding="),
        ("a,b\n".encode("utf-16"), {}, 422, 1, "?encoding=utf-16"),
        (b"a\n\x81\n", {"encoding": "windows-1252"}, 422, 2, "?encoding="),
        ("a\n1\n", {"encoding": "klingon"}, 422, None, "not known"),
        ("a\n1\nx\n", {"types": "a:int32"}, 422, 3, '"x"'),
        ("a\n1\n300\n", {"types": "a:int8"}, 422, None, "300"),
        ("a\n1.5\n", {"types": "a:int64"}, 422, None, "1.5"),
        ("a\n1\n", {"types": "a:text"}, 422, None, "NAME:TYPE"),
        ("a\n1\n", {"columns": "b"}, 422, None, 'columns are "a"'),
        ("a\n1\n", {"dates": "ymd"}, 422, None, "dmy or mdy"),
        ("a\n1\n", {"colums": "a"}, 422, None, "no option"),
        ('{"a":1}\n{"a":}\n{"a":3}', {}, 400, 2, "JSON"),
        ('{"a":1}\n{"a":2', {}, 400, 2, "cut off"),
        ('[{"a":1},\n{"a":2}', {}, 400, 2, "cut off"),
        ("[1, 2]", {}, 422, 1, "record"),
        ('{"a":{"0":1}}', {}, 422, None, "one value"),
        ('{"a":' + "[" * 200, {}, 422, 1, "nested"),
    ],
)
def test_a_refusal_says_what_is_wrong_and_where(importer, text, options, status, line, words):
    error = importer.refusal(text, **options)
    assert (error["status"], error.get("line")) == (status, line)
    assert words in error["detail"]


@pytest.mark.parametrize(
    ("usual", "last", "kind", "values"),
    [
        ("1", "0.5", "float64", (1, 0.5)),
        ("1", "", "float64", (1, None)),
        ("1", "4294967296", "int64", (1, 2**32)),
        ("+1", "x", "category", ("+1", "x")),
        ("NA", "DE", "category", ("NA", "DE")),
        ("", "true", "float64", (None, 1)),
        ("9007199254740993", "", "category", ("9007199254740993", None)),
        ("06/01/2013", "06/13/2013", "time", (JUNE, JUNE + 12 * DAY)),
    ],
)
def test_the_last_row_counts_as_much_as_the_first(importer, usual, last, kind, values):
    table = importer.read("n,x\n" + f"1,{usual}\n" * 200_000 + f"1,{last}\n")
    assert (table.type_of("x"), table["x"]) == (kind, [values[0]] * 200_000 + [values[1]])


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_rows_and_lines_stay_right_across_blocks_that_start_inside_quotes(importer, end):
    notes = [f"{row},a{end}" * 9 for row in range(20_000)]
    text = f"n,note{end}" + "".join(f'{row},"{note}"{end}' for row, note in enumerate(notes))
    assert importer.read(text).as_dict() == {"n": list(range(20_000)), "note": notes}
    assert importer.refusal(text + "1,2,3")["line"] == 200_002


def test_every_digit_of_a_float_and_every_microsecond_is_kept(importer):
    random = np.random.default_rng(1)
    floats = random.normal(size=5000) * 10.0 ** random.integers(-30, 30, 5000)
    short = np.round(random.normal(size=5000) * 1000, 5)
    microseconds = random.integers(-(4 * 10**15), 4 * 10**15, 5000)
    frame = pd.DataFrame({"x": floats, "y": short, "t": microseconds.astype("M8[us]")})
    table = importer.read(frame.to_csv(index=False))
    assert table.as_dict() == {"x": [*floats], "y": [*short], "t": [*microseconds / 1e6]}
    assert table.warnings == []


def test_a_key_may_first_come_in_the_last_record(importer):
    records = [{"a": row} for row in range(20_000)] + [{"a": "many", "b": 1}]
    table = importer.read(json.dumps(records, indent=0))
    assert table["b"] == [None] * 20_000 + [1]
    assert table["a"] == [str(record["a"]) for record in records]
    assert '"many" in line 60002' in table.warnings[0]


@pytest.mark.parametrize(("count", "dtype"), [(128, "int8"), (129, "int16"), (100_000, "int32")])
def test_codes_are_as_narrow_as_the_labels_allow(importer, count, dtype):
    starts = "z\xe9\U0001f600\uff5a"  # UTF-16 would sort the last two the other way
    labels = [f"{starts[number % 4] * (number % 23)}{number}" for number in range(count)]
    cells = labels + labels[::-1]
    table = importer.read(column_of(cells))
    assert (table.entry("x")["dtype"], table["x"]) == (dtype, cells)


def test_a_bare_time_between_spaces_is_not_split_silently(importer):
    file = b'"id" "when" "x"\n' + b'"a" 2024-01-01 10:00:00 1.5\n' * 3
    assert "could be one cell or two" in importer.refusal(file)["detail"]
    assert len(importer.read(file, separator="space").names) == 4
    for row in [b'"a" 2024-01-01 "10:00:00"', b'"a" "2024-01-01 10:00:00" 1', b'"a" 2024-01-01 10']:
        assert importer.read(b'"id" "when" "x"\n' + row).names == ["id", "when", "x"]
