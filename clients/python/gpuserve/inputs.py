"""Puts the inputs of a /compute job into the forms that the daemon takes."""

import datetime
import re
from collections.abc import Mapping, Set
from contextlib import suppress
from typing import Any

import numpy as np

from .arrays import DTYPE_NAMES, Array, to_array, to_numbers, to_seconds
from .errors import GpuserveError
from .files import from_objects

LONGEST_JSON_ARRAY = 1024  # about where printing it costs as much as two more requests
SOURCE = re.compile(r"\b(arange|linspace|random|normal)\s*\(")


def quote_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def suits_json(array: Array, job: Mapping[str, Any]) -> bool:
    """A source takes the dtype of a binary input but not of one in JSON. Size must not decide."""
    if array.size > LONGEST_JSON_ARRAY:
        return False
    expr = job["expr"]
    texts = [*(expr.values() if isinstance(expr, dict) else [expr]), *job.get("let", {}).values()]
    return not any(SOURCE.search(str(text)) for text in texts)


class Inputs:
    """Those that travel as JSON, and the arrays, which can travel in several ways."""

    def __init__(self, inputs: Mapping[str, object]) -> None:
        self.plain: dict[str, object] = {}
        self.arrays: dict[str, Array] = {}
        self._times: set[str] = set()
        for name, value in inputs.items():
            if type(value) in (int, float, bool, str):
                self.plain[name] = value
            elif isinstance(value, datetime.date):
                self.plain[name] = value.isoformat()
            else:
                self._add_array(name, to_array(list(value) if isinstance(value, Set) else value))

    def _add_array(self, name: str, array: Array) -> None:
        if array.dtype.kind in "OUT":
            with suppress(TypeError):
                values, missing, labels = from_objects(array.ravel().tolist())
                if labels is not None:
                    texts = np.array([*labels, None], object)[values].tolist()
                    self.plain[name] = texts if array.ndim else texts[0]
                    return
                if values.dtype.kind in "Mm":
                    values[missing] = "NaT"
                    array = values.reshape(array.shape)
        if array.dtype.kind == "M" and array.ndim == 0:
            self.plain[name] = str(array.astype("datetime64[us]"))
            return
        if array.dtype.kind == "M":
            self._times.add(name)
        if array.dtype.kind in "Mm":
            array = to_seconds(array)
        if to_numbers(array, name).ndim == 0:
            self.plain[name] = array.item()
        else:
            self.arrays[name] = array

    def complete(
        self, job: dict[str, Any], sent: Mapping[str, object], uploaded: Mapping[str, str]
    ) -> dict[str, Any]:
        """The job, in which each array is either in `sent` or has been uploaded under a name."""
        own = job.get("let", {})
        casts = {}
        for name, array in self.arrays.items():
            if name in own:
                detail = f"{name} is both an array in inputs and a name in let. Rename one."
                raise GpuserveError(detail, "conflicting_field", field=f"let.{name}")
            # An array in JSON has no dtype but that of its cast.
            cast = f"{DTYPE_NAMES[array.dtype]}({quote_name(uploaded.get(name, name))})"
            casts[name] = f"time({cast})" if name in self._times else cast
        parts = {"let": casts | own, "inputs": {**self.plain, **sent}}
        return job | {key: part for key, part in parts.items() if part}
