"""The right answer to each analytics job, worked out by PyTorch in 64 bits and in no hurry."""

from collections.abc import Callable
from typing import Any

import analytics_jobs as jobs
import numpy as np
import torch

Tensor = Any
Form = Callable[..., Any]


def bin_of(values: Tensor, bins: jobs.Bins) -> Tensor:
    """By NumPy's edges. A value outside them gets the number after the last bin's."""
    edges = torch.tensor(np.linspace(bins.low, bins.high, bins.number + 1), device=values.device)
    found = torch.bucketize(values.double(), edges[1:-1], right=True, out_int32=True)
    return found.masked_fill_((values < bins.low) | (values > bins.high), bins.number)


def histogram(x: Tensor, bins: jobs.Bins = jobs.HISTOGRAM_BINS) -> Tensor:
    return bin_of(x, bins).bincount(minlength=bins.number)[: bins.number]


def selected(hour: Tensor, distance: Tensor) -> Tensor:
    return (hour >= jobs.FIRST_HOUR) & (hour < jobs.END_HOUR) & (distance < jobs.LONGEST)


def brush(*columns: Tensor) -> list[Tensor]:
    keep = selected(columns[2], columns[1])
    delay, distance, hour, carrier, price = (column[keep] for column in columns)
    return [
        histogram(delay, jobs.DELAY_BINS),
        histogram(distance, jobs.DISTANCE_BINS),
        hour.bincount(minlength=jobs.HOURS),
        carrier.bincount(minlength=jobs.CARRIERS),
        torch.stack([price[carrier == each].double().mean() for each in range(jobs.CARRIERS)]),
    ]


def heat_map(x: Tensor, y: Tensor) -> Tensor:
    bins = jobs.HEAT_MAP_BINS
    side = bins.number + 1
    counts = (bin_of(x, bins) * side + bin_of(y, bins)).bincount(minlength=side**2)
    return counts.view(side, side)[:-1, :-1]


def quantiles(x: Tensor) -> Tensor:
    places = torch.tensor(jobs.QUANTILES, dtype=torch.float64, device=x.device) * (len(x) - 1)
    ordered = x.sort().values
    below, above = ordered[places.floor().long()], ordered[places.ceil().long()]
    return torch.lerp(below.double(), above.double(), places.frac())


def envelope(x: Tensor) -> list[Tensor]:
    runs = x.split(jobs.run_length(len(x)))
    return [torch.stack([extreme(run) for run in runs]) for extreme in (torch.min, torch.max)]


def moving_mean(x: Tensor) -> Tensor:
    sums = torch.nn.functional.pad(x.double().cumsum(0), (1, 0))
    means = (sums[jobs.WINDOW :] - sums[: -jobs.WINDOW]) / jobs.WINDOW
    return torch.nn.functional.pad(means, (jobs.WINDOW - 1, 0), value=torch.nan)


def scores(embeddings: Tensor, query: Tensor) -> Tensor:
    parts = embeddings.view(-1, jobs.DIMENSIONS).split(2**19)
    return torch.cat([part.double() @ query.double() for part in parts])


def scores_at(rows: Tensor, embeddings: Tensor, query: Tensor) -> Tensor:
    """A search is judged by the scores of what it found, since rounding can swap near ties."""
    return scores(embeddings.view(-1, jobs.DIMENSIONS)[rows.long()], query)


def sum_by_groups(x: Tensor, key: Tensor) -> Tensor:
    return x.new_zeros(jobs.GROUPS).double().index_add_(0, key, x.double())


def top(x: Tensor) -> Tensor:
    return x.topk(jobs.TOP).values


def sort(x: Tensor) -> Tensor:
    return x.sort().values


def argsort(x: Tensor) -> Tensor:
    return x.argsort(stable=True)


def cumsum(x: Tensor) -> Tensor:
    return x.double().cumsum(0)


def best_scores(embeddings: Tensor, query: Tensor) -> Tensor:
    return scores(embeddings, query).topk(jobs.NEAREST).values


# Each takes the work's columns, and gives its results in the job's order.
ANSWERS: dict[str, Form] = {
    "brush": brush,
    "histogram": histogram,
    "heatmap": heat_map,
    "groups": sum_by_groups,
    "quantiles": quantiles,
    "top": top,
    "envelope": envelope,
    "moving": moving_mean,
    "sort": sort,
    "argsort": argsort,
    "cumsum": cumsum,
    "matvec": best_scores,
}
# Relative, for each element. Every other result must be exact.
TOLERANCES = {
    "brush": 1e-10,
    "groups": 1e-10,
    "quantiles": 1e-14,
    "moving": 1e-7,
    "cumsum": 1e-7,
    "matvec": 1e-6,
}
