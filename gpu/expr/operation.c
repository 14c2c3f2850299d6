#include "gpu/expr/operation.h"

#define ROW(constant, spelling, arguments, closure) [constant] = {spelling, arguments, closure},
// clang-format off
const struct gpu_operation_facts GPU_OPERATION_FACTS[GPU_CLIP + 1] = {
    GPU_ELEMENTWISE(ROW)
    GPU_REDUCTIONS(ROW)
    GPU_SOURCES(ROW)
    [GPU_CLIP] = {"clip", 3, GPU_KEEPS_WHOLE},
};
// clang-format on
