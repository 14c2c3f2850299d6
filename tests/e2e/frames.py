"""A table with every kind of column and gaps in each, and replies in pandas's terms."""

import io
from urllib.parse import urlencode

import numpy as np
import pandas as pd

ARROW = "application/vnd.apache.arrow.stream"
CARRIERS = ["AA", "B6", "DL", "EV", "UA", "WN", "9E", "Zürich Air", 'The "Q", Inc.', "aa", "MQ"]
PORTS = ["EWR", "JFK", "LGA", "BOS"]


def make_flights(rows=5000):
    generator = np.random.default_rng(16)

    def with_gaps(values):
        return pd.Series(values).mask(generator.random(rows) < 0.05)

    seconds = generator.integers(1356998400, 1388534400, rows)
    return pd.DataFrame(
        {
            "left": with_gaps(pd.to_datetime(seconds, unit="s")),
            "hour": generator.integers(0, 24, rows, np.int8),
            "carrier": with_gaps(generator.choice(CARRIERS, rows)),
            "origin": with_gaps(generator.choice(PORTS[:3], rows)),
            "dest": with_gaps(generator.choice([*PORTS[1:], "ATL"], rows)),
            "Arr Delay (min)": with_gaps(generator.integers(-30, 300, rows) / 4),
            "distance": generator.integers(80, 5000, rows, np.uint16),
            "diverted": generator.random(rows) < 0.1,
        }
    )


def as_csv(frame):
    return frame.to_csv(index=False).encode()


def as_parquet(frame):
    out = io.BytesIO()
    frame.to_parquet(out, index=False)
    return out.getvalue()


def send_table(daemon, name, body, query="", **headers):
    return daemon.request("PUT", f"/tables/{name}{query}", body, **headers)


def put_table(daemon, name, body, query=""):
    reply = send_table(daemon, name, body, query)
    assert reply.status in (200, 201), reply.body
    return reply.json()


def get_rows(daemon, name, accept="*/*", **parameters):
    return daemon.get(f"/tables/{name}/rows?{urlencode(parameters)}", Accept=accept)


def ask(daemon, table, expr, **fields):
    reply = daemon.compute(expr, table=table, **fields)
    assert reply.status == 200, (expr, reply.body)
    return reply.json()


def plain(values):
    """A list with None for what is missing, and seconds for a time."""
    series = pd.Series(values)
    if series.dtype.kind == "M":
        series = (series - pd.Timestamp(0, tz=series.dt.tz)).dt.total_seconds()
    return [None if pd.isna(value) else value for value in series.tolist()]


def values_of(result):
    is_text = result["dtype"] == "category"
    return [None if value == "NaN" and not is_text else value for value in result["result"]]
