"""The page, as a person works it."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect


def live(page):
    expect(page.locator("#connection")).to_have_text("Live")
    return page


def hasten_refresh(page):
    """Puts the page's clock on to when it next looks for what others have changed."""
    page.evaluate("""() => {
        const now = performance.now.bind(performance);
        performance.now = () => now() + 3000;
    }""")


def enter_token(page, token):
    page.get_by_label("Token", exact=True).fill(token)
    page.keyboard.press("Enter")


def values_of(page, name):
    return page.get_by_label(f"Values of {name}", exact=True)


def press_run(page):
    page.get_by_role("button", name="Run", exact=True).click()


def add(page, a, b):
    values_of(page, "a").fill(a)
    values_of(page, "b").fill(b)
    press_run(page)


def compute(page, expr):
    """With the inputs k, x and y that the page starts with."""
    page.get_by_role("radio", name="Expression").check()
    page.get_by_role("textbox", name="Expression").fill(expr)
    press_run(page)


def expect_result(page, text):
    expect(page.locator("#result .values")).to_be_visible()
    expect(page.locator("#result .values")).to_have_text(text)


def expect_error(page, text, selected=None):
    expect(page.locator("#job-error")).to_contain_text(text)
    expect(page.locator("#job [aria-invalid]")).to_be_focused()
    expect(page.locator("#result .values")).to_be_hidden()
    if selected is not None:
        script = "field => field.value.slice(field.selectionStart, field.selectionEnd)"
        assert page.locator(":focus").evaluate(script) == selected


def choose_file(page, position, path):
    page.locator(".input [type=file]").nth(position).set_input_files(path)


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    return started.value.path()


def chart(scope, title):
    return scope.locator(f".chart:has(.title:text-is('{title}'))")


def heights(plot):
    """Of the line's points, from 0 at the bottom to 1000 at the top."""
    points = (plot.locator(".line").get_attribute("d") or "").replace("M", " ").split()
    return [1000 - int(point.split(",")[1]) for point in points]


def go_to(page, title):
    page.get_by_role("navigation").get_by_role("link", name=title).click()
    expect(page.locator("nav [aria-current]")).to_have_text(title)
    return page
