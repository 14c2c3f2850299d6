"""A kill at each call of a change in turn. What a power cut after it could leave is checked too."""

import http.client
import itertools
import signal

import pytest
from data_changes import add_bystanders, assert_holds, each_change, read, succeed
from harness import PATIENCE_SECONDS
from power_cut import assert_survives_power_cuts

# A killed daemon gives a sanitizer nothing to report.
pytestmark = pytest.mark.once


@each_change()
def test_a_kill_at_any_call_leaves_the_old_value_or_the_new(disk, change):
    path, possible, outcomes = change.path("x"), [None], []
    with disk.start_then_kill() as daemon:
        add_bystanders(daemon)
    for number in itertools.count(1):
        with disk.start_then_kill() as daemon:
            assert disk.leftovers() == []
            value = read(daemon, path)
            assert value in possible
            assert_holds(daemon, {path: value})
            if number > 1:
                outcomes.append("old" if value == change.old else "new")
                if len(possible) == 1:
                    break
            if value != change.old:
                change.prepare(daemon, "x")
            with disk.planted("kill", number):
                try:
                    succeed(change.make(daemon, "x"))
                    possible = [change.new_on_disk]
                except (ConnectionError, http.client.HTTPException):
                    assert daemon.process.wait(PATIENCE_SECONDS) == -signal.SIGKILL
                    possible = [change.old, change.new_on_disk]
    # One call makes the change, and kills have come on both sides of it.
    assert [each for each, _ in itertools.groupby(outcomes[:-1])] == ["old", "new"]
    assert_survives_power_cuts(disk)
