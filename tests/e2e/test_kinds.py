"""Categories, times and integer columns in expressions, against pandas."""

import json
import operator
import struct
from datetime import datetime, timezone

import numpy as np
import pandas as pd
import pytest
from frames import as_csv, as_parquet, ask, get_rows, make_flights, plain, put_table, values_of
from harness import Daemon
from vectors import NPY, RAW

F = make_flights()
DELAY = "`Arr Delay (min)`"
COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


@pytest.fixture(scope="module")
def daemon(command):
    """Its own, so that no other test sees these tables and vectors."""
    with Daemon(command) as own:
        put_table(own, "csv", as_csv(F))
        put_table(own, "f", as_parquet(F))
        yield own


def check(daemon, cases, table="f", **fields):
    for expr, expected in cases.items():
        assert values_of(ask(daemon, table, expr, **fields)) == plain(expected), expr


@pytest.mark.parametrize("table", ["csv", "f"])
def test_one_request_draws_a_dashboard(daemon, table):
    results = ask(
        daemon,
        table,
        {
            "n": "count(where=keep)",
            "delays": f"histogram({DELAY}, 64, -20, 236, where=keep)",
            "late": f"nanmean({DELAY}, by=carrier, where=keep)",
            "p95": f"nanquantile({DELAY}, 0.95, where=keep)",
        },
        inputs={"lo": 6, "hi": 20},
        let={"keep": '(hour >= lo) & (hour < hi) & (origin != "EWR")'},
    )["results"]
    kept = F[(F.hour >= 6) & (F.hour < 20) & (F.origin != "EWR")]
    delay = kept["Arr Delay (min)"]
    late = delay.groupby(kept.carrier).mean()
    assert results["n"]["result"] == len(kept)
    assert results["delays"]["result"] == np.histogram(delay.dropna(), 64, (-20, 236))[0].tolist()
    assert results["late"]["keys"] == [{"labels": late.index.tolist()}]
    assert results["late"]["result"] == pytest.approx(late.tolist(), rel=1e-12)
    assert results["p95"]["result"] == pytest.approx(delay.quantile(0.95), rel=1e-12)


@pytest.mark.parametrize(("symbol", "name"), COMPARISONS.items())
def test_categories_compare_by_label(daemon, symbol, name):
    compare = getattr(operator, name)
    cases = {f"origin {symbol} dest": compare(F.origin, F.dest)}
    cases[f"origin {symbol} origin[::-1]"] = compare(F.origin, F.origin.to_numpy()[::-1])
    cases[f"origin {symbol} dest[0]"] = compare(F.origin, F.dest[0])
    for label in ["DL", "C", "", "zz", "Zürich Air", 'The "Q", Inc.']:
        cases[f"carrier {symbol} {json.dumps(label)}"] = compare(F.carrier, label)
        cases[f"'{label}' {symbol} carrier"] = compare(label, F.carrier)
    check(daemon, cases)


