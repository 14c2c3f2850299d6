"""What the soak's clients do. Each action checks its replies, and raises if one is wrong."""

import http.client
import io
import random
import socket
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager

import numpy as np
import orjson
from numpy.typing import NDArray
from workloads import JSON, RAW

NPY = "application/x-npy"
DTYPES = ["float32", "float64", "int32", "int64"]
NARROW_DTYPES = ["int8", "uint8", "int16", "uint16", "float16"]
PATIENCE_SECONDS = 90
COUNTER = "/vectors/counter"  # all clients add to it, and all its elements are equal
COUNTER_LENGTH = 20_000
MIXED_EXPRESSIONS = [
    "x * y + y",
    "x[1:] - y[:-1]",
    "(x + y)[::-3]",
    "y[(x > 0) & (y != 7)]",
    "x[int64(y) % len(x)]",
]
BAD_JOBS = [
    (b'{"a":[1,2],"b":[1,2,3]}', 422),
    (b'{"a":[1,"two"],"b":[1,2]}', 422),
    (b'{"a":[' + b"1," * 100_000, 400),
    (b"\x93NUMPY\x01\x00\xff\xff{", 400),
    (bytes(range(256)), 400),
]

Vector = NDArray[np.number]


class OverloadedError(Exception):
    """A proper 503."""


def require(condition: object, what: str) -> None:
    if not condition:
        raise AssertionError(what)


def to_npy(*vectors: Vector) -> bytes:
    out = io.BytesIO()
    for vector in vectors:
        np.save(out, vector)
    return out.getvalue()


