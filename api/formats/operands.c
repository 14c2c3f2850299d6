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
                        "There is no dtype \"%.40s\". Use one of:" GPU_DTYPE_NAMES ".", name);
    return api_operands_set_dtype(operands, dtype, problem);
}

void api_operands_set_length(struct api_operands *operands, size_t length)
{
    operands->length = length;
    operands->shape.rank = 1;
    operands->shape.sizes[0] = length;
}

static bool is_normal(const struct api_addend *addend)
{
    return addend->reference || (!addend->is_big_endian && addend->dtype != GPU_BOOL);
}

bool api_operands_are_arranged(const struct api_operands *operands)
{
    return (operands->a_offset | operands->b_offset) % GPU_ALIGNMENT_BYTES == 0 &&
           is_normal(&operands->a) && is_normal(&operands->b);
}

void api_elements_normalise(void *elements, size_t length, enum gpu_dtype dtype, bool is_big_endian)
{
    size_t swapped_bytes = is_big_endian ? gpu_dtype_bytes(dtype) : 0;
    if (dtype == GPU_BOOL) {
        for (uint8_t *element = elements; length > 0; element++, length--)
            *element = *element != 0;
    } else if (swapped_bytes == sizeof(uint16_t)) {
        for (uint16_t *element = elements; length > 0; element++, length--)
            *element = __builtin_bswap16(*element);
    } else if (swapped_bytes == sizeof(uint32_t)) {
        for (uint32_t *element = elements; length > 0; element++, length--)
            *element = __builtin_bswap32(*element);
    } else if (swapped_bytes == sizeof(uint64_t)) {
        for (uint64_t *element = elements; length > 0; element++, length--)
            *element = __builtin_bswap64(*element);
    }
}

static void arrange_addend(char *data, struct api_addend *addend, size_t *offset,
                           size_t aligned_offset)
{
    if (aligned_offset != *offset)
        memmove(data + aligned_offset, data + *offset, api_addend_bytes(addend));
    if (!is_normal(addend))
        api_elements_normalise(data + aligned_offset, addend->length, addend->dtype,
                               addend->is_big_endian);
    *offset = aligned_offset;
    addend->is_big_endian = false;
}

void api_operands_arrange(struct api_operands *operands)
{
    /* They move apart: `a` back over its header, and `b` on into the buffer's slack. */
    arrange_addend(operands->buffer.data, &operands->a, &operands->a_offset,
                   operands->a_offset - operands->a_offset % GPU_ALIGNMENT_BYTES);
    arrange_addend(operands->buffer.data, &operands->b, &operands->b_offset,
                   size_round_up(operands->b_offset, GPU_ALIGNMENT_BYTES));
}
