"""Checks the brush against DuckDB, and times DuckDB on a table of its own."""

from functools import partial
from typing import Any

import analytics_jobs as jobs
import duckdb
import numpy as np
from load import CORES
from numpy.typing import NDArray
from timing import median_ms

Column = NDArray[Any]


def bin_of(column: str, bins: jobs.Bins) -> str:
    """A value out of range gets the number after the last bin's."""
    index = f"least(floor(({column}::DOUBLE - {bins.low}) / {bins.width}), {bins.number - 1})"
    is_inside = f"{column} BETWEEN {bins.low} AND {bins.high}"
    return f"(CASE WHEN {is_inside} THEN {index} ELSE {bins.number} END)::UTINYINT"


SELECTED = f"""
    SELECT {bin_of("delay", jobs.DELAY_BINS)} AS delays,
           {bin_of("distance", jobs.DISTANCE_BINS)} AS distances, hour, carrier, price
    FROM flights
    WHERE hour >= {jobs.FIRST_HOUR} AND hour < {jobs.END_HOUR} AND distance < {jobs.LONGEST}"""
SIZES = {
    "delays": jobs.DELAY_BINS.number,
    "distances": jobs.DISTANCE_BINS.number,
    "hour": jobs.HOURS,
    "carrier": jobs.CARRIERS,
}
# What each of a form's queries groups by.
FORMS = {
    "DuckDB, four queries": list(SIZES),
    "DuckDB, two queries": ["delays, distances", "hour, carrier"],
    "DuckDB, grouping sets": ["GROUPING SETS (delays, distances, hour, carrier)"],
}


def add_up(groups: dict[str, Column], key: str, column: str) -> Column:
    has_key = ~np.ma.getmaskarray(groups[key])
    keys, values = (np.asarray(groups[name])[has_key] for name in (key, column))
    return np.bincount(keys, values, SIZES[key])[: SIZES[key]]


def brush(database: duckdb.DuckDBPyConnection, groupings: list[str]) -> list[Column]:
    results = []
    for grouping in groupings:
        keys = [key for key in SIZES if key in grouping]
        total = ", sum(price) AS total" if "carrier" in keys else ""
        query = f"SELECT {', '.join(keys)}, count(*) AS n{total} FROM selected GROUP BY {grouping}"
        groups: dict[str, Any] = database.execute(query).fetchnumpy()
        results += [add_up(groups, key, "n") for key in keys]
        if total:
            results.append(add_up(groups, "carrier", "total") / results[-1])
    return results


class DuckDbPeer:
    def __init__(self) -> None:
        self.columns: dict[str, Column] = {}

    def add_column(self, name: str, values: Column) -> None:
        self.columns[name] = values

    def compare(self, work: jobs.Work, ours: list[Column], is_raced: bool) -> dict[str, float]:
        times = {}
        with duckdb.connect(config={"threads": CORES}) as database:
            database.register("arrays", {name: self.columns[name] for name in work.columns.split()})
            database.execute("CREATE TABLE flights AS FROM arrays")
            database.execute(f"CREATE VIEW selected AS {SELECTED}")
            for label, groupings in FORMS.items():
                for result, answer in zip(ours, brush(database, groupings), strict=True):
                    np.testing.assert_allclose(result, answer, 1e-10, err_msg=label)
                if is_raced:
                    times[label] = median_ms(partial(brush, database, groupings))
        return times
