"""Only a durable change or a first use waits for the disk, and not on an HTTP thread or a lane."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from data_changes import (
    BYSTANDERS,
    CHANGES,
    NEW,
    OLD,
    add_bystanders,
    assert_holds,
    begun_upload,
    listed,
    read,
    succeed,
)
from disk import EVERY_KIND
from harness import wait_until
from vectors import evaluate

pytestmark = pytest.mark.concurrent
CROWD = 12  # requests that wait, which is more than the daemon has threads of any kind
FLAGS = ("--threads", "1")


def assert_answers_without_the_disk(daemon):
    for path in ["/healthz", "/readyz", "/metrics", "/devices", "/tables/source"]:
        succeed(daemon.get(path))
    assert listed(daemon) > BYSTANDERS.keys()
    daemon.assert_still_adds()
    # This is too long for an HTTP thread to parse, so it needs a background thread.
    ones = [1] * 200_000
    assert daemon.add({"a": ones, "b": ones}).json()["result"] == [2] * len(ones)
    assert evaluate(daemon, "sum(other)") == 3
    assert evaluate(daemon, 'sum(n, where=parity == "even")', table="source") == 2
    assert {path: read(daemon, path) for path in BYSTANDERS} == BYSTANDERS
    succeed(daemon.put("temporary", NEW, "?ttl=10min"))
    succeed(daemon.compute("2 * temporary", store="temporary", ttl="10min"))
    succeed(daemon.request("PUT", "/tables/temporary?ttl=10min", b"a,b\n1,x\n"))
    for kind in ["vectors", "tables"]:
        succeed(daemon.request("DELETE", f"/{kind}/temporary"))


def assert_no_call_on_an_http_thread_or_a_lane(disk):
    calls = disk.calls()
    assert all(call.thread.startswith("http") for call in calls if call.kind == "reply")
    on_disk = [call for call in calls if call.kind != "reply"]
    assert [call for call in on_disk if call.thread.startswith(("http", "worker"))] == []


@pytest.mark.parametrize("kind", ["write", "rename", "remove"])
def test_changes_that_are_stuck_hold_up_nothing_else(disk, kind):
    every = [*CHANGES.values(), *CROWD * [CHANGES["replacement"]]]
    changes = {f"v{number}": change for number, change in enumerate(every[:CROWD])}
    with disk.start(*FLAGS) as daemon, ThreadPoolExecutor(CROWD) as pool:
        add_bystanders(daemon)
        for name, change in changes.items():
            change.prepare(daemon, name)
        with disk.planted("hold", kinds=kind) as held:
            replies = [pool.submit(change.make, daemon, name) for name, change in changes.items()]
            wait_until(held)
            assert_answers_without_the_disk(daemon)
            assert not all(reply.done() for reply in replies)
        for reply in replies:
            succeed(reply.result())
        assert_holds(daemon, {change.path(name): change.new for name, change in changes.items()})
    assert_no_call_on_an_http_thread_or_a_lane(disk)


@pytest.mark.parametrize("kinds", ["read", EVERY_KIND], ids=["read", "every call"])
def test_first_uses_that_are_stuck_hold_up_nothing_else(disk, kinds):
    # Two requests wait for each.
    names = [f"v{number // 2}" for number in range(CROWD)]
    with disk.start_then_kill() as daemon:
        add_bystanders(daemon)
        for name in set(names):
            succeed(daemon.put(name, OLD))
    with disk.start(*FLAGS) as daemon, ThreadPoolExecutor(CROWD) as pool:
        assert {path: read(daemon, path) for path in BYSTANDERS} == BYSTANDERS
        with disk.planted("hold", kinds=kinds) as held:
            sums = [pool.submit(evaluate, daemon, f"sum({name})") for name in names]
            wait_until(held)
            assert_answers_without_the_disk(daemon)
            assert not any(each.done() for each in sums)
        assert [each.result() for each in sums] == [10] * CROWD
    assert_no_call_on_an_http_thread_or_a_lane(disk)


@pytest.mark.parametrize("kind", ["sync", "rename"])
def test_a_name_serves_its_old_value_until_the_new_one_is_safe(disk, kind):
    with disk.start(*FLAGS) as daemon, ThreadPoolExecutor() as pool:
        succeed(daemon.put("x", OLD))
        with disk.planted("hold", kinds=kind) as held:
            reply = pool.submit(daemon.put, "x", NEW)
            wait_until(held)
            assert read(daemon, "/vectors/x") == OLD
        succeed(reply.result())
        assert read(daemon, "/vectors/x") == NEW


def test_an_upload_that_is_left_while_the_disk_is_stuck_leaves_nothing(disk):
    with disk.start(*FLAGS) as daemon:
        succeed(daemon.put("x", OLD))
        with disk.planted("hold", kinds="write") as held:
            with begun_upload(daemon, "x"):
                assert held()
            assert disk.leftovers()
            assert read(daemon, "/vectors/x") == OLD
        wait_until(lambda: not disk.leftovers())
        assert read(daemon, "/vectors/x") == OLD
    assert_no_call_on_an_http_thread_or_a_lane(disk)
