"""What stands around the charts: filters, derived columns, rows, code, and a view's faults."""

import json
import re

import numpy as np
from dashboard import download, enter_token, expect, hasten_refresh
from exploring import (
    FLIGHTS,
    add_column,
    address,
    assert_drawn,
    brushed,
    drag,
    expect_selected,
    figure,
    omitted,
    pd,
    press,
    put_table,
    settled,
    type_filter,
    view_of,
)
from harness import TOKEN, run

MARKUP = "<img src=x onerror=alert(1)>"


def rows_shown(page):
    script = "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
    heading, *rows = page.locator("#rows tr").evaluate_all(script)
    return pd.DataFrame(rows, columns=heading)


def test_a_filter_and_derived_columns_reach_the_charts_the_rows_and_the_csv(own, flights):
    page = flights
    frame = FLIGHTS.assign(
        **{
            "over par": FLIGHTS.price - FLIGHTS.price.median(),
            "due": FLIGHTS.left + pd.Timedelta("1h"),
            "fare": np.where(FLIGHTS.price > FLIGHTS.price.median(), "dear", "cheap"),
        }
    )
    for name, expr in [
        ("over par", "price - median(price)"),
        ("due", "left + 3600"),
        ("fare", 'category(`over par` > 0, ["cheap", "dear"])'),
    ]:
        add_column(page, name, expr)
        expect(figure(page, name)).to_be_focused()
    # As a number, it selects the rows where it is not zero.
    type_filter(page, "hour % 4")
    expect_selected(page, frame.hour % 4 > 0)
    drag(figure(page, "over par"), 0.1, 0.6)
    keep = (frame.hour % 4 > 0) & brushed(figure(page, "over par"), frame["over par"])
    expect_selected(page, keep)
    for name in ["due", "fare", "delay"]:
        assert_drawn(figure(page, name), frame[name], keep)

    press(page, "Rows")
    expect(page.locator("#rows .facts")).to_have_text(f"1 to 20 of {keep.sum():,}")
    press(page, "Next")
    expect(page.locator("#rows .facts")).to_have_text(f"21 to 40 of {keep.sum():,}")
    shown, wanted = rows_shown(page), frame[keep][20:40]
    assert list(pd.to_datetime(shown.due, format="ISO8601")) == list(wanted.due)
    assert list(shown.carrier) == list(wanted.carrier.fillna("missing"))
    assert list(map(float, shown["over par"])) == list(wanted["over par"])

    saved = pd.read_csv(download(page, "Save as CSV"), parse_dates=["left", "due"])
    for name in ["left", "due"]:
        saved[name] = saved[name].dt.tz_localize(None)
    pd.testing.assert_frame_equal(saved, frame[keep].reset_index(drop=True), check_dtype=False)
    assert [table["name"] for table in own.get("/tables").json()["tables"]] == ["flights"]

    press(figure(page, "fare"), "dear")
    expect(page.locator("#rows .facts")).to_contain_text("1 to 20 of")
    press(page, "Columns")
    press(page, "Delete over par")
    expect(page.get_by_role("dialog")).to_contain_text('another column needs "over par"')
    press(page, "Delete fare")
    expect(figure(page, "fare")).to_have_count(0)
    expect_selected(page, keep)


def test_a_long_selection_is_paged_anywhere_and_saved_only_in_part(own, visit):
    own.compute({"n": "int32(arange(2200000))"}, store="long")
    page = visit(address(own, "long", filter="n % 2", row=1_048_570))
    expect(page.locator("#rows td")).to_have_text([f"{2097141 + 2 * at}" for at in range(20)])
    questions = []
    page.on("dialog", lambda dialog: questions.append(dialog.message) or dialog.accept())
    saved = pd.read_csv(download(page, "Save as CSV"))
    assert re.fullmatch(r"1,100,000 rows are selected.*first 1,000,000\?", *questions)
    np.testing.assert_array_equal(saved.n, np.arange(1, 2_000_000, 2))


