/* Finds and checks a call's arguments. */
#include "gpu/expr/signature.h"
#include "gpu/graph/analytics/analytics.h"

const struct gpu_value *gpu_call_argument(const struct gpu_call *call, const char *name)
{
    size_t position = gpu_parameter_position(call->operation, name);
    return position < GPU_MAX_ARGUMENTS ? call->arguments[position] : NULL;
}

uint16_t gpu_read_number(struct gpu_builder *builder, const struct gpu_value *value,
                         const char *message_for_vector)
{
    if (value->is_vector)
        GPU_REFUSE(builder, message_for_vector);
    return gpu_value_node(builder, value, GPU_FLOAT64);
}

uint16_t gpu_read_count(struct gpu_builder *builder, const struct gpu_value *value, int lowest,
                        const char *message)
{
    uint16_t count =
        gpu_read_number(builder, value, "$f is given a vector where a whole number should be.");
    uint16_t is_enough = gpu_add_binary(builder, GPU_GREATER_EQUAL, count,
                                        gpu_add_real(builder, GPU_FLOAT64, lowest));
    uint16_t is_whole = gpu_add_binary(builder, GPU_AND, gpu_add_is_whole(builder, count),
                                       gpu_add_unary(builder, GPU_ISFINITE, count));
    GPU_REQUIRE(builder, gpu_add_binary(builder, GPU_AND, is_enough, is_whole), message,
                .shown = {count});
    /* Any number past the longest vector does the same. */
    count = gpu_add_binary(builder, GPU_MINIMUM, count, gpu_add_real(builder, GPU_FLOAT64, 0x1p62));
    return gpu_add_cast(builder, count, GPU_INT64);
}

uint16_t gpu_read_ddof(struct gpu_builder *builder, const struct gpu_call *call)
{
    const struct gpu_value *ddof = gpu_call_argument(call, "ddof");
    return ddof ? gpu_read_number(builder, ddof, "ddof is a number, not a vector.")
                : gpu_add_real(builder, GPU_FLOAT64, 0);
}

bool gpu_read_flag(struct gpu_builder *builder, const struct gpu_value *value)
{
    uint16_t flag = value ? gpu_value_node(builder, value, GPU_BOOL) : 0;
    if (!gpu_node_of(builder, flag)->is_known)
        GPU_REFUSE(builder, "descending and smallest are True or False, with no vector in them.");
    return gpu_is_known_true(builder, flag);
}
