#include "api/data/layout.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>

#include "base/text.h"
#include "gpu/vectors/table.h"

#define UNFINISHED "unfinished-"

enum { CRC_DIGITS = 8, MOST_DIGITS = 18 };

/* The checksum of the name only finds a folder whose manifest can no longer tell it. */
struct api_file_name api_layout_folder(const char *noun, const char *name, uint64_t order)
{
    struct api_file_name folder;
    TEXT_SET(folder.text, "%s-%08x-", noun, libdeflate_crc32(0, name, strlen(name)));
    if (order)
        TEXT_APPEND(folder.text, "%" PRIu64, order);
    return folder;
}

struct api_file_name api_layout_unfinished(uint64_t number)
{
    struct api_file_name folder;
    TEXT_SET(folder.text, UNFINISHED "%" PRIu64, number);
    return folder;
}

/* NULL unless `text` starts so. Accepts NULL. */
static const char *skip(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

static uint64_t read_number(const char *text)
{
    size_t digits = text ? strspn(text, "0123456789") : 0;
    return digits && digits <= MOST_DIGITS && !text[digits] && text[0] != '0'
               ? strtoull(text, NULL, 10)
               : 0;
}

uint64_t api_layout_read_order(const char *text)
{
    const char *rest = skip(text, GPU_VECTOR_TYPE.noun);
    rest = skip(rest ? rest : skip(text, GPU_TABLE_TYPE.noun), "-");
    return rest && strspn(rest, "0123456789abcdef") == CRC_DIGITS
               ? read_number(skip(rest + CRC_DIGITS, "-"))
               : 0;
}

uint64_t api_layout_read_unfinished(const char *text)
{
    return read_number(skip(text, UNFINISHED));
}

struct api_file_path api_layout_path(const char *folder, const char *file)
{
    struct api_file_path path;
    TEXT_SET(path.text, "%s/%s", folder, file);
    return path;
}

struct api_file_name api_layout_file(size_t column, enum api_column_file file)
{
    static const char *const ENDINGS[API_COLUMN_FILES] = {"npy", "offsets.npy", "labels.npy"};
    struct api_file_name name;
    TEXT_SET(name.text, "%zu.%s", column, ENDINGS[file]);
    return name;
}

size_t api_layout_array_bytes(const struct gpu_vector *vector, enum api_column_file file)
{
    if (file == API_ELEMENTS_FILE)
        return gpu_vector_bytes(vector);
    return file == API_LABELS_FILE ? vector->labels->text_bytes
                                   : (vector->labels->count + 1) * sizeof(uint64_t);
}

void api_layout_write_header(const struct gpu_vector *vector, enum api_column_file file,
                             char header[API_NPY_HEADER_BYTES])
{
    /* NumPy has no bfloat16, so it gets the bits. */
    const enum gpu_dtype dtypes[API_COLUMN_FILES] = {
        vector->dtype == GPU_BFLOAT16 ? GPU_UINT16 : vector->dtype, GPU_UINT64, GPU_UINT8};
    struct api_shape shape = {
        .rank = 1, .sizes = {api_layout_array_bytes(vector, file) / gpu_dtype_bytes(dtypes[file])}};
    api_npy_header_write(dtypes[file], &shape, header);
}

size_t api_layout_column_bytes(const struct gpu_vector *vector)
{
    return (size_t)api_layout_file_count(vector) * API_COLUMN_HEADER_BYTES +
           gpu_vector_bytes_with_labels(vector);
}

void *api_layout_label_array(struct gpu_labels *labels, enum api_column_file file)
{
    return file == API_LABELS_FILE ? (void *)labels->text : labels->offsets;
}
