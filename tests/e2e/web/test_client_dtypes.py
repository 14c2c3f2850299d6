"""Every dtype through the client module, and several results at once."""

import json

import numpy as np
import pytest
from vectors import assert_same, download, evaluate, upload

CALL = """async (code) => {
    const module = await import("/web/client.js");
    const show = ({values, dtype}) => [dtype, values.constructor.name, `${values}`];
    const work = new (async () => {}).constructor("client", "module", "show", code);
    return work(new module.Client(), module, show).catch((error) => {
        if (!(error instanceof module.GpuserveError)) throw error;
        return [error.code, error.field, error.column].filter(Boolean);
    });
}"""


@pytest.fixture(scope="module")
def open_client(browser, daemon):
    with browser.new_context() as context:

        def open_page(setup=""):
            page = context.new_page()
            page.goto(f"{daemon.url}/healthz")
            page.evaluate(setup)
            return lambda code: page.evaluate(CALL, code)

        yield open_page
    daemon.request("DELETE", "/vectors/kept")


@pytest.fixture(scope="module")
def call(open_client):
    return open_client()


def test_it_has_the_daemons_dtypes(call, daemon):
    assert call("""
        return Object.entries(module.DTYPES)
            .map(([name, each]) => [name, each.npy, each.safetensors]);
    """) == [
        [each["name"], each["npy"], each["safetensors"]]
        for each in daemon.get("/functions").json()["dtypes"]
    ]


def test_each_typed_array_keeps_its_dtype_and_extremes_on_every_path(call):
    for dtype in [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]:
        array = f"{'Big' * ('64' in dtype)}{dtype.capitalize()}Array"
        extremes = [np.iinfo(dtype).min, np.iinfo(dtype).max]
        assert call(f"""
            const x = {array}.from({json.dumps([*map(str, extremes)])});
            await client.put("kept", x);
            return [
                await client.get("kept"),
                await client.add(x, new {array}(2)),
                await client.add(new {array}(1), x),
                await client.compute("x", {{x}}),
                (await client.query({{expr: {{a: "1 > 0", x: "x"}}, inputs: {{x}}}})).results.x,
            ].map(show);
        """) == 5 * [[dtype, array, "{},{}".format(*extremes)]]
    clamped = "return show(await client.compute('x', {x: Uint8ClampedArray.of(300)}))"
    assert call(clamped) == ["uint8", "Uint8Array", "255"]


def test_booleans(call):
    truths = ["bool", "Uint8Array", "1,0"]
    assert call("""
        await client.put("kept", [true, false]);
        const {values} = await client.get("kept");
        await client.put("kept", values, {dtype: "bool"});
        return [
            await client.get("kept"),
            await client.compute("~x", {x: Uint8Array.of(0, 1)}, {dtype: "bool"}),
            await client.compute("x[x]", {x: Uint8Array.of(0, 1)}, {dtype: "bool"}),
            await client.compute("x[keep]", {x: Int8Array.of(5, 6), keep: [false, true]}),
            await client.compute("x[keep]", {x: Float32Array.of(5, 6), keep: [false, true]}),
        ].map(show);
    """) == [
        truths,
        truths,
        ["bool", "Uint8Array", "1"],
        ["int8", "Int8Array", "6"],
        ["float32", "Float32Array", "6"],
    ]


