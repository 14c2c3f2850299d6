"""Kills the daemon at random under concurrent writers, and checks its data after each restart."""

import argparse
import http.client
import io
import os
import random
import re
import signal
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from servers import Server, start_gpuserve
from soak_clients import NPY, PATIENCE_SECONDS, Vector, require, to_npy
from workloads import RAW

WRITERS, READERS, NAMES_EACH = 3, 2, 4
# A life is counted in writers' requests, so that a slow machine gets through as many. The kill
# comes a little after the last, or it would always meet that writer between two requests.
MOST_REQUESTS, LONGEST_DELAY_SECONDS = 40, 0.005
# The data is about twice this, so some is always leaving the device or being loaded.
VECTOR_MEMORY = "4MiB"
LONGEST_VECTOR, LONGEST_TABLE = 200_000, 2000
VALUE_FOLDER = re.compile(r"(vector|table)-[0-9a-f]+-[0-9]+")
LABELS = ["ant", "bee", "cat"]

Version = int | None  # every value follows from its version, and None is no value


def vector_of(version: int) -> Vector:
    """Its first element is its version. Half are long."""
    share = random.Random(version).random()
    length = LONGEST_VECTOR * share if version % 2 else LONGEST_VECTOR**share
    return version + np.arange(1 + int(length), dtype="int64")


def table_of(version: int) -> dict[str, list[Any]]:
    """The tables that one upload and the stores over it make share all but `version`."""
    upload = version // 1000
    rows = range(2 + int(LONGEST_TABLE ** random.Random(upload).random()))
    return {
        "version": [version] * len(rows),
        "n": [upload + row for row in rows],
        "label": [LABELS[(upload + row) % len(LABELS)] for row in rows],
    }


class NoRoomError(Exception):
    """The data in use filled vector-memory, so the request changed nothing."""


def ask(
    port: int, method: str, path: str, body: bytes | None = None, **headers: str
) -> tuple[int, bytes]:
    with closing(http.client.HTTPConnection("127.0.0.1", port, PATIENCE_SECONDS)) as connection:
        connection.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
        response = connection.getresponse()
        reply = response.read()
    if response.status == 507 and orjson.loads(reply)["code"] == "out_of_vector_memory":
        raise NoRoomError
    is_absent = response.status == 404 and method in ("GET", "DELETE")
    require(response.status < 300 or is_absent, f"{method} {path}: {reply[:300]!r}")
    return response.status, reply


def read_version(port: int, path: str) -> Version:
    """Checks that the value is whole."""
    if path.startswith("/vectors"):
        status, reply = ask(port, "GET", path, Accept=NPY)
        if status == 404:
            return None
        vector = np.load(io.BytesIO(reply))
        require(np.array_equal(vector, vector_of(int(vector[0]))), f"{path} is not whole")
        return int(vector[0])
    status, reply = ask(port, "GET", f"{path}/rows")
    if status == 404:
        return None
    columns = orjson.loads(reply)["columns"]
    require(columns == table_of(columns["version"][0]), f"{path} is not whole")
    return int(columns["version"][0])


class Writer:
    """It alone changes its names, one at a time, so it knows what each may hold."""

    def __init__(self, number: int, seed: int) -> None:
        self.random = random.Random(f"{seed} {number}")
        names = [f"w{number}_{each}" for each in range(NAMES_EACH)]
        self.vectors = [f"/vectors/{name}" for name in names]
        self.tables = [f"/tables/{name}" for name in names]
        self.served: dict[str, Version] = dict.fromkeys(self.vectors + self.tables)
        self.on_disk = dict(self.served)
        self.unanswered: dict[str, Version] = {}
        self.last_version = number * 10**12
        self.counts: Counter[str] = Counter()

    def new_version(self) -> int:
        self.last_version += 1001
        return self.last_version

    def change(
        self, path: str, version: Version, send: Callable[[], object], is_temporary: bool = False
    ) -> None:
        self.unanswered[path] = None if is_temporary else version
        try:
            send()
        except NoRoomError:
            del self.unanswered[path]
            raise
        self.served[path], self.on_disk[path] = version, self.unanswered.pop(path)

    def upload_vector(self, port: int, query: str = "") -> None:
        path, version = self.random.choice(self.vectors), self.new_version()
        vector = vector_of(version)
        body, media_type = self.random.choice([(to_npy(vector), NPY), (vector.tobytes(), RAW)])
        target = f"{path}?dtype=int64{query}"
        self.change(
            path,
            version,
            lambda: ask(port, "PUT", target, body, Content_Type=media_type),
            is_temporary=bool(query),
        )

    def upload_temporary_vector(self, port: int) -> None:
        self.upload_vector(port, "&ttl=10min")

    def store_vector(self, port: int) -> None:
        path, version = self.random.choice(self.vectors), self.new_version()
        expr = f"int64(arange({len(vector_of(version))})) + {version}"
        job = orjson.dumps({"expr": expr, "store": Path(path).name})
        self.change(path, version, lambda: ask(port, "POST", "/compute", job))

    def upload_table(self, port: int) -> None:
        path, version = self.random.choice(self.tables), self.new_version()
        table = table_of(version)
        lines = [",".join(map(str, row)) for row in [table, *zip(*table.values(), strict=True)]]
        self.change(path, version, lambda: ask(port, "PUT", path, "\n".join(lines).encode()))

    def store_table(self, port: int) -> None:
        sources = {path: version for path in self.tables if (version := self.served[path])}
        if not sources:
            return self.upload_table(port)
        source, path = self.random.choice(list(sources)), self.random.choice(self.tables)
        version = sources[source] // 1000 * 1000 + self.random.randrange(1000)
        expr = {"version": f"n * 0 + {version}", "n": "n", "label": "label"}
        job = orjson.dumps({"table": Path(source).name, "expr": expr, "store": Path(path).name})
        return self.change(path, version, lambda: ask(port, "POST", "/compute", job))

    def delete(self, port: int) -> None:
        path = self.random.choice(list(self.served))
        status = 404 if self.served[path] is None else 204
        self.change(path, None, lambda: require(ask(port, "DELETE", path)[0] == status, path))

    def read_back(self, port: int) -> None:
        path = self.random.choice(list(self.served))
        require(read_version(port, path) == self.served[path], f"{path} is not what was written")

    def act(self, port: int) -> str:
        actions = [self.upload_temporary_vector, self.upload_table, self.delete, self.read_back]
        actions += 2 * [self.upload_vector, self.store_vector, self.store_table]
        action = self.random.choice(actions)
        action(port)
        return action.__name__

    def check_after_restart(self, port: int) -> None:
        for path, acknowledged in self.on_disk.items():
            found, possible = read_version(port, path), {acknowledged}
            possible.add(self.unanswered.pop(path, acknowledged))
            require(found in possible, f"{path} has version {found}, and not one of {possible}")
            if len(possible) > 1:
                self.counts["cut off, " + ("old" if found == acknowledged else "new")] += 1
            self.served[path] = self.on_disk[path] = found


