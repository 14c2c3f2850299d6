#include "api/formats/safetensors.h"

#include <stdlib.h>
#include <string.h>

#include "api/formats/json/quote.h"

enum {
    ALIGNMENT = sizeof(uint64_t),
    MAX_ENTRY_BYTES = 96 + API_JSON_MAX_SHAPE_BYTES, /* without the name */
    MAX_JSON_BYTES = 100000000,                      /* the format's readers refuse more */
};

static const char METADATA_OPENING[] = ",\"__metadata__\":";

static size_t bytes_of(const struct gpu_result *result)
{
    return result->length * gpu_dtype_bytes(result->dtype);
}

struct position {
    size_t rank;
    size_t offset;
};

/* The format allows no gaps, so only putting wider dtypes first keeps every tensor aligned. */
static struct position find_position(const struct gpu_result *results, size_t count, size_t index)
{
    struct position position = {0};
    size_t width = gpu_dtype_bytes(results[index].dtype);
    for (size_t other = 0; other < count; other++) {
        size_t other_width = gpu_dtype_bytes(results[other].dtype);
        if (other_width > width || (other_width == width && other < index)) {
            position.rank++;
            position.offset += bytes_of(&results[other]);
        }
    }
    return position;
}

static char *write_entry(const struct gpu_result *result, size_t offset, char *out)
{
    char shape[API_JSON_MAX_SHAPE_BYTES];
    api_json_write_shape(result, shape);
    out = api_json_quote(api_json_tensor_name(result), out);
    return out + snprintf(out, MAX_ENTRY_BYTES,
                          ":{\"dtype\":\"%s\",\"shape\":%s,\"data_offsets\":[%zu,%zu]}",
                          GPU_DTYPE_FACTS[result->dtype].safetensors_code, shape, offset,
                          offset + bytes_of(result));
}

/* Lays out the header, whose own text has come as far as `out`. */
static enum api_status end_header(struct api_safetensors *file, char *out,
                                  struct api_problem *problem)
{
    static const char ENDING[] = "}       ";
    const struct api_json_result *metadata = &file->metadata;
    if (metadata->part_count)
        out = stpcpy(out, METADATA_OPENING);
    uint64_t json_bytes = (size_t)(out - file->header) - sizeof json_bytes;
    for (size_t part = 0; part < metadata->part_count; part++) {
        file->parts[1 + part] = metadata->parts[part];
        json_bytes += metadata->parts[part].iov_len;
    }
    size_t ending_bytes = ALIGNMENT - json_bytes % ALIGNMENT;
    json_bytes += ending_bytes;
    if (json_bytes > MAX_JSON_BYTES)
        return api_fail(problem, API_JOB_TOO_LARGE, NULL,
                        "The keys make a header of %zu bytes, and safetensors allows %d. Ask for "
                        "JSON, or for fewer groups.",
                        (size_t)json_bytes, MAX_JSON_BYTES);
    memcpy(file->header, &json_bytes, sizeof json_bytes);
    file->parts[0] = (struct iovec){file->header, (size_t)(out - file->header)};
    file->parts[1 + metadata->part_count] = (struct iovec){(void *)ENDING, ending_bytes};
    return API_OK;
}

/* The keys of "a.labels" would stand where a reader looks for the labels of "a". */
static enum api_status check_names(const struct gpu_result *results, size_t count,
                                   struct api_problem *problem)
{
    for (const struct gpu_result *grouped = results; grouped < results + count; grouped++) {
        for (size_t other = 0; grouped->key_count > 0 && other < count; other++) {
            size_t bytes = strlen(results[other].name);
            if (strncmp(grouped->name, results[other].name, bytes) == 0 &&
                strcmp(grouped->name + bytes, API_LABELS_SUFFIX) == 0)
                return api_fail(problem, API_CONFLICTING_FIELD, "expr",
                                "In a safetensors file, the keys of \"%s\" would be taken for the "
                                "labels of \"%s\". Rename one of them.",
                                grouped->name, results[other].name);
        }
    }
    return API_OK;
}

enum api_status api_safetensors_init(struct api_safetensors *file, const struct gpu_result *results,
                                     size_t count, size_t held_bytes, const struct api_codec *codec,
                                     struct api_problem *problem)
{
    const struct api_json_content keys = {.results = results, .count = count, .is_metadata = true};
    enum api_status status = check_names(results, count, problem);
    if (!status)
        status = api_json_results_init(&file->metadata, &keys, held_bytes, codec, problem);
    if (status)
        return status;
    size_t most_bytes = sizeof(uint64_t) + sizeof METADATA_OPENING;
    for (size_t index = 0; index < count; index++)
        most_bytes +=
            api_json_quote_max_bytes(api_json_tensor_name(&results[index])) + MAX_ENTRY_BYTES;
    file->header = malloc(most_bytes);
    size_t header_parts = 2 + file->metadata.part_count;
    file->part_count = header_parts + count;
    file->parts = calloc(file->part_count, sizeof *file->parts);
    if (!file->header || !file->parts)
        return api_fail_allocation(problem);

    char *out = file->header + sizeof(uint64_t);
    for (size_t index = 0; index < count; index++) {
        const struct gpu_result *result = &results[index];
        struct position position = find_position(results, count, index);
        *out++ = index == 0 ? '{' : ',';
        out = write_entry(result, position.offset, out);
        file->parts[header_parts + position.rank] =
            (struct iovec){result->length ? (void *)result->data : "", bytes_of(result)};
    }
    return end_header(file, out, problem);
}

void api_safetensors_fini(struct api_safetensors *file)
{
    api_json_result_fini(&file->metadata);
    free(file->header);
    free(file->parts);
}
