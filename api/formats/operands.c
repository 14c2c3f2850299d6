#include "api/formats/operands.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "wire formats are used in place");

enum api_status api_operands_set_dtype(struct api_operands *operands, enum gpu_dtype dtype,
                                       struct api_problem *problem)
{
    if (operands->has_dtype && operands->dtype != dtype)
        return api_fail(problem, API_CONFLICTING_FIELD, "dtype",
                        "The request gives dtype as both %s and %s. State it once.",
                        gpu_dtype_name(operands->dtype), gpu_dtype_name(dtype));
    operands->dtype = dtype;
    operands->has_dtype = true;
    return API_OK;
}

enum api_status api_operands_name_dtype(struct api_operands *operands, const char *name,
                                        struct api_problem *problem)
{
    enum gpu_dtype dtype;
    if (!gpu_dtype_parse(name, &dtype))
        return api_fail(problem, API_INVALID_FIELD, "dtype",
                        "There is no dtype \"%.40s\". Use float32, float64, int32 or int64.", name);
    return api_operands_set_dtype(operands, dtype, problem);
}

void api_operands_set_length(struct api_operands *operands, size_t length)
{
    operands->length = length;
    operands->shape.rank = 1;
    operands->shape.sizes[0] = length;
}

bool api_operands_are_arranged(const struct api_operands *operands)
{
    return (operands->a_offset | operands->b_offset) % GPU_ALIGNMENT_BYTES == 0 &&
           !operands->a_is_big_endian && !operands->b_is_big_endian;
}

void api_swap_bytes(void *vector, size_t length, enum gpu_dtype dtype)
{
    if (gpu_dtype_bytes(dtype) == sizeof(uint32_t)) {
        for (uint32_t *element = vector; length > 0; element++, length--)
            *element = __builtin_bswap32(*element);
    } else {
        for (uint64_t *element = vector; length > 0; element++, length--)
            *element = __builtin_bswap64(*element);
    }
}

static void arrange_vector(struct api_operands *operands, size_t *offset, size_t aligned_offset,
                           bool *is_big_endian)
{
    char *vector = operands->buffer.data + aligned_offset;
    if (aligned_offset != *offset)
        memmove(vector, operands->buffer.data + *offset, api_operands_vector_bytes(operands));
    if (*is_big_endian)
        api_swap_bytes(vector, operands->length, operands->dtype);
    *offset = aligned_offset;
    *is_big_endian = false;
}

void api_operands_arrange(struct api_operands *operands)
{
    /* They move apart: `a` back over its header, and `b` on into the buffer's slack. */
    arrange_vector(operands, &operands->a_offset,
                   operands->a_offset - operands->a_offset % GPU_ALIGNMENT_BYTES,
                   &operands->a_is_big_endian);
    arrange_vector(operands, &operands->b_offset,
                   size_round_up(operands->b_offset, GPU_ALIGNMENT_BYTES),
                   &operands->b_is_big_endian);
}
