"""Getting data into the explorer, plotting a vector, and the charts on a user's own page."""

import re

import numpy as np
from dashboard import expect, go_to, hasten_refresh, live
from exploring import (
    READ_CELLS,
    assert_drawn,
    drag,
    drop,
    expect_selected,
    figure,
    number,
    pd,
    press,
)
from harness import MIB
from manual import code_blocks, output_of, read_page, transcript
from vectors import upload


def test_an_upload_shows_its_progress_and_can_be_cancelled(own, visit, tmp_path):
    (tmp_path / "slow.csv").write_text("a\n" + "1\n" * 4 * MIB)
    page = live(visit(own.url))
    network = page.context.new_cdp_session(page)
    network.send("Network.enable")
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 50_000}
    network.send("Network.emulateNetworkConditions", slow)
    with page.expect_file_chooser() as chooser:
        press(page, "Choose a file")
    chooser.value.set_files(tmp_path / "slow.csv")
    expect(page.locator("#upload")).to_contain_text(re.compile(r"Uploading [\d.]+ \w+ of 8 MiB"))
    assert 0 < float(page.locator("#upload progress").get_attribute("value")) < 1
    with page.expect_event("requestfailed", lambda request: request.method == "PUT"):
        press(page, "Cancel")
    expect(page.locator("#upload")).to_be_hidden()
    assert (own.get("/tables").json()["tables"], page.url) == ([], f"{own.url}/")


def test_a_files_refusal_and_warnings_come_with_their_fixes(own, visit):
    page, questions = go_to(live(visit(own.url)), "Monitor"), []
    page.on("dialog", lambda dialog: questions.append(dialog.message) or dialog.dismiss())
    text = "city,day,zip\nKöln,01/06/2013,01234\nLyon,02/06/2013,69001\n"
    drop(page, "trips.csv", text.encode("cp1252"))
    expect(page.locator("#upload")).to_contain_text("Nothing was stored")
    press(page, "Use encoding=windows-1252")
    expect(figure(page, "city")).to_contain_text("Köln")
    warnings = own.get("/tables/trips").json()["warnings"]
    expect(page.locator("#warnings p span")).to_have_text(warnings)
    press(page, "Use dates=dmy")
    expect(figure(page, "day").locator(".gs-ticks")).to_contain_text("Jun 1")
    page.get_by_text("Read the file with other options").last.click()
    page.get_by_role("textbox", name="types").fill("zip:int32")
    page.keyboard.press("Enter")
    expect(page.locator("#warnings")).to_be_hidden()
    table = own.get("/tables/trips").json()
    assert [column["kind"] for column in table["columns"]] == ["category", "time", "number"]

    with page.expect_event("dialog"):
        drop(page, "trips.tsv", b"a\n1\n", on="#filter")
    expect(page.locator("#upload")).to_be_hidden()
    assert questions == ["Replace the table trips with trips.tsv?"]
    assert own.get("/tables/trips").json() == table


def test_files_whose_names_are_in_other_scripts_do_not_replace_each_other(own, visit):
    page = live(visit(own.url))
    for file, table in [("売上.csv", "table"), ("経費.csv", "table_2")]:
        drop(page, file, b"a\n1\n")
        expect(page).to_have_url(f"{own.url}/#/tables/{table}")


def test_the_synthetic_table_is_sized_to_the_memory_and_needs_no_more(start, visit):
    with start("--vector-memory", "8MiB") as daemon:
        page = live(visit(daemon.url))
        jobs = []
        page.route("**/compute*", lambda route: jobs.append(route.request) or route.continue_())
        press(page, "Try synthetic data")
        expect_selected(page, np.ones(300_000, int))
        expect(page.locator("#table header").first).to_contain_text("Synthetic data")
        table = daemon.get("/tables/synthetic_flights").json()
        assert table["ttl_seconds"] == 3600
        assert [f"{column['name']} {column['dtype']}" for column in table["columns"]] == [
            *["delay int16", "distance float32", "hour uint8", "carrier int8", "price float32"]
        ]
        frame = pd.DataFrame(daemon.get("/tables/synthetic_flights/rows").json()["columns"])
        shares = frame.carrier.value_counts(normalize=True)
        assert (len(shares), frame.hour.nunique()) == (16, 24)
        assert shares.max() > 5 * shares.min()
        assert frame.price.corr(frame.distance) > 0.5
        assert frame.delay[frame.hour > 18].mean() > frame.delay[frame.hour == 7].mean() + 10

        page.on("dialog", lambda dialog: dialog.accept())
        press(go_to(page, "Explore"), "Delete synthetic_flights")
        expect(page.locator("#tables")).to_contain_text("0 tables")
        # Its columns fill 97% of the memory, which leaves none for a temporary vector.
        fullest = jobs[0].post_data_json | {"inputs": {"rows": 680_000}}
        assert daemon.compute(**fullest).json()["rows"] == 680_000


