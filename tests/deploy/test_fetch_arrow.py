"""Which Arrow the scripts choose, on made-up machines. Nothing is downloaded or compiled."""

import shutil

import pytest
from test_fetch_cuda import Host

PIP = """
echo "$*" >>"$HOST/downloads"
target=${*: -1}
mkdir -p "$target"/{pyarrow/include,pyarrow-1.dist-info}
[[ ! $CUT_OFF ]] || exit 1
for file in pyarrow/lib{arrow,parquet,arrow_flight}.so.1 pyarrow-1.dist-info/LICENSE.txt; do
  echo >"$target/$file"
done
"""


@pytest.fixture
def host(tmp_path):
    made = Host(tmp_path / "new comer")
    made.add_program("bin/pkg-config", "exit 1")
    made.add_program("gpuserve/build/venv/bin/pip", PIP)
    made.add_program("bin/strip", 'for file in "${@:2}"; do echo stripped >"$file"; done')
    for tool in ("find", "uname"):
        (made.folder / "bin" / tool).symlink_to(shutil.which(tool))
    return made


def chosen(host, **variables):
    assert host.run("serve", **variables).returncode == 0
    cache = (host.build / "CMakeCache.txt").read_text()
    return cache.rpartition("GPUSERVE_ARROW:STRING=")[2].partition("\n")[0]


def test_the_wheel_is_fetched_once_by_its_hash(host):
    folders = {chosen(host), chosen(host)}
    [folder] = host.build.glob("arrow-*")
    assert folders == {str(folder)}
    kept = {path.name for path in folder.iterdir()}
    assert kept == {"include", "libarrow.so.1", "libparquet.so.1", "LICENSE.txt"}
    assert (folder / "libarrow.so.1").read_text() == "stripped\n"
    assert host.downloads == 1
    assert "--require-hashes" in (host.folder / "downloads").read_text()


def test_a_failed_download_builds_without_arrow_and_is_tried_again(host):
    assert chosen(host, CUT_OFF=1) == "OFF"
    assert chosen(host).startswith(str(host.build))


def test_the_systems_own_arrow_comes_first(host):
    host.add_program("bin/pkg-config", "exit 0")
    assert (chosen(host), host.downloads) == ("", 0)
