"""Runs the real binary and talks to it over HTTP."""

import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[2]
PATIENCE_SECONDS = 120
MIB = 2**20
TOKEN = "s3cret-Token=="
SMALL_JOB = b'{"a":[1,2],"b":[3,4]}'


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return result


def environment(variables):
    """None unsets a variable."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("GPUSERVE_")}
    return {k: str(v) for k, v in (inherited | variables).items() if v is not None}


def run(*command, stdin=None, **variables):
    return subprocess.run(
        command,
        env=environment(variables),
        stdin=stdin,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
        check=False,
    )


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @classmethod
    def of(cls, response):
        return cls(response.status, response.headers, response.read())

    @classmethod
    def read(cls, sock):
        response = http.client.HTTPResponse(sock)
        response.begin()
        return cls.of(response)

    def json(self):
        return json.loads(self.body.decode())

    def assert_problem(self, status, code, field=None, says=""):
        assert self.status == status, self.body[:500]
        assert self.headers["Content-Type"] == "application/problem+json"
        problem = self.json()
        assert (problem["status"], problem["code"], problem.get("field")) == (status, code, field)
        assert problem["title"]
        assert says in problem["detail"]


def post_head(length, path="/vecadd", extra=""):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n{extra}\r\n"
    return head.encode()


def raw_head(length):
    return post_head(length, "/vecadd?dtype=int32", "Content-Type: application/octet-stream\r\n")


def read_events(response):
    while name := response.readline():
        data, end = response.readline(), response.readline()
        assert (name, data[:6], end) == (b"event: sample\n", b"data: ", b"\n")
        yield json.loads(data[6:])


class Daemon:
    """Leaving the `with` block stops it, and fails the test unless it exits as expected."""

    def __init__(self, command, variables=None, stdin=None):
        self.output = tempfile.NamedTemporaryFile("ab")  # noqa: SIM115
        self.process = subprocess.Popen(
            command,
            env=environment({"GPUSERVE_LISTEN": "127.0.0.1:0"} | (variables or {})),
            stdin=stdin,
            stdout=self.output,
            stderr=self.output,
        )
        wait_until(lambda: "Listening on" in self.log or self.process.poll() is not None)
        found = re.search(r"Listening on (http://\[?(\S+?)\]?:(\d+)|unix:\S+) ", self.log)
        assert found, self.log
        self.url, self.address = found[1], (found[2], int(found[3] or 0))
        self.expected_status = 0
        launched = psutil.Process(self.process.pid)
        family = [launched, *launched.children(recursive=True)]
        self.own_process = next(each for each in family if each.name().startswith("gpuserve"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.own_process.terminate()
        try:
            assert self.process.wait(PATIENCE_SECONDS) == self.expected_status, self.log[-5000:]
        finally:
            self.process.kill()
            self.output.close()

    @property
    def log(self):
        return Path(self.output.name).read_text()

    def idle_descriptors(self):
        """The least of a few counts, since the sampler may have a file open for a moment."""
        counts = []
        for _ in range(3):
            counts.append(self.own_process.num_fds())
            time.sleep(0.02)
        return min(counts)

    def connect(self):
        return http.client.HTTPConnection(*self.address, timeout=PATIENCE_SECONDS)

    def open_socket(self):
        return socket.create_connection(self.address, PATIENCE_SECONDS)

    def request(self, method, path, body=None, **headers):
        connection = self.connect()
        try:
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(method, path, body, named)
            return Reply.of(connection.getresponse())
        finally:
            connection.close()

    def get(self, path, **headers):
        return self.request("GET", path, **headers)

    def add(self, body, query="", **headers):
        body = json.dumps(body) if isinstance(body, dict) else body
        body = body.encode() if isinstance(body, str) else body
        return self.request("POST", f"/vecadd{query}", body, **headers)

    def send_bytes(self, request):
        with self.open_socket() as sock:
            sock.sendall(request)
            return Reply.read(sock)

    def assert_still_adds(self):
        assert self.add(SMALL_JOB).json()["result"] == [4, 6]

    def wait_until_unready(self):
        """A launch starts after its job, so it may be called stuck a little after the 504."""
        wait_until(lambda: self.get("/readyz").status == 503)

    @contextmanager
    def events(self):
        with closing(self.connect()) as connection:
            connection.request("GET", "/events")
            with connection.getresponse() as response:
                assert response.headers["Content-Type"] == "text/event-stream"
                yield read_events(response)

    def metrics(self, query=""):
        """Each series, by its name and labels as they are written."""
        lines = self.get(f"/metrics{query}").body.decode().splitlines()
        series = [line.rsplit(" ", 1) for line in lines if not line.startswith("#")]
        assert len(dict(series)) == len(series)
        return {name: float(value) for name, value in series}

    def call_every_get_route(self):
        paths = {
            route["path"] for route in self.get("/").json()["routes"] if route["method"] == "GET"
        }
        named = {path for path in paths if "{name}" in path}
        for path in named:
            assert self.get(path.format(name="absent")).status == 404
        for path in paths - named - {"/events"}:
            assert self.get(path.format(id=0, file="client.js")).status == 200
        with self.events() as events:
            assert next(events)

    def put(self, name, body, query="", **headers):
        return self.request("PUT", f"/vectors/{name}{query}", body, **headers)

    def compute(self, expr, query="", accept="*/*", **fields):
        return self.request(
            "POST", f"/compute{query}", json.dumps({"expr": expr, **fields}).encode(), Accept=accept
        )
