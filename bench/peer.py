"""What a user would otherwise write: FastAPI, orjson and CuPy, with care for speed.

Bodies stream into pooled pinned memory, cross to the GPU in one copy, and the reply is sent from
where the result lands. PEER_BACKEND=cpu puts NumPy in CuPy's place.
"""

import os
from typing import Any

import numpy as np
import orjson
from fastapi import FastAPI, Request, Response
from numpy.typing import NDArray

ON_GPU = os.environ["PEER_BACKEND"] == "cuda"
if ON_GPU:
    import cupy
    import cupyx

app = FastAPI()
allocate = cupyx.empty_pinned if ON_GPU else np.empty


def add_halves(both: NDArray[Any]) -> NDArray[Any]:
    half = both.size // 2
    result = both[:half]
    if ON_GPU:
        resident = cupy.empty(both.size, both.dtype)
        resident.set(both)
        (resident[:half] + resident[half:]).get(out=result)
    else:
        result += both[half:]
    return result


@app.post("/vecadd")
async def vecadd(request: Request) -> Response:
    if request.headers["content-type"] == "application/json":
        job = orjson.loads(await request.body())
        half = len(job["a"])
        both = allocate(2 * half, job["dtype"])
        both[:half] = np.fromiter(job["a"], both.dtype, half)
        both[half:] = np.fromiter(job["b"], both.dtype, half)
        text = orjson.dumps({"result": add_halves(both)}, option=orjson.OPT_SERIALIZE_NUMPY)
        return Response(text, media_type="application/json")

    body = allocate(int(request.headers["content-length"]), np.uint8)
    unfilled = body.data
    async for chunk in request.stream():
        unfilled[: len(chunk)] = chunk
        unfilled = unfilled[len(chunk) :]
    result = add_halves(body.view(request.query_params["dtype"]))
    return Response(result.data.cast("B"), media_type="application/octet-stream")


@app.get("/devices")
@app.get("/devices/0")
async def devices() -> Response:
    return Response(DEVICE_PAGE, media_type="application/json")


DEVICE_PAGE = orjson.dumps(
    cupy.cuda.runtime.getDeviceProperties(0) if ON_GPU else {"count": 0},
    default=lambda text: text.decode(errors="replace"),
    option=orjson.OPT_INDENT_2,
)
add_halves(allocate(2, np.float32))  # so that no request waits for the context or the kernel
