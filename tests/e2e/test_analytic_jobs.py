"""Analytics as parts of whole jobs: keys, inputs, stored results, refusals, memory and turns."""

import json
import select
import socket

import numpy as np
import pytest
from analytics import (
    CALLS,
    TOTALS,
    Expected,
    assert_expected,
    by_bin,
    by_number,
    by_pair,
    by_value,
    every,
    nan_forms,
    reductions,
    sample,
    whole,
    windows,
    with_gaps,
)
from harness import Reply, post_head, wait_until
from reference import FLOATS, Vector, vector_of
from typed import SAFETENSORS, SEEDS, evaluate_all, read_safetensors, upload
from vectors import download

pytestmark = pytest.mark.filterwarnings("ignore:Degrees of freedom")

INPUTS = {"x": [4, 1, 3, 2, 6], "k": [5, 7, 5, 9, 7], "j": [0, 1, 1, 0, 0]}
K, J = {"values": [5, 7, 9]}, {"values": [0, 1]}


def used_bytes(daemon):
    return daemon.get("/vectors").json()["used_bytes"]


@pytest.mark.parametrize(
    ("expr", "result", "keys"),
    [
        ("sum(x, by=k, where=k > 5)", [0, 7, 2], [K]),
        ("sum(x, by=j, groups=3)", [12, 4, 0], [{"values": [0, 1, 2]}]),
        ("sum(x, by=(j, k))", [4, 6, 2, 3, 1, 0], [J, K]),
        ("count(by=(bin(x, 2, 0, 8), j))", [1, 2, 2, 0], [{"edges": [0, 4, 8]}, J]),
        ("quantile(x, [1, 0], by=k)", [4, 6, 2, 3, 1, 2], [{"values": [1, 0]}, K]),
        ("sum(x, by=k) / count(by=k, where=x > 0)", [3.5, 3.5, 2], [K]),
        ("int8(2 * sum(x, by=k) - max(x))", [8, 8, -2], [K]),
        ("where(count(by=k) > 1, max(x, by=k), 0)", [4, 6, 0], [K]),
        ("sum(x, by=k) + [1, 2, 3]", [8, 9, 5], [K]),
        ("sum(x, by=k) + sum(x, by=j, groups=3)", [19, 11, 2], None),
        ("sum(x, by=k)[::-1]", [2, 7, 7], None),
        ("sort(sum(x, by=k))", [2, 7, 7], None),
        ("cumsum(sum(x, by=k))", [7, 14, 16], None),
        ("max(sum(x, by=k))", 7, None),
        ("sum(x, every=2)", [5, 5, 6], None),
        ("quantile(x, [1, 0])", [6, 1], None),
    ],
)
def test_which_results_have_keys(daemon, expr, result, keys):
    alone = daemon.compute(expr, inputs=INPUTS).json()
    assert (alone.get("result"), alone.get("keys")) == (result, keys), alone
    if keys and len(keys) == 2:
        assert alone["shape"] == [len(key.get("values") or key["edges"][1:]) for key in keys]
    named = daemon.compute({"it": "it"}, let={"it": expr}, inputs=INPUTS).json()["results"]["it"]
    assert named == {key: alone[key] for key in alone.keys() - {"backend", "device"}}


