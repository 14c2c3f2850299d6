"""Runs daemons on a data folder under tests/fakes/disk_faults.c, which plants faults."""

import itertools
import os
import re
import signal
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from harness import Daemon

CHANGING = "mkdir,create,truncate,write,flush,sync,link,rename,remove"
EVERY_KIND = f"{CHANGING},open,stat,probe,read,close"
VALUE_FOLDER = re.compile(r"(?P<name>(vector|table)-[0-9a-f]+)-(?P<order>[0-9]+)")
FOR_EVER = 2**62


class Call(NamedTuple):
    thread: str
    kind: str
    error: int
    planted: str
    path: str
    second_path: str


class Disk:
    def __init__(self, scratch, command, library):
        # The folder above is watched too, since the data folder's own name is kept there.
        self.root = scratch.resolve() / "disk"
        self.root.mkdir()
        self.folder, self.log, self.plan = self.root / "data", scratch / "log", scratch / "plan"
        self.log.touch()
        self.command = [*command, "--data-dir", str(self.folder)]
        self.serials = itertools.count(1)
        self.variables = {
            "LD_PRELOAD": library,
            "ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
            "DISK_FAULTS_FOLDER": self.root,
            "DISK_FAULTS_LOG": self.log,
            "DISK_FAULTS_PLAN": self.plan,
        }

    def start(self, *flags):
        daemon = Daemon([*self.command, *flags], self.variables)
        daemon.disk = self
        return daemon

    @contextmanager
    def start_then_kill(self, *flags):
        """It is quicker than a stop, and gives the daemon no chance to tidy up."""
        with self.start(*flags) as daemon:
            daemon.expected_status = -signal.SIGKILL
            try:
                yield daemon
            finally:
                daemon.process.kill()

    def calls(self, offset_bytes=0):
        with self.log.open() as log:
            log.seek(offset_bytes)
            rows = [line[:-1].split("\t") for line in log if line.endswith("\n")]
        return [Call(thread, kind, int(error), *rest) for thread, kind, error, *rest in rows]

    def watch(self):
        """Gives a function that lists the calls from now on."""
        return partial(self.calls, self.log.stat().st_size)

    @contextmanager
    def planted(self, action, first=1, last=FOR_EVER, error=0, kinds=CHANGING):
        """Gives a function that lists the calls which have met the fault."""
        calls = self.watch()
        draft = self.plan.with_suffix(".new")
        draft.write_text(f"{next(self.serials)} {action} {kinds} {first} {last} {error}")
        draft.rename(self.plan)
        try:
            yield lambda: [call for call in calls() if call.planted]
        finally:
            self.plan.unlink()

    def files(self):
        return {path.relative_to(self.root).as_posix() for path in self.root.rglob("*")}

    def leftovers(self):
        """All but format.json and one folder for each name."""
        names, extra = set(), []
        for entry in os.listdir(self.folder):
            found = VALUE_FOLDER.fullmatch(entry)
            if found and found["name"] not in names:
                names.add(found["name"])
            elif entry != "format.json":
                extra.append(entry)
        return extra
