"""Reads the safetensors file in which the daemon sends a job's results."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .arrays import DTYPE_NAMES, Array, to_array, unpack

SAFETENSORS_DTYPES = {
    f"{dtype.kind.upper()}{8 * dtype.itemsize}": name for dtype, name in DTYPE_NAMES.items()
} | {"BOOL": "bool", "BF16": "bfloat16"}


def read_key(key: dict[str, list[Any]]) -> Array:
    ((kind, values),) = key.items()
    if kind == "labels":
        return np.array(values, object)
    # JSON has the infinities as strings.
    is_float = kind == "edges" or any(isinstance(value, str) for value in values[:1] + values[-1:])
    return np.array(values, np.float64) if is_float else to_array(values)


class Results(Mapping[str, Any]):
    """Each result by its name: a NumPy scalar, or an array with one axis for each of its keys."""

    def __init__(self, file: Array) -> None:
        start = 8 + int.from_bytes(file.data[:8], "little")
        tensors = json.loads(str(file.data[8:start], "utf-8"))
        self._metadata: dict[str, str] = tensors.pop("__metadata__", {})
        self._values = {}
        for name, tensor in tensors.items():
            begin, end = tensor["data_offsets"]
            values = unpack(file[start + begin : start + end], SAFETENSORS_DTYPES[tensor["dtype"]])
            if labels := self._metadata.get(f"{name}.labels"):
                values = np.array([*json.loads(labels), None], object)[values]
            self._values[name] = values.reshape(tensor["shape"])[()]

    def keys_of(self, name: str) -> Any:
        """The labels, values or edges of a grouped result's key, or a pair of them for two keys."""
        if name not in self._metadata and name in self:
            raise ValueError(f"{name} has no keys, since it is not grouped.")
        keys = tuple(map(read_key, json.loads(self._metadata[name])))
        return keys[0] if len(keys) == 1 else keys

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Results({self._values!r})"
