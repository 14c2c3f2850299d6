"""The workbench shows no wrong number without saying so."""

import numpy as np
import pytest
from dashboard import (
    add,
    choose_file,
    compute,
    download,
    expect,
    expect_error,
    expect_result,
    hasten_refresh,
    heights,
    live,
    press_run,
    values_of,
)
from harness import run, wait_until


@pytest.fixture
def page(own, visit):
    return live(visit(f"{own.url}/#/workbench"))


def hold_next(page, url):
    """Gives a function that waits for the request, and returns its route."""
    held = []
    page.route(url, lambda route: route.continue_() if held else held.append(route))
    return lambda: wait_until(lambda: page.title() and held)[0]


def expect_extremes(page, lowest, highest):
    expect(page.locator(".graph .bottom")).to_have_text(lowest)
    expect(page.locator(".graph .top")).to_have_text(highest)


def test_a_resident_vector_goes_before_an_examples_input(own, page):
    own.put("x", "[100, 200]")
    compute(page, "k*x")
    expect_result(page, "250, 500")
    origins = "Read k from the example, the resident x (2 float64 values)."
    expect(page.locator(".origins")).to_have_text(origins)
    own.request("DELETE", "/vectors/x")
    press_run(page)
    expect_error(page, "x", "x")

    own.put("a", "[10, 20, 30]")
    page.get_by_role("radio", name="Add two vectors").check()
    press_run(page)
    expect_result(page, "10.1, 20.2, 30.3")


def test_numbers_that_were_asked_for_go_first_with_a_warning(own, page):
    own.put("x", "[100, 200]")
    own.put("pi", "[3]")
    warnings = page.locator("#result .warnings")
    page.get_by_role("button", name="Scale and shift").click()
    expect_result(page, "17.5, 22.5, 40, 22.5, 22.5, 22.5")
    expect(warnings).to_have_text("The job read x from the example, not the resident x.")
    compute(page, "x")
    expect_result(page, "100, 200")
    expect(warnings).to_be_hidden()
    values_of(page, "x").fill("1, 2")
    compute(page, "x * floor(pi)")
    expect_result(page, "3, 6")
    expect(warnings).to_contain_text("x as typed, not the resident x.")
    expect(warnings).to_contain_text("not the resident pi.")


def test_no_run_falls_back_on_other_numbers_when_a_file_is_gone_or_bad(own, page, tmp_path):
    (tmp_path / "three.json").write_text("[7, 8, 9]")
    (tmp_path / "empty.csv").write_text("")
    values_of(page, "a").fill("4, 5, 6")
    choose_file(page, 0, tmp_path / "three.json")
    press_run(page)
    expect_result(page, "7.1, 8.2, 9.3")
    own.request("DELETE", "/vectors/a")
    for _ in range(2):
        press_run(page)
        expect(page.locator("#result .empty")).to_have_text("No result.")
        expect_error(page, "a no longer holds three.json: it was deleted")
    choose_file(page, 0, tmp_path / "empty.csv")
    expect_error(page, "empty.csv: The file is empty.")
    press_run(page)
    expect_error(page, "empty.csv could not be used.")
    add(page, "1, 1, 1", "1, 2, 3")
    expect_result(page, "2, 3, 4")


def test_the_extremes_are_those_of_the_whole_result(own, page):
    spiky = np.zeros(1_100_000, "float32")
    spiky[[1, 2, 11]] = 0.7, -0.3, 0.1  # of these, the slice has only the last
    own.put("v", spiky.tobytes(), "?dtype=float32", Content_Type="application/octet-stream")
    compute(page, "v")
    expect_extremes(page, "lowest -0.3", "highest 0.7")
    assert set(heights(page.locator(".graph"))) == {300, 400}
    expect(page.locator(".caption")).to_contain_text("The slice only spans 0 to 0.1.")
    expect(page.get_by_role("button", name=".csv")).to_be_hidden()

    spiky[[3, 4, 5]] = np.nan, np.inf, -np.inf
    own.put("v", spiky.tobytes(), "?dtype=float32", Content_Type="application/octet-stream")
    press_run(page)
    expect_extremes(page, "lowest finite -0.3", "highest finite 0.7")
    expect(page.locator(".caption")).to_contain_text("plot: 3 NaN or infinite values.")
    np.testing.assert_array_equal(np.load(download(page, ".npy")), spiky)

    compute(page, "bfloat16(v)")
    expect(page.locator("#result .facts")).to_contain_text("bfloat16")
    expect_extremes(page, "lowest finite -0.3", "highest finite 0.7")
    np.testing.assert_allclose(np.load(download(page, ".npy")), spiky, rtol=2**-8)
    compute(page, "isinf(v)")
    expect_extremes(page, "lowest false", "highest true")

    page.route(
        "**/compute",
        lambda route: route.abort() if "min(" in route.request.post_data else route.continue_(),
    )
    compute(page, "v")
    expect_extremes(page, "lowest in the slice 0", "highest in the slice 0.1")


