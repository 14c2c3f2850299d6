"""Damaged files, files of other sorts, and limits."""

import gzip
import io
import json
import os
import random
import subprocess
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from importing import Table, memory_file
from saving import as_npz, as_parquet, as_stream

MIB = 1 << 20
COLUMNS = {
    "n": [1, None, 3] * 9,
    "s": ["a", "b" * 20, None] * 9,
    "t": pa.array([1, 2, 3] * 9, pa.timestamp("ms")),
    "c": pa.array(["x", "y", None] * 9).dictionary_encode(),
}
TEXT = b'Title\nn;s;t\n1,5;"a""\n";13.01.2013\n;NA;\n' + b"2;b;01.01.2013 10:00\n" * 5


def as_zip(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def as_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


SAMPLES = {
    "csv": TEXT,
    "json": json.dumps([{"n": 1, "s": "é", "l": [{}]}, {"n": None, "s": 2.5}] * 3).encode(),
    "gzip": gzip.compress(TEXT, mtime=0),
    "zstd": pa.compress(TEXT, "zstd", asbytes=True),
    "zip": as_zip({"t.csv": TEXT}),
    "parquet": as_parquet(COLUMNS),
    "arrow stream": as_stream(COLUMNS),
    "arrow file": as_stream(COLUMNS, pa.ipc.new_file),
    "npz": as_npz({"a": [1, 2]}),
    "npy": as_npy(["ab", "é"]),
}


@pytest.mark.parametrize("name", sorted(SAMPLES.keys() - {"csv"}))
def test_a_file_that_is_cut_off_is_refused(importer, name):
    file = SAMPLES[name]
    importer.read(file)
    for size in (len(file) // 2, len(file) - 8, len(file) - 1):
        assert importer.refusal(file[:size])["status"] == 400, size


@pytest.mark.parametrize("name", SAMPLES)
def test_any_damage_gives_a_sound_table_or_an_error(importer, name):
    for seed in range(int(os.environ.get("DAMAGED_FILES", "15"))):
        chance = random.Random(seed)
        file = bytearray(SAMPLES[name])
        for _ in range(chance.randint(1, 3)):
            file[chance.randrange(len(file))] = chance.choice(
                [chance.randrange(256), *b'\0\xff"\n;']
            )
        result = importer.attempt(bytes(file))
        if isinstance(result, Table):
            assert result.as_dict(), seed
        else:
            assert result["status"] in (400, 413, 415, 422), seed


@pytest.mark.parametrize(
    ("file", "status", "words"),
    [
        (as_zip({"[Content_Types].xml": "", "xl/workbook.xml": ""}), 415, "as CSV"),
        (as_zip({"mimetype": "", "content.xml": ""}), 415, "as CSV"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(99), 415, "as CSV"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", 415, "known format"),
        (as_zip({"a.csv": "a", "b.csv": "b"}), 422, "2 files"),
        (gzip.compress(gzip.compress(gzip.compress(SAMPLES["gzip"]))), 422, "times over"),
    ],
    ids=["xlsx", "ods", "xls", "png", "two files", "wrapped"],
)
def test_other_files_get_advice(importer, file, status, words):
    error = importer.refusal(file)
    assert (error["status"], words in error["detail"]) == (status, True)


@pytest.mark.parametrize(
    "make",
    [
        lambda: gzip.compress(b"1\n" * (MIB // 2)) * 10_000,
        lambda: pa.compress(b"1\n" * (MIB // 2), "zstd", asbytes=True) * 100_000,
        lambda: as_parquet({"n": pa.chunked_array([np.zeros(MIB)] * 8)}),
        lambda: b"1\n" * (8 * MIB),
    ],
    ids=["gzip", "zstd", "parquet", "csv"],
)
def test_a_file_that_needs_more_memory_is_a_413(importer, make):
    assert importer.read(SAMPLES["parquet"], memory_bytes=16 * MIB).names == list(COLUMNS)
    assert importer.refusal(make(), memory_bytes=48 * MIB)["status"] == 413


def test_the_limits_are_as_stated(importer):
    def wide(count):
        return ",".join(f"c{place}" for place in range(count)) + "\n" + ",".join("x" * count)

    assert len(importer.read(wide(4096)).names) == 4096
    assert "4096 columns" in importer.refusal(wide(4097))["detail"]
    assert importer.read("a,b\n1," + "x" * MIB)["b"] == ["x" * MIB]
    assert importer.refusal("a,b\n1,x\n2," + "x" * (MIB + 1))["line"] == 3
    assert "limit for a cell" in importer.refusal(as_stream({"a": ["x" * (MIB + 1)]}))["detail"]
    assert "limit" in importer.refusal("h" * 1025 + "\n1")["detail"]


def test_a_manifest_may_not_reach_beyond_its_data(importer):
    table = importer.read("a\n1\n")
    manifest = json.dumps(table.manifest | {"rows": 9}).encode()
    reply, _, file = importer.run("write", {"format": "csv"}, manifest, table.data)
    assert (reply["error"]["status"], file) == (400, b"")


def test_it_does_no_work_for_a_daemon_that_is_gone(importer):
    reader, writer = os.pipe()
    os.close(reader)
    with memory_file(TEXT) as file, open(writer, "wb") as pipe:
        command = [importer.program, "read", '{"memory_bytes": 100000000}']
        assert subprocess.run(command, stdin=file, stdout=pipe, check=False).returncode == 1
