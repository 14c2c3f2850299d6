/* Runs passes. It packs pieces into kernels' batches. Kernels read and write pinned host memory in
 * place, which for one pass beats copying. */
#include <string.h>

#include "gpu/cost.h"
#include "gpu/cpu/evaluate.h"
#include "gpu/cuda/check.h"
#include "gpu/cuda/routines/routines.h"
#include "gpu/cuda/stream.h"
#include "gpu/cuda/tally_layout.h"

enum {
    /* The host link is the limit, and this many blocks fill it. More would only lengthen the line
     * of reads that a small job's reads must join. */
    HOST_BLOCKS = GPU_FEW_BLOCKS,
    /* The host merges what each block finds. */
    REDUCING_HOST_BLOCKS = 16,
};
_Static_assert(GPU_SMALL_VECTOR_BYTES <= (size_t)GPU_FEW_BLOCKS * GPU_TILE_BYTES,
               "the small lane never needs the memory for merges, which a device has once");
_Static_assert(1 + GPU_FEW_BLOCKS * GPU_MAX_REDUCTIONS <= GPU_STREAM_REPORTS, "any one piece fits");
_Static_assert(GPU_ROW_WORDS + GPU_MAX_PLACES + GPU_MAX_CONSTANTS + GPU_MAX_STEPS +
                       GPU_MAX_TALLIES <=
                   GPU_BATCH_WORDS,
               "any one piece fits");

struct packer {
    struct gpu_stream *stream;
    size_t piece_count;               /* in the whole launch */
    const struct gpu_pass *last_pass; /* of the batch's last row */
    struct gpu_batch batch;
};

/* In whole waves, since a last one that is part empty takes as long as a full one. */
static size_t count_reducing_blocks(const struct gpu_stream *stream, const struct gpu_pass *pass)
{
    size_t wave =
        (size_t)stream->multiprocessor_count *
        (pass->has_row_steps ? GPU_ROW_BLOCKS_PER_MULTIPROCESSOR : GPU_BLOCKS_PER_MULTIPROCESSOR);
    return GPU_MAX_REDUCING_BLOCKS -
           (wave > 0 && wave < GPU_MAX_REDUCING_BLOCKS ? GPU_MAX_REDUCING_BLOCKS % wave : 0);
}

/* One wave, since each block adds a copy of every tally to the whole. */
static size_t count_tallying_blocks(const struct gpu_stream *stream, const struct gpu_pass *pass)
{
    struct gpu_tally_layout layouts[GPU_MAX_TALLIES];
    size_t resident = size_min(GPU_ROW_BLOCKS_PER_MULTIPROCESSOR,
                               GPU_MULTIPROCESSOR_BYTES / gpu_cuda_lay_out_tallies(pass, layouts));
    return size_min(size_max((size_t)stream->multiprocessor_count, 1) * resident,
                    GPU_MAX_REDUCING_BLOCKS);
}

static size_t count_blocks(const struct gpu_stream *stream, const struct gpu_piece *piece,
                           size_t piece_count)
{
    size_t tiles =
        size_divide_up(piece->length * gpu_pass_value_bytes(piece->pass), GPU_TILE_BYTES);
    if (piece->pass->tally_count && !piece->host_places)
        return size_min(tiles, count_tallying_blocks(stream, piece->pass));
    if (piece->pass->reduction_count)
        return size_min(tiles, piece->host_places ? REDUCING_HOST_BLOCKS
                                                  : count_reducing_blocks(stream, piece->pass));
    return piece->host_places ? size_min(tiles, size_divide_up(HOST_BLOCKS, piece_count)) : tiles;
}

static size_t count_reports(const struct gpu_stream *stream, const struct gpu_piece *piece)
{
    const struct gpu_pass *pass = piece->pass;
    if (!pass->reduction_count)
        return pass->check_count > 0;
    return 1 + gpu_count_reporting_blocks(count_blocks(stream, piece, 1)) * pass->reduction_count;
}

static cudaError_t map(const struct gpu_stream *stream, void *h_address, void **d_address)
{
    *d_address = h_address;
    return stream->takes_host_pointers ? cudaSuccess
                                       : cudaHostGetDevicePointer(d_address, h_address, 0);
}

