"""One table gives the same values, whoever saved it."""

import csv
import gzip
import json
import re
import zipfile

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from importing import Table
from programs import save_with_calc, save_with_r

ROWS = 300
TYPES = {
    "id": "int64",
    "Arr Delay (min)": "float64",
    "price": "float64",
    "city": "category",
    "country": "category",
    "postcode": "category",
    "when": "time",
    "on_time": "bool",
}


def make_frame():
    random = np.random.default_rng(16)
    cities = ["Zürich", 'The "Big" Apple', "Washington, D.C.", "a;b|c", "two\nlines", "Évry"]
    seconds = random.integers(1_300_000_000, 1_700_000_000, ROWS)
    frame = pd.DataFrame(
        {
            "id": random.integers(-(10**12), 10**12, ROWS),
            "Arr Delay (min)": pd.array(random.integers(-20, 300, ROWS), "Int64"),
            "price": (random.random(ROWS) * 5000).round(2),
            "city": random.choice(cities, ROWS),
            "country": random.choice(["NA", "DE", "FR"], ROWS),
            "postcode": random.choice(["01234", "75001", "00501"], ROWS),
            "when": pd.to_datetime(seconds, unit="s"),
            "on_time": random.random(ROWS) < 0.7,
        }
    )
    for name in ("Arr Delay (min)", "price", "city", "when"):
        frame[name] = frame[name].mask(random.random(ROWS) < 0.1)
    return frame


FRAME = make_frame()


def plain(value):
    if pd.isna(value):
        return None
    return value.timestamp() if isinstance(value, pd.Timestamp) else value


EXPECTED = {name: [plain(value) for value in FRAME[name].tolist()] for name in FRAME}


def as_r(call):
    return lambda path: save_with_r(FRAME, call, path)


def as_calc(locale, separator, encoding, title=()):
    return lambda path: save_with_calc(FRAME, locale, separator, encoding, path, title)


def as_excel(date_format, truths, thousands):
    """Excel runs on no Linux. Its "CSV UTF-8" has a byte order mark, and CRLF but for in cells."""

    def spell(value):
        if pd.isna(value):
            return ""
        if isinstance(value, bool):
            return truths[value]
        if isinstance(value, float):
            return f"{value:_}".replace(".", ",").replace("_", thousands)
        return value.strftime(date_format) if isinstance(value, pd.Timestamp) else value

    def save(path):
        rows = [map(spell, row) for row in FRAME.astype(object).to_numpy().tolist()]
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, delimiter=";").writerows([list(FRAME), *rows])

    return save


def as_duckdb(options):
    def save(path):
        with duckdb.connect() as connection:
            connection.register("frame", pa.table(FRAME))
            connection.execute(f"COPY frame TO '{path}' ({options})")

    return save


def as_polars(method, **options):
    return lambda path: getattr(pl.from_pandas(FRAME), method)(path, **options)


def as_pandas_csv(**options):
    return lambda path: FRAME.to_csv(path, **{"index": False} | options)


def save_with_python_json(path):
    records = FRAME.astype({"Arr Delay (min)": float}).to_dict("records")
    path.write_text(
        json.dumps(records, indent=2, default=lambda t: None if t is pd.NaT else str(t))
    )


