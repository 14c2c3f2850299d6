"""The manual's examples, figures, tables and links. web/test_tutorial.py runs the tutorial."""

import importlib
import json
import re

import pytest
from harness import ROOT
from manual import PAGES, as_on, code_blocks, output_of, read_page, table_rows, transcript
from reference import EVERY_DTYPE, MOST_ULPS

COMPUTE = (ROOT / "docs/compute.md").read_text()
ANALYTICS = (ROOT / "docs/analytics.md").read_text()
TABLES = (ROOT / "docs/tables.md").read_text()
REFERENCE = "Signature | Meaning | Example | Result"

each_reference = pytest.mark.parametrize("text", [COMPUTE, ANALYTICS], ids=["compute", "analytics"])


def inputs_of(text):
    (inputs,) = map(json.loads, code_blocks(text, "json"))
    return inputs


def labels(table):
    """Its wording without the values, which are this machine's own."""
    summary, _, devices = table.partition("\n\n")
    return [line[:16] for line in summary.splitlines()[:4]], devices.partition("\n")[0].split()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "name",
    [
        "README.md",
        *(
            f"docs/{name}.md"
            for name in ["api", "vectors", "compute", "analytics", "charts", "tables"]
        ),
    ],
)
def test_commands_print_what_the_page_shows(start, backend, tmp_path, name):
    with start() as daemon:
        for line, shown in transcript(read_page(name, daemon)):
            printed = output_of(line, tmp_path)
            if "/devices?format=text" not in line:
                assert printed == as_on(backend, shown), line
            elif daemon.get("/devices").json()["count"]:
                assert labels(printed) == labels(shown)
            else:
                assert labels(printed)[0] == labels(shown)[0]


@each_reference
def test_each_functions_example_gives_its_result(daemon, text):
    for _, _, expr, shown in table_rows(text, REFERENCE):
        expected = json.loads(shown.removeprefix("≈ "))
        result = daemon.compute(expr, inputs=inputs_of(text)).json().get("result")
        assert result == (pytest.approx(expected, abs=0.0005) if "≈" in shown else expected), expr


@each_reference
def test_each_example_of_a_rule_gives_its_result_and_dtype(daemon, text):
    for expr, shown, dtype in table_rows(text, "Example | Result | Dtype"):
        reply = daemon.compute(expr, inputs=inputs_of(text)).json()
        assert (reply.get("result"), reply.get("dtype")) == (json.loads(shown), dtype), expr


def test_each_example_on_a_table_gives_its_result(start, tmp_path):
    with start() as daemon:
        for line, _ in transcript(read_page("docs/tables.md", daemon))[:2]:
            output_of(line, tmp_path)
        for _, _, expr, shown in table_rows(TABLES, REFERENCE):
            assert daemon.compute(expr, table="flights").json()["result"] == json.loads(shown), expr
        for expr, shown, dtype in table_rows(TABLES, "Expression | Result | Dtype"):
            reply = daemon.compute(expr, table="flights").json()
            assert (reply["result"], reply["dtype"]) == (json.loads(shown), dtype), expr


def test_the_reference_has_every_function_and_dtype(daemon):
    served, rows = (
        daemon.get("/functions").json(),
        table_rows(COMPUTE + ANALYTICS + TABLES, REFERENCE),
    )
    assert {row[0] for row in rows} == {each["signature"] for each in served["functions"]}
    for signature, _, expr, _ in rows:
        call = signature[: signature.find("(") + 1]
        assert expr.startswith(call) or f"by={call}" in expr
    dtypes = [
        name for _, names in table_rows(COMPUTE, "Kind | Dtypes") for name in names.split(", ")
    ]
    assert (
        sorted(dtypes) == sorted(each["name"] for each in served["dtypes"]) == sorted(EVERY_DTYPE)
    )


def test_the_bounds_on_errors_are_those_that_are_tested():
    rows = table_rows(COMPUTE, "Function | Largest distance from the correctly rounded result")
    stated = {name: int(bound[0]) for names, bound in rows for name in names.split(", ")}
    stated["power"] = stated.pop("and other powers of floats")
    assert stated == MOST_ULPS


def test_the_benchmarks_figures_are_those_of_its_saved_results(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    report = importlib.import_module("report")
    results = json.loads(report.PUBLISHED.read_text())
    texts = [page.read_text() for page in report.PAGES]
    marked = {name for text in texts for _, name, _ in report.MARKED.findall(text)}
    assert marked == {"headline", *report.render_sections(results)}
    assert texts == [report.fill_in(text, results) for text in texts]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    listed = re.findall(r"^\| \[.*?\]\((docs/.*?)\)", readme, re.MULTILINE)
    assert sorted(ROOT / path for path in listed) == PAGES[1:]