static cudaError_t flush(struct packer *packer)
{
    struct gpu_batch *batch = &packer->batch;
    cudaError_t result =
        batch->row_count ? gpu_cuda_launch_batch(packer->stream->stream, batch) : cudaSuccess;
    batch->columns = batch->thread_bytes = batch->row_count = batch->word_count = 0;
    batch->has_row_steps = false;
    packer->last_pass = NULL;
    return result;
}

static uint16_t add_words(struct gpu_batch *batch, const void *words, size_t count)
{
    if (count > 0)
        memcpy(batch->words + batch->word_count, words, count * sizeof(union gpu_word));
    batch->word_count += count;
    return (uint16_t)(batch->word_count - count);
}

/* Returns the shared memory that each thread then needs. */
static size_t add_tallies(struct gpu_batch *batch, const struct gpu_pass *pass)
{
    if (!pass->tally_count)
        return gpu_pass_thread_bytes(pass);
    struct gpu_tally_layout layouts[GPU_MAX_TALLIES];
    size_t block_bytes = gpu_cuda_lay_out_tallies(pass, layouts);
    for (size_t number = pass->tally_count; number-- > 0;)
        add_words(batch, &layouts[number], 1);
    return size_divide_up(block_bytes, GPU_BLOCK_THREADS);
}

/* Every row gets as many blocks as the widest, so a wide one goes alone. */
static bool fits(const struct packer *packer, const struct gpu_pass *pass, size_t blocks)
{
    const struct gpu_batch *batch = &packer->batch;
    size_t words = pass->place_count +
                   (pass == packer->last_pass ? 0 : pass->constant_count + pass->step_count);
    if (batch->has_row_steps || pass->has_row_steps)
        return false;
    return (batch->row_count + 1) * GPU_ROW_WORDS + batch->word_count + words <= GPU_BATCH_WORDS &&
           size_max(blocks, batch->columns) <= GPU_FEW_BLOCKS;
}

static cudaError_t add_row(struct packer *packer, const struct gpu_piece *piece,
                           size_t first_report)
{
    const struct gpu_pass *pass = piece->pass;
    struct gpu_batch *batch = &packer->batch;
    size_t blocks = count_blocks(packer->stream, piece, packer->piece_count);
    cudaError_t result = fits(packer, pass, blocks) ? cudaSuccess : flush(packer);

    struct gpu_row *row = &batch->rows[batch->row_count++];
    bool repeats = pass == packer->last_pass;
    *row = (struct gpu_row){piece->first,
                            piece->length,
                            .blocks = (uint32_t)blocks,
                            .step_count = pass->step_count,
                            .slot_count = pass->slot_count,
                            .reduction_count = pass->reduction_count,
                            .tally_count = pass->tally_count,
                            .filter_count = pass->filter_count};
    row->constants_at =
        repeats ? row[-1].constants_at : add_words(batch, pass->constants, pass->constant_count);
    if (!repeats)
        batch->thread_bytes = size_max(batch->thread_bytes, add_tallies(batch, pass));
    row->steps_at = repeats ? row[-1].steps_at : add_words(batch, pass->steps, pass->step_count);
    row->addresses_at = add_words(batch, piece->addresses, pass->place_count);
    for (size_t number = 0; number < pass->place_count && !result; number++) {
        if (piece->host_places >> number & 1)
            result = map(packer->stream, piece->addresses[number],
                         &batch->words[row->addresses_at + number].d_address);
    }
    if (count_reports(packer->stream, piece) > 0 && !result) {
        union gpu_report *h_report = packer->stream->h_reports + first_report;
        memset(h_report, 0, sizeof *h_report);
        result = map(packer->stream, h_report, (void **)&row->d_report);
    }
    batch->columns = size_max(batch->columns, blocks);
    batch->has_row_steps = pass->has_row_steps;
    packer->last_pass = pass;
    return result;
}

/* Wide passes have a kernel of their own. */
static cudaError_t launch(struct gpu_stream *stream, const struct gpu_piece *pieces, size_t count)
{
    struct packer packer;
    packer.stream = stream;
    packer.piece_count = count;
    packer.batch.row_count = 0;
    cudaError_t result = flush(&packer);
    for (int is_wide = false; is_wide <= true && !result; is_wide++) {
        packer.batch.is_wide = is_wide;
        for (size_t index = 0, reports = 0; index < count && !result;
             reports += count_reports(stream, &pieces[index++])) {
            if (pieces[index].pass->is_wide == is_wide)
                result = add_row(&packer, &pieces[index], reports);
        }
        if (!result)
            result = flush(&packer);
    }
    return result;
}

