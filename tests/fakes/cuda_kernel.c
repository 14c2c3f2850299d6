/* Reads a table as the kernel does, block by block, and has the CPU take the steps. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpu/cpu/evaluate.h"
#include "gpu/cuda/kernels.h"
#include "tests/fakes/cuda_faults.h"

static void read_pass(const struct gpu_table *table, const struct gpu_row *row,
                      struct gpu_pass *pass)
{
    *pass = (struct gpu_pass){.step_count = row->step_count,
                              .slot_count = (uint8_t)row->slot_count,
                              .reduction_count = (uint8_t)row->reduction_count};
    memcpy(pass->constants, table->words + row->constants_at,
           (size_t)(row->steps_at - row->constants_at) * sizeof(union gpu_word));
    memcpy(pass->steps, table->words + row->steps_at, row->step_count * sizeof(union gpu_word));
    for (const struct gpu_step *step = pass->steps; step < pass->steps + pass->step_count; step++) {
        fake_require(step->save_slot == GPU_NO_SLOT || step->save_slot < row->slot_count,
                     "a slot is the row's own");
        pass->places_used |= (uint64_t)(step->a.origin == GPU_FROM_PLACE) << step->a.index % 64 |
                             (uint64_t)(step->b.origin == GPU_FROM_PLACE) << step->b.index % 64;
        pass->places_used |=
            (uint64_t)(step->operation == GPU_SLICE) << 1 | (step->operation == GPU_STORE);
        if (step->operation == GPU_SUM && getenv("FAKE_CUDA_GATE"))
            fake_pass_gate("sum");
    }
    fake_require(gpu_pass_thread_bytes(pass) <= table->thread_bytes, "a row has its shared memory");
}

static void run_row(const struct gpu_table *table, const struct gpu_row *row)
{
    struct gpu_pass pass;
    read_pass(table, row, &pass);
    size_t element_bytes = gpu_dtype_bytes(table->dtype);
    size_t bytes = row->length * element_bytes;
    size_t partial_bytes = (size_t)row->blocks * row->reduction_count * sizeof(struct gpu_partial);
    struct gpu_partial unused[1];
    struct gpu_partial *partials =
        partial_bytes ? fake_reach(row->d_partials, partial_bytes) : unused;
    memset(partials, 0, partial_bytes);
    for (size_t offset = 0; offset < bytes; offset += GPU_TILE_BYTES) {
        void *addresses[GPU_MAX_PLACES] = {0};
        for (size_t place = 0; place < GPU_MAX_PLACES; place++) {
            if (pass.places_used >> place & 1)
                addresses[place] =
                    (char *)fake_reach(table->words[row->addresses_at + place].d_address,
                                       size_round_up(bytes, GPU_ALIGNMENT_BYTES)) +
                    offset;
        }
        size_t block = offset / GPU_TILE_BYTES % row->blocks;
        gpu_cpu_evaluate(
            &(struct gpu_piece){&pass, table->dtype, row->first + offset / element_bytes,
                                size_min(bytes - offset, GPU_TILE_BYTES) / element_bytes, addresses,
                                .totals = partials + block * row->reduction_count});
    }
}

cudaError_t gpu_cuda_launch_table(cudaStream_t stream, const struct gpu_table *table)
{
    fake_require(stream && table->row_count > 0, "a launch has a stream and rows");
    fake_require(table->row_count * GPU_ROW_WORDS + table->word_count <= GPU_TABLE_WORDS &&
                     table->thread_bytes <= GPU_THREAD_MEMORY_BYTES,
                 "a table fits");
    cudaError_t result = fake_fault("cudaLaunchKernel");
    int slow_ms = fake_setting("FAKE_CUDA_SLOW_MS", 0);
    if (slow_ms) {
        fputs("fake CUDA: launch\n", stderr);
        usleep((useconds_t)slow_ms * 1000);
    }
    for (const struct gpu_row *row = table->rows; row < table->rows + table->row_count && !result;
         row++) {
        fake_require(row->blocks > 0 && row->blocks <= table->columns, "the grid covers each row");
        run_row(table, row);
    }
    return result;
}
