"""The reply to a job with named results, as JSON and as a safetensors file."""

import json
import struct

import numpy as np
import pytest
from vectors import JSON, NPY, RAW, assert_same, decode, download, upload

SAFETENSORS = "application/x-safetensors"
ODD_NAMES = ["z", "0", 'a "b" \\', "\n\t\x01\x7f", "größe 😀", "\x1f" * 64, "__proto__", "result"]


@pytest.fixture(scope="module")
def dtypes(daemon):
    return daemon.get("/functions").json()["dtypes"]


@pytest.fixture(scope="module")
def load():
    return pytest.importorskip("safetensors.numpy").load


def from_json(result):
    number = float if "float" in result["dtype"] else int
    values = np.array(
        np.frompyfunc(number, 1, 1)(np.array(result["result"], object)), result["dtype"]
    )
    assert values.size == result["length"]
    return values


def read_header(body):
    (size,) = struct.unpack_from("<Q", body)
    return json.loads(body[8 : 8 + size]), 8 + size


def every_dtype(dtypes):
    """Narrow ones first and odd lengths, which would misalign the rest if they kept that order."""
    expr, expected = {}, {}
    for name in [each["name"] for each in dtypes if each["npy"]]:
        for length in (3, 0):
            expr[f"{name} {length}"] = f"{name}(arange({length}))"
            expected[f"{name} {length}"] = np.arange(length).astype(name)
    return expr | {"sum": "sum(int8(arange(4)))"}, expected | {"sum": np.array(6)}


def test_the_json_names_each_result_in_the_requests_order(daemon, backend):
    reply = daemon.compute({"z": "x * 2", "a": "sum(x)", "none": "x[:0]"}, inputs={"x": [1, 2.5]})
    device = None if backend == "cpu" else 0
    assert list(reply.json()["results"]) == ["z", "a", "none"]
    assert reply.json() == {
        "results": {
            "z": {"result": [2, 5], "dtype": "float64", "length": 2},
            "a": {"result": 3.5, "dtype": "float64", "length": 1},
            "none": {"result": [], "dtype": "float64", "length": 0},
        },
        "backend": backend,
        "device": device,
    }
    assert (reply.headers["Content-Type"], reply.headers["Compute-Backend"]) == (JSON, backend)
    assert reply.headers["Compute-Device"] == (None if device is None else "0")
    assert "encode;dur=" in reply.headers["Server-Timing"]
    assert not {"Vector-Dtype", "Vector-Length"} & {*reply.headers}


def test_every_dtype_in_both_formats(daemon, dtypes, load):
    expr, expected = every_dtype(dtypes)
    results = daemon.compute(expr).json()["results"]
    reply = daemon.compute(expr, accept=SAFETENSORS)
    assert reply.headers["Content-Type"] == SAFETENSORS
    tensors = load(reply.body)
    assert {*results} == {*tensors} == {*expected}
    header, start = read_header(reply.body)
    assert (list(header), start % 8) == (list(expr), 0)
    for name, values in expected.items():
        assert_same(from_json(results[name]), values)
        assert_same(tensors[name], values)
        assert header[name]["data_offsets"][0] % values.itemsize == 0


def test_a_string_gives_one_tensor_named_result(daemon):
    deserialize = pytest.importorskip("safetensors").deserialize
    reply = daemon.compute("bfloat16(x)", accept=SAFETENSORS, inputs={"x": [1, -2.5]})
    ((name, tensor),) = deserialize(reply.body)
    assert (name, tensor["dtype"], tensor["shape"]) == ("result", "BF16", [2])
    assert bytes(tensor["data"]) == np.float32([1, -2.5]).view("u2")[1::2].tobytes()


def test_a_name_is_any_text(daemon, load):
    names = [*ODD_NAMES, *(f"{index:\x02>64}" for index in range(64 - len(ODD_NAMES)))]
    expr = {name: str(index) for index, name in enumerate(names)}
    results = daemon.compute(expr).json()["results"]
    assert [(name, str(each["result"])) for name, each in results.items()] == [*expr.items()]
    tensors = load(daemon.compute(expr, accept=SAFETENSORS).body)
    assert {name: str(int(tensor)) for name, tensor in tensors.items()} == expr


