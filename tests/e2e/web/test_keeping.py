"""The page, beside data that expires or that outlasts a restart."""

import re

import numpy as np
import pytest
from dashboard import (
    choose_file,
    compute,
    download,
    expect,
    expect_result,
    live,
    press_run,
)
from harness import wait_until
from kept import value_folders, vectors_of

ON_DEVICE = r"^(CPU|GPU \d+)"


@pytest.fixture
def start_keeping(start_kept):
    return lambda *flags: start_kept("--sample-interval", "100ms", *flags)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "three.json").write_text("[7, 8, 9]")
    return tmp_path / "three.json"


def place_of(page, name):
    return page.locator(f"#vectors tr:has(th a:text-is('{name}')) td").nth(3)


def refresh(page):
    """The page does this every few seconds, and at once when its mode changes."""
    page.locator("#mode").dispatch_event("change")


def expire(daemon, name):
    """To the page, a deletion is the same as an expiry, which would take an hour."""
    assert vectors_of(daemon)[name]["ttl_seconds"] == 3600
    assert daemon.request("DELETE", f"/vectors/{name}").status == 204


def show_long_result(daemon, visit, file):
    """Gives the page, and the name under which it has stored the result."""
    page = live(visit(f"{daemon.url}/#/workbench"))
    page.get_by_role("radio", name="Expression").check()
    choose_file(page, 1, file)
    compute(page, "arange(2e6) + sum(x)")
    expect_result(page, re.compile("= 24, 44,"))
    [borrowed] = vectors_of(daemon).keys() - {"x"}
    return page, borrowed


def test_only_what_a_person_keeps_is_written_to_disk(start_keeping, data, visit, file):
    with start_keeping() as daemon:
        page, borrowed = show_long_result(daemon, visit, file)
        assert [each.get("ttl_seconds") for each in vectors_of(daemon).values()] == [3600, None]
        assert len(value_folders(data)) == 1
        expect(place_of(page, borrowed)).to_have_text(re.compile(f"{ON_DEVICE}, temporary$"))
        for language in "curl", "Python", "JavaScript":
            page.get_by_role("radio", name=language).check()
            assert len(re.findall(r"ttl\W+1h", page.locator("#result pre").text_content())) == 1

        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_label("Keep as").fill(borrowed)
        compute(page, borrowed)
        expect(place_of(page, borrowed)).to_have_text(re.compile(f"{ON_DEVICE}$"))
        assert [vector["durable"] for vector in vectors_of(daemon).values()] == [True, True]


def test_an_expired_result_gives_no_other_numbers(start_keeping, visit, file):
    with start_keeping() as daemon:
        page, borrowed = show_long_result(daemon, visit, file)
        expire(daemon, borrowed)
        page.get_by_role("button", name=".npy").click()
        expect(page.locator("#result .error")).to_contain_text(f"{borrowed} has expired")
        refresh(page)
        expect(page.locator(".outdated")).to_contain_text(f"{borrowed} has expired")
        press_run(page)
        np.testing.assert_array_equal(np.load(download(page, ".npy")), np.arange(2e6) + 24)


def test_an_open_page_does_not_keep_a_vector_from_expiring(start_keeping, visit):
    with start_keeping() as daemon:
        page = live(visit(f"{daemon.url}/#/workbench"))
        daemon.put("a", "[1]", "?ttl=500ms")
        # Each refresh asks for the version of the vector that has an input's name.
        wait_until(lambda: refresh(page) or not vectors_of(daemon))


def test_a_restart_outdates_nothing_that_is_kept(start_keeping, visit, file):
    with start_keeping() as daemon:
        daemon.put("v", "[1, 2]")
        page = live(visit(f"{daemon.url}/#/workbench"))
        choose_file(page, 0, file)
        expect(page.locator(".file").first).to_contain_text("resident as a")
        page.get_by_label("Keep as").fill("big")
        compute(page, "arange(1100000) + sum(v)")
        expect_result(page, re.compile("= 3, 14,"))
    expect(page.locator("#connection")).to_have_text("Reconnecting")

    with start_keeping("--listen", f"127.0.0.1:{daemon.address[1]}") as daemon:
        refresh(page)
        expect(place_of(page, "big")).to_have_text("on disk, not loaded")
        with page.expect_response(lambda reply: reply.url.endswith("/vectors/v")):
            refresh(page)
        np.testing.assert_array_equal(np.load(download(page, ".npy")), np.arange(1100000) + 3)
        refresh(page)
        expect(place_of(page, "big")).to_have_text(re.compile(f"{ON_DEVICE}$"))
        expect(page.locator(".outdated")).to_be_hidden()
        assert not vectors_of(daemon)["v"]["loaded"]

        daemon.put("v", "[5, 6]")
        refresh(page)
        expect(page.locator(".outdated")).to_contain_text("v has been replaced")
        page.get_by_role("radio", name="Add two vectors").check()
        page.locator(".input textarea").nth(1).fill("10")
        press_run(page)
        expect_result(page, re.compile("17, 18, 19"))
