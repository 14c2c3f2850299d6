"""The dashboard's files, with no browser."""

import pytest
from harness import ROOT, post_head

WEB = ROOT / "web"
BROWSER = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def test_every_file_is_built_in_and_public(start):
    files = [path for path in WEB.rglob("*.*") if path.name != "index.html"]
    assert WEB / "client.js" in files
    with start(GPUSERVE_TOKEN="secret") as daemon:
        for path in files:
            reply = daemon.get(f"/web/{path.relative_to(WEB)}")
            assert (reply.status, reply.body) == (200, path.read_bytes())
            assert reply.headers.get_content_type() == TYPES[path.suffix]
        assert daemon.get("/", Accept=BROWSER).body == (WEB / "index.html").read_bytes()
        daemon.get("/", Accept="*/*").assert_problem(401, "unauthorized")
        daemon.send_bytes(post_head(2**30, "/").replace(b"POST", b"GET")).assert_problem(
            401, "unauthorized"
        )


def test_the_root_is_the_page_only_for_those_who_prefer_html(daemon):
    for accept, kind in [
        (BROWSER, "text/html"),
        ("*/*", "application/json"),
        ("application/json, text/html", "application/json"),
    ]:
        headers = daemon.get("/", Accept=accept).headers
        assert (headers.get_content_type(), headers["Vary"]) == (kind, "Accept")


def test_the_policy_allows_nothing_but_the_daemon(daemon):
    policy = daemon.get("/", Accept=BROWSER).headers["Content-Security-Policy"]
    sources = dict(rule.split(" ", 1) for rule in policy.split("; "))
    assert sources.pop("require-trusted-types-for") == "'script'"
    assert sources["default-src"] == sources["frame-ancestors"] == "'none'"
    assert set(sources.values()) == {"'none'", "'self'"}


@pytest.mark.parametrize(
    "name",
    ["", "/", "absent.js", "style", "index.html", "../CMakeLists.txt", "x" * 500],
    ids=range(7),
)
def test_there_are_no_other_files(daemon, name):
    daemon.get(f"/web/{name}").assert_problem(404, "not_found")


def test_a_trailing_slash_is_ignored(daemon):
    assert daemon.get("/web/style/base.css/").body == (WEB / "style/base.css").read_bytes()