@pytest.mark.concurrent
@pytest.mark.parametrize(
    "lengths", [[8192, 0, 8191], [8191, 0, 0, 8191], [1, 30_001, 0, 5, 20_000, 0], [300] * 64]
)
def test_long_results_are_cut_into_parts_anywhere(daemon, load, lengths):
    bits = np.random.default_rng(1).bytes(8 * max(lengths))
    vectors = {f"cut_{code}": np.frombuffer(bits, code) for code in ["f8", "i1", "f4", "u8"]}
    upload(daemon, **vectors)
    names = [[*vectors][index % len(vectors)] for index in range(len(lengths))]
    expr = {str(index): f"{names[index]}[:{length}]" for index, length in enumerate(lengths)}
    results = daemon.compute(expr).json()["results"]
    tensors = load(daemon.compute(expr, accept=SAFETENSORS).body)
    for index, length in enumerate(lengths):
        with np.errstate(invalid="ignore"):
            assert_same(from_json(results[str(index)]), vectors[names[index]][:length])
        assert_same(tensors[str(index)], vectors[names[index]][:length])
    for name in vectors:
        daemon.request("DELETE", f"/vectors/{name}")


def read_keys(body):
    header, start = read_header(body)
    assert start % 8 == 0
    return {name: json.loads(text) for name, text in header["__metadata__"].items()}


def test_a_grouped_result_has_its_keys_in_both_formats(daemon, load):
    inputs = {"x": [0.5, 1, 3, 4], "k": [7, "Infinity", 7, "-Infinity"]}
    edges, values = {"edges": [0, 2, 4]}, {"values": ["-Infinity", 7, "Infinity"]}
    expr = {
        "rows": "len(x)",
        ODD_NAMES[2]: "histogram(x, 2, 0, 4)",
        "plain": "x[:1]",
        "none": "count(x[:0], by=k[:0])",
        "pairs": "count(by=(k, bin(x, 2, 0, 4)))",
    }
    keys = {ODD_NAMES[2]: [edges], "none": [{"values": []}], "pairs": [values, edges]}
    results = daemon.compute(expr, inputs=inputs).json()["results"]
    assert {name: each["keys"] for name, each in results.items() if "keys" in each} == keys
    assert [name for name, each in results.items() if "shape" in each] == ["pairs"]
    assert results["pairs"] == {
        "result": [0, 1, 1, 1, 1, 0],
        "dtype": "int64",
        "length": 6,
        "keys": keys["pairs"],
        "shape": [3, 2],
    }
    body = daemon.compute(expr, accept=SAFETENSORS, inputs=inputs).body
    assert read_keys(body) == keys
    assert {name: tensor.tolist() for name, tensor in load(body).items()} == {
        name: each["result"] for name, each in results.items()
    } | {"pairs": [[0, 1], [1, 1], [1, 0]]}


def test_a_string_has_keys_unless_it_is_raw_or_stored(daemon, backend):
    expr, keys = "histogram(arange(5), 2, 0, 4)", [{"edges": [0, 2, 4]}]
    reply = daemon.compute(expr)
    assert reply.json() == {
        "result": [2, 3],
        "dtype": "int64",
        "length": 2,
        "keys": keys,
        "backend": backend,
        "device": None if backend == "cpu" else 0,
    }
    assert reply.headers.get_all("Content-Type") == [JSON]
    assert (reply.headers["Vector-Dtype"], reply.headers["Vector-Length"]) == ("int64", "2")
    assert read_keys(daemon.compute(expr, accept=SAFETENSORS).body) == {"result": keys}
    for accept in (RAW, NPY):
        assert_same(decode(daemon.compute(expr, accept=accept)), np.int64([2, 3]))
    assert "keys" not in daemon.compute(expr, store="no_keys").json()
    assert_same(download(daemon, "no_keys"), np.int64([2, 3]))
    daemon.request("DELETE", "/vectors/no_keys")


