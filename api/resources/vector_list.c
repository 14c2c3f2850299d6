/* The list is printed straight into memory that counts against max-memory. A tree of jansson's
 * would take ten times as much. Names need no escaping. */
#include "api/resources/vector_list.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "api/formats/keeping.h"
#include "api/http/media.h"
#include "api/http/query.h"
#include "base/text.h"
#include "gpu/placement.h"

enum {
    BATCH_NAMES = 256, /* for each hold of the catalog's lock */
    SHORT_LIST_NAMES = 1024,
    LINE_BYTES = 320, /* the most that one print adds */
};

/* A text is cut one byte past the longest name, which changes no comparison with a name. */
struct listing {
    char prefix[GPU_MAX_NAME_BYTES + 2];
    char after[GPU_MAX_NAME_BYTES + 2];
    size_t limit;
};

enum api_status api_vector_list_begin(struct api_exchange *exchange)
{
    struct listing *listing = exchange->state = calloc(1, sizeof *listing);
    if (!listing)
        return api_fail_allocation(&exchange->problem);
    const char *prefix = api_query_find(&exchange->request, "prefix");
    const char *after = api_query_find(&exchange->request, "after");
    const char *limit = api_query_find(&exchange->request, "limit");
    TEXT_SET(listing->prefix, "%s", prefix ? prefix : "");
    TEXT_SET(listing->after, "%s", after ? after : "");
    listing->limit = SIZE_MAX;
    if (!limit || !limit[0])
        return API_OK;
    char *end = NULL;
    long long count = strtoll(limit, &end, 10);
    listing->limit = (size_t)count;
    if (*end || count < 1)
        return api_fail(&exchange->problem, API_INVALID_FIELD, "limit",
                        "limit cannot be \"%.40s\". Use a whole number in plain digits, from 1 up.",
                        limit);
    return API_OK;
}

static enum api_status make_room(struct api_exchange *exchange, size_t bytes)
{
    const struct api_memory *memory = &exchange->service->memory;
    struct gpu_buffer *buffer = &exchange->body.buffer;
    if (!buffer->data)
        return api_memory_take(memory, bytes, 0, buffer, &exchange->problem);
    if (bytes > memory->max_memory_bytes)
        return api_fail(&exchange->problem, API_JOB_TOO_LARGE, NULL,
                        "The list needs more than the %zu bytes that max-memory allows. Ask for it "
                        "in parts, with ?limit= and ?after=.",
                        memory->max_memory_bytes);
    struct gpu_error error;
    return api_check_gpu(gpu_buffer_grow(buffer,
                                         size_min(bytes + bytes / 8, memory->max_memory_bytes),
                                         memory->max_memory_bytes, &error),
                         &error, &exchange->problem);
}

/* Does nothing once the exchange has a problem. */
PRINTF_LIKE(2) static void print(struct api_exchange *exchange, const char *format, ...)
{
    struct api_body *text = &exchange->body;
    size_t needed_bytes = text->bytes + LINE_BYTES;
    if (exchange->problem.status ||
        (needed_bytes > text->buffer.bytes && make_room(exchange, needed_bytes)))
        return;
    va_list arguments;
    va_start(arguments, format);
    text->bytes +=
        (size_t)vsnprintf(text->buffer.data + text->bytes, LINE_BYTES, format, arguments);
    va_end(arguments);
}

static void print_device_field(struct api_exchange *exchange, int device)
{
    if (gpu_engine_is_cpu(exchange->service->engine))
        print(exchange, "      \"device\": null,\n");
    else
        print(exchange, "      \"device\": %d,\n", device);
}

static void print_memory(struct api_exchange *exchange)
{
    const struct gpu_engine *engine = exchange->service->engine;
    size_t used_bytes = 0;
    size_t allowed_bytes = 0;
    print(exchange, "  \"devices\": [");
    for (int device = 0; device < engine->worker_count; device++) {
        const struct gpu_heap *heap = gpu_engine_heap(engine, device);
        size_t used = heap->reserved_bytes;
        print(exchange, "%s\n    {\n", device ? "," : "");
        print_device_field(exchange, device);
        print(exchange, "      \"used_bytes\": %zu,\n      \"allowed_bytes\": %zu\n    }", used,
              heap->limit_bytes);
        used_bytes += used;
        allowed_bytes += heap->limit_bytes;
    }
    print(exchange, "\n  ],\n  \"used_bytes\": %zu,\n  \"allowed_bytes\": %zu,\n", used_bytes,
          allowed_bytes);
}

