"""Real drags over the linked charts, with every number that is drawn held against pandas."""

import re

import numpy as np
import pytest
from dashboard import expect, live
from exploring import (
    FLIGHTS,
    READ_CELLS,
    address,
    assert_cell,
    assert_drawn,
    brushed,
    drag,
    drop,
    expect_selected,
    figure,
    omitted,
    pd,
    point_at,
    press,
    put_table,
    rows_in,
    settled,
    view_of,
)


def test_a_dropped_file_is_charted_and_follows_a_drag(own, visit):
    page = live(visit(own.url))
    drop(page, "2013 flïghts.csv", FLIGHTS.to_csv(index=False).encode())
    expect_selected(page, np.ones(3000, int))
    assert page.url == address(own, "_2013_flights")
    assert "ttl_seconds" not in own.get("/tables/_2013_flights").json()
    charts = {name: figure(page, name) for name in FLIGHTS}
    for name, chart in charts.items():
        groups, left_out = assert_drawn(chart, FLIGHTS[name]), omitted(chart)
        assert left_out.get("missing", 0) == FLIGHTS[name].isna().sum()
        if name == "carrier":
            assert [rows.sum() for rows in groups] == list(FLIGHTS.carrier.value_counts()[:16])
        else:
            assert sum(rows.sum() for rows in groups) + sum(left_out.values()) == 3000
            # The delays of a million minutes do not flatten the rest.
            assert max(rows.sum() for rows in groups) < 600
    assert len(assert_drawn(charts["hour"], FLIGHTS.hour)) == FLIGHTS.hour.nunique()
    expect(charts["left"].locator(".gs-ticks")).to_contain_text("Mar")
    expect(charts["hour"]).to_contain_text("none missing")

    point_at(charts["price"], 0.2)
    page.mouse.down()
    for end in [0.3, 0.5]:
        point_at(charts["price"], end)
        price = brushed(charts["price"], FLIGHTS.price)
        expect_selected(page, price)
        assert_drawn(charts["hour"], FLIGHTS.hour, price)
    page.mouse.up()
    expect(page.locator(".gs-time")).to_have_text(re.compile(r"^[\d.]+ [mµ]?s$"))

    drag(charts["left"], 0.7, 0.1)
    for label in ["C0", "C3", "C1", "C3"]:
        press(charts["carrier"], label)
    keeps = {
        "price": price,
        "left": brushed(charts["left"], FLIGHTS.left),
        "carrier": FLIGHTS.carrier.isin(["C0", "C1"]),
    }
    expect_selected(page, np.all([*keeps.values()], axis=0))
    for name, chart in charts.items():
        others = [keep for column, keep in keeps.items() if column != name]
        assert_drawn(chart, FLIGHTS[name], np.all(others, axis=0))


def test_a_brush_is_moved_resized_zoomed_and_undone_by_back(flights):
    page, hour = flights, figure(flights, "hour")

    def expect_hours(first, last):
        expect(hour.locator(".gs-chosen")).to_have_text(f"{first} to {last}")
        expect_selected(page, FLIGHTS.hour.between(first, last))

    drag(hour, 2.5 / 19, 6.5 / 19)
    expect_hours(7, 11)
    drag(hour, 4.5 / 19, 1)
    expect_hours(19, 23)
    drag(hour, 14 / 19, 10.5 / 19)
    expect_hours(15, 23)
    press(hour, "Zoom in")
    assert len(assert_drawn(figure(settled(page), "hour"), FLIGHTS.hour)) == 9
    page.reload()
    expect_hours(15, 23)
    assert len(assert_drawn(hour, FLIGHTS.hour)) == 9
    page.go_back()
    page.go_back()
    expect_hours(19, 23)
    assert len(assert_drawn(hour, FLIGHTS.hour)) == 19
    press(page, "Clear selection")
    expect_selected(page, FLIGHTS.hour > 0)
    page.go_back()
    expect_hours(19, 23)


