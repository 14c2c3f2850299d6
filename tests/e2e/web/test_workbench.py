"""Jobs from the page."""

import json
import math
import re
import sys

import numpy as np
import pytest
from dashboard import (
    add,
    choose_file,
    compute,
    download,
    enter_token,
    expect,
    expect_error,
    expect_result,
    heights,
    live,
    press_run,
    values_of,
)
from harness import ROOT, TOKEN, run, wait_until
from vectors import download as fetch


@pytest.fixture
def page(own, visit):
    return live(visit(f"{own.url}/#/workbench"))


def residents(daemon, **headers):
    return [vector["name"] for vector in daemon.get("/vectors", **headers).json()["vectors"]]


def test_a_job_by_keyboard_alone(page):
    for key in ["Tab", "Enter", *["Tab"] * (page.locator("#examples button").count() + 3)]:
        page.keyboard.press(key)
    expect(values_of(page, "a")).to_be_focused()
    page.keyboard.press("Control+a")
    page.keyboard.type("0 4 1")
    page.keyboard.press("Control+Enter")
    expect_result(page, "0.1, 4.2, 1.3")
    assert heights(page.locator(".graph"))[::2] == [0, 1000, 293]
    stages = ["decode", "queue", "run", "encode", "network and browser"]
    expect(page.locator(".stages dt")).to_have_text(stages)
    assert np.load(download(page, ".npy")).tolist() == [0.1, 4.2, 1.3]
    assert download(page, ".csv").read_text() == "0.1\n4.2\n1.3\n"


def test_no_digit_is_lost_or_made_up(page):
    for dtype, a, b, shown in [
        ("int64", "9007199254740993, -1", "2, 1", "9007199254740995, 0"),
        ("int64", "1234567890123456800", "0", "1234567890123456800"),
        ("int32", "2147483647", "1", "-2147483648"),
        ("float32", "0.1, 16777216", "0, 1", "0.1, 16777216"),
        ("uint64", "18446744073709551614, 1", "1, 1", "18446744073709551615, 2"),
        ("uint8", "250, 1", "10", "4, 11"),
        ("float16", "0.1, 65504, 6e-8", "0", "0.1, 65504, 6e-8"),
        ("float64", "-0, nan, 1e308, 1", "-0, 1, 1e308, 1", "-0, NaN, Infinity, 2"),
    ]:
        page.get_by_label("Type").select_option(dtype)
        add(page, a, b)
        expect_result(page, shown)
        saved = np.load(download(page, ".npy"))
        assert saved.dtype == dtype
        np.testing.assert_array_equal(saved, np.array(shown.split(", "), dtype))
    expect(page.locator(".caption")).to_contain_text("2 NaN or infinite values")


def test_errors_point_at_their_place(page):
    add(page, "1\n2\n3", "Price\n1\n2,5\n3")
    expect_error(page, "Line 3: “2,5” is ambiguous", "2,5")
    add(page, "1, 2", "1, 2, 3")
    expect_error(page, "a has 2 elements and b has 3")
    add(page, "", "1")
    expect_error(page, "a is empty")
    page.get_by_label("Type").select_option("int32")
    add(page, "1, 2, 3", "4, 5.5, 6")
    expect_error(page, "b[1]", "5.5")
    page.get_by_label("Type").select_option("float32")
    compute(page, "k*x + $")
    expect_error(page, "Column 7", "$")
    assert page.locator("#caret").text_content() == "k*x + $\n      ^"
    compute(page, "`é😀` + $")
    expect_error(page, "Column 8", "$")
    compute(page, "`x`[1:][9]")
    expect_error(page, "Column 8", "[")
    values_of(page, "y").fill("1, 2, 3, 4, 1e39, 6")
    compute(page, "k*x + y")
    expect_error(page, "y[4]", "1e39")
    page.get_by_label("Name of the input").nth(2).fill("x")
    press_run(page)
    expect_error(page, "Two inputs are named x")
    page.get_by_label("Remove the input").nth(2).click()
    compute(page, "k*x")
    expect_result(page, "7.5, 2.5, 10, 2.5, 12.5, 22.5")
    expect(page.locator("#job-error")).to_be_hidden()


def test_the_help_and_the_dtypes_are_the_daemons(own, page):
    language = own.get("/functions").json()
    dtypes = [each["name"] for each in language["dtypes"]]
    expect(page.locator("[name=dtype] option")).to_have_text(["automatic", *dtypes])
    signatures = page.locator("#reference dt").all_text_contents()
    assert {each["signature"] for each in language["functions"]} <= {*signatures}


