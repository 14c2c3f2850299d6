"""The calls that a program makes."""

import secrets
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from urllib3 import BaseHTTPResponse

from . import arrays
from .arrays import DTYPE_NAMES, Array
from .errors import GpuserveError, GpuserveWarning
from .files import is_file, read_file, to_file, write_columns
from .folder import Reference
from .inputs import Inputs, quote_name, suits_json
from .results import Results
from .shared import WORTHWHILE_BYTES, SharedMemory
from .transport import (
    JSON,
    NPY,
    RAW,
    SAFETENSORS,
    Body,
    Transport,
    encode_json,
    locate,
    unexpected,
    with_query,
)

Device = int | str | None
Description = dict[str, Any]
Value = TypeVar("Value")

MOST_RESULTS = 64  # of one job
UPLOADED_INPUT_TTL = "10min"  # for when this process dies before it can delete one


class Client:
    """
    Talks to the daemon at `url`, which is http://HOST:PORT, https://… or unix:PATH. Threads and
    forked processes may share it. A 503 is retried for up to `retry_seconds`, and `timeout` is the
    longest that the daemon may stay silent.
    """

    def __init__(
        self,
        url: str = "http://localhost:8080",
        token: str | None = None,
        *,
        shared_memory: bool = True,
        retry_seconds: float = 10,
        timeout: float | None = None,
    ) -> None:
        self._transport = Transport(url, token, timeout, retry_seconds)
        self._shared = SharedMemory(self._transport, shared_memory)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connections, and removes the shared files. Their arrays stay valid."""
        self._shared.close()
        self._transport.close()

    def empty(self, shape: int | Sequence[int], dtype: DTypeLike = "float64") -> Array:
        """As numpy.empty, but in shared memory if there is any, so that jobs use it in place."""
        # This takes no memory, and has NumPy check the arguments.
        like = np.broadcast_to(arrays.to_numbers(np.zeros((), dtype), "The array"), shape)
        try:
            if like.size and (folder := self._shared.find_folder()):
                return np.ndarray(like.shape, like.dtype, folder.make_block(like.nbytes))
        except OSError as error:
            detail = f"This array is an ordinary one, since no shared file could be made: {error}"
            warnings.warn(detail, GpuserveWarning, stacklevel=2)
        return np.empty(like.shape, like.dtype)

    def is_shared(self, array: Array) -> bool:
        """Whether jobs use this array in place."""
        return self._shared.holds(array)

    def add(
        self, a: ArrayLike, b: ArrayLike, out: Array | None = None, *, device: Device = None
    ) -> Array:
        """NumPy's a + b. `out` must have the sum's dtype and shape."""
        first, second = arrays.to_operands(a, b)
        shape, dtype = arrays.describe_sum(first, second)
        if out is not None:
            arrays.check_writable(out)
            arrays.check_fits(out, shape, dtype)
        total = np.empty(shape, dtype) if out is None else out

        def through_files(sent: list[Reference], into: Reference | None, in_place: bool) -> None:
            job = {"a": sent[0], "b": sent[1], "into": into}
            self._transport.read(self._post(with_query("/vecadd", device=device), job, in_place))

        def over_socket() -> None:
            name = DTYPE_NAMES[first.dtype]
            body: Body
            if name == DTYPE_NAMES[second.dtype] and first.size == second.size:
                path, kind = f"/vecadd?dtype={name}", RAW
                body = [arrays.pack(first), arrays.pack(second)]
            else:
                path, kind = "/vecadd", NPY
                body = arrays.pack_npy(first) + arrays.pack_npy(second)
            path = path if device is None else with_query(path, device=device)
            self._read_vector(self._transport.send("POST", path, body, kind, RAW), total)

        self._shared.run([first, second], total, through_files, over_socket)
        return total[()] if out is None and not shape else total

    def compute(
        self,
        expr: str,
        inputs: Mapping[str, object] | None = None,
        *,
        table: str | None = None,
        let: dict[str, str] | None = None,
        out: Array | None = None,
        device: Device = None,
    ) -> Any:
        """An expression's value. `out` must have its dtype and its number of elements."""
        if not isinstance(expr, str):
            raise TypeError("compute takes one expression, as a string. query takes several.")
        if out is not None:
            arrays.check_writable(out)
        job = {"expr": expr, "let": let, "table": table, "device": device}
        results = self._run(job, inputs, self._read_results, out)
        if results is None:
            return out
        if out is None:
            return results["result"]
        result = np.ravel(results["result"])
        arrays.check_fits(out, out.shape if out.size == result.size else result.shape, result.dtype)
        out[...] = result.reshape(out.shape)
        return out

    def query(
        self,
        expr: dict[str, str],
        inputs: Mapping[str, object] | None = None,
        *,
        table: str | None = None,
        let: dict[str, str] | None = None,
        device: Device = None,
    ) -> Results:
        """The values of several named expressions, from one job."""
        job = {"expr": expr, "let": let, "table": table, "device": device}
        return cast(Results, self._run(job, inputs, self._read_results))

    def store(
        self,
        name: str,
        expr: str | dict[str, str],
        inputs: Mapping[str, object] | None = None,
        *,
        table: str | None = None,
        let: dict[str, str] | None = None,
        ttl: str | None = None,
        device: Device = None,
    ) -> Description:
        """Keeps an expression's value as a vector, or those of several as a table."""
        job = {"expr": expr, "let": let, "table": table, "device": device}
        job |= {"store": name, "ttl": ttl}
        return pass_on_warnings(self._run(job, inputs, self._transport.read_json))

    def put(
        self,
        name: str,
        values: object,
        *,
        ttl: str | None = None,
        device: Device = None,
        **options: object,
    ) -> Description:
        """Keeps an array, or a file of one column, as a vector. `options` go in the URL."""
        path = with_query(locate("vectors", name), ttl=ttl, device=device, **options)
        if is_file(values):
            reply = self._transport.send("PUT", path, [read_file(values)])
        elif (array := arrays.to_array(values)).dtype.kind in "OUSTMm":
            reply = self._transport.send("PUT", path, write_columns([(name, values)]))
        else:
            array = arrays.to_numbers(array, "values")
            reply = self._shared.run(
                [array],
                None,
                lambda sent, *_: self._transport.send("PUT", path, encode_json(sent[0]), JSON),
                lambda: self._transport.send("PUT", path, arrays.pack_npy(array), NPY),
            )
        return pass_on_warnings(self._transport.read_json(reply))

    def get(
        self, name: str, start: int | None = None, stop: int | None = None, step: int | None = None
    ) -> Array:
        """A resident vector, or a slice of it."""
        path = with_query(locate("vectors", name), start=start, stop=stop, step=step)
        try:
            return self._read_vector(self._transport.send("GET", path, accept=RAW))
        except GpuserveError as error:
            if error.code != "not_acceptable":
                raise
        # A category has no raw form.
        return np.array(self._get_json(path)["result"], object)

    def delete(self, name: str) -> None:
        self._delete(locate("vectors", name))

    def vectors(self) -> list[Description]:
        return list(self._get_json("/vectors")["vectors"])

    def put_table(
        self,
        name: str,
        source: object,
        *,
        ttl: str | None = None,
        device: Device = None,
        **options: object,
    ) -> Description:
        """Keeps a file, a frame or a dict of arrays as a table. `options` are those for files."""
        path = with_query(locate("tables", name), ttl=ttl, device=device, **options)
        reply = self._transport.send("PUT", path, to_file(source))
        return pass_on_warnings(self._transport.read_json(reply))

    def rows(
        self,
        table: str,
        where: str | None = None,
        inputs: Mapping[str, object] | None = None,
        *,
        columns: Sequence[str] | None = None,
    ) -> dict[str, Array]:
        """The rows where a condition holds. Times are datetime64."""
        kinds, device, version = self._describe_table(table)
        names = (
            [columns] if isinstance(columns, str) else [*(kinds if columns is None else columns)]
        )
        for name in names:
            if name not in kinds:
                raise ValueError(f"{table} has no column {name!r}.")
            if name in (*(inputs or ()), "_where"):
                raise ValueError(f"The column {name!r} is hidden by another use of that name.")
        index, let = ("[bool(_where)]", {"_where": where}) if where else ("", None)
        is_split = len(names) > MOST_RESULTS
        if is_split and where:
            # Several jobs must choose the same rows, even if a vector in `where` changes.
            chosen = self.compute("bool(_where)", inputs, table=table, let=let, device=device)
            inputs, let = {"_where": chosen}, None
        rows = {}
        for start in range(0, len(names), MOST_RESULTS):
            some = names[start : start + MOST_RESULTS]
            expr = {f"c{number}": quote_name(name) + index for number, name in enumerate(some)}
            found = self.query(expr, inputs, table=table, let=let, device=device)
            for name, key in zip(some, expr, strict=True):
                rows[name] = arrays.as_times(found[key]) if kinds[name] == "time" else found[key]
        later_kinds, _, later_version = self._describe_table(table)
        if later_kinds != kinds or (is_split and later_version != version):
            detail = f"{table} was replaced while its rows were fetched. Fetch them again."
            raise GpuserveError(detail, "precondition_failed")
        return rows

    def delete_table(self, name: str) -> None:
        self._delete(locate("tables", name))

    def tables(self) -> list[Description]:
        return list(self._get_json("/tables")["tables"])

    def devices(self) -> list[Description]:
        """The GPUs. With the CPU back end there may be none."""
        return list(self._get_json("/devices")["devices"])

    def _describe_table(self, name: str) -> tuple[dict[str, str], Device, str | None]:
        """The kinds of its columns, its device and its ETag."""
        reply = self._transport.send("GET", locate("tables", name))
        table = self._transport.read_json(reply)
        kinds = {column["name"]: column["kind"] for column in table["columns"]}
        return kinds, table["device"], reply.headers.get("ETag")

    def _get_json(self, path: str) -> Any:
        return self._transport.read_json(self._transport.send("GET", path))

    def _delete(self, path: str) -> None:
        self._transport.read(self._transport.send("DELETE", path, is_repeatable=False))

    def _post(self, path: str, job: dict[str, Any], in_place: bool = False) -> BaseHTTPResponse:
        """
        A job whose connection broke may still run, and write after its repeat has ended. One whose
        result replaces an input in shared memory may have half run when it fails.
        """
        is_writing = "store" in job or "into" in job
        return self._transport.send(
            "POST",
            path,
            encode_json(job),
            JSON,
            JSON if is_writing else SAFETENSORS,
            is_repeatable=not is_writing,
            is_refusal_clean=not in_place,
        )

    def _run(
        self,
        job: dict[str, Any],
        given: Mapping[str, object] | None,
        read: Callable[[BaseHTTPResponse], Value],
        out: Array | None = None,
    ) -> Value | None:
        """Sends a job to /compute. Gives None if the daemon has put the result in `out`."""
        job = {key: value for key, value in job.items() if value is not None}
        inputs = Inputs(given or {})
        listed, binary = {}, {}
        for name, array in inputs.arrays.items():
            if suits_json(array, job) and not self._shared.holds(array):
                listed[name] = array.ravel().tolist()
            else:
                binary[name] = array

        if not binary and out is None:
            return read(self._post("/compute", inputs.complete(job, listed, {})))

        def through_files(
            sent: list[Reference], into: Reference | None, in_place: bool
        ) -> Value | None:
            whole = inputs.complete(job, listed | dict(zip(binary, sent, strict=True)), {})
            if into is None:
                return read(self._post("/compute", whole))
            self._transport.read(self._post("/compute", whole | {"into": into}, in_place))
            return None

        # Only JSON can come with a job, so long arrays go ahead of it.
        def over_socket() -> Value:
            uploaded = {name: f"input_{secrets.token_hex(16)}" for name in binary}
            whole = inputs.complete(job, listed, uploaded)
            try:
                for name, vector in uploaded.items():
                    path = with_query(
                        f"/vectors/{vector}", ttl=UPLOADED_INPUT_TTL, device=job.get("device")
                    )
                    body = arrays.pack_npy(binary[name])
                    self._transport.read(self._transport.send("PUT", path, body, NPY))
                return read(self._post("/compute", whole))
            finally:
                for vector in uploaded.values():
                    with suppress(GpuserveError):
                        self.delete(vector)

        least_bytes = 0 if binary else WORTHWHILE_BYTES
        return self._shared.run([*binary.values()], out, through_files, over_socket, least_bytes)

    def _read_vector(self, reply: BaseHTTPResponse, out: Array | None = None) -> Array:
        room = np.ravel(out).view(np.uint8) if out is not None and arrays.is_packed(out) else None
        data = self._transport.read(reply, room)
        if not (dtype := reply.headers.get("Vector-Dtype")):
            raise unexpected(reply)
        if out is None:
            return arrays.unpack(data, dtype)
        if data is not room:
            out[...] = data.view(dtype).reshape(out.shape)
        return out

    def _read_results(self, reply: BaseHTTPResponse) -> Results:
        file = self._transport.read(reply)
        if reply.headers.get("Content-Type") != SAFETENSORS:
            raise unexpected(reply)
        return Results(file)


def pass_on_warnings(description: Any) -> Description:
    for warning in description.get("warnings", []):
        warnings.warn(warning, GpuserveWarning, stacklevel=3)
    return dict(description)
