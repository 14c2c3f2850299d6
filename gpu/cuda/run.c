/* Packs pieces into kernels' tables. Kernels read and write pinned host memory in place, which for
 * one pass beats copying. */
#include <string.h>

#include "gpu/cpu/evaluate.h"
#include "gpu/cuda/check.h"
#include "gpu/cuda/stream.h"

enum {
    /* The host link is the limit, and this many blocks fill it. More would only lengthen the line
     * of reads that a small job's reads must join. */
    HOST_BLOCKS = 48,
    /* The host merges what each block finds. */
    REDUCING_HOST_BLOCKS = 16,
    REDUCING_BLOCKS = 4096,
};
_Static_assert(REDUCING_BLOCKS *GPU_MAX_REDUCTIONS <= GPU_STREAM_PARTIALS, "any one piece fits");
_Static_assert(GPU_ROW_WORDS + GPU_MAX_PLACES + GPU_MAX_CONSTANTS + GPU_MAX_STEPS <=
                   GPU_TABLE_WORDS,
               "any one piece fits");

struct packer {
    struct gpu_stream *stream;
    size_t piece_count;               /* in the whole launch */
    const struct gpu_pass *last_pass; /* of the table's last row */
    struct gpu_table table;
};

static size_t count_blocks(const struct gpu_piece *piece, size_t piece_count)
{
    size_t tiles = size_divide_up(piece->length * gpu_dtype_bytes(piece->dtype), GPU_TILE_BYTES);
    if (piece->pass->reduction_count)
        return size_min(tiles, piece->host_places ? REDUCING_HOST_BLOCKS : REDUCING_BLOCKS);
    return piece->host_places ? size_min(tiles, size_divide_up(HOST_BLOCKS, piece_count)) : tiles;
}

static size_t count_partials(const struct gpu_piece *piece)
{
    return piece->pass->reduction_count ? count_blocks(piece, 1) * piece->pass->reduction_count : 0;
}

static cudaError_t map(const struct gpu_stream *stream, void *h_address, void **d_address)
{
    *d_address = h_address;
    return stream->takes_host_pointers ? cudaSuccess
                                       : cudaHostGetDevicePointer(d_address, h_address, 0);
}

static cudaError_t flush(struct packer *packer)
{
    struct gpu_table *table = &packer->table;
    cudaError_t result =
        table->row_count ? gpu_cuda_launch_table(packer->stream->stream, table) : cudaSuccess;
    table->columns = table->thread_bytes = table->row_count = table->word_count = 0;
    packer->last_pass = NULL;
    return result;
}

static uint16_t add_words(struct gpu_table *table, const void *words, size_t count)
{
    memcpy(table->words + table->word_count, words, count * sizeof(union gpu_word));
    table->word_count += count;
    return (uint16_t)(table->word_count - count);
}

/* Every row gets as many blocks as the widest, so a wide one goes alone. */
static bool fits(const struct packer *packer, const struct gpu_pass *pass, size_t blocks)
{
    const struct gpu_table *table = &packer->table;
    size_t words = gpu_pass_place_count(pass) +
                   (pass == packer->last_pass ? 0 : pass->constant_count + pass->step_count);
    return (table->row_count + 1) * GPU_ROW_WORDS + table->word_count + words <= GPU_TABLE_WORDS &&
           size_max(blocks, table->columns) <= HOST_BLOCKS;
}

static cudaError_t add_row(struct packer *packer, const struct gpu_piece *piece,
                           size_t first_partial)
{
    const struct gpu_pass *pass = piece->pass;
    struct gpu_table *table = &packer->table;
    size_t blocks = count_blocks(piece, packer->piece_count);
    cudaError_t result = fits(packer, pass, blocks) ? cudaSuccess : flush(packer);

    struct gpu_row *row = &table->rows[table->row_count++];
    bool repeats = pass == packer->last_pass;
    *row = (struct gpu_row){piece->first,
                            piece->length,
                            .blocks = (uint32_t)blocks,
                            .step_count = pass->step_count,
                            .slot_count = pass->slot_count,
                            .reduction_count = pass->reduction_count};
    row->constants_at =
        repeats ? row[-1].constants_at : add_words(table, pass->constants, pass->constant_count);
    row->steps_at = repeats ? row[-1].steps_at : add_words(table, pass->steps, pass->step_count);
    row->addresses_at = add_words(table, piece->addresses, gpu_pass_place_count(pass));
    for (size_t number = 0; number < gpu_pass_place_count(pass) && !result; number++) {
        if (piece->host_places >> number & 1)
            result = map(packer->stream, piece->addresses[number],
                         &table->words[row->addresses_at + number].d_address);
    }
    if (pass->reduction_count && !result)
        result = map(packer->stream, packer->stream->h_partials + first_partial,
                     (void **)&row->d_partials);
    table->columns = size_max(table->columns, blocks);
    table->thread_bytes = size_max(table->thread_bytes, gpu_pass_thread_bytes(pass));
    packer->last_pass = pass;
    return result;
}

/* A kernel has one dtype. */
static cudaError_t launch(struct gpu_stream *stream, const struct gpu_piece *pieces, size_t count)
{
    struct packer packer;
    packer.stream = stream;
    packer.piece_count = count;
    packer.table.row_count = 0;
    cudaError_t result = flush(&packer);
    for (enum gpu_dtype dtype = 0; dtype < GPU_DTYPE_COUNT && !result; dtype++) {
        packer.table.dtype = dtype;
        for (size_t index = 0, partials = 0; index < count && !result;
             partials += count_partials(&pieces[index++])) {
            if (pieces[index].dtype == dtype)
                result = add_row(&packer, &pieces[index], partials);
        }
        if (!result)
            result = flush(&packer);
    }
    return result;
}

static enum gpu_status run_together(struct gpu_stream *stream, const struct gpu_piece *pieces,
                                    size_t count, struct gpu_error *error)
{
    cudaError_t launched = launch(stream, pieces, count);
    /* Also after a failure, since earlier kernels may be running. This spins: sleeping on an event
     * would make large jobs a quarter slower. */
    cudaError_t finished = cudaStreamSynchronize(stream->stream);
    if (launched || finished)
        return gpu_cuda_check(finished ? finished : launched,
                              finished ? "finish the kernel" : "launch the kernel", error);
    for (size_t index = 0, partials = 0; index < count;
         partials += count_partials(&pieces[index++])) {
        if (pieces[index].pass->reduction_count)
            gpu_cpu_merge(&pieces[index], stream->h_partials + partials,
                          count_blocks(&pieces[index], 1));
    }
    return GPU_OK;
}

enum gpu_status gpu_cuda_run(struct gpu_stream *stream, const struct gpu_piece *pieces,
                             size_t count, struct gpu_error *error)
{
    enum gpu_status status = GPU_OK;
    for (size_t first = 0, end = 0; first < count && !status; first = end) {
        size_t partials = 0;
        for (; end < count && partials + count_partials(&pieces[end]) <= GPU_STREAM_PARTIALS; end++)
            partials += count_partials(&pieces[end]);
        if (partials && !stream->h_partials)
            status = gpu_cuda_check(cudaHostAlloc((void **)&stream->h_partials,
                                                  GPU_STREAM_PARTIALS * sizeof(struct gpu_partial),
                                                  cudaHostAllocMapped),
                                    "pin host memory", error);
        if (!status)
            status = run_together(stream, pieces + first, end - first, error);
    }
    return status;
}
