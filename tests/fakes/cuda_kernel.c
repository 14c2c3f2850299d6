/* Reads a batch as the kernel does, block by block, and has the CPU take the steps. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpu/cpu/evaluate.h"
#include "gpu/cpu/routines/routines.h"
#include "gpu/cuda/kernels.h"
#include "gpu/cuda/routines/routines.h"
#include "tests/fakes/cuda_faults.h"

/* A batch does not say how each place is laid out, so this finds it from the steps. */
static void note_places(const struct gpu_step *step, struct gpu_pass *pass)
{
    const struct gpu_operand operands[] = {step->a, step->b};
    for (size_t index = 0; index < COUNT_OF(operands); index++) {
        if (operands[index].origin == GPU_FROM_PLACE)
            pass->place_bytes[operands[index].index] = (uint8_t)gpu_pass_value_bytes(pass);
    }
    if (step->operation == GPU_LOAD || step->operation == GPU_STORE)
        pass->place_bytes[step->extra] = (uint8_t)gpu_dtype_bytes(step->dtype);
}

static struct gpu_pass read_pass(const struct gpu_batch *batch, const struct gpu_row *row)
{
    struct gpu_pass pass = {&batch->words[row->steps_at].step,
                            &batch->words[row->constants_at].constant,
                            row->step_count,
                            .is_wide = batch->is_wide,
                            .slot_count = (uint8_t)row->slot_count,
                            .reduction_count = (uint8_t)row->reduction_count,
                            .filter_count = row->filter_count};
    for (const struct gpu_step *step = pass.steps; step < pass.steps + pass.step_count; step++) {
        fake_require(step->save_slot == GPU_NO_SLOT || step->save_slot < row->slot_count,
                     "a slot is the row's own");
        fake_require(gpu_dtype_bytes(gpu_dtype_class(step->dtype)) <= gpu_pass_value_bytes(&pass),
                     "a step's values fit in the kernel's");
        fake_require(step->operation < GPU_BIN || (batch->has_row_steps && batch->row_count == 1),
                     "steps for rows have their kernel, which takes one row");
        fake_require(step->operation != GPU_FILTER || step->b.index < row->filter_count,
                     "a filter is the row's own");
        note_places(step, &pass);
        pass.check_count += step->operation == GPU_CHECK;
        if ((step->operation == GPU_SUM || step->operation == GPU_SHORT_SUM) &&
            getenv("FAKE_CUDA_GATE"))
            fake_pass_gate("sum");
    }
    fake_require(gpu_pass_thread_bytes(&pass) <= batch->thread_bytes,
                 "a row has its shared memory");
    return pass;
}

static size_t measure_tally(struct gpu_tally_layout layout, enum gpu_operation operation)
{
    if (layout.shift >= GPU_TALLY_CACHED)
        return (sizeof(uint64_t) + sizeof(uint32_t)) << (layout.shift - GPU_TALLY_CACHED);
    return operation == GPU_TALLY_COUNT ? (layout.cell_count + 1) * sizeof(uint32_t)
                                        : layout.cell_count * sizeof(uint64_t) << layout.shift;
}

static void read_tallies(const struct gpu_batch *batch, const struct gpu_row *row,
                         struct gpu_pass *pass, struct gpu_tally *tallies, void **addresses)
{
    size_t end = gpu_pass_thread_bytes(pass) * GPU_BLOCK_THREADS;
    pass->tallies = tallies;
    for (const struct gpu_step *step = pass->steps; step < pass->steps + pass->step_count; step++) {
        if (!gpu_operation_is_tally(step->operation))
            continue;
        struct gpu_tally_layout layout = batch->words[row->steps_at - 1 - step->extra].tally;
        fake_require(step->extra == pass->tally_count++ && layout.offset_bytes >= end &&
                         layout.offset_bytes % GPU_ALIGNMENT_BYTES == 0,
                     "tallies lie one after another");
        end = layout.offset_bytes + measure_tally(layout, step->operation);
        tallies[step->extra] = (struct gpu_tally){layout.cell_count, layout.place, step->operation};
        addresses[layout.place] = batch->words[row->addresses_at + layout.place].d_address;
    }
    fake_require(pass->tally_count == row->tally_count &&
                     end <= batch->thread_bytes * GPU_BLOCK_THREADS,
                 "a row has room for its tallies");
}

static void reach_places(const union gpu_word *words, const struct gpu_pass *pass, size_t length,
                         void **addresses)
{
    size_t pack_length = GPU_ALIGNMENT_BYTES / gpu_pass_value_bytes(pass);
    for (const struct gpu_step *step = pass->steps; step < pass->steps + pass->step_count; step++) {
        const struct gpu_operand operands[] = {step->a, step->b};
        for (size_t index = 0; index < COUNT_OF(operands); index++)
            fake_require(
                operands[index].origin != GPU_FROM_PLACE ||
                    (uintptr_t)words[operands[index].index].d_address % GPU_ALIGNMENT_BYTES == 0,
                "an operand is aligned");
        fake_require(step->operation != GPU_STORE ||
                         (uintptr_t)words[step->extra].d_address %
                                 (pack_length * gpu_dtype_bytes(step->dtype)) ==
                             0,
                     "a store is aligned");
        size_t whole_places =
            step->operation == GPU_COMPACT
                ? 2
                : step->operation == GPU_GATHER || step->operation == GPU_LOOKUP ||
                      step->operation == GPU_SEARCH || step->operation == GPU_COUNT_RUNS;
        for (size_t place = step->extra; place < step->extra + whole_places; place++)
            addresses[place] = words[place].d_address;
    }
    for (size_t place = 0; place < GPU_MAX_PLACES; place++) {
        if (pass->place_bytes[place])
            addresses[place] =
                fake_reach(words[place].d_address,
                           size_round_up(length, pack_length) * pass->place_bytes[place]);
    }
}

