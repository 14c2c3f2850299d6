"""The requests that are timed, and their right answers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson

JSON, RAW = "application/json", "application/octet-stream"


@dataclass(frozen=True)
class Workload:
    path: str
    media_type: str = ""  # none for a GET
    body: bytes = b""
    answer: bytes = b""  # the sum, as raw float32

    def check(self, reply: bytes | bytearray) -> None:
        if self.media_type == JSON:
            reply = np.array(orjson.loads(reply)["result"], np.float32).tobytes()
        if not (reply == self.answer if self.media_type else orjson.loads(reply)):
            raise SystemExit(f"a wrong answer to {self.path} as {self.media_type}")

    def save(self, folder: Path) -> list[str]:
        """Returns the arguments for load.lua."""
        if not self.media_type:
            return []
        file = folder / f"body-{len(self.body)}"
        if not file.exists():
            file.write_bytes(self.body)
        return [self.media_type, str(file)]


def make_job(media_type: str, length: int, seed: int = 0) -> Workload:
    """Random float32 within 1000 of zero, which take about ten bytes each as JSON."""
    a, b = np.random.default_rng(seed).random((2, length), np.float32) * 2000 - 1000
    if media_type == RAW:
        return Workload("/vecadd?dtype=float32", RAW, a.tobytes() + b.tobytes(), (a + b).tobytes())
    body = orjson.dumps({"dtype": "float32", "a": a, "b": b}, option=orjson.OPT_SERIALIZE_NUMPY)
    return Workload("/vecadd", JSON, body, (a + b).tobytes())
