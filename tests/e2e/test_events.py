"""GET /events."""

import json
import socket
from contextlib import ExitStack
from itertools import takewhile

from harness import SMALL_JOB, wait_until

FAST = ["--sample-interval", "100ms"]


def test_events_carry_the_job_counters(start, backend):
    with start(*FAST) as daemon, daemon.events() as events:
        first = next(events)
        assert first["backend"] == backend
        assert len(first["devices"]) == daemon.get("/devices").json()["count"]
        assert set(first["jobs"].values()) == {0}
        daemon.add(SMALL_JOB)
        daemon.add(b"{")
        jobs = next(event["jobs"] for event in events if event["jobs"]["failed"])
    assert jobs.pop("duration_seconds") > 0
    assert jobs == {"completed": 1, "failed": 1, "queued": 0, "elements": 2}


def test_the_first_event_does_not_wait_and_a_stop_ends_the_stream(start):
    with start("--sample-interval", "60s") as daemon, daemon.events() as events:
        next(events)
        assert daemon.request("HEAD", "/events").body == b""
        daemon.own_process.terminate()
        assert list(events) == []
        assert daemon.process.wait() == 0


def test_five_hundred_streams_then_none(start):
    with start(*FAST) as daemon:
        idle = daemon.own_process.num_fds()
        with ExitStack() as stack:
            streams = [stack.enter_context(daemon.events()) for _ in range(500)]
            for events in streams:
                assert next(events)["unix_ms"] <= next(events)["unix_ms"]
            assert daemon.get("/healthz").status == 200
        wait_until(lambda: daemon.own_process.num_fds() <= idle)


def test_a_client_that_reads_nothing_misses_events_and_holds_up_nobody(make_machine):
    # Enough devices that the sockets' buffers are soon full.
    with make_machine(100).start("--threads", "1") as daemon, socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
        stalled.connect(daemon.address)
        stalled.sendall(b"GET /events HTTP/1.0\r\n\r\n")
        with daemon.events() as events:
            seen = [next(events)["unix_ms"] for _ in range(15)]
        daemon.assert_still_adds()
        with stalled.makefile("rb") as stream:
            late = (json.loads(line[6:])["unix_ms"] for line in stream if line[:5] == b"data:")
            caught_up = list(takewhile(lambda time: time <= seen[-1], late))
    assert 0 < len(caught_up) < len(seen)
