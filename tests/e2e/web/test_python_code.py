"""The workbench's Python code gives the job's own result, though the client has no `dtype`."""

import re

import numpy as np
import pytest

WRITE = """async ([url, job]) => {
    const {snippet} = await import("/web/workbench/snippets.js");
    return snippet("python", {url, token: ""}, {step: 1, job: {...job, uploads: []}});
}"""
# As the page reads them, with text for what a JavaScript number would change.
TYPED = {
    "a": [3, 1, 4, "007"],
    "b": [1, 0, 1, 100],
    "y": [0.1, "2.50", "1e3", -2],
    "i": [0, 2],
    "k": 2,
    "keep": [True, False, True, True],
    "ids": ["9007199254740993", 1],
    "odd": ["NaN", "Infinity", "-Infinity", "-0"],
}
RESIDENT = {"floats": "float32", "ints": "int32", "bytes": "uint8"}
JOBS = {
    None: [
        *[None, "k*a + y", "a ** -1", "y[i + 1]", "a[keep]", "a[argsort(a)]", "1 / odd"],
        *["int64(ids) + 1", "uint64(ids)", "ids + 0", "uint8(a) * 100", "uint8(a) + a"],
        *["floats * y", "ints + a", "ints + y", "bytes + a", "arange(4) + a", "mean(y, by=a)"],
    ],
    "float32": [None, "y[i] / 3", "a[arange(2) * 2]", "random(max(arange(4)), 1)", "ints + y"],
    "uint8": [None, "a * b * b", "arange(3) * 100"],
    "bfloat16": [None, "float32(y)"],
}


@pytest.mark.parametrize("dtype", JOBS)
def test_it_gives_the_same_values_and_dtype(own, visit, dtype):
    page = visit(f"{own.url}/healthz")
    for name, each in RESIDENT.items():
        own.put(name, "[1, 2, 3, 4]", f"?dtype={each}")
    stated = {"dtype": dtype} if dtype else {}
    for expr in JOBS[dtype]:
        names = re.findall(r"\w+", expr or "a + b")
        inputs = {name: TYPED[name] for name in names if name in TYPED}
        job = stated | {"inputs": inputs} | ({"expr": expr} if expr else {})
        reply = (own.compute(**job) if expr else own.add(inputs | stated)).json()
        reads = [{"dtype": RESIDENT[name]} for name in names if name in RESIDENT]
        made = {}
        exec(page.evaluate(WRITE, [f"{own.url}/", job | {"reads": reads}]), made)
        made["gpu"].close()
        wanted = np.array(reply["result"], reply["dtype"].replace("bfloat16", "float32"))
        np.testing.assert_array_equal(made["result"], wanted, expr or "add", strict=True)
