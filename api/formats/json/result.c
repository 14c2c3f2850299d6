/* A reply is a series of lists: each result's elements, and then each of its keys. Their elements
 * are numbered in one series of slots, which is cut into equal parts. An empty list takes a slot
 * too. A part writes the text around each list that begins or ends in it, so a short reply is one
 * part, however many results it has. */
#include "api/formats/json/result.h"

#include <stdlib.h>

#include "api/formats/json/charconv.h"
#include "api/formats/json/quote.h"

enum {
    PART_SLOTS = 8192, /* about what one thread prints at a time */
    MAX_PARTS = 512,   /* each block that is sent looks through them all */
    MAX_OPENING_BYTES = sizeof "{\"results\":{:{\"result\":[", /* without the name */
    MAX_CLOSING_BYTES = 128,
    MAX_ESCAPE_BYTES = 2, /* for an element, whose quotes are those of "Infinity" */
};

struct list {
    const struct gpu_result *result;
    const struct gpu_result_key *key; /* NULL for the result's own elements */
    enum gpu_dtype dtype;
    size_t length;
    const char *data;
};

struct writer {
    const struct api_json_content *content;
    struct api_json_result *text;
    size_t slots;
    size_t part_slots;
    struct list *end;
    struct list lists[GPU_MAX_RESULTS * (1 + GPU_MAX_KEYS)];
};

static size_t slots_of(const struct list *list)
{
    return size_max(list->length, 1);
}

static void init_writer(struct writer *writer, const struct api_json_content *content)
{
    writer->content = content;
    writer->end = writer->lists;
    for (size_t index = 0; index < content->count; index++) {
        const struct gpu_result *result = &content->results[index];
        if (!content->is_metadata)
            *writer->end++ =
                (struct list){result, NULL, result->dtype, result->length, result->data};
        for (const struct gpu_result_key *key = result->keys;
             key < result->keys + result->key_count; key++)
            *writer->end++ = (struct list){result, key, key->dtype, key->length, key->data};
    }
    writer->slots = 0;
    for (const struct list *list = writer->lists; list < writer->end; list++)
        writer->slots += slots_of(list);
    size_t parts = size_min(MAX_PARTS, size_divide_up(writer->slots, PART_SLOTS));
    writer->part_slots = parts ? size_divide_up(writer->slots, parts) : 1;
}

/* The most that the first `slots` can need, with their parts' scratch space. */
static size_t room_for(const struct writer *writer, size_t slots)
{
    size_t bytes = size_divide_up(slots, writer->part_slots) * API_FLOAT_TEXT_SCRATCH_BYTES;
    size_t escape_bytes = writer->content->is_metadata ? MAX_ESCAPE_BYTES : 0;
    for (const struct list *list = writer->lists; slots > 0 && list < writer->end; list++) {
        size_t taken = size_min(slots, slots_of(list));
        bytes += MAX_OPENING_BYTES + api_json_quote_max_bytes(list->result->name) +
                 taken * (api_charconv_max_bytes(list->dtype) + escape_bytes) +
                 (taken == slots_of(list) ? MAX_CLOSING_BYTES : 0);
        slots -= taken;
    }
    return bytes;
}

size_t api_json_results_bytes(const struct api_json_content *content)
{
    struct writer writer;
    init_writer(&writer, content);
    return room_for(&writer, writer.slots);
}

/* With a comma after it. */
static char *write_size(size_t size, char *out)
{
    return api_charconv_write(GPU_INT64, &(int64_t){(int64_t)size}, 1, out);
}

char *api_json_write_shape(const struct gpu_result *result, char *out)
{
    *out++ = '[';
    for (size_t number = 0; number < result->key_count; number++)
        out = write_size(result->keys[number].length - result->keys[number].is_edges, out);
    if (result->key_count == 0 && !result->is_scalar)
        out = write_size(result->length, out);
    return stpcpy(out - (out[-1] == ','), "]");
}

static bool ends_result(const struct list *list)
{
    return list->key ? list->key == &list->result->keys[list->result->key_count - 1]
                     : list->result->key_count == 0;
}

/* Makes the text fit to stand in a JSON string. Returns its new end. */
static char *escape(const char *begin, char *end)
{
    size_t count = 0;
    for (const char *at = begin; at < end; at++)
        count += *at == '"' || *at == '\\';
    for (char *from = end, *to = end + count; to > from;) {
        *--to = *--from;
        if (*to == '"' || *to == '\\')
            *--to = '\\';
    }
    return end + count;
}

static char *write_result_opening(const struct writer *writer, const struct list *list, char *out)
{
    const struct gpu_result *result = list->result;
    bool is_first = list == writer->lists;
    if (writer->content->is_metadata) {
        out = stpcpy(out, is_first ? "{" : ",");
        return stpcpy(api_json_quote(api_json_tensor_name(result), out), ":\"");
    }
    if (result->name[0]) {
        out = stpcpy(out, is_first ? "{\"results\":{" : ",");
        out = stpcpy(api_json_quote(result->name, out), ":");
    }
    return stpcpy(out, "{\"result\":");
}