struct listed_vector {
    char name[GPU_MAX_NAME_BYTES + 1];
    bool is_condition;
    enum gpu_dtype dtype;
    size_t length;
    int device;
    enum gpu_column_kind kind;
    struct api_keeping keeping;
};

/* A copy, since a reference would keep a deleted vector's memory. */
static void copy_vector(void *batch, size_t index, struct gpu_entry *entry)
{
    struct gpu_vector *vector = gpu_vector_of(entry);
    struct listed_vector *listed = (struct listed_vector *)batch + index;
    *listed = (struct listed_vector){"",
                                     vector->is_condition,
                                     vector->dtype,
                                     vector->length,
                                     vector->heap->device,
                                     vector->kind,
                                     api_keeping_of_vector(vector)};
    memcpy(listed->name, entry->name, sizeof entry->name);
}

static void print_vector(struct api_exchange *exchange, const struct listed_vector *vector,
                         bool is_first)
{
    print(exchange,
          "%s\n    {\n      \"name\": \"%s\",\n      \"dtype\": \"%s\",\n      \"length\": %zu,\n",
          is_first ? "" : ",", vector->name, gpu_dtype_name(vector->dtype), vector->length);
    if (vector->kind != GPU_KIND_NUMBER)
        print(exchange, "      \"kind\": \"%s\",\n", GPU_COLUMN_KIND_NAMES[vector->kind]);
    print_device_field(exchange, vector->device);
    print(exchange, "      \"bytes\": %zu%s%s\n    }",
          vector->length * gpu_dtype_bytes(vector->dtype),
          vector->is_condition ? ",\n      \"condition\": true" : "",
          api_keeping_print(vector->keeping, "\n      ").text);
}

/* A name that stays while this runs is listed once, whatever happens to the others. */
static void print_vectors(struct api_exchange *exchange)
{
    struct listing *listing = exchange->state;
    struct gpu_catalog *catalog = exchange->service->engine->catalog;
    struct listed_vector batch[BATCH_NAMES];
    size_t total = 0;
    print(exchange, "  \"vectors\": [");
    for (size_t count = BATCH_NAMES; count == BATCH_NAMES && !exchange->problem.status;) {
        count = gpu_catalog_list(catalog, listing->prefix, listing->after,
                                 size_min(BATCH_NAMES, listing->limit - total), copy_vector, batch);
        for (size_t index = 0; index < count; index++)
            print_vector(exchange, &batch[index], total++ == 0);
        if (count > 0)
            TEXT_SET(listing->after, "%s", batch[count - 1].name);
    }
    print(exchange, "%s]", total ? "\n  " : "");
    if (total == listing->limit &&
        gpu_catalog_list(catalog, listing->prefix, listing->after, 1, NULL, NULL))
        print(exchange, ",\n  \"next\": \"%s\"", listing->after);
}

static enum api_status write_list(struct api_exchange *exchange)
{
    print(exchange, "{\n  \"instance\": \"%016" PRIx64 "\",\n", exchange->service->instance);
    print_memory(exchange);
    print_vectors(exchange);
    print(exchange, "\n}\n");
    if (exchange->problem.status)
        return exchange->problem.status;
    api_reply_add_header(&exchange->reply, "Content-Type", API_TYPE_JSON);
    api_reply_add_part(&exchange->reply, exchange->body.buffer.data, exchange->body.bytes);
    return API_OK;
}

enum api_status api_vector_list_answer(struct api_exchange *exchange)
{
    const struct api_service *service = exchange->service;
    const struct listing *listing = exchange->state;
    bool is_short =
        size_min(listing->limit, gpu_catalog_count(service->engine->catalog)) <= SHORT_LIST_NAMES;
    return api_exchange_delegate(exchange, is_short ? service->short_tasks : service->long_tasks,
                                 write_list);
}
