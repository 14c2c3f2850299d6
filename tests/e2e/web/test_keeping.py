"""The page, beside data that expires or that outlasts a restart."""

import re

import numpy as np
import pytest
from dashboard import (
    choose_file,
    compute,
    download,
    expect,
    expect_error,
    expect_result,
    live,
    press_run,
)
from harness import wait_until

ON_DEVICE = r"^(CPU|GPU \d+)"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def start_keeping(start, folder):
    return lambda *flags: start("--data-dir", folder, "--sample-interval", "100ms", *flags)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "three.json").write_text("[7, 8, 9]")
    return tmp_path / "three.json"


def listed(daemon):
    return {vector["name"]: vector for vector in daemon.get("/vectors").json()["vectors"]}


def place_of(page, name):
    return page.locator(f"#vectors tr:has(th:text-is('{name}')) td").nth(3)


def refresh(page):
    """The page does this every few seconds, and at once when its mode changes."""
    page.locator("#mode").dispatch_event("change")


def expire(daemon, name):
    """To the page, a deletion is the same as an expiry, which would take an hour."""
    assert listed(daemon)[name]["ttl_seconds"] == 3600
    assert daemon.request("DELETE", f"/vectors/{name}").status == 204


def test_only_what_a_person_keeps_is_written_to_disk(start_keeping, folder, visit, file):
    with start_keeping() as daemon:
        page = live(visit(daemon.url))
        page.get_by_role("radio", name="Expression").check()
        choose_file(page, 1, file)
        compute(page, "arange(2e6) + sum(x)")
        expect_result(page, re.compile("= 24, 44,"))
        [borrowed] = listed(daemon).keys() - {"x"}
        assert [vector["ttl_seconds"] for vector in listed(daemon).values()] == [3600, 3600]
        assert not list(folder.rglob("*.npy"))
        for name in "x", borrowed:
            expect(place_of(page, name)).to_have_text(re.compile(f"{ON_DEVICE}, temporary$"))
        for language in "curl", "Python", "JavaScript":
            page.get_by_role("radio", name=language).check()
            assert len(re.findall(r"ttl\W+1h", page.locator("#result pre").text_content())) == 2

        page.on("dialog", lambda dialog: dialog.accept())
        for name in borrowed, "x":
            page.get_by_label("Keep as").fill(name)
            compute(page, name)
            expect(place_of(page, name)).to_have_text(re.compile(f"{ON_DEVICE}$"))
        choose_file(page, 1, file)
        expect(page.locator(".file span").nth(1)).to_have_text(re.compile("resident as x$"))
        assert [vector["durable"] for vector in listed(daemon).values()] == [True, True]


def test_an_expired_result_or_file_gives_no_other_numbers(start_keeping, visit, file):
    with start_keeping() as daemon:
        page = live(visit(daemon.url))
        page.get_by_role("radio", name="Expression").check()
        choose_file(page, 1, file)
        compute(page, "arange(2e6) + sum(x)")
        expect_result(page, re.compile("= 24, 44,"))
        [borrowed] = listed(daemon).keys() - {"x"}
        expire(daemon, borrowed)
        page.get_by_role("button", name=".npy").click()
        expect(page.locator("#result .error")).to_contain_text(f"{borrowed} has expired")
        refresh(page)
        expect(page.locator(".outdated")).to_contain_text(f"{borrowed} has expired")
        press_run(page)
        np.testing.assert_array_equal(np.load(download(page, ".npy")), np.arange(2e6) + 24)

        expire(daemon, "x")
        press_run(page)
        expect_error(page, "x no longer holds three.json: it was deleted or expired")


def test_an_open_page_does_not_keep_a_vector_from_expiring(start_keeping, visit):
    with start_keeping() as daemon:
        page = live(visit(daemon.url))
        daemon.put("a", "[1]", "?ttl=500ms")
        # Each refresh asks for the version of the vector that has an input's name.
        wait_until(lambda: refresh(page) or not listed(daemon))


def test_a_restart_outdates_only_what_it_lost(start_keeping, visit, file):
    with start_keeping() as daemon:
        daemon.put("v", "[1, 2]")
        page = live(visit(daemon.url))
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
        assert not listed(daemon)["v"]["loaded"]

        daemon.put("v", "[5, 6]")
        refresh(page)
        expect(page.locator(".outdated")).to_contain_text("v has been replaced")
        page.get_by_role("radio", name="Add two vectors").check()
        press_run(page)
        expect_error(page, "a no longer holds three.json")
