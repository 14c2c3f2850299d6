#include "api/transfer.h"

#include <fcntl.h>
#include <zlib.h>

#include "base/file.h"

/* With its slack, it just fills eight segments. */
#define PIECE_BYTES (8 * GPU_SEGMENT_BYTES - 4 * KIB)
#define PART_BYTES MIB

/* The cores' work on one piece, which they share in parts. */
struct file_work {
    struct api_elements_file file; /* at the piece */
    char *data;
    size_t bytes;
    atomic_int error;
    uint32_t crcs[PIECE_BYTES / PART_BYTES + 1];
};

static size_t count_part_bytes(const struct file_work *work, size_t part)
{
    return size_min(PART_BYTES, work->bytes - part * PART_BYTES);
}

static void check_part(struct file_work *work, size_t part)
{
    if (work->file.crc)
        work->crcs[part] = (uint32_t)crc32_z(0, (const Bytef *)work->data + part * PART_BYTES,
                                             count_part_bytes(work, part));
}

static void read_part(void *context, size_t part)
{
    struct file_work *work = context;
    int error = base_file_read(work->file.fd, work->file.offset + part * PART_BYTES,
                               work->data + part * PART_BYTES, count_part_bytes(work, part));
    if (error)
        work->error = error;
    else
        check_part(work, part);
}

/* One thread writes it all, since writers to one file would only wait for each other. */
static void write_or_check_part(void *context, size_t subtask)
{
    struct file_work *work = context;
    if (subtask > 0) {
        check_part(work, subtask - 1);
        return;
    }
    work->error = base_file_write(work->file.fd, work->file.offset, work->data, work->bytes);
    /* Only a hint. The sync at the end reports any failure. */
    sync_file_range(work->file.fd, (off_t)work->file.offset, (off_t)work->bytes,
                    SYNC_FILE_RANGE_WRITE);
}

/* `start` is the piece's place among the vector's bytes. */
static enum api_status work_on_file(struct api_transfer *transfer, struct file_work work,
                                    size_t start, bool writes)
{
    size_t parts = size_divide_up(work.bytes, PART_BYTES);
    work.file.offset += start;
    base_task_runner_share(transfer->helpers,
                           (struct base_task){.run = writes ? write_or_check_part : read_part,
                                              .context = &work,
                                              .subtask_count = parts + writes});
    for (size_t part = 0; work.file.crc && part < parts; part++)
        *work.file.crc = (uint32_t)crc32_combine(*work.file.crc, work.crcs[part],
                                                 (z_off_t)count_part_bytes(&work, part));
    transfer->file_error = work.error;
    return work.error ? API_DISK_ERROR : API_OK;
}

static size_t count_piece_bytes(const struct api_transfer *transfer, size_t start, size_t end)
{
    return size_min(transfer->piece_bytes, end - start);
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
    transfer->piece_bytes = size_round_up(size_max(bytes, 1), 4 * KIB);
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
        size_t bytes = count_piece_bytes(transfer, start, end);
        transfer->turn ^= 1;
        status = work_on_file(
            transfer, (struct file_work){file, piece->buffer.data, .bytes = bytes}, start, false);
        /* Only one job at a time may write to a vector, since the first takes its memory. */
        if (!status)
            status =
                api_device_work_finish(&transfer->pieces[transfer->turn].work, transfer->problem);
        if (!status)
            status =
                start_copy(transfer, piece, (struct gpu_place){NULL, vector, start}, bytes, true);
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

enum api_status api_transfer_fetch(struct api_transfer *transfer, struct gpu_vector *vector,
                                   size_t start, size_t end, struct api_elements_file file)
{
    enum api_status status = start_fetch(transfer, vector, start, end);
    for (; start < end && !status; start += transfer->piece_bytes) {
        struct api_transfer_piece *piece = &transfer->pieces[transfer->turn];
        transfer->turn ^= 1;
        status = api_device_work_finish(&piece->work, transfer->problem);
        if (!status)
            status = start_fetch(transfer, vector, start + transfer->piece_bytes, end);
        if (!status)
            status =
                work_on_file(transfer,
                             (struct file_work){file, piece->buffer.data,
                                                .bytes = count_piece_bytes(transfer, start, end)},
                             start, true);
    }
    return status;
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
