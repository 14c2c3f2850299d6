"""Each way in which a request changes the data folder, and how to see what a name holds."""

import io
import json
import select
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pytest
from harness import MIB, Reply, wait_until
from vectors import NPY, npy

OLD = npy(np.arange(5, dtype="int32"))
NEW = npy(np.linspace(0, 1, 7))
# The daemon starts to write an upload once 16 MiB have reached the device, 4 MiB at a time.
EARLY_BYTES = 20 * MIB + 1000
LONG = npy(np.arange((EARLY_BYTES + 1000) // 8))
SOURCE = {"n": [0, 1, 2], "parity": ["even", "odd", "even"]}
BYSTANDERS = {"/vectors/other": npy(np.arange(3.0)), "/tables/source": SOURCE}


def succeed(reply):
    assert reply.status in (200, 201, 204), reply.body
    return reply


def add_bystanders(daemon):
    succeed(daemon.put("other", BYSTANDERS["/vectors/other"]))
    columns = {"n": "int64(arange(3))", "parity": 'category(arange(3) % 2, ["even", "odd"])'}
    succeed(daemon.compute(columns, store="source"))


def read(daemon, path):
    """A vector as .npy, a table as its columns, or None."""
    is_vector = path.startswith("/vectors")
    reply = daemon.get(path, Accept=NPY) if is_vector else daemon.get(f"{path}/rows")
    if reply.status == 404:
        return None
    body = succeed(reply).body
    return npy(np.load(io.BytesIO(body))) if is_vector else json.loads(body)["columns"]


def listed(daemon):
    return {
        f"/{kind}/{each['name']}"
        for kind in ("vectors", "tables")
        for each in daemon.get(f"/{kind}").json()[kind]
    }


def assert_holds(daemon, values):
    """Those values and the bystanders, and nothing else."""
    values = {path: value for path, value in (BYSTANDERS | values).items() if value is not None}
    assert listed(daemon) == values.keys()
    assert [path for path, value in values.items() if read(daemon, path) != value] == []


@contextmanager
def begun_upload(daemon, name):
    """Sends most of LONG, and waits until the disk has had some of it or has met a fault."""
    head = f"PUT /vectors/{name} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {NPY}\r\n"
    calls = daemon.disk.watch()
    with daemon.open_socket() as sock:
        sock.sendall(f"{head}Content-Length: {len(LONG)}\r\n\r\n".encode())
        sock.sendall(memoryview(LONG)[:EARLY_BYTES])
        wait_until(
            lambda: (
                any(call.kind == "flush" or call.planted for call in calls())
                or select.select([sock], [], [], 0)[0]
            )
        )
        yield sock


def stream(daemon, name):
    with begun_upload(daemon, name) as sock:
        sock.sendall(LONG[EARLY_BYTES:])
        return Reply.read(sock)


@dataclass(frozen=True)
class Change:
    kind: str
    old: object
    new: object
    make: Callable
    is_temporary: bool = False

    def path(self, name):
        return f"/{self.kind}/{name}"

    @property
    def new_on_disk(self):
        return None if self.is_temporary else self.new

    def prepare(self, daemon, name):
        """Gives the name its old value."""
        if self.old is None:
            assert daemon.request("DELETE", self.path(name)).status in (204, 404)
        elif self.kind == "vectors":
            succeed(daemon.put(name, self.old))
        else:
            succeed(daemon.compute({"was": "n + 7"}, table="source", store=name))


OLD_TABLE = {"was": [7, 8, 9]}
CHANGES = {
    "new vector": Change("vectors", None, NEW, lambda daemon, name: daemon.put(name, NEW)),
    "replacement": Change(
        "vectors",
        OLD,
        npy(np.array([1.5, 2.5])),
        lambda daemon, name: daemon.put(name, b"[1.5, 2.5]"),
    ),
    "streamed upload": Change("vectors", OLD, LONG, stream),
    "table with a category": Change(
        "tables",
        OLD_TABLE,
        {"delay": [11, -2], "carrier": ["UA", "AA"]},
        lambda daemon, name: daemon.request(
            "PUT", f"/tables/{name}", b"delay,carrier\n11,UA\n-2,AA\n"
        ),
    ),
    "shared columns": Change(
        "tables",
        OLD_TABLE,
        {"same": SOURCE["n"], "twice": [0, 2, 4]},
        lambda daemon, name: daemon.compute(
            {"same": "n", "twice": "2 * n"}, table="source", store=name
        ),
    ),
    "delete": Change(
        "vectors", OLD, None, lambda daemon, name: daemon.request("DELETE", f"/vectors/{name}")
    ),
    "delete of a table": Change(
        "tables", OLD_TABLE, None, lambda daemon, name: daemon.request("DELETE", f"/tables/{name}")
    ),
    "ttl over durable data": Change(
        "vectors",
        OLD,
        NEW,
        lambda daemon, name: daemon.put(name, NEW, "?ttl=10min"),
        is_temporary=True,
    ),
}


def each_change(*titles):
    """A long upload is slow to repeat under sanitizers, which meet it in other tests."""
    marks = {"streamed upload": pytest.mark.once}
    return pytest.mark.parametrize(
        "change",
        [pytest.param(CHANGES[t], id=t, marks=marks.get(t, ())) for t in titles or CHANGES],
    )
