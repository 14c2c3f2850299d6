#include "api/data/manifest.h"

#include <inttypes.h>
#include <jansson.h>
#include <libdeflate.h>
#include <stdlib.h>

#include "base/text.h"

/* It ends the file, and has the checksum of every byte before it. */
#define TRAILER "  \"crc32\": \"%08x\"\n}\n"
#define MOST_BYTES (INT64_C(1) << 48) /* so that no size overflows */

enum { TRAILER_BYTES = sizeof "  \"crc32\": \"01234567\"\n}\n" - 1 };

bool api_manifest_allocate(struct api_manifest *manifest)
{
    manifest->columns = calloc(manifest->column_count, sizeof *manifest->columns);
    manifest->warnings = calloc(manifest->warning_count + 1, sizeof *manifest->warnings);
    return manifest->columns && manifest->warnings;
}

void api_manifest_fini(struct api_manifest *manifest)
{
    free(manifest->columns);
    free(manifest->warnings);
    json_decref(manifest->texts);
}

static void write_trailer(const char *text, size_t bytes, char trailer[TRAILER_BYTES + 1])
{
    snprintf(trailer, TRAILER_BYTES + 1, TRAILER, libdeflate_crc32(0, text, bytes));
}

static json_t *pack_column(const struct api_manifest_column *column, bool is_of_table)
{
    json_t *packed = json_pack("{s:s, s:s, s:s, s:b, s:I}", "name", column->name, "kind",
                               GPU_COLUMN_KIND_NAMES[column->kind], "dtype",
                               gpu_dtype_name(column->dtype), "condition", column->is_condition,
                               "crc32", (json_int_t)column->crcs[API_ELEMENTS_FILE]);
    int failed = 0;
    if (column->kind == GPU_KIND_CATEGORY)
        failed |= json_object_set_new(
            packed, "labels",
            json_pack("{s:I, s:I, s:I, s:I}", "count", (json_int_t)column->label_count, "bytes",
                      (json_int_t)column->label_bytes, "offsets_crc32",
                      (json_int_t)column->crcs[API_OFFSETS_FILE], "labels_crc32",
                      (json_int_t)column->crcs[API_LABELS_FILE]));
    if (is_of_table)
        failed |= json_object_set_new(packed, "summary",
                                      json_pack("{s:I, s:s, s:I, s:I}", "missing",
                                                (json_int_t)column->missing, "dtype",
                                                gpu_dtype_name(column->extremes_dtype), "min_bits",
                                                (json_int_t)column->extremes[0], "max_bits",
                                                (json_int_t)column->extremes[1]));
    if (!failed)
        return packed;
    json_decref(packed);
    return NULL;
}

char *api_manifest_print(const struct api_manifest *manifest)
{
    json_t *columns = json_array();
    json_t *warnings = json_array();
    int failed = 0;
    for (size_t index = 0; index < manifest->column_count; index++)
        failed |= json_array_append_new(
            columns, pack_column(&manifest->columns[index], manifest->type == &GPU_TABLE_TYPE));
    for (size_t index = 0; index < manifest->warning_count; index++)
        failed |= json_array_append_new(warnings, json_string(manifest->warnings[index]));
    json_t *root = json_pack("{s:i, s:s, s:s, s:o, s:I, s:s, s:I, s:o, s:o}", "version",
                             API_DATA_VERSION, "type", manifest->type->noun, "name", manifest->name,
                             "instance", json_sprintf("%016" PRIx64, manifest->instance), "order",
                             (json_int_t)manifest->order, "device", manifest->device_uuid, "rows",
                             (json_int_t)manifest->rows, "columns", columns, "warnings", warnings);
    char *text = failed ? NULL : json_dumps(root, JSON_INDENT(2));
    json_decref(root);
    size_t bytes = text ? strlen(text) : 0;
    char *whole = text ? realloc(text, bytes + TRAILER_BYTES + 1) : NULL;
    if (!whole) {
        free(text);
        return NULL;
    }
    /* The trailer is one more member, so a comma replaces the closing brace. */
    whole[bytes - 2] = ',';
    whole[bytes - 1] = '\n';
    write_trailer(whole, bytes, whole + bytes);
    return whole;
}

static bool is_size(json_int_t number)
{
    return number >= 0 && number <= MOST_BYTES;
}

static bool read_labels(json_t *labels, struct api_manifest_column *column)
{
    json_int_t count = -1;
    json_int_t bytes = -1;
    json_int_t crcs[2] = {0};
    bool is_read = !json_unpack(labels, "{s:I, s:I, s:I, s:I}", "count", &count, "bytes", &bytes,
                                "offsets_crc32", &crcs[0], "labels_crc32", &crcs[1]);
    column->label_count = (size_t)count;
    column->label_bytes = (size_t)bytes;
    column->crcs[API_OFFSETS_FILE] = (uint32_t)crcs[0];
    column->crcs[API_LABELS_FILE] = (uint32_t)crcs[1];
    return is_read && is_size(count) && is_size(bytes) &&
           gpu_dtype_kind(column->dtype) == GPU_SIGNED;
}

