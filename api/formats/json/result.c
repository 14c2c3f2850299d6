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
    MAX_OPENING_BYTES =
        sizeof "{\"results\":{:{\"result\":[" API_LABELS_SUFFIX, /* without the name */
    MAX_CLOSING_BYTES = 128,
    MAX_ESCAPE_BYTES = 2, /* for an element, whose quotes are those of "Infinity" */
};

struct list {
    const struct gpu_result *result;
    const struct gpu_result_key *key; /* NULL for the result's own elements */
    enum gpu_dtype dtype;
    size_t length;
    const char *data;
    const struct gpu_labels *labels; /* that its elements are codes into, or NULL */
    bool is_all_labels;              /* of a category in metadata; it then has no data */
};

struct writer {
    const struct api_json_content *content;
    struct api_json_result *text;
    size_t slots;
    size_t part_slots;
    size_t part_count;
    size_t starts[MAX_PARTS + 1]; /* of each part's room, and the end of the last */
    struct list *end;
    struct list lists[GPU_MAX_RESULTS * (1 + GPU_MAX_KEYS)];
};

static size_t slots_of(const struct list *list)
{
    return size_max(list->length, 1);
}

/* For a missing one, the text is NULL. */
static struct gpu_label read_label(const struct list *list, size_t index)
{
    size_t bytes = gpu_dtype_bytes(list->dtype);
    uint64_t code = list->is_all_labels ? index : 0;
    if (!list->is_all_labels)
        memcpy(&code, list->data + index * bytes, bytes);
    bool is_missing =
        (!list->is_all_labels && code >> (8 * bytes - 1)) || code >= list->labels->count;
    return is_missing ? (struct gpu_label){0} : gpu_labels_at(list->labels, code);
}

/* The most that so many elements can need. */
static size_t room_for_elements(const struct writer *writer, const struct list *list, size_t first,
                                size_t count)
{
    bool is_escaped = writer->content->is_metadata;
    if (!list->labels)
        return count * (api_charconv_max_bytes(list->dtype) + (is_escaped ? MAX_ESCAPE_BYTES : 0));
    size_t bytes = 0;
    for (size_t index = first; index < size_min(first + count, list->length); index++) {
        struct gpu_label label = read_label(list, index);
        bytes += label.text ? api_json_quoted_bytes(label.text, label.bytes) + 1 : sizeof "null";
    }
    return is_escaped ? 2 * bytes : bytes;
}

static void find_starts(struct writer *writer)
{
    const struct list *list = writer->lists;
    size_t first = 0;
    size_t bytes = writer->starts[0] = 0;
    for (size_t part = 0; part < writer->part_count; part++) {
        for (size_t left = writer->part_slots; left > 0 && list < writer->end;) {
            size_t taken = size_min(left, slots_of(list) - first);
            bytes += room_for_elements(writer, list, first, taken);
            if (first == 0)
                bytes += MAX_OPENING_BYTES + api_json_quote_max_bytes(list->result->name);
            left -= taken;
            first += taken;
            if (first == slots_of(list)) {
                bytes += MAX_CLOSING_BYTES;
                first = 0;
                list++;
            }
        }
        bytes += API_FLOAT_TEXT_SCRATCH_BYTES;
        writer->starts[part + 1] = bytes;
    }
}

static void init_writer(struct writer *writer, const struct api_json_content *content)
{
    writer->content = content;
    writer->end = writer->lists;
    for (size_t index = 0; index < content->count; index++) {
        const struct gpu_result *result = &content->results[index];
        if (!content->is_metadata)
            *writer->end++ =
                (struct list){result,        NULL,
                              result->dtype, content->leaves_out_elements ? 0 : result->length,
                              result->data,  result->labels,
                              false};
        for (const struct gpu_result_key *key = result->keys;
             key < result->keys + result->key_count; key++)
            *writer->end++ =
                (struct list){result, key, key->dtype, key->length, key->data, key->labels, false};
        if (content->is_metadata && result->labels)
            *writer->end++ = (struct list){
                result, NULL, result->dtype, result->labels->count, NULL, result->labels, true};
    }
    writer->slots = 0;
    for (const struct list *list = writer->lists; list < writer->end; list++)
        writer->slots += slots_of(list);
    size_t parts = size_min(MAX_PARTS, size_divide_up(writer->slots, PART_SLOTS));
    writer->part_slots = parts ? size_divide_up(writer->slots, parts) : 1;
    writer->part_count = size_divide_up(writer->slots, writer->part_slots);
    find_starts(writer);
}