@pytest.mark.device_work
@pytest.mark.parametrize("length", [5, 20_001])
@pytest.mark.parametrize("is_resident", [False, True])
def test_results_of_inputs_and_in_further_expressions(daemon, length, is_resident):
    generator = np.random.default_rng(length)
    x, k = np.float64(generator.integers(-99, 99, length)), np.float64(np.arange(length) % 4)
    inputs = {} if is_resident else {"x": x.tolist(), "k": k.tolist()}
    upload(daemon, x=Vector(x * is_resident, "float64"), k=Vector(k * is_resident, "float64"))
    expected = {}
    for rows in [whole(length), by_value("k", k).where("x > 0", x > 0), every(length, 1000)]:
        expected |= reductions("x", Vector(x, "float64"), rows, CALLS)
    kept = x > 0
    expected |= reductions(
        "(2 * x)[x > 0]", Vector(2 * x[kept], "float64"), by_bin("k[x > 0]", k[kept], 3), TOTALS
    )
    expected |= reductions(
        "x[::-2]", Vector(x[::-2], "float64"), by_value("k[::-2]", k[::-2]), TOTALS
    )
    sums, counts = np.bincount(np.int64(k), x), np.bincount(np.int64(k))
    for expr, values in {
        "x - mean(x, by=k)[int64(k + 0)]": x - (sums / counts)[np.int64(k)],
        "x[argmax(x, by=k)]": [x[k == each].max() for each in range(4)],
        "k[argsort(x)]": k[np.argsort(x, kind="stable")],
        "unique(k)[argtopk(sum(x, by=k), 2)]": np.argsort(-sums, kind="stable")[:2],
        "x[x > median(x)]": x[x > np.median(x)],
        "cumsum(sort(x)[1:])": np.cumsum(np.sort(x)[1:]),
        "diff(cumsum(x))": x[1:],
        "(x - sum(x, window=2))[1:]": -x[:-1],
        "sum(sum(x, every=3), every=5)": np.add.reduceat(x, np.arange(0, length, 15)),
        "median(sum(x, by=k))": np.median(sums),
        "matvec(x, [2])": 2 * x,
        "matvec(x, k)": [x @ k],
    }.items():
        expected[expr] = Expected(values, "float64")
    counts = np.histogram(x, 4, np.quantile(x, [0.1, 0.9]))[0]
    expected["histogram(x, 4, quantile(x, 0.1), quantile(x, 0.9))"] = Expected(counts, "int64")
    assert_expected(daemon, expected, inputs=inputs)


@pytest.mark.device_work
@pytest.mark.parametrize(
    ("dtype", "length", "kept", "is_resident"),
    [
        ("float64", 9, 6, False),
        ("float64", 2049, 1001, False),
        ("int32", 2049, 1, True),
        ("float32", 70_001, 0, True),
        ("int64", 70_001, 300, True),
        ("float32", 70_001, 66_000, True),
    ],
)
def test_every_function_of_a_length_that_the_data_decides(daemon, dtype, length, kept, is_resident):
    generator = np.random.default_rng(kept)
    x = vector_of(generator.integers(1, 500, length), dtype)
    x.values[generator.permutation(length)[kept:]] *= -1
    k = vector_of(generator.integers(0, 5, length), dtype)
    v, key = x.values[x.values > 0], k.values[x.values > 0]
    selected, expected = Vector(v, dtype), {}
    calls = CALLS + nan_forms(CALLS)
    for rows, some in [
        (whole(kept), calls if kept else []),
        (whole(kept).where("key > 1", key > 1), calls),
        (by_value("key", key), CALLS),
        (by_number("key", key, 5000).where("v > 9", v > 9), TOTALS),
        (by_pair(by_bin("v", v, 3), by_value("key", key)), TOTALS),
        (every(kept, 100), CALLS),
    ]:
        expected |= reductions("v", selected, rows, some)
    up, down = np.argsort(v, kind="stable"), np.argsort(-v, kind="stable")
    sums = np.cumsum(v, dtype="float64").astype(dtype if dtype in FLOATS else "int64")
    doubled = (2 * v).astype("float64" if dtype == "float64" else "float32")
    for expr, values in {
        "sort(v)": v[up],
        "argsort(v, descending=True)": down,
        "unique(v)": np.unique(v),
        "topk(v, 400)": v[down[:400]],
        "argtopk(v, 5, smallest=True, where=key > 1)": up[key[up] > 1][:5],
        "cumsum(v)": sums,
        "nancumsum(v)": sums,
        "matvec(v, [2])": doubled,
        "histogram(v, 8)": np.histogram(np.float64(v), 8)[0],
        "count(where=v > 0)": np.int64(kept),
    }.items():
        expected[expr] = Expected(values, values.dtype.name)
    if kept:
        expected["matvec(v, v * 0 + 1 / 4)"] = Expected(
            [doubled.sum(dtype=float) / 8], doubled.dtype.name
        )
    inputs = {} if is_resident else {"x": x.values.tolist(), "k": k.values.tolist()}
    if is_resident:
        upload(daemon, x=x, k=k)
    let = {"v": "x[x > 0]", "key": "k[x > 0]"}
    assert_expected(daemon, expected | windows("v", selected, 4), let=let, inputs=inputs)