class Client:
    def __init__(self, port: int, number: int, longest: int, slow_length: int) -> None:
        self.port, self.name, self.longest = port, f"v{number}", longest
        self.slow_length = slow_length
        self.random = random.Random(number)
        self.values = np.random.default_rng(number).uniform(-1000, 1000, 2 * longest)
        self.counts: Counter[str] = Counter()
        self.turns: list[Callable[[], None]] = []

    def ask(
        self,
        method: str,
        path: str,
        body: bytes | Iterable[bytes] | None = None,
        media_type: str = "",
        status: int = 200,
    ) -> bytes:
        response, reply = self.exchange(method, path, body, {"Content-Type": media_type})
        require(response.status == status, f"{method} {path}: {response.status} {reply[:300]!r}")
        return reply

    def exchange(
        self, method: str, path: str, body: bytes | Iterable[bytes] | None, headers: dict[str, str]
    ) -> tuple[http.client.HTTPResponse, bytes]:
        with closing(
            http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE_SECONDS)
        ) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            reply = response.read()
        if response.status == 503 and response.headers["Retry-After"] and path != "/healthz":
            raise OverloadedError
        return response, reply

    def pair(self, longest: int) -> tuple[Vector, Vector]:
        """Every order of magnitude is as likely as any other."""
        length = int(min(longest, self.longest) ** self.random.random())
        first = self.random.randrange(len(self.values) - 2 * length + 1)
        both = self.values[first : first + 2 * length].astype(self.random.choice(DTYPES))
        return both[:length], both[length:]

    def add_json(self) -> None:
        a, b = self.pair(200_000)
        body = orjson.dumps({"a": a.tolist(), "b": b.tolist(), "dtype": a.dtype.name})
        result = np.array(orjson.loads(self.ask("POST", "/vecadd", body, JSON))["result"], a.dtype)
        require(np.array_equal(result, a + b), "a JSON sum")

    def add_raw(self, a: Vector, b: Vector) -> None:
        body = (
            a.tobytes() + b.tobytes()
            if self.random.random() < 0.8
            else iter([a.tobytes(), b.tobytes()])
        )
        reply = self.ask("POST", f"/vecadd?dtype={a.dtype}", body, RAW)
        require(reply == (a + b).tobytes(), "a raw sum")

    def add_any_raw(self) -> None:
        self.add_raw(*self.pair(self.longest))

    def add_longest_raw(self) -> None:
        self.add_raw(self.values[: self.longest], self.values[self.longest :])

    def add_npy(self) -> None:
        a, b = self.pair(self.longest)
        result = np.load(io.BytesIO(self.ask("POST", "/vecadd", to_npy(a, b))))
        require(np.array_equal(result, a + b), "a .npy sum")

    @contextmanager
    def resident(self, name: str, vector: Vector) -> Iterator[None]:
        self.ask("PUT", f"/vectors/{name}", to_npy(vector), NPY, 201)
        try:
            yield
        finally:
            self.ask("DELETE", f"/vectors/{name}", status=204)

    def require_stored(self, expected: Vector, what: str) -> None:
        reply = orjson.loads(self.ask("GET", f"/vectors/{self.name}?step=-97"))
        result = np.array(reply["result"], reply["dtype"])
        require(result.dtype == expected.dtype and np.array_equal(result, expected[::-97]), what)

    def use_a_resident_vector(self) -> None:
        x, _ = self.pair(self.longest)
        with self.resident(self.name, x):
            job = {"expr": f"{self.name}*3 - max({self.name})", "store": self.name}
            self.ask("POST", "/compute", orjson.dumps(job))
            self.require_stored(x * 3 - x.max(), "an expression")

    def mix_dtypes_and_select(self) -> None:
        x, y = self.pair(self.longest)
        y = y.astype("int64").astype(self.random.choice(NARROW_DTYPES))
        names = {"x": self.name, "y": f"{self.name}_narrow"}
        expr = self.random.choice(MIXED_EXPRESSIONS)
        with self.resident(names["x"], x), self.resident(names["y"], y):
            job = {"let": names, "expr": expr, "store": self.name}
            self.ask("POST", "/compute", orjson.dumps(job))
            self.require_stored(eval(expr, {"x": x, "y": y, "int64": np.int64}), expr)

    def ask_for_several_results(self) -> None:
        x, _ = self.pair(self.longest)
        exprs = {"low": "min(x)", "last": "x[-1]", "count": "len(kept)", "first": "kept[:9]"}
        with self.resident(self.name, x):
            job = {"let": {"x": self.name, "kept": "x[x > 0]"}, "expr": exprs}
            results = orjson.loads(self.ask("POST", "/compute", orjson.dumps(job)))["results"]
        for name, right in zip(exprs, [x.min(), x[-1], (x > 0).sum(), x[x > 0][:9]], strict=True):
            result = np.array(results[name]["result"], results[name]["dtype"])
            require(np.array_equal(result, right), f"the result {exprs[name]}")

    def send_a_bad_index(self) -> None:
        """Only the last index is out of range, so most of the job is done before it shows."""
        x, _ = self.pair(self.longest)
        with self.resident(self.name, x):
            expr = f"({self.name} * 2)[arange(len({self.name})) + 1]"
            job = orjson.dumps({"expr": expr, "store": self.name})
            require(orjson.loads(self.ask("POST", "/compute", job, status=422))["column"], expr)
            self.require_stored(x, "a vector that a refused job would have replaced")

    def read_counter(self) -> tuple[int, str]:
        response, reply = self.exchange("GET", COUNTER, None, {"Accept": RAW})
        values = np.frombuffer(reply, "int64")
        require(len(values) == COUNTER_LENGTH and (values == values[0]).all(), "a whole counter")
        return int(values[0]), response.headers["ETag"]

    def race_to_count(self) -> None:
        """The soak checks that the counter ends at the number of writes that were acknowledged."""
        for _ in range(5):
            count, etag = self.read_counter()
            request = self.random.choice(
                [
                    ("PUT", COUNTER, to_npy(np.full(COUNTER_LENGTH, count + 1, "int64"))),
                    ("POST", "/compute", orjson.dumps({"expr": "counter + 1", "store": "counter"})),
                ]
            )
            response, reply = self.exchange(*request, {"If-Match": etag})
            require(response.status in (200, 412), f"a conditional write: {reply[:300]!r}")
            is_stored = response.status == 200 and orjson.loads(reply).get("stored", True)
            self.counts["counted" if is_stored else "lost a race"] += 1

    def leave_a_slow_job(self) -> None:
        """A client that has only finished sending must still get its answer."""
        length = self.random.randrange(1, self.slow_length)
        job = orjson.dumps({"expr": f"sum(floor(sin(sin(arange({length}))) / 4 + 1.5))"})
        head = f"POST /compute HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(job)}\r\n\r\n"
        with socket.create_connection(("127.0.0.1", self.port), PATIENCE_SECONDS) as sock:
            sock.sendall(head.encode() + job)
            if self.random.random() < 0.5:
                return
            sock.shutdown(socket.SHUT_WR)
            response = http.client.HTTPResponse(sock)
            response.begin()
            if response.status == 503:
                raise OverloadedError
            require(orjson.loads(response.read())["result"] == length, "a half-closed job")

    def send_bad_input(self) -> None:
        body, status = self.random.choice(BAD_JOBS)
        require(
            orjson.loads(self.ask("POST", "/vecadd", body, status=status))["detail"], "a problem"
        )

    def leave_early(self) -> None:
        """In the head, in the body, or before or in the reply."""
        body = to_npy(*self.pair(self.longest))
        head = f"POST /vecadd HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        request = self.random.choice(4 * [head.encode() + body] + [b"GET /events HTTP/1.0\r\n\r\n"])
        cut = self.random.choice([10, len(request) // 2, len(request), len(request)])
        with socket.create_connection(("127.0.0.1", self.port), PATIENCE_SECONDS) as sock:
            sock.sendall(request[:cut])
            if cut == len(request) and self.random.random() < 0.5:
                require(sock.recv(100), "the start of a reply")

    def look_around(self) -> None:
        for path in [
            "/healthz",
            self.random.choice(["/metrics", "/devices", "/vectors", "/doctor"]),
        ]:
            require(self.ask("GET", path), path)

    def rest(self) -> None:
        """Gives up whatever it keeps between actions."""

    def list_actions(self) -> list[Callable[[], None]]:
        return [
            self.add_json,
            self.add_any_raw,
            self.add_npy,
            self.use_a_resident_vector,
            self.mix_dtypes_and_select,
            self.ask_for_several_results,
            self.send_a_bad_index,
            self.send_bad_input,
            self.leave_early,
            self.leave_a_slow_job,
            self.race_to_count,
            self.look_around,
        ]

    def act(self, is_overload: bool) -> None:
        """Every action has had a turn before any has another."""
        if not self.turns:
            self.turns = self.list_actions() + is_overload * 20 * [self.add_longest_raw]
            self.random.shuffle(self.turns)
        action = self.turns.pop()
        try:
            action()
            self.counts[action.__name__] += 1
        except OverloadedError:
            require(is_overload, f"{action.__name__} got 503")
            self.counts["refused with 503"] += 1
