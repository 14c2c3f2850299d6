/* Takes any text through parsing, planning and the CPU back end. */
#include "gpu/launch.h"
#include "tests/fuzz/fuzz.h"

enum { LENGTH = 5, LIMIT_BYTES = 4096, TABLE_BYTES = 1 << 18, LONG_LENGTH = 1 << 20 };

static const struct gpu_worker_options OPTIONS = {.backend = &GPU_CPU_BACKEND};
static struct base_mailbox reclaimer;
static struct gpu_heap heap = {.reclaimer = &reclaimer};
static struct gpu_stream *stream;
static struct gpu_pool *pool;
static struct gpu_error error;

/* A name's first letter picks its dtype from a to m. Later ones are numbers. */
static struct gpu_binding bind(const char *name)
{
    static const double REALS[LENGTH] = {0, -1, 2.5, 1e308, 5e-324};
    static const uint64_t BITS[LENGTH] = {0x80007fff0100, UINT64_MAX, 2, INT64_MAX,
                                          UINT64_C(1) << 63};
    enum gpu_dtype dtype = (unsigned char)(name[0] - 'a');
    if (dtype >= GPU_DTYPE_COUNT)
        return (struct gpu_binding){
            .meaning.literal = {GPU_REAL, .real = REALS[(unsigned char)name[0] % LENGTH]}};
    struct gpu_binding binding = {
        .meaning = {.is_vector = true, .dtype = dtype, .length = name[1] ? 1 : LENGTH}};
    if (!gpu_vector_create(&heap, dtype, binding.meaning.length, &binding.place.vector, &error)) {
        REQUIRE(!gpu_vector_allocate(binding.place.vector, OPTIONS.backend, stream, &error));
        memcpy(binding.place.vector->d_data, BITS, gpu_vector_bytes(binding.place.vector));
    }
    binding.meaning.is_vector = binding.place.vector != NULL;
    return binding;
}

/* x and y are categories with different labels, t is a time, and u is a column of bytes. */
static struct gpu_binding bind_with_kind(const char *name)
{
    if (!strchr("xytu", name[0]))
        return bind(name);
    struct gpu_binding binding = bind((char[]){name[0] == 't' ? 'm' : 'b', name[1], '\0'});
    struct gpu_vector *vector = binding.place.vector;
    binding.meaning.is_column = vector != NULL;
    if (!vector || name[0] == 'u')
        return binding;
    binding.meaning.kind = name[0] == 't' ? GPU_KIND_TIME : GPU_KIND_CATEGORY;
    if (name[0] == 't')
        return binding;
    struct gpu_labels *labels = binding.meaning.labels = vector->labels = gpu_labels_create(3, 3);
    memcpy(labels->offsets, (uint64_t[]){0, 1, 2, 3}, sizeof(uint64_t[4]));
    memcpy(labels->text, name[0] == 'x' ? "abc" : "ace", labels->text_bytes);
    memcpy(vector->d_data, (int8_t[LENGTH]){2, -1, 0, 1, 0}, vector->length);
    return binding;
}

static enum gpu_status run(struct gpu_program *program)
{
    static struct gpu_launch launch;
    struct gpu_job job = {0};
    gpu_job_set_program(&job, program);
    do {
        REQUIRE(gpu_pass_thread_bytes(job.pass) <= GPU_THREAD_MEMORY_BYTES);
        gpu_launch_init(&launch, &OPTIONS, true);
        gpu_launch_add(&launch, stream, &job);
        REQUIRE(!gpu_launch_run(&launch, stream, &error));
    } while (gpu_launch_continue(&job));
    error = job.error;
    return job.status ? job.status : gpu_program_advance(program, &error);
}

static void check_result(const struct gpu_program *program)
{
    const struct gpu_node *nodes = program->graph.nodes;
    const struct gpu_node *root = &nodes[program->graph.outputs[0].node];
    REQUIRE(gpu_node_is_vector(root) ? nodes[root->length].is_known : root->is_known);
    /* Keys are dropped only from a single group that was broadcast. */
    uint16_t number = program->graph.outputs[0].grouping;
    const struct gpu_grouping *grouping = number ? &program->graph.groupings[number - 1] : NULL;
    size_t group_count = 1;
    for (size_t key = 0; grouping && key < grouping->key_count; key++) {
        const struct gpu_node *length = &nodes[nodes[grouping->keys[key].node].length];
        REQUIRE(length->is_known);
        group_count *= length->value.bits - grouping->keys[key].is_edges;
    }
    REQUIRE(group_count == 1 || gpu_program_result(program, 0).key_count > 0);
}

/* If the job `seems_long`, a length that the data decides, as that of m[a], gets the methods for
 * long vectors. Their tables get room once it is planned, so that sources stay short. */
static void try_text(const char *text, struct gpu_default_dtype defaults, bool seems_long)
{
    struct gpu_program *program = gpu_program_create();
    program->graph.longest_length = seems_long ? LONG_LENGTH : 0;
    heap.limit_bytes = LIMIT_BYTES;
    enum gpu_status status = gpu_script_add_result(&program->script, "", text, &error);
    if (!status) {
        REQUIRE(!gpu_program_begin_binding(program, &error));
        gpu_script_find_uses(&program->script);
        for (size_t name = 0; name < program->script.name_count; name++)
            gpu_program_bind(program, name, bind_with_kind(program->script.names[name].text));
        status = gpu_program_plan(
            program, defaults,
            (struct gpu_program_memory){&heap, pool, 64 * MIB, .stores = true, .wants_keys = true},
            &error);
    }
    heap.limit_bytes = seems_long ? TABLE_BYTES : LIMIT_BYTES;
    if (!status)
        status = gpu_program_start(program, &error);
    if (!status)
        status = run(program);
    if (!status)
        check_result(program);
    REQUIRE(!status || status == GPU_VECTOR_MEMORY_FULL ||
            (error.position.column > 0 && (size_t)error.position.column <= strlen(text) + 1));
    gpu_program_destroy(program);
    REQUIRE(heap.reserved_bytes == 0);
    gpu_heap_reclaim(&heap, OPTIONS.backend, stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    if (!stream)
        REQUIRE(base_mailbox_init(&reclaimer) &&
                !OPTIONS.backend->open(&(struct gpu_stream_options){.is_urgent = true}, &stream,
                                       &error));
    if (!pool)
        pool = gpu_pool_create(OPTIONS.backend, 1024 * MIB);
    char *text = copy_input(data, bytes, 1);
    /* Spaces at the end change nothing else, so the fuzzer can reach each of these. */
    try_text(text,
             (struct gpu_default_dtype){bytes % GPU_DTYPE_COUNT, bytes % 3 == 0, bytes % 3 == 1},
             bytes % 2);
    free(text);
    return 0;
}
