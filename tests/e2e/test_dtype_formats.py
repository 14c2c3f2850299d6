"""Every dtype in every wire format, on /vecadd and /vectors."""

import io
import itertools
import json

import numpy as np
import pytest
from harness import MIB, wait_until
from reference import EVERY_DTYPE, FLOATS, INTEGERS, Vector, vector_of
from typed import any_values, difference, from_bytes, to_bytes, upload
from vectors import JSON, NPY, RAW, assert_same, decode, download, npy

IN_NUMPY = [dtype for dtype in EVERY_DTYPE if dtype != "bfloat16"]


def formats_of(dtype):
    return [JSON, RAW, NPY] if dtype in IN_NUMPY else [JSON, RAW]


def write(media_type, *vectors):
    if media_type == NPY:
        return npy(*(each.values for each in vectors))
    if media_type == RAW:
        return b"".join(map(to_bytes, vectors))
    lists = [each.values.tolist() for each in vectors]
    return json.dumps(dict(zip("ab", lists, strict=True)) if lists[1:] else lists[0]).encode()


def read(reply):
    assert reply.status == 200, reply.body[:500]
    dtype = reply.headers["Vector-Dtype"]
    if reply.headers["Content-Type"] == RAW:
        return from_bytes(reply.body, dtype)
    if reply.headers["Content-Type"] == NPY:
        values = np.load(io.BytesIO(reply.body))
        assert (reply.body, values.dtype) == (npy(values), dtype)
        return Vector(values, dtype)
    values = reply.json()["result"]
    if dtype in FLOATS:
        return vector_of(np.array([float(each) for each in values]), dtype)
    assert {type(each) for each in values} <= {bool if dtype == "bool" else int}
    return Vector(np.array(values, dtype), dtype)


def sum_of(a, b):
    with np.errstate(all="ignore"):
        return np.asarray(np.add(a, b, dtype="int64" if a.dtype == b.dtype == bool else None))


@pytest.mark.device_work
@pytest.mark.parametrize("dtype", EVERY_DTYPE)
def test_a_vector_comes_back_in_any_format(daemon, dtype):
    generator = np.random.default_rng(1)
    for length, sent_as in itertools.product([0, 1, 333], formats_of(dtype)):
        x = any_values(generator, dtype, length)
        stored = daemon.put("x", write(sent_as, x), f"?dtype={dtype}", Content_Type=sent_as).json()
        assert (stored["dtype"], stored["bytes"]) == (dtype, len(to_bytes(x)))
        for accept in formats_of(dtype):
            assert not difference(read(daemon.get("/vectors/x", Accept=accept)), x, {})
    for query, part in [("start=1", x[1:]), ("start=-2&step=-3", x[-2::-3]), ("stop=3", x[:3])]:
        assert not difference(read(daemon.get(f"/vectors/x?{query}", Accept=RAW)), part, {})


@pytest.mark.device_work
@pytest.mark.parametrize("dtype", ["uint8", ">i2"])
def test_a_long_upload_that_ends_inside_a_word(daemon, dtype):
    x = np.frombuffer(np.random.default_rng(2).bytes(4 * MIB + 2), dtype)
    little = x.astype(x.dtype.newbyteorder("<"))
    daemon.put("x", npy(x))
    assert_same(download(daemon, "x"), little)
    daemon.put("x", iter([little.tobytes()]), f"?dtype={little.dtype}", Content_Type=RAW)
    assert_same(download(daemon, "x"), little)


@pytest.mark.parametrize("dtype", EVERY_DTYPE)
def test_a_sum_in_any_format(daemon, dtype):
    generator = np.random.default_rng(3)
    for length, media_type in itertools.product([0, 1, 333], formats_of(dtype)):
        a, b = any_values(generator, dtype, length), any_values(generator, dtype, length)
        reply = daemon.add(write(media_type, a, b), f"?dtype={dtype}", Content_Type=media_type)
        expected = vector_of(sum_of(a.values, b.values), "int64" if dtype == "bool" else dtype)
        assert not difference(read(reply), expected, {"a": a, "b": b})


@pytest.mark.parametrize("dtype", IN_NUMPY)
def test_a_sum_of_two_dtypes_in_either_byte_order(daemon, dtype):
    generator = np.random.default_rng(4)
    for other in IN_NUMPY:
        a, b = (any_values(generator, each, 77).values for each in [dtype, other])
        sent = [each.astype(each.dtype.newbyteorder(generator.choice([*"<>"]))) for each in (a, b)]
        assert_same(decode(daemon.add(npy(*sent))), sum_of(a, b))


@pytest.mark.device_work
def test_a_long_sum_of_two_dtypes(daemon):
    generator = np.random.default_rng(5)
    a, b = (any_values(generator, dtype, 1_100_001).values for dtype in ["uint8", "int16"])
    assert_same(decode(daemon.add(npy(a, b))), a + b)


