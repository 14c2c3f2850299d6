"""The plausible ways to do each analytics job with the functions of PyTorch and CuPy.

They may add and find bins in float32, which gpuserve may not. Each label starts with its library.
"""

from functools import partial
from typing import Any

import analytics_jobs as jobs
import cupy
import cupyx
import torch
from analytics_answers import Form, Tensor, selected


def in_cupy(form: Form) -> Form:
    return lambda *columns: form(*map(cupy.asarray, columns))


def histc(values: Tensor, bins: jobs.Bins) -> Tensor:
    return torch.histc(values, bins.number, bins.low, bins.high)


def bin_of(values: Tensor, bins: jobs.Bins) -> Tensor:
    return ((values - bins.low) / bins.width).clamp(0, bins.number - 1).int()


def brush_by_selecting(*columns: Tensor) -> list[Tensor]:
    rows = selected(columns[2], columns[1]).nonzero()[:, 0]
    delay, distance, hour, carrier, price = (column[rows] for column in columns)
    carriers = carrier.bincount(minlength=jobs.CARRIERS)
    return [
        histc(delay.float(), jobs.DELAY_BINS),
        histc(distance, jobs.DISTANCE_BINS),
        hour.bincount(minlength=jobs.HOURS),
        carriers,
        carrier.bincount(price, jobs.CARRIERS) / carriers,
    ]


def mask(delay: Tensor, distance: Tensor, hour: Tensor, carrier: Tensor) -> list[Tensor]:
    """Moves the rows that are not selected out of range. Hour and carrier become one key."""
    keep = selected(hour, distance)
    return [
        torch.where(keep, delay, jobs.DELAY_BINS.low - 1).float(),
        torch.where(keep, distance, jobs.DISTANCE_BINS.low - 1),
        (hour.short() + jobs.HOURS * ~keep).short() * jobs.CARRIERS + carrier,
    ]


def brush_by_masking(masker: Form, *columns: Tensor) -> list[Tensor]:
    delay, distance, pair = masker(*columns[:4])
    counts, sums = (
        pair.bincount(weights, 2 * jobs.HOURS * jobs.CARRIERS).view(2, jobs.HOURS, -1)[0]
        for weights in (None, columns[4])
    )
    carriers = counts.sum(0)
    histograms = [histc(delay, jobs.DELAY_BINS), histc(distance, jobs.DISTANCE_BINS)]
    return [*histograms, counts.sum(1), carriers, sums.sum(0) / carriers]


def cell_of(x: Tensor, y: Tensor) -> Tensor:
    bins = jobs.HEAT_MAP_BINS
    cell = bin_of(x, bins) * bins.number + bin_of(y, bins)
    is_inside = (x >= bins.low) & (x <= bins.high) & (y >= bins.low) & (y <= bins.high)
    return torch.where(is_inside, cell, bins.number**2)


def heat_map_by_bincount(find_cell: Form, x: Tensor, y: Tensor) -> Tensor:
    cells = jobs.HEAT_MAP_BINS.number**2
    return find_cell(x, y).bincount(minlength=cells)[:cells]


def sum_by_scatter(x: Any, key: Any) -> Any:
    sums = cupy.zeros(jobs.GROUPS, x.dtype)
    cupyx.scatter_add(sums, key, x)
    return sums


def envelope(extremes: Form, x: Tensor) -> Any:
    length = jobs.run_length(len(x))
    whole = len(x) // length * length
    if whole == len(x):
        return extremes(x.view(-1, length))
    parts = extremes(x[:whole].view(-1, length)), extremes(x[None, whole:])
    return [torch.cat(pair) for pair in zip(*parts, strict=True)]


def moving_mean(mean_between: Form, x: Tensor) -> Tensor:
    sums = x.cumsum(0, dtype=torch.float64)
    means = torch.empty_like(sums)
    means[: jobs.WINDOW] = torch.nan
    means[jobs.WINDOW - 1] = sums[jobs.WINDOW - 1] / jobs.WINDOW
    mean_between(sums[jobs.WINDOW :], sums[: -jobs.WINDOW], means[jobs.WINDOW :])
    return means


def mean_between_in_torch(last: Tensor, first: Tensor, out: Tensor) -> None:
    torch.sub(last, first, out=out).div_(jobs.WINDOW)


mean_between_in_cupy = cupy.ElementwiseKernel(
    "T last, T first", "T out", f"out = (last - first) / {jobs.WINDOW}"
)


def nearest(multiply: Form, embeddings: Tensor, query: Tensor) -> Tensor:
    scores = multiply(embeddings.view(-1, jobs.DIMENSIONS), query)
    return scores.view(-1).topk(jobs.NEAREST).indices


FORMS: dict[str, dict[str, Form]] = {
    "brush": {
        "PyTorch, selecting": brush_by_selecting,
        "PyTorch, masking": partial(brush_by_masking, mask),
        "torch.compile, masking": partial(brush_by_masking, torch.compile(mask, dynamic=False)),
    },
    "histogram": {
        "PyTorch histc": lambda x: histc(x, jobs.HISTOGRAM_BINS),
        "CuPy histogram": in_cupy(
            lambda x: cupy.histogram(x, jobs.HISTOGRAM_BINS.number, jobs.HISTOGRAM_BINS[1:])[0]
        ),
    },
    # cupy.histogram2d is four times as slow as the slower of these.
    "heatmap": {
        "PyTorch bincount": partial(heat_map_by_bincount, cell_of),
        "torch.compile, bincount": partial(heat_map_by_bincount, torch.compile(cell_of)),
    },
    "groups": {
        "PyTorch index_add": lambda x, key: x.new_zeros(jobs.GROUPS).index_add_(0, key, x),
        "PyTorch bincount": lambda x, key: key.bincount(x, jobs.GROUPS),
        "CuPy scatter_add": in_cupy(sum_by_scatter),
    },
    # torch.quantile refuses so many rows.
    "quantiles": {"CuPy quantile": in_cupy(lambda x: cupy.quantile(x, jobs.QUANTILES))},
    "top": {
        "PyTorch topk": lambda x: x.topk(jobs.TOP).values,
        "CuPy sort": in_cupy(lambda x: cupy.sort(x)[-jobs.TOP :][::-1].copy()),
    },
    "envelope": {
        "PyTorch aminmax": partial(envelope, lambda runs: runs.aminmax(dim=1)),
        "PyTorch amin and amax": partial(envelope, lambda runs: (runs.amin(1), runs.amax(1))),
    },
    "moving": {
        "PyTorch cumsum": partial(moving_mean, mean_between_in_torch),
        "PyTorch cumsum, then CuPy": partial(moving_mean, in_cupy(mean_between_in_cupy)),
    },
    "sort": {"PyTorch sort": lambda x: x.sort().values, "CuPy sort": in_cupy(cupy.sort)},
    "argsort": {
        "PyTorch argsort": lambda x: x.argsort(stable=True),
        "CuPy argsort": in_cupy(partial(cupy.argsort, kind="stable")),
    },
    "cumsum": {"PyTorch cumsum": lambda x: x.cumsum(0), "CuPy cumsum": in_cupy(cupy.cumsum)},
    "matvec": {
        "PyTorch mv": partial(nearest, torch.mv),
        "PyTorch mm": partial(nearest, lambda matrix, query: query[None] @ matrix.T),
    },
}
