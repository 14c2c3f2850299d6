"""Jobs with several results and with `let`, jobs at the limits, and jobs that are refused."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from expressions import Term, TypedExpressions
from harness import wait_until
from reference import EVERY_DTYPE, Vector, value_of, vector_of
from typed import (
    LENGTHS,
    SEEDS,
    any_values,
    assert_results,
    evaluate_all,
    small_values,
    upload,
)
from vectors import download


def assert_program(daemon, let, exprs, **vectors):
    upload(daemon, **vectors)
    names = dict(vectors)
    for name, expr in let.items():
        names[name] = value_of(expr, **names)
    assert_results(daemon, {expr: value_of(expr, **names) for expr in exprs}, vectors, let=let)


@pytest.mark.device_work
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("length", LENGTHS)
def test_random_results_that_share_their_parts(daemon, length, seed):
    generator = random.Random(f"{length} {seed}")
    numbers = np.random.default_rng(generator.getrandbits(64))
    vectors = {name: any_values(numbers, generator.choice(EVERY_DTYPE), length) for name in "abcd"}
    upload(daemon, **vectors)
    exprs, let = TypedExpressions(generator, vectors), {}
    for name in (f"part{number}" for number in range(30)):
        let[name], value = exprs.vector(2)
        exprs.leaves.append(Term(name, value))
    results = [exprs.vector(1) for _ in range(12)]
    assert_results(daemon, dict(results + exprs.leaves[-8:]), vectors, let=let)


@pytest.mark.device_work
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("length", [3, 600, 4100, 17_001])
def test_random_results_of_inline_repeated_and_masked_vectors(daemon, length, seed):
    """Three of the four lengths are known only once the job runs, and one of those is 1."""
    generator = random.Random(f"{length} {seed}")
    numbers = np.random.default_rng(generator.getrandbits(64))
    vectors = {
        "a": any_values(numbers, generator.choice(EVERY_DTYPE), length),
        "one": any_values(numbers, generator.choice(EVERY_DTYPE), 1),
    }
    upload(daemon, **vectors)
    inline = {
        "v": small_values(numbers, "int8", length),
        "m": small_values(numbers, "bool", length),
    }
    let = {"p": "a[m]", "q": "int8(v)[m]", "r": "one", "s": "a[1:sum(m[:0]) + 2]"}
    parts = {name: value_of(expr, **vectors, **inline) for name, expr in let.items()}
    exprs = TypedExpressions(generator, parts)
    inputs = {name: each.values.tolist() for name, each in inline.items()}
    assert_results(daemon, dict(exprs.vector(3) for _ in range(12)), {}, let=let, inputs=inputs)


def fibonacci_chain():
    let = {"f0": "v", "f1": "w"} | {f"f{n}": f"f{n - 1} + f{n - 2}" for n in range(2, 300)}
    return let, ["f299", "f150", "sum(f298)"]


def values_that_are_all_needed_twice():
    """Each is needed again after their total, so none can be dropped before it."""
    let = {f"t{n}": f"v * {n + 2}" for n in range(110)}
    again = " + ".join(f"(total ^ {name})" for name in let)
    return let | {"total": " + ".join(let)}, [again]


def independent_reductions():
    return {}, [" + ".join(f"max(v ^ {n})" for n in range(199)) + " + w"]


def reductions_that_each_need_the_last():
    let = {"r0": "max(v)"} | {f"r{n}": f"max(v ^ r{n - 1})" for n in range(1, 249)}
    return let, ["r248"]


def many_casts():
    dtypes = ["int16", "float32", "int32", "uint16", "float64", "int64", "uint32"]
    let = {"c0": "v"} | {f"c{n}": f"{dtypes[n % 7]}(c{n - 1} + 1)" for n in range(1, 249)}
    return let, ["c248"]


def many_checked_casts():
    return {}, [" + ".join(f"int32(v / {n}.5)" for n in range(200))]


def many_constants():
    return {}, ["v + " + " + ".join(str(n) for n in range(1000, 1499))]


def many_slices():
    return {}, [" + ".join(f"v[{n}:{n + 300}]" for n in range(160))]


def masks_of_masks():
    let = {"m0": "v"} | {f"m{n}": f"m{n - 1}[m{n - 1} != {n}]" for n in range(1, 150)}
    return let, ["m149", "len(m75)"]


def many_results():
    forms = ["v + {}", "sum(w > {})", "v[v > {}]", "float16(w[{}:])"]
    return {}, [form.format(n) for n in range(16) for form in forms]


@pytest.mark.device_work
@pytest.mark.parametrize("length", [501, 17_001])
@pytest.mark.parametrize(
    "program",
    [
        fibonacci_chain,
        values_that_are_all_needed_twice,
        independent_reductions,
        reductions_that_each_need_the_last,
        many_casts,
        many_checked_casts,
        many_constants,
        many_slices,
        masks_of_masks,
        many_results,
    ],
)
def test_a_program_near_the_limits(daemon, program, length):
    v, w = (
        vector_of(each, "int64") for each in np.random.default_rng(0).integers(0, 999, (2, length))
    )
    assert_program(daemon, *program(), v=v, w=w)


@pytest.mark.once
@pytest.mark.parametrize("odd", [-1e6, np.inf, np.nan])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_any_reductions_of_one_long_vector_together(daemon, dtype, odd):
    """It is long enough that a GPU's blocks take several tiles, and join reductions in one step."""
    a = np.random.default_rng(0).uniform(-3, 9, 4_500_007).astype(dtype)
    a[4_000_000] = odd
    upload(daemon, a=Vector(a, dtype))
    wide = a.astype("float64")
    with np.errstate(invalid="ignore"):
        expected = {f"{name}(a)": getattr(wide, name)() for name in ["sum", "std", "min", "max"]}
    expected |= {"norm(a)": np.sqrt(np.square(wide).sum()), "sum(abs(a))": abs(wide).sum()}
    expected |= {"sum(a > 2)": (a > 2).sum()}
    generator = random.Random(f"{dtype} {odd}")
    for count in [1, 3, 4, 4, 5, 6, 7]:
        exprs = generator.sample(list(expected), count)
        for expr, result in evaluate_all(daemon, exprs).items():
            right = pytest.approx(expected[expr], rel=1e-12, nan_ok=True)
            assert result.values[()] == right, (expr, exprs)


