"""What the soak does through the Python client: tables, analytics and shared memory."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from python_client import Client as Library
from python_client import GpuserveWarning, as_times
from soak_clients import DTYPES, NARROW_DTYPES, PATIENCE_SECONDS, Client, require

Array = NDArray[Any]

CARRIERS = np.array(["9E", "AA", "DL", "UA", "Zürich Air"])
CONTESTED = "contested"  # a table that all clients replace, and whose rows all hold one number
MOST_ROWS = 2**17

warnings.filterwarnings("ignore", f"Nothing was stored.* {CONTESTED} ", GpuserveWarning)


def require_equal(result: Any, expected: Any, what: str) -> None:
    result, expected = np.asarray(result), np.asarray(expected)
    is_equal = np.array_equal(result, expected, equal_nan=expected.dtype.kind in "fM")
    require(is_equal and result.dtype == expected.dtype, what)


def require_close(result: Any, expected: Any, what: str) -> None:
    is_close = np.allclose(result, expected, rtol=1e-9, atol=1e-6, equal_nan=True)
    require(is_close and np.shape(result) == np.shape(expected), what)


class PythonClient(Client):
    def __init__(
        self, port: int, number: int, longest: int, slow_length: int, folder: Path
    ) -> None:
        super().__init__(port, number, longest, slow_length)
        # Without retries, since the soak counts a 503 as a fault.
        self.gpu = Library(f"127.0.0.1:{port}", retry_seconds=0, timeout=PATIENCE_SECONDS)
        self.folder = folder
        self.generator = np.random.default_rng(number)

    def choose_length(self, longest: int) -> int:
        """Half of them are long enough for the daemon to map, and to cut into pieces."""
        spread = int(longest ** self.random.random())
        return self.random.choice([spread, self.random.randint(longest // 4, longest)])

    def make_vector(self, length: int, dtype: str) -> Array:
        return self.generator.uniform(0, 60, length).astype(dtype)

    def make_shared(self, values: Array) -> Array:
        """At the start of its file, or at an offset that the daemon may have to copy from."""
        lead = self.random.choice([0, 0, 1, 4096])
        array = self.gpu.empty(lead + len(values), values.dtype)[lead:]
        require(self.gpu.is_shared(array), "an array in shared memory")
        array[:] = values
        return array

    def add_in_shared_memory(self) -> None:
        """The second sum must see what was written after the first, into pages that it pinned."""
        length, dtype = self.choose_length(self.longest), self.random.choice(DTYPES)
        a, b = (self.make_shared(self.make_vector(length, dtype)) for _ in range(2))
        out = self.random.choice([a, self.make_shared(np.zeros(length, dtype))])
        for _ in range(2):
            expected = a + b
            require_equal(self.gpu.add(a, b, out), expected, "a sum in shared memory")
            b[::3] += 1

    def use_ordinary_arrays(self) -> None:
        length = self.choose_length(self.longest)
        x = self.make_vector(length, self.random.choice(DTYPES))
        y = self.make_vector(length, self.random.choice(DTYPES + NARROW_DTYPES))[::-1]
        require_equal(self.gpu.add(x, y), x + y, "a sum of copies")
        require_equal(self.gpu.compute("y[x > 30]", {"x": x, "y": y}), y[x > 30], "a selection")
        self.gpu.put(self.name, x)
        require_equal(self.gpu.get(self.name), x, "a vector from shared memory")
        self.gpu.delete(self.name)

    def rewrite_a_shared_file(self) -> None:
        """numpy.save cuts the file and fills it again, so the same inode has other pages."""
        file, length = self.folder / f"{self.name}.npy", self.choose_length(self.longest)
        for _ in range(2):
            np.save(file, values := self.make_vector(length, "int64"))
            job = orjson.dumps({"expr": "sum(x)", "inputs": {"x": {"shared": file.name}}})
            total = orjson.loads(self.ask("POST", "/compute", job))["result"]
            require(total == values.sum(), "a file that was written again")
        file.unlink()

    def analyse_a_vector(self) -> None:
        x = self.make_vector(self.choose_length(MOST_ROWS), self.random.choice(DTYPES))
        wide, most = x.astype("float64"), min(5, len(x))
        exact = {
            "sort(x)": np.sort(x),
            f"argtopk(x, {most})": np.argsort(-x, kind="stable")[:most],
            "histogram(x, 16, 0, 64)": np.histogram(wide, 16, (0, 64))[0],
            "cumsum(int64(x))": np.cumsum(x.astype("int64")),
            "max(float64(x), every=100)": np.maximum.reduceat(wide, range(0, len(x), 100)),
        }
        close = {
            "quantile(x, [0.1, 0.5, 0.99])": np.quantile(wide, [0.1, 0.5, 0.99]),
            "std(x)": wide.std(),
            "mean(x, window=2)": np.r_[np.nan, (wide[1:] + wide[:-1]) / 2],
        }
        names = {expr: f"r{number}" for number, expr in enumerate(exact | close)}
        inputs = {"x": self.random.choice([x, self.make_shared(x)])}
        results = self.gpu.query({name: expr for expr, name in names.items()}, inputs)
        for require_right, answers in [(require_equal, exact), (require_close, close)]:
            for expr, expected in answers.items():
                require_right(results[names[expr]], expected, expr)

    def put_flights(self) -> dict[str, Array]:
        rows = self.choose_length(MOST_ROWS // 4)
        delay = self.generator.integers(-80, 1200, rows) / 4
        delay[1:][self.generator.random(rows - 1) < 0.05] = np.nan
        columns = {
            "left": as_times(self.generator.integers(1356998400, 1388534400, rows)),
            "carrier": self.generator.choice(CARRIERS, rows),
            "delay": delay,
        }
        source: object = columns
        if self.random.random() < 0.5:
            lines = zip(*(column.astype(str).tolist() for column in columns.values()), strict=True)
            source = "\n".join(map(",".join, [columns, *lines])).replace(",nan", ",").encode()
        require(self.gpu.put_table(self.name, source)["rows"] == rows, "a table's rows")
        return columns

    def query_a_table(self) -> None:
        """The second table replaces the first."""
        for _ in range(2):
            columns = self.put_flights()
            left, carrier, delay = columns.values()
            hour, first = left.astype("datetime64[h]").astype(int) % 24, self.random.randrange(24)
            results = self.gpu.query(
                {
                    "late": "nansum(delay, by=carrier, where=keep)",
                    "heat": "count(by=(carrier, bin(hour(left), 24, 0, 24)))",
                },
                {"first": first},
                table=self.name,
                let={"keep": "hour(left) >= first"},
            )
            labels, codes = np.unique(carrier, return_inverse=True)
            require(list(results.keys_of("late")) == list(labels), "a table's labels")
            late = np.bincount(codes, np.nan_to_num(delay) * (hour >= first))
            require_equal(results["late"], late, "sums by carrier")
            heat = np.bincount(codes * 24 + hour, minlength=len(labels) * 24).reshape(-1, 24)
            require_equal(results["heat"], heat, "counts by two keys")
        self.gpu.delete_table(self.name)

    def fetch_rows(self) -> None:
        columns = self.put_flights()
        kept = columns["delay"] > 200
        served = orjson.loads(self.ask("GET", f"/tables/{self.name}/rows?where=delay>200"))
        served["columns"]["left"] = as_times(served["columns"]["left"])
        for rows in [served["columns"], self.gpu.rows(self.name, "delay > 200")]:
            for name, column in columns.items():
                require(np.asarray(rows[name]).tolist() == column[kept].tolist(), f"rows of {name}")
        self.gpu.delete_table(self.name)

    def race_to_replace_a_table(self) -> None:
        rows = self.choose_length(MOST_ROWS)
        self.gpu.put_table(CONTESTED, {"a": np.full(rows, rows), "b": np.full(rows, -rows)})
        for _ in range(3):
            exprs = {"rows": "count()", "a": "mean(a)", "b": "-mean(b)"}
            results = self.gpu.query(exprs, table=CONTESTED)
            require(len(set(results.values())) == 1, "one version of a table")

    def rest(self) -> None:
        self.exchange("DELETE", f"/tables/{CONTESTED}", None, {})
        self.gpu.close()

    def list_actions(self) -> list[Callable[[], None]]:
        return [
            *super().list_actions(),
            self.add_in_shared_memory,
            self.use_ordinary_arrays,
            self.rewrite_a_shared_file,
            self.analyse_a_vector,
            self.query_a_table,
            self.fetch_rows,
            self.race_to_replace_a_table,
        ]
