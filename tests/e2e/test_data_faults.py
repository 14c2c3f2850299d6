"""A disk that fails: each call in turn, for good, when it is full, and when it is read-only."""

import errno
import itertools
from contextlib import nullcontext

import pytest
from data_changes import (
    CHANGES,
    NEW,
    OLD,
    add_bystanders,
    assert_holds,
    each_change,
    read,
    stream,
    succeed,
)
from disk import CHANGING
from harness import wait_until
from power_cut import assert_survives_power_cuts
from vectors import evaluate

pytestmark = pytest.mark.any_backend
# A link can be replaced by a copy, a flush is only a hint, and a leftover goes at the next start.
DISPENSABLE = {"link", "flush", "remove"}


@each_change()
def test_a_failure_of_any_call_leaves_the_value_that_the_reply_tells(disk, change):
    """Each call fails for a name of its own, so that one restart checks them all."""
    served, kept, failed_kinds = {}, {}, set()
    with disk.start() as daemon:
        add_bystanders(daemon)
        for number in itertools.count(1):
            name = f"v{number}"
            path = change.path(name)
            change.prepare(daemon, name)
            with disk.planted("fail", number, number, errno.EIO, f"{CHANGING},open") as faults:
                reply = change.make(daemon, name)
            if reply.status < 300:
                served[path], kept[path] = change.new, change.new_on_disk
            else:
                reply.assert_problem(500, "disk_error")
                assert faults()[0].kind not in DISPENSABLE
                served[path] = kept[path] = change.old
            assert read(daemon, path) == served[path], faults()
            if not faults():
                break
            failed_kinds.add(faults()[0].kind)
        assert_holds(daemon, served)
        assert {"rename", "sync"} <= failed_kinds
        assert ("link" in failed_kinds) == (change is CHANGES["shared columns"])
    with disk.start_then_kill() as daemon:
        assert disk.leftovers() == []
        assert_holds(daemon, kept)
    assert_survives_power_cuts(disk)


@pytest.mark.parametrize(
    ("error", "code"), [(errno.EIO, "damaged_data"), (errno.EACCES, "disk_error")]
)
def test_a_first_use_that_cannot_read_fails_and_the_next_succeeds(disk, error, code):
    """Each call fails for a name of its own, since a value is loaded only once."""
    names, failed_files = [f"v{number}" for number in range(10)], set()
    with disk.start_then_kill() as daemon:
        for name in names:
            succeed(daemon.compute({"c": 'category(arange(2), ["a", "b"])'}, store=name))
    with disk.start() as daemon:
        for number, name in enumerate(names, 1):
            with disk.planted("fail", number, number, error, "open,read") as faults:
                reply = daemon.get(f"/tables/{name}/rows")
            if not faults():
                break
            file = faults()[0].path.rsplit("/", 1)[1]
            failed_files.add(file)
            reply.assert_problem(500, code, says=file)
            assert read(daemon, f"/tables/{name}") == {"c": ["a", "b"]}
        succeed(reply)
    assert failed_files == {"0.npy", "0.offsets.npy", "0.labels.npy"}


@pytest.mark.once
@each_change("new vector", "replacement", "delete", "ttl over durable data")
@pytest.mark.parametrize("kinds", ["sync", "sync,rename"])
def test_after_an_undo_fails_the_folder_takes_no_change_until_a_restart(disk, change, kinds):
    path, possible, refusals = change.path("x"), [None], 0
    for number in itertools.count(1):
        with disk.start_then_kill() as daemon:
            assert disk.leftovers() == []
            assert read(daemon, path) in possible
            change.prepare(daemon, "x")
            succeed(daemon.put("other", OLD))
            with disk.planted("fail", number, error=errno.EIO, kinds=kinds) as faults:
                reply = change.make(daemon, "x")
            if not faults():
                break
            reply.assert_problem(500, "disk_error")
            assert read(daemon, path) == change.old
            later = daemon.put("later", NEW)
            if later.status < 300:
                assert len(faults()) == 1, "a failed undo went unnoticed"
                possible = [change.old]
                continue
            refusals += 1
            possible = [change.old, change.new_on_disk]
            for refused in [later, daemon.request("DELETE", "/vectors/other")]:
                refused.assert_problem(500, "disk_error", says="restart")
            assert read(daemon, "/vectors/other") == OLD
            succeed(daemon.put("temporary", NEW, "?ttl=10min"))
    assert refusals
    assert_survives_power_cuts(disk, may_be_in_doubt=True)


