"""The checkout's Python client, which need not be installed, and a daemon to share memory with."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from servers import Server, start_gpuserve

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "clients/python"))
from gpuserve import Client, GpuserveWarning, as_times

__all__ = ["Client", "GpuserveWarning", "as_times", "start_sharing"]


@contextmanager
def start_sharing(binary: str, tmpfs: str, *flags: str) -> Iterator[tuple[Server, Path]]:
    with (
        tempfile.TemporaryDirectory(dir=tmpfs) as folder,
        start_gpuserve(binary, "--shared-memory", folder, *flags) as server,
    ):
        yield server, Path(folder)
