"""The client module, from a page of another origin."""

import re
import shutil

import pytest
from harness import ROOT, TOKEN, run

CALL = """async ([module, where, code]) => {
    const {Client, GpuserveError, etagOf} = await import(module);
    const work = new (async () => {}).constructor("client", "etagOf", code);
    return work(new Client(where), etagOf).catch((error) => {
        if (!(error instanceof GpuserveError)) throw error;
        return [error.code, error.field, error.column, error.status].filter(Boolean);
    });
}"""


@pytest.fixture
def call(start, site, visit):
    with start("--cors-origin", site("friend"), GPUSERVE_TOKEN=TOKEN) as daemon:
        page = visit(f"{site('friend')}/common/")
        yield lambda code, token=TOKEN: page.evaluate(
            CALL, [f"{daemon.url}/web/client.js", {"token": token}, code]
        )


def test_typed_arrays_go_in_and_out(call, backend):
    for array, dtype, suffix in [
        ("Float32Array", "float32", ""),
        ("Float64Array", "float64", ""),
        ("Int32Array", "int32", ""),
        ("BigInt64Array", "int64", "n"),
    ]:
        assert call(f"""
            const all = {array}.of({", ".join(f"{each}{suffix}" for each in [9, 1, 2, 10, 20])});
            const sum = await client.add(all.subarray(1, 3), all.subarray(3));
            const {{values, dtype, backend, timing}} = sum;
            return [values.constructor.name, `${{values}}`, dtype, backend, Object.keys(timing)];
        """) == [array, "11,22", dtype, backend, ["decode", "queue", "run", "encode"]]
    assert call("return (await client.add(new Int32Array(), new Int32Array())).values.length") == 0


def test_json_inputs_keep_what_stringify_would_lose(call):
    assert call("""
        const x = Float32Array.of(NaN, -Infinity, -0, 0.1);
        const {values} = await client.compute("k*x", {k: 1, x});
        const big = await client.compute("sum(x)", {x: BigInt64Array.of(2n ** 53n, 1n)});
        const far = await client.add([2 ** 60], [0], {dtype: "int64"});
        const isKept = x.every((each, index) => Object.is(each, values[index]));
        return [isKept, `${big.values}`, `${far.values}`];
    """) == [True, str(2**53 + 1), str(2**60)]


def test_resident_vectors_and_events(call):
    assert call("""
        let sent = 0;
        const onProgress = (bytes) => (sent = bytes);
        const x = await client.put("x", Int32Array.of(1, 2, 3, 4), {onProgress});
        const y = await client.store("y", "x*x");
        const slice = await client.get("y", {start: 1, step: 2, onProgress() {}});
        await client.delete("x");
        const names = (await client.list()).map(({name}) => name);
        for await (const {jobs} of client.events())
            return [x.dtype, sent, y.bytes, `${slice.values}`, names, jobs.completed];
    """) == ["int32", 16, 16, "4,16", ["y"], 1]


def test_calls_can_depend_on_a_vectors_version(call):
    assert call("""
        const outcome = (called) => called.then(() => "done", (error) => error.code);
        const first = await client.ifNoneMatch("*").put("x", [1], {onProgress() {}});
        const second = await client.ifMatch(etagOf(first)).store("x", "x + 1");
        const fetched = await client.get("x");
        const stale = client.ifMatch(etagOf(first));
        return [
            await outcome(client.ifNoneMatch("*").put("x", [9])),
            await outcome(stale.put("x", [9])),
            await outcome(stale.store("x", "x + 9")),
            await outcome(stale.get("x")),
            await outcome(stale.delete("x")),
            await outcome(client.ifMatch(etagOf({})).delete("x")),
            await outcome(client.ifNoneMatch(etagOf(second)).get("x")),
            await outcome(client.ifNoneMatch(etagOf(second)).get("x", {onProgress() {}})),
            (await client.ifNoneMatch(etagOf(first)).get("x")).values[0],
            await outcome(client.ifMatch(etagOf(fetched)).delete("x")),
            Object.keys(first),
        ];
    """) == [
        *["precondition_failed"] * 6,
        *["not_modified"] * 2,
        2,
        "done",
        ["name", "dtype", "length", "device", "bytes", "durable", "loaded"],
    ]