@pytest.mark.device_work
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("conjuncts", [2, 9, 40])
def test_random_filters_of_many_parts(daemon, conjuncts, seed):
    """As in linked charts, each of several results leaves out one part of the whole filter."""
    generator, length = np.random.default_rng([seed, conjuncts]), 20_001
    dtypes = {"x": "float32", "k": "uint8", "w": "float64", "j": "int64", "c": "int16"}
    columns = {
        name: with_gaps(generator, vector_of(generator.integers(0, 100, length), dtype))
        for name, dtype in dtypes.items()
    }
    upload(daemon, **columns)
    forms = ["({0} >= {1})", "({0} < 100 - {1})", "({0} != {1})", "({1} < {0})", "~({0} <= {1})"]
    forms += ["(({0} > {1}) | (k == 0))", "({0} <= 98.5 - {1})"]
    parts = [
        generator.choice(forms).format(generator.choice(list(columns)), generator.integers(0, 9))
        for _ in range(conjuncts)
    ]
    arrays = {name: each.values for name, each in columns.items()}
    masks = [eval(part, arrays) for part in parts]
    assert 0 < np.all(masks, axis=0).sum() < length
    groupings = [whole(length), by_number("k", arrays["k"], 100), by_bin("w", arrays["w"], 5000)]
    let, expected = {f"p{number}": part for number, part in enumerate(parts)}, {}
    for left_out in range(-1, min(conjuncts, 5)):
        others = [number for number in range(conjuncts) if number != left_out]
        name = f"keep{left_out + 1}"
        let[name] = " & ".join(f"p{number}" for number in others)
        rows = groupings[left_out % 3].where(name, np.all([masks[n] for n in others], axis=0))
        expected |= reductions("x", columns["x"], rows, nan_forms(TOTALS[2:]))
    assert_expected(daemon, expected, let=let)


@pytest.mark.device_work
def test_a_stored_result_is_what_the_reply_would_hold(start):
    generator = np.random.default_rng(0)
    exprs = ["sum(x, by=k)", "min(x, by=k, groups=5000)", "histogram(x, 9)", "max(x, every=7)"]
    exprs += ["quantile(x, [0.1, 0.9])", "median(x, by=k)", "sort(x)", "argsort(x)", "unique(k)"]
    exprs += ["topk(x, 5)", "cumsum(x)", "mean(x, window=9)", "matvec(x, x[:3])", "sort(x[:0])"]
    with start() as daemon:
        upload(daemon, x=sample(generator, "int32", 20_001), k=sample(generator, "uint8", 20_001))
        for expr, result in evaluate_all(daemon, exprs).items():
            assert daemon.compute(expr, store="z").json().get("length") == len(result), expr
            assert download(daemon, "z").tobytes() == result.values.tobytes(), expr
        before = download(daemon, "x")
        assert daemon.compute("sort(x)", store="x").status == 200
        assert np.array_equal(download(daemon, "x"), np.sort(before))
        held = sum(each["bytes"] for each in daemon.get("/vectors").json()["vectors"])
        wait_until(lambda: used_bytes(daemon) == held)


@pytest.mark.device_work
def test_the_same_job_gives_the_same_bits(daemon):
    generator = np.random.default_rng(0)
    upload(daemon, x=sample(generator, "float64", 100_002), k=sample(generator, "uint8", 100_002))
    exprs = ["nansum(x, where=k > 9)", "var(x, where=k > 9)", "cumsum(x)", "std(x, window=999)"]
    exprs += ["sum(x, window=5)", "matvec(x, x[:42])", "matvec(x, x)", "argmin(x, by=k)"]
    exprs += ["unique(x)", "median(x, by=k)", "median(x)", "topk(x, 99)"]
    exprs += ["max(x * 0, by=k)", "min(x * 0, every=9)"]
    first, second = (evaluate_all(daemon, exprs) for _ in range(2))
    assert not [e for e in exprs if first[e].values.tobytes() != second[e].values.tobytes()]


