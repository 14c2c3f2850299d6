"""Checks analytics on the GPU, and times PyTorch and CuPy, on copies of the daemon's columns."""

from functools import partial
from typing import Any

import cupy
import torch
from analytics_answers import ANSWERS, TOLERANCES, Form, Tensor, scores_at
from analytics_forms import FORMS
from analytics_jobs import Work
from numpy.typing import NDArray
from timing import median_ms

# Of a whole result, by its norm. The peers' float32 and float16 are not held to more.
PEER_TOLERANCE = 2e-3


def flatten(results: Any) -> list[Tensor]:
    parts = results if isinstance(results, list | tuple) else [results]
    return [torch.from_dlpack(part).cuda().flatten().double() for part in parts]


def run_to_the_end(form: Form, columns: list[Tensor]) -> None:
    form(*columns)
    torch.cuda.synchronize()


class GpuPeers:
    def __init__(self) -> None:
        self.columns: dict[str, Tensor] = {}

    def add_column(self, name: str, values: NDArray[Any]) -> None:
        self.columns[name] = torch.from_numpy(values).cuda()

    def compare(self, work: Work, ours: list[NDArray[Any]], is_raced: bool) -> dict[str, float]:
        """Checks gpuserve's results and each form's, and gives the forms' times."""
        columns = [self.columns[name] for name in work.columns.split()]
        answers = flatten(ANSWERS[work.name](*columns))

        def beside_answers(results: Any) -> Any:
            parts = flatten(results)
            if work.name == "matvec":
                parts = [scores_at(parts[0], *columns)]
            return zip(parts, answers, strict=True)

        times = {}
        try:
            for result, answer in beside_answers(ours):
                tolerance = TOLERANCES.get(work.name, 0)
                torch.testing.assert_close(result, answer, rtol=tolerance, atol=0, equal_nan=True)
            for label, form in FORMS[work.name].items() if is_raced else []:
                for result, answer in beside_answers(form(*columns)):
                    error = (result.nan_to_num() - answer.nan_to_num()).norm()
                    if not error <= PEER_TOLERANCE * answer.nan_to_num().norm():
                        raise ValueError(f"{label} gives a wrong result")
                times[label] = median_ms(partial(run_to_the_end, form, columns))
        finally:
            # The daemon shares the GPU with both libraries' caches.
            torch.cuda.empty_cache()
            cupy.get_default_memory_pool().free_all_blocks()
        return times
