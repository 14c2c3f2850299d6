"""Puts the benchmark's results into the manual: report.py [RESULTS.json]

It rewrites the chart, and the text between each pair of markers in the pages. Results that the
file lacks stay as they were published.
"""

import json
import re
import sys
from pathlib import Path
from typing import TypedDict

from analytics_jobs import BRUSH
from comparison import Comparison, speed
from load import Timing
from probes import Footprint, Growth

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "docs/performance.md"]
PUBLISHED = ROOT / "docs/performance/results.json"
CHART = ROOT / "docs/performance/chart.svg"
MARKED = re.compile(r"(<!-- bench/report\.py writes this: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
EIGHT_REDUCTIONS = [
    *(f"{name}(x)" for name in ["sum", "mean", "std", "min", "max", "norm"]),
    *["sum(abs(x))", "sum(x>300)"],
]


class FusedRow(TypedDict):
    expr: str
    bytes: int
    http_ms: float
    polled_ms: float
    device_ms: float
    eager_ms: float | None
    compiled_ms: float | None


class Fused(TypedDict):
    copy_bytes_per_second: float
    novelty_ms: float
    rows: list[FusedRow]


class CpuRow(TypedDict):
    expr: str
    http_ms: float
    numexpr_ms: float


class Cpu(TypedDict):
    length: int
    cores: int
    rows: list[CpuRow]


class AnalyticsRow(TypedDict):
    title: str
    variant: str
    rows: int
    http_ms: float
    device_ms: float
    peers_ms: dict[str, float]


class Analytics(TypedDict):
    hardware: str
    rows: list[AnalyticsRow]
    failures: list[str]


class Results(TypedDict):
    hardware: str
    comparisons: list[Comparison]
    footprint: Footprint
    growth: list[Growth]
    fused: Fused | None
    cpu: Cpu | None
    analytics: Analytics | None


def duration(microseconds: int) -> str:
    return f"{microseconds} µs" if microseconds < 1000 else f"{microseconds / 1000:.3g} ms"


def rate(timing: Timing) -> str:
    return f"{timing['per_second']:,.{0 if timing['per_second'] >= 100 else 1}f}/s"


def latency(timing: Timing) -> str:
    return f"{duration(timing['p50_us'])} ({duration(timing['p99_us'])})"


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def spell_out(name: str) -> str:
    """The benchmark calls an addition by its length and format, as in "333 raw"."""
    return re.sub(r"^(\S+) (raw|JSON)$", r"Add \1 \2 elements", name)


def label(row: Comparison) -> str:
    plural = "s" if row["connections"] > 1 else ""
    return f"{spell_out(row['name'])}, {row['connections']} connection{plural}"


def timings(row: Comparison) -> list[Timing]:
    return [row["gpuserve"], row["ceiling"], row["peer"]]


def speeds(row: Comparison) -> list[float]:
    return [speed(timing, row["connections"]) for timing in timings(row)]


def lead_over_peer(row: Comparison) -> str:
    ours, _, peer = speeds(row)
    return f"{ours / peer:.1f} times as fast" if peer else "FastAPI gave no reply in time"


def fastest_peer(row: AnalyticsRow) -> tuple[str, float]:
    return min(row["peers_ms"].items(), key=lambda peer: peer[1])


def render_headline(results: Results) -> str:
    rows = {(row["name"], row["connections"]): row for row in results["comparisons"]}
    small, large = rows["333 raw", 128], rows["2^20 JSON", 1]
    analytics = results.get("analytics")
    card = analytics["hardware"].partition(" (")[0] if analytics else ""
    brushes = [
        [
            f"Five linked charts under one filter, on {row['rows']:,} rows",
            f"{row['http_ms']:.2f} ms on an {card}, including HTTP",
            f"{fastest_peer(row)[1] / row['http_ms']:.1f} times as fast as PyTorch's quickest form",
        ]
        for row in (analytics["rows"] if analytics else [])
        if row["title"] == BRUSH.title and row["variant"] in ("", "large") and row["peers_ms"]
    ]
    cells = [
        *brushes,
        [
            label(small),
            f"{round(small['gpuserve']['per_second'], -3):,.0f} jobs a second",
            f"{lead_over_peer(small)} as FastAPI with CuPy",
        ],
        [
            label(large),
            duration(large["gpuserve"]["p50_us"]),
            f"{lead_over_peer(large)} as FastAPI with CuPy",
        ],
    ]
    cells += [
        [
            f"`{row['expr']}` on resident vectors of 2^28 elements",
            f"{row['http_ms']:.2f} ms, including HTTP",
            f"torch.compile takes {row['compiled_ms']:.2f} ms without HTTP",
        ]
        for row in (results["fused"]["rows"] if results["fused"] else [])
        if row["expr"] == "2.5*a+b*c"
    ]
    return f"{render_hardware(results)}\n\n{table(['Job', 'gpuserve', 'Comparison'], cells)}"


def render_hardware(results: Results) -> str:
    return f"Unless another is named, figures come from this machine: {results['hardware']}"


def render_comparison(rows: list[Comparison]) -> str:
    servers = ["Request", "gpuserve", "Bare server", "FastAPI"]
    rates = table(
        [*servers, "gpuserve against the bare server", "gpuserve against FastAPI"],
        [
            [
                label(row),
                *map(rate, timings(row)),
                f"{speeds(row)[0] / speeds(row)[1]:.0%} of its speed",
                lead_over_peer(row),
            ]
            for row in rows
        ],
    )
    latencies = table(
        [*servers, "Bare server's buffer", "FastAPI's processes"],
        [
            [
                label(row),
                *map(latency, timings(row)),
                f"{row['ceiling_pool_kib']} KiB",
                str(row["peer_processes"]),
            ]
            for row in rows
        ],
    )
    caption = (
        "The next table gives the median time of a request, and the 99th percentile in brackets."
    )
    return f"{rates}\n\n{caption}\n\n{latencies}"


def render_footprint(footprint: Footprint) -> str:
    checked = footprint["checked_jobs"]
    loads = {f"{checked['requests']:,} small jobs, none of them wrong": checked}
    loads |= {
        f"Mixed load: {spell_out(name)}": each for name, each in footprint["fairness"].items()
    }
    times = table(
        ["Load", "Rate", "Median time (99th percentile)"],
        [[name, rate(timing), latency(timing)] for name, timing in loads.items()],
    )
    resources = table(
        ["Resource", "Amount used"],
        [
            ["Peak memory under small jobs", f"{footprint['small_jobs_mib']:.0f} MiB"],
            ["Peak memory under the mixed load", f"{footprint['burst_mib']:.0f} MiB"],
            ["Memory once idle again", f"{footprint['settled_mib']:.0f} MiB"],
            ["Processor when idle", f"{footprint['idle_core_percent']:.2f}% of a core"],
        ],
    )
    return f"{times}\n\n{resources}"


def render_growth(rows: list[Growth]) -> str:
    header = [
        "Elements in each vector",
        "Format",
        "Time of the first job",
        "Time per element",
        "Memory per element",
        "Memory per byte sent",
    ]
    cells = [
        [
            f"{row['length']:,}",
            row["format"],
            f"{row['first_ms']:.0f} ms",
            f"{row['ns_per_element']:.1f} ns",
            f"{row['bytes_per_element']:.1f} B",
            f"{row['memory_ratio']:.2f} B",
        ]
        for row in rows
    ]
    return table(header, cells)


def render_fused(fused: Fused | None) -> str:
    if not fused:
        return "Expressions were not timed, because that needs a GPU and PyTorch."
    copy = fused["copy_bytes_per_second"]
    header = [
        "Expression",
        "Over HTTP",
        "Over HTTP, polling",
        "On the device",
        "Bandwidth, against a device copy",
        "torch.compile",
        "PyTorch eager",
    ]
    rows = [
        [
            f"`{row['expr']}`",
            f"{row['http_ms']:.3f} ms",
            f"{row['polled_ms']:.3f} ms",
            f"{row['device_ms']:.3f} ms",
            f"{row['bytes'] / row['device_ms'] * 1e3 / copy:.0%}",
            *(
                f"{ms:.3f} ms ({ms / row['http_ms']:.2f}x)" if ms else "Not timed"
                for ms in (row["compiled_ms"], row["eager_ms"])
            ),
        ]
        for row in fused["rows"]
    ]
    return (
        f"{table(header, rows)}\n\nA plain copy on the device moves {copy / 1e9:,.0f} GB/s. "
        "The first run of a new expression differs from its second run by "
        f"{fused['novelty_ms']:+.3f} ms.{render_sharing(fused['rows'])}"
    )


def render_sharing(rows: list[FusedRow]) -> str:
    times = {row["expr"]: row["http_ms"] for row in rows}
    if not (eight := times.get(", ".join(EIGHT_REDUCTIONS))):
        return ""
    ratio = eight / times["sum(x)"]
    return f" The eight reductions in one request take {ratio:.2f} times as long as `sum(x)` alone."


def render_cpu(cpu: Cpu | None) -> str:
    if not cpu:
        return "The CPU back end was not timed, because that needs numexpr."
    rows = [
        [
            f"`{row['expr']}`",
            f"{row['http_ms']:.2f} ms",
            f"{row['numexpr_ms']:.2f} ms ({row['numexpr_ms'] / row['http_ms']:.2f}x)",
        ]
        for row in cpu["rows"]
    ]
    return (
        f"{table(['Expression', 'Over HTTP', 'numexpr'], rows)}\n\n"
        f"Each vector has {cpu['length']:,} elements, and each program has {cpu['cores']} cores."
    )


def render_races(rows: list[AnalyticsRow]) -> str:
    def peer_cells(row: AnalyticsRow) -> list[str]:
        if not row["peers_ms"]:
            return ["None", "Not timed"]
        form, ms = fastest_peer(row)
        return [form, f"{ms:.3f} ms ({ms / row['http_ms']:.2f}x)"]

    cells = [
        [
            row["title"] + (", on the CPU back end" if row["variant"] == "cpu" else ""),
            f"{row['rows']:,}",
            f"{row['http_ms']:.3f} ms",
            f"{row['device_ms']:.3f} ms",
            *peer_cells(row),
        ]
        for row in rows
        if row["variant"] in ("", "large", "cpu")
    ]
    header = ["Work", "Rows", "Over HTTP", "On the device", "Fastest peer", "The peer's time"]
    return table(header, cells) if cells else ""


def render_variants(rows: list[AnalyticsRow], caption: str, headings: dict[str, str]) -> str:
    """Each variant's time, and its ratio to that of the first."""
    times = {(row["title"], row["variant"]): row["http_ms"] for row in rows}
    first, *others = headings
    cells = [
        [
            title,
            f"{base:.3f} ms",
            *(
                f"{ms:.3f} ms ({ms / base:.2f}x)"
                if (ms := times.get((title, each)))
                else "Not timed"
                for each in others
            ),
        ]
        for (title, variant), base in times.items()
        if variant == first and any((title, each) in times for each in others)
    ]
    return f"{caption}\n\n{table(['Work', *headings.values()], cells)}" if cells else ""


def render_analytics(analytics: Analytics) -> str:
    rows = analytics["rows"]
    parts = [
        render_races(rows),
        render_variants(
            rows,
            "In skewed data, nine rows in ten are the same. In sorted data, every column ascends.",
            {"": "Uniform", "skewed": "Skewed", "sorted": "Sorted"},
        ),
        render_variants(
            rows,
            "The next table shows how the time over HTTP grows with ten times the rows.",
            {"tenth": "A tenth of the rows", "": "All rows"},
        ),
        f"These figures come from this machine: {analytics['hardware']}",
    ]
    return "\n\n".join(filter(None, parts))


def render_sections(results: Results) -> dict[str, str]:
    analytics = results.get("analytics")
    return {
        "hardware": render_hardware(results),
        **({"analytics": render_analytics(analytics)} if analytics else {}),
        "comparison": render_comparison(results["comparisons"]),
        "footprint": render_footprint(results["footprint"]),
        "growth": render_growth(results["growth"]),
        "expressions": render_fused(results["fused"]),
        "cpu": render_cpu(results.get("cpu")),
    }


def render(results: Results) -> str:
    return "\n\n".join(render_sections(results).values())


def fill_in(page: str, results: Results) -> str:
    sections = render_sections(results) | {"headline": render_headline(results)}
    return MARKED.sub(lambda found: f"{found[1]}\n{sections[found[2]]}\n\n{found[3]}", page)


def draw(results: Results, path: Path) -> None:
    # Imported here, so that the tests can check the pages without it.
    import matplotlib
    from matplotlib.figure import Figure

    rows = results["comparisons"]
    figure = Figure(figsize=(9, 4.5), layout="constrained")
    axes = figure.subplots()
    for index, name, colour in [(0, "gpuserve", "#2a7f62"), (2, "FastAPI", "#c98a2b")]:
        shares = [100 * speeds(row)[index] / speeds(row)[1] for row in rows]
        places = [place + (index - 1) * 0.2 for place in range(len(rows))]
        axes.bar_label(axes.barh(places, shares, 0.38, label=name, color=colour), fmt=" %.0f%%")
    axes.axvline(100, color="grey", linestyle="--", label="bare server")
    axes.set_yticks(range(len(rows)), list(map(label, rows)))
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_xlabel("Speed, as a share of a server that does no work")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "gpuserve"}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    results: Results = json.loads(PUBLISHED.read_text())
    if sys.argv[1:]:
        results.update(json.loads(Path(sys.argv[1]).read_text()))
    for page in PAGES:
        page.write_text(fill_in(page.read_text(), results))
    draw(results, CHART)
    PUBLISHED.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
