"""
Writes columns as an Arrow stream, the one format of the daemon's that keeps dtypes, gaps and any
text. The numbers are those of Arrow's Schema.fbs and Message.fbs.
"""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array, pack

SCHEMA, DICTIONARY_BATCH, RECORD_BATCH = 1, 2, 3
INT, FLOATING_POINT, BOOL, TIMESTAMP, DURATION, LARGE_UTF8 = 2, 3, 6, 10, 18, 20
VERSION_5 = 4
TIME_UNITS = ["s", "ms", "us", "ns"]
CONTINUATION = b"\xff\xff\xff\xff"

Parts = list[bytes | memoryview]
Table = tuple[Any, ...]  # of a FlatBuffer: its fields in order, with None for an absent one


class Column(NamedTuple):
    values: Array  # numbers, times in one of TIME_UNITS, or codes into the labels
    missing: Array | None = None
    labels: Sequence[str] | None = None


def append(out: bytearray, value: str | Array | list[Table] | Table) -> int:
    """Adds a FlatBuffer's string, vector of structs, vector of tables or table. Returns where."""
    out += bytes(-len(out) % 8)
    if isinstance(value, str):
        start, text = len(out), value.encode()
        out += struct.pack("<I", len(text)) + text + b"\0"
        return start
    if isinstance(value, np.ndarray):
        start = len(out) + 4
        out += struct.pack("<4xI", len(value)) + value.tobytes()
        return start
    if isinstance(value, list):
        start, first, width = len(out), 4, 4
        out += struct.pack("<I", len(value)) + bytes(4 * len(value))
    else:
        # Each field gets eight bytes. They are little-endian, so a narrower one reads right.
        vtable, first, width = len(out), 8, 8
        places = [0 if field is None else 8 + 8 * index for index, field in enumerate(value)]
        out += struct.pack(f"<{2 + len(value)}H", 4 + 2 * len(value), 8 + 8 * len(value), *places)
        out += bytes(-len(out) % 8)
        start = len(out)
        out += struct.pack("<q", start - vtable) + bytes(8 * len(value))
    for index, field in enumerate(value):
        place = start + first + width * index
        if field is not None:
            number = field if isinstance(field, int) else append(out, field) - place
            out[place : place + width] = number.to_bytes(width, "little")
    return start


def write_message(kind: int, header: Table, body: Parts) -> Parts:
    out = bytearray(4)
    out[:4] = struct.pack("<I", append(out, (VERSION_5, kind, header, sum(map(len, body)))))
    out += bytes(-len(out) % 8)
    return [CONTINUATION + struct.pack("<I", len(out)) + out, *body]


def lay_out(rows: int, columns: list[tuple[Array | None, Parts]]) -> tuple[Table, Parts]:
    """A record batch and its body, from each column's gaps and buffers."""
    nodes, places, offset = [], [], 0
    body: Parts = []
    for missing, buffers in columns:
        nodes.append((rows, 0 if missing is None else np.count_nonzero(missing)))
        for buffer in [b"" if missing is None else pack_bits(~missing), *buffers]:
            places.append((offset, len(buffer)))
            body += [buffer, bytes(-len(buffer) % 8)]
            offset += len(buffer) + len(body[-1])
    return (rows, np.array(nodes, np.int64), np.array(places, np.int64)), body


def pack_bits(flags: Array) -> memoryview:
    return pack(np.packbits(flags, bitorder="little"))


def describe_type(dtype: np.dtype[Any]) -> tuple[int, Table]:
    if dtype.kind in "iu":
        return INT, (8 * dtype.itemsize, dtype.kind == "i")
    if dtype.kind == "f":
        return FLOATING_POINT, ([2, 4, 8].index(dtype.itemsize),)
    if dtype.kind == "b":
        return BOOL, ()
    unit = TIME_UNITS.index(np.datetime_data(dtype)[0])
    return TIMESTAMP if dtype.kind == "M" else DURATION, (unit,)


def write_labels(number: int, labels: Sequence[str]) -> Parts:
    texts = [label.encode() for label in labels]
    offsets = np.cumsum([0, *map(len, texts)], dtype=np.int64)
    batch, body = lay_out(len(texts), [(None, [pack(offsets), b"".join(texts)])])
    return write_message(DICTIONARY_BATCH, (number, batch), body)


def write_stream(columns: list[tuple[str, Column]]) -> Parts:
    """The parts refer to the columns' own memory where they can."""
    fields: list[Table] = []
    dictionaries: Parts = []
    contents: list[tuple[Array | None, Parts]] = []
    for number, (name, (values, missing, labels)) in enumerate(columns):
        kind, details = describe_type(values.dtype)
        if labels is None:
            fields.append((name, True, kind, details, None, []))
        else:
            fields.append((name, True, LARGE_UTF8, (), (number, details), []))
            dictionaries += write_labels(number, labels)
        contents.append((missing, [pack_bits(values) if kind == BOOL else pack(values)]))
    return [
        *write_message(SCHEMA, (None, fields), []),
        *dictionaries,
        *write_message(RECORD_BATCH, *lay_out(len(columns[0][1].values), contents)),
        CONTINUATION + bytes(4),
    ]