def test_long_integers_are_exact_or_come_with_a_warning(page):
    page.get_by_label("Type").select_option("int64")
    compute(page, "arange(1100000) + 2**60")
    expect_extremes(page, f"lowest {2**60}", f"highest {2**60 + 1_099_999}")
    compute(page, "arange(3) + 2**60")
    expect_extremes(page, f"lowest {2**60}", f"highest {2**60 + 2}")
    assert heights(page.locator(".graph"))[::2] == [0, 500, 1000]

    page.get_by_role("radio", name="Add two vectors").check()
    for dtype, typed, rounded, shown in [
        ("float64", 2**60 + 1, 2**60, "1.152921504606847e+18"),
        ("float32", 123456789, 123456792, "1.2345679e+8"),
        ("bfloat16", 1001, 1000, "1000"),
    ]:
        page.get_by_label("Type").select_option(dtype)
        add(page, str(typed), "0")
        expect_result(page, shown)
        warning = f"a has {typed}, which {dtype} rounds to {rounded}."
        expect(page.locator("#result .warnings")).to_contain_text(warning)


def test_a_result_says_when_it_is_out_of_date(own, page):
    outdated = page.locator(".outdated")
    own.put("v", "[1, 2]")
    compute(page, "sum(v)")
    expect_result(page, "3")
    expect(outdated).to_be_hidden()
    page.get_by_label("Type").select_option("float64")
    expect(outdated).to_contain_text("The form has changed")
    press_run(page)
    expect_result(page, "3")
    expect(outdated).to_be_hidden()
    own.put("v", "[5, 6]")
    hasten_refresh(page)
    expect(outdated).to_contain_text("The resident v has been replaced or deleted")


def test_a_replacement_of_the_same_length_is_not_taken_for_a_file_or_result(own, page, tmp_path):
    (tmp_path / "three.json").write_text("[7, 8, 9]")
    choose_file(page, 0, tmp_path / "three.json")
    expect(page.locator(".file").first).to_contain_text("resident as a")
    held = hold_next(page, "**/compute")
    press_run(page)
    job = held()
    own.put("a", "[1, 1, 1]")
    job.continue_()
    expect_error(page, "a no longer holds three.json: it was replaced.")

    page.get_by_label("Keep as").fill("big")
    compute(page, "arange(1100000)")
    expect(page.locator("#result .values")).to_be_visible()
    own.compute("-arange(1100000)", store="big")
    page.get_by_role("button", name=".npy").click()
    expect(page.locator("#result .error")).to_contain_text("big has been replaced")


def test_the_page_replaces_only_the_version_that_it_asked_about(own, page):
    page.get_by_label("Keep as").fill("total")
    page.on("dialog", lambda dialog: dialog.accept())
    for theirs in [7], [8]:  # first the name is free, and then it is taken
        held = hold_next(page, "**/compute")
        press_run(page)
        job = held()
        own.put("total", str(theirs))
        job.continue_()
        expect(page.locator("#job-error")).to_contain_text("another request changed total")
        assert own.get("/vectors/total").json()["result"] == theirs


def test_the_daemons_warnings_show_as_text(own, page, tmp_path):
    page.get_by_label("Keep as").fill("pi")
    press_run(page)
    expect(page.locator("#result .warnings")).to_be_visible()
    expect(page.locator("#result .warnings")).to_have_text(own.put("pi", "[1]").json()["warnings"])

    def amend_replies(url, **fields):
        def amend(route):
            reply = route.fetch()
            is_write = route.request.method != "HEAD"
            route.fulfill(response=reply, json=reply.json() | fields if is_write else None)

        page.route(url, amend)

    (tmp_path / "three.json").write_text("[7, 8, 9]")
    amend_replies("**/vectors/a", warnings=["<b>Odd</b> file."])
    choose_file(page, 0, tmp_path / "three.json")
    expect(page.locator(".input .warning").first).to_have_text("<b>Odd</b> file.")
    amend_replies("**/compute", stored=False, warnings=["A <b>later</b> write came first."])
    page.get_by_label("Keep as").fill("total")
    press_run(page)
    expect(page.locator("#job-error")).to_have_text("A <b>later</b> write came first.")
    expect(page.locator("#result .values")).to_be_hidden()


def test_a_vector_beyond_the_list_is_still_found(own, visit):
    for name in [*(f"v{index:03}" for index in range(500)), "x1", "x"]:
        own.put(name, "[100, 200]")
    page = live(visit(f"{own.url}/#/workbench"))
    expect(page.locator("#vectors .facts")).to_contain_text("The first 500 vectors")
    expect(page.locator("#vectors tbody tr")).to_have_count(500)
    compute(page, "k*x")
    expect_result(page, "250, 500")
    page.get_by_label("Start of a name").fill("x")
    expect(page.locator("#vectors tbody th")).to_have_text(["x", "x1"])
    fetched = page.evaluate("performance.getEntriesByType('resource').map(({name}) => name)")
    lists = [url for url in fetched if url.split("?")[0].endswith("/vectors")]
    assert {url.split("limit=")[-1] for url in lists} == {"1", "500"}


def test_copied_curl_stops_when_its_upload_fails(own, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "three.json").write_text("[7, 8, 9]")
    choose_file(page, 0, tmp_path / "three.json")
    press_run(page)
    expect_result(page, "7.1, 8.2, 9.3")
    (tmp_path / "three.json").write_text("[1, [2]]")
    copied = run("bash", "-c", page.locator("#result pre").text_content(), no_proxy="*")
    assert copied.returncode != 0
    assert "invalid_element" in copied.stdout
    assert "7.1" not in copied.stdout
