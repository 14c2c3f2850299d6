"""The client's sums, expressions and vectors, each compared with NumPy's."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from calls import DTYPES, LONG, assert_same, make
from gpuserve import GpuserveError

each_length = pytest.mark.parametrize("length", [7, LONG])
LAYOUTS = {
    "strided": lambda x: np.repeat(x, 2)[::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "big-endian": lambda x: x.astype(x.dtype.newbyteorder(">")),
    "unaligned": lambda x: np.frombuffer(bytearray(b"\0" + x.tobytes()), x.dtype, offset=1),
}


@each_length
def test_sums_have_numpys_dtype_and_values(gpu, length):
    vectors = {dtype: make(dtype, length) for dtype in DTYPES}
    pairs = itertools.product(DTYPES, DTYPES if length < LONG else ["int8"])
    for first, second in [*pairs, *zip(DTYPES, DTYPES, strict=True)]:
        a, b = vectors[first], vectors[second][::-1]
        assert_same(gpu.add(a, b), a.astype("int64") + b if first == second == "bool" else a + b)


@each_length
def test_any_layout_is_read_and_written(gpu, length):
    a, b = make("int32", length), make("int32", length, 1)
    for layout in LAYOUTS.values():
        out = layout(np.zeros_like(a))
        assert gpu.add(layout(a), b, out) is out
        assert np.array_equal(out, a + b)
        assert gpu.compute("a - b", {"a": layout(a), "b": b}, out=out) is out
        assert np.array_equal(out, a - b)
        gpu.put("laid_out", layout(a))
        assert_same(gpu.get("laid_out"), a)


@each_length
def test_a_matrix_keeps_its_shape_in_a_sum_and_is_flat_elsewhere(gpu, length):
    a = make("float32", 2 * length).reshape(2, length)
    b = np.asfortranarray(a * 3)
    assert_same(gpu.add(b, a), a + b)
    assert_same(gpu.add(a, b, np.empty_like(b)), a + b)
    assert_same(gpu.add([[[2]]], b), np.array([[[2]]]) + b)
    assert_same(gpu.compute("a + b", {"a": a, "b": b}), (a + b).ravel())
    assert_same(gpu.compute("a + b", {"a": a, "b": b}, out=np.empty_like(b)), a + b)
    assert np.array_equal(gpu.add(a, b, np.empty_like(a).view(np.matrix)), a + b)
    gpu.put("matrix", b)
    assert_same(gpu.get("matrix"), b.ravel())


@each_length
def test_a_python_number_is_weak_and_one_of_numpys_is_not(gpu, length):
    for dtype, number in itertools.product(
        ["uint8", "float32"], [3, 0.1, True, np.float64(0.1), np.int16(-3), np.array(2.5)]
    ):
        x = make(dtype, length)
        assert_same(gpu.add(x, number), x + number)
        assert_same(gpu.add(number, x), x + number)
    with pytest.raises(OverflowError, match="300"):
        gpu.add(make("uint8", length), 300)


def test_lists_and_lone_numbers(gpu):
    assert_same(gpu.add([1, 2], (3, 4)), np.array([4, 6]))
    assert_same(gpu.add(range(3), 0.5), np.array([0.5, 1.5, 2.5]))
    assert_same(gpu.add(1, 2.5), np.float64(3.5))
    assert_same(gpu.add([], []), np.array([]))
    assert_same(gpu.add([], 1), np.array([]))
    assert_same(gpu.compute("x * 2", {"x": []}), np.array([]))
    assert_same(gpu.compute("k * x", {"k": np.float32(0.5), "x": [2, 3]}), np.array([1, 1.5]))
    assert_same(gpu.compute("sum(x)", {"x": [2, 3]}), np.int64(5))


def test_long_integers_stay_exact(gpu):
    for values, dtype in [([-(2**63), 2**53 + 1], "int64"), ([1, 2**64 - 1], "uint64")]:
        exact = np.array(values, dtype)
        gpu.put("exact", values)
        assert_same(gpu.get("exact"), exact)
        assert_same(gpu.add(values, 0), exact)
        assert_same(gpu.add([np.int64(1), np.uint64(2**60 + 1)], 0), np.uint64([1, 2**60 + 1]))
        assert_same(gpu.compute("x", {"x": values}), exact)
        assert_same(gpu.compute("exact == k", {"k": exact[1]}).astype(bool), exact == exact[1])
        assert_same(gpu.query({"n": "count(by=exact)"}).keys_of("n"), exact)


@pytest.mark.parametrize("length", [7, 2000, LONG], ids=["as JSON", "short", "long"])
def test_an_inputs_way_there_changes_no_result(gpu, length):
    for dtype in DTYPES:
        assert_same(gpu.compute("x", {"x": make(dtype, length)}), make(dtype, length))
    inputs = {"x": make("float32", length), "n": make("int32", length), "i": np.array([3, 0])}
    inputs["x"][:4] = np.nan, np.inf, -np.inf, -0.0
    inputs["keep"] = inputs["n"] > 0
    for expr in ["n * 2.0", "x * n", "x[i]", "x[keep]", "1 / x", "n // 7"]:
        used = {name: inputs[name] for name in compile(expr, "", "eval").co_names if name in inputs}
        with np.errstate(divide="ignore"):
            expected = eval(expr, {"arange": np.arange}, inputs)
        assert_same(gpu.compute(expr, used), expected)
    x = inputs["x"]
    assert_same(gpu.compute("x + arange(len(x))", {"x": x}), x + np.arange(length, dtype=x.dtype))
    assert not [each for each in gpu.vectors() if each["name"].startswith("input_")]


def test_arrays_serve_as_lists_of_values(gpu):
    x = make("int8", LONG)
    assert_same(gpu.compute("isin(x, some)", {"x": x, "some": {1, 5}}), np.isin(x, [1, 5]))
    assert_same(gpu.compute("quantile(x, q)", {"x": x, "q": [0, 1]}), np.array([-128.0, 127]))


def test_resident_vectors(gpu):
    x = make("float32", LONG)
    assert gpu.put("x", x, ttl="10min")["ttl_seconds"] == 600
    assert_same(gpu.get("x", -5, None, -1000), x[-5::-1000])
    assert_same(gpu.compute("k*x + y", inputs={"k": 2.5, "y": x}), 2.5 * x + x)
    assert gpu.store("half", "bfloat16(y)", {"y": [1.5, -256.0]}, device=0)["dtype"] == "bfloat16"
    assert_same(gpu.get("half"), np.float32([1.5, -256]))
    assert_same(gpu.compute("h[0]", let={"h": "half"}), np.float32(1.5))
    gpu.delete("x")
    assert "x" not in [each["name"] for each in gpu.vectors()]
    assert gpu.get("half").flags.writeable


def test_a_vector_from_a_file(gpu, tmp_path):
    np.save(tmp_path / "x.npy", make("uint16", 10**6))
    gpu.put("from_file", tmp_path / "x.npy")
    assert_same(gpu.get("from_file"), make("uint16", 10**6))


def test_devices(remote, daemon):
    assert remote.devices() == daemon.get("/devices").json()["devices"]


@each_length
def test_an_out_that_does_not_fit_is_left_alone(gpu, length):
    x = make("float32", length)
    for out in [gpu.empty(length, "float64"), gpu.empty(length + 1, "float32")]:
        out[:] = 7
        with pytest.raises(ValueError, match="the result is float32"):
            gpu.add(x, x, out)
        with pytest.raises(ValueError, match="the result is float32"):
            gpu.compute("x * 2", {"x": x}, out=out)
        assert (out == 7).all()
    for out in [[0] * length, np.broadcast_to(x, length)]:
        with pytest.raises(TypeError, match="writable"):
            gpu.add(x, x, out)
    with pytest.raises(TypeError, match="mask"):
        gpu.add(x, x, np.ma.masked_less(x, np.inf))


@pytest.mark.parametrize(
    ("values", "says"),
    [
        ([1j], "complex128"),
        ([1, None], "NaN"),
        ([2**64], "64 bits"),
        ([-1, 2**63], "64 bits"),
        (["a", 1], "object"),
        (pd.array([2**60 + 1, None]), "object"),
        (np.ma.masked_equal([1, 2], 2), "mask"),
    ],
)
def test_what_has_no_dtype_is_refused(remote, values, says):
    with pytest.raises(TypeError, match=says):
        remote.add(values, 1)
    with pytest.raises(TypeError, match=says):
        remote.compute("x", {"x": values})


@each_length
def test_an_error_says_where_and_can_be_pickled(gpu, length):
    with pytest.raises(GpuserveError) as raised:
        gpu.query({"bad": "x + mean(x, 2)"}, {"x": make("int8", length)})
    for error in [raised.value, pickle.loads(pickle.dumps(raised.value))]:
        assert (error.status, error.code) == (422, "invalid_expression")
        assert (error.field, error.column) == ("expr.bad", 5)
        assert str(error) == error.detail == "Column 5: mean takes 1 argument, not 2."
    assert not [each for each in gpu.vectors() if each["name"].startswith("input_")]


def test_mistakes_that_the_client_sees_itself(remote):
    with pytest.raises(GpuserveError, match=r"\(2, 3\) and b has \(3, 2\)") as raised:
        remote.add(np.ones((2, 3)), np.ones((3, 2)))
    assert raised.value.code == "length_mismatch"
    with pytest.raises(GpuserveError, match="Rename"):
        remote.compute("x", {"x": [1]}, let={"x": "2"})


@pytest.mark.parametrize("name", ["kept/", "kept?a", "kept#", "kep%74", "kept\r\n", "é", "..", ""])
def test_an_odd_name_reaches_no_other_vector(remote, name):
    remote.put("kept", [1])
    for call in [remote.get, remote.delete, lambda name: remote.put(name, [2])]:
        with pytest.raises(GpuserveError) as raised:
            call(name)
        assert raised.value.code in ("invalid_field", "vector_not_found")
    assert_same(remote.get("kept"), np.array([1]))
