"""Follows docs/tutorial.md from top to bottom. Only the ports differ from the page's."""

import re
import shlex
import subprocess
import sys
from contextlib import contextmanager

import pytest
from harness import ROOT
from manual import as_on, code_blocks, output_of, read_page, transcript


def follow(text, backend, folder):
    for name, content in re.findall(r"Save it as\s`(.*?)`:\n\n```\w+\n(.*?)```", text, re.DOTALL):
        (folder / name).write_text(content)
    for line, shown in transcript(text):
        assert output_of(line, folder) == as_on(backend, shown), line


@contextmanager
def web_server(line, folder):
    program, *arguments = shlex.split(line.replace(" 8000 ", " 0 "))
    assert program == "python3"
    command = [sys.executable, "-u", *arguments]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"\((http://.*?)\)", server.stdout.readline())[1]
        finally:
            server.terminate()


def test_the_tutorial(start, backend, visit, tmp_path, monkeypatch):
    expect = pytest.importorskip("playwright.sync_api").expect
    with start() as daemon:
        text = read_page("docs/tutorial.md", daemon)
        lessons, clean_up = text.split("## Clean up")
        start_daemon, install, serve_folder = code_blocks(text, "sh")
        # That script installs packages and builds, so the binary under test is started instead.
        assert start_daemon == "scripts/serve\n"
        # tests/client installs the client. Here Python finds it in the folder that pip is given.
        monkeypatch.setenv("PYTHONPATH", str(ROOT / install.split("~/gpuserve/")[1].strip()))
        follow(lessons, backend, tmp_path)

        (first_limit, first_shown), (limit, shown) = re.findall(r"\n\| (\d+) \| (.*) \|", text)
        with web_server(serve_folder, tmp_path) as url:
            page = visit(url)
            expect(page.locator("input")).to_have_value(first_limit)
            expect(page.locator("output")).to_have_text(first_shown)
            page.fill("input", limit)
            page.press("input", "Enter")
            expect(page.locator("output")).to_have_text(shown)
        follow(clean_up, backend, tmp_path)