def test_what_is_missing_or_off_the_axis_can_be_selected(flights):
    page, delay = flights, figure(flights, "delay")
    shown = FLIGHTS.delay[np.any(assert_drawn(delay, FLIGHTS.delay), axis=0)]
    for where, keep in [
        ("above", FLIGHTS.delay > shown.max()),
        ("below", FLIGHTS.delay < shown.min()),
        ("missing", FLIGHTS.delay.isna()),
    ]:
        press(delay, f"{keep.sum()} {where}")
        expect_selected(page, keep)
    delay.locator(".gs-chosen").click()
    press(figure(page, "carrier"), "C0")
    press(figure(page, "carrier"), "43 missing")
    keep = FLIGHTS.carrier.isna() | (FLIGHTS.carrier == "C0")
    expect_selected(page, keep)
    press(delay, "Zoom out")
    assert_drawn(figure(settled(page), "delay"), FLIGHTS.delay, keep)
    assert omitted(delay) == {"missing": 60}


def test_one_request_is_in_flight_and_the_latest_brush_wins(flights):
    page, hour, held = flights, figure(flights, "hour"), []
    page.route("**/compute", lambda route: held.append(route))
    point_at(hour, 0.5 / 19)
    page.mouse.down()
    for bar in range(2, 12):
        point_at(hour, (bar + 0.5) / 19)
    expect(page.locator("figure[data-stale='Updating…']")).to_have_count(5)
    [first] = held
    with page.expect_request("**/compute"):
        first.continue_()
    expect(page.locator(".gs-summary strong")).to_have_text(f"{(FLIGHTS.hour < 8).sum()}")
    page.mouse.up()
    held[1].continue_()
    expect_selected(page, FLIGHTS.hour < 17)
    expect(page.locator("[data-stale]")).to_have_count(0)
    jobs = [route.request.post_data_json for route in held]
    assert [job["inputs"] for job in jobs] == [{"lo": 5, "hi": 8}, {"lo": 5, "hi": 17}]
    # The chart that is dragged cannot have changed.
    assert list(jobs[1]["expr"]) == ["selected", "chart1", "chart2", "chart4", "chart5"]


def test_each_measure_of_bins_and_of_labels(flights):
    page = flights
    drag(figure(page, "left"), 0.2, 0.8)
    keep = brushed(figure(page, "left"), FLIGHTS.left)
    for measure in ["sum", "mean", "median"]:
        for name, of in [("hour", "delay"), ("carrier", "price")]:
            chart = figure(page, name)
            chart.get_by_label("Measure", exact=True).select_option(measure)
            chart.get_by_label("Measured column").select_option(of)
            settled(page)
            assert_drawn(chart, FLIGHTS[name], keep, measure=measure, of=FLIGHTS[of])
    path = figure(page, "hour").locator("path.gs-selected").get_attribute("d")
    heights = [-int(y) for y in re.findall(r",(\d+)", path)]
    assert np.corrcoef(heights, FLIGHTS[keep].groupby("hour").delay.median())[0, 1] > 0.9999
    price = figure(page, "price").locator("path.gs-selected")
    assert "v-1000" not in price.get_attribute("d")
    page.get_by_label("Magnify").check()
    expect(price).to_have_attribute("d", re.compile("v-1000"))


@pytest.mark.parametrize("upwards", ["price", "carrier"])
def test_a_heat_map_is_filtered_and_brushed(flights, upwards):
    page = flights
    drag(figure(page, "left"), 0.2, 0.8)
    keep = brushed(figure(page, "left"), FLIGHTS.left)
    press(page, "Add a heat map")
    page.get_by_label("Across").select_option("hour")
    page.get_by_label("Upwards").select_option(upwards)
    press(page, "Add")
    heat = figure(settled(page), f"{upwards} by hour")
    field, canvas = heat.get_by_role("slider"), heat.locator("canvas")
    opacities = canvas.evaluate("""(canvas) => canvas.getContext("2d")
        .getImageData(0, 0, canvas.width, canvas.height).data.filter((_, at) => at % 4 == 3)""")
    for row in np.reshape(opacities, (-1, 19))[::-1][:12]:
        for text, opacity in zip(field.evaluate(READ_CELLS), row, strict=True):
            x, y, numbers = re.split(" · |: ", text)
            rows = rows_in(FLIGHTS.hour, x) & rows_in(FLIGHTS[upwards], y)
            assert (assert_cell(numbers, rows, keep) > 0) == (opacity >= 50)
        field.press("ArrowUp")

    missing = FLIGHTS[upwards].isna().sum()
    expect(heat).to_contain_text(f"{missing or 'none'} missing")

    drag(heat, 0.2, 0.6, heights=(0.08, 0.2))
    x, y = heat.locator(".gs-chosen").text_content().split(" · ")
    keep &= rows_in(FLIGHTS.hour, x) & rows_in(FLIGHTS[upwards], y)
    assert keep.any()
    expect_selected(page, keep)
    assert_drawn(figure(page, "delay"), FLIGHTS.delay, keep)