def act_until_killed(
    act: Callable[[int], str], port: int, progress: threading.Semaphore
) -> Counter[str]:
    counts: Counter[str] = Counter()
    try:
        while True:
            try:
                counts[name := act(port)] += 1
                if name != "read":
                    progress.release()
            except NoRoomError:
                counts["no room"] += 1
    except (ConnectionError, http.client.HTTPException):
        return counts
    finally:
        progress.release(MOST_REQUESTS)


def run_and_kill(
    server: Server, actors: list[Callable[[int], str]], chance: random.Random
) -> Counter[str]:
    progress = threading.Semaphore(0)
    with ThreadPoolExecutor(len(actors)) as pool:
        runs = [pool.submit(act_until_killed, act, server.port, progress) for act in actors]
        try:
            for _ in range(chance.randrange(MOST_REQUESTS)):
                require(progress.acquire(timeout=PATIENCE_SECONDS), "no change is answered")
            time.sleep(chance.uniform(0, LONGEST_DELAY_SECONDS))
            has_ended_early = any(run.done() for run in runs)
        finally:
            server.process.kill()
    ending = os.waitid(os.P_PID, server.process.pid, os.WEXITED | os.WNOWAIT)
    require(ending and ending.si_status == signal.SIGKILL, f"the daemon crashed: {ending}")
    counts = sum((run.result() for run in runs), Counter[str]())
    require(not has_ended_early, "the daemon dropped a connection")
    return counts


def check_folder(port: int, folder: Path, writers: list[Writer]) -> int:
    """Returns the number of values that are listed but have not been loaded."""
    listed = {
        f"/{kind}/{each['name']}": each
        for kind in ["vectors", "tables"]
        for each in orjson.loads(ask(port, "GET", f"/{kind}")[1])[kind]
    }
    held = {path for writer in writers for path, version in writer.on_disk.items() if version}
    require(listed.keys() == held, f"the listings differ in {listed.keys() ^ held}")
    entries = set(os.listdir(folder)) - {"format.json"}
    is_tidy = len(entries) == len(held) and all(map(VALUE_FOLDER.fullmatch, entries))
    require(is_tidy, f"there are leftovers among {sorted(entries)}")
    return sum(not each["loaded"] for each in listed.values())


def kill_at_random(binary: str, kills: int, seed: int) -> None:
    writers = [Writer(number, seed) for number in range(WRITERS)]
    paths = [path for writer in writers for path in writer.served]
    chance, counts = random.Random(seed), Counter[str]()

    def read_any(port: int) -> str:
        read_version(port, random.choice(paths))
        return "read"

    actors: list[Callable[[int], str]] = [writer.act for writer in writers]
    actors += READERS * [read_any]
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--data-dir", folder, "--vector-memory", VECTOR_MEMORY]
        for done in range(kills + 1):
            with start_gpuserve(binary, *flags) as server:
                for writer in writers:
                    writer.check_after_restart(server.port)
                counts["left the device"] += check_folder(server.port, Path(folder), writers)
                if done == kills:
                    break
                counts += run_and_kill(server, actors, chance)
            if done % 100 == 99:
                print(f"{done + 1:,} kills", flush=True)
    counts = sum((writer.counts for writer in writers), counts)
    print(dict(sorted(counts.items())))
    require(counts["cut off, old"] + counts["cut off, new"], "no kill came during a change")
    print(f"After {kills:,} kills, no acknowledged change was lost and no value was damaged.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuserve", default="build/gpuserve")
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the changes and the kills' times")
    options = parser.parse_args()
    kill_at_random(options.gpuserve, options.kills, options.seed)


if __name__ == "__main__":
    main()
