/* The names and sizes of what lies in the data folder. Any thread. */
#pragma once

#include "api/formats/npy_header.h"
#include "gpu/vectors/heap.h"

#define API_FORMAT_FILE "format.json"
#define API_MANIFEST_FILE "manifest.json"

enum { API_DATA_VERSION = 1, API_COLUMN_HEADER_BYTES = 128 };

struct api_file_name {
    char text[48];
};

struct api_file_path {
    char text[2 * sizeof(struct api_file_name)];
};

/* Only a category has the last two. */
enum api_column_file { API_ELEMENTS_FILE, API_OFFSETS_FILE, API_LABELS_FILE, API_COLUMN_FILES };

/* Of a vector's or a table's folder, as `noun` says. An order of 0 gives only the start, which
 * every value of the name has. */
struct api_file_name api_layout_folder(const char *noun, const char *name, uint64_t order);

/* Of a folder that is being written or removed. */
struct api_file_name api_layout_unfinished(uint64_t number);

/* Each gives the number that ends such a name, or 0 if `text` is not one. */
uint64_t api_layout_read_order(const char *text);
uint64_t api_layout_read_unfinished(const char *text);

struct api_file_path api_layout_path(const char *folder, const char *file);

struct api_file_name api_layout_file(size_t column, enum api_column_file file);

static inline enum api_column_file api_layout_file_count(const struct gpu_vector *vector)
{
    return vector->labels ? API_COLUMN_FILES : API_ELEMENTS_FILE + 1;
}

void api_layout_write_header(const struct gpu_vector *vector, enum api_column_file file,
                             char header[API_NPY_HEADER_BYTES]);

/* Of what follows the header. */
size_t api_layout_array_bytes(const struct gpu_vector *vector, enum api_column_file file);

/* Of all of its files. */
size_t api_layout_column_bytes(const struct gpu_vector *vector);

/* Where the array of one of a category's last two files is on the host. */
void *api_layout_label_array(struct gpu_labels *labels, enum api_column_file file);
