#include "gpu/base/trace.h"

#ifdef GPUSERVE_NVTX
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangeStartA(stage) ((void)(stage), 0)
#define nvtxRangeEnd(range) ((void)(range))
#endif

uint64_t gpu_trace_begin(const char *stage)
{
    return nvtxRangeStartA(stage);
}

void gpu_trace_end(uint64_t range)
{
    nvtxRangeEnd(range);
}
