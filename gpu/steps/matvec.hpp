// What the back ends' products of a matrix and a vector share. A long row is cut into pieces, whose
// sums wait in scratch memory and are added in float64. Every row is added up in the same order, so
// equal rows give equal results.
#pragma once

#include "gpu/steps/any_dtype.hpp"

extern "C" {
#include "gpu/steps/routine.h"
}

namespace gpu::matvec
{

template <gpu_dtype Dtype> using Real = std::conditional_t<Dtype == GPU_FLOAT64, double, float>;

struct Layout {
    static constexpr size_t LONGEST_PIECE = 4096;
    static constexpr size_t PIECE_MULTIPLE = 512;

    size_t rows;
    size_t piece_length;
    size_t pieces;        // of a row
    size_t scratch_bytes; // for the sums of each row's pieces, row after row
    void *d_sums;         // that memory, or the output if a row is one piece

    explicit Layout(const gpu_routine &routine)
        : rows(routine.length / routine.width),
          piece_length(size_min(routine.width, even_out(routine.width))),
          pieces(size_divide_up(routine.width, piece_length)),
          scratch_bytes(pieces == 1 ? 0 : rows * pieces * (routine.dtype == GPU_FLOAT64 ? 8 : 4)),
          d_sums(pieces == 1 ? routine.d_output : routine.d_scratch)
    {
    }

    static size_t even_out(size_t width)
    {
        return size_round_up(size_divide_up(width, size_divide_up(width, LONGEST_PIECE)),
                             PIECE_MULTIPLE);
    }
};

} // namespace gpu::matvec