@pytest.mark.parametrize("has_float16_array", [True, False])
def test_every_16_bit_float_and_the_ties_between_them(open_client, daemon, has_float16_array):
    call = open_client("" if has_float16_array else "delete globalThis.Float16Array")
    if has_float16_array and not call("return 'Float16Array' in globalThis"):
        pytest.skip("this Chromium has no Float16Array")
    bits = np.arange(2**16, dtype="u2")
    for dtype, numbers in [
        ("float16", bits.view("f2").astype("f4")),
        ("bfloat16", (bits.astype("u4") << 16).view("f4")),
    ]:
        daemon.put(
            "kept", bits.tobytes(), f"?dtype={dtype}", Content_Type="application/octet-stream"
        )
        array = call(f"""
            const {{values}} = await client.get("kept");
            await client.put("kept", values, {{dtype: "{dtype}"}});
            const again = (await client.query({{expr: "kept"}})).results.result.values;
            await client.put("kept", Float32Array.from(again));
            return values.constructor.name;
        """)
        assert array == (
            "Float16Array" if has_float16_array and dtype == "float16" else "Float32Array"
        )
        np.testing.assert_array_equal(download(daemon, "kept"), numbers)

        finite = numbers[: np.argmax(np.isinf(numbers))]
        ties = finite[:-1] + np.diff(finite) / 2
        even = finite[(np.arange(len(ties)) + 1) // 2 * 2 % len(finite)]
        upload(
            daemon, kept=np.concatenate([np.nextafter(ties, 0), -ties, np.nextafter(ties, np.inf)])
        )
        call(f"""
            await client.put("kept", (await client.get("kept")).values, {{dtype: "{dtype}"}});
        """)
        expected = np.concatenate([finite[:-1], -even, finite[1:]])
        assert_same(evaluate(daemon, "float32(kept)"), expected)


def test_mixed_typed_arrays_keep_their_meaning(call):
    assert call("""
        const [image, big] = [Uint8Array.of(200, 7), BigInt64Array.of(2n ** 53n + 1n, 0n)];
        const inputs = {image, big, gain: Float32Array.of(0.1, 1), plain: [0.5, 1000]};
        return [
            await client.add(image, Int8Array.of(100, -8)),
            await client.add(image, 1),
            await client.compute("image + image", inputs),
            await client.compute("big + image", inputs),
            await client.compute("image * gain", inputs),
            await client.compute("image + plain", inputs),
            await client.compute("image + plain", {image, plain: [300, 1]}),
        ].map((result) => show(result).toSpliced(1, 1));
    """) == [
        ["int16", "300,-1"],
        ["uint8", "201,8"],
        ["uint8", "144,14"],
        ["int64", f"{2**53 + 201},7"],
        ["float32", "20,7"],
        ["float64", "200.5,1007"],
        ["int64", "500,8"],
    ]


def test_a_query_gives_each_result_by_name(call, backend):
    assert call("""
        const {results, backend, timing} = await client.query({
            inputs: {x: Int16Array.of(5, -1, 7), least: 0},
            let: {keep: "x > least"},
            expr: {keep: "keep", "the sum": "sum(x[keep])", ["__proto__"]: "x[:0]"},
        });
        const shown = Object.entries(results)
            .map(([name, each]) => [name, ...show(each), each.shape]);
        return [...shown, backend, Object.keys(timing).length];
    """) == [
        ["keep", "bool", "Uint8Array", "1,0,1", [3]],
        ["the sum", "int64", "BigInt64Array", "12", []],
        ["__proto__", "int16", "Int16Array", "", [0]],
        backend,
        4,
    ]


def test_errors(call):
    x = "inputs: {x: Int8Array.of(1)}"
    for code, error in [
        (f"query({{expr: {{a: 'x', b: 'x + nope'}}, {x}}})", ["unknown_name", "expr.b", 5]),
        (f"query({{expr: 'a', let: {{a: '  nope'}}, {x}}})", ["unknown_name", "let.a", 3]),
        (f"query({{expr: 'x', let: {{x: '1'}}, {x}}})", ["conflicting_field", "let.x"]),
        ("put('kept', Float32Array.of(65520), {dtype: 'float16'})", ["invalid_element"]),
        (f"query({{expr: 'x', {x}}}, {{dtype: 'float32'}})", ["conflicting_field", "inputs.x"]),
        ("add(Uint8Array.of(1), [256])", ["invalid_element", "b[0]"]),
    ]:
        assert call(f"await client.{code}") == error


def test_a_file_that_is_cut_short_is_not_read_as_numbers(call):
    assert call("""
        const headers = {Accept: "application/x-safetensors"};
        const body = JSON.stringify({expr: {a: "arange(3)"}});
        const whole = await client.request("compute", {method: "POST", headers, body});
        const file = await whole.arrayBuffer();
        const codes = [];
        for (const end of [4, 20, -8]) {
            client.request = async () => new Response(file.slice(0, end), whole);
            codes.push(await client.query({expr: {}}).catch((error) => error.code));
        }
        return codes;
    """) == 3 * ["unexpected_reply"]


def test_tables_and_the_keys_of_results(call):
    assert call("""
        const file = new Blob([
            'who;n;id\\n"9007199254740993,";1,5;9007199254740993\\n;2;1\\nAnn;Inf;1\\n',
        ]);
        const table = await client.putTable("people", file, {columns: ["who", "n", "id"]});
        const listed = (await client.tables()).find(({name}) => name === "people");
        const {results} = await client.query({
            table: "people",
            inputs: {name: "Ann", ones: Float32Array.of(1)},
            expr: {
                who: "who",
                pairs: "count(by=(who, id), where=who != name)",
                sizes: "count(by=n)",
                bins: "histogram(n, 2, 0, 4)",
                ones: "ones",
            },
        });
        await client.deleteTable("people");
        const {who, pairs, sizes, bins, ones} = results;
        return [
            [table.rows, listed.columns.map(({kind}) => kind), module.etagOf(table) !== ""],
            [who.dtype, who.values, "keys" in who, ones.dtype],
            [`${pairs.values}`, pairs.shape, pairs.keys[0], pairs.keys[1].values.map(String)],
            [sizes.keys[0].values[2] === Infinity, bins.keys],
        ];
    """) == [
        [3, ["category", "number", "number"], True],
        ["category", ["9007199254740993,", None, "Ann"], False, "float32"],
        ["0,1,0,0", [2, 2], {"labels": ["9007199254740993,", "Ann"]}, ["1", "9007199254740993"]],
        [True, [{"edges": [0, 2, 4]}]],
    ]
    assert call('return client.query({table: "people", expr: "n"});') == [
        "table_not_found",
        "table",
    ]