def test_past_a_dozen_columns_the_user_picks(own, visit):
    frame = pd.DataFrame({f"c{at}": np.arange(40) * (at + 1) % 41 for at in range(70)})
    frame["c5"] = frame["c69"] = ['two\n"lines", and more', "plain"] * 20
    put_table(own, "wide", frame)
    page = settled(visit(address(own, "wide")))
    expect(page.locator("figcaption b")).to_have_text(list(frame)[:12])
    press(page, "Columns: 12 of 70")
    page.get_by_role("checkbox", name="c5", exact=True).uncheck()
    page.get_by_label("Search the columns").fill("C6")
    for name in ["c60", "c61", "c62", "c63", "c64", "c65"]:
        page.get_by_role("checkbox", name=name).click()
    expect(page.get_by_role("dialog")).to_contain_text("up to 16 charts. Remove one first")
    expect(page.get_by_role("checkbox", name="c65")).not_to_be_checked()
    press(page, "Done")
    assert_drawn(figure(settled(page), "c64"), frame.c64)
    pd.testing.assert_frame_equal(pd.read_csv(download(page, "Save as CSV")), frame)

    # The largest job that brushes can make is within the daemon's limits.
    brush = {"from": 0, "to": 40}
    pairs = [[f"c{at}", f"c{at + 16}"] for at in range(10, 26)]
    charts = [{"by": by, "brush": [brush] * 2, "measure": "mean", "of": "c0"} for by in pairs]
    page.goto(address(own, "wide", charts=charts, filter="c0 > 1"))
    inside = frame[np.ravel(pairs)].lt(40).all(axis=1)
    expect_selected(page, inside & (frame.c0 > 1))


def test_any_heading_or_label_stays_text_and_is_copied_as_code(start, visit, tmp_path):
    labels = [MARKUP, 'it\'s "so" \\ `', "__proto__", "=1+1", "NaN", "007", "$(touch made)"]
    names = [MARKUP, "a `b` 'c' \"d\"", "pi", "lo", "brush", "keep", "not", "=cmd", "7", "row"]
    frame = pd.DataFrame({name: np.arange(70) * (at + 1) % 11 for at, name in enumerate(names)})
    frame["picked"] = labels * 10
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    with start(GPUSERVE_TOKEN=TOKEN) as daemon:
        put_table(daemon, "odd", frame, **bearer)
        page = visit(address(daemon, "odd"), permissions=["clipboard-read", "clipboard-write"])
        enter_token(page, TOKEN)
        add_column(settled(page), "__proto__", "pi + lo")
        frame["__proto__"] = frame.pi + frame.lo
        expect(page.locator("figcaption b")).to_have_text(list(frame))
        keeps = {"picked": frame.picked.isin(labels[:-1])}
        for label in labels[:-1]:
            press(figure(page, "picked"), label)
        for name in [*names[:2], "__proto__"]:
            drag(figure(page, name), 0.1, 0.8)
            keeps[name] = brushed(figure(page, name), frame[name])
        keep = np.all([*keeps.values()], axis=0)
        page.reload()
        expect_selected(page, keep)
        for name in frame:
            others = [rows for column, rows in keeps.items() if column != name]
            assert_drawn(figure(page, name), frame[name], np.all(others, axis=0))
        press(page, "Rows")
        expect(page.locator("#rows td.category")).to_have_text(list(frame.picked[keep][:20]))
        assert page.locator("main img, dialog img").count() == 0
        saved = pd.read_csv(download(page, "Save as CSV"), keep_default_na=False)
        assert list(saved) == [name.replace("=cmd", "'=cmd") for name in frame]
        assert list(saved.picked) == list(frame.picked[keep].replace("=1+1", "'=1+1"))

        def copy(language):
            page.get_by_role("radio", name=language).check()
            press(page, "Copy")
            code = page.evaluate("navigator.clipboard.readText()")
            assert "s3cret" not in code + page.url
            return code

        press(page, "Code")
        wanted = np.bincount(frame.pi[keep], minlength=11).tolist()
        (tmp_path / "copied").write_text(f"cd {tmp_path}\n{copy('curl')}")
        printed = run("bash", tmp_path / "copied", GPUSERVE_TOKEN=TOKEN, no_proxy="*").stdout
        assert json.loads(printed)["results"]["chart3"]["result"] == wanted
        code, other = copy("JavaScript"), page.context.new_page()
        other.on("dialog", lambda dialog: dialog.accept(TOKEN))
        other.goto(f"{daemon.url}/healthz")
        with other.expect_console_message(lambda said: said.type == "log") as logged:
            other.add_script_tag(content=code, type="module")
        assert (
            logged.value.args[0].evaluate("(all) => [...all.chart3.values].map(Number)") == wanted
        )