def test_a_brush_selects_just_the_rows_of_its_bins_in_every_dtype(own, visit):
    steps = np.arange(2000)
    frame = pd.DataFrame(
        {
            "tenths": np.float32(steps % 40 / 10),
            "coarse": np.float32(2**30 + steps * 128),
            "half": np.float16(3000 + steps * 9),
            "long": 2**60 + steps * 97,
            "unsigned": np.uint64(2**64 - 1) - np.uint64(steps * 10**15),
            "tiny": np.int8(steps % 256 - 128),
            "wild": np.where(steps % 9, (steps - 700) * 1e290, np.inf),
            "flag": steps % 3 == 0,
        }
    )
    put_table(own, "dtypes", frame)
    page = settled(visit(address(own, "dtypes")))
    for name in frame:
        chart = figure(page, name)
        groups = assert_drawn(chart, frame[name])
        assert sum(rows.sum() for rows in groups) + sum(omitted(chart).values()) == 2000
        for first, last in [(0.28, 0.41), (0.55, 0.999)]:
            drag(chart, first, last)
            covered = groups[int(first * len(groups)) : int(last * len(groups)) + 1]
            expect_selected(page, np.any(covered, axis=0))
        chart.locator(".gs-chosen").click()


def test_decimals_fill_their_bins_evenly_and_are_named_as_written(own, visit):
    steps = np.arange(6000)
    frame = pd.DataFrame(
        {
            "stars": (steps % 10 + 1) / 2,
            "degrees": np.float32((steps % 300 - 100) / 10),
            "share": steps % 50 / 100,
            "latitude": (407_000 + steps % 1000) / 10_000,
        }
    )
    put_table(own, "decimals", frame)
    page = settled(visit(address(own, "decimals")))
    for name in frame:
        counts = [rows.sum() for rows in assert_drawn(figure(page, name), frame[name])]
        assert (len(set(counts)), sum(counts)) == (1, 6000)
    share, degrees = figure(page, "share"), figure(page, "degrees")
    drag(share, 7.5 / 50, 28.5 / 50)
    expect(share.locator(".gs-chosen")).to_have_text("0.07 to 0.28")
    assert view_of(page)["charts"][2]["brush"] == [{"from": 0.07, "to": 0.29}]
    drag(share, 15.5 / 50, 16.5 / 50)
    expect(share.locator(".gs-chosen")).to_have_text("0.08 to 0.29")
    drag(degrees, 20.5 / 60, 23.5 / 60)
    expect(degrees.locator(".gs-chosen")).to_have_text("0 to under 2")
    press(degrees, "Zoom in")
    drag(figure(settled(page), "degrees"), 7.5 / 20, 7.9 / 20)
    expect(degrees.locator(".gs-chosen")).to_have_text("0.7")
    expect_selected(page, (frame.degrees == np.float32(0.7)) & frame.share.between(0.08, 0.29))