@pytest.mark.device_work
def test_64_results_with_different_filters(daemon):
    generator, length = np.random.default_rng(0), 20_001
    x, k = sample(generator, "float32", length), generator.integers(0, 16, length)
    upload(daemon, x=x, k=vector_of(k, "uint8"))
    choices = [
        whole(length),
        by_number("k", k, 16),
        by_bin("x", x.values, 2000),
        every(length, 999),
    ]
    calls, expected = [*TOTALS, ("std", {}), ("argmax", {})], {}
    for number in range(64):
        rows = choices[number % 4].where(f"x > {number}", x.values > number)
        expected |= reductions("x", x, rows, [calls[number % 7]])
    named = {f"r{number}": expr for number, expr in enumerate(expected)}
    reply = daemon.compute(named, accept=SAFETENSORS)
    assert reply.status == 200, reply.body
    results = read_safetensors(reply.body)
    assert len(results) == 64
    for name, expr in named.items():
        assert not expected[expr].difference(results[name]), expr


def test_the_analytics_that_take_most_planning_run_at_the_limit_of_terms(daemon):
    """Each level has a length of its own, so it shares no work with the others."""
    let = {"pair": "(bin(x, 1), x)", "level0": "x"}
    for level in range(1, 6):
        let[f"level{level}"] = "nanmedian(" * 98 + f"level{level - 1}" + ", by=pair)" * 98
    reply = daemon.compute("level5", let=let, inputs={"x": [3, 1, 2]})
    assert reply.json().get("result") == [1, 2, 3], reply.body


def test_a_brush_reads_each_column_once(start):
    generator, length = np.random.default_rng(0), 70_001
    columns = {
        "delay": vector_of(generator.normal(10, 60, length), "int16"),
        "distance": vector_of(generator.uniform(0, 5000, length), "float32"),
        "hour": vector_of(generator.integers(0, 24, length), "uint8"),
        "carrier": vector_of((generator.zipf(1.5, length) - 1) % 16, "uint8"),
        "price": vector_of(generator.lognormal(5, 1, length), "float32"),
    }
    delay, distance, hour, carrier, _ = (each.values for each in columns.values())
    keep, expected = (hour >= 6) & (hour < 20) & (distance < 4000), {}
    for text, rows, call in [
        ("delay", by_bin("delay", delay, 64, (-20, 236)), "count"),
        ("distance", by_bin("distance", distance, 64, (0, 5000)), "count"),
        ("hour", by_number("hour", hour, 24), "count"),
        ("carrier", by_number("carrier", carrier, 16), "count"),
        ("price", by_number("carrier", carrier, 16), "mean"),
    ]:
        expected |= reductions(text, columns[text], rows.where("keep", keep), [(call, {})])
    with start() as daemon:
        upload(daemon, **columns)
        let = {"keep": "(hour >= lo) & (hour < hi) & (distance < 4000)"}
        assert_expected(daemon, expected, let=let, inputs={"lo": 6, "hi": 20})
        assert 5 * length <= daemon.metrics()["gpuserve_job_elements_read_total"] < 6 * length


