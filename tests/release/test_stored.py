"""A data folder of each format version opens whole. Those in stored/ are never written again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from frames import get_rows
from kept import folder_of, snapshot, tables_of, vectors_of
from manual import code_blocks, output_of, read_page, transcript
from reference import EVERY_DTYPE

STORED = Path(__file__).parent / "stored"
CITIES = ["Zürich", None, 'The "Q", Inc.']
VECTORS = {dtype: [0, 1, 100] for dtype in EVERY_DTYPE} | {
    "bool": [False, True, True],
    "condition": [0, 0, 1],
    "empty": [],
    "cities": CITIES,
}
TRIPS = {
    "left": [1370067000, "NaN", 1372921500],
    "city": CITIES,
    "Fare (€)": [1.5, "NaN", -2.25],
    "id": [9007199254740993, -1, 0],
    "code": ["007", "010", "100"],
}
TABLES = {"trips": TRIPS, "shared": {"town": CITIES, "half": [0, 0.5, 50]}}


@pytest.mark.parametrize("version", sorted(path.name for path in STORED.glob("version-*/")))
def test_a_stored_folder_opens_whole(start_kept, data, backend, version):
    shutil.copytree(STORED / version, data)
    # Git keeps no hard links.
    (folder_of(data, "shared", "table") / "0.npy").unlink()
    (folder_of(data, "shared", "table") / "0.npy").hardlink_to(
        folder_of(data, "trips", "table") / "1.npy"
    )
    recorded = json.loads((STORED / f"{version}.json").read_text())
    before = snapshot(data)
    with start_kept() as daemon:
        for kind, listed in [("vectors", vectors_of(daemon)), ("tables", tables_of(daemon))]:
            assert listed.keys() == recorded[kind].keys()
            for name, (etag, description) in recorded[kind].items():
                now = {"device": 0 if backend == "cuda" else None, "loaded": False}
                assert listed[name].items() >= (description | now).items()
                assert daemon.get(f"/{kind}/{name}").headers["ETag"] == etag
        for name, values in VECTORS.items():
            assert daemon.get(f"/vectors/{name}").json()["result"] == values, name
        for name, columns in TABLES.items():
            assert get_rows(daemon, name).json()["columns"] == columns
        assert snapshot(data) == before


def test_the_format_that_is_written_has_a_stored_folder(start_kept, data):
    with start_kept():
        version = json.loads((data / "format.json").read_text())["version"]
    assert (STORED / f"version-{version}/format.json").exists()


@pytest.mark.once
def test_the_manual_runs_and_numpy_alone_reads_the_format(
    start_kept, data, tmp_path, monkeypatch, capsys
):
    with start_kept() as daemon:
        page = read_page("docs/keeping-data.md", daemon)
        for line, shown in transcript(page):
            assert output_of(line, tmp_path) == shown.strip(), line
    output_of(code_blocks(page, "sh")[1], tmp_path)
    assert snapshot(tmp_path / "backup") == snapshot(data)
    monkeypatch.chdir(tmp_path)
    script = {}
    exec(code_blocks(page, "python")[0], script)
    assert "['Oslo', 'Lima', 'Oslo']" in capsys.readouterr().out
    for name, values in VECTORS.items():
        assert script["read"](STORED / "version-1", name, "vector")[""].tolist() == values, name
    trips = script["read"](STORED / "version-1", "trips")
    assert (trips["city"].tolist(), trips["id"].tolist()) == (CITIES, TRIPS["id"])
    assert np.array_equal(trips["left"], [1370067000, np.nan, 1372921500], equal_nan=True)
