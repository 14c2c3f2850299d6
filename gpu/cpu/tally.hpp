// One thread's part in a tally. Cores share the table, so each gathers its rows in a cache of its
// own, and adds a cell to the table only when another needs the room.
#pragma once

#include <algorithm>

#include "gpu/steps/cells.hpp"

extern "C" {
#include "gpu/backend.h"
}

namespace cpu
{

class Tally
{
  public:
    // For about `length` rows.
    void open(const gpu_piece &piece, gpu_step step, size_t length)
    {
        const gpu_tally &tally = piece.pass->tallies[step.extra];
        table = static_cast<uint64_t *>(piece.addresses[tally.place]);
        cell_count = tally.cell_count;
        for (size = 1; size < std::min({CAPACITY, length, size_t{cell_count}});)
            size *= 2;
        for (uint32_t line = 0; line <= size; line++)
            lines[line] = {0, line};
    }

    // Of the rows whose numbers are listed.
    template <typename Growing, typename T>
    void add(const uint32_t *cells, const T *values, const uint8_t *rows, size_t count)
    {
        using Cell = typename Growing::Cell;
        const uint32_t end = cell_count, mask = size - 1;
        const auto grow = [values](Line &line, size_t row) {
            line.bits = gpu::reinterpret<uint64_t>(
                Growing::grow(gpu::reinterpret<Cell>(line.bits), Growing::widen(values[row])));
        };
        // If every cell has a line, no row needs a branch.
        for (size_t index = 0; end <= mask + 1 && index < count; index++)
            grow(lines[std::min(cells[rows[index]], end)], rows[index]);
        for (size_t index = 0; end > mask + 1 && index < count; index++) {
            const uint32_t cell = cells[rows[index]];
            if (cell >= end)
                continue;
            Line &line = lines[cell & mask];
            if (line.cell != cell) {
                write_back<Growing>(line);
                line = {0, cell};
            }
            grow(line, rows[index]);
        }
    }

    void close(gpu_step step)
    {
        gpu::with_growth(step.operation, step.dtype, [this](auto growing) {
            for (uint32_t line = 0; line < std::min(size, cell_count); line++)
                write_back<decltype(growing)>(lines[line]);
        });
    }

  private:
    static constexpr size_t CAPACITY = 2048;

    struct Line {
        uint64_t bits;
        uint32_t cell;
    };

    uint64_t *table;
    uint32_t cell_count;
    uint32_t size;
    Line lines[CAPACITY + 1]; // one past the cells takes the rows that are left out

    template <typename Growing> void write_back(Line line)
    {
        using Cell = typename Growing::Cell;
        if (line.bits == 0)
            return;
        uint64_t *cell = table + line.cell;
        uint64_t old = __atomic_load_n(cell, __ATOMIC_RELAXED);
        const auto grown = [&] {
            return gpu::reinterpret<uint64_t>(
                Growing::grow(gpu::reinterpret<Cell>(old), gpu::reinterpret<Cell>(line.bits)));
        };
        while (!__atomic_compare_exchange_n(cell, &old, grown(), true, __ATOMIC_RELAXED,
                                            __ATOMIC_RELAXED))
            continue;
    }
};

} // namespace cpu