@pytest.mark.concurrent
@pytest.mark.parametrize("length", [4095, 8192, 30_001])
def test_long_keys_are_cut_into_parts_anywhere(daemon, load, length):
    values = np.sort(np.random.default_rng(1).normal(size=length))
    values[[0, -1]] = -np.inf, np.inf
    upload(daemon, cut_keys=values)
    expr = {"a": "count(by=cut_keys)", "b": f"histogram(cut_keys, {length}, 0, 1)"}
    keys = {
        "a": [{"values": ["-Infinity", *values[1:-1], "Infinity"]}],
        "b": [{"edges": np.linspace(0, 1, length + 1).tolist()}],
    }
    results = daemon.compute(expr).json()["results"]
    assert {name: each["keys"] for name, each in results.items()} == keys
    assert daemon.compute(expr["a"]).json()["keys"] == keys["a"]
    body = daemon.compute(expr, accept=SAFETENSORS).body
    assert read_keys(body) == keys
    assert load(body)["a"].tolist() == results["a"]["result"] == [1] * length
    daemon.request("DELETE", "/vectors/cut_keys")


def test_keys_count_in_max_memory(start):
    expr = "histogram(arange(9), 70000, 0, 1)"
    with start("--max-body", "4KiB", "--max-memory", "2MiB") as daemon:
        daemon.compute(expr).assert_problem(413, "job_too_large")
        daemon.compute(expr, accept=SAFETENSORS).assert_problem(413, "job_too_large", says="keys")
        assert daemon.compute(expr, accept=RAW).status == 200


def test_accept_chooses_among_the_formats_that_hold_several(daemon):
    for accept, chosen in [
        ("application/*", JSON),
        (f"{SAFETENSORS}, {JSON}", JSON),
        (f"{SAFETENSORS}, */*;q=0.1", SAFETENSORS),
        (f"{NPY}, {SAFETENSORS};q=0.5", SAFETENSORS),
        (f"{RAW}, {JSON};q=0.5", JSON),
    ]:
        assert daemon.compute({"a": "1"}, accept=accept).headers["Content-Type"] == chosen
    for accept in (RAW, NPY, "text/html"):
        reply = daemon.compute({"a": "1"}, accept=accept)
        reply.assert_problem(406, "not_acceptable", says=SAFETENSORS)


def test_the_text_counts_in_max_memory(start):
    expr = {"up": "arange(50000)", "down": "-arange(50000)"}
    with start("--max-body", "4KiB", "--max-memory", "2MiB") as daemon:
        daemon.compute(expr).assert_problem(413, "job_too_large", says=SAFETENSORS)
        for _ in range(4):
            assert daemon.compute(expr, accept=SAFETENSORS).status == 200
            assert daemon.compute({"up": expr["up"]}).status == 200


def test_functions_lists_only_what_the_parser_takes(daemon, dtypes):
    functions = daemon.get("/functions").json()["functions"]
    kinds = {each["name"]: each["kind"] for each in functions}
    assert [kinds[name] for name in ["//", "[", "clip", "mean", "arange"]] == [
        *["operator", "operator", "function", "reduction", "source"]
    ]
    for each in functions:
        assert each["name"]
        assert each["name"] in each["signature"]
        if each["kind"] != "operator":
            assert each["name"] in daemon.compute(f"{each['name']}()").json()["detail"]
    for each in dtypes:
        reply = daemon.compute(f"{each['name']}(arange(3))", accept=RAW)
        assert (reply.headers["Vector-Dtype"], len(reply.body)) == (each["name"], 3 * each["bytes"])
        if each["npy"]:
            assert np.dtype(each["npy"]) == each["name"]
            assert np.dtype(each["npy"]).kind == each["kind"].replace("signed", "i")[0]
