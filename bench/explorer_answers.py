"""Works out the explorer's requests in NumPy, from a copy of the table's rows."""

import json
import socket
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from load import CORES
from numpy.typing import NDArray
from resident import SAFETENSORS, Job, compute, tensors_in

CHUNK_ROWS = 2**18

Array = NDArray[Any]
Totals = dict[str, Array]  # for each result, the sums above the counts


class Cells(NamedTuple):
    of_rows: Array  # `number` for a row that has none
    number: int


class Category(NamedTuple):
    codes: Array
    labels: list[str]

    def isin(self, labels: list[str]) -> Array:
        return np.isin(self.codes, [self.labels.index(label) for label in labels])


def total(
    values: Array | None = None,
    *,
    by: Cells | Category | Array | None = None,
    groups: int = 1,
    where: Array,
) -> Array:
    if by is None:
        return np.array([[where.sum()], [0]], dtype=float)
    if isinstance(by, Category):
        by = Cells(by.codes, len(by.labels))
    cells, number = by if isinstance(by, Cells) else (by, groups)
    chosen = cells[where]
    counts = np.bincount(chosen, minlength=number)[:number]
    if values is None:
        return np.array([counts, np.zeros(number)])
    return np.array([np.bincount(chosen, values[where], number)[:number], counts])


def total_chunk(
    port: int, table: str, names: list[str], labels: list[str], jobs: list[Job], start: int
) -> list[Totals]:
    """The page's expressions are also Python, given these names."""
    with socket.create_connection(("127.0.0.1", port)) as sock:
        slices = {name: f"{name}[{start}:{start + CHUNK_ROWS}]" for name in names}
        reply = compute(sock, {"table": table, "expr": slices}, accept=SAFETENSORS)
    columns: dict[str, Any] = {
        name: values.astype(float) if values.dtype.kind == "f" else values.astype(np.int32)
        for name, values in tensors_in(reply.body).items()
    }
    columns["carrier"] = Category(columns["carrier"], labels)
    binned: dict[tuple[int, int, float, float], Cells] = {}

    def bin_of(values: Array, number: int, low: float, high: float) -> Cells:
        key = (id(values), number, low, high)
        if key not in binned:
            cells = np.searchsorted(np.linspace(low, high, number + 1), values, "right") - 1
            cells[values == high] = number - 1
            binned[key] = Cells(np.where(cells < 0, number, cells), number)
        return binned[key]

    functions = {"count": total, "mean": total, "bin": bin_of, "isin": Category.isin}
    totals = []
    for job in jobs:
        scope = functions | columns | job["inputs"]
        for name, expr in job["let"].items():
            scope[name] = eval(expr, scope)
        totals.append({name: eval(expr, scope) for name, expr in job["expr"].items()})
    return totals


def check(port: int, table: Job, jobs: list[Job], replies: list[bytes]) -> None:
    """`table` is the daemon's description."""
    with socket.create_connection(("127.0.0.1", port)) as sock:
        reply = compute(sock, {"table": table["name"], "expr": "labels(carrier)"})
    names = [column["name"] for column in table["columns"]]
    work = partial(total_chunk, port, table["name"], names, json.loads(reply.body)["result"], jobs)
    with ProcessPoolExecutor(CORES) as pool:
        chunks = list(pool.map(work, range(0, table["rows"], CHUNK_ROWS)))
    for number, (job, body) in enumerate(zip(jobs, replies, strict=True)):
        results = tensors_in(body)
        for name, expr in job["expr"].items():
            sums, counts = np.sum([chunk[number][name] for chunk in chunks], axis=0)
            if expr.startswith("count"):
                is_right = np.array_equal(results[name], sums)
            else:
                with np.errstate(invalid="ignore"):
                    is_right = np.allclose(results[name], sums / counts, 1e-9, 0, equal_nan=True)
            if not is_right:
                raise SystemExit(f"gpuserve and NumPy differ in {name} of {job}")
