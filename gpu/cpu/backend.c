/* The back end that works on the host's own cores and memory. */
#include "gpu/backend.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/task_runner.h"
#include "gpu/cpu/evaluate.h"
#include "gpu/cpu/routines/routines.h"

#define HUGE_PAGE_BYTES (2 * MIB)
#define LARGE_BYTES (2 * HUGE_PAGE_BYTES)

enum {
    CHUNK_LENGTH = GPU_CUT_LENGTH, /* its findings are merged in order, whichever core made them */
    CHUNKS_AT_ONCE = 2048,
    SPARES = 4,
    TURNS_PER_CORE = 4, /* so that a core that is held up delays the rest little */
};

struct cpu_stream {
    struct base_task_runner *helpers; /* NULL for a single core */
    size_t cores;

    void *spares[SPARES]; /* large blocks that were freed, since fresh pages cost more than the
                             arithmetic */

    /* The stretch in hand. */
    const struct gpu_piece *piece;
    size_t offset;
    size_t end;
    size_t chunks_per_turn;
    struct gpu_findings findings[CHUNKS_AT_ONCE];
};

static enum gpu_status open_stream(const struct gpu_stream_options *options,
                                   struct gpu_stream **opened, struct gpu_error *error)
{
    struct cpu_stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return gpu_fail_allocation(error);
    stream->cores = options->is_urgent ? 1 : options->cores;
    stream->helpers = stream->cores > 1 ? base_task_runner_create(stream->cores - 1) : NULL;
    *opened = (struct gpu_stream *)stream;
    return GPU_OK;
}

static void free_spares(struct cpu_stream *stream)
{
    for (size_t index = 0; index < SPARES; index++) {
        free(stream->spares[index]);
        stream->spares[index] = NULL;
    }
}

static void close_stream(struct gpu_stream *stream)
{
    free_spares((struct cpu_stream *)stream);
    base_task_runner_destroy(((struct cpu_stream *)stream)->helpers);
    free(stream);
}

/* With none that fits, the spares go, so that they never lie beside a new large block. */
static void *take_spare(struct cpu_stream *stream, size_t bytes)
{
    for (size_t index = 0; index < SPARES; index++) {
        void *spare = stream->spares[index];
        size_t room = spare ? malloc_usable_size(spare) : 0;
        if (room >= bytes && room - bytes <= 2 * HUGE_PAGE_BYTES) {
            stream->spares[index] = NULL;
            return spare;
        }
    }
    free_spares(stream);
    return NULL;
}

static enum gpu_status allocate(struct gpu_stream *stream, size_t bytes, void **d_data,
                                struct gpu_error *error)
{
    bool is_large = bytes >= LARGE_BYTES;
    *d_data = is_large ? take_spare((struct cpu_stream *)stream, bytes) : NULL;
    if (*d_data)
        return GPU_OK;
    if (posix_memalign(d_data, is_large ? HUGE_PAGE_BYTES : GPU_ALIGNMENT_BYTES, bytes))
        return gpu_fail(error, GPU_VECTOR_MEMORY_FULL,
                        "The system refused the %zu bytes that the vector needs. Delete other "
                        "vectors.",
                        bytes);
    if (is_large)
        madvise(*d_data, bytes - bytes % HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    return GPU_OK;
}

static void free_data(struct gpu_stream *stream, void *d_data)
{
    void **spares = ((struct cpu_stream *)stream)->spares;
    for (size_t index = 0; index < SPARES && malloc_usable_size(d_data) >= LARGE_BYTES; index++) {
        if (!spares[index]) {
            spares[index] = d_data;
            return;
        }
    }
    free(d_data);
}

static void trim(struct gpu_stream *stream, size_t keep_bytes)
{
    (void)keep_bytes;
    free_spares((struct cpu_stream *)stream);
    malloc_trim(0);
}

/* Any of the stream's threads. */
static void sweep_chunks(void *context, size_t turn)
{
    struct cpu_stream *stream = context;
    for (size_t chunk = turn * stream->chunks_per_turn;
         chunk < (turn + 1) * stream->chunks_per_turn; chunk++) {
        size_t offset = stream->offset + chunk * CHUNK_LENGTH;
        if (offset >= stream->end)
            return;
        struct gpu_findings *findings = stream->piece->findings ? &stream->findings[chunk] : NULL;
        if (findings)
            *findings = (struct gpu_findings){0};
        gpu_cpu_evaluate(stream->piece, offset, size_min(CHUNK_LENGTH, stream->end - offset),
                         findings);
    }
}

static void sweep_piece(struct cpu_stream *stream, const struct gpu_piece *piece)
{
    stream->piece = piece;
    for (stream->offset = 0; stream->offset < piece->length; stream->offset = stream->end) {
        stream->end =
            size_min(piece->length, stream->offset + (size_t)CHUNKS_AT_ONCE * CHUNK_LENGTH);
        size_t chunks = size_divide_up(stream->end - stream->offset, CHUNK_LENGTH);
        stream->chunks_per_turn = size_divide_up(chunks, TURNS_PER_CORE * stream->cores);
        base_task_runner_share(
            stream->helpers,
            (struct base_task){.run = sweep_chunks,
                               .context = stream,
                               .subtask_count = size_divide_up(chunks, stream->chunks_per_turn)});
        for (size_t chunk = 0; piece->findings && chunk < chunks; chunk++) {
            piece->findings->failed_checks |= stream->findings[chunk].failed_checks;
            gpu_cpu_merge(piece->pass, stream->findings[chunk].totals, 1, piece->findings);
        }
    }
}

static enum gpu_status sweep(struct gpu_stream *stream, const struct gpu_piece *pieces,
                             size_t count, struct gpu_error *error)
{
    (void)error;
    for (size_t index = 0; index < count; index++)
        sweep_piece((struct cpu_stream *)stream, &pieces[index]);
    return GPU_OK;
}

static enum gpu_status clear(struct gpu_stream *stream, void *d_data, size_t bytes,
                             struct gpu_error *error)
{
    (void)stream;
    (void)error;
    memset(d_data, 0, bytes);
    return GPU_OK;
}

static struct gpu_cpu_crew crew_of(const struct gpu_stream *stream)
{
    const struct cpu_stream *own = (const struct cpu_stream *)stream;
    return (struct gpu_cpu_crew){own->helpers, size_max(own->cores, 1)};
}

static enum gpu_status measure(struct gpu_stream *stream, const struct gpu_routine *routine,
                               struct gpu_needs *needs, struct gpu_error *error)
{
    (void)error;
    *needs = gpu_cpu_measure(routine, crew_of(stream));
    return GPU_OK;
}

static enum gpu_status take_turn(struct gpu_stream *stream, const struct gpu_routine *routine,
                                 size_t turn, struct gpu_error *error)
{
    (void)error;
    gpu_cpu_take_turn(routine, turn, crew_of(stream));
    return GPU_OK;
}

const struct gpu_backend GPU_CPU_BACKEND = {
    .name = "cpu",
    .launch_work = (size_t)1 << 22,
    .open = open_stream,
    .close = close_stream,
    .trim = trim,
    .allocate = allocate,
    .clear = clear,
    .free = free_data,
    .sweep = sweep,
    .take_turn = take_turn,
    .measure = measure,
};
