"""More durable data than vector-memory holds."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from frames import ask, put_table
from harness import MIB, Reply, wait_until
from kept import loaded_names, used_bytes, value_folders, vectors_of
from saving import as_npz
from vectors import RAW, download, npy, upload

LENGTH = MIB // 8
# For three vectors of a MiB, and for a job's small tables.
THREE = ("--vector-memory", "3.1MiB")

pytestmark = pytest.mark.device_work


def full(value):
    return np.full(LENGTH, float(value))


def mean_of(daemon, expr):
    reply = daemon.compute(f"mean({expr})")
    assert reply.status == 200, reply.body
    return reply.json()["result"]


def test_the_least_recently_used_leaves_first(start_kept):
    with start_kept(*THREE) as daemon:
        upload(daemon, a=full(1), b=full(2), c=full(3))
        assert mean_of(daemon, "a") == 1
        daemon.request("HEAD", "/vectors/b")
        upload(daemon, d=full(4))
        assert loaded_names(daemon) == ["a", "c", "d"]
        assert mean_of(daemon, "b + c") == 5
        assert loaded_names(daemon) == ["b", "c", "d"]
        assert download(daemon, "c")[0] == 3
        assert daemon.compute("d * 2", store="e").status == 200
        assert loaded_names(daemon) == ["c", "d", "e"]
        assert [download(daemon, name)[-1] for name in "abcde"] == [1, 2, 3, 4, 8]
        metrics = daemon.metrics()
        assert metrics["gpuserve_data_evictions_total"] == metrics["gpuserve_data_loads_total"] + 2


def test_what_cannot_fit_is_refused_and_moves_nothing(start_kept):
    with start_kept(*THREE) as daemon:
        upload(daemon, a=full(1), b=full(2), c=full(3), d=full(4))
        daemon.put("t", npy(full(5)), "?ttl=1h")
        assert loaded_names(daemon) == ["c", "d", "t"]
        daemon.compute("sum(a+b+c)").assert_problem(507, "out_of_vector_memory", says="must load")
        daemon.put("e", npy(np.zeros(3 * LENGTH))).assert_problem(507, "out_of_vector_memory")
        assert loaded_names(daemon) == ["c", "d", "t"]
        assert mean_of(daemon, "a + b + t") == 8


def test_a_jobs_temporary_vectors_make_room_too(start_kept):
    with start_kept(*THREE) as daemon:
        upload(daemon, a=full(1), b=full(2), c=full(3))
        assert daemon.compute("cumsum(a)[-1]").json()["result"] == LENGTH
        assert "b" not in loaded_names(daemon)


def test_a_table_larger_than_the_device_is_used_by_columns(start_kept):
    with start_kept() as daemon:
        put_table(daemon, "t", as_npz({f"c{number}": full(number) for number in range(6)}))
    with start_kept(*THREE) as daemon:
        assert (ask(daemon, "t", "mean(c5)")["result"], used_bytes(daemon)) == (5, MIB)
        for number in range(5):
            assert ask(daemon, "t", f"mean(c{number} + c{number + 1})")["result"] == 2 * number + 1
        assert loaded_names(daemon) == []


def test_a_table_loads_whole_and_its_unused_columns_leave_first(start_kept):
    with start_kept(*THREE) as daemon:
        put_table(daemon, "t", as_npz({"a": full(1), "b": full(2), "c": full(3)}))
        upload(daemon, x=np.zeros(3 * LENGTH))
        daemon.request("DELETE", "/vectors/x")
        assert (ask(daemon, "t", "mean(a)")["result"], loaded_names(daemon)) == (1, ["t"])
        upload(daemon, y=np.zeros(2 * LENGTH))
        loads = daemon.metrics()["gpuserve_data_loads_total"]
        assert ask(daemon, "t", "mean(a)")["result"] == 1
        assert daemon.metrics()["gpuserve_data_loads_total"] == loads == 3


def test_tables_that_take_turns_keep_the_columns_in_use(start_kept):
    with start_kept(*THREE) as daemon:
        for name in "stu":
            put_table(daemon, name, as_npz({"a": full(1), "b": full(2), "c": full(3)}))
        assert [ask(daemon, name, "mean(a)")["result"] for name in "stu" * 3] == [1] * 9
        assert daemon.metrics()["gpuserve_data_loads_total"] == 3


def test_idle_data_leaves_a_gpu_that_is_full_before_the_budget_is(start_fake, data):
    with start_fake("--data-dir", data, FAKE_CUDA_ROOM_MIB=20) as daemon:
        upload(daemon, **{name: np.full(6 * LENGTH, ord(name)) for name in "abcde"})
        assert [mean_of(daemon, f"sort({name}[:{2 * LENGTH}])") for name in "ab"] == [97, 98]
        for name in "abcde":
            daemon.request("DELETE", f"/vectors/{name}")
        upload(daemon, little=np.ones(3 * LENGTH))
        upload(daemon, much=np.ones(18 * LENGTH))


def test_labels_leave_with_their_column(start_kept):
    text = b"id\n" + b"".join(b"label-%030d\n" % number for number in range(30_000))
    with start_kept(*THREE) as daemon:
        assert put_table(daemon, "t", text)["bytes"] > MIB
        upload(daemon, x=np.zeros(3 * LENGTH))
        assert used_bytes(daemon) == 3 * MIB
        assert ask(daemon, "t", "id[-1:]")["result"] == [f"label-{29_999:030}"]


@pytest.mark.concurrent
def test_jobs_that_each_fit_all_succeed_however_they_compete(start_kept):
    def store(a, b):
        reply = daemon.compute({"sum": f"v{a} + v{b}"}, store=f"t{a}_{b}")
        assert reply.status == 200, reply.body
        return ask(daemon, f"t{a}_{b}", "mean(`sum`)")["result"]

    jobs = [
        lambda a, b: mean_of(daemon, f"v{a} + v{b}"),
        lambda a, b: mean_of(daemon, f"cumsum(v{a} + v{b})[-1:] / {LENGTH}"),
        lambda a, b: download(daemon, f"v{a}")[-1] + b,
        store,
    ]
    with start_kept("--vector-memory", "4.5MiB") as daemon, ThreadPoolExecutor(8) as pool:
        upload(daemon, **{f"v{number}": full(number) for number in range(8)})
        pairs = np.random.default_rng(0).integers(0, 8, (120, 2)).tolist()
        sums = pool.map(lambda job, pair: job(*pair), jobs * 30, pairs)
        assert list(sums) == [a + b for a, b in pairs]


@pytest.mark.concurrent
def test_jobs_wait_for_an_uploads_room_and_hold_up_no_other_load(start_kept):
    with start_kept(*THREE) as daemon, ThreadPoolExecutor(21) as pool, daemon.open_socket() as sock:
        upload(daemon, small=np.ones(9), x=np.ones(2 * LENGTH))
        sock.sendall(b"PUT /vectors/y?dtype=int8 HTTP/1.1\r\nHost: localhost\r\n")
        sock.sendall(f"Content-Type: {RAW}\r\nContent-Length: {3 * MIB}\r\n\r\n".encode())
        wait_until(lambda: loaded_names(daemon) == [])
        waiting = [pool.submit(mean_of, daemon, "x") for _ in range(20)]
        waiting.append(pool.submit(mean_of, daemon, f"sort(arange({LENGTH // 2}))[1:2]"))
        assert mean_of(daemon, "small") == 1
        too_long = daemon.compute(f"cumsum(arange({4 * LENGTH}))[-1] + sum(small)")
        too_long.assert_problem(507, "out_of_vector_memory", "expr")
        assert not any(job.done() for job in waiting)
        sock.sendall(bytes(3 * MIB))
        assert [Reply.read(sock).status, *(job.result() for job in waiting)] == [201] + [1] * 21


def test_a_job_waits_for_half_of_the_timeout_at_most(start_kept):
    with start_kept(*THREE, "--timeout", "4s") as daemon, daemon.open_socket() as sock:
        upload(daemon, x=np.ones(2 * LENGTH))
        sock.sendall(b"PUT /vectors/y?dtype=int8 HTTP/1.1\r\nHost: localhost\r\n")
        sock.sendall(f"Content-Type: {RAW}\r\nContent-Length: {3 * MIB}\r\n\r\n".encode())
        wait_until(lambda: loaded_names(daemon) == [])
        daemon.compute("sum(x)").assert_problem(507, "out_of_vector_memory", says="running jobs")


@pytest.mark.concurrent
def test_first_uses_at_once_read_the_file_once(start_kept):
    with start_kept() as daemon:
        upload(daemon, x=np.ones(16 * LENGTH))
    with start_kept() as daemon, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: mean_of(daemon, "x"), range(8))) == [1] * 8
        assert (daemon.metrics()["gpuserve_data_loads_total"], used_bytes(daemon)) == (1, 16 * MIB)


@pytest.mark.concurrent
def test_a_running_job_keeps_its_vector_through_a_deletion(start_fake, data, gate):
    with (
        start_fake("--data-dir", data, *THREE, FAKE_CUDA_GATE=gate) as daemon,
        ThreadPoolExecutor() as pool,
    ):
        upload(daemon, x=full(2))
        job = pool.submit(daemon.compute, "sum(x)")
        wait_until(lambda: "CUDA: sum" in daemon.log)
        refused = daemon.put("y", npy(np.zeros(3 * LENGTH)))
        refused.assert_problem(507, "out_of_vector_memory", says="trying again may help")
        assert (daemon.request("DELETE", "/vectors/x").status, vectors_of(daemon)) == (204, {})
        gate.unlink()
        assert job.result().json()["result"] == 2 * LENGTH
        wait_until(lambda: not value_folders(data) and not used_bytes(daemon))
