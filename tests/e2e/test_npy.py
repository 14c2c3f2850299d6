"""Every kind of .npy file that NumPy writes, and what it does not."""

import random

import numpy as np
import pytest
from vectors import DTYPES, JSON, NPY, RAW, assert_is_sum, decode, npy, random_pair


def by_hand(dictionary, data=b""):
    return b"\x93NUMPY\x01\x00" + len(dictionary).to_bytes(2, "little") + dictionary.encode() + data


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("shape", [(), (0,), (7,), (3, 5), (2, 0, 3), (1, 4, 1), (2, 3, 4, 5)])
@pytest.mark.parametrize("order", ["C", "F"])
def test_shape_and_order_carry_over(daemon, version, shape, order):
    a, b = (v.reshape(shape, order=order) for v in random_pair("int32", int(np.prod(shape))))
    assert daemon.add(npy(a, b, version=version)).body == npy(a + b)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("orders", ["<>", "><", ">>"])
@pytest.mark.parametrize("length", [333, 200_001])
def test_either_byte_order(daemon, dtype, orders, length):
    a, b = random_pair(dtype, length)
    body = npy(a.astype(a.dtype.newbyteorder(orders[0])), b.astype(b.dtype.newbyteorder(orders[1])))
    assert_is_sum(decode(daemon.add(body, Content_Type="text/plain")), a, b)


def test_a_header_from_another_writer(daemon):
    a, b = random_pair("float64", 9)
    header = '{"shape":(9L,),"fortran_order":True,"descr":"<f8"}\n'
    body = by_hand(header, a.tobytes()) + by_hand(header, b.tobytes())
    assert_is_sum(decode(daemon.add(body, Accept=RAW)), a, b)


def test_a_matrix_is_flat_in_other_formats(daemon):
    a = np.arange(6).reshape(2, 3)
    assert daemon.add(npy(a, a), Accept=JSON).json()["result"] == [0, 2, 4, 6, 8, 10]
    for media_type in [JSON, RAW]:
        reply = daemon.add(npy(a.T, a.T), Accept=media_type)
        reply.assert_problem(422, "invalid_field", "a", "ascontiguousarray")


V = np.float32([1, 2, 3, 4])
M = V.reshape(2, 2)
HUGE = "{'descr':'<f4','fortran_order':False,'shape':(%d,%d)}"


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        (npy(V), (422, "missing_field", "b", "cat a.npy b.npy")),
        (npy(V, V[:3]), (422, "length_mismatch", "b", "(4,) and b has shape (3,)")),
        (npy(V, M), (422, "length_mismatch", "b", "(2, 2)")),
        (npy(M, M.T), (422, "conflicting_field", "b", "Fortran")),
        (npy(V, np.float64(V)), (422, "conflicting_field", "b", "float64")),
        (npy(np.float16(V), V), (422, "invalid_field", "a", "<f2")),
        (npy(V, np.zeros(4, "f4,i4")), (422, "invalid_field", "b", "structured")),
        (npy(V, V.astype(object)), (422, "invalid_field", "b", "|O")),
        (npy(V, V)[:-1], (400, "invalid_npy", "b", "after 3 of its 4")),
        (npy(V, V, V), (400, "invalid_npy", None, "144 bytes follow")),
        (npy(V)[:20], (400, "invalid_npy", "a", "inside its header")),
        (npy(V, V).replace(b"NUMPY\x01", b"NUMPY\x04"), (400, "invalid_npy", "a", "version")),
        (b"PK\x03\x04" + bytes(100), (400, "invalid_npy", "a", "numpy.save")),
        (by_hand("{'descr':'<f4'}"), (400, "invalid_npy", "a", "shape")),
        (by_hand(HUGE % (2**32, 2**32)), (400, "invalid_npy", "a", "too large")),
        (by_hand(HUGE % (2**31, 2**31)), (400, "invalid_npy", "a", "ends after 0")),
    ],
    ids=lambda value: value[3] if isinstance(value, tuple) else "",
)
def test_a_bad_file_is_explained(daemon, body, problem):
    daemon.add(body, Content_Type=NPY).assert_problem(*problem)
    daemon.assert_still_adds()


def test_the_query_cannot_overrule_the_header(daemon):
    daemon.add(npy(V, V), "?dtype=float64").assert_problem(422, "conflicting_field", "dtype")


def test_damaged_headers_never_give_a_wrong_sum(daemon):
    generator = random.Random(5)
    for _ in range(500):
        body = bytearray(npy(M, M))
        body[generator.choice([0, 144]) + generator.randrange(72)] = generator.choice(
            b"\0\xff',(){}:9 "
        )
        reply = daemon.add(bytes(body), Content_Type=NPY)
        assert reply.status in (400, 422) or reply.body == npy(M + M)
