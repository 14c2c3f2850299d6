"""Data that outlasts a restart. Other files have damage, memory, ttl, and a disk that fails."""

import io
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import typed
from frames import ARROW, as_parquet, ask, get_rows, make_flights, put_table, send_table
from harness import MIB, Reply, run, wait_until
from kept import (
    folder_of,
    loaded_names,
    rewrite_manifest,
    snapshot,
    tables_of,
    used_bytes,
    value_folders,
    vectors_of,
)
from reference import EVERY_DTYPE
from vectors import RAW, download, npy, upload

FLIGHTS = as_parquet(make_flights())
SMALL_PIECES = ("--max-memory", "8MiB")


def unloaded(listed):
    return {name: each | {"loaded": False} for name, each in listed.items()}


def bytes_on_disk(data):
    files = [path.stat() for path in data.glob("*/*")]
    return sum({each.st_ino: each.st_size for each in files}.values())


def test_without_a_folder_nothing_is_kept(start):
    with start("--data-size", "1MiB") as daemon:
        assert "data-size has no effect" in daemon.log
        assert daemon.put("x", "[1]").json()["durable"] is False
        assert not any(name.startswith("gpuserve_data") for name in daemon.metrics())


@pytest.mark.device_work
def test_every_dtype_and_length_comes_back_bit_for_bit(start_kept, data):
    generator = np.random.default_rng(17)
    vectors = {
        f"{dtype}_{length}": typed.any_values(generator, dtype, length)
        for dtype in EVERY_DTYPE
        for length in [0, generator.choice(typed.LENGTHS[1:]), typed.LONG]
    }
    with start_kept(*SMALL_PIECES) as daemon:
        typed.upload(daemon, **vectors)
        before = vectors_of(daemon)
        assert all(each["durable"] and each["loaded"] for each in before.values())
    with start_kept(*SMALL_PIECES) as daemon:
        assert (vectors_of(daemon), used_bytes(daemon)) == (unloaded(before), 0)
        for name, vector in vectors.items():
            assert daemon.get(f"/vectors/{name}", Accept=RAW).body == typed.to_bytes(vector), name
            assert np.load(folder_of(data, name) / "0.npy").tobytes() == typed.to_bytes(vector)
        assert vectors_of(daemon) == before


@pytest.mark.concurrent
@pytest.mark.device_work
def test_every_way_of_writing_a_vector_is_durable(start_kept):
    long = np.arange(10 * MIB + 3, dtype="int32")
    matrix = np.asfortranarray(np.arange(6.0).reshape(2, 3))
    with start_kept() as daemon:
        daemon.put("streamed", npy(long.astype(">i4")))
        daemon.put("chunked", iter([long[:MIB].tobytes()] * 2), "?dtype=int32", Content_Type=RAW)
        daemon.put("fortran", npy(matrix))
        daemon.put("text", b"city\nOslo\n\nLima\n")
        daemon.put("x", "[1, 2]")
        daemon.compute("x * 2", store="x")
        daemon.compute("x > 2", store="condition")
        before = vectors_of(daemon)
    with start_kept() as daemon:
        assert vectors_of(daemon) == unloaded(before)
        assert np.array_equal(download(daemon, "streamed"), long)
        assert np.array_equal(download(daemon, "chunked"), np.tile(long[:MIB], 2))
        assert download(daemon, "fortran").tolist() == matrix.ravel().tolist()
        assert daemon.get("/vectors/text?step=-1").json()["result"] == ["Lima", None, "Oslo"]
        assert daemon.compute("x[~condition]").json()["result"] == [2]


@pytest.mark.parametrize(
    "use",
    [
        lambda daemon: get_rows(daemon, "f", ARROW),
        lambda daemon: get_rows(daemon, "f", columns="dest,left", where='origin == "JFK"'),
        lambda daemon: daemon.compute(
            {"late": "nanmean(`Arr Delay (min)`, by=carrier, where=origin != port)"}
            | {"same": "count(where=origin == dest)", "months": "count(by=month(left))"},
            table="f",
            inputs={"port": "EWR"},
        ),
    ],
    ids=["rows", "some rows", "job"],
)
def test_a_table_answers_the_same_at_its_first_use(start_kept, use):
    with start_kept() as daemon:
        put_table(daemon, "f", FLIGHTS)
        assert put_table(daemon, "odd", '"é""\\",id\n-0.0,007\n'.encode())["warnings"]
        put_table(daemon, "empty", b"a,b\n")
        before, answer = tables_of(daemon), use(daemon)
        assert answer.status == 200
    with start_kept() as daemon:
        assert tables_of(daemon) == unloaded(before)
        assert (ask(daemon, "f", "count()")["result"], loaded_names(daemon)) == (5000, [])
        assert use(daemon).body == answer.body
        assert loaded_names(daemon) == ["f"]
        assert get_rows(daemon, "empty").json() == {"columns": {"a": [], "b": []}}