@pytest.mark.device_work
def test_nesting_has_no_limit_of_its_own(daemon):
    upload(daemon, v=vector_of([1, -2, 3], "int16"))
    for expr, result in {
        "-" * 999 + "v": [-1, 2, -3],
        "~" * 999 + "v": [-2, 1, -4],
        "(" * 2047 + "v" + ")" * 2047: [1, -2, 3],
        "abs(" * 819 + "v" + ")" * 819: [1, 2, 3],
        "-" + "+".join("v" * 500): [498, -996, 1494],
        "v-(" * 498 + "v" + ")" * 498: [1, -2, 3],
        "where(v,v," * 333 + "v" + ")" * 333: [1, -2, 3],
        "v" + "[::-1]" * 151: [3, -2, 1],
        "v[" * 240 + "[0,-1]" + "%3]" * 240: [-2, -2],
    }.items():
        assert daemon.compute(expr).json().get("result") == result, expr[:30]


@pytest.mark.device_work
def test_five_hundred_names(daemon):
    generator = np.random.default_rng(0)
    vectors = {f"n{n}": small_values(generator, EVERY_DTYPE[n % 13], 300) for n in range(500)}
    expr = "+".join(vectors)
    assert_program(daemon, {}, [expr], **vectors)
    inputs = {name: [number, 1] for number, name in enumerate(vectors)}
    assert daemon.compute(expr, inputs=inputs).json()["result"] == [124_750, 500]
    for name in vectors:
        assert daemon.request("DELETE", f"/vectors/{name}").status == 204


def test_a_job_just_past_a_limit(daemon):
    half = "+".join("v" * 250) + "+-v"  # 502 terms
    for expr, let, field in [
        ("-" * 1000 + "v", {}, "expr"),
        ("v" + " " * 4096, {}, "expr"),
        ({"p": half, "q": half}, {}, "expr.q"),
        ("p", {"o": half, "p": half}, "let.p"),
    ]:
        reply = daemon.compute(expr, let=let, inputs={"v": [1]})
        reply.assert_problem(422, "invalid_expression", field)
        assert reply.json()["column"]
    assert daemon.compute({f"r{n}": "1" for n in range(65)}).status == 422
    assert daemon.compute({"p": "arange(3)", "q": "1"}, store="p").status == 422


