"""POST /compute: its request, its reply and its refusals."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness import Daemon, wait_until
from vectors import RAW, decode, download, upload


def test_inputs_hide_resident_vectors_and_store_makes_one(start, backend):
    device = 0 if backend == "cuda" else None
    with start() as daemon:
        upload(daemon, x=np.array([10, 20, 30], "float32"), y=np.zeros(9))
        inputs = {"k": 2.5, "y": [1, 2, 3]}
        assert daemon.compute("k*x + y", inputs=inputs).json() == {
            "result": [26, 52, 78],
            "dtype": "float32",
            "length": 3,
            "backend": backend,
            "device": device,
        }
        stored = daemon.compute("k*x + y", inputs=inputs, store="x")
        assert stored.json() == {
            "name": "x",
            "dtype": "float32",
            "length": 3,
            "device": device,
            "bytes": 12,
            "durable": False,
            "loaded": True,
        }
        assert stored.headers["Vector-Length"] == "3"
        assert download(daemon, "x").tolist() == [26, 52, 78]
        assert daemon.metrics()["gpuserve_jobs_completed_total"] == 2


def test_a_scalar_in_each_format(daemon, backend):
    reply = daemon.compute("sum(v)", "?dtype=float32", inputs={"v": [1, 2.5]}, store=None)
    assert reply.body.startswith(b'{"result":3.5,"dtype":"float64","length":1,')
    assert reply.headers["Compute-Backend"] == backend
    daemon.put("pi", "[3]")
    assert decode(daemon.compute("2*pi", accept=RAW)).tolist() == [2 * np.pi]


@pytest.mark.parametrize(
    ("inputs", "result"),
    [
        ('{"k":"2"}', 0.5),
        ('{ "k" : -0.0 }', "-Infinity"),
        ('{"k":NaN,"unused":[1]}', "NaN"),
        ('{"k":\n4e0\n}', 0.25),
    ],
)
def test_numbers_as_inputs(daemon, inputs, result):
    body = f'\ufeff{{"inputs":{inputs},"expr":"1\u00a0/ k"}}'.encode()
    assert daemon.request("POST", "/compute", body).json()["result"] == result


@pytest.mark.parametrize(
    ("expr", "column", "says"),
    [
        ("", 1, "ends where a number"),
        ("v +", 4, "ends where a number"),
        ("(v + 1", 7, "an operator or )"),
        ("v + 1)", 6, "an operator"),
        ("v v", 3, "an operator"),
        ("2v", 1, "product with *"),
        ("1.2.3", 1, "not a number"),
        ("1e999", 1, "float64"),
        ("v * 1,5", 6, "an operator"),
        ("v ^ 2", 3, "**"),
        ("v && v", 3, "(a > 1) & (b < 2)"),
        ("v > 1 and v < 3", 7, "(a > 1) & (b < 2)"),
        ("v > 1 or v < 3", 7, "(a > 1) | (b < 2)"),
        ("not v", 1, "~(a > 1)"),
        ("not(v > 1)", 1, "~(a > 1)"),
        ("!v", 1, "write ~"),
        ("v << 1", 3, "a * 2**n"),
        ("v = 1", 3, "write =="),
        ("v[0, 1]", 4, "one dimension"),
        ("v[]", 3, "a number, a name"),
        ("v[1", 4, "an operator or ]"),
        ("`v + 1", 1, "another backtick"),
        ("`é` + é", 7, '"é"'),
        ("round(v, digits=1)", 10, "no keyword digits"),
        ("round(v, 1, decimals=1)", 13, "given twice"),
        ("round(decimals=1, v)", 19, "another keyword"),
        ("nan_to_num(v, 0)", 1, "do not fit nan_to_num("),
        ("v \u2212 1", 3, '"\u2212"'),
        ("np.sum(v)", 3, "name alone"),
        ("v > 1 & v < 3", 11, "Write (v > 1) & (v < 3)."),
        ("1 < v < 3", 7, "do not chain. Write (1 < v) & (v < 3)."),
        ("1 + mode(v)", 5, "GET /functions"),
        ("max(v, 1)", 1, "maximum"),
        ("sum()", 1, "takes 1 argument, not 0"),
        ("sum(2)", 1, "takes a vector"),
        ("random(-1, 1)", 1, "whole number"),
        ("linspace(0, 1, 2.5)", 1, "whole number"),
        ("arange(v)", 1, "not vectors"),
        ("random(3, 0.5)", 1, "0.5"),
        ("random(3, 1700000000000000001)", 1, "2**53"),
        ("a" * 65, 1, "at most 64"),
        ("-" * 4000 + "v", 3001, "at most 1000"),
        ("+".join("v" * 501), 1000, "at most 1000"),
        ("v" + " " * 4096, 4097, "4096 characters"),
        ("v" + " " * 100_000, 4097, "4096 characters"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_expression(daemon, expr, column, says):
    reply = daemon.compute(expr, inputs={"v": [1, 2, 3]})
    reply.assert_problem(422, "invalid_expression", "expr", says=says)
    assert reply.json()["column"] == column


def test_the_deepest_expression_needs_no_particular_stack_limit(command):
    with Daemon(["prlimit", "--stack=1048576", *command]) as daemon:
        assert daemon.compute("(" * 2047 + "1" + ")" * 2047).json()["result"] == 1
        assert daemon.compute("(" * 4096).status == 422


def test_the_constants_of_other_languages_get_advice(daemon):
    for expr, says in {"true": "Write True.", "arange(3)[1:None]": "Leave out"}.items():
        daemon.compute(expr).assert_problem(422, "unknown_name", "expr", says=says)


@pytest.mark.device_work
def test_expressions_at_the_limits(daemon):
    def balanced(depth):
        return f"({balanced(depth - 1)}+{balanced(depth - 1)})" if depth else "v"

    for expr, result in {
        "(" * 2047 + "v" + ")" * 2047: 1,
        "+" * 4095 + "v": 1,
        "+".join("v" * 500): 500,
        balanced(8): 256,
        f"sum({balanced(6)})*v": 64,
    }.items():
        assert daemon.compute(expr, inputs={"v": [1]}).json()["result"] == [result]
    names = {f"n{n:020}": [n] for n in range(32)}
    assert daemon.compute("+".join(names), inputs=names).json()["result"] == [496]


@pytest.mark.parametrize(
    ("expr", "column", "says"),
    [
        ("v ** -1", 3, "negative exponent"),
        ("sum(2 ** (v - 3))", 7, "negative exponent"),
        ("v + 2**31", 3, "2147483648"),
        ("v < 2**200", 6, "as a float"),
        ("random(3, 1)", 1, "float dtype"),
        ("v + sum(v) * 2**30", 3, "int32 holds"),
    ],
)
def test_a_step_that_integers_cannot_take(daemon, expr, column, says):
    reply = daemon.compute(expr, dtype="int32", inputs={"v": [1, 2, 3]})
    reply.assert_problem(422, "invalid_expression", "expr", says=says)
    assert reply.json()["column"] == column


def test_vectors_that_do_not_go_together(daemon):
    upload(daemon, doubles=np.ones(3))
    for reply, code, says in [
        (
            daemon.compute("doubles * v", inputs={"v": [1, 2]}),
            "length_mismatch",
            "Column 9: * joins vectors of 3 and 2",
        ),
        (daemon.compute("1 + absent"), "unknown_name", "Column 5: absent"),
    ]:
        reply.assert_problem(422, code, "expr", says=says)


@pytest.mark.parametrize(
    ("body", "code", "field"),
    [
        ({}, "missing_field", "expr"),
        ([], "invalid_field", None),
        ({"expr": 5}, "invalid_field", "expr"),
        ({"expr": "1", "input": {}}, "unknown_field", "input"),
        ({"expr": "1", "inputs": [1]}, "invalid_field", "inputs"),
        ({"expr": "1", "inputs": {"my x": 1}}, "invalid_field", "inputs"),
        ({"expr": "v", "inputs": {"v": {"a": 1}}}, "invalid_field", "inputs.v"),
        ({"expr": "v", "inputs": {"v": [1, "one"]}}, "invalid_element", "inputs.v[1]"),
        ({"expr": "v", "inputs": {"v": [0.5]}, "dtype": "int64"}, "invalid_element", "inputs.v[0]"),
        ({"expr": "k", "inputs": {"k": "1,5"}}, "invalid_element", "inputs.k"),
        ({"expr": {}}, "invalid_field", "expr"),
        ({"expr": {"": "1"}}, "invalid_field", "expr"),
        ({"expr": {"n": 1}}, "invalid_field", "expr.n"),
        ({"expr": "1", "let": "k"}, "invalid_field", "let"),
        ({"expr": "k", "let": {"k": 2}}, "invalid_field", "let.k"),
        ({"expr": "arange(3)", "store": "1x"}, "invalid_field", "store"),
        ({"expr": "arange(3)", "store": "x" * 65}, "invalid_field", "store"),
        ({"expr": "1", "store": "x"}, "invalid_field", "store"),
        ({"expr": "1", "device": 99}, "invalid_field", "device"),
        ({"expr": "1", "inputs": {f"k{n}": n for n in range(3000)}}, "invalid_field", None),
    ],
)
def test_a_bad_request(daemon, body, code, field):
    daemon.request("POST", "/compute", json.dumps(body)).assert_problem(422, code, field)


@pytest.mark.parametrize(
    ("inputs", "column"), [('{"k":}', 27), ('{"k":1 2}', 29), ('{"k":1x}', 28), ('{"k":[1,]}', 30)]
)
def test_broken_json_in_the_inputs(daemon, inputs, column):
    reply = daemon.request("POST", "/compute", f'{{"expr":"k","inputs":{inputs}}}')
    reply.assert_problem(400, "invalid_json", says=f"column {column}")


def test_a_binary_body(daemon):
    daemon.request("POST", "/compute", b"1234", Content_Type=RAW).assert_problem(
        415, "unsupported_media_type", says="PUT /vectors"
    )


@pytest.mark.parametrize("expr", ["arange(1e15)", "sum(arange(1e15))", "sum(random(1e300, 1))"])
def test_a_huge_source_is_refused(daemon, expr):
    daemon.compute(expr).assert_problem(
        507, "out_of_vector_memory", "expr", says="vector-memory allows"
    )


def test_a_reply_too_large_points_to_store_and_slices(start):
    with start("--max-memory", "1MiB") as daemon:
        daemon.compute("arange(1e6)", accept=RAW).assert_problem(413, "job_too_large", says="store")
        daemon.compute("arange(1e5)").assert_problem(413, "job_too_large", says="store")
        assert daemon.compute("arange(1e6)", store="x").status == 200
        daemon.get("/vectors/x").assert_problem(413, "job_too_large", says="?start=")
        assert download(daemon, "x", "?start=-2").tolist() == [999_998, 999_999]


@pytest.mark.concurrent
def test_small_jobs_of_all_kinds_share_launches(start_fake, gate):
    dtypes = ["float32", "int64", "float64"]
    with start_fake(FAKE_CUDA_GATE=gate) as daemon, ThreadPoolExecutor(101) as pool:
        try:
            pool.submit(daemon.compute, "sum(arange(3))")
            wait_until(lambda: "CUDA: sum" in daemon.log)
            jobs = [
                pool.submit(
                    daemon.compute, f"v*{n} + max(v)", dtype=dtypes[n % 3], inputs={"v": [1, n]}
                )
                for n in range(1, 101)
            ]
            wait_until(lambda: daemon.metrics()['gpuserve_queue_depth{device="0"}'] == 101)
        finally:
            gate.unlink()
        assert [job.result().json()["result"] for job in jobs] == [
            [2 * n, n * n + n] for n in range(1, 101)
        ]
        assert daemon.metrics()['gpuserve_batch_jobs_count{device="0"}'] == 3


def test_jobs_follow_their_vectors(start_fake):
    with start_fake("--device", "auto", FAKE_CUDA_DEVICES=3) as daemon:
        assert daemon.put("near", "[1]").json()["device"] == 0
        assert daemon.put("far", "[2]", "?device=2").json()["device"] == 2
        assert daemon.compute("far + 1", device="auto", store="farther").json()["device"] == 2
        assert daemon.get("/vectors/farther").json()["device"] == 2
        for reply in [daemon.compute("near + far"), daemon.compute("far", "?device=1")]:
            reply.assert_problem(422, "conflicting_field", "expr", says="far is on device 2")
        assert [each["used_bytes"] for each in daemon.get("/vectors").json()["devices"]] == [
            8,
            0,
            16,
        ]
