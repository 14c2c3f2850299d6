"""The client as users get it: installed by pip, and as its page shows it."""

import shutil
import sys

import pytest
from calls import output_of_program
from harness import ROOT, run
from manual import code_blocks, read_page

USE = """
import importlib.metadata, pathlib, sys, gpuserve
package = pathlib.Path(gpuserve.__file__).parent
print(package.parent, (package / "py.typed").exists(), importlib.metadata.requires("gpuserve"))
print(gpuserve.Client(sys.argv[1]).add([1, 2], 3), importlib.metadata.version("gpuserve"))
"""


def succeed(*command, **variables):
    done = run(*command, **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(action, *arguments):
    """With the build tool and the libraries that the tests already have, so with no network."""
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    succeed(sys.executable, "-m", "pip", action, *offline, *arguments)


def build_wheel(folder):
    pip("wheel", "--wheel-dir", folder, ROOT / "clients/python")
    (wheel,) = folder.iterdir()
    return wheel


def make_repository(folder):
    if not shutil.which("git"):
        pytest.skip("needs git")
    shutil.copytree(ROOT / "clients/python", folder / "clients/python")
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for action in [["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "The client"]]:
        succeed(*git, *action)
    return f"git+file://{folder}#subdirectory=clients/python"


@pytest.mark.parametrize("make_source", [build_wheel, make_repository])
def test_it_installs_and_works_outside_the_checkout(daemon, tmp_path, monkeypatch, make_source):
    monkeypatch.chdir(tmp_path)
    pip("install", "--target", "site", make_source(tmp_path / "source"))
    assert succeed(sys.executable, "-c", USE, daemon.url, PYTHONPATH="site").splitlines() == [
        f"{tmp_path / 'site'} True ['numpy>=2', 'urllib3>=2,<3']",
        f"[4 5] {daemon.get('/').json()['version']}",
    ]


def test_the_pages_examples_print_what_it_shows(sharing_daemon):
    """A comment that follows a print is its output."""
    program = "".join(code_blocks(read_page("docs/python.md", sharing_daemon), "python"))
    shown = [line.split("  # ")[1] for line in program.splitlines() if "print(" in line]
    assert output_of_program(program).splitlines() == shown
