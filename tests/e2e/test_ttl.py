"""Temporary vectors and tables. Time is told by other data expiring, so a stall fails no test."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from frames import ask, get_rows, put_table, send_table
from harness import wait_until
from kept import tables_of, used_bytes, value_folders, vectors_of
from vectors import download, npy

pytestmark = pytest.mark.any_backend

TABLE = b"a\n1\n2\n"


def outlast(daemon, ttl):
    daemon.put("clock", "[]", f"?ttl={ttl}")
    wait_until(
        lambda: daemon.request("HEAD", "/vectors/clock", Accept="application/x-npy").status == 404
    )


def test_temporary_data_goes_however_it_is_looked_at(start):
    with start() as daemon:
        daemon.put("stays", "[1, 2]")
        daemon.put("later", "[]", "?ttl=1d")
        replies = [
            daemon.put("json", "[1]", "?ttl=250ms"),
            daemon.put("file", TABLE, "?ttl=250ms&header=true"),
            daemon.compute("stays * 2", store="job", ttl="0.25 S"),
            daemon.compute({"a": "stays"}, "?ttl=250ms", store="t"),
            send_table(daemon, "u", TABLE, "?ttl=250ms"),
        ]
        assert [reply.json()["ttl_seconds"] for reply in replies] == [0.25] * 5
        wait_until(lambda: daemon.get("/tables/t").status == 404 and not tables_of(daemon))
        wait_until(lambda: used_bytes(daemon) == 16)
        left = {name: each.get("ttl_seconds") for name, each in vectors_of(daemon).items()}
        assert left == {"later": 86400, "stays": None}
        daemon.get("/vectors/job").assert_problem(404, "vector_not_found", says="ttl")


def test_each_kind_of_use_starts_the_time_again(start):
    def check(name, use):
        def use_late():
            send_table(daemon, name, TABLE, "?ttl=1s")
            daemon.put(name, "[1]", "?ttl=1s")
            daemon.put(f"{name}_clock", "[]", "?ttl=400ms")
            wait_until(lambda: f"{name}_clock" not in vectors_of(daemon))
            began = time.monotonic()
            return use(name).status in (200, 304) and began

        began = wait_until(use_late)
        wait_until(lambda: name not in vectors_of(daemon) | tables_of(daemon))
        return time.monotonic() - began >= 1

    uses = {
        "download": lambda name: daemon.get(f"/vectors/{name}"),
        "unchanged": lambda name: daemon.get(f"/vectors/{name}", If_None_Match="*"),
        "job": lambda name: daemon.compute(f"{name} + 1"),
        "count": lambda name: daemon.compute("count()", table=name),
        "rows": lambda name: get_rows(daemon, name),
    }
    with start() as daemon, ThreadPoolExecutor(len(uses)) as pool:
        assert list(pool.map(check, uses, uses.values())) == [True] * len(uses)


@pytest.mark.concurrent
def test_data_does_not_expire_under_a_running_job(start_fake, gate):
    def submit():
        daemon.put("x", "[1, 2]", "?ttl=300ms")
        job = pool.submit(daemon.compute, "sum(x)")
        wait_until(lambda: "CUDA: sum" in daemon.log or job.done())
        return not job.done() and job

    with (
        start_fake(FAKE_CUDA_GATE=gate, FAKE_CUDA_DEVICES=2) as daemon,
        ThreadPoolExecutor() as pool,
    ):
        job = wait_until(submit)
        outlast(daemon, "400ms&device=1")
        assert "x" in vectors_of(daemon)
        gate.unlink()
        assert job.result().json()["result"] == 3
        wait_until(lambda: not vectors_of(daemon))


def test_a_replacement_has_its_own_time_and_a_table_keeps_its_columns(start):
    with start() as daemon:
        daemon.put("x", "[1]", "?ttl=50ms")
        daemon.put("x", "[2]")

        def share():
            daemon.put("y", "[3]", "?ttl=300ms")
            return daemon.compute({"a": "y"}, store="t").status == 200

        wait_until(share)
        wait_until(lambda: ask(daemon, "t", "a") and "y" not in vectors_of(daemon))
        assert (download(daemon, "x").tolist(), ask(daemon, "t", "a")["result"]) == ([2], [3])


def test_temporary_data_is_never_written_and_takes_durable_data_off_the_disk(start_kept, data):
    with start_kept() as daemon:
        daemon.put("x", "[1]")
        put_table(daemon, "t", TABLE)
        replies = [
            daemon.put("x", npy([2.0]), "?ttl=1h"),
            daemon.compute({"a": "a", "b": "a * 2"}, table="t", store="t", ttl="1h"),
        ]
        assert [(each.status, each.json()["durable"]) for each in replies] == [(200, False)] * 2
        assert value_folders(data) == []
        ask(daemon, "t", {"a": "a", "again": "a"}, store="kept")
    with start_kept() as daemon:
        assert (list(vectors_of(daemon)), list(tables_of(daemon))) == ([], ["kept"])
        assert get_rows(daemon, "kept").json()["columns"] == {"a": [1, 2], "again": [1, 2]}


@pytest.mark.parametrize("ttl", ["", "0", "0s", "600", "-1s", "1e3s", "10 minutes", "366d", "%FF"])
def test_a_ttl_that_is_no_time_is_refused(daemon, ttl):
    for reply in [
        daemon.put("ttl_refused", "[1]", f"?ttl={ttl.replace(' ', '%20')}"),
        send_table(daemon, "ttl_refused", TABLE, f"?ttl={ttl.replace(' ', '%20')}"),
        daemon.compute("arange(2)", store="ttl_refused", ttl=ttl),
    ]:
        reply.assert_problem(422, "invalid_field", "ttl", says="such as 30s, 10min")


def test_a_ttl_in_the_wrong_place_is_refused(daemon):
    daemon.compute("arange(2)", store="z", ttl=600).assert_problem(422, "invalid_field", "ttl")
    daemon.compute("arange(2)", ttl="1h").assert_problem(
        422, "conflicting_field", "ttl", "Add store"
    )
    twice = daemon.compute("arange(2)", "?ttl=1h", store="z", ttl="2h")
    twice.assert_problem(422, "repeated_field", "ttl")
    daemon.add('{"a":[1],"b":[2]}', "?ttl=1h").assert_problem(422, "unknown_field", "ttl")
    assert daemon.compute("arange(2)", ttl=None).status == 200
