"""A failure or a kill at each call of a first start, and of a start that cleans up."""

import errno
import itertools
import signal
import subprocess

import pytest
from data_changes import NEW, OLD, listed, read, succeed
from disk import CHANGING, Disk
from harness import environment
from power_cut import assert_survives_power_cuts

each_fault = pytest.mark.parametrize("action", ["fail", "kill"])
pytestmark = pytest.mark.once


def start_with_fault(disk, action, number):
    """Returns the call that met it, or None if a start has fewer."""
    kinds = f"{CHANGING},open,read,stat" if action == "fail" else CHANGING
    with (
        disk.planted(action, number, number, errno.EIO, kinds) as faults,
        subprocess.Popen(
            [*disk.command, "--listen", "127.0.0.1:0"],
            env=environment(disk.variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process,
    ):
        said = ""
        for line in process.stdout:
            said += line
            if "Listening on" in line:
                process.kill()
    if process.returncode != -signal.SIGKILL:
        assert (action, process.returncode) == ("fail", 1), said
        assert str(disk.folder) in said
    return next(iter(faults()), None)


@pytest.fixture
def new_disks(tmp_path_factory, command, built_fake):
    library = built_fake("libdisk_faults.so")
    return (Disk(tmp_path_factory.mktemp("disk"), command, library) for _ in itertools.count())


@each_fault
def test_a_first_start_that_is_cut_short_is_finished_by_the_next(new_disks, action):
    kinds = set()
    for number, disk in enumerate(new_disks, 1):
        if not (fault := start_with_fault(disk, action, number)):
            break
        kinds.add(fault.kind)
        with disk.start_then_kill() as daemon:
            assert disk.leftovers() == []
            assert listed(daemon) == set()
            succeed(daemon.put("x", NEW))
        assert_survives_power_cuts(disk)
    assert kinds >= {"mkdir", "truncate", "write", "sync", "rename"}


@each_fault
@pytest.mark.parametrize(
    ("renames", "value"), [(0, OLD), (1, NEW)], ids=["an unfinished value", "two values"]
)
def test_a_clean_up_that_is_cut_short_is_finished_by_the_next(new_disks, action, renames, value):
    kinds = set()
    for number, disk in enumerate(new_disks, 1):
        with disk.start_then_kill() as daemon:
            succeed(daemon.put("x", OLD))
            with disk.planted("kill", renames + 1, kinds="rename"), pytest.raises(ConnectionError):
                daemon.put("x", NEW)
        assert disk.leftovers()
        if not (fault := start_with_fault(disk, action, number)):
            break
        kinds.add(fault.kind)
        with disk.start_then_kill() as daemon:
            assert disk.leftovers() == []
            assert read(daemon, "/vectors/x") == value
        assert_survives_power_cuts(disk)
    assert "remove" in kinds
