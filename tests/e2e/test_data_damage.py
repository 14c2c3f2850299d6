"""Files of the data folder that are changed, cut short or gone, and what the doctor says."""

import shutil

import numpy as np
import pytest
from frames import ask, get_rows, put_table
from harness import MIB
from kept import folder_of, rewrite_manifest, snapshot, tables_of, value_folders, vectors_of
from machine import Findings
from vectors import download, upload

TABLE = b"city,sales\nOslo,3\nLima,5\n"


def flip(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)


DAMAGE = {
    "first byte": lambda path: flip(path, 0),
    "last byte": lambda path: flip(path, -1),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-1]),
    "longer": lambda path: path.write_bytes(path.read_bytes() + b"\0"),
    "empty": lambda path: path.write_bytes(b""),
    "missing": lambda path: path.unlink(),
}


def folder_check(daemon):
    return Findings(daemon.get("/doctor").json())["data_folder"]


@pytest.mark.any_backend
def test_any_damage_to_any_file_fails_its_value_alone(start_kept, data):
    files = ["manifest.json", "0.npy", "0.offsets.npy", "0.labels.npy"]
    cases = {
        f"t{n}": (file, how) for n, (file, how) in enumerate((f, h) for f in files for h in DAMAGE)
    }
    with start_kept() as daemon:
        put_table(daemon, "sound", TABLE)
        for name in cases:
            ask(daemon, "sound", {"city": "city[::-1]", "sales": "sales * 2"}, store=name)
    for name, (file, how) in cases.items():
        DAMAGE[how](folder_of(data, name, "table") / file)
    before = snapshot(data)
    with start_kept() as daemon:
        assert "data-dir needs attention" in daemon.log
        for name, (file, _) in cases.items():
            for reply in [get_rows(daemon, name), daemon.compute("city", table=name)]:
                reply.assert_problem(500, "damaged_data", says=f"The table {name} is damaged")
                assert f"{folder_of(data, name, 'table').name}/{file}" in reply.json()["detail"]
            if file != "manifest.json":
                assert ask(daemon, name, "sum(sales)")["result"] == 16
                assert tables_of(daemon)[name]["damaged"]
        assert ask(daemon, "sound", "city")["result"] == ["Oslo", "Lima"]
        assert (daemon.metrics()["gpuserve_data_damaged"], snapshot(data)) == (len(cases), before)
        assert folder_check(daemon)["status"] == "fail"
        for name in cases:
            assert daemon.request("DELETE", f"/tables/{name}").status == 204
            get_rows(daemon, name).assert_problem(404, "table_not_found")
        assert (daemon.metrics()["gpuserve_data_damaged"], len(value_folders(data))) == (0, 1)
        assert folder_check(daemon)["status"] != "fail"


@pytest.mark.any_backend
def test_a_flip_of_any_byte_of_a_manifest_is_found(start_kept, data):
    with start_kept() as daemon:
        daemon.put("v000", "[1]")
        size = (folder_of(data, "v000") / "manifest.json").stat().st_size
        names = [f"v{offset:03}" for offset in range(0, size, 3)]
        for name in names:
            daemon.put(name, "[1]")
    for name in names:
        flip(folder_of(data, name) / "manifest.json", int(name[1:]))
    with start_kept() as daemon:
        assert vectors_of(daemon) == {}
        for name in names:
            daemon.get(f"/vectors/{name}").assert_problem(500, "damaged_data")
        daemon.compute("v000 + 1").assert_problem(500, "damaged_data")
        daemon.put("v000", "[2]", If_None_Match="*").assert_problem(500, "damaged_data")
        assert (
            daemon.put("v000", "[2]").status == daemon.put("v003", "[3]", "?ttl=1h").status == 200
        )
        assert len(value_folders(data)) == len(names) - 1
    with start_kept() as daemon:
        assert (download(daemon, "v000").tolist(), daemon.get("/vectors/v003").status) == ([2], 404)


def test_a_flip_deep_in_a_long_vector_is_found_and_a_backup_heals_it(start_kept, data, tmp_path):
    x = np.arange(3 * MIB)
    with start_kept() as daemon:
        upload(daemon, x=x)
        daemon.compute({"x": "x"}, store="sharer")
    path = folder_of(data, "x") / "0.npy"
    shutil.copy(path, tmp_path / "backup")
    flip(path, 17 * MIB + 5)
    with start_kept() as daemon:
        for reply in [daemon.get("/vectors/x?stop=1"), daemon.compute("x[:1]", table="sharer")]:
            reply.assert_problem(500, "damaged_data", says="does not match its checksum")
        assert "does not match its checksum" in daemon.log
        assert daemon.get("/vectors").json()["used_bytes"] == 0
        shutil.copy(tmp_path / "backup", path)
        assert np.array_equal(download(daemon, "x"), x)
        assert "damaged" not in vectors_of(daemon)["x"] | tables_of(daemon)["sharer"]


@pytest.mark.any_backend
def test_a_manifest_that_lies_is_damage_and_no_crash(start_kept, data):
    lies = [
        lambda each: each.update(rows=2**62),
        lambda each: each.update(rows=3),
        lambda each: each.update(name="other"),
        lambda each: each.update(columns=[]),
        lambda each: each["columns"][1].update(name="city"),
        lambda each: each["columns"][0].update(dtype="float64"),
        lambda each: each["columns"][0]["labels"].update(count=3),
    ]
    with start_kept() as daemon:
        for number in range(len(lies)):
            put_table(daemon, f"t{number}", TABLE)
    for number, lie in enumerate(lies):
        rewrite_manifest(folder_of(data, f"t{number}", "table") / "manifest.json", lie)
    with start_kept() as daemon:
        for number in range(len(lies)):
            get_rows(daemon, f"t{number}").assert_problem(500, "damaged_data")


def test_the_doctor_checks_the_folder_without_a_daemon(machine, data):
    def examine(path=data):
        return machine.doctor(GPUSERVE_DATA_DIR=path)

    assert "can be created" in examine()["data_folder"]["detail"]
    assert not data.exists()
    examine(data / "inner").assert_only("fail", "data_folder", "cannot be created", fix="owns")
    with machine.start("--data-dir", data) as daemon:
        daemon.put("x", "[1]")
        assert "can be written" in examine()["data_folder"]["detail"]
    (folder_of(data, "x") / "0.npy").unlink()
    examine().assert_only("fail", "data_folder", "The vector x", "is missing", fix="backup")
    (data / "format.json").write_text('{"format": "gpuserve", "version": 2}')
    examine().assert_only("fail", "data_folder", "A newer gpuserve", fix="Upgrade")
    examine("/dev/shm").assert_only("warn", "data_folder", "a reboot loses it", fix="on a disk")
