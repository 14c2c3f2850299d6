"""Sends requests over connections that are kept alive, and turns failures into GpuserveError."""

import json
import os
import socket
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

import numpy as np
import urllib3
from urllib3 import BaseHTTPResponse, HTTPConnectionPool
from urllib3.connection import HTTPConnection
from urllib3.exceptions import ClosedPoolError, HTTPError, NewConnectionError, ProtocolError

from .arrays import Array
from .errors import GpuserveError

Body = Sequence[bytes | memoryview]

JSON = "application/json"
RAW = "application/octet-stream"
NPY = "application/x-npy"
SAFETENSORS = "application/x-safetensors"

MIB = 2**20
SMALL_BODY_BYTES = 64 * 1024
MOST_IDLE_CONNECTIONS = 64
SHORTEST_WAIT_SECONDS = 0.1
PROGRESS_SECONDS = 0.5
REFUSED_UNBEGUN = ("queue_full", "too_many_connections")


class UnixConnection(HTTPConnection):
    def __init__(self, *arguments: Any, path: str, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        try:
            self.sock.connect(self.path)
        except OSError as error:
            self.close()
            raise NewConnectionError(self, str(error)) from error
        self.sock.settimeout(urllib3.Timeout.resolve_default_timeout(self.timeout))


class UnixPool(HTTPConnectionPool):
    ConnectionCls = UnixConnection


def locate(collection: str, name: str) -> str:
    # The daemon takes even a quoted slash for a separator, so "x/" would be the vector x.
    if not name or "/" in name:
        detail = f"{name!r} is not a name. Use letters, digits and underscores."
        raise GpuserveError(detail, "invalid_field", field="name")
    return f"/{collection}/{quote(name, safe='')}"


def with_query(path: str, **parameters: object) -> str:
    def spell(value: object) -> str:
        if isinstance(value, dict):
            return ",".join(f"{key}:{each}" for key, each in value.items())
        if isinstance(value, list | tuple):
            return ",".join(map(str, value))
        return str(value).lower() if isinstance(value, bool) else str(value)

    given = {name: spell(value) for name, value in parameters.items() if value is not None}
    if not given:
        return path
    return path + ("&" if "?" in path else "?") + urlencode(given, quote_via=quote)


def encode_json(document: object) -> Body:
    return [json.dumps(document).encode()]


def stream(body: Body, total: int) -> Iterator[Any]:
    """Shows the progress at a terminal, once the upload has proved to be long."""
    is_watched = sys.stderr is not None and sys.stderr.isatty()
    due, sent, is_shown = time.monotonic() + PROGRESS_SECONDS, 0, False
    try:
        for part in body:
            for start in range(0, len(part), 4 * MIB):
                yield (piece := memoryview(part)[start : start + 4 * MIB])
                sent += len(piece)
                if is_watched and time.monotonic() >= due:
                    due, is_shown = time.monotonic() + PROGRESS_SECONDS, True
                    line = f"\rgpuserve: sent {sent // MIB:,} of {total // MIB:,} MiB"
                    print(line, end="", file=sys.stderr, flush=True)
    finally:
        if is_shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def unexpected(reply: BaseHTTPResponse) -> GpuserveError:
    detail = (
        f"The reply, with status {reply.status}, is not one of gpuserve's. Check the URL, and any "
        "proxy."
    )
    return GpuserveError(detail, "unexpected_reply", status=reply.status)


def is_broken(error: GpuserveError) -> bool:
    """Whether the connection ended before the reply did."""
    return isinstance(error.__cause__, ProtocolError)


class Transport:
    """Any thread may use it. The reply that `send` returns must then be given to `read`."""

    def __init__(
        self, url: str, token: str | None, timeout: float | None, retry_seconds: float
    ) -> None:
        url = url.strip()
        self.url = url if url.startswith("unix:") or "://" in url else f"http://{url}"
        self._prefix = ""
        if not url.startswith("unix:"):
            self._prefix = (urllib3.util.parse_url(self.url).path or "").rstrip("/")
        self._headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        self._timeout = timeout
        self._retry_seconds = retry_seconds
        self._make_pools()

    def _make_pools(self) -> None:
        options: dict[str, Any] = {
            "maxsize": MOST_IDLE_CONNECTIONS,
            "timeout": self._timeout,
            "retries": False,
        }
        # The daemon sizes a connection's buffer by its first request, so uploads have their own.
        self._pools = [
            UnixPool("localhost", path=self.url.removeprefix("unix:"), **options)
            if self.url.startswith("unix:")
            else urllib3.connection_from_url(self.url, **options)
            for _ in ("small", "large")
        ]
        self._process = os.getpid()

    def close(self) -> None:
        pools = self._pools
        self._make_pools()
        for pool in pools:
            pool.close()

    def send(
        self,
        method: str,
        path: str,
        body: Body = (),
        content_type: str = "",
        accept: str = JSON,
        *,
        is_repeatable: bool = True,
        is_refusal_clean: bool = True,
    ) -> BaseHTTPResponse:
        """
        `is_repeatable` says that running the request twice does no harm, and `is_refusal_clean`
        that any 503 leaves its inputs as they were.
        """
        if self._process != os.getpid():
            self._make_pools()
        size = sum(map(len, body))
        is_large = size > SMALL_BODY_BYTES
        headers = {"Accept": accept, **self._headers}
        if content_type:
            headers["Content-Type"] = content_type
        if is_large:
            headers["Content-Length"] = str(size)
        waited = 0.0
        while True:
            try:
                reply = self._pools[is_large].urlopen(
                    method,
                    self._prefix + path,
                    stream(body, size) if is_large else b"".join(body) or None,
                    headers,
                    redirect=False,
                    assert_same_host=False,
                    preload_content=False,
                    decode_content=False,
                )
            except ClosedPoolError:
                continue  # another thread has closed the client, and nothing was sent
            except HTTPError as error:
                # The daemon may have closed an idle connection just as it was taken.
                if not (is_repeatable and isinstance(error, ProtocolError)):
                    raise self._unreachable(error) from error
                is_repeatable = False
                continue
            if reply.status < 300:
                return reply
            wait = reply.headers.get("Retry-After", "")
            refusal = self._read_refusal(reply)
            is_clean = is_refusal_clean or refusal.code in REFUSED_UNBEGUN
            may_retry = reply.status == 503 and wait.isdecimal() and is_clean
            seconds = max(float(wait), SHORTEST_WAIT_SECONDS) if may_retry else 0
            waited += seconds
            if not may_retry or waited > self._retry_seconds:
                raise refusal
            time.sleep(seconds)

    def read(self, reply: BaseHTTPResponse, target: Array | None = None) -> Array:
        """The body's bytes, which are put in `target` if that has just enough room."""
        size = reply.length_remaining
        try:
            if size is None or size <= SMALL_BODY_BYTES:
                return np.frombuffer(bytearray(reply.read()), np.uint8)
            if target is None or target.nbytes != size:
                target = np.empty(size, np.uint8)
            # In pieces, since urllib3 copies each of them.
            filled = 0
            while piece := reply.read(MIB // 4):
                target.data[filled : filled + len(piece)] = piece
                filled += len(piece)
            return target
        except HTTPError as error:
            raise self._unreachable(error) from error

    def read_json(self, reply: BaseHTTPResponse) -> Any:
        text = self.read(reply).tobytes()
        try:
            return json.loads(text)
        except ValueError:
            raise unexpected(reply) from None

    def _read_refusal(self, reply: BaseHTTPResponse) -> GpuserveError:
        with suppress(GpuserveError, KeyError, TypeError):
            problem = self.read_json(reply)
            where = {key: problem[key] for key in ("field", "column", "line") if key in problem}
            return GpuserveError(problem["detail"], problem["code"], status=reply.status, **where)
        return unexpected(reply)

    def _unreachable(self, error: HTTPError) -> GpuserveError:
        detail = f"{self.url} did not answer: {error.__cause__ or error}"
        return GpuserveError(detail, "unreachable")
