"""Typed files, as bytes, from a dictionary of columns."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def as_parquet(columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file)
    return file.getvalue()


def as_stream(columns, open_writer=pa.ipc.new_stream):
    file = io.BytesIO()
    with open_writer(file, pa.table(columns).schema) as writer:
        writer.write(pa.table(columns))
    return file.getvalue()


def as_npz(columns):
    file = io.BytesIO()
    np.savez_compressed(file, **columns)
    return file.getvalue()
