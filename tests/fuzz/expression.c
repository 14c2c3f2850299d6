/* Takes any text through parsing, planning and the CPU back end, in each dtype. */
#include "gpu/expr/expression.h"
#include "gpu/cpu/evaluate.h"
#include "tests/fuzz/fuzz.h"

enum { LENGTH = 5, LIMIT_BYTES = 4096 };

static struct gpu_expression expression;

/* Names from k on are numbers. */
static void bind(void *addresses[GPU_MAX_PLACES], enum gpu_dtype dtype)
{
    static const float SINGLES[LENGTH] = {0, -1, 2.5F, 3e38F, -0.0F};
    static const double DOUBLES[LENGTH] = {0, -1, 2.5, 1e308, 5e-324};
    static const int32_t SHORTS[LENGTH] = {0, -1, 7, INT32_MIN, INT32_MAX};
    static const int64_t LONGS[LENGTH] = {0, -1, 7, INT64_MIN, INT64_MAX};
    const void *const vectors[] = {[GPU_FLOAT32] = SINGLES,
                                   [GPU_FLOAT64] = DOUBLES,
                                   [GPU_INT32] = SHORTS,
                                   [GPU_INT64] = LONGS};
    for (size_t number = 0; number < expression.name_count; number++) {
        struct gpu_name *name = &expression.names[number];
        name->is_vector = name->text[0] < 'k';
        name->length = name->is_vector ? LENGTH : 0;
        name->scalar.number.real = DOUBLES[name->text[0] % LENGTH];
        addresses[1 + number] = (void *)vectors[dtype];
    }
}

static void run(const char *text, enum gpu_dtype dtype)
{
    static _Alignas(GPU_ALIGNMENT_BYTES) char result[LIMIT_BYTES];
    void *addresses[GPU_MAX_PLACES] = {result};
    struct gpu_error error;
    enum gpu_status status = gpu_expression_parse(&expression, text, &error);
    if (!status) {
        bind(addresses, dtype);
        status = gpu_expression_check(&expression, dtype, LIMIT_BYTES, &error);
    }
    for (size_t passes = 0;
         !status && !(status = gpu_expression_plan(&expression, &error)) && !expression.is_done;
         passes++) {
        REQUIRE(passes <= GPU_MAX_TERMS &&
                gpu_pass_thread_bytes(&expression.pass) <= GPU_THREAD_MEMORY_BYTES);
        gpu_cpu_evaluate(&(struct gpu_piece){&expression.pass, dtype, 0, expression.pass_length,
                                             addresses, .totals = expression.totals});
    }
    REQUIRE(status ? error.column > 0 && (size_t)error.column <= strlen(text) + 1
                   : expression.root->is_known);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    char *text = copy_input(data, bytes, 1);
    for (enum gpu_dtype dtype = 0; dtype < GPU_DTYPE_COUNT; dtype++)
        run(text, dtype);
    free(text);
    return 0;
}
