/* How many stages and steps an expression takes, which its result does not show. */
#include "gpu/program.h"

#include "tests/unit/suites.h"

static struct gpu_heap heap = {.limit_bytes = MIB};
static struct gpu_error error;

enum { SHORT = 1000, LONG = 1 << 24 };

/* The name i is int16, u is uint8, and any other is float32. */
static struct gpu_program *plan_results(const char *const *texts, size_t count, size_t length)
{
    static const char *const NAMES[] = {"a", "b", "c", "d", "e", "f"};
    struct gpu_program *program = gpu_program_create();
    for (size_t index = 0; index < count && texts[index]; index++)
        ck_assert(!gpu_script_add_result(&program->script, NAMES[index], texts[index], &error));
    ck_assert(!gpu_program_begin_binding(program, &error));
    for (size_t name = 0; name < program->script.name_count; name++) {
        char letter = program->script.names[name].text[0];
        enum gpu_dtype dtype = letter == 'i' ? GPU_INT16 : letter == 'u' ? GPU_UINT8 : GPU_FLOAT32;
        program->meanings[name] =
            (struct gpu_meaning){.is_vector = true, .dtype = dtype, .length = length};
    }
    ck_assert(!gpu_program_plan(
        program, (struct gpu_default_dtype){.dtype = GPU_FLOAT32},
        (struct gpu_program_memory){&heap, .stores = true, .wants_keys = true}, &error));
    return program;
}

static struct gpu_program *plan(const char *text)
{
    return plan_results(&text, 1, SHORT);
}

static const struct {
    const char *text;
    size_t stages;
    size_t steps;
    size_t slots;
    size_t temporaries;
} PLANS[] = {
    {"1 + 2*3", 0, 0, 0, 0},
    {"len(a[::2])", 0, 0, 0, 0},
    {"2.5*a + b*c", 1, 4, 1, 0},
    {"a * (1 + 2*3)", 1, 2, 0, 0},
    {"a + (b + (c + a*b))", 1, 5, 0, 0},
    {"a*b + (a*c + (b*c + a*a))", 1, 8, 1, 0},
    {"exp(a) / (1 + exp(a))", 1, 4, 1, 0},
    {"sum((a - b)**2)", 1, 3, 0, 0},
    {"mean(a*b) + std(a*b) + max(c)", 1, 4, 1, 0},
    {"(a - mean(a)) / std(a) + mean(a)", 2, 6, 0, 0},
    {"sum(abs(a - mean(a)) > 3*std(a))", 2, 6, 0, 0},
    {"sum(a) + sum(arange(5))", 2, 3, 0, 0},
    {"sum(a)+mean(a)+std(a)+min(a)+max(a)+norm(a)+dot(a, a)+sum(b)+sum(c)+min(c)", 1, 8, 0, 0},
    {"i * a + u", 1, 7, 1, 0},
    {"a[1:] - a[:-1]", 1, 3, 0, 0},
    {"diff(a * b)", 2, 5, 0, 1},
    {"a[a > 300]", 3, 5, 1, 1},
};

START_TEST(sinks_share_sweeps_and_nothing_is_done_twice)
{
    struct gpu_program *program = plan(PLANS[_i].text);
    size_t steps = 0;
    size_t slots = 0;
    size_t temporaries = 0;
    for (size_t stage = 0; stage < program->plan.stage_count; stage++) {
        steps += program->plan.stages[stage].pass.step_count;
        slots = size_max(slots, program->plan.stages[stage].pass.slot_count);
        ck_assert(!program->plan.stages[stage].pass.is_wide);
    }
    for (size_t buffer = 0; buffer < program->plan.buffer_count; buffer++)
        temporaries += !program->plan.buffers[buffer].is_result;
    ck_assert_uint_eq(program->plan.stage_count, PLANS[_i].stages);
    ck_assert_uint_eq(steps, PLANS[_i].steps);
    ck_assert_uint_eq(slots, PLANS[_i].slots);
    ck_assert_uint_eq(temporaries, PLANS[_i].temporaries);
    gpu_program_destroy(program);
}
END_TEST

START_TEST(a_square_is_a_multiply)
{
    struct gpu_program *program = plan("a ** (4/2)");
    ck_assert_int_eq(program->plan.stages[0].pass.steps[0].operation, GPU_SQUARE);
    gpu_program_destroy(program);
}
END_TEST

#define KEEP "where=(u >= 6) & (u < 20) & (a < 4000))"

static const struct {
    const char *texts[6];
    size_t sweeps;
} DASHBOARDS[] = {
    {{"count(" KEEP, "histogram(i, 64, -20, 236, " KEEP, "histogram(a, 64, 0, 5000, " KEEP,
      "count(by=u, groups=24, " KEEP, "count(by=u2, groups=16, " KEEP,
      "mean(b, by=u2, groups=16, " KEEP},
     1},
    /* One sweep finds the edges and the keys of bytes. */
    {{"count(" KEEP, "histogram(i, 64, " KEEP, "histogram(a, 64, " KEEP, "count(by=u, " KEEP,
      "mean(b, by=u2, " KEEP},
     2},
    /* Wider keys need their range before that. */
    {{"count(" KEEP, "histogram(a, 64, " KEEP, "count(by=u, " KEEP, "mean(b, by=i, " KEEP}, 3},
};

START_TEST(charts_share_their_sweeps_of_the_rows)
{
    struct gpu_program *program =
        plan_results(DASHBOARDS[_i].texts, COUNT_OF(DASHBOARDS[_i].texts), LONG);
    size_t sweeps = 0;
    for (size_t stage = 0; stage < program->plan.stage_count; stage++)
        sweeps += program->graph.nodes[program->plan.stages[stage].length].value.bits == LONG;
    ck_assert_uint_eq(sweeps, DASHBOARDS[_i].sweeps);
    gpu_program_destroy(program);
}
END_TEST

static const struct {
    const char *text;
    size_t length;
} BOUNDS[] = {
    {"sum(a, by=b)", SHORT},
    {"max(sum(a, by=(b, c)))", (size_t)SHORT *SHORT},
    {"count(by=u, groups=10**6)[0]", 1000000},
    {"count(by=u, groups=max(u) + 1)[0]", 1 << 24},
};

/* A job's lane and its turn follow from it. */
START_TEST(the_longest_stage_counts_the_cells_that_there_can_be)
{
    struct gpu_program *program = plan(BOUNDS[_i].text);
    size_t longest = 0;
    for (size_t stage = 0; stage < program->plan.stage_count; stage++)
        longest = size_max(longest, gpu_program_stage_length(program, stage));
    ck_assert_uint_eq(longest, BOUNDS[_i].length);
    gpu_program_destroy(program);
}
END_TEST

void add_plan_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, sinks_share_sweeps_and_nothing_is_done_twice, PLANS);
    ADD_TABLE_TEST(tests, charts_share_their_sweeps_of_the_rows, DASHBOARDS);
    ADD_TABLE_TEST(tests, the_longest_stage_counts_the_cells_that_there_can_be, BOUNDS);
    tcase_add_test(tests, a_square_is_a_multiply);
}
