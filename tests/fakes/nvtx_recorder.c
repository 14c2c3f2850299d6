/* Attaches through NVTX_INJECTION64_PATH as a profiler does, and prints each range that ends. */
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

enum { MAX_RANGES = 1024 };
static const char *names[MAX_RANGES];

static nvtxRangeId_t start_range(const char *name)
{
    static _Atomic nvtxRangeId_t last;
    nvtxRangeId_t range = ++last;
    names[range % MAX_RANGES] = name;
    return range;
}

static void end_range(nvtxRangeId_t range)
{
    fprintf(stderr, "NVTX range: %s\n", names[range % MAX_RANGES]);
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable functions = NULL;
    unsigned count = 0;
    if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &functions, &count))
        return 0;
    *functions[NVTX_CBID_CORE_RangeStartA] = (NvtxFunctionPointer)start_range;
    *functions[NVTX_CBID_CORE_RangeEnd] = (NvtxFunctionPointer)end_range;
    return 1;
}
