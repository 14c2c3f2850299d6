import functools
import http.server
import os
import shutil
import threading

import pytest
from harness import PATIENCE_SECONDS, ROOT

# Names under .test are pages of another origin, on this machine. No other name resolves.
HOSTS = "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
# The shell comes first, since it opens a page in a third of the time.
PROGRAMS = ["chromium-headless-shell", "chromium", "google-chrome"]


@pytest.fixture(scope="session")
def browser():
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium")
    api = pytest.importorskip("playwright.sync_api")
    api.expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[HOSTS, "--no-proxy-server"])


@pytest.fixture
def visit(browser):
    """Opens a page. An uncaught exception, or a breach of its policy, fails the test."""
    contexts, faults = [], []

    def open_page(url, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="module")
def site():
    """Another origin, with its own copy of the module."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=ROOT / "web")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield lambda name: f"http://{name}.test:{server.server_port}"
        server.shutdown()


@pytest.fixture
def own(start):
    with start("--timeout", "1h", "--sample-interval", "200ms") as daemon:
        yield daemon


@pytest.fixture
def flights(own, visit):
    """The explorer, open at the table of `exploring.FLIGHTS`."""
    exploring = pytest.importorskip("exploring")
    exploring.put_table(own, "flights", exploring.FLIGHTS)
    return exploring.settled(visit(exploring.address(own, "flights")))