def test_files_of_different_dtypes_and_results_that_numpy_lacks(page, tmp_path):
    np.save(tmp_path / "x.npy", np.uint8([200, 3, 90]))
    np.save(tmp_path / "y.npy", np.float16([0.1, 4, 100]))
    page.get_by_role("radio", name="Expression").check()
    choose_file(page, 1, tmp_path / "x.npy")
    choose_file(page, 2, tmp_path / "y.npy")
    compute(page, "x > y")
    expect_result(page, "true, false, false")
    assert np.load(download(page, ".npy")).tolist() == [True, False, False]
    assert download(page, ".csv").read_text() == "true\nfalse\nfalse\n"

    values_of(page, "k").fill("true, false, true")
    compute(page, "bfloat16(y[k])")
    expect_result(page, "0.1, 100")
    assert np.load(download(page, ".npy as float32")).tolist() == [0.10009765625, 100]
    page.get_by_role("radio", name="Python").check()
    expect(page.locator("#result pre")).to_contain_text('"k": [True, False, True]')


def test_every_example_runs(page):
    for example in page.locator("#examples button").all():
        example.click()
        expect(page.locator("#result .values")).to_be_visible()
    expect(example).to_contain_text("100 million")
    assert float(page.locator("#result .values").inner_text()) == pytest.approx(math.pi, abs=1e-3)


@pytest.mark.parametrize("flags", [[], ["--max-memory", "4MiB"]])
def test_a_large_result_is_plotted_from_a_slice_and_then_freed(start, visit, flags):
    with start(*flags) as daemon:
        page = live(visit(f"{daemon.url}/#/workbench"))
        compute(page, "arange(2e6)")
        expect_result(page, re.compile(r"^\[::20\] = 0, 20, 40,"))
        expect(page.locator(".caption")).to_contain_text("slice: one value in every 20")
        assert len(residents(daemon)) == 1
        if flags:
            page.get_by_role("button", name=".npy").click()
            expect(page.locator("#result .error")).to_contain_text("max-memory")
            page.goto("about:blank")
        else:
            np.testing.assert_array_equal(np.load(download(page, ".npy")), np.arange(2e6))
            compute(page, "1 + 1")
        wait_until(lambda: not residents(daemon))


def test_files_become_resident_vectors_that_can_be_deleted(own, page, tmp_path):
    big = np.arange(3_000_000, dtype="float64")
    np.save(tmp_path / "big.npy", big)
    watch = """bar => new MutationObserver(() => (window.most = bar.value))
        .observe(bar, {attributeFilter: ["value"]})"""
    page.get_by_label("Upload").first.evaluate(watch)
    choose_file(page, 0, tmp_path / "big.npy")
    expect(page.locator(".file").first).to_contain_text("3,000,000 float64 values, resident as a")
    assert page.evaluate("window.most") == 1
    np.testing.assert_array_equal(fetch(own, "a"), big)

    dropped = page.evaluate_handle("""() => {
        const dropped = new DataTransfer();
        dropped.items.add(new File(["[1, 2]"], "small.json", {type: "application/json"}));
        return dropped;
    }""")
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.locator(".input").first.dispatch_event("drop", {"dataTransfer": dropped})
    expect(values_of(page, "a")).to_be_visible()
    assert len(fetch(own, "a")) == len(big)
    page.once("dialog", lambda dialog: dialog.accept())
    page.locator(".input").first.dispatch_event("drop", {"dataTransfer": dropped})
    (tmp_path / "column.csv").write_bytes(b"\xef\xbb\xbfPrice\r\n10\r\n20\r\n")
    choose_file(page, 1, tmp_path / "column.csv")
    page.get_by_label("Keep as").fill("total")
    press_run(page)
    expect_result(page, "11, 22")

    expect(page.locator("#vectors tbody th")).to_have_text(["a", "total"])
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete a").click()
    expect(page.locator("#vectors tbody th")).to_have_text(["total"])
    assert residents(own) == ["total"]


def test_a_bad_file_gets_the_cause(start, visit, tmp_path):
    np.save(tmp_path / "large.npy", np.zeros(2**22))
    (tmp_path / "nested.json").write_text("[1, [2]]")
    (tmp_path / "long.csv").write_text("1\n" * 1_000_001)
    with start("--vector-memory", "1MiB") as daemon:
        page = live(visit(f"{daemon.url}/#/workbench"))
        for name, cause in [
            ("large.npy", "vector-memory"),
            ("nested.json", "flat"),
            ("long.csv", "2 MB"),
        ]:
            choose_file(page, 0, tmp_path / name)
            expect_error(page, re.compile(f"^{name}: .*{cause}"))


def test_a_run_that_waits_for_a_file_never_falls_back_on_the_text(page, tmp_path):
    (tmp_path / "nested.json").write_text("[1, [2]]")
    held = []
    page.route("**/vectors/a", lambda route: held.append(route))
    choose_file(page, 0, tmp_path / "nested.json")
    press_run(page)
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#result .empty")).to_have_text("Cancelled.")
    press_run(page)
    wait_until(lambda: page.title() and held)[0].continue_()
    expect(page.locator("#result .empty")).to_have_text("No result.")
    expect_error(page, "nested.json")