/* A kernel writes the whole of its last pack. */
static void overrun_stores(const struct gpu_pass *pass, size_t length, void *const *addresses)
{
    size_t extra_length =
        size_round_up(length, GPU_ALIGNMENT_BYTES / gpu_pass_value_bytes(pass)) - length;
    for (const struct gpu_step *step = pass->steps; step < pass->steps + pass->step_count; step++) {
        size_t bytes = gpu_dtype_bytes(step->dtype);
        if (step->operation == GPU_STORE)
            memset((char *)addresses[step->extra] + length * bytes, FAKE_JUNK,
                   extra_length * bytes);
    }
}

static void run_row(const struct gpu_batch *batch, const struct gpu_row *row)
{
    struct gpu_pass pass = read_pass(batch, row);
    void *addresses[GPU_MAX_PLACES] = {0};
    struct gpu_tally tallies[GPU_MAX_TALLIES];
    read_tallies(batch, row, &pass, tallies, addresses);
    reach_places(batch->words + row->addresses_at, &pass, row->length, addresses);
    const struct gpu_piece piece = {&pass, row->first, row->length, .addresses = addresses};
    size_t reporting = gpu_count_reporting_blocks(row->blocks);
    size_t tile_length = GPU_TILE_BYTES / gpu_pass_value_bytes(&pass);
    struct gpu_findings findings[GPU_FEW_BLOCKS];
    memset(findings, 0, reporting * sizeof *findings);
    for (size_t offset = 0; offset < row->length; offset += tile_length)
        gpu_cpu_evaluate(&piece, offset, size_min(row->length - offset, tile_length),
                         &findings[offset / tile_length % reporting]);
    overrun_stores(&pass, row->length, addresses);
    if (!pass.check_count && !pass.reduction_count)
        return;
    union gpu_report *report =
        fake_reach(row->d_report, (1 + reporting * pass.reduction_count) * sizeof *report);
    for (size_t block = 0; block < reporting; block++) {
        for (size_t check = 0; check < pass.check_count; check++)
            report->failed_checks[check] |= findings[block].failed_checks >> check & 1;
        memcpy(report + 1 + block * pass.reduction_count, findings[block].totals,
               pass.reduction_count * sizeof *report);
    }
}

static cudaError_t begin_launch(void)
{
    cudaError_t result = fake_fault("cudaLaunchKernel");
    int slow_ms = fake_setting("FAKE_CUDA_SLOW_MS", 0);
    if (slow_ms) {
        fputs("fake CUDA: launch\n", stderr);
        usleep((useconds_t)slow_ms * 1000);
    }
    return result;
}

cudaError_t gpu_cuda_launch_batch(cudaStream_t stream, const struct gpu_batch *batch)
{
    fake_require(stream && batch->row_count > 0, "a launch has a stream and rows");
    fake_require(batch->row_count * GPU_ROW_WORDS + batch->word_count <= GPU_BATCH_WORDS &&
                     batch->thread_bytes <= GPU_THREAD_MEMORY_BYTES,
                 "a batch fits");
    fake_require(batch->columns <= GPU_FEW_BLOCKS || batch->row_count == 1,
                 "a row of many blocks is alone");
    cudaError_t result = begin_launch();
    for (const struct gpu_row *row = batch->rows; row < batch->rows + batch->row_count && !result;
         row++) {
        fake_require(row->blocks > 0 && row->blocks <= batch->columns, "the grid covers each row");
        run_row(batch, row);
    }
    return result;
}

static const struct gpu_cpu_crew ONE_CORE = {NULL, 1};

static cudaError_t measure(const struct gpu_routine *routine, struct gpu_cuda_queue queue,
                           struct gpu_needs *needs)
{
    fake_require(queue.stream && routine->length > 0, "a routine has a stream and elements");
    *needs = gpu_cpu_measure(routine, ONE_CORE);
    return cudaSuccess;
}

static cudaError_t launch(const struct gpu_routine *routine, size_t turn,
                          struct gpu_cuda_queue queue)
{
    fake_require(queue.stream && routine->d_output, "a turn has a stream and an output");
    cudaError_t result = begin_launch();
    if (!result)
        gpu_cpu_take_turn(routine, turn, ONE_CORE);
    return result;
}

const struct gpu_cuda_routine GPU_CUDA_SORT = {measure, launch};
const struct gpu_cuda_routine GPU_CUDA_SCAN = {measure, launch};
const struct gpu_cuda_routine GPU_CUDA_WINDOW = {measure, launch};
const struct gpu_cuda_routine GPU_CUDA_MATVEC = {measure, launch};