def test_the_order_in_which_names_are_sought(start):
    def result(expr, **fields):
        return daemon.compute(expr, **fields).json()["result"]

    with start() as daemon:
        assert result("where([True, False], inf, nan)") == ["Infinity", "NaN"]
        upload(daemon, **{name: vector_of([1], "float64") for name in ["x", "inf", "pi", "sum"]})
        assert result("x + inf + floor(pi) + sum(sum) + `sum`") == [7]
        assert result("x + pi", inputs={"x": 10, "pi": 20}) == 30
        assert result("x", inputs={"x": 10}, let={"x": "x + 1", "y": "x * 2"}) == 11
        assert result("y", let={"y": "x * 2", "x": "5"}) == [2]


@pytest.mark.concurrent
@pytest.mark.parametrize("length", [100, 40_000])
def test_all_results_see_the_same_version_of_a_vector(daemon, length):
    def keep_writing():
        version = 0
        while not is_done.is_set():
            version += 1
            dtype = ["int32", "float64", "uint16"][version % 3]
            upload(daemon, x=vector_of(np.full(length + version % 7, version % 9999), dtype))

    exprs = {"low": "min(x)", "last": "x[-1]", "late": "max(same[::-1])", "mean": "sum(x) / len(x)"}
    is_done, seen = threading.Event(), set()

    def has_seen_many():
        results = daemon.compute(exprs, let={"same": "x[x == max(x)]"}).json()["results"]
        (version,) = {each["result"] for each in results.values()}
        seen.add(version)
        return len(seen) > 15

    upload(daemon, x=vector_of([0], "int32"))
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(keep_writing)
        try:
            wait_until(has_seen_many)
        finally:
            is_done.set()
        writer.result()


# The column must lie between « and ». Some faults show in the text, and others only on the device.
REFUSALS = [
    *[
        "x«[5000]» + x",
        "x«[-5001]» + x",
        "1 + x«[i + 1]»",
        "(x * 2)«[[0, 5000]]»",
        "x[x < 0]«[0]» + x",
    ],
    *[
        "x«[1.5]» + x",
        "x«[2.0]» + x",
        "x«[x]»",
        "x«[mean(i)]» + x",
        "x«[::0]»",
        "x«[::min(i)]»",
        "x«[1.5:]»",
    ],
    *["x«[(x > 0)[1:]]»", "x«[x[x > 9] > 0]»", "sum(x)«[0]» + x", "x«[]»", "x[1«, 2]»"],
    *["«int8»(x)", "«uint16»(x - 1)", "«int64»(x / 0)", "«int32»(x * nan)", "x + «int8(300)»"],
    *["x + «int8(max(x))»", "int8(i) «+ 128»", "uint8(i) «* -1»", "int8(i) «+ max(i)»"],
    *["i «** -1»", "i «** (i - 1)»", "i «*» 1e6", "«-»(int8(i) > 0)", "x «&» x", "«~»x"],
    *[
        "x + «absent»",
        "x + «`no such`»",
        "«nosuch»(x)",
        "«round(x, max(i))»",
        "«round(x, digits=1)»",
    ],
    *[
        "x «+» x[1:]",
        "x «+» x[x > 9]",
        "x «*» arange(max(i))",
        "x + «dot»(x, x[x > 9])",
        "x + «dot»(x, x[:1])",
    ],
    *["x + «min»(x[x < 0])", "«arange(0, 5, 0)»", "«isin(x, x)»", "x + «len(1)»", "x + «diff(1)»"],
    *["x > 1 «and» x < 2", "«not» x", "0 «< x <» 9", "i «> 1 & i <» 9"],
]


@pytest.mark.device_work
@pytest.mark.parametrize("marked", REFUSALS)
def test_a_refusal_gives_its_place_and_changes_nothing(daemon, marked):
    def is_nothing_left():
        listing = daemon.get("/vectors").json()
        return listing["used_bytes"] == sum(each["bytes"] for each in listing["vectors"])

    expr = marked.replace("«", "").replace("»", "")
    x, i = (vector_of(np.arange(5000), dtype) for dtype in ["float32", "int32"])
    upload(daemon, x=x, i=i, kept=vector_of([7], "int32"))
    replies = {
        "expr": daemon.compute(expr),
        "expr.bad": daemon.compute({"good": "x[x > 9]", "bad": expr}),
        "let.bad": daemon.compute("bad", let={"bad": expr}, store="kept"),
    }
    for field, reply in replies.items():
        assert reply.status == 422, reply.body[:200]
        assert reply.json()["field"] == field
        assert marked.index("«") < reply.json()["column"] < marked.index("»"), reply.body
    assert download(daemon, "kept").tolist() == [7]
    wait_until(is_nothing_left)