@pytest.mark.parametrize(
    ("expr", "says"),
    [
        ("histogram(x, 2**24 + 1)", "16777216"),
        ("histogram(x, 10**15, 0, 1)", "16777216"),
        ("count(by=k, groups=2**24 + 1)", "16777216"),
        ("count(by=(k, j), groups=(4097, 4096))", "16777216"),
        ("count(by=(bin(x, 2**24), k))", "16777216"),
        ("histogram(x, 0)", "bin"),
        ("histogram(x, 2.5)", "whole"),
        ("histogram(x, 2, 5, 1)", "lo"),
        ("histogram(x, 2, max(x), min(x))", "lo"),
        ("histogram(x, 2, 0, inf)", "finite"),
        ("histogram(x, 2, nan, 1)", "finite"),
        ("histogram(x, 100, 1, 1 + 1e-15)", "bins"),
        ("bin(x, 2)", "by"),
        ("bin(x, 2) + 1", "by"),
        ("sum((k, j))", "by"),
        ("sum(x, by=(k, j, k))", "by"),
        ("sum(x, by=3)", "vector"),
        ("sum(x, groups=3)", "by"),
        ("sum(x, by=k, groups=-1)", "groups"),
        ("sum(x, by=(k, j), groups=3)", "groups"),
        ("sum(x, by=k, every=2)", "every"),
        ("sum(x, every=0)", "every"),
        ("sum(x, every=1.5)", "every"),
        ("sum(x, window=0)", "window"),
        ("sum(x, window=2, where=j)", "window"),
        ("sum(x, window=2, by=j)", "window"),
        ("max(x, window=2, initial=0)", "window"),
        ("nansum(x, window=2)", "window"),
        ("median(x, window=2)", "window"),
        ("quantile(x, 95)", "q"),
        ("quantile(x, [0.5, -0.1])", "q"),
        ("quantile(x, nan)", "q"),
        ("topk(x, -1)", "whole"),
        ("sort(3)", "vector"),
        ("sort(x, descending=j)", "descending"),
        ("topk(x, 1, smallest=sum(j) > 0)", "smallest"),
        ("matvec(x, [1, 2])", "length"),
        ("matvec(x, x[:0])", "length"),
        ("sum(x, where=j[1:])", "length"),
        ("sum(x, by=k[j > 0])", "length"),
        ("histogram(x, 2, weights=j[1:])", "length"),
        ("x[argmin(x, where=x > 9)]", "range"),
    ],
)
def test_a_refusal_names_its_cause(daemon, expr, says):
    reply = daemon.compute({"good": "sum(x)", "bad": expr}, inputs=INPUTS)
    problem = reply.json()
    assert (reply.status, problem.get("field")) == (422, "expr.bad"), problem
    assert says in problem["detail"].replace(",", "")
    assert 1 <= problem["column"] <= len(expr)


@pytest.mark.device_work
def test_temporary_memory_counts_in_vector_memory(start):
    with start("--vector-memory", "1MiB") as daemon:
        upload(daemon, x=sample(np.random.default_rng(0), "float64", 100_000))
        for expr in [
            "sort(x)[0]",
            "argsort(x)[0]",
            "len(unique(x))",
            "max(cumsum(x))",
            "nanmax(mean(x, window=9))",
            "max(count(by=x))",
            "max(histogram(x, 2**24))",
            "max(sum(x, by=x, groups=10**6))",
        ]:
            daemon.compute(expr).assert_problem(507, "out_of_vector_memory", says="vector-memory")
            wait_until(lambda: used_bytes(daemon) == 800_000)
        assert daemon.compute("sum(histogram(x, 64))").json()["result"] == 100_000


def test_a_few_keys_that_lie_far_apart_need_little_memory(start):
    inputs = {"x": [4, 1, 3], "k": [0, 5, 16_000_000]}
    with start("--vector-memory", "1MiB") as daemon:
        for first in ["sum(x, by=k)", "sum(x, by=x - 1, groups=max(x))[:3]"]:
            reply = daemon.compute({"a": first, "b": "sum(x[x > 1], by=k[x > 1])"}, inputs=inputs)
            assert reply.json()["results"]["b"]["result"] == [4, 3]


@pytest.fixture
def endless_sort(backend):
    """It takes many seconds, of which a test lets only the start run."""
    source = f"random({2**27 if backend == 'cuda' else 2**21}, 1)"
    return "sort(sin(1e6 * " * 200 + source + "))" * 200 + "[0]"


@pytest.mark.once
def test_a_long_sort_lets_small_jobs_pass_and_gives_way_to_a_stop(start, endless_sort):
    body = json.dumps({"expr": endless_sort}).encode()
    with start() as daemon, daemon.open_socket() as sock:
        sock.sendall(post_head(len(body), "/compute") + body)
        wait_until(lambda: used_bytes(daemon) > 0)
        daemon.assert_still_adds()
        assert daemon.compute("sort(x)", inputs=INPUTS).json()["result"] == sorted(INPUTS["x"])
        assert not select.select([sock], [], [], 0)[0]
        sock.shutdown(socket.SHUT_WR)
        daemon.own_process.terminate()
        Reply.read(sock).assert_problem(503, "shutting_down")
        assert daemon.process.wait() == 0


@pytest.mark.once
def test_a_sort_that_runs_out_of_time_frees_its_memory(start, endless_sort):
    with start("--timeout", "200ms") as daemon:
        assert daemon.compute(endless_sort).status == 504
        wait_until(lambda: used_bytes(daemon) == 0)
        wait_until(lambda: daemon.compute("median(x)", inputs=INPUTS).json().get("result") == 3)