@pytest.mark.parametrize("error", [errno.ENOSPC, errno.EDQUOT], ids=errno.errorcode.get)
def test_a_full_disk_is_507_and_a_delete_still_works(disk, error):
    writes = [each for each in CHANGES.values() if each.new_on_disk is not None]
    with disk.start() as daemon:
        add_bystanders(daemon)
        for number, change in enumerate(writes):
            change.prepare(daemon, f"v{number}")
        old = {change.path(f"v{number}"): change.old for number, change in enumerate(writes)}
        succeed(daemon.put("spare", OLD))
        for kinds in ["mkdir", "write"]:
            with disk.planted("fail", error=error, kinds=kinds):
                for number, change in enumerate(writes):
                    change.make(daemon, f"v{number}").assert_problem(507, "out_of_disk_space")
        with disk.planted("fail", error=error, kinds="mkdir,create,write,link"):
            succeed(daemon.request("DELETE", "/vectors/spare"))
        # What was written must not keep the disk full.
        wait_until(lambda: not disk.leftovers())
        assert_holds(daemon, old)
        succeed(daemon.put("spare", NEW))
    with disk.start_then_kill() as daemon:
        assert_holds(daemon, old | {"/vectors/spare": NEW})
    assert_survives_power_cuts(disk)


@pytest.mark.concurrent
def test_a_disk_that_fills_in_mid_upload_keeps_the_old_value(disk):
    with disk.start() as daemon:
        succeed(daemon.put("x", OLD))
        used_bytes = daemon.get("/vectors").json()["used_bytes"]
        # The first write is the file's header.
        with disk.planted("fail", 2, error=errno.ENOSPC, kinds="write") as faults:
            stream(daemon, "x").assert_problem(507, "out_of_disk_space")
        assert faults()[0].path.endswith("/0.npy")
        assert read(daemon, "/vectors/x") == OLD
        wait_until(lambda: not disk.leftovers())
        wait_until(lambda: daemon.get("/vectors").json()["used_bytes"] == used_bytes)
        succeed(stream(daemon, "x"))
    assert_survives_power_cuts(disk)


def test_short_writes_are_finished(disk):
    changes = [CHANGES["streamed upload"], CHANGES["table with a category"]]
    with disk.planted("shorten", kinds="write") as faults, disk.start() as daemon:
        add_bystanders(daemon)
        for change in changes:
            succeed(change.make(daemon, "x"))
    assert faults()
    with disk.start_then_kill() as daemon:
        assert_holds(daemon, {change.path("x"): change.new for change in changes})


@pytest.mark.parametrize("is_so_at_start", [True, False], ids=["at the start", "later"])
def test_a_read_only_folder_serves_reads_and_refuses_changes(disk, is_so_at_start):
    changes = {f"v{number}": change for number, change in enumerate(CHANGES.values())}
    old = {change.path(name): change.old for name, change in changes.items()}
    with disk.start_then_kill() as daemon:
        add_bystanders(daemon)
        for name, change in changes.items():
            change.prepare(daemon, name)
    files = disk.files()

    def read_only():
        return disk.planted("fail", error=errno.EROFS, kinds=f"{CHANGING},probe")

    with read_only() if is_so_at_start else nullcontext():
        daemon = disk.start()
    with daemon, read_only():
        assert ("read-only" in daemon.log.lower()) == is_so_at_start
        for name, change in changes.items():
            change.make(daemon, name).assert_problem(500, "disk_error")
        assert_holds(daemon, old)
        succeed(daemon.compute("2 * other", store="twice", ttl="10min"))
        assert evaluate(daemon, "sum(twice)") == 6
    assert disk.files() == files
