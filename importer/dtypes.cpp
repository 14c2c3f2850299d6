#include "importer/dtypes.hpp"

#include "gpu/half.h"

namespace importer
{

long double load_element(gpu_dtype dtype, const char *elements, size_t index)
{
    if (dtype == GPU_FLOAT16)
        return gpu_float16_widen(element_at<uint16_t>(elements, index));
    if (dtype == GPU_BFLOAT16)
        return gpu_bfloat16_widen(element_at<uint16_t>(elements, index));
    long double value = 0;
    with_storage(dtype, [&]<typename T>(T) { value = element_at<T>(elements, index); });
    return value;
}

bool store_element(long double value, gpu_dtype dtype, char *elements, size_t index)
{
    bool is_real = gpu_dtype_is_real(dtype);
    if (!is_real && !(value >= static_cast<int64_t>(gpu_dtype_lowest(dtype)) &&
                      value <= static_cast<uint64_t>(gpu_dtype_highest(dtype))))
        return false;
    if (dtype == GPU_FLOAT16 || dtype == GPU_BFLOAT16) {
        float odd = gpu_float_round_to_odd(static_cast<double>(value));
        reinterpret_cast<uint16_t *>(elements)[index] =
            dtype == GPU_FLOAT16 ? gpu_float16_round(odd) : gpu_bfloat16_round(odd);
    } else {
        with_storage(dtype, [&]<typename T>(T) {
            reinterpret_cast<T *>(elements)[index] = static_cast<T>(value);
        });
    }
    long double stored = load_element(dtype, elements, index);
    return is_real ? std::isinf(stored) == std::isinf(value) : stored == value;
}

gpu_dtype narrowest_signed(int64_t lowest, int64_t highest)
{
    for (gpu_dtype dtype : {GPU_INT8, GPU_INT16, GPU_INT32}) {
        if (lowest >= gpu_dtype_lowest(dtype) && highest <= gpu_dtype_highest(dtype))
            return dtype;
    }
    return GPU_INT64;
}

} // namespace importer
