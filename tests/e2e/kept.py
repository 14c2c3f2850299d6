"""Looks at a data folder, and at what a daemon says of the data that it keeps."""

import json
import zlib


def snapshot(folder):
    """Every path under it, with a file's bytes."""
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


def folder_of(data, name, kind="vector"):
    (found,) = data.glob(f"{kind}-{zlib.crc32(name.encode()):08x}-*")
    return found


def value_folders(data):
    return sorted(path.name for path in data.iterdir() if path.name != "format.json")


def rewrite_manifest(path, change):
    """With a checksum that matches."""
    manifest = json.loads(path.read_bytes())
    del manifest["crc32"]
    change(manifest)
    start = json.dumps(manifest)[:-1].encode() + b",\n"
    path.write_bytes(start + b'  "crc32": "%08x"\n}\n' % zlib.crc32(start))


def vectors_of(daemon):
    return {each["name"]: each for each in daemon.get("/vectors").json()["vectors"]}


def tables_of(daemon):
    return {each["name"]: each for each in daemon.get("/tables").json()["tables"]}


def loaded_names(daemon):
    listed = vectors_of(daemon) | tables_of(daemon)
    return sorted(name for name, each in listed.items() if each["loaded"])


def used_bytes(daemon):
    return daemon.get("/vectors").json()["used_bytes"]
