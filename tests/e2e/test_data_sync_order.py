"""A kill does not show a missing sync, so the log of calls is checked against power_cut.py."""

import pytest
from data_changes import NEW, OLD, add_bystanders, each_change, succeed
from power_cut import UnsafeError, assert_survives_power_cuts, check_power_cuts

pytestmark = pytest.mark.once


def needless_syncs(calls, start=0):
    """Those without which the check still passes."""
    places = [place for place in range(start, len(calls)) if calls[place].kind == "sync"]
    assert places
    needless = []
    for place in places:
        try:
            check_power_cuts(calls[:place] + calls[place + 1 :])
            needless.append(calls[place])
        except UnsafeError:
            pass
    return needless


@each_change()
def test_a_change_has_every_sync_that_it_needs_and_needs_each(disk, change):
    with disk.start_then_kill() as daemon:
        add_bystanders(daemon)
        change.prepare(daemon, "x")
        start = len(disk.calls())
        succeed(change.make(daemon, "x"))
    assert_survives_power_cuts(disk)
    assert needless_syncs(disk.calls(), start) == []


def test_so_does_a_first_start(disk):
    with disk.start_then_kill() as daemon:
        succeed(daemon.get("/vectors"))
    assert_survives_power_cuts(disk)
    assert needless_syncs(disk.calls()) == []


def test_so_does_a_start_after_a_kill_between_a_rename_and_its_sync(disk):
    with disk.start_then_kill() as daemon:
        succeed(daemon.put("x", OLD))
        # The vector, its manifest, their folder and the rename come first.
        kill = disk.planted("kill", 5, kinds="sync,rename")
        with kill as faults, pytest.raises(ConnectionError):
            daemon.put("x", NEW)
    assert [(call.kind, call.path) for call in faults()] == [("sync", "./data")]
    start = len(disk.calls())
    with disk.start_then_kill() as daemon:
        succeed(daemon.get("/vectors"))
    assert_survives_power_cuts(disk)
    assert needless_syncs(disk.calls(), start) == []