def test_every_call_that_stores_takes_a_ttl(call):
    assert call("""
        await client.put("kept", [1]);
        await client.put("sent", Int32Array.of(1, 2), {ttl: "10min"});
        await client.store("stored", "x", {x: Uint8Array.of(1)}, {ttl: "11min"});
        await client.query({expr: "sent + 1", store: "queried"}, {ttl: "12min"});
        await client.putTable("file", new Blob(["a,b\\n1,2\\n"]), {ttl: "13min"});
        const expr = {c: "a + b"};
        const made = await client.query({table: "file", expr, store: "made", ttl: "14min"});
        const all = [...(await client.list()), ...(await client.tables())];
        const ttls = all.map(({name, ttl_seconds}) => [name, ttl_seconds ?? null]);
        return [made.rows, etagOf(made) !== "", Object.fromEntries(ttls)];
    """) == [
        1,
        True,
        {"kept": None, "sent": 600, "stored": 660, "queried": 720, "file": 780, "made": 840},
    ]


def test_a_body_of_the_wrong_length_is_not_read_as_numbers(call):
    assert call("""
        const headers = {"Vector-Dtype": "int32", "Vector-Length": "2"};
        globalThis.fetch = async () => new Response(Int32Array.of(1), {headers});
        await client.get("x");
    """) == ["unexpected_reply", 200]


def test_errors_are_exceptions_with_a_code_and_a_field(call):
    for code, error in [
        ("add([1, 2.5], [1, 2], {dtype: 'int32'})", ["invalid_element", "a[1]", 422]),
        ("compute('1 + nope')", ["unknown_name", "expr", 5, 422]),
        ("get('absent', {onProgress() {}})", ["vector_not_found", 404]),
        ("add(Float32Array.of(1, 2), Float32Array.of(1, 2, 3, 4))", ["length_mismatch", "b"]),
        (
            "add(Float32Array.of(1), Int32Array.of(1), {dtype: 'float32'})",
            ["conflicting_field", "b"],
        ),
        ("put('x', Float32Array.of(1), {dtype: 'int32'})", ["conflicting_field", "values"]),
        ("compute('x', {x: new DataView(new ArrayBuffer(1))})", ["invalid_field", "inputs.x"]),
        ("compute('arange(3)', {}, {maxLength: 2})", ["result_too_long"]),
        ("compute('arange(3)', {}, {ttl: '1h'})", ["conflicting_field", "ttl", 422]),
        ("request('vectors/absent', {method: 'HEAD'})", ["head_failed", 404]),
        ("get('')", ["unexpected_reply", 200]),
    ]:
        assert call(f"await client.{code}") == error
    assert call("await client.add([1], [2])", token="wrong") == ["unauthorized", 401]


def test_the_examples_in_the_docs_run_in_node(start, tmp_path):
    if not shutil.which("node") or run("node", "-e", "fetch").returncode:
        pytest.skip("needs Node 18 or later")
    blocks = re.findall(r"```js\n(.*?)```", (ROOT / "docs/dashboard.md").read_text(), re.S)
    example = "".join(blocks)
    shutil.copy(ROOT / "web/client.js", tmp_path / "client.mjs")
    with start() as daemon:
        example = example.replace("http://localhost:8080/web/client.js", "./client.mjs")
        (tmp_path / "example.mjs").write_text(
            example.replace("Client()", f"Client({{url: '{daemon.url}'}})")
        )
        printed = run("node", tmp_path / "example.mjs", FORCE_COLOR=None).stdout
    assert printed.splitlines() == [
        "Float32Array(2) [ 11, 22 ]",
        "unknown_name expr 11",
        "Uint8Array(2) [ 200, 250 ] 225",
        "precondition_failed",
    ]


def test_another_origin_is_refused_and_runs_nothing(start, site, visit):
    with start("--cors-origin", site("friend")) as daemon:
        job = ["/client.js", {"url": daemon.url}, "return (await client.add([1], [2])).values[0]"]
        stranger = visit(f"{site('stranger')}/common/")
        assert stranger.evaluate(CALL, job) == ["unreachable"]
        # This kind has no preflight, so only the daemon can stop it.
        blind = (
            """url => fetch(url, {method: "POST", mode: "no-cors", body: '{"a":[1],"b":[2]}'})"""
        )
        stranger.evaluate(blind, f"{daemon.url}/vecadd")
        refusals = [
            count for name, count in daemon.metrics().items() if "origin_not_allowed" in name
        ]
        assert (sum(refusals), daemon.metrics()["gpuserve_jobs_completed_total"]) == (2, 0)
        assert visit(f"{site('friend')}/common/").evaluate(CALL, job) == 3
