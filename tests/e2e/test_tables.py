"""The routes of tables, and the importer as the daemon runs it. tests/importer has the formats."""

import gzip
import io
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pytest
from frames import (
    ARROW,
    as_csv,
    as_parquet,
    ask,
    get_rows,
    make_flights,
    plain,
    put_table,
    send_table,
    values_of,
)
from harness import MIB, Daemon, Reply, wait_until
from vectors import JSON, RAW, download

F = make_flights()
OLD, NEW = b"a\n1\n2\n", b"a\n7\n8\n9\n"


@pytest.fixture(scope="module")
def daemon(command):
    """Its own, so that no other test sees these tables and vectors."""
    with Daemon(command) as own:
        put_table(own, "f", as_parquet(F))
        yield own


def assert_nothing_is_left(daemon):
    def memory_files():
        links = [os.path.realpath(each) for each in folder.iterdir()]
        return [link for link in links if "gpuserve-table" in link]

    folder = Path(f"/proc/{daemon.own_process.pid}/fd")
    wait_until(lambda: not daemon.own_process.children() and not memory_files())
    wait_until(lambda: daemon.metrics()["gpuserve_job_memory_used_bytes"] == 0)


def assert_is_old(daemon):
    assert ask(daemon, "t", "a")["result"] == [1, 2]
    assert_nothing_is_left(daemon)


def test_a_table_is_described_listed_replaced_and_deleted(start, backend):
    with start() as daemon:
        assert daemon.get("/tables").json()["tables"] == []
        created = send_table(daemon, "f", as_parquet(F))
        assert created.status == 201
        table = created.json()
        assert (table["name"], table["rows"], table["warnings"]) == ("f", len(F), [])
        assert table["device"] == (0 if backend == "cuda" else None)
        assert [column["name"] for column in table["columns"]] == [*F]
        for column, kind, dtype in zip(
            table["columns"],
            ["time", "number", "category", "category", "category", "number", "number", "number"],
            ["float64", "int8", "int8", "int8", "int8", "float64", "uint16", "bool"],
            strict=True,
        ):
            values = F[column["name"]]
            extremes = [None] * 2 if kind == "category" else plain([values.min(), values.max()])
            assert (column["kind"], column["dtype"]) == (kind, dtype)
            assert column["missing"] == values.isna().sum()
            assert [column["min"], column["max"]] == extremes
        assert daemon.get("/vectors").json()["used_bytes"] == table["bytes"] > 23 * len(F)
        assert daemon.get("/tables/f").json() == table
        other = put_table(daemon, "a", OLD)
        assert daemon.get("/tables").json()["tables"] == [other, table]
        assert daemon.metrics()["gpuserve_tables"] == 2

        assert daemon.put("f", b"[1]").status == 201
        assert send_table(daemon, "f", NEW).status == 200
        for name in "af":
            assert daemon.request("DELETE", f"/tables/{name}").status == 204
        for method, path in [("GET", "f"), ("GET", "f/rows"), ("DELETE", "f")]:
            daemon.request(method, f"/tables/{path}").assert_problem(404, "table_not_found")
        assert daemon.get("/vectors").json()["used_bytes"] == 8


def test_extremes_are_exact(daemon):
    columns = {"u": np.array([2**64 - 1, 1], np.uint64), "f": np.array([0.1, np.inf], np.float32)}
    columns |= {"gaps": [np.nan] * 2} | {f"c{n}": [n, -n] for n in range(70)}
    described = put_table(daemon, "wide", as_parquet(pd.DataFrame(columns)))["columns"]
    assert [(each["min"], each["max"], each["missing"]) for each in described] == [
        *[(1, 2**64 - 1, 0), (0.1, "Infinity", 0), (None, None, 2)],
        *[(-n, n, 0) for n in range(70)],
    ]
    assert get_rows(daemon, "wide", where="u == 1").json()["columns"]["c69"] == [-69]


