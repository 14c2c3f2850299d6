"""Reads the examples in the manual, and runs them."""

import os
import re
import sys
from pathlib import Path

from harness import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def read_page(name, daemon):
    """The page's text, with this daemon's address in place of the default one."""
    return re.sub(r"(http://)?localhost:8080", daemon.url, (ROOT / name).read_text())


def code_blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def table_rows(text, heading):
    """The cells of every table that has this heading, without their markup."""
    tables = re.findall(rf"^\| {re.escape(heading)} \|\n.*\n((?:\|.*\n)+)", text, re.MULTILINE)
    assert tables
    lines = "".join(tables).replace("`", "").splitlines()
    return [[cell.replace("\\|", "|") for cell in line[2:-2].split(" | ")] for line in lines]


def transcript(text):
    """Each command of the console blocks, with the output that is shown under it.

    A command goes on for as long as a single quote is open.
    """
    commands = re.split(r"^\$ ", "".join(code_blocks(text, "console")), flags=re.MULTILINE)[1:]
    assert len(commands) == text.count("\n$ ") > 0
    return [
        re.fullmatch(r"((?:[^'\n]|'[^']*')*)\n(.*)", each, re.DOTALL).groups() for each in commands
    ]


def output_of(line, folder):
    """`python3` is the tests' own Python."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = run("sh", "-c", f'cd "$1" && {line}', "sh", folder, PATH=path)
    assert done.returncode == 0, (line, done.stderr)
    return done.stdout.strip()


def as_on(backend, shown):
    """A reply in the manual, as this back end words it."""
    shown = re.sub(r'("backend": ?)"\w+"', rf'\1"{backend}"', shown.strip())
    return re.sub(r'("device": ?)\w+', r"\g<1>" + ("0" if backend == "cuda" else "null"), shown)