def test_columns_that_shared_their_labels_still_have_one_key(start_kept):
    with start_kept() as daemon:
        put_table(daemon, "t", b"c\nOslo\nLima\nOslo\n")
        ask(daemon, "t", {"x": "c[::-1]", "z": "c"}, store="u")
        before = ask(daemon, "u", "count(by=x) + count(by=z)")
        assert before["keys"] == [{"labels": ["Lima", "Oslo"]}]
    with start_kept() as daemon:
        assert ask(daemon, "u", "count(by=x) + count(by=z)") == before


def test_a_table_of_many_columns_is_kept(start_kept):
    names = [f"c{number}" for number in range(40)]
    with start_kept() as daemon:
        put_table(daemon, "t", "\n".join([",".join(names)] * 2).encode(), "?header=true")
    with start_kept() as daemon:
        assert get_rows(daemon, "t").json()["columns"] == {name: [name] for name in names}


def test_an_etag_outlasts_a_restart_and_is_never_used_again(start_kept):
    with start_kept() as daemon:
        tags = {
            "/vectors/x": daemon.put("x", "[1]").headers["ETag"],
            "/tables/x": send_table(daemon, "x", b"a\n1\n").headers["ETag"],
        }
        deleted = daemon.put("last", "[1]").headers["ETag"]
        assert daemon.request("DELETE", "/vectors/last").status == 204
    with start_kept() as daemon:
        assert daemon.put("last", "[1]").headers["ETag"] not in [deleted, *tags.values()]
        for path, tag in tags.items():
            assert daemon.request("HEAD", path).headers["ETag"] == tag
            assert daemon.get(path, If_None_Match=tag).status == 304
            assert daemon.request("PUT", path, b"a\n2\n", If_None_Match="*").status == 412
            assert daemon.request("DELETE", path, If_Match=deleted).status == 412
        assert loaded_names(daemon) == ["last"]
        for path, tag in tags.items():
            assert daemon.request("PUT", path, b"a\n2\n", If_Match=tag).status == 200
            assert daemon.request("PUT", path, b"a\n3\n", If_Match=tag).status == 412


@pytest.mark.concurrent
def test_of_writers_with_one_etag_one_succeeds_and_is_kept(start_kept, data):
    with start_kept() as daemon, ThreadPoolExecutor(8) as pool:
        tag = daemon.put("x", "[-1]").headers["ETag"]
        replies = list(pool.map(lambda n: daemon.put("x", f"[{n}]", If_Match=tag), range(8)))
        statuses = [reply.status for reply in replies]
        assert (sorted(statuses), len(value_folders(data))) == ([200] + [412] * 7, 1)
    with start_kept() as daemon:
        assert download(daemon, "x").tolist() == [statuses.index(200)]


def test_files_go_with_their_value_and_no_path_has_a_name(start_kept, data):
    with start_kept() as daemon:
        daemon.put("secret", "[1]")
        daemon.put("SECRET", "[2]")
        put_table(daemon, "secret", b"../secret\nsecret\n")
        assert len(value_folders(data)) == 3
        assert not any("secret" in path.lower() for path in snapshot(data))
        old = folder_of(data, "secret")
        daemon.compute("secret + 1", store="secret")
        assert (old.exists(), len(value_folders(data))) == (False, 3)
        assert daemon.metrics()["gpuserve_data_used_bytes"] == bytes_on_disk(data)
        for path in ["/vectors/secret", "/vectors/SECRET", "/tables/secret"]:
            assert daemon.request("DELETE", path).status == 204
            assert daemon.request("DELETE", path).status == 404
        assert (value_folders(data), daemon.metrics()["gpuserve_data_used_bytes"]) == ([], 0)


