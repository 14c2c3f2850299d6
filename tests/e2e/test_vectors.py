"""Resident vectors: putting, getting, listing and deleting them."""

import itertools
import json
import random
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness import MIB, Reply, post_head, wait_until
from vectors import (
    DTYPES,
    JSON,
    NPY,
    RAW,
    assert_same,
    decode,
    download,
    evaluate,
    npy,
    random_pair,
    upload,
)

pytestmark = pytest.mark.device_work

BUFFER_BYTES = 4 * MIB - 4096  # that an upload passes through


def chunks(body, size=100_003):
    return (body[first : first + size] for first in range(0, len(body), size))


def put_head(name, length, extra=""):
    return post_head(length, f"/vectors/{name}", extra).replace(b"POST", b"PUT", 1)


def used_bytes(daemon):
    return daemon.get("/vectors").json()["used_bytes"]


@pytest.mark.concurrent
def test_the_life_of_a_vector(start, backend):
    device = 0 if backend == "cuda" else None
    with start("--vector-memory", "1MiB") as daemon:
        made = daemon.put("b", "[1, 2.5]")
        assert (made.status, made.json()) == (
            201,
            {"name": "b", "dtype": "float64", "length": 2, "device": device, "bytes": 16}
            | {"durable": False, "loaded": True},
        )
        replaced = daemon.put("b", "[7, 8, 9]", "?dtype=INT32")
        other = daemon.put("A" * 64, "[]")
        assert (replaced.status, other.status) == (200, 201)
        assert daemon.get("/vectors/b/").json() == {
            "result": [7, 8, 9],
            "dtype": "int32",
            "length": 3,
            "backend": backend,
            "device": device,
        }
        listing = daemon.get("/vectors").json()
        assert listing["vectors"] == [other.json(), replaced.json()]
        assert listing["devices"][0] == {"device": device, "used_bytes": 12, "allowed_bytes": MIB}
        assert daemon.metrics()["gpuserve_vectors"] == 2
        daemon.request("DELETE", "/vectors/b?stop=1").assert_problem(422, "unknown_field", "stop")
        assert daemon.request("DELETE", "/vectors/b").status == 204
        for method in ["GET", "DELETE"]:
            daemon.request(method, "/vectors/b").assert_problem(
                404, "vector_not_found", says="restarts"
            )
        assert used_bytes(daemon) == 0
        assert (
            daemon.request("POST", "/vectors/b").headers["Allow"]
            == "GET, HEAD, PUT, DELETE, OPTIONS"
        )
    with start() as again:
        assert again.get("/vectors").json()["instance"] != listing["instance"]


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize("media_type", [pytest.param(RAW, marks=pytest.mark.concurrent), NPY, None])
@pytest.mark.parametrize(
    "size",
    [
        0,
        8,
        2664,
        BUFFER_BYTES - 128,
        BUFFER_BYTES,
        BUFFER_BYTES + 8,
        2 * BUFFER_BYTES,
        13 * MIB + 24,
    ],
)
def test_binary_uploads_come_back_whole(daemon, size, media_type, is_chunked):
    dtype = random.Random(f"{size} {media_type} {is_chunked}").choice(DTYPES)
    vector, _ = random_pair(dtype, size // np.dtype(dtype).itemsize)
    body = vector.tobytes() if media_type == RAW else npy(vector)
    headers = {"Content_Type": media_type} if media_type else {}
    reply = daemon.put("x", chunks(body) if is_chunked else body, f"?dtype={dtype}", **headers)
    assert reply.json()["bytes"] == size
    assert download(daemon, "x").tobytes() == vector.tobytes()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.concurrent
def test_json_both_ways(daemon, dtype):
    vector, _ = random_pair(dtype, 50_000)
    assert (
        daemon.put("x", chunks(json.dumps(vector.tolist()).encode()), f"?dtype={dtype}").status
        < 300
    )
    for media_type in [JSON, NPY]:
        assert_same(decode(daemon.get("/vectors/x", Accept=media_type)), vector)


@pytest.mark.concurrent
def test_a_big_endian_matrix_a_byte_at_a_time_and_in_bulk(daemon):
    for rows, size in [(2, 1), (400_000, MIB)]:
        matrix = np.arange(3 * rows, dtype=">i8").reshape(rows, 3)
        assert daemon.put("x", chunks(npy(matrix), size)).status < 300
        assert_same(download(daemon, "x"), np.arange(3 * rows))


@pytest.mark.concurrent
def test_slices_are_pythons(daemon):
    x = np.arange(10, dtype="int32")
    upload(daemon, x=x)
    bounds = [None, 0, 3, -1, -4, 10, 10**30, -11]
    for start, stop, step in itertools.product(bounds, bounds, [None, 3, -1, -4, -(10**30)]):
        query = f"?start={start}&stop={stop}&step={step}".replace("None", "")
        assert download(daemon, "x", query).tolist() == x.tolist()[start:stop:step], query
    long = np.arange(3_000_000.0)
    upload(daemon, x=long)
    assert_same(download(daemon, "x", "?start=-2&step=-3"), long[-2::-3])


@pytest.mark.parametrize(
    ("query", "code", "field"),
    [
        ("step=0", "invalid_field", "step"),
        ("stop=1.5", "invalid_field", "stop"),
        ("end=3", "unknown_field", "end"),
        ("start=1&start=2", "repeated_field", "start"),
    ],
)
def test_a_bad_slice(daemon, query, code, field):
    daemon.get(f"/vectors/x?{query}").assert_problem(422, code, field)


LONG = npy(np.zeros(MIB))
FORTRAN = npy(np.zeros((2, 3), order="F"))


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize(
    ("body", "query", "media_type", "status", "code", "field"),
    [
        (b"", "", JSON, 400, "invalid_json", None),
        (b"1,2,3", "", "text/plain", 400, "invalid_json", None),
        (b'{"x": 1}', "", JSON, 422, "invalid_field", "kept"),
        (b"[1, null]", "?dtype=int32", JSON, 422, "invalid_element", "kept[1]"),
        (bytes(8), "", RAW, 422, "missing_field", "dtype"),
        (bytes(5 * MIB + 1), "?dtype=int32", RAW, 422, "length_mismatch", None),
        (LONG, "?dtype=float64", RAW, 422, "invalid_field", None),
        (LONG, "?dtype=float32", NPY, 422, "conflicting_field", "dtype"),
        (LONG[:-1], "", NPY, 400, "invalid_npy", "kept"),
        (LONG + b"x", "", NPY, 400, "invalid_npy", None),
        (LONG + LONG, "", NPY, 400, "invalid_npy", None),
        (b"[1]", "", NPY, 400, "invalid_npy", "kept"),
        (npy(np.zeros(3, "complex64")), "", NPY, 422, "invalid_field", "kept"),
        (FORTRAN[:-1], "", NPY, 400, "invalid_npy", "kept"),
        (FORTRAN + b"x", "", NPY, 400, "invalid_npy", None),
    ],
    ids=lambda value: str(value)[:16],
)
@pytest.mark.concurrent
def test_a_bad_upload_leaves_the_old_vector(
    daemon, body, query, media_type, status, code, field, is_chunked
):
    daemon.put("kept", "[5]")
    before = used_bytes(daemon)
    daemon.put(
        "kept", chunks(body) if is_chunked else body, query, Content_Type=media_type
    ).assert_problem(status, code, field)
    assert download(daemon, "kept").tolist() == [5]
    wait_until(lambda: used_bytes(daemon) == before)


@pytest.mark.parametrize("name", ["1x", "a-b", "a.npy", "x" * 65, "%C3%A9"])
def test_a_bad_name(daemon, name):
    daemon.put(name, "[1]").assert_problem(422, "invalid_field", "name")


@pytest.mark.concurrent
def test_a_client_that_ends_its_side_after_the_body(daemon):
    with daemon.open_socket() as sock:
        sock.sendall(put_head("x?dtype=int32", 65536, f"Content-Type: {RAW}\r\n") + bytes(65536))
        sock.shutdown(socket.SHUT_WR)
        assert Reply.read(sock).json()["bytes"] == 65536


@pytest.mark.parametrize("size", [BUFFER_BYTES, BUFFER_BYTES + 4, BUFFER_BYTES + 100_000])
@pytest.mark.concurrent
def test_a_client_that_ends_its_side_while_its_upload_waits_for_the_device(start_fake, size):
    with start_fake(FAKE_CUDA_SLOW_MS=300) as daemon, daemon.open_socket() as sock:
        sock.sendall(put_head("x?dtype=int32", size, f"Content-Type: {RAW}\r\n") + bytes(size))
        sock.shutdown(socket.SHUT_WR)
        assert Reply.read(sock).json()["bytes"] == size


@pytest.mark.concurrent
def test_a_client_that_leaves_in_mid_upload(start):
    with start() as daemon:
        daemon.put("x", "[5]")
        with daemon.open_socket() as sock:
            sock.sendall(put_head("x", len(LONG)) + LONG[: 5 * MIB])
            wait_until(lambda: used_bytes(daemon) > 8)
            assert download(daemon, "x").tolist() == [5]
        wait_until(lambda: used_bytes(daemon) == 8)
        assert download(daemon, "x").tolist() == [5]


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.concurrent
def test_an_upload_may_fill_vector_memory_through_less_host_memory(start, is_chunked):
    vector = np.arange(2 * MIB, dtype="int32")
    with start("--max-body", "1KiB", "--max-memory", "256KiB", "--vector-memory", "8MiB") as daemon:
        body = vector.tobytes()
        assert (
            daemon.put(
                "x", chunks(body) if is_chunked else body, "?dtype=int32", Content_Type=RAW
            ).status
            == 201
        )
        assert evaluate(daemon, f"sum(x == arange({len(vector)}))") == len(vector)
        for reply in [
            daemon.put("x", chunks(body) if is_chunked else body, "?dtype=int32", Content_Type=RAW),
            daemon.put("y", "[1]"),
            daemon.compute("x + 1", store="x"),
        ]:
            reply.assert_problem(
                507, "out_of_vector_memory", says=f"hold {8 * MIB} of the {8 * MIB}"
            )
        daemon.put("y", json.dumps([0] * 1000)).assert_problem(413, "body_too_large")
        assert download(daemon, "x", "?start=-1").tolist() == [len(vector) - 1]


@pytest.mark.concurrent
def test_a_refusal_does_not_wait_for_the_rest_of_the_body(start):
    with start("--vector-memory", "1MiB") as daemon, daemon.open_socket() as sock:
        sock.sendall(put_head("x", len(LONG), "Origin: http://localhost:1\r\n") + LONG[: 5 * MIB])
        reply = Reply.read(sock)
    reply.assert_problem(507, "out_of_vector_memory", says=str(8 * MIB))
    assert reply.headers["Access-Control-Allow-Origin"] == "http://localhost:1"


@pytest.mark.concurrent
def test_a_card_that_others_have_filled(start_fake):
    with start_fake(FAKE_CUDA_ROOM_MIB=10) as daemon:
        upload(daemon, x=np.arange(MIB, dtype="float64"))
        for reply in [daemon.put("x", LONG), daemon.compute("x + 1", store="x")]:
            reply.assert_problem(
                507,
                "out_of_vector_memory",
                says=f"needs {8 * MIB} bytes, and device 0 has {2 * MIB}",
            )
        assert evaluate(daemon, "max(x)") == MIB - 1
        chunked = daemon.put("y", chunks(bytes(MIB + 8)), "?dtype=int32", Content_Type=RAW)
        chunked.assert_problem(507, "out_of_vector_memory", says="send Content-Length")


@pytest.mark.concurrent
def test_memory_goes_back_to_the_system(start_fake):
    with start_fake() as daemon:
        upload(daemon, x=np.zeros(MIB))
        daemon.put("x", "[1, 2]")
        wait_until(lambda: "the pool holds 16 bytes" in daemon.log)
        daemon.request("DELETE", "/vectors/x")
        wait_until(lambda: "the pool holds 0 bytes" in daemon.log)


@pytest.mark.concurrent
def test_a_running_job_keeps_what_it_began_with(start_fake, gate):
    with start_fake(FAKE_CUDA_GATE=gate) as daemon, ThreadPoolExecutor() as pool:
        try:
            upload(daemon, x=np.ones(MIB), y=np.ones(MIB))
            running = pool.submit(evaluate, daemon, "sum(x + y)")
            wait_until(lambda: "CUDA: sum" in daemon.log)
            assert daemon.put("x", "[0]").status == 200
            assert daemon.request("DELETE", "/vectors/y").status == 204
            assert used_bytes(daemon) == 16 * MIB + 8
        finally:
            gate.unlink()
        assert running.result() == 2 * MIB
        assert used_bytes(daemon) == 8


@pytest.mark.concurrent
def test_putting_computing_and_deleting_at_once(start):
    """Every vector is of one value throughout, so a torn or freed one shows."""

    def work(seed):
        generator = random.Random(seed)
        results = 0
        for _ in range(120):
            name, length = generator.choice("xy"), generator.choice([333, 40_000])
            action = generator.choice(["put", "put", "store", "delete", "reduce", "get"])
            if action == "put":
                upload(daemon, **{name: np.full(length, generator.randrange(1000), "int64")})
                continue
            reply = {
                "store": lambda name: daemon.compute(f"{name} + 1", store=name),
                "delete": lambda name: daemon.request("DELETE", f"/vectors/{name}"),
                "reduce": lambda name: daemon.compute(f"{name} - min({name})"),
                "get": lambda name: daemon.get(f"/vectors/{name}", Accept=RAW),
            }[action](name)
            if reply.status >= 300:
                assert reply.json()["code"] in ("unknown_name", "vector_not_found")
            elif action in ("reduce", "get"):
                assert np.ptp(decode(reply)) == 0
                results += 1
        return results

    with start("--threads", "4") as daemon, ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(work, range(8))) > 0
        assert used_bytes(daemon) == sum(
            each["bytes"] for each in daemon.get("/vectors").json()["vectors"]
        )
