"""The explorer, as a person works and reads it, and what pandas says that it should show."""

import base64
import io
import json
import re
from urllib.parse import parse_qs, quote

import numpy as np
import pytest
from dashboard import expect

pd = pytest.importorskip("pandas")

DROP = """([name, content]) => {
    const files = new DataTransfer();
    files.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    return files;
}"""
READ_CELLS = """(field) => {
    const press = (key) => field.dispatchEvent(new KeyboardEvent("keydown", {key}));
    const tip = () => field.querySelector(".gs-tip").textContent;
    const texts = [];
    for (press("Home"); tip() !== texts.at(-1); press("ArrowRight")) texts.push(tip());
    return texts;
}"""
READ_BARS = """(bars) => bars.map((bar) => [
    bar.querySelector(".gs-label").textContent,
    bar.title,
    bar.querySelector(".gs-selected").getBoundingClientRect().width,
])"""


def make_flights(rows=3000):
    random = np.random.default_rng(1)
    hour = random.integers(5, 24, rows)
    delay = np.round(random.exponential(2 + hour) - 10)
    delay[::50], delay[1], delay[2] = np.nan, 1e6, -5e4
    carriers = [f"C{number}" for number in range(30)]
    weights = 1 / np.arange(1, 31)
    carrier = random.choice(carriers, rows, p=weights / weights.sum()).astype(object)
    carrier[::70] = None
    seconds = random.integers(0, 300 * 86400, rows)
    return pd.DataFrame(
        {
            "left": pd.Timestamp("2013-01-01") + pd.to_timedelta(seconds, "s"),
            "delay": delay,
            "hour": hour,
            "carrier": carrier,
            "price": np.round(random.lognormal(1, 0.4, rows) + hour / 8, 2),
        }
    )


FLIGHTS = make_flights()


def put_table(daemon, name, frame, **headers):
    file = io.BytesIO()
    frame.to_parquet(file, index=False)
    assert daemon.request("PUT", f"/tables/{name}", file.getvalue(), **headers).status < 300


def address(daemon, name, **view):
    return f"{daemon.url}/#/tables/{name}" + (f"?view={quote(json.dumps(view))}" if view else "")


def view_of(page):
    query = page.evaluate("location.hash").partition("?")[2]
    return json.loads(parse_qs(query).get("view", ["{}"])[0])


def drop(page, name, content, on="h1"):
    files = page.evaluate_handle(DROP, [name, base64.b64encode(content).decode()])
    page.locator(on).dispatch_event("dragover", {"dataTransfer": files})
    expect(page.locator("#drop")).to_be_visible()
    page.locator(on).dispatch_event("drop", {"dataTransfer": files})


def settled(page):
    page.wait_for_selector(".gs-charts:not([aria-busy]) .gs-summary strong:not(:empty)")
    return page


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def figure(page, name):
    return page.get_by_role("figure", name=name, exact=True)


def expect_selected(page, keep):
    expect(page.locator(".gs-summary strong")).to_have_text(f"{keep.sum():,}")
    settled(page)


def point_at(chart, x, y=0.5):
    field = chart.get_by_role("slider")
    field.scroll_into_view_if_needed()
    box = field.bounding_box()
    chart.page.mouse.move(box["x"] + x * box["width"], box["y"] + (1 - y) * box["height"])


def drag(chart, start, end, heights=(0.5, 0.5)):
    point_at(chart, start, heights[0])
    chart.page.mouse.down()
    point_at(chart, end, heights[1])
    chart.page.mouse.up()


def type_filter(page, text):
    page.get_by_role("textbox", name="Filter").fill(text)
    page.keyboard.press("Enter")


def add_column(page, name, expr):
    press(page, "Add a column")
    page.get_by_role("textbox", name="Name").fill(name)
    page.get_by_role("textbox", name="Expression").fill(expr)
    page.keyboard.press("Enter")


def number(text):
    return np.nan if text == "none" else float(text.replace(",", ""))


def rows_in(column, words):
    """Those that a bin or a brush holds, going only by its words on the page."""
    if column.dtype.kind == "M":
        start, end = map(pd.Timestamp, words.split(" until "))
        return (column >= start) & (column < end)
    if column.dtype == bool:
        return column == (words == "true")
    if column.dtype.kind not in "iuf":
        return column.isin(words.split(", "))
    # The float32 that is written 0.7 is a little less than that.
    values = column.astype(float).round(6) if column.dtype == np.float32 else column.astype(float)
    start, end = (number(part.removeprefix("under ")) for part in (words.split(" to ") * 2)[:2])
    return (values >= start) & ((values < end) if "under" in words else (values <= end))


def brushed(chart, column):
    return rows_in(column, chart.locator(".gs-chosen").text_content())


def assert_cell(text, rows, keep, measure="count", of=None):
    """`text` has the measure of the kept rows, and then, if they are not all, that of all."""
    shown = [number(each) for each in re.findall(r"none|-?\d[\d,]*\.?\d*(?:e[+-]\d+)?", text)]
    if measure == "count":
        assert [shown[0], shown[-1]] == [(rows & keep).sum(), rows.sum()], text
    else:
        wanted = [of[chosen].agg(measure) for chosen in [rows & keep, rows]]
        assert text.startswith(measure)
        assert [shown[0], shown[-1]] == pytest.approx(wanted, rel=1e-5, nan_ok=True), text
    return shown[0]


def assert_in_proportion(lengths, values):
    """To within the least length, which a bar of few rows is given."""
    lengths, values = np.array(lengths), np.abs(values)
    np.testing.assert_allclose(lengths, values * lengths.max() / values.max(), atol=8)


def assert_drawn(chart, column, keep=True, **measure):
    """Every number of a chart of one column, and the length of every bar. Gives each one's rows."""
    if chart.locator(".gs-bars").count():
        bars = chart.locator(".gs-bars button").evaluate_all(READ_BARS)
        groups = [column == label for label, _, _ in bars]
        texts = [title.removeprefix(f"{label}: ") for label, title, _ in bars]
        lengths = [10 * width for _, _, width in bars]
    else:
        cells = [text.split(": ") for text in chart.get_by_role("slider").evaluate(READ_CELLS)]
        groups, texts = [rows_in(column, words) for words, _ in cells], [text for _, text in cells]
        path = chart.locator("path.gs-selected").get_attribute("d")
        lengths = [abs(int(height)) for height in re.findall(r"v(-?\d+)", path)]
    values = [assert_cell(*each, keep, **measure) for each in zip(texts, groups, strict=True)]
    if lengths and np.any(np.nan_to_num(values)):
        drawn = [value for value in values if value and not np.isnan(value)]
        assert_in_proportion([length for length in lengths if length], drawn)
    return groups


def omitted(chart):
    notes = [text.split() for text in chart.locator(".gs-omitted button").all_text_contents()]
    return {where: number(count) for count, where in notes}