size_t api_json_results_bytes(const struct api_json_content *content)
{
    struct writer writer;
    init_writer(&writer, content);
    return writer.starts[writer.part_count];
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
                     : list->result->key_count == 0 || list->is_all_labels;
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
        out = api_json_quote(api_json_tensor_name(result), out) - 1;
        return stpcpy(out, list->is_all_labels ? API_LABELS_SUFFIX "\":\"" : "\":\"");
    }
    if (result->name[0]) {
        out = stpcpy(out, is_first ? "{\"results\":{" : ",");
        out = stpcpy(api_json_quote(result->name, out), ":");
    }
    return stpcpy(out, writer->content->leaves_out_elements ? "{" : "{\"result\":");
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
        return stpcpy(out, list->result->is_scalar && !list->is_all_labels ? "" : "[");
    out = stpcpy(out, list->key == list->result->keys ? "[" : ",");
    if (list->labels)
        return stpcpy(out, "{\"labels\":[");
    return stpcpy(out, list->key->is_edges ? "{\"edges\":[" : "{\"values\":[");
}

static char *write_description(const struct list *list, char *out)
{
    const char *dtype =
        list->labels ? GPU_COLUMN_KIND_NAMES[GPU_KIND_CATEGORY] : gpu_dtype_name(list->dtype);
    out = stpcpy(stpcpy(stpcpy(out, "\"dtype\":\""), dtype), "\",\"length\":");
    out = write_size(list->result->length, out);
    return ends_result(list) ? out - 1 : stpcpy(out, "\"keys\":");
}

static char *write_list_closing(const struct list *list, char *out)
{
    out -= list->length > 0; /* the last comma */
    if (list->is_all_labels)
        return stpcpy(out, "]");
    if (list->key)
        return stpcpy(out, ends_result(list) ? "]}]" : "]}");
    return write_description(list, stpcpy(out, list->result->is_scalar ? "," : "],"));
}

static char *write_labels(const struct list *list, size_t first, size_t count, char *out)
{
    for (size_t index = first; index < first + count; index++) {
        struct gpu_label label = read_label(list, index);
        out = label.text ? api_json_quote_bytes(label.text, label.bytes, out) : stpcpy(out, "null");
        *out++ = ',';
    }
    return out;
}

static char *write_slots(const struct writer *writer, const struct list *list, size_t first,
                         size_t count, char *out)
{
    bool is_end = first + count == slots_of(list);
    if (first == 0 && (list == writer->lists || ends_result(list - 1)))
        out = write_result_opening(writer, list, out);
    const char *begin = out;
    bool is_left_out = writer->content->leaves_out_elements && !list->key;
    if (first == 0 && !is_left_out)
        out = write_list_opening(list, out);
    if (list->length > 0 && list->labels)
        out = write_labels(list, first, count, out);
    else if (list->length > 0)
        out = api_charconv_write(list->dtype, list->data + first * gpu_dtype_bytes(list->dtype),
                                 count, out);
    if (is_end)
        out = (is_left_out ? write_description : write_list_closing)(list, out);
    if (writer->content->is_metadata)
        out = escape(begin, out);
    return is_end && ends_result(list) ? write_result_closing(writer, list, out) : out;
}

static void write_part(void *context, size_t part)
{
    const struct writer *writer = context;
    const struct list *list = writer->lists;
    size_t first = part * writer->part_slots;
    char *begin = writer->text->buffer.data + writer->starts[part];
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
    enum api_status status = api_memory_take(codec->memory, writer.starts[writer.part_count],
                                             held_bytes, &text->buffer, problem);
    if (status)
        return status;
    text->part_count = writer.part_count;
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
    result.labels = vector->labels;
    return api_json_results_init(
        text, &(struct api_json_content){&result, 1, backend, device, false, false},
        vector->buffer.bytes, codec, problem);
}

void api_json_result_fini(struct api_json_result *text)
{
    gpu_buffer_release(&text->buffer);
    free(text->parts);
}