def test_mistakes_and_an_empty_selection_say_so(own, flights):
    page = flights
    type_filter(page, "hour > 6 and hour < 9")
    expect(page.locator("#filter-error")).to_contain_text("write (a > 1) & (b < 2)")
    assert page.locator(":focus").evaluate("(field) => field.selectionStart") == 9
    type_filter(page, "left > 2013-06-01")
    expect(page.locator("#filter-error")).to_contain_text("looks like a date")
    assert view_of(page) == {}
    type_filter(page, "(left > '2013-06-01') & (hour/1000/60/60 > 0)")
    expect_selected(page, FLIGHTS.left > "2013-06-01")
    for name, expr, cause in [
        ("x", "dealy * 2", "dealy is not a column"),
        ("hour", "delay", 'already a column "hour"'),
        ("x", "mean(hour)", "one value for each row"),
        ("x", "hour[1:]", "one value for each row"),
    ]:
        add_column(page, name, expr)
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text(cause)
        page.keyboard.press("Escape")
    type_filter(page, "hour > 99")
    expect(page.locator(".gs-summary")).to_contain_text("0 of 3,000 rows · nothing is selected")
    assert_drawn(figure(page, "hour"), FLIGHTS.hour, False)
    press(page, "Rows")
    expect(page.locator("#rows")).to_contain_text("No rows are selected")
    press(page, "Save as CSV")
    expect(page.locator("#table > .error")).to_contain_text("nothing to save")

    page.goto(address(own, "flights", charts=[{"by": ["gone"]}, {"by": ["hour"]}]))
    expect(figure(page, "gone")).to_contain_text('no column "gone"')
    assert_drawn(figure(settled(page), "hour"), FLIGHTS.hour)
    page.goto(address(own, "flights", filter="gone > 1"))
    expect(page.locator("#linked .gs-alert")).to_contain_text("gone is not a column")
    expect(figure(page, "hour")).to_have_attribute("data-stale", "Out of date")
    for damaged in [address(own, "flights", row=1)[:-3], address(own, "flights", charts=[{}])]:
        page.goto(damaged)
        expect(page.locator("#table > .error")).to_contain_text("damaged or cut short")
        expect_selected(page, FLIGHTS.hour > 0)
    page.goto(address(own, "absent"))
    expect(page.locator("#linked .gs-alert")).to_contain_text('There is no table "absent"')


def test_columns_with_little_in_them(own, visit):
    frame = pd.DataFrame(
        {
            "same": [2.5] * 3,
            "gaps": [np.nan] * 3,
            "blank": pd.array([None] * 3, "string"),
            "wild": [1, np.inf, 3],
            "dates": pd.to_datetime(["1969-12-30", "1970-01-02", None]),
        }
    )
    put_table(own, "little", frame)
    page = settled(visit(address(own, "little")))
    assert [omitted(figure(page, name)).get("missing") for name in frame] == [None, 3, 3, None, 1]
    for name in ["gaps", "blank"]:
        expect(figure(page, name)).to_contain_text("No values to draw")
    assert [rows.sum() for rows in assert_drawn(figure(page, "dates"), frame.dates)] == [1, 0, 0, 1]
    assert [rows.sum() for rows in assert_drawn(figure(page, "same"), frame.same)] == [3]
    charts = [{"by": ["dates"], "measure": "sum", "of": "wild"}, {"by": ["wild", "dates"]}]
    page.goto(address(own, "little", charts=[*charts, {"by": ["blank", "same"]}]))
    expect(figure(page, "dates").locator(".gs-scale span")).to_have_text(["∞", "0"])
    expect(figure(page, "dates by wild").locator(".gs-omitted span")).to_have_text(
        ["1 outside", "1 missing"]
    )
    expect(figure(page, "same by blank")).to_contain_text("No values to draw")
    put_table(own, "empty", frame[:0])
    page.goto(address(own, "empty", row=0))
    expect(page.locator(".gs-summary")).to_contain_text("the table is empty")
    expect(page.locator(".gs-fault")).to_have_count(0)


def test_a_table_that_is_replaced_deleted_or_out_of_reach_says_so(own, flights):
    page, alert = flights, flights.locator("#linked .gs-alert")
    stale = page.locator("figure[data-stale='Out of date']")
    page.route("**/compute", lambda route: route.abort(), times=1)
    press(figure(page, "carrier"), "C0")
    expect(alert).to_contain_text("does not answer")
    expect(stale).to_have_count(5)
    press(page, "Try again")
    expect_selected(page, FLIGHTS.carrier == "C0")

    put_table(own, "flights", FLIGHTS[:500])
    press(figure(page, "carrier"), "C1")
    expect(alert).to_contain_text("flights has been replaced")
    expect(stale).to_have_count(5)
    press(page, "Save as CSV")
    expect(page.locator("#table > .error")).to_contain_text("out of date")
    press(page, "Show the new table")
    keep = FLIGHTS.carrier[:500].isin(["C0", "C1"])
    expect(stale).to_have_count(0)
    expect_selected(page, keep)
    assert_drawn(figure(page, "price"), FLIGHTS.price[:500], keep)

    own.request("DELETE", "/tables/flights")
    hasten_refresh(page)
    expect(alert).to_contain_text("flights has been deleted")
    expect(stale).to_have_count(5)