@pytest.mark.device_work
def test_columns_longer_than_a_piece_arrive_whole(start):
    numbers = np.random.default_rng(3).integers(-(2**62), 2**62, 700_001)
    file = io.BytesIO()
    np.savez(file, a=numbers, b=numbers.astype(np.int8))
    with start("--max-memory", "64MiB") as daemon:
        put_table(daemon, "t", file.getvalue())
        for name, expected in [("a", numbers), ("b", numbers.astype(np.int8))]:
            assert daemon.compute(name, accept=RAW, table="t").body == expected.tobytes()


def test_options_and_warnings_pass_through(daemon):
    file = "Größe;Tag;n\r\n1,5;01/02/2013;1\r\n".encode("cp1252")
    refusal = send_table(daemon, "t", file)
    refusal.assert_problem(422, "unusable_file", "encoding", "?encoding=")
    assert refusal.json()["line"] == 1
    table = put_table(daemon, "t", file, "?encoding=windows-1252")
    assert "?dates=" in table["warnings"][0]
    assert daemon.get("/tables/t").json()["warnings"] == table["warnings"]
    query = "?encoding=windows-1252&dates=dmy&columns=Tag,Gr%C3%B6%C3%9Fe&device=0"
    assert len(put_table(daemon, "t", iter([file[:9], file[9:]]), query)["columns"]) == 2
    assert ask(daemon, "t", "month(Tag) + `Größe`")["result"] == [3.5]
    send_table(daemon, "t", OLD, "?sep=x").assert_problem(422, "unknown_field", "sep")
    send_table(daemon, "t", OLD, "?skip=1&skip=1").assert_problem(422, "repeated_field", "skip")
    send_table(daemon, "t", OLD, "?columns=%ff").assert_problem(422, "invalid_field", "columns")
    send_table(daemon, "t.csv", OLD).assert_problem(422, "invalid_field", "name")


def test_preconditions(daemon):
    first = send_table(daemon, "versioned", OLD, If_None_Match="*").headers["ETag"]
    assert daemon.get("/tables/versioned", If_None_Match=first).status == 304
    assert send_table(daemon, "versioned", NEW, If_None_Match="*").status == 412
    second = send_table(daemon, "versioned", NEW, If_Match=first).headers["ETag"]
    assert daemon.get("/tables/versioned").headers["ETag"] == second != first
    for method in ["GET", "DELETE"]:
        reply = daemon.request(method, "/tables/versioned", If_Match=first)
        reply.assert_problem(412, "precondition_failed", says="/tables/versioned")


def test_rows(daemon):
    where = '(origin == "JFK") & (left >= "2013-06-01")'
    chosen = F[(F.origin == "JFK") & (F.left >= "2013-06-01")]
    for parameters, expected in [
        ({}, F),
        ({"start": -5}, F[-5:]),
        ({"start": 9, "stop": 3}, F[:0]),
        ({"where": where}, chosen),
        ({"where": where, "start": 10, "stop": -10}, chosen[10:-10]),
        ({"where": "hour", "stop": 40}, F[F.hour != 0][:40]),
        ({"where": "1 > 0", "columns": "dest, Arr Delay (min)"}, F[["dest", "Arr Delay (min)"]]),
    ]:
        reply = get_rows(daemon, "f", ARROW, **parameters)
        assert (reply.status, reply.headers["Content-Type"]) == (200, ARROW), reply.body
        frame = pa.ipc.open_stream(reply.body).read_pandas()
        assert [*frame] == [*expected]
        assert [plain(frame[name]) for name in frame] == [plain(expected[name]) for name in frame]
    columns = get_rows(daemon, "f", where=where).json()["columns"]
    assert (columns["carrier"], columns["hour"]) == (plain(chosen.carrier), plain(chosen.hour))

    put_table(daemon, "again", get_rows(daemon, "f", "text/csv").body)
    for name in F:
        assert values_of(ask(daemon, "again", f"`{name}`")) == plain(F[name])


