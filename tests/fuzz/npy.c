/* Vectors that are found lie within the body, and their shape can be written and read back. */
#include "api/formats/npy.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    struct api_operands operands = {0};
    struct api_problem problem;
    if (api_npy_locate((const char *)data, bytes, &operands, &problem)) {
        free(api_problem_render(&problem));
        return 0;
    }
    size_t vector_bytes = api_operands_vector_bytes(&operands);
    REQUIRE(operands.a_offset + vector_bytes < operands.b_offset);
    REQUIRE(operands.b_offset + vector_bytes == bytes);
    operands.buffer.data = copy_input(data, bytes, GPU_BUFFER_SLACK_BYTES);
    api_operands_arrange(&operands);
    free(operands.buffer.data);

    char written[API_NPY_HEADER_BYTES];
    struct api_npy_header header;
    REQUIRE(!api_npy_header_read(
        written, api_npy_header_write(operands.dtype, &operands.shape, written), &header));
    REQUIRE(header.length == operands.length && header.shape.rank == operands.shape.rank);
    return 0;
}