def test_what_a_category_takes(daemon):
    labels = sorted(F.carrier.dropna().unique())
    scattered = labels[::2]
    check(
        daemon,
        {
            "carrier": F.carrier,
            "isnan(carrier)": F.carrier.isna(),
            'isin(carrier, ["AA", "UA", "none"])': F.carrier.isin(["AA", "UA"]),
            f"isin(carrier, {json.dumps(scattered)})": F.carrier.isin(scattered),
            "isin(carrier, [])": F.carrier.isin([]),
            "isin(origin, labels(dest))": F.origin.isin(F.dest.dropna()),
            "carrier[hour > 20]": F.carrier[F.hour > 20],
            "carrier[::-7]": F.carrier[::-7],
            "carrier[argtopk(distance, 5)]": F.carrier[F.distance.nlargest(5).index],
            "labels(carrier)": labels,
            "labels(carrier)[argsort(count(by=carrier))]": (
                F.groupby("carrier").size().sort_values(kind="stable").index
            ),
            "sort(carrier)": F.carrier.sort_values(),
            "argsort(carrier)": F.carrier.sort_values(kind="stable").index,
            "unique(origin)": ["EWR", "JFK", "LGA", None],
            "count(origin, by=carrier)": F.groupby("carrier").origin.count(),
            "where(diverted, origin, dest)": F.origin.where(F.diverted, F.dest),
            'where(isnan(origin), "none", origin)': F.origin.fillna("none"),
            'where(hour < 12, "am", "pm")': np.where(F.hour < 12, "am", "pm"),
            'category(hour // 8, ["night", "day", "evening"])': (
                np.array(["night", "day", "evening"])[F.hour // 8]
            ),
            'category([1, nan, -1, 0, 2], ["b", "a", "b"])': ["a", None, None, "b", "b"],
        },
    )
    missing = int(F.carrier.isna().idxmax())
    scalars = {"a": "carrier[0]", "b": f"carrier[{missing}]", "c": "count(carrier)"}
    scalars["d"] = f"isin(carrier[0], {json.dumps([F.carrier[0], *scattered])})"
    scalars["e"] = f"isin(carrier[{missing}], {json.dumps(scattered)})"
    results = ask(daemon, "f", scalars)["results"]
    assert [each["result"] for each in results.values()] == [
        *[F.carrier[0], None, F.carrier.count(), True, False]
    ]
    assert results["a"]["dtype"] == "category"


def test_a_pair_of_keys_and_arithmetic_keep_the_labels(daemon):
    result = ask(daemon, "f", "count(by=(origin, hour)) / 2")
    counts = pd.crosstab(F.origin, F.hour)
    assert result["keys"] == [{"labels": [*counts.index]}, {"values": [*counts.columns]}]
    assert result["shape"] == [*counts.shape]
    assert result["result"] == (counts.to_numpy().ravel() / 2).tolist()
    result = ask(daemon, "f", 'sum(diverted, by=origin, where=origin == "JFK") / count(by=origin)')
    assert result["keys"] == [{"labels": ["EWR", "JFK", "LGA"]}]
    assert result["result"] == [0, F.diverted[F.origin == "JFK"].mean(), 0]


@pytest.mark.parametrize(
    ("expr", "says"),
    [
        ("carrier + 1", "this is a category"),
        ("-carrier", "this is a category"),
        ("mean(carrier)", "this is a category"),
        ("max(carrier, by=hour)", "this is a category"),
        ("int64(carrier)", "this is a category"),
        ("hour[carrier]", "this is a category"),
        ("histogram(carrier, 3)", "this is a category"),
        ("count(where=carrier)", "this is a category"),
        ("[carrier[0], 1]", "this is a category"),
        ("carrier == 3", "both text and numbers"),
        ("isin(carrier, [1, 2])", "both text and numbers"),
        ('hour == "7"', "both text and numbers"),
        ('"hour" + 1', "backticks"),
        ('count(by="carrier")', "without quotes"),
        ("count(by=carrier, groups=3)", "a group for each label"),
        ("labels(hour)", "unique"),
        ('category(hour, ["a", "b"])', "below 2"),
        ('category(hour / 48, ["a", "b"])', "whole numbers"),
        ("category(hour, [1, 2])", "a list of strings"),
        ("year(carrier)", "takes a time"),
        ("left == carrier", "this is a category"),
        ('left > "June"', "ISO 8601"),
        *[(f"left > {date}", "without quotes") for date in ["2013", "2013-06", "2013-06-01"]],
        *[(f"{date} == left", "without quotes") for date in ["6/1/2013", "1-6-2013", "2013/6/1"]],
        ("isin(left, [2013-07-01])", "without quotes"),
        ("left - 2013-06-01", "without quotes"),
        ("time(2013-06-01)", "without quotes"),
        ("count(by=bin(left, 2, 2013-01-01, 2014-01-01))", "without quotes"),
        ('left > "2013-02-29"', "ISO 8601"),
        ('left > "2013-06-01T25:00"', "ISO 8601"),
        ('left > "2013-06-01x"', "ISO 8601"),
        ('carrier == "AA', "at its end"),
        (r'carrier == "\q"', "backslash"),
        (r'carrier == "\ud83d"', "backslash"),
    ],
)
def test_what_is_refused(daemon, expr, says):
    daemon.compute(expr, table="f").assert_problem(422, "invalid_expression", "expr", says)


def test_a_time_still_compares_with_seconds(daemon):
    seconds = {"t": [-5, 30, 90, 20000], "n": 60}
    counts = {"0": 3, "n": 2, "time(60)": 2, "2000": 1, "2000/60/60": 3, "2013 - 06 - 01": 1}
    for bound, count in counts.items():
        reply = daemon.compute(f"count(where=time(t) > {bound})", inputs=seconds)
        assert reply.json()["result"] == count, bound
    assert daemon.compute("2013-06-01").json()["result"] == 2006


def test_a_string_input_is_text_where_it_meets_a_category_or_a_time(daemon):
    put_table(daemon, "post", b"code,n\n01234,7\n1234,8\n7,9\nNA,1\n,2\ny,3\n")
    inputs = {"a": "01234", "b": "7", "c": ["7", "01234"], "d": ["NA", None, "x"], "e": []}
    inputs["nulls"] = [None, None]
    check(
        daemon,
        {
            "n[code == a]": [7],
            "n[code == b] + b": [16],
            "n[isin(code, c)]": [7, 9],
            "n[isin(code, [a, b])]": [7, 9],
            "n[isin(n, c)]": [7],
            "n[isin(code, d)]": [1],
            "n[isin(code, e)]": [],
            "n[isin(code, nulls)]": [],
            "isnan(nulls)": [1, 1],
            "n[code == nothing]": [],
            "category(n > 7, c)": ["7", "01234", "01234", "7", "7", "7"],
        },
        "post",
        inputs=inputs | {"nothing": None},
    )
    check(
        daemon,
        {
            "left >= a": F.left >= "2013-06-01",
            "left >= b": F.left >= "2013",
            "left + b": F.left + pd.Timedelta(2013, "s"),
        },
        inputs={"a": "2013-06-01", "b": "2013"},
    )
    daemon.compute("x", inputs={"x": "AA"}).assert_problem(422, "invalid_element", "inputs.x")


def test_strings_have_jsons_escapes(daemon):
    text = "\"'\\/\b\f\n\r\t\0é€😀"
    for written in [json.dumps(text), json.dumps(text, ensure_ascii=False)]:
        assert daemon.compute(written).json()["result"] == text
    assert daemon.compute(r"""'it\'s "so"'""").json()["result"] == 'it\'s "so"'


def test_the_calendar(daemon):
    generator = np.random.default_rng(1)
    days = np.r_[-135000:-134000, -800:800, 10900:11100, 47400:47600]
    days = np.r_[days, generator.integers(-700_000, 2_900_000, 2000)]
    seconds = np.r_[days * 86400, days * 86400 - 1, days * 86400 + generator.integers(0, 86400)]
    times = pd.Series(np.r_[seconds.astype("M8[s]"), np.datetime64("NaT", "s")])
    put_table(daemon, "days", as_parquet(pd.DataFrame({"s": np.r_[seconds + 0.75, np.nan]})))
    parts = {part: getattr(times.dt, part) for part in ["year", "month", "day", "hour", "minute"]}
    parts["weekday"] = times.dt.day_of_week
    check(daemon, {f"{part}(time(s))": parts[part] for part in parts}, "days")


@pytest.mark.parametrize(
    ("text", "same_as"),
    [
        ("2013", "2013-01-01"),
        ("2013-06", "2013-06-01"),
        ("2012-02-29", None),
        ("1969-12-31T23:59:59.999", None),
        ("2013-06-01 14:30", None),
        ("2013-06-01T14", None),
        ("2013-06-01T14:30:15.123456Z", "2013-06-01T14:30:15.123456"),
        ("2013-06-01T14:30:15,5-03:30", "2013-06-01T14:30:15.500-03:30"),
        ("20130601T143015+0200", "2013-06-01T14:30:15+02:00"),
        ("2013-06-01T24:00", "2013-06-02"),
        ("2013-152", "2013-06-01"),
        ("2009-W53-7", "2010-01-03"),
    ],
)
def test_iso_8601(daemon, text, same_as):
    moment = datetime.fromisoformat(same_as or text)
    expected = moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
    assert daemon.compute(f'time("{text}")').json()["result"] == expected


def test_times_compare_with_strings(daemon):
    first = F.left.dropna().iloc[0]
    june = (F.left >= "2013-06-01") & (F.left < "2013-07-01")
    check(
        daemon,
        {
            '(left >= "2013-06-01") & ("2013-07" > left)': june,
            f'left == "{first.isoformat()}"': F.left == first,
            f'isin(left, ["{first}", "2000-01-01"])': F.left == first,
            'left[:9] + 3600 > "2013-06-01"': F.left[:9] + pd.Timedelta(1, "h") > "2013-06-01",
            'histogram(left, 1, "2013-06-01", "2013-07-01")': [june.sum()],
            "count(by=month(left))": F.groupby(F.left.dt.month).size(),
            "count(by=weekday(left), groups=7)": F.groupby(F.left.dt.day_of_week).size(),
        },
    )


def test_an_integer_column_counts_as_int64_however_it_is_stored(daemon):
    hour, distance = F.hour.astype("int64"), F.distance.astype("int64")
    cases = {
        "hour * 60": hour * 60,
        "hour - distance": hour - distance,
        "-distance": -distance,
        "distance[::2] ** 3": distance[::2] ** 3,
        "diff(distance)": np.diff(distance),
        "sort(hour) * 100": np.sort(hour) * 100,
        "sqrt(hour)": np.sqrt(hour),
        "hour * 2.0": hour * 2.0,
        "hour * float32(distance)": hour * distance.astype(float),
        "where(diverted, hour, 1000)": hour.where(F.diverted, 1000),
        "clip(hour, 200, 300)": hour.clip(200, 300),
        "cumsum(distance) - 10**9": distance.cumsum() - 10**9,
        "max(hour, by=diverted, initial=500)": [500, 500],
        "[dot(hour, hour)]": [hour @ hour],
    }
    for expr, expected in cases.items():
        narrow, wide = ask(daemon, "f", expr), ask(daemon, "csv", expr)
        assert (narrow["result"], narrow["dtype"]) == (plain(expected), wide["dtype"]), expr
    assert ask(daemon, "f", "hour[:3]")["dtype"] == "int8"
    check(daemon, {"int8(hour) * 60": F.hour * np.int8(60)})


def test_where_names_are_sought(daemon):
    long = "How satisfied are you, on a scale from 1 to 5, with the `service` that you got? " * 3
    put_table(daemon, "names", f'pi,x,inf,sum,"{long}!"\n1,2,3,4,5\n'.encode())
    assert daemon.put("x", b"[20]").status == daemon.put("y", b"[30]").status == 201
    quoted = long.replace("`", "``")
    check(daemon, {f"pi + x + inf + y + sum(sum) + `{quoted}!`": [45]}, "names")
    check(daemon, {"x + pi": [107]}, "names", inputs={"x": [7]}, let={"pi": "100"})
    assert ask(daemon, "names", "a", inputs={"a": [1, 2]})["dtype"] == "int64"
    assert ask(daemon, "f", "count()")["result"] == len(F)
    daemon.compute("Hour", table="f").assert_problem(422, "unknown_name", "expr", "`hour`")
    daemon.compute("AA", table="f").assert_problem(422, "unknown_name", "expr", "GET /tables/f")
    daemon.compute("x", table="no").assert_problem(404, "table_not_found", "table")
    daemon.compute("x", table=1).assert_problem(422, "invalid_field", "table")


def test_a_category_in_binary_formats(daemon):
    for accept in [RAW, NPY]:
        daemon.compute("origin", accept=accept, table="f").assert_problem(406, "not_acceptable")
    expr = {"c": "carrier[:50]", "n": "count(by=carrier)"}
    body = daemon.compute(expr, accept="application/x-safetensors", table="f").body
    start = 8 + struct.unpack_from("<Q", body)[0]
    header = json.loads(body[8:start])
    metadata = {name: json.loads(text) for name, text in header["__metadata__"].items()}
    labels = sorted(F.carrier.dropna().unique())
    assert metadata == {"c.labels": labels, "n": [{"labels": labels}]}
    codes = np.frombuffer(body, np.int8, 50, start + header["c"]["data_offsets"][0])
    assert plain(pd.Categorical.from_codes(codes, labels)) == plain(F.carrier[:50])


def test_a_stored_table_keeps_kinds_and_shares_what_is_unchanged(daemon):
    def used_bytes():
        return daemon.get("/vectors").json()["used_bytes"]

    put_table(daemon, "source", as_parquet(F))
    before = used_bytes()
    expr = {"carrier": "carrier", "when": "left", "minutes": "hour * 60", "also": "time(distance)"}
    stored = ask(daemon, "source", expr, store="made")
    assert stored == daemon.get("/tables/made").json()
    assert [each["kind"] for each in stored["columns"]] == ["category", "time", "number", "time"]
    assert used_bytes() == before + 16 * len(F)
    assert daemon.request("DELETE", "/tables/source").status == 204
    check(daemon, {"carrier": F.carrier, "when": F.left, "minutes // 60": F.hour}, "made")

    expr = {"c": "carrier[late]", "t": "when[late]", "n": "time(float64(minutes)[late])"}
    expr |= {"m": "float64(minutes)[late]", "new": 'category(late, ["no", "yes"])[late]'}
    stored = ask(daemon, "made", expr, let={"late": "minutes > 1300"}, store="made")
    kinds = [each["kind"] for each in stored["columns"]]
    assert kinds == ["category", "time", "time", "number", "category"]
    assert get_rows(daemon, "made", columns="c,new").json()["columns"] == {
        "c": plain(F.carrier[F.hour > 21]),
        "new": ["yes"] * (F.hour > 21).sum(),
    }

    ask(daemon, "f", {"carrier": "labels(carrier)", "n": "count(by=carrier)"}, store="counts")
    check(daemon, {'n[carrier == "UA"]': [(F.carrier == "UA").sum()]}, "counts")


def test_a_stored_vector_keeps_its_kind(daemon):
    assert ask(daemon, "f", "origin[:99]", store="ports")["kind"] == "category"
    assert ask(daemon, "f", "left[:99]", store="times")["kind"] == "time"
    assert values_of(daemon.get("/vectors/ports?step=2").json()) == plain(F.origin[:99:2])
    daemon.get("/vectors/ports", Accept=RAW).assert_problem(406, "not_acceptable")
    check(daemon, {'ports[times > "2013-06"]': F.origin[:99][F.left[:99] > "2013-06"]}, None)


def test_columns_that_make_no_table(daemon):
    def store(**expr):
        return daemon.compute(expr, table="f", store="bad")

    store(a="hour", b="sum(hour)").assert_problem(422, "invalid_field", "expr.b")
    store(a="hour", b="hour[1:]").assert_problem(422, "length_mismatch", "expr.b")
    store(a="hour", b="hour[diverted]").assert_problem(422, "length_mismatch", "expr.b")
    assert daemon.get("/tables/bad").status == 404


def test_columns_with_no_labels_and_tables_with_no_rows(daemon):
    put_table(daemon, "blank", b"c,n\n,1\n,2\n", "?types=c:category")
    cases = {"c": [None] * 2, "labels(c)": [], "count(by=c)": [], 'c != "a"': [True] * 2}
    check(daemon, cases | {"c == ['a', 'b']": [False] * 2}, "blank")
    stored = ask(daemon, "f", {"c": "origin[:0]", "t": "left[hour > 99]"}, store="none")
    assert [(each["missing"], each["min"]) for each in stored["columns"]] == [(0, None)] * 2
    check(daemon, {"count(by=c)": [0, 0, 0], "year(t)": []}, "none")
    assert get_rows(daemon, "none").json() == {"columns": {"c": [], "t": []}}
    assert get_rows(daemon, "none", where="t > 0").json() == {"columns": {"c": [], "t": []}}


@pytest.mark.once
def test_a_million_labels(daemon):
    numbers = np.random.default_rng(2).permutation(10**6)
    put_table(daemon, "many", ("id,n\n" + "".join(f"u{n:06},{n}\n" for n in numbers)).encode())
    result = ask(daemon, "many", "sum(n, by=id)")
    assert result["keys"] == [{"labels": [f"u{n:06}" for n in range(10**6)]}]
    assert result["result"] == [*range(10**6)]
    wanted = [f"u{n:06}" for n in range(0, 10**6, 100)]
    check(daemon, {"sort(n[isin(id, w)])": range(0, 10**6, 100)}, "many", inputs={"w": wanted})
    few = ["u000007", "u500000", "u500001", "u999999"]
    check(daemon, {"sort(n[isin(id, w)])": [7, 500000, 500001, 999999]}, "many", inputs={"w": few})
    check(daemon, {"sort(where(n < 2, id, 'z'))[:3]": ["u000000", "u000001", "z"]}, "many")
    assert daemon.request("DELETE", "/tables/many").status == 204