def save_from_finder(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/", "")
        archive.writestr("data/table.csv", FRAME.to_csv(index=False))
        archive.writestr("__MACOSX/data/._table.csv", b"\0\5")


def save_in_two_gzips(path):
    text = FRAME.to_csv(index=False).encode()
    path.write_bytes(gzip.compress(text[:999]) + gzip.compress(text[999:]))


SAVERS = {
    "pandas csv": as_pandas_csv(),
    "pandas csv with its index": as_pandas_csv(index=True),
    "pandas tsv": as_pandas_csv(sep="\t"),
    "pandas with bars and CR": as_pandas_csv(sep="|", lineterminator="\r", quoting=csv.QUOTE_ALL),
    "pandas with text quoted": as_pandas_csv(quoting=csv.QUOTE_NONNUMERIC),
    "pandas with decimal commas": as_pandas_csv(sep=";", decimal=",", encoding="utf-8-sig"),
    "pandas with US dates": as_pandas_csv(date_format="%m/%d/%Y %I:%M:%S %p"),
    "pandas gzip": as_pandas_csv(compression="gzip"),
    "pandas zip": as_pandas_csv(compression="zip"),
    "pandas parquet": FRAME.to_parquet,
    "pandas parquet in groups": lambda path: FRAME.to_parquet(path, row_group_size=7),
    "pandas categoricals": FRAME.astype({"city": "category"}).to_parquet,
    "pandas feather": FRAME.to_feather,
    "pandas records": lambda path: FRAME.to_json(path, orient="records", date_format="iso"),
    "pandas lines": lambda path: FRAME.to_json(
        path, orient="records", date_format="iso", lines=True
    ),
    "python json": save_with_python_json,
    "polars csv": as_polars("write_csv"),
    "polars parquet": as_polars("write_parquet"),
    "polars ipc": as_polars("write_ipc", compression="zstd"),
    "polars stream": as_polars("write_ipc_stream"),
    "polars json": as_polars("write_json"),
    "polars ndjson": as_polars("write_ndjson"),
    "duckdb csv": as_duckdb("FORMAT csv"),
    "duckdb zstd": as_duckdb("FORMAT csv, COMPRESSION zstd"),
    "duckdb parquet": as_duckdb("FORMAT parquet"),
    "duckdb json": as_duckdb("FORMAT json"),
    "R write.csv": as_r("write.csv(frame, path)"),
    "R write.csv2": as_r("write.csv2(frame, path)"),
    "R write.table with tabs": as_r(r'write.table(frame, path, sep = "\t")'),
    # R puts no quotes around a time, and cannot itself read one back from between spaces.
    "R write.table": as_r("frame$when <- format(frame$when); write.table(frame, path)"),
    "German Calc": as_calc("de_DE", ";", "windows-1252"),
    "German Calc report": as_calc("de_DE", ";", "utf-8", ["Flüge 2013", None]),
    "German Calc with tabs": as_calc("de_DE", "\t", "utf-16"),
    "French Calc with commas": as_calc("fr_FR", ",", "utf-8"),
    "French Calc report": as_calc("fr_FR", ";", "windows-1252", ["Vols", "Source : DGAC"]),
    "German Excel": as_excel("%d.%m.%Y %H:%M:%S", ("FALSCH", "WAHR"), "."),
    "French Excel": as_excel("%d/%m/%Y %H:%M:%S", ("FAUX", "VRAI"), "\u202f"),
    "zip from the Finder": save_from_finder,
    "two gzips in a row": save_in_two_gzips,
}


def read_as_advised(importer, file):
    """Gives only the options that an error or a warning names."""
    options = {}
    table = importer.attempt(file)
    if not isinstance(table, Table):
        [options["encoding"]] = re.findall(r"\?encoding=([\w-]+)", table["detail"])
        table = importer.read(file, **options)
    if any('"on_time"' in warning and "?types=" in warning for warning in table.warnings):
        options["types"] = "on_time:bool"
    if any("?decimal=comma" in warning for warning in table.warnings):
        options["decimal"] = "comma"
    return importer.read(file, **options)


@pytest.mark.parametrize("saver", SAVERS)
def test_the_values_are_those_of_the_frame(importer, tmp_path, saver):
    SAVERS[saver](tmp_path / "table")
    table = read_as_advised(importer, (tmp_path / "table").read_bytes())
    has_row_names = saver.startswith("R ") or "index" in saver
    assert table.names == ["column1"] * has_row_names + list(TYPES)
    assert {name: table.type_of(name) for name in TYPES} == TYPES
    assert {name: table[name] for name in TYPES} == EXPECTED


@pytest.mark.parametrize(
    "save",
    [
        lambda frame, path: save_with_r(frame, "write.csv2(frame, path)", path),
        lambda frame, path: save_with_r(frame, "write.table(frame, path, row.names = FALSE)", path),
        lambda frame, path: save_with_calc(frame, "de_DE", ";", "utf-8", path),
    ],
    ids=["R write.csv2", "R write.table", "German Calc"],
)
def test_exponents_and_backslashes(importer, tmp_path, save):
    columns = {"x": [1e5, 1.5e-20, -2.5e30, None], "s": ['5"', r"C:\new", '"a", "b"', r"\"x"]}
    save(pd.DataFrame(columns), tmp_path / "table")
    table = importer.read((tmp_path / "table").read_bytes())
    assert {name: table[name] for name in columns} == columns


@pytest.mark.parametrize("format_name", ["csv", "arrow"])
def test_an_export_reads_back_the_same(importer, format_name):
    exported = importer.write(importer.read(FRAME.to_parquet()), format_name)
    assert importer.read(exported).as_dict() == EXPECTED
