#include "api/formats/npy.h"

#include <string.h>

#include "api/formats/signature.h"

#define HOW_TO_SEND                                                                                \
    "Send two files from numpy.save back to back: cat a.npy b.npy | curl --data-binary @- URL"

struct array {
    struct api_npy_header header;
    enum gpu_dtype dtype;
    size_t file_bytes;
};

enum api_status api_npy_open(const char *file, size_t bytes, const char *name, const char *advice,
                             struct api_npy_header *header, enum gpu_dtype *dtype,
                             struct api_problem *problem)
{
    if (bytes == 0)
        return api_fail(problem, API_MISSING_FIELD, name, "Array %s is missing. %s", name, advice);
    const char *flaw = api_npy_header_read(file, bytes, header);
    const struct api_signature *other = flaw ? api_signature_find(file, bytes) : NULL;
    if (other)
        return api_fail(problem, API_INVALID_NPY, name, "Array %s %s, but like %s. %s", name, flaw,
                        other->name, other->advice);
    if (flaw)
        return api_fail(problem, API_INVALID_NPY, name, "Array %s %s. %s", name, flaw, advice);
    if (!api_npy_header_dtype(header, dtype))
        return api_fail(
            problem, API_INVALID_FIELD, name,
            "Array %s has dtype \"%s\". Convert it with astype to bool, or to integers or "
            "floats of up to 64 bits.",
            name, header->descr);
    return API_OK;
}

enum api_status api_npy_fail_short(const char *name, size_t present, size_t length,
                                   const char *advice, struct api_problem *problem)
{
    return api_fail(problem, API_INVALID_NPY, name,
                    "Array %s ends after %zu of its %zu elements. %s", name, present, length,
                    advice);
}

static enum api_status read_array(const char *file, size_t bytes, const char *name,
                                  struct array *array, struct api_problem *problem)
{
    const struct api_npy_header *header = &array->header;
    enum api_status status =
        api_npy_open(file, bytes, name, HOW_TO_SEND, &array->header, &array->dtype, problem);
    if (status)
        return status;
    size_t element_bytes = gpu_dtype_bytes(array->dtype);
    size_t present = (bytes - header->data_offset) / element_bytes;
    if (header->length > present)
        return api_npy_fail_short(name, present, header->length, HOW_TO_SEND, problem);
    array->file_bytes = header->data_offset + header->length * element_bytes;
    return API_OK;
}

static enum api_status check_shapes(const struct array *a, const struct array *b,
                                    struct api_problem *problem)
{
    const struct api_shape *a_shape = &a->header.shape;
    const struct api_shape *b_shape = &b->header.shape;
    if (a->header.length == 1 || b->header.length == 1 ||
        (a_shape->rank == b_shape->rank &&
         memcmp(a_shape->sizes, b_shape->sizes, a_shape->rank * sizeof(size_t)) == 0))
        return API_OK;
    char a_text[API_NPY_HEADER_BYTES];
    char b_text[API_NPY_HEADER_BYTES];
    api_npy_shape_write(a_shape, a_text);
    api_npy_shape_write(b_shape, b_text);
    return api_fail(problem, API_LENGTH_MISMATCH, "b",
                    "a has shape %.180s and b has shape %.180s. Give them the same shape, or one "
                    "of them a single element.",
                    a_text, b_text);
}

/* An array of one element takes the other's shape. */
static const struct api_npy_header *shape_of_sum(const struct api_npy_header *a,
                                                 const struct api_npy_header *b)
{
    if (a->length == 1 && b->length == 1)
        return a->shape.rank < b->shape.rank ? b : a;
    return a->length == 1 ? b : a;
}

static struct api_addend describe(const struct array *array)
{
    return (struct api_addend){array->dtype, array->header.length, array->header.descr[0] == '>',
                               array->header.shape.fortran_order, NULL};
}

enum api_status api_npy_locate(const char *body, size_t bytes, struct api_operands *operands,
                               struct api_problem *problem)
{
    struct array a = {0};
    struct array b = {0};
    enum api_status status = read_array(body, bytes, "a", &a, problem);
    if (!status)
        status = read_array(body + a.file_bytes, bytes - a.file_bytes, "b", &b, problem);
    if (!status && a.file_bytes + b.file_bytes < bytes)
        status = api_fail(problem, API_INVALID_NPY, NULL, "%zu bytes follow array b. " HOW_TO_SEND,
                          bytes - a.file_bytes - b.file_bytes);
    if (!status)
        status = check_shapes(&a, &b, problem);
    if (status)
        return status;

    const struct api_npy_header *sum = shape_of_sum(&a.header, &b.header);
    operands->shape = sum->shape;
    operands->shape.fortran_order &= b.header.shape.fortran_order || b.header.length == 1;
    operands->length = sum->length;
    operands->a = describe(&a);
    operands->b = describe(&b);
    operands->a_offset = a.header.data_offset;
    operands->b_offset = a.file_bytes + b.header.data_offset;
    return api_operands_set_dtype(operands, gpu_dtype_promote(a.dtype, b.dtype), problem);
}
