"""Vectors in each wire format, and NumPy's answer to compare with."""

import io
import json

import numpy as np

JSON, RAW, NPY = "application/json", "application/octet-stream", "application/x-npy"
DTYPES = ["float32", "float64", "int32", "int64"]


def random_pair(dtype, length, seed=0):
    """Any bit pattern in half the places, and like magnitudes in the rest, so that sums round."""
    generator = np.random.default_rng([seed, length])
    pair = np.frombuffer(generator.bytes(2 * length * np.dtype(dtype).itemsize), dtype).copy()
    ordinary = generator.random(2 * length) < 0.5
    pair[ordinary] = generator.uniform(-1000, 1000, ordinary.sum())
    return pair[:length], pair[length:]


def npy(*arrays, version=None):
    out = io.BytesIO()
    for array in arrays:
        np.lib.format.write_array(out, np.asanyarray(array), version)
    return out.getvalue()


def encode(media_type, a, b):
    if media_type == JSON:
        return json.dumps({"a": a.tolist(), "b": b.tolist()}).encode()
    return a.tobytes() + b.tobytes() if media_type == RAW else npy(a, b)


def decode(reply):
    assert reply.status == 200, reply.body[:500]
    dtype = np.dtype(reply.headers["Vector-Dtype"])
    if reply.headers["Content-Type"] == JSON:
        number = float if dtype.kind == "f" else int
        return np.array([number(value) for value in reply.json()["result"]], dtype)
    if reply.headers["Content-Type"] == RAW:
        return np.frombuffer(reply.body, dtype)
    return np.load(io.BytesIO(reply.body))


def assert_same(result, expected):
    """Bit for bit, but for the payloads of NaNs."""
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    bits = f"u{expected.itemsize}"
    same = (result.view(bits) == expected.view(bits)) | (np.isnan(result) & np.isnan(expected))
    first = np.argmin(same) if same.size else None
    assert same.all(), f"element {first} is {result.flat[first]}, not {expected.flat[first]}"


def assert_is_sum(result, a, b):
    with np.errstate(all="ignore"):
        assert_same(result, np.asarray(a + b))


def upload(daemon, **vectors):
    for name, vector in vectors.items():
        reply = daemon.put(name, npy(vector))
        assert reply.status in (200, 201), reply.body


def evaluate(daemon, expr, **fields):
    """A vector, or an array of no dimensions for a scalar."""
    return decode(daemon.compute(expr, accept=NPY, **fields))


def download(daemon, name, query=""):
    return decode(daemon.get(f"/vectors/{name}{query}", Accept=RAW))
