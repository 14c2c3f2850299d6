/* What a file will need is not known beforehand. So the importer first gets a share that leaves
 * room for other work. If that is too little, it runs again alone, with nearly all that is free. */
#include "api/tables/importer.h"

#include <sys/stat.h>
#include <unistd.h>

#include "api/tables/process.h"

#define LEAST_SHARE_BYTES (8 * MIB) /* with less, it might not even start */
#define FIRST_SHARE_BYTES (256 * MIB)

enum {
    FIRST_SHARE_PER_BYTE = 32, /* of the input; compressed tables seldom grow by more */
    SPARED_FRACTION = 32,      /* of max-memory, for small jobs */
};

bool api_importer_is_there(const struct api_service *service)
{
    return access(service->table_workers.importer_path, X_OK) == 0;
}

enum api_status api_importer_check(struct api_exchange *exchange)
{
    if (api_importer_is_there(exchange->service))
        return API_OK;
    return api_fail(&exchange->problem, API_UNSUPPORTED_MEDIA_TYPE, NULL,
                    "This gpuserve cannot read or write the files of tables, because "
                    "" API_IMPORTER_NAME " is not beside it. It was built without Apache Arrow, "
                    "which scripts/serve fetches, or was copied alone.");
}

static size_t count_held_bytes(const struct api_importer_call *call)
{
    return call->input->bytes + (call->columns ? call->columns->bytes : 0);
}

static json_int_t read_refusal_status(const struct api_importer_call *call)
{
    return json_integer_value(json_object_get(json_object_get(call->reply, "error"), "status"));
}

static bool lacked_memory(const struct api_importer_call *call)
{
    return !call->reply || read_refusal_status(call) == 413;
}

static size_t choose_share(const struct api_memory *memory, const struct api_importer_call *call,
                           bool is_alone)
{
    size_t free_bytes = memory->max_memory_bytes - gpu_pool_taken_bytes(memory->pool);
    if (is_alone)
        return free_bytes - size_min(free_bytes, memory->max_memory_bytes / SPARED_FRACTION);
    return size_min(free_bytes / 2,
                    FIRST_SHARE_BYTES + FIRST_SHARE_PER_BYTE * count_held_bytes(call));
}

/* The output counts as the whole share until its size is known. */
static enum api_status run_with_share(struct api_exchange *exchange, struct api_importer_call *call,
                                      size_t share_bytes)
{
    const struct api_memory *memory = &exchange->service->memory;
    struct gpu_error error;
    enum api_status status =
        api_memory_file_create(exchange->service, &call->output, &exchange->problem);
    if (status || share_bytes < LEAST_SHARE_BYTES ||
        gpu_pool_count(memory->pool, share_bytes, &error))
        return status;
    struct api_memory_file *output = call->output;
    json_object_set_new(call->request, "memory_bytes", json_integer((json_int_t)share_bytes));
    status = api_importer_process_run(exchange, call->command, call->request,
                                      (int[]){call->input->fd,
                                              call->columns ? call->columns->fd : output->fd,
                                              call->columns ? output->fd : -1},
                                      &call->reply);
    struct stat facts;
    if (fstat(output->fd, &facts) == 0)
        output->bytes = size_min((size_t)facts.st_size, share_bytes);
    gpu_pool_uncount(memory->pool, share_bytes - output->bytes);
    return status;
}

static enum api_status attempt(struct api_exchange *exchange, struct api_importer_call *call,
                               bool is_alone, size_t *share_bytes)
{
    pthread_rwlock_t *lock = &exchange->service->table_workers.memory_lock;
    json_decref(call->reply);
    call->reply = NULL;
    (is_alone ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(lock);
    *share_bytes = choose_share(&exchange->service->memory, call, is_alone);
    enum api_status status = run_with_share(exchange, call, *share_bytes);
    if (lacked_memory(call) || read_refusal_status(call)) {
        api_memory_file_destroy(call->output);
        call->output = NULL;
    }
    pthread_rwlock_unlock(lock);
    return status;
}

static enum api_status pass_on_refusal(const struct api_importer_call *call,
                                       struct api_problem *problem)
{
    const json_t *refusal = json_object_get(call->reply, "error");
    const char *detail = json_string_value(json_object_get(refusal, "detail"));
    json_int_t http_status = read_refusal_status(call);
    enum api_status status = http_status == 400   ? API_INVALID_FILE
                             : http_status == 415 ? API_UNSUPPORTED_MEDIA_TYPE
                                                  : API_UNUSABLE_FILE;
    api_fail(problem, status, json_string_value(json_object_get(refusal, "field")), "%s",
             detail ? detail : "The file cannot be read.");
    problem->line = (size_t)json_integer_value(json_object_get(refusal, "line"));
    return status;
}

enum api_status api_importer_run(struct api_exchange *exchange, struct api_importer_call *call)
{
    const struct api_memory *memory = &exchange->service->memory;
    size_t share_bytes = 0;
    enum api_status status = attempt(exchange, call, false, &share_bytes);
    if (!status && lacked_memory(call))
        status = attempt(exchange, call, true, &share_bytes);
    if (status || !lacked_memory(call))
        return status || call->output ? status : pass_on_refusal(call, &exchange->problem);

    size_t had_bytes = share_bytes + count_held_bytes(call);
    bool was_outrun = !call->reply && share_bytes >= LEAST_SHARE_BYTES;
    if (was_outrun || had_bytes < memory->max_memory_bytes / 8 * 7)
        return api_fail(&exchange->problem, API_OUT_OF_MEMORY, NULL,
                        "Jobs in flight left %zu of the %zu bytes that max-memory allows, and the "
                        "table needs more. Try again shortly.",
                        had_bytes, memory->max_memory_bytes);
    return api_fail(&exchange->problem, API_JOB_TOO_LARGE, NULL,
                    "The file and its table need more than the %zu bytes that max-memory allows. "
                    "%s, or start gpuserve with a larger --max-memory.",
                    memory->max_memory_bytes, call->advice);
}