def test_rows_with_odd_text(daemon):
    put_table(daemon, "odd", b'"a,b",c\n=1+1,<b>\n')
    reply = get_rows(daemon, "odd", "text/csv", columns="c")
    assert reply.body.split() == [b"c", b"<b>"]
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert b"'=1+1" in get_rows(daemon, "odd", "text/csv").body
    assert get_rows(daemon, "odd", columns="a,b").json() == {"columns": {"a,b": ["=1+1"]}}


def test_refusals_of_rows(daemon):
    for parameters, code, field in [
        ({"where": "hour >"}, "invalid_expression", "where"),
        ({"where": "carrier"}, "invalid_expression", "where"),
        ({"where": "nope"}, "unknown_name", "where"),
        ({"where": "hour[1:] > 0"}, "length_mismatch", "where"),
        ({"columns": "hour,nope"}, "invalid_field", "columns"),
        ({"columns": "hour,hour"}, "invalid_field", "columns"),
        ({"start": "x"}, "invalid_field", "start"),
        ({"step": 2}, "unknown_field", "step"),
    ]:
        get_rows(daemon, "f", **parameters).assert_problem(422, code, field)
    for where in ["carrier", "hour[hour > 3]"]:
        assert get_rows(daemon, "f", where=where).json()["detail"].startswith("where must be a")
    get_rows(daemon, "f", RAW).assert_problem(406, "not_acceptable")


def arrow_stream(frame):
    out, table = io.BytesIO(), pa.Table.from_pandas(frame)
    with pa.ipc.new_stream(out, table.schema) as writer:
        writer.write_table(table)
    return out.getvalue()


def test_a_file_of_one_column_is_a_vector(daemon):
    frame = pd.DataFrame({"speed": [1.5, 2, -3]})
    records = [frame.to_json(orient="records", lines=lines).encode() for lines in (True, False)]
    files = [as_csv(frame), gzip.compress(as_csv(frame)), as_parquet(frame), arrow_stream(frame)]
    for file in [*files, *records, b"1.5\n2\n-3\n"]:
        for media_type in ["", JSON, RAW, "text/csv"]:
            reply = daemon.put("v", file, Content_Type=media_type)
            assert reply.status == 201, (file, media_type, reply.body)
            assert download(daemon, "v").tolist() == [1.5, 2, -3]
            assert daemon.request("DELETE", "/vectors/v").status == 204
    assert daemon.put("v", OLD, "?dtype=float32").json()["dtype"] == "float32"
    assert daemon.put("v", as_csv(frame), "?dtype=int8").status == 422
    daemon.put("v", as_csv(F)).assert_problem(422, "unusable_file", "columns", "PUT /tables/v")
    assert daemon.put("v", as_csv(F), "?columns=hour").status == 200
    assert download(daemon, "v").tolist() == plain(F.hour)
    assert "column" in daemon.put("v", b"zip\n01234\n").json()["warnings"][0].lower()
    for file, values in [
        ("name\nb\na", ["b", "a"]),
        ("都市\n東京\n", ["東京"]),
        ("ok\ntrue", [True]),
    ]:
        assert daemon.put("v", file.encode()).status == 200
        assert daemon.get("/vectors/v").json()["result"] == values
    daemon.put("v", b"// 1 number\n[1]\n").assert_problem(400, "invalid_json")