def test_a_vector_is_a_true_envelope_that_zooms_to_single_values(own, visit):
    values = np.random.default_rng(2).normal(size=1_234_567).astype("float32")
    values[[700_001, 5, 6]] = 50, np.nan, -np.inf
    upload(own, wave=values)
    page = live(visit(own.url))
    page.get_by_role("link", name="wave").click()
    plot = figure(page, "wave")

    def assert_shown(start, stop):
        expect(plot).to_contain_text(f"Elements {start:,} to {stop - 1:,}.")
        texts = plot.get_by_role("slider").evaluate(READ_CELLS)
        for text in texts:
            first, end, *ends = re.fullmatch(
                r"\[([\d,]+):?([\d,]*)\] (?:from|=) (\S+)(?: to (\S+))?", text
            ).groups()
            assert number(first) == start
            run = values[start : int(number(end)) if end else start + 1]
            assert list(np.float32([ends[0], ends[1] or ends[0]])) == [
                np.nanmin(run),
                np.nanmax(run),
            ]
            start += len(run)
        assert start == stop
        return texts

    assert len(assert_shown(0, len(values))) == 1000
    expect(plot).to_contain_text("Left out: 1 NaN")
    assert "566.5,0 " in plot.locator(".band").get_attribute("d")
    drag(plot, 0.5605, 0.5695)
    assert_shown(560 * 1235, 570 * 1235)
    drag(plot, 640.5 / 950, 650.5 / 950)
    assert "[700,001] = 50" in assert_shown(699_920, 700_063)
    press(page, "Zoom in")
    assert_shown(699_973, 700_009)
    page.go_back()
    assert_shown(699_920, 700_063)

    upload(own, wave=np.array([2**60 + 1, 2**60]))
    hasten_refresh(page)
    expect(plot).to_have_attribute("data-stale", "Out of date")
    press(page, "Plot it again")
    expect(plot).to_contain_text(f"lowest {2**60}")
    own.put("cities", "city\nOslo\nLima\n", Content_Type="text/csv")
    page.goto(f"{own.url}/#/vectors/cities")
    expect(page.locator("#vector .gs-alert")).to_contain_text("only numbers can be plotted")


def test_the_manuals_page_links_charts_from_another_origin(start, site, visit, tmp_path):
    with start("--cors-origin", site("friend")) as daemon:
        [html] = code_blocks(read_page("docs/charts.md", daemon), "html")
        assert len(html.splitlines()) < 30
        output_of(transcript(read_page("docs/tables.md", daemon))[0][0], tmp_path)
        daemon.request("PUT", "/tables/flights", (tmp_path / "flights.csv").read_bytes())
        page = visit(f"{site('friend')}/common/")
        page.set_content(html)
        expect(page.locator("output")).to_have_text("Flights: 4")
        press(figure(page, "origin"), "JFK")
        expect(page.locator("output")).to_have_text("Flights: 3")
        frame = pd.read_csv(tmp_path / "flights.csv")
        keep = frame.origin == "JFK"
        assert_drawn(figure(page, "carrier"), frame.carrier, keep, measure="mean", of=frame.delay)
        expect(figure(page, "delay").locator(".gs-body")).to_have_css("height", "200px")
        drag(figure(page, "delay"), 0.4, 0.7)
        expect(page.locator("output")).to_have_text("Flights: 1")