def test_an_upload_that_is_cut_off_leaves_no_file(start_kept, data):
    with start_kept() as daemon:
        with daemon.open_socket() as sock:
            sock.sendall(b"PUT /vectors/x?dtype=int8 HTTP/1.1\r\nHost: localhost\r\n")
            sock.sendall(f"Content-Type: {RAW}\r\nContent-Length: {64 * MIB}\r\n\r\n".encode())
            sock.sendall(bytes(24 * MIB))
            wait_until(lambda: value_folders(data))
        wait_until(lambda: not value_folders(data) and not used_bytes(daemon))
        assert daemon.metrics()["gpuserve_data_used_bytes"] == 0


def test_shared_columns_are_once_on_the_disk_and_the_device(start_kept, data):
    with start_kept() as daemon:
        daemon.put("v", npy(np.arange(5000.0)))
        put_table(daemon, "f", FLIGHTS)
        alone = used_bytes(daemon)
        ask(daemon, "f", {"c": "carrier", "again": "carrier", "v": "v"}, store="g")
        assert (used_bytes(daemon), tables_of(daemon)["g"]["durable"]) == (alone, True)
        assert (folder_of(data, "g", "table") / "0.npy").stat().st_nlink == 3
        assert daemon.metrics()["gpuserve_data_used_bytes"] == bytes_on_disk(data)
        rows = get_rows(daemon, "g").body
    with start_kept() as daemon:
        assert daemon.metrics()["gpuserve_data_used_bytes"] == bytes_on_disk(data)
        assert get_rows(daemon, "g").body == rows
        get_rows(daemon, "f")
        assert (used_bytes(daemon), loaded_names(daemon)) == (alone, ["f", "g", "v"])
        daemon.request("DELETE", "/tables/f")
        daemon.request("DELETE", "/vectors/v")
        assert len(value_folders(data)) == 1
        assert daemon.metrics()["gpuserve_data_used_bytes"] == bytes_on_disk(data)
    with start_kept() as daemon:
        assert get_rows(daemon, "g").body == rows


def test_data_size_refuses_a_write_and_keeps_the_old_value(start_kept, data):
    fits, too_long = np.ones(75_000), np.zeros(75_001)
    with start_kept("--data-size", "1MB") as daemon:
        upload(daemon, x=fits)
        put_table(daemon, "t", b"a\n1\n")
        before = snapshot(data)
        archive = io.BytesIO()
        np.savez(archive, small=too_long.astype("int8"), large=too_long)
        for reply in [
            daemon.put("x", npy(too_long)),
            daemon.put("x", json.dumps(too_long.tolist())),
            daemon.compute("x * 2", store="x"),
            send_table(daemon, "t", archive.getvalue()),
        ]:
            reply.assert_problem(507, "out_of_disk_space", says="of the 1000000 that data-size")
        with daemon.open_socket() as sock:
            sock.sendall(b"PUT /vectors/x?dtype=int8 HTTP/1.1\r\nHost: localhost\r\nExpect: 100-")
            sock.sendall(
                f"continue\r\nContent-Type: {RAW}\r\nContent-Length: {MIB}\r\n\r\n".encode()
            )
            Reply.read(sock).assert_problem(507, "out_of_disk_space")
        assert snapshot(data) == before
        assert daemon.metrics()["gpuserve_data_used_bytes"] == bytes_on_disk(data)
        assert daemon.put("y", npy(too_long), "?ttl=1h").status == 201
    with start_kept("--data-size", "1kB") as daemon:
        assert "data-size allows" in daemon.log
        assert np.array_equal(download(daemon, "x"), fits)
        assert daemon.request("DELETE", "/vectors/x").status == 204
        assert daemon.put("x", "[1]").status == 507
        assert daemon.request("DELETE", "/tables/t").status == 204
        assert daemon.put("x", "[1]").status == 201


def assert_does_not_start(command, data, says):
    (data / "unfinished-7").mkdir(exist_ok=True)
    before = snapshot(data)
    done = run(*command, "--data-dir", data, "--listen", "127.0.0.1:0")
    assert (done.returncode, snapshot(data)) == (1, before)
    assert says in done.stderr