def test_a_refused_or_cut_off_upload_leaves_the_old_table(start):
    with start("--max-memory", "96MiB", "--vector-memory", "1MiB") as daemon:
        put_table(daemon, "t", OLD)
        send_table(daemon, "t", as_parquet(F)[:-99]).assert_problem(400, "invalid_file")
        assert send_table(daemon, "t", b"a,b\n1,2\n3,4\n5,6,7\n").json()["line"] == 4
        send_table(daemon, "t", b"").assert_problem(422, "unusable_file", says="empty")
        reply = send_table(daemon, "t", OLD, Content_Type="multipart/form-data; boundary=x")
        reply.assert_problem(415, "unsupported_media_type", says="-T")
        endless = gzip.compress(b"a\n") + gzip.compress(b"1\n" * MIB) * 500
        send_table(daemon, "t", endless).assert_problem(413, "job_too_large", says="--max-memory")
        reply = send_table(daemon, "t", b"a\n" + b"1\n" * 200_000)
        reply.assert_problem(507, "out_of_vector_memory", says="--vector-memory")
        head = "PUT /tables/t HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n"
        reply = daemon.send_bytes(head.format(97 * MIB).encode())
        reply.assert_problem(413, "body_too_large", says="--max-memory")
        with daemon.open_socket() as sock:
            sock.sendall(head.format(4 * MIB).encode() + b"a\n" + b"3\n" * MIB)
            wait_until(lambda: daemon.metrics()["gpuserve_job_memory_used_bytes"] > 2 * MIB)
        assert_is_old(daemon)


def test_an_upload_keeps_its_bytes_and_counts_its_huge_pages(start):
    numbers = np.random.default_rng(2).random(MIB)
    file = as_parquet(pd.DataFrame({"a": numbers}))
    head = f"PUT /tables/t HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(file)}\r\n\r\n"
    with start() as daemon:
        with daemon.open_socket() as sock:
            sock.sendall(head.encode() + file[: 3 * MIB])
            wait_until(lambda: daemon.metrics()["gpuserve_job_memory_used_bytes"] >= 4 * MIB)
            sock.sendall(file[3 * MIB :])
            assert sock.recv(99).startswith(b"HTTP/1.1 201")
        assert daemon.compute("a", table="t", store="v").status == 200
        assert np.array_equal(download(daemon, "v"), numbers)
        assert_nothing_is_left(daemon)


def test_too_little_memory_for_any_importer(start):
    with start("--max-memory", "1MiB") as daemon:
        send_table(daemon, "t", OLD).assert_problem(413, "job_too_large", says="--max-memory")


def test_a_file_that_needs_most_of_max_memory_gets_it(start):
    rows = 8 * MIB
    with start("--max-memory", "192MiB") as daemon:
        file = as_parquet(pd.DataFrame({"a": np.full(rows, 1 / 3)}))
        assert put_table(daemon, "t", file)["rows"] == rows
        get_rows(daemon, "t").assert_problem(413, "job_too_large", says="?stop=")
        assert get_rows(daemon, "t", start=-1).json() == {"columns": {"a": [1 / 3]}}


@pytest.fixture
def start_beside(command, binary, tmp_path):
    """Starts a copy of the daemon, whose importer is a shell script, or absent for None."""
    copy = shutil.copy(binary, tmp_path)
    (tmp_path / "real").symlink_to(Path(binary).with_name("gpuserve-import"))

    def launch(script, *flags, **variables):
        if script:
            importer = tmp_path / "gpuserve-import"
            importer.write_text(f'#!/bin/sh\ncd "{tmp_path}"\n{script}\nexec ./real "$@"\n')
            importer.chmod(0o755)
        return Daemon([*(copy if word == binary else word for word in command), *flags], variables)

    return launch


# While the file `gate` exists, an importer stops itself as soon as it has started.
GATED = "[ ! -e gate ] || kill -STOP $$"


def stopped_importers(daemon, count):
    def find():
        stopped = [each for each in daemon.own_process.children() if each.status() == "stopped"]
        return len(stopped) == count and stopped

    return wait_until(find)


def test_without_the_importer(start_beside):
    with start_beside(None) as daemon:
        for reply in [send_table(daemon, "t", OLD), daemon.put("v", OLD, Content_Type="text/csv")]:
            reply.assert_problem(415, "unsupported_media_type", says="gpuserve-import")
        assert daemon.compute({"a": "arange(3)"}, store="t").json()["rows"] == 3
        assert ask(daemon, "t", "sum(a)")["result"] == 3
        get_rows(daemon, "t").assert_problem(415, "unsupported_media_type")


