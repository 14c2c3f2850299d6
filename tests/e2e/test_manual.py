"""The README's curl lines, and the manual's links."""

import re

import pytest
from harness import ROOT, run

README = (ROOT / "README.md").read_text()
EXAMPLES = re.findall(r"^\$ (curl .*)\n((?s:.*?))\n+(?=\$ |```)", README, re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def labels(table):
    """Its wording without the values, which are this machine's own."""
    summary, _, devices = table.partition("\n\n")
    return [line[:16] for line in summary.splitlines()[:4]], devices.partition("\n")[0].split()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_curl_line_is_among_the_examples():
    assert len(EXAMPLES) == README.count("$ curl") == 3


@pytest.mark.parametrize(("line", "shown"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_a_curl_line_prints_what_the_readme_shows(daemon, backend, line, shown):
    printed = run("sh", "-c", line.replace("localhost:8080", daemon.url)).stdout
    if shown.startswith("{"):
        on_cpu = shown.replace('"cuda","device":0', '"cpu","device":null')
        assert printed.strip() == (shown if backend == "cuda" else on_cpu)
    elif daemon.get("/devices").json()["count"]:
        assert labels(printed) == labels(shown)
    else:
        assert labels(printed)[0] == labels(shown)[0]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((docs/.*?)\)", README, re.MULTILINE)
    assert sorted(ROOT / path for path in listed) == PAGES[1:]