static bool read_summary(json_t *summary, struct api_manifest_column *column)
{
    json_int_t missing = -1;
    json_int_t bits[2] = {0};
    const char *dtype = "";
    bool is_read = !json_unpack(summary, "{s:I, s:s, s:I, s:I}", "missing", &missing, "dtype",
                                &dtype, "min_bits", &bits[0], "max_bits", &bits[1]);
    column->missing = (size_t)missing;
    column->extremes[0] = (uint64_t)bits[0];
    column->extremes[1] = (uint64_t)bits[1];
    return is_read && is_size(missing) && gpu_dtype_parse(dtype, &column->extremes_dtype);
}

static bool read_column(json_t *packed, bool is_of_table, struct api_manifest_column *column)
{
    const char *kind = "";
    const char *dtype = "";
    int is_condition = 0;
    json_int_t crc = 0;
    if (json_unpack(packed, "{s:s, s:s, s:s, s:b, s:I}", "name", &column->name, "kind", &kind,
                    "dtype", &dtype, "condition", &is_condition, "crc32", &crc) ||
        !gpu_column_kind_parse(kind, &column->kind) || !gpu_dtype_parse(dtype, &column->dtype))
        return false;
    column->is_condition = is_condition;
    column->crcs[API_ELEMENTS_FILE] = (uint32_t)crc;
    return (column->kind != GPU_KIND_TIME || column->dtype == GPU_FLOAT64) &&
           (column->kind != GPU_KIND_CATEGORY ||
            read_labels(json_object_get(packed, "labels"), column)) &&
           (!is_of_table || read_summary(json_object_get(packed, "summary"), column));
}

static enum api_manifest_status check_names(const struct api_manifest *manifest)
{
    json_t *names = json_object();
    int failed = 0;
    for (size_t index = 0; index < manifest->column_count; index++)
        failed |= json_object_set_new(names, manifest->columns[index].name, json_null());
    bool are_distinct = json_object_size(names) == manifest->column_count;
    json_decref(names);
    if (failed)
        return API_MANIFEST_NO_MEMORY;
    return are_distinct ? API_MANIFEST_OK : API_MANIFEST_DAMAGED;
}

static enum api_manifest_status read_fields(struct api_manifest *manifest)
{
    const char *noun = "";
    const char *instance = "";
    json_int_t order = 0;
    json_int_t rows = 0;
    json_t *columns = NULL;
    json_t *warnings = NULL;
    if (json_unpack(manifest->texts, "{s:s, s:s, s:s, s:I, s:s, s:I, s:o, s:o}", "type", &noun,
                    "name", &manifest->name, "instance", &instance, "order", &order, "device",
                    &manifest->device_uuid, "rows", &rows, "columns", &columns, "warnings",
                    &warnings))
        return API_MANIFEST_DAMAGED;
    bool is_table = strcmp(noun, GPU_TABLE_TYPE.noun) == 0;
    manifest->type = is_table ? &GPU_TABLE_TYPE : &GPU_VECTOR_TYPE;
    manifest->instance = strtoull(instance, NULL, 16);
    manifest->order = (uint64_t)order;
    manifest->rows = (size_t)rows;
    manifest->column_count = json_array_size(columns);
    manifest->warning_count = json_array_size(warnings);
    bool is_sound = strcmp(noun, manifest->type->noun) == 0 && gpu_is_name(manifest->name) &&
                    order > 0 && is_size(rows) &&
                    (is_table ? manifest->column_count > 0 : manifest->column_count == 1);
    if (is_sound && !api_manifest_allocate(manifest))
        return API_MANIFEST_NO_MEMORY;
    for (size_t index = 0; index < manifest->column_count && is_sound; index++)
        is_sound = read_column(json_array_get(columns, index), is_table, &manifest->columns[index]);
    for (size_t index = 0; index < manifest->warning_count && is_sound; index++) {
        manifest->warnings[index] = json_string_value(json_array_get(warnings, index));
        is_sound = manifest->warnings[index] != NULL;
    }
    return is_sound ? check_names(manifest) : API_MANIFEST_DAMAGED;
}

enum api_manifest_status api_manifest_read(struct api_manifest *manifest, const char *text,
                                           size_t bytes)
{
    *manifest = (struct api_manifest){0};
    if (bytes < TRAILER_BYTES)
        return API_MANIFEST_DAMAGED;
    char trailer[TRAILER_BYTES + 1];
    write_trailer(text, bytes - TRAILER_BYTES, trailer);
    if (memcmp(text + bytes - TRAILER_BYTES, trailer, TRAILER_BYTES) != 0)
        return API_MANIFEST_DAMAGED;
    manifest->texts = json_loadb(text, bytes, 0, NULL);
    json_int_t version = json_integer_value(json_object_get(manifest->texts, "version"));
    if (version != API_DATA_VERSION)
        return version > API_DATA_VERSION ? API_MANIFEST_TOO_NEW : API_MANIFEST_DAMAGED;
    return read_fields(manifest);
}
