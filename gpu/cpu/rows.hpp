// The steps of a sweep that filter a tile's rows, find their cells and tally them.
#pragma once

#include "gpu/cpu/tally.hpp"

namespace cpu
{

// Short enough that the reads of one step overlap those of the next. Twice this is a fifth slower.
constexpr size_t TILE_LENGTH = 256;

class Rows
{
  public:
    Rows(const gpu_piece &whole, Tally *own_tallies) : piece(whole), tallies(own_tallies) {}

    void enter(size_t offset, size_t tile_length)
    {
        first = piece.first + offset;
        length = tile_length;
        is_filtered = is_listed = false;
    }

    // Returns whether the step gave values.
    bool take(const gpu_step &step, const void *a, const void *b, void *results);

  private:
    const gpu_piece &piece;
    Tally *tallies;
    size_t first = 0;
    size_t length = 0;
    bool is_filtered = false;
    bool is_listed = false;
    size_t listed_count = 0;
    uint8_t kept[TILE_LENGTH]; // 0 or 1 for each row, if they are filtered
    uint8_t passed[GPU_MAX_FILTERS][TILE_LENGTH];
    uint8_t listed[TILE_LENGTH]; // the numbers of those that are kept

    void begin_filtering();
    void keep_passed(size_t filter);
    void list();
    void number_runs(uint64_t run_length, int32_t *cells) const;
    template <typename T> void tally(const gpu_step &step, const void *a, const T *b);
    template <typename T>
    bool take_in_class(const gpu_step &step, const void *a, const void *b, void *results);
};

} // namespace cpu
