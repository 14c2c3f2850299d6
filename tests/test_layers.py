"""Includes run one way, and each library has one folder in a program that uses it."""

import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from posixpath import dirname, join, normpath, splitext

import pytest

ROOT = Path(__file__).resolve().parents[1]
MAY_INCLUDE = {
    "importer": {"api", "gpu", "config", "base"},
    "server": {"api", "gpu", "config", "base"},
    "api": {"gpu", "base"},
    "gpu": {"base"},
    "config": {"base"},
    "base": set(),
}
# By the start of a header's name. NVML is loaded at run time, so its calls are looked for too.
LIBRARY_USERS = {
    "microhttpd": {"server"},
    "jansson": {"api", "importer"},
    "libdeflate": {"api"},
    "cuda": {"gpu"},
    "nvml": {"gpu"},
    "nvtx": {"base"},
    "ini.h": {"config"},
    "arrow/": {"importer"},
    "parquet/": {"importer"},
}
NVML_CALL = re.compile(r"GPU_NVML_CALL|\bnvml[A-Z]\w*\(")


def read_sources():
    return {
        path.relative_to(ROOT).as_posix(): path.read_text()
        for layer in MAY_INCLUDE
        for path in (ROOT / layer).rglob("*")
        if path.suffix in (".c", ".h", ".cpp", ".hpp", ".cu", ".cuh")
    }


def layer_of(path):
    return path.split("/")[0]


def includes_of(path, sources):
    for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', sources[path], re.MULTILINE):
        beside = normpath(join(dirname(path), name))
        yield beside if beside in sources else name


def reached_from(path, includes):
    """Through other headers too, so that none passes a library on to the layer above."""
    reached, waiting = set(), [path]
    while waiting:
        new = includes.get(waiting.pop(), set()) - reached
        reached |= new
        waiting += new
    return reached


def folder_in_gpu(path):
    """A subfolder, or a module at the top such as gpu/engine.c with its header."""
    return re.split(r"[/.]", path)[1]


def module_of(path):
    return splitext(path)[0]


def cycles(includes, layer, part_of):
    needs = {}
    for path, names in includes.items():
        for name in names:
            if layer_of(path) == layer_of(name) == layer:
                needs.setdefault(part_of(path), set()).update({part_of(name)} - {part_of(path)})
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        yield f"{layer}/ has a cycle: {', '.join(error.args[1])}"


def breaches(sources):
    includes = {path: set(includes_of(path, sources)) for path in sources}
    for path, text in sources.items():
        layer = layer_of(path)
        for name in reached_from(path, includes):
            if layer_of(name) in MAY_INCLUDE.keys() - {layer, *MAY_INCLUDE[layer]}:
                yield f"{path} includes {name}"
            if any(name.startswith(key) and layer not in by for key, by in LIBRARY_USERS.items()):
                yield f"{path} uses {name}"
        if layer != "gpu" and NVML_CALL.search(text):
            yield f"{path} calls NVML"
    yield from cycles(includes, "gpu", folder_in_gpu)
    yield from cycles(includes, "api", module_of)


def test_the_sources_keep_to_their_layers():
    sources = read_sources()
    assert {layer_of(path) for path in sources} == MAY_INCLUDE.keys()
    assert sorted(breaches(sources)) == []


@pytest.mark.parametrize(
    ("path", "line", "breach"),
    [
        ("gpu/engine.c", '#include "api/counters.h"', "gpu/engine.c includes api/counters.h"),
        (
            "gpu/engine.c",
            '#include "../api/counters.h"',
            "gpu/engine.c includes api/counters.h",
        ),
        ("api/counters.c", '#include "server/log.h"', "api/counters.c includes server/log.h"),
        (
            "api/counters.c",
            '#include "config/file.h"',
            "api/counters.c includes config/file.h",
        ),
        ("config/file.c", '#include "gpu/dtype.h"', "config/file.c includes gpu/dtype.h"),
        ("api/counters.c", "#include <microhttpd.h>", "api/counters.c uses microhttpd.h"),
        ("api/counters.c", "#include <arrow/api.h>", "api/counters.c uses arrow/api.h"),
        ("api/router.h", "#include <jansson.h>", "server/http/request.c uses jansson.h"),
        (
            "api/counters.c",
            '#include "gpu/cuda/check.h"',
            "api/counters.c uses cuda_runtime_api.h",
        ),
        ("api/counters.c", "nvml->nvmlShutdown();", "api/counters.c calls NVML"),
        ("gpu/steps/slice.c", '#include "gpu/cpu/evaluate.h"', "gpu/ has a cycle"),
        ("api/exchange.c", '#include "api/routes.h"', "api/ has a cycle"),
    ],
)
def test_a_planted_breach_is_found(path, line, breach):
    sources = read_sources()
    sources[path] += f"{line}\n"
    assert any(found.startswith(breach) for found in breaches(sources))
