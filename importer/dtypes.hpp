// The daemon's dtypes, for C++.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

extern "C" {
#include "gpu/dtype.h"
}

namespace importer
{

// Calls `visit` with a zero of the C type that stores the dtype.
template <typename Visit> void with_storage(gpu_dtype dtype, Visit visit)
{
#define IMPORTER_STORAGE_CASE(constant, name, type, ...)                                           \
    case constant:                                                                                 \
        return visit(type{});
    switch (dtype) {
        GPU_DTYPES(IMPORTER_STORAGE_CASE) // NOLINT(bugprone-branch-clone)
    }
}

// A file's arrays need not be aligned.
template <typename T> T element_at(const char *elements, size_t index)
{
    T element;
    memcpy(&element, elements + index * sizeof(T), sizeof(T));
    return element;
}

// A long double has every value of every dtype.
long double load_element(gpu_dtype dtype, const char *elements, size_t index);

// False if the dtype has no such value. A float dtype rounds it.
bool store_element(long double value, gpu_dtype dtype, char *elements, size_t index);

gpu_dtype narrowest_signed(int64_t lowest, int64_t highest);

inline bool fits_double(long double whole)
{
    return static_cast<double>(whole) == whole;
}

} // namespace importer