@pytest.mark.parametrize("dtypes", [("float32", "float32"), ("uint8", "int8")])
def test_an_array_of_one_element_takes_the_shape_of_the_other(daemon, dtypes):
    for shape, single in [((5,), (1,)), ((2, 3), ()), ((0,), (1,)), ((), ()), ((1, 1), (1,))]:
        a = np.arange(np.prod(shape)).astype(dtypes[0]).reshape(shape)
        b = np.full(single, -7, dtypes[1])
        assert daemon.add(npy(a, b)).body == daemon.add(npy(b, a)).body == npy(a + b)


@pytest.mark.parametrize(
    ("job", "result", "dtype"),
    [
        ({"a": [1, 2], "b": 0.5}, [1.5, 2.5], "float64"),
        ({"a": [10], "b": [1, 2], "dtype": "int32"}, [11, 12], "int32"),
        ({"a": 2**64 - 2, "b": [0, 1], "dtype": "uint64"}, [2**64 - 2, 2**64 - 1], "uint64"),
        ({"a": 1, "b": 2}, [3], "float64"),
        ({"a": [], "b": 2}, [], "float64"),
        ({"a": [1], "b": float("-inf")}, ["-Infinity"], "float64"),
        ({"a": [True, False], "b": True}, [2, 1], "int64"),
        ({"a": [True, False], "b": [0.5, 2]}, [1.5, 2], "float64"),
        ({"a": [1, 0], "b": [True, 1], "dtype": "bool"}, [2, 1], "int64"),
    ],
    ids=str,
)
def test_bare_numbers_and_truth_values_in_json(daemon, job, result, dtype):
    reply = daemon.add(job).json()
    assert (reply["result"], reply["dtype"], reply["length"]) == (result, dtype, len(result))


def test_a_sum_that_is_wider_than_its_body_must_fit_in_max_memory(start):
    with start("--max-memory", "1MiB") as daemon:
        flags = np.ones(200_000, bool)
        daemon.add(npy(flags, flags)).assert_problem(413, "job_too_large", says="in parts")
        wait_until(lambda: daemon.metrics()["gpuserve_job_memory_used_bytes"] == 0)
        assert decode(daemon.add(npy(flags[:100_000], True))).sum() == 200_000


def test_a_bare_number_must_suit_the_dtype(daemon):
    for b, says in [(256, "range"), (0.5, "whole"), (True, "0 or 1")]:
        reply = daemon.add({"a": [1, 2], "b": b, "dtype": "uint8"})
        reply.assert_problem(422, "invalid_element", "b", says)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_an_integer_just_out_of_range(daemon, dtype):
    limits = np.iinfo(dtype)
    for beyond in [limits.min - 1, limits.max + 1]:
        reply = daemon.put("x", json.dumps([limits.min, limits.max, beyond, 0]), f"?dtype={dtype}")
        reply.assert_problem(422, "invalid_element", "x[2]", "out of range")


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_every_half_prints_as_text_that_reads_back(daemon, dtype):
    x = from_bytes(np.arange(2**16, dtype="uint16").tobytes(), dtype)
    upload(daemon, x=x)
    printed = daemon.get("/vectors/x")
    assert not difference(read(printed), x, {})
    daemon.put("x", json.dumps(printed.json()["result"]), f"?dtype={dtype}")
    assert not difference(read(daemon.get("/vectors/x", Accept=RAW)), x, {})


def test_true_and_false_make_a_condition(start):
    with start() as daemon:
        flags = daemon.put("flags", "[true, false]").json()
        numbers = daemon.put("numbers", "[1, 0]").json()
        assert (flags["dtype"], flags["condition"], numbers["dtype"]) == ("bool", True, "float64")
        assert "condition" not in numbers
        test = daemon.compute("numbers > 0", store="test").json()
        assert daemon.get("/vectors").json()["vectors"] == [flags, numbers, test]
        daemon.put("x", "[true, 2]").assert_problem(422, "invalid_element", "x[1]", "true nor")
        daemon.put("x", "[2, true]").assert_problem(422, "invalid_element", "x[1]", "0 or 1")


def test_any_byte_but_zero_is_true(daemon):
    daemon.put("x", bytes([0, 1, 2, 255]), "?dtype=bool", Content_Type=RAW)
    assert daemon.get("/vectors/x", Accept=RAW).body == bytes([0, 1, 1, 1])
    reply = daemon.add(bytes([0, 2, 128, 255]), "?dtype=bool", Content_Type=RAW)
    assert decode(reply).tolist() == [1, 2]


def test_bfloat16_has_no_npy(daemon):
    daemon.put("x", "[1]", "?dtype=bfloat16")
    assert daemon.request("HEAD", "/vectors/x", Accept=NPY).status == 406
    for reply in [
        daemon.get("/vectors/x", Accept=NPY),
        daemon.add({"a": [1], "b": [2], "dtype": "bfloat16"}, Accept=NPY),
        daemon.compute("x + 1", accept=NPY),
    ]:
        reply.assert_problem(406, "not_acceptable", says=RAW)