static char *write_result_closing(const struct writer *writer, const struct list *list, char *out)
{
    const struct api_json_content *content = writer->content;
    bool is_last = list == writer->end - 1;
    if (content->is_metadata)
        return stpcpy(out, is_last ? "\"}" : "\"");
    if (list->result->key_count > 1)
        out = api_json_write_shape(list->result, stpcpy(out, ",\"shape\":"));
    if (!is_last)
        return stpcpy(out, "}");
    out = stpcpy(out, list->result->name[0] ? "}},\"backend\":\"" : ",\"backend\":\"");
    out = stpcpy(stpcpy(out, content->backend), "\",\"device\":");
    return mempcpy(stpcpy(out, content->device), "}\n", 2);
}

static char *write_list_opening(const struct list *list, char *out)
{
    if (!list->key)
        return stpcpy(out, list->result->is_scalar ? "" : "[");
    out = stpcpy(out, list->key == list->result->keys ? "[" : ",");
    return stpcpy(out, list->key->is_edges ? "{\"edges\":[" : "{\"values\":[");
}

static char *write_list_closing(const struct list *list, char *out)
{
    out -= list->length > 0; /* the last comma */
    if (list->key)
        return stpcpy(out, ends_result(list) ? "]}]" : "]}");
    out = stpcpy(out, list->result->is_scalar ? ",\"dtype\":\"" : "],\"dtype\":\"");
    out = stpcpy(stpcpy(out, gpu_dtype_name(list->dtype)), "\",\"length\":");
    out = write_size(list->length, out);
    return ends_result(list) ? out - 1 : stpcpy(out, "\"keys\":");
}

static char *write_slots(const struct writer *writer, const struct list *list, size_t first,
                         size_t count, char *out)
{
    bool is_end = first + count == slots_of(list);
    if (first == 0 && (list == writer->lists || ends_result(list - 1)))
        out = write_result_opening(writer, list, out);
    const char *begin = out;
    if (first == 0)
        out = write_list_opening(list, out);
    if (list->length > 0)
        out = api_charconv_write(list->dtype, list->data + first * gpu_dtype_bytes(list->dtype),
                                 count, out);
    if (is_end)
        out = write_list_closing(list, out);
    if (writer->content->is_metadata)
        out = escape(begin, out);
    return is_end && ends_result(list) ? write_result_closing(writer, list, out) : out;
}

static void write_part(void *context, size_t part)
{
    const struct writer *writer = context;
    const struct list *list = writer->lists;
    size_t first = part * writer->part_slots;
    char *begin = writer->text->buffer.data + room_for(writer, first);
    char *out = begin;
    for (; first >= slots_of(list); list++)
        first -= slots_of(list);
    for (size_t left = writer->part_slots; left > 0 && list < writer->end; list++, first = 0) {
        size_t taken = size_min(left, slots_of(list) - first);
        out = write_slots(writer, list, first, taken, out);
        left -= taken;
    }
    writer->text->parts[part] = (struct iovec){begin, (size_t)(out - begin)};
}

enum api_status api_json_results_init(struct api_json_result *text,
                                      const struct api_json_content *content, size_t held_bytes,
                                      const struct api_codec *codec, struct api_problem *problem)
{
    struct writer writer;
    init_writer(&writer, content);
    writer.text = text;
    if (writer.slots == 0)
        return API_OK;
    enum api_status status = api_memory_take(codec->memory, room_for(&writer, writer.slots),
                                             held_bytes, &text->buffer, problem);
    if (status)
        return status;
    text->part_count = size_divide_up(writer.slots, writer.part_slots);
    text->parts = calloc(text->part_count, sizeof *text->parts);
    if (!text->parts)
        return api_fail_allocation(problem);
    base_task_runner_share(codec->runner, (struct base_task){.run = write_part,
                                                             .context = &writer,
                                                             .subtask_count = text->part_count});
    return API_OK;
}

static struct gpu_result describe(const struct api_operands *vector)
{
    return (struct gpu_result){.name = "",
                               .dtype = vector->dtype,
                               .is_scalar = vector->is_scalar,
                               .length = vector->length};
}

size_t api_json_result_bytes(const struct api_operands *vector)
{
    struct gpu_result result = describe(vector);
    return api_json_results_bytes(&(struct api_json_content){.results = &result, .count = 1});
}

enum api_status api_json_result_init(struct api_json_result *text,
                                     const struct api_operands *vector, const char *backend,
                                     const char *device, const struct api_codec *codec,
                                     struct api_problem *problem)
{
    struct gpu_result result = describe(vector);
    result.data = vector->buffer.data + vector->a_offset;
    return api_json_results_init(text,
                                 &(struct api_json_content){&result, 1, backend, device, false},
                                 vector->buffer.bytes, codec, problem);
}

void api_json_result_fini(struct api_json_result *text)
{
    gpu_buffer_release(&text->buffer);
    free(text->parts);
}
