"""Runs gpuserve-import as the daemon does, and turns its replies into arrays."""

import json
import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

MEMORY_BYTES = 1 << 30


@contextmanager
def memory_file(content=b""):
    with open(os.memfd_create("test"), "w+b") as file:
        file.write(content)
        file.seek(0)
        yield file


@dataclass
class Table:
    manifest: dict
    data: bytes

    @property
    def names(self):
        return [column["name"] for column in self.manifest["columns"]]

    @property
    def warnings(self):
        return self.manifest["warnings"]

    def entry(self, name):
        return self.manifest["columns"][self.names.index(name)]

    def type_of(self, name):
        """A number's dtype, or else the kind."""
        entry = self.entry(name)
        return entry["dtype" if entry["kind"] == "number" else "kind"]

    def labels(self, name):
        place = self.entry(name)["labels"]
        offsets = np.frombuffer(self.data, "u8", place["count"] + 1, place["offset"]).tolist()
        start = place["offset"] + 8 * len(offsets)
        assert (offsets[0], offsets[-1]) == (0, place["bytes"])
        labels = [self.data[start + a : start + b].decode() for a, b in pairwise(offsets)]
        assert labels == sorted(set(labels))
        return labels

    def array(self, name):
        entry = self.entry(name)
        return np.frombuffer(self.data, entry["dtype"], self.manifest["rows"], entry["offset"])

    def __getitem__(self, name):
        """A list, with None for what is missing."""
        values = self.array(name).tolist()
        if self.type_of(name) == "category":
            labels = [*self.labels(name), None]
            return [labels[code] for code in values]
        return [None if value != value else value for value in values]

    def as_dict(self):
        return {name: self[name] for name in self.names}


@dataclass
class Importer:
    program: Path

    def run(self, command, request, given, data=b""):
        """Returns the reply, and what descriptors 3 and 4 hold."""
        request = json.dumps({"memory_bytes": MEMORY_BYTES} | request)
        with memory_file(given) as stdin, memory_file(data) as third, memory_file() as fourth:
            numbers = third.fileno(), fourth.fileno()
            # Through other numbers, since either file may be 3 or 4 already.
            script = 'exec {{a}}<&{} {{b}}<&{}; exec "$@" 3<&$a 4<&$b'.format(*numbers)
            done = subprocess.run(
                ["bash", "-c", script, "bash", self.program, command, request],
                stdin=stdin,
                pass_fds=numbers,
                capture_output=True,
                timeout=120,
                check=False,
            )
            assert (done.returncode, done.stderr) == (0, b""), done.stderr.decode()
            fourth.seek(0)
            return json.loads(done.stdout), third.read(), fourth.read()

    def attempt(self, file, **options):
        """Returns a Table, or the error."""
        reply, data, _ = self.run("read", options, file.encode() if isinstance(file, str) else file)
        return reply.get("error") or Table(reply, data)

    def read(self, file, **options):
        table = self.attempt(file, **options)
        assert isinstance(table, Table), table
        return table

    def refusal(self, file, **options):
        error = self.attempt(file, **options)
        assert isinstance(error, dict), error.manifest
        return error

    def write(self, table, format_name):
        manifest = json.dumps(table.manifest).encode()
        reply, _, file = self.run("write", {"format": format_name}, manifest, table.data)
        assert reply == {}
        return file
