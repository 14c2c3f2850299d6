"""The HTTP threads: which get a connection, how they are scheduled, and the responses they keep."""

import platform
import random
import re
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest
from harness import Daemon, Reply, wait_until
from vectors import JSON, RAW

THREADS = 12
CORS, UNSTEADY = ("Access-Control-", "Timing-Allow-"), ("Date", "Server-Timing", "Vary")
OPENINGS = {
    "no body": (("GET", "/healthz"), 8),
    "raw": (("POST", "/vecadd?dtype=int32", bytes(8), {"Content-Type": RAW}), 8),
    "JSON": (("POST", "/vecadd", b'{"a":[1],"b":[2]}', {"Content-Type": JSON}), THREADS),
}


def count_loops_with_connections(daemon):
    count = 0
    for file in Path(f"/proc/{daemon.own_process.pid}/fdinfo").iterdir():
        with suppress(FileNotFoundError):  # the sampler opens and closes files
            count += file.read_text().count("tfd:") > 1
    return count


@pytest.mark.parametrize("opening", OPENINGS)
def test_light_local_clients_are_left_some_cores(start, opening):
    request, loops = OPENINGS[opening]
    with start("--threads", str(THREADS)) as daemon, ExitStack() as stack:
        for _ in range(3 * THREADS):
            connection = stack.enter_context(closing(daemon.connect()))
            connection.request(*request)
            assert Reply.of(connection.getresponse()).status == 200
        assert count_loops_with_connections(daemon) == loops


def test_short_turns_keep_the_niceness(command):
    version = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    if version < (6, 12) or not Path("/proc/self/sched").exists():
        pytest.skip("needs Linux 6.12, with the scheduler's details in /proc")
    with Daemon(["nice", "-n", "3", *command, "--threads", "4"]) as daemon:
        tasks = Path(f"/proc/{daemon.own_process.pid}/task").iterdir()
        quick = [t for t in tasks if (t / "comm").read_text() in ("http\n", "worker-small\n")]
        assert len(quick) > 4

        def read(field):
            texts = [(task / "sched").read_text() for task in quick]
            return {int(re.search(rf"^{field} +: +(\d+)", text, re.M)[1]) for text in texts}

        wait_until(lambda: read("se.slice") == {100_000})
        assert read("prio") == {120 + daemon.own_process.nice()}


def test_a_reply_has_nothing_of_an_earlier_one(start):
    """A reply to a web page is always built afresh, so it is the oracle."""
    generator = random.Random(19)
    requests = [("GET", "/healthz"), ("HEAD", "/healthz"), ("GET", "/vectors/none"), ("PATCH", "/")]
    for dtype in ["int32", "uint32", "float32", "int64"] * 2:
        for size in [16, 16, 8192, 8208]:
            body = generator.randbytes(size // 8) * 8
            requests.append(("POST", f"/vecadd?dtype={dtype}", body, {"Content-Type": RAW}))
    requests += [("GET", f"/vectors/{name}", None, {"Accept": RAW}) for name in "xy"]

    def ask(connection, method, path, body=None, headers=(), **more):
        connection.request(method, path, body, dict(headers) | more)
        reply = Reply.of(connection.getresponse())
        names = sorted(name for name in reply.headers if not name.startswith(CORS))
        steady = {name: reply.headers[name] for name in names if name not in UNSTEADY}
        return reply.status, reply.body, [name for name in names if name != "Vary"], steady

    with start("--threads", "1") as daemon, closing(daemon.connect()) as connection:
        for name in "xy":
            assert (
                daemon.put(name, name.encode() * 8, "?dtype=int32", Content_Type=RAW).status == 201
            )
        fresh = [ask(connection, *request, Origin="http://localhost") for request in requests]
        for index in generator.choices(range(len(requests)), k=300):
            assert ask(connection, *requests[index]) == fresh[index], requests[index][:2]
