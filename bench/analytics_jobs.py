"""The data and the jobs that analytics.py times."""

import math
from collections.abc import Callable
from typing import NamedTuple

from resident import Job

ROWS = 2**28
LARGE_ROWS = 10**9


class Bins(NamedTuple):
    number: int
    low: int
    high: int

    def __str__(self) -> str:
        return f"{self.number}, {self.low}, {self.high}"

    @property
    def width(self) -> float:
        return (self.high - self.low) / self.number


DELAY_BINS, DISTANCE_BINS = Bins(64, -20, 236), Bins(64, 0, 5000)
HISTOGRAM_BINS, HEAT_MAP_BINS = Bins(256, 0, 600), Bins(512, 0, 600)
FIRST_HOUR, END_HOUR, LONGEST = 6, 20, 4000
HOURS, CARRIERS, GROUPS = 24, 16, 10**6
QUANTILES = [0.5, 0.95, 0.99]
TOP, NEAREST, RUNS, WINDOW, DIMENSIONS = 100, 10, 2048, 1000, 384

# Values in [0, 1). A column rises with them, so it is as skewed or as sorted as they are.
LAYOUTS = {
    "uniform": "random({rows}, {seed})",
    "skewed": "where(random({rows}, 99) < 0.9, 0.5, random({rows}, {seed}))",
    "sorted": "(arange({rows}) / {rows})",
}
COLUMNS = {
    "delay": "int16({values} * 300 - 30)",
    "distance": "float32({values} * 5000)",
    "hour": f"uint8({{values}} * {HOURS})",
    "carrier": f"uint8({{values}} ** 2 * {CARRIERS})",
    "price": "float32({values} * 900 + 50)",
    "x": "float32({values} * 600)",
    "y": "float32({values} * 600)",
    "key": f"int32({{values}} * {GROUPS})",
    "embeddings": "float16({values} - 0.5)",
    "query": "float16({values} - 0.5)",
}


def embeddings_for(rows: int) -> int:
    return rows * 10**7 // ROWS


def run_length(rows: int) -> int:
    return math.ceil(rows / RUNS)


def column_job(name: str, layout: str, rows: int) -> Job:
    lengths = {"embeddings": embeddings_for(rows) * DIMENSIONS, "query": DIMENSIONS}
    values = LAYOUTS[layout].format(rows=lengths.get(name, rows), seed=list(COLUMNS).index(name))
    return {"expr": COLUMNS[name].format(values=values), "dtype": "float64", "store": name}


class Work(NamedTuple):
    name: str
    title: str
    columns: str
    job: Callable[[int], Job]  # for so many rows
    depends_on_layout: bool = False


def sent(**exprs: str) -> Job:
    return {"expr": exprs}


def stored(expr: str) -> Job:
    """A result of over 10^5 values stays on the device, as the peers' results do."""
    return {"expr": expr, "store": "z"}


def brush(_rows: int) -> Job:
    keep = f"(hour >= {FIRST_HOUR}) & (hour < {END_HOUR}) & (distance < {LONGEST})"
    return {"let": {"keep": keep}} | sent(
        delays=f"histogram(delay, {DELAY_BINS}, where=keep)",
        distances=f"histogram(distance, {DISTANCE_BINS}, where=keep)",
        hours=f"count(by=hour, groups={HOURS}, where=keep)",
        carriers=f"count(by=carrier, groups={CARRIERS}, where=keep)",
        prices=f"mean(price, by=carrier, groups={CARRIERS}, where=keep)",
    )


def envelope(rows: int) -> Job:
    every = run_length(rows)
    return sent(lows=f"min(x, every={every})", highs=f"max(x, every={every})")


BRUSH = Work("brush", "The brush", "delay distance hour carrier price", brush, True)
WORKS = [
    BRUSH,
    Work(
        "histogram",
        f"Histogram, {HISTOGRAM_BINS.number} bins",
        "x",
        lambda _: sent(counts=f"histogram(x, {HISTOGRAM_BINS})"),
        True,
    ),
    Work(
        "heatmap",
        f"Heat map, {HEAT_MAP_BINS.number} by {HEAT_MAP_BINS.number}",
        "x y",
        lambda _: stored(f"count(by=(bin(x, {HEAT_MAP_BINS}), bin(y, {HEAT_MAP_BINS})))"),
        True,
    ),
    Work(
        "groups",
        f"Sum by {GROUPS:,} groups",
        "x key",
        lambda _: stored(f"sum(x, by=key, groups={GROUPS})"),
        True,
    ),
    Work(
        "quantiles",
        "Three exact quantiles",
        "x",
        lambda _: sent(quantiles=f"quantile(x, {QUANTILES})"),
        True,
    ),
    Work("top", f"Top {TOP}", "x", lambda _: sent(top=f"topk(x, {TOP})"), True),
    Work("envelope", f"Minimum and maximum in {RUNS:,} runs", "x", envelope),
    Work(
        "moving", f"Moving mean of {WINDOW:,}", "x", lambda _: stored(f"mean(x, window={WINDOW})")
    ),
    Work("sort", "Sort", "x", lambda _: stored("sort(x)"), True),
    Work("argsort", "Argsort", "x", lambda _: stored("argsort(x)")),
    Work("cumsum", "Cumulative sum", "x", lambda _: stored("cumsum(x)")),
    Work(
        "matvec",
        f"Top {NEAREST} by `matvec`, {DIMENSIONS} float16 in a row",
        "embeddings query",
        lambda _: sent(nearest=f"argtopk(matvec(embeddings, query), {NEAREST})"),
    ),
]


class Case(NamedTuple):
    work: Work
    variant: str
    layout: str
    rows: int

    @property
    def name(self) -> str:
        return f"{self.work.name}:{self.variant}" if self.variant else self.work.name

    @property
    def rows_read(self) -> int:
        return embeddings_for(self.rows) if "embeddings" in self.work.columns else self.rows

    @property
    def is_raced(self) -> bool:
        """The other cases are checked, and then compared only with gpuserve's own times."""
        return self.variant in ("", "large", "cpu")


def list_cases(rows: int) -> list[Case]:
    """Those that share data are neighbours, so that each column is made once."""
    sensitive = [work for work in WORKS if work.depends_on_layout]
    return [
        *(Case(work, "", "uniform", rows) for work in WORKS),
        Case(BRUSH, "large", "uniform", rows * LARGE_ROWS // ROWS),
        *(Case(work, each, each, rows) for each in ("skewed", "sorted") for work in sensitive),
        *(Case(work, "tenth", "uniform", rows // 10) for work in WORKS),
        Case(BRUSH, "cpu", "uniform", rows // 4),
    ]
