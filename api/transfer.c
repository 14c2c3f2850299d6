#include "api/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>

#include "base/file.h"

/* With its slack, it just fills eight segments. */
#define PIECE_BYTES (8 * GPU_SEGMENT_BYTES - 4 * KIB)
#define PART_BYTES MIB

/* The cores' work on one piece. */
struct file_work {
    struct api_elements_file file; /* at the piece */
    char *data;
    size_t bytes;
    atomic_int error;
};

static void continue_crc(const struct file_work *work)
{
    if (work->file.crc)
        *work->file.crc = libdeflate_crc32(*work->file.crc, work->data, work->bytes);
}

static void read_part(void *context, size_t part)
{
    struct file_work *work = context;
    size_t start = part * PART_BYTES;
    int error = base_file_read(work->file.fd, work->file.offset + start, work->data + start,
                               size_min(PART_BYTES, work->bytes - start));
    if (error)
        work->error = error;
}

static bool is_whole_blocks(const struct file_work *work)
{
    return ((uintptr_t)work->data | work->file.offset | work->bytes) % API_DISK_BLOCK_BYTES == 0;
}

/* Filling the page cache costs more than all else, for data that is on the device anyway. EINVAL if
 * the file system cannot do without it. */
static int write_past_cache(const struct file_work *work)
{
    if (!is_whole_blocks(work) || fcntl(work->file.fd, F_SETFL, O_DIRECT))
        return EINVAL;
    int error = base_file_write(work->file.fd, work->file.offset, work->data, work->bytes);
    fcntl(work->file.fd, F_SETFL, 0);
    return error;
}

/* One thread writes it all, since writers to one file would only wait for each other. */
static void write_or_check(void *context, size_t subtask)
{
    struct file_work *work = context;
    if (subtask > 0) {
        continue_crc(work);
        return;
    }
    work->error = write_past_cache(work);
    if (work->error != EINVAL)
        return;
    work->error = base_file_write(work->file.fd, work->file.offset, work->data, work->bytes);
    /* Only a hint. The sync at the end reports any failure. */
    sync_file_range(work->file.fd, (off_t)work->file.offset, (off_t)work->bytes,
                    SYNC_FILE_RANGE_WRITE);
}

static enum api_status share(struct api_transfer *transfer, struct file_work *work,
                             void (*run)(void *context, size_t subtask), size_t subtask_count)
{
    base_task_runner_share(
        transfer->helpers,
        (struct base_task){.run = run, .context = work, .subtask_count = subtask_count});
    transfer->file_error = work->error;
    return work->error ? API_DISK_ERROR : API_OK;
}

static size_t count_piece_bytes(const struct api_transfer *transfer, size_t start, size_t end)
{
    return size_min(transfer->piece_bytes, end - start);
}

/* For the piece in turn, which starts at that byte of its vector. It passes the turn on. */
static struct file_work take_turn(struct api_transfer *transfer, struct api_elements_file file,
                                  size_t start, size_t end)
{
    file.offset += start;
    transfer->turn ^= 1;
    return (struct file_work){file, transfer->pieces[!transfer->turn].buffer.data,
                              .bytes = count_piece_bytes(transfer, start, end)};
}

static enum api_status start_copy(struct api_transfer *transfer, struct api_transfer_piece *piece,
                                  struct gpu_place on_device, size_t bytes, bool is_to_device)
{
    struct gpu_place on_host = {.buffer = &piece->buffer};
    piece->places[GPU_RESULT_PLACE] = is_to_device ? on_device : on_host;
    piece->places[1] = is_to_device ? on_host : on_device;
    piece->work.job = (struct gpu_job){.places = piece->places, .demand = transfer->demand};
    gpu_job_set_copy(&piece->work.job, bytes);
    return api_device_work_start(&piece->work, transfer->service->engine,
                                 on_device.vector->heap->device, transfer->problem);
}

enum api_status api_transfer_init(struct api_transfer *transfer, size_t bytes)
{
    const struct api_memory *memory = &transfer->service->memory;
    bytes = size_min(size_min(PIECE_BYTES, memory->max_memory_bytes / 32), bytes);
    transfer->piece_bytes = size_round_up(size_max(bytes, 1), API_DISK_BLOCK_BYTES);
    enum api_status status = API_OK;
    for (size_t turn = 0; turn < 2 && !status; turn++)
        status = api_memory_take(memory, transfer->piece_bytes, 0, &transfer->pieces[turn].buffer,
                                 transfer->problem);
    return status;
}

enum api_status api_transfer_send(struct api_transfer *transfer, struct gpu_vector *vector,
                                  struct api_elements_file file)
{
    enum api_status status = API_OK;
    size_t end = gpu_vector_bytes(vector);
    for (size_t start = 0; start < end && !status; start += transfer->piece_bytes) {
        struct api_transfer_piece *piece = &transfer->pieces[transfer->turn];
        struct file_work work = take_turn(transfer, file, start, end);
        status = share(transfer, &work, read_part, size_divide_up(work.bytes, PART_BYTES));
        /* Only one job at a time may write to a vector, since the first takes its memory. */
        if (!status)
            status =
                api_device_work_finish(&transfer->pieces[transfer->turn].work, transfer->problem);
        if (!status)
            status = start_copy(transfer, piece, (struct gpu_place){NULL, vector, start},
                                work.bytes, true);
        if (!status)
            continue_crc(&work);
    }
    return status;
}

static enum api_status start_fetch(struct api_transfer *transfer, struct gpu_vector *vector,
                                   size_t start, size_t end)
{
    return start < end ? start_copy(transfer, &transfer->pieces[transfer->turn],
                                    (struct gpu_place){NULL, vector, start},
                                    count_piece_bytes(transfer, start, end), false)
                       : API_OK;
}

static enum api_status fetch(struct api_transfer *transfer, struct gpu_vector *vector, size_t start,
                             size_t end, struct api_elements_file file)
{
    enum api_status status = start_fetch(transfer, vector, start, end);
    for (; start < end && !status; start += transfer->piece_bytes) {
        struct api_transfer_piece *piece = &transfer->pieces[transfer->turn];
        struct file_work work = take_turn(transfer, file, start, end);
        status = api_device_work_finish(&piece->work, transfer->problem);
        if (!status)
            status = start_fetch(transfer, vector, start + transfer->piece_bytes, end);
        if (!status)
            status = share(transfer, &work, write_or_check, 2);
    }
    return status;
}

/* The first piece ends with a block of the file, so that the later ones are whole blocks. */
enum api_status api_transfer_fetch(struct api_transfer *transfer, struct gpu_vector *vector,
                                   size_t start, size_t end, struct api_elements_file file)
{
    size_t middle = end - start > transfer->piece_bytes
                        ? size_round_up(file.offset + start, API_DISK_BLOCK_BYTES) - file.offset
                        : start;
    enum api_status status = fetch(transfer, vector, start, middle, file);
    return status ? status : fetch(transfer, vector, middle, end, file);
}

enum api_status api_transfer_fini(struct api_transfer *transfer, enum api_status status)
{
    for (size_t turn = 0; turn < 2; turn++) {
        enum api_status outcome =
            api_device_work_finish(&transfer->pieces[turn].work, transfer->problem);
        if (outcome) {
            status = outcome;
            transfer->file_error = 0;
        }
        gpu_buffer_release(&transfer->pieces[turn].buffer);
    }
    return status;
}