/* It waits after a failed launch too, since earlier kernels may be running. This spins: sleeping on
 * an event would make large jobs a quarter slower. */
static enum gpu_status finish(struct gpu_stream *stream, cudaError_t launched,
                              struct gpu_error *error)
{
    cudaError_t finished = cudaStreamSynchronize(stream->stream);
    stream->may_be_running = false;
    return gpu_cuda_check(finished ? finished : launched,
                          finished ? "finish the kernel" : "launch the kernel", error);
}

static enum gpu_status finish_unless_chained(struct gpu_stream *stream, cudaError_t launched,
                                             struct gpu_error *error)
{
    stream->may_be_running = true;
    return stream->is_in_chain && !launched ? GPU_OK : finish(stream, launched, error);
}

void gpu_cuda_begin_chain(struct gpu_stream *stream)
{
    stream->is_in_chain = true;
}

enum gpu_status gpu_cuda_end_chain(struct gpu_stream *stream, struct gpu_error *error)
{
    stream->is_in_chain = false;
    return stream->may_be_running ? finish(stream, cudaSuccess, error) : GPU_OK;
}

static void read_report(const struct gpu_stream *stream, const struct gpu_piece *piece,
                        const union gpu_report *h_report)
{
    for (size_t check = 0; check < piece->pass->check_count; check++)
        piece->findings->failed_checks |= (uint32_t)h_report->failed_checks[check] << check;
    if (piece->pass->reduction_count)
        gpu_cpu_merge(piece->pass, &h_report[1].partial,
                      gpu_count_reporting_blocks(count_blocks(stream, piece, 1)), piece->findings);
}

enum gpu_status gpu_cuda_sweep(struct gpu_stream *stream, const struct gpu_piece *pieces,
                               size_t count, struct gpu_error *error)
{
    enum gpu_status status = GPU_OK;
    for (size_t first = 0, end = 0; first < count && !status; first = end) {
        size_t reports = 0;
        for (; end < count && reports + count_reports(stream, &pieces[end]) <= GPU_STREAM_REPORTS;
             end++)
            reports += count_reports(stream, &pieces[end]);
        if (reports && !stream->h_reports)
            status = gpu_cuda_check(cudaHostAlloc((void **)&stream->h_reports,
                                                  GPU_STREAM_REPORTS * sizeof(union gpu_report),
                                                  cudaHostAllocMapped),
                                    "pin host memory", error);
        if (!status)
            status = (reports ? finish : finish_unless_chained)(
                stream, launch(stream, pieces + first, end - first), error);
        for (size_t index = first, report = 0; reports && index < end && !status;
             report += count_reports(stream, &pieces[index++]))
            read_report(stream, &pieces[index], stream->h_reports + report);
    }
    return status;
}

static const struct gpu_cuda_routine *find_kernels(const struct gpu_routine *routine)
{
    switch (routine->operation) {
    case GPU_SORT:
    case GPU_ARGSORT:
        return &GPU_CUDA_SORT;
    case GPU_WINDOW:
        return &GPU_CUDA_WINDOW;
    case GPU_MATVEC:
        return &GPU_CUDA_MATVEC;
    default:
        return &GPU_CUDA_SCAN;
    }
}

static struct gpu_cuda_queue queue_of(const struct gpu_stream *stream)
{
    return (struct gpu_cuda_queue){stream->stream, stream->multiprocessor_count};
}

enum gpu_status gpu_cuda_measure(struct gpu_stream *stream, const struct gpu_routine *routine,
                                 struct gpu_needs *needs, struct gpu_error *error)
{
    return gpu_cuda_check(find_kernels(routine)->measure(routine, queue_of(stream), needs),
                          "prepare the kernel", error);
}

enum gpu_status gpu_cuda_take_turn(struct gpu_stream *stream, const struct gpu_routine *routine,
                                   size_t turn, struct gpu_error *error)
{
    return finish_unless_chained(
        stream, find_kernels(routine)->launch(routine, turn, queue_of(stream)), error);
}