@pytest.mark.concurrent
def test_an_importer_that_is_killed_or_too_slow(start_beside, tmp_path):
    with start_beside(GATED) as daemon, ThreadPoolExecutor() as pool:
        put_table(daemon, "t", OLD)
        (tmp_path / "gate").touch()
        reply = pool.submit(send_table, daemon, "t", NEW)
        stopped_importers(daemon, 1)[0].kill()
        reply.result().assert_problem(500, "importer_failed", says="signal 9")
        assert daemon.metrics()["gpuserve_importers_failed_total"] == 1
        assert_is_old(daemon)
    with start_beside(GATED, "--timeout", "200ms") as daemon:
        send_table(daemon, "t", NEW).assert_problem(504, "job_timeout")
        assert_nothing_is_left(daemon)
        assert daemon.get("/tables/t").status == 404


@pytest.mark.parametrize(
    "script",
    [
        "exit 127",
        "echo '{'; exit",
        """echo '{"rows": 9, "columns": [{"name": "a", "kind": "number", "dtype": "int8", """
        """"offset": 0}]}'; exit""",
        """echo 1234567812345678 >&3; echo '{"rows": 1, "columns": [{"name": "a", "offset": 0, """
        """"kind": "category", "dtype": "int8", "labels": {"count": 1, "offset": 0, """
        """"bytes": 1}}]}'; exit""",
    ],
    ids=["no library", "broken reply", "no data", "wild labels"],
)
def test_a_faulty_importer_cannot_harm_the_daemon(start_beside, script):
    with start_beside(script) as daemon:
        send_table(daemon, "t", OLD).assert_problem(500, "importer_failed")
        assert daemon.get("/vectors").json()["used_bytes"] == 0
        assert_nothing_is_left(daemon)


def test_the_importer_never_sees_the_token(start_beside, tmp_path):
    with start_beside("env > seen", GPUSERVE_TOKEN="hidden") as daemon:
        assert send_table(daemon, "t", OLD, Authorization="Bearer hidden").status == 201
    seen = (tmp_path / "seen").read_text()
    assert "PATH=" in seen
    assert "hidden" not in seen


@pytest.mark.concurrent
def test_uploads_share_a_few_importers_and_hold_up_no_job(start_beside, tmp_path):
    (tmp_path / "gate").touch()
    with start_beside(GATED) as daemon:
        connections = [daemon.connect() for _ in range(9)]
        for number, connection in enumerate(connections):
            connection.request("PUT", f"/tables/t{number}", f"a\n{number}\n".encode())
        wait_until(lambda: daemon.metrics()["gpuserve_importers"] >= 2)
        assert daemon.compute({"a": "arange(3)"}, store="made").status == 200
        assert len(daemon.own_process.children()) <= 4
        (tmp_path / "gate").unlink()

        def resume_and_count():
            for importer in daemon.own_process.children():
                with suppress(psutil.NoSuchProcess):
                    importer.resume()
            return daemon.metrics()["gpuserve_tables"] == 10

        wait_until(resume_and_count)
        for number, connection in enumerate(connections):
            assert Reply.of(connection.getresponse()).json()["columns"][0]["max"] == number
            connection.close()


@pytest.mark.concurrent
def test_a_later_write_overtakes_a_slow_import(start_beside, tmp_path):
    (tmp_path / "gate").touch()
    with start_beside(GATED) as daemon, ThreadPoolExecutor() as pool:
        slow = pool.submit(send_table, daemon, "t", NEW)
        (importer,) = stopped_importers(daemon, 1)
        (tmp_path / "gate").unlink()
        put_table(daemon, "t", OLD)
        importer.resume()
        assert slow.result().json()["stored"] is False
        assert "Nothing was stored" in slow.result().json()["warnings"][0]
        assert_is_old(daemon)
