"""Turns results into Markdown tables and a chart. By itself: report.py RESULTS.json CHART.svg"""

import json
import sys
from pathlib import Path
from typing import TypedDict

import matplotlib
from comparison import Comparison, speed
from load import Timing
from matplotlib.figure import Figure
from probes import Footprint, Growth


class FusedRow(TypedDict):
    expr: str
    bytes: int
    http_ms: float
    polled_ms: float
    device_ms: float
    eager_ms: float
    compiled_ms: float


class Fused(TypedDict):
    copy_bytes_per_second: float
    novelty_ms: float
    rows: list[FusedRow]


class Results(TypedDict):
    hardware: str
    comparisons: list[Comparison]
    footprint: Footprint
    growth: list[Growth]
    fused: Fused | None


def duration(microseconds: int) -> str:
    return f"{microseconds} µs" if microseconds < 1000 else f"{microseconds / 1000:.3g} ms"


def describe(timing: Timing) -> str:
    rate = f"{timing['per_second']:,.{0 if timing['per_second'] >= 100 else 1}f}/s"
    return f"{rate}, {duration(timing['p50_us'])}, {duration(timing['p99_us'])}"


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def label(row: Comparison) -> str:
    return f"{row['name']}, {row['connections']} connection{'s' if row['connections'] > 1 else ''}"


def speeds(row: Comparison) -> list[float]:
    return [speed(row[server], row["connections"]) for server in ("gpuserve", "ceiling", "peer")]


def comparison_cells(row: Comparison) -> list[str]:
    ours, ceiling, peer = speeds(row)
    return [
        label(row),
        describe(row["gpuserve"]),
        f"{describe(row['ceiling'])} ({row['ceiling_pool_kib']} KiB)",
        f"{describe(row['peer'])} ({row['peer_processes']})",
        f"{ours / ceiling:.0%}",
        f"{ours / peer:.1f}x" if peer else "no reply in time",
    ]


def footprint_rows(footprint: Footprint) -> list[list[str]]:
    checked = footprint["checked_jobs"]
    return [
        [
            "128 clients with different data, each reply checked",
            f"{describe(checked)}; {checked['requests']:,} jobs, none wrong",
        ],
        *[
            [f"Mixed load: {name}", describe(timing)]
            for name, timing in footprint["fairness"].items()
        ],
        ["Peak memory under small jobs", f"{footprint['small_jobs_mib']:.0f} MiB"],
        ["Peak memory under the mixed load", f"{footprint['burst_mib']:.0f} MiB"],
        ["Memory once idle again", f"{footprint['settled_mib']:.0f} MiB"],
        ["Processor use when idle", f"{footprint['idle_core_percent']:.2f}% of a core"],
    ]


def growth_cells(row: Growth) -> list[str]:
    return [
        f"{row['length']:,} {row['format']}",
        f"{row['first_ms']:.0f} ms",
        f"{row['ns_per_element']:.1f} ns",
        f"{row['bytes_per_element']:.1f} B",
        f"{row['memory_ratio']:.2f}x",
    ]


def render_fused(fused: Fused | None) -> str:
    if not fused:
        return "Expressions were not timed: that takes a GPU, and PyTorch."
    copy = fused["copy_bytes_per_second"]
    header = [
        "2^28 resident float32",
        "Over HTTP",
        "If the client polls",
        "On the device",
        "Of copy bandwidth",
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
                f"{ms:.3f} ms ({ms / row['http_ms']:.2f}x)"
                for ms in (row["compiled_ms"], row["eager_ms"])
            ),
        ]
        for row in fused["rows"]
    ]
    return (
        f"{table(header, rows)}\n\nA device copy moves {copy / 1e9:,.0f} GB/s. "
        f"A never-seen expression takes {fused['novelty_ms']:+.3f} ms over its repeat."
    )


def render(results: Results) -> str:
    compared = [
        "Job",
        "gpuserve: rate, p50, p99",
        "Ceiling (pool)",
        "Peer (processes)",
        "Of ceiling",
        "Over peer",
    ]
    grown = ["Job", "First", "Time per element", "Memory per element", "Memory over bytes sent"]
    sections = [
        results["hardware"],
        table(compared, list(map(comparison_cells, results["comparisons"]))),
        table(["gpuserve alone", "Result"], footprint_rows(results["footprint"])),
        table(grown, list(map(growth_cells, results["growth"]))),
        render_fused(results["fused"]),
    ]
    return "\n\n".join(sections)


def draw(results: Results, path: Path) -> None:
    rows = results["comparisons"]
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for index, name, colour in [(0, "gpuserve", "#2a7f62"), (2, "FastAPI peer", "#c98a2b")]:
        shares = [100 * speeds(row)[index] / speeds(row)[1] for row in rows]
        places = [place + (index - 1) * 0.2 for place in range(len(rows))]
        axes.bar_label(axes.barh(places, shares, 0.38, label=name, color=colour), fmt=" %.0f%%")
    axes.axvline(100, color="grey", linestyle="--", label="ceiling")
    axes.set_yticks(range(len(rows)), list(map(label, rows)))
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_xlabel("Speed, as a share of a server that does no work")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "gpuserve"}):
        figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    saved: Results = json.loads(Path(sys.argv[1]).read_text())
    print(render(saved))
    draw(saved, Path(sys.argv[2]))