@pytest.mark.parametrize(
    ("labels", "typed", "found"), [(300, " ER29", "er29"), (50_000, "USER299", "user299")]
)
def test_rare_labels_are_found_and_never_all_sent(own, visit, labels, typed, found):
    numbers = np.concatenate([np.arange(labels), np.arange(20).repeat(np.arange(20)), [299] * 2])
    frame = pd.DataFrame({"user": [f"User{each}" for each in numbers], "day": numbers % 7})
    put_table(own, "users", frame)
    page = settled(visit(address(own, "users")))
    user = figure(page, "user")
    expect(user).to_contain_text(f"top 16 of {labels:,} labels")
    with page.expect_response("**/compute") as reply:
        drag(figure(page, "day"), 0.3, 0.8)
    assert int(reply.value.headers["content-length"]) < 500
    keep = brushed(figure(page, "day"), frame.day)
    expect_selected(page, keep)
    assert_drawn(user, frame.user, keep)

    user.get_by_role("searchbox").fill("nobody")
    expect(user).to_contain_text("No label matches")
    user.get_by_role("searchbox").fill(typed)
    matches = frame.user[frame.user.str.lower().str.contains(found)].nunique()
    expect(user).to_contain_text(f"{matches} labels")
    expect(user.locator(".gs-label").first).to_have_text("User299")
    assert_drawn(figure(settled(page), "user"), frame.user, keep)
    press(user, "User299")
    expect_selected(page, keep & (frame.user == "User299"))
    page.reload()
    expect(user.get_by_role("button", name="User299", exact=True, pressed=True)).to_be_visible()


def test_by_keyboard_alone(own, visit):
    put_table(own, "flights", FLIGHTS)
    page = live(visit(own.url))

    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.evaluate("(target) => target === document.activeElement"):
                return
        pytest.fail(f"Tab never reaches {target}")

    def keys(text):
        for key in text.split():
            page.keyboard.press(key)

    tab_to(page.get_by_role("link", name="flights"))
    keys("Enter")
    hour = figure(settled(page), "hour").get_by_role("slider")
    tab_to(hour)
    keys("Home ArrowRight Shift+ArrowRight Shift+ArrowRight")
    expect(hour).to_have_attribute("aria-valuetext", f"8: {(FLIGHTS.hour == 8).sum()} rows")
    expect_selected(page, FLIGHTS.hour.between(6, 8))
    keys("+")
    assert view_of(page)["charts"][2]["zoom"] == [{"from": 6, "to": 9}]
    keys("- Escape")
    expect_selected(page, FLIGHTS.hour > 0)
    keys("Home")
    page.keyboard.down("Shift")
    keys("ArrowRight Tab")
    page.keyboard.up("Shift")
    assert view_of(page)["charts"][2]["brush"] == [{"from": 5, "to": 7}]
    tab_to(hour)
    keys("End Enter")
    tab_to(figure(page, "carrier").get_by_role("button", name="C0", exact=True))
    keys("ArrowDown Space")
    expect_selected(page, (FLIGHTS.hour == 23) & (FLIGHTS.carrier == "C1"))
    tab_to(page.get_by_role("button", name="Remove price"))
    keys("Enter")
    expect(page.get_by_role("figure")).to_have_count(4)
    expect(page.locator(".gs-grid")).to_be_focused()


def test_by_touch_on_a_dark_phone(own, visit):
    put_table(own, "flights", FLIGHTS)
    phone = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True}
    page = settled(visit(address(own, "flights", row=0), color_scheme="dark", **phone))
    hour = figure(page, "hour")
    hour.scroll_into_view_if_needed()
    box, screen = hour.get_by_role("slider").bounding_box(), page.context.new_cdp_session(page)
    for kind, bars in [("Start", [2.5]), ("Move", [5.5]), ("Move", [9.5]), ("End", [])]:
        points = [{"x": box["x"] + bar / 19 * box["width"], "y": box["y"] + 80} for bar in bars]
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    expect_selected(page, FLIGHTS.hour.between(7, 14))
    assert hour.get_by_role("slider").bounding_box() == box
    expect(page.locator(".gs-summary strong")).to_be_in_viewport()
    expect(page.locator("#rows tbody tr")).to_have_count(20)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    figure(page, "left").get_by_label("Measure", exact=True).select_option("mean")
    drag(figure(settled(page), "left"), 0.1, 0.9)
    for part in page.locator("figure b, .gs-chosen, .gs-omitted").all():
        assert part.evaluate("(part) => part.scrollWidth <= part.clientWidth"), part.text_content()
    expect(hour).to_have_css("background-color", "rgb(22, 26, 33)")