def test_a_file_that_no_longer_fits_or_is_gone(own, page, tmp_path):
    (tmp_path / "two.json").write_text("[1, 2]")
    choose_file(page, 0, tmp_path / "two.json")
    press_run(page)
    expect_error(page, re.compile("^. joins vectors"))
    own.put("a", "[7, 8, 9]")
    press_run(page)
    expect_error(page, "a no longer holds two.json")


def test_keeping_a_result_asks_before_it_replaces_anothers_vector(own, page):
    own.put("total", "[7]")
    page.get_by_label("Keep as").fill("total")
    page.once("dialog", lambda dialog: dialog.dismiss())
    press_run(page)
    expect(page.locator("#result .empty")).to_have_text("No result.")
    assert fetch(own, "total").tolist() == [7]
    page.once("dialog", lambda dialog: dialog.accept())
    press_run(page)
    expect_result(page, "1.1, 2.2, 3.3")
    add(page, "1", "2")
    expect_result(page, "3")


def test_a_cancelled_job_neither_shows_nor_keeps_its_result(own, page):
    held = []

    def hold_the_first_store(route):
        is_store = "store" in route.request.post_data_json
        held.append(route) if is_store and not held else route.continue_()

    page.route("**/compute", hold_the_first_store)
    compute(page, "-arange(2e6)")
    wait_until(lambda: page.title() and held)
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#result .empty")).to_have_text("Cancelled.")
    compute(page, "arange(2e6)")
    expect_result(page, re.compile("= 0, 20, 40,"))
    with page.expect_response(lambda reply: reply.request.method == "DELETE"):
        held[0].continue_()
    assert len(residents(own)) == 1
    np.testing.assert_array_equal(np.load(download(page, ".npy")), np.arange(2e6))


def test_on_a_phone_the_error_and_the_result_come_into_view(daemon, visit):
    page = live(visit(f"{daemon.url}/#/workbench", viewport={"width": 375, "height": 600}))
    page.get_by_role("button", name="Scale and shift").click()
    expect(page.locator("#result .values")).to_be_in_viewport()
    values_of(page, "k").fill("2,5")
    press_run(page)
    expect(page.locator("#job-error")).to_be_in_viewport()
    expect(values_of(page, "k")).to_be_in_viewport()


@pytest.mark.parametrize("kind", ["long add", "file and slice"])
def test_the_code_to_copy_runs_the_same_job(start, visit, tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    file = tmp_path / "it's [1] #.npy"
    np.save(file, np.arange(1_100_000, dtype="int32"))
    with start(GPUSERVE_TOKEN=TOKEN) as daemon:
        page = visit(f"{daemon.url}/#/workbench", permissions=["clipboard-read", "clipboard-write"])
        enter_token(page, TOKEN)
        live(page).get_by_label("Type").select_option("int32")
        if kind == "file and slice":
            page.get_by_role("radio", name="Expression").check()
            choose_file(page, 1, file)
            values_of(page, "k").fill("3")
            compute(page, "k*x")
            expected = list(range(0, 3_300_000, 33))
        else:
            count = 20_000
            column = "\n".join(map(str, range(count)))
            for name in "ab":
                values_of(page, name).evaluate("(field, text) => { field.value = text; }", column)
            press_run(page)
            expected = list(range(0, 2 * count, 2))

        def copy(language):
            page.get_by_role("radio", name=language).check()
            page.get_by_role("button", name="Copy").click()
            code = page.evaluate("navigator.clipboard.readText()")
            assert "s3cret" not in code
            for name in residents(daemon, Authorization=f"Bearer {TOKEN}"):
                daemon.request("DELETE", f"/vectors/{name}", Authorization=f"Bearer {TOKEN}")
            return code

        (tmp_path / "copied").write_text(copy("curl"))
        printed = run("bash", "copied", GPUSERVE_TOKEN=TOKEN, no_proxy="*").stdout
        reply = json.loads(printed.splitlines()[-1])
        assert (reply["dtype"], reply["result"]) == ("int32", expected)

        (tmp_path / "copied").write_text(
            f"{copy('Python')}\nimport numpy\nnumpy.save('result', result)"
        )
        ran = run(
            sys.executable, "copied", GPUSERVE_TOKEN=TOKEN, PYTHONPATH=ROOT / "clients/python"
        )
        assert ran.returncode == 0, ran.stderr
        np.testing.assert_array_equal(np.load("result.npy"), np.int32(expected), strict=True)

        code, other = copy("JavaScript"), page.context.new_page()
        other.route("**/*.npy", lambda route: route.fulfill(path=file))
        other.on("dialog", lambda dialog: dialog.accept(TOKEN))
        other.goto(f"{daemon.url}/healthz")
        with other.expect_console_message(lambda said: said.type == "log") as logged:
            other.add_script_tag(content=code, type="module")
        printed = logged.value.args[0].evaluate("values => `${values.constructor.name} ${values}`")
        assert printed == f"Int32Array {','.join(map(str, expected))}"
