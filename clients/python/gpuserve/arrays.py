"""Turns what callers pass into arrays of the daemon's dtypes, and its bytes back into arrays."""

import io
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import GpuserveError

Array = NDArray[Any]

# NumPy works out a dtype's name anew each time, which would be much of a small job's cost.
DTYPE_NAMES = {
    np.dtype(order + code): np.dtype(code).name
    for code in ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
    for order in "<>"
}


def to_array(values: Any) -> Array:
    """As numpy.asarray, but it drops no mask, rounds no whole number and makes nothing text."""
    if type(values) is np.ndarray:
        return values
    if is_masked(values):
        raise TypeError("A masked array would lose its mask. Fill it, as with .filled(numpy.nan).")
    array = np.asarray(values)
    is_list = isinstance(values, list | tuple)
    if is_list and array.dtype.kind == "U":
        return np.array(values, object)
    # pandas, Polars and PyArrow give integers with gaps to NumPy as floats.
    has_integers = "int" in str(getattr(values, "dtype", getattr(values, "type", ""))).lower()
    if (
        array.dtype != np.float64
        or not (is_list or has_integers)
        or not (abs(array) >= 2**53).any()
    ):
        return array
    exact = np.array(values.to_pylist() if hasattr(values, "to_pylist") else list(values), object)
    if is_list and not all(isinstance(value, int | np.integer) for value in exact.flat):
        return array
    return exact.astype(np.uint64) if (array >= 0).all() else exact


def is_masked(array: object) -> bool:
    """It spares plain arrays the import of numpy.ma."""
    return (
        type(array) is not np.ndarray and isinstance(array, np.ndarray) and np.ma.is_masked(array)
    )


def to_numbers(values: object, name: str) -> Array:
    array = to_array(values)
    if array.dtype not in DTYPE_NAMES:
        raise TypeError(
            f"{name} has the dtype {array.dtype}, and must hold booleans, integers or floats of "
            "at most 64 bits. Write a missing number as NaN."
        )
    return array


def to_operands(a: ArrayLike, b: ArrayLike) -> tuple[Array, Array]:
    """As in NumPy, a Python number takes the dtype of the other operand."""

    def beside(other: Array, value: Any, name: str) -> Array:
        is_weak = type(value) in (int, float)
        return to_numbers(np.array(value, np.result_type(other, value)) if is_weak else value, name)

    if type(a) in (int, float):
        second = to_numbers(b, "b")
        return beside(second, a, "a"), second
    first = to_numbers(a, "a")
    return first, beside(first, b, "b")


def describe_sum(a: Array, b: Array) -> tuple[tuple[int, ...], np.dtype[Any]]:
    if a.shape != b.shape and a.size != 1 and b.size != 1:
        raise GpuserveError(
            f"a has the shape {a.shape} and b has {b.shape}. They must have the same shape, or "
            "one must have a single element.",
            "length_mismatch",
            field="b",
        )
    shape = a.shape if a.shape == b.shape else np.broadcast_shapes(a.shape, b.shape)
    dtype = np.promote_types(a.dtype, b.dtype)
    return shape, np.dtype(np.int64) if dtype.kind == "b" else dtype


def check_writable(out: object) -> None:
    if not (isinstance(out, np.ndarray) and out.flags.writeable and out.dtype in DTYPE_NAMES):
        raise TypeError("out must be a writable NumPy array of booleans, integers or floats.")
    if is_masked(out):
        raise TypeError("out has a mask, which would hide a part of the result.")


def check_fits(out: Array, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    if out.shape != shape or DTYPE_NAMES[out.dtype] != DTYPE_NAMES.get(dtype):
        raise ValueError(
            f"out is {out.dtype.name} of the shape {out.shape}, and the result is {dtype.name} of "
            f"the shape {shape}."
        )


def is_packed(array: Array) -> bool:
    return array.flags.c_contiguous and array.dtype.isnative


def pack(array: Array) -> memoryview:
    """Its elements as they travel, which are little-endian and in C order."""
    if not is_packed(array):
        array = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
    return array.reshape(-1).view(np.uint8).data


def pack_npy(array: Array) -> list[bytes | memoryview]:
    header = io.BytesIO()
    descr = array.dtype.newbyteorder("<").str
    np.lib.format.write_array_header_1_0(
        header, {"descr": descr, "fortran_order": False, "shape": (array.size,)}
    )
    return [header.getvalue(), pack(array)]


def unpack(data: Array, dtype: str) -> Array:
    """NumPy has no bfloat16, so that becomes float32."""
    if dtype == "bfloat16":
        return (data.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return data.view(dtype)


def as_times(seconds: ArrayLike) -> Any:
    """Seconds since 1970, which is how results give times, as datetime64[us]. NaN becomes NaT."""
    fraction, whole = np.modf(np.asarray(seconds, np.float64))
    return whole.astype("datetime64[s]") + np.round(fraction * 1e6).astype("timedelta64[us]")


def to_seconds(times: Array) -> Array:
    """Since 1970, or of durations."""
    second = np.timedelta64(1, "s")
    if times.dtype.kind == "m":
        return np.asarray(times / second)
    seconds = times.astype("datetime64[s]")
    return np.asarray((seconds - np.datetime64(0, "s")) / second + (times - seconds) / second)
