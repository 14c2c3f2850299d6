"""Turns a path, a frame or a dict of arrays into a file that the daemon reads."""

import datetime
import decimal
import io
import mmap
import os
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from .arrays import DTYPE_NAMES, Array, to_array
from .arrow import TIME_UNITS, Column, write_stream
from .transport import Body


def is_instance(value: object, library: str, *classes: str) -> bool:
    """A library that the caller has not imported cannot have made the value."""
    module = sys.modules.get(library)
    return bool(module) and isinstance(value, tuple(getattr(module, name) for name in classes))


def is_open_file(source: object) -> bool:
    """Not all are of io.IOBase, and a frame may have a column named read."""
    return callable(getattr(source, "read", None))


def is_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike | bytes) or is_open_file(source)


def read_file(source: Any) -> bytes | memoryview:
    if isinstance(source, bytes):
        return source
    if is_open_file(source):
        content = source.read()
        return content.encode() if isinstance(content, str) else bytes(content)
    with open(os.path.expanduser(source), "rb") as file:
        # A pipe has no size, and cannot be mapped.
        if os.fstat(file.fileno()).st_size < 2**20:
            return file.read()
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def to_utc(time: Any) -> np.datetime64:
    if getattr(time, "tzinfo", None):
        time = time.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    return np.datetime64(time, "us")


def from_codes(codes: Array, distinct: list[Any]) -> Column:
    """A code of -1 is missing."""
    missing = codes < 0
    if all(isinstance(value, str) for value in distinct):
        return Column(codes, missing, distinct)
    if all(isinstance(value, datetime.date | np.datetime64) for value in distinct):
        return Column(np.array([to_utc(value) for value in distinct])[codes], missing)
    if all(isinstance(value, datetime.timedelta) for value in distinct):
        return Column(np.array(distinct, "timedelta64[us]")[codes], missing)
    numbers = to_array(
        [float(value) if isinstance(value, decimal.Decimal) else value for value in distinct]
    )
    if numbers.dtype not in DTYPE_NAMES or numbers.ndim != 1:
        kinds = " and ".join(sorted({type(value).__name__ for value in distinct}))
        raise TypeError(f"it holds {kinds}, and must hold only text, only numbers or only times")
    return Column(numbers[codes], missing)


def from_objects(values: list[Any]) -> Column:
    places: dict[Any, int] = {}
    na = getattr(sys.modules.get("pandas"), "NA", None)
    codes = [
        -1
        if value is None or value is na or value != value
        else places.setdefault(value, len(places))
        for value in values
    ]
    return from_codes(np.array(codes, np.int32), list(places))


def from_series(series: Any) -> Column:
    """Of pandas, whose own way to Arrow needs PyArrow."""
    dtype = series.dtype
    if dtype.name == "category":
        labels = dtype.categories
        is_named = labels.dtype.name.startswith(("interval", "period"))
        return from_codes(
            series.cat.codes.to_numpy(), list(map(str, labels) if is_named else labels)
        )
    if getattr(dtype, "tz", None):
        return to_column(series.dt.tz_convert(None).to_numpy())
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return to_column(series.to_numpy())
    if getattr(dtype, "numpy_dtype", None) in DTYPE_NAMES:
        zero = dtype.numpy_dtype.type(0)
        return Column(series.to_numpy(dtype.numpy_dtype, na_value=zero), series.isna().to_numpy())
    return from_objects(series.to_numpy(object).tolist())


def to_column(values: Any) -> Column:
    if is_instance(values, "pandas", "Series"):
        return from_series(values)
    array = to_array(values)
    if array.ndim != 1:
        raise TypeError(f"it has the shape {array.shape}, and must have one axis")
    if array.dtype in DTYPE_NAMES:
        return Column(array)
    if array.dtype.kind in "Mm":
        if np.datetime_data(array.dtype) not in [(unit, 1) for unit in TIME_UNITS]:
            array = array.astype(f"{array.dtype.kind}8[us]")
        return Column(array, np.isnat(array))
    if array.dtype.kind == "S":
        return from_objects([text.decode() for text in array.tolist()])
    return from_objects(array.tolist())


def write_columns(named: list[tuple[Any, Any]]) -> Body:
    columns: list[tuple[str, Column]] = []
    for name, values in named:
        try:
            columns.append((str(name), to_column(values)))
        except TypeError as error:
            raise TypeError(
                f"The column {name!r} cannot be sent: {str(error).rstrip('.')}."
            ) from None
        rows, first_rows = len(columns[-1][1].values), len(columns[0][1].values)
        if rows != first_rows:
            raise ValueError(
                f"The column {name!r} has {rows} rows, and {named[0][0]!r} has {first_rows}."
            )
    if not columns:
        raise ValueError("A table needs at least one column.")
    return write_stream(columns)


def to_file(source: Any) -> Body:
    if is_file(source):
        return [read_file(source)]
    if isinstance(source, Mapping):
        return write_columns(list(source.items()))
    if is_instance(source, "pandas", "DataFrame"):
        levels = [
            (name, source.index.get_level_values(level).to_series())
            for level, name in enumerate(source.index.names)
            if name is not None and name not in source.columns
        ]
        return write_columns([*levels, *source.items()])
    file = io.BytesIO()
    if is_instance(source, "polars", "DataFrame"):
        source.write_ipc_stream(file)
    elif is_instance(source, "pyarrow", "Table", "RecordBatch"):
        with sys.modules["pyarrow"].ipc.new_stream(file, source.schema) as writer:
            writer.write(source)
    else:
        raise TypeError(
            "A table is made from a path, a file, a dict of arrays, or a frame of pandas, Polars "
            f"or PyArrow, and not from a {type(source).__name__}."
        )
    return [file.getbuffer()]