def test_a_second_daemon_or_a_newer_format_leaves_the_folder_untouched(start_kept, command, data):
    with start_kept() as daemon:
        daemon.put("x", "[1]")
        assert_does_not_start(command, data, "another gpuserve uses it")
        assert download(daemon, "x").tolist() == [1]
    (data / "format.json").write_text('{"format": "gpuserve", "version": 2}')
    assert_does_not_start(command, data, "format version 2, which is newer")
    (data / "format.json").write_text('{"version": 1}')
    assert_does_not_start(command, data, "is not gpuserve's")
    (data / "format.json").unlink()
    rewrite_manifest(folder_of(data, "x") / "manifest.json", lambda each: each.update(version=2))
    assert_does_not_start(command, data, "A newer gpuserve wrote")


@pytest.mark.parametrize(("path", "says"), [("no/parent", "created"), ("file", "Not a directory")])
def test_a_path_that_cannot_be_a_folder_stops_start_up(command, tmp_path, path, says):
    (tmp_path / "file").touch()
    done = run(*command, "--data-dir", tmp_path / path, "--listen", "127.0.0.1:0")
    assert done.returncode == 1
    assert says in done.stderr


def test_a_start_removes_only_what_is_its_own(start_kept, data, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/file").touch()
    for name in ["lost+found", "unfinished-business", "unfinished-01", "vector-notes"]:
        (data / name).mkdir(parents=True)
        (data / name / "0.npy").touch()
    os.symlink(tmp_path / "elsewhere", data / "unfinished-1")
    before = snapshot(data)
    with start_kept() as daemon:
        assert daemon.put("x", "[1]").status == 201
        assert snapshot(data).items() > before.items()
    assert (tmp_path / "elsewhere/file").exists()


def test_a_folder_that_was_removed_by_hand_frees_its_name(start_kept, data):
    with start_kept() as daemon:
        daemon.put("x", "[1]")
        shutil.rmtree(folder_of(data, "x"))
        assert daemon.put("x", "[2]").status == 200
    with start_kept() as daemon:
        assert download(daemon, "x").tolist() == [2]


def test_data_returns_to_its_gpu_or_else_to_the_default(start_fake, data):
    def devices(*flags, **variables):
        with start_fake("--data-dir", data, *flags, **variables) as daemon:
            assert ask(daemon, "t", "sum(a + far)")["result"] == 12
            return [each["device"] for each in (vectors_of(daemon) | tables_of(daemon)).values()]

    with start_fake("--data-dir", data, FAKE_CUDA_DEVICES=3) as daemon:
        daemon.put("far", "[4, 5]", "?device=2")
        daemon.put("near", "[1]")
        put_table(daemon, "t", b"a\n1\n2\n", "?device=2")
    assert devices(FAKE_CUDA_DEVICES=3) == [2, 0, 2]
    assert devices("--device", "1", FAKE_CUDA_DEVICES=2) == [1, 0, 1]
    assert devices("--backend", "cpu") == [None] * 3
    assert devices(FAKE_CUDA_DEVICES=3) == [2, 0, 2]


def test_a_start_makes_no_cuda_context(start_fake, data):
    with start_fake("--data-dir", data) as daemon:
        daemon.put("x", "[1]")
    with start_fake("--data-dir", data, FAKE_CUDA_FAULT="cudaSetDevice:2:1") as daemon:
        assert list(vectors_of(daemon)) == ["x"]
        # The one planted failure is still there for the first load to meet.
        assert daemon.get("/vectors/x").status >= 500
        wait_until(lambda: daemon.get("/vectors/x").status == 200)
        assert "damaged" not in vectors_of(daemon)["x"]


def test_a_restart_after_a_sticky_error_loses_nothing(start_fake, data, tmp_path):
    fault = tmp_path / "fault"
    planted = {"FAKE_CUDA_FAULT": "cudaStreamSynchronize:700:1", "FAKE_CUDA_FAULT_WHILE": fault}
    with start_fake("--data-dir", data, **planted) as daemon:
        tag = daemon.put("x", "[1, 2]").headers["ETag"]
        put_table(daemon, "f", FLIGHTS)
        rows, instance = get_rows(daemon, "f").body, daemon.get("/vectors").json()["instance"]
        fault.touch()
        daemon.put("x", "[3]").assert_problem(503, "restarting")
        fault.unlink()
        wait_until(lambda: daemon.log.count("Listening on") == 2)
        assert daemon.get("/vectors").json()["instance"] != instance
        reply = daemon.get("/vectors/x")
        assert (reply.json()["result"], reply.headers["ETag"]) == ([1, 2], tag)
        assert (get_rows(daemon, "f").body, len(value_folders(data))) == (rows, 2)
