/* How many passes and steps an expression takes, which its result does not show. */
#include "gpu/expr/expression.h"

#include "tests/unit/suites.h"

static struct gpu_expression expression;
static struct gpu_error error;

static void plan(const char *text)
{
    ck_assert(!gpu_expression_parse(&expression, text, &error));
    for (size_t number = 0; number < expression.name_count; number++) {
        expression.names[number].is_vector = true;
        expression.names[number].length = 1000;
    }
    ck_assert(!gpu_expression_check(&expression, GPU_FLOAT32, MIB, &error));
    ck_assert(!gpu_expression_plan(&expression, &error));
}

static const struct {
    const char *text;
    size_t passes;
    size_t steps;
    size_t slots;
} PLANS[] = {
    {"1 + 2*3", 0, 0, 0},
    {"2.5*a + b*c", 1, 4, 1},
    {"a * (1 + 2*3)", 1, 2, 0},
    {"a + (b + (c + a*b))", 1, 5, 0},
    {"a*b + (a*c + (b*c + a*a))", 1, 8, 1},
    {"sum((a - b)**2)", 1, 3, 0},
    {"mean(a*b) + std(a*b) + max(c)", 1, 4, 0},
    {"(a - mean(a)) / std(a) + mean(a)", 2, 6, 0},
    {"sum(abs(a - mean(a)) > 3*std(a))", 2, 6, 0},
    {"sum(a) + sum(arange(5))", 2, 3, 0},
    {"sum(a)+mean(a)+std(a)+min(a)+max(a)+norm(a)+sum(b)+sum(c)+min(c)", 2, 9, 0},
};

START_TEST(reductions_share_passes_and_nothing_is_done_twice)
{
    size_t passes = 0;
    size_t steps = 0;
    size_t slots = 0;
    for (plan(PLANS[_i].text); !expression.is_done; passes++) {
        steps += expression.pass.step_count;
        slots = size_max(slots, expression.pass.slot_count);
        ck_assert(!gpu_expression_plan(&expression, &error));
    }
    ck_assert_uint_eq(passes, PLANS[_i].passes);
    ck_assert_uint_eq(steps, PLANS[_i].steps);
    ck_assert_uint_eq(slots, PLANS[_i].slots);
}
END_TEST

START_TEST(a_square_is_a_multiply)
{
    plan("a ** (4/2)");
    ck_assert_int_eq(expression.pass.steps[0].operation, GPU_SQUARE);
}
END_TEST

static const struct {
    const char *text;
    const struct gpu_pass *pass;
} READY_MADE[] = {{"a + b", &GPU_PASS_ADD}, {"a", &GPU_PASS_COPY}};

START_TEST(a_ready_made_pass_is_the_planners)
{
    const struct gpu_pass *pass = READY_MADE[_i].pass;
    plan(READY_MADE[_i].text);
    ck_assert_uint_eq(expression.pass.places_used, pass->places_used);
    ck_assert_uint_eq(expression.pass.step_count, pass->step_count);
    ck_assert_mem_eq(expression.pass.steps, pass->steps, pass->step_count * sizeof pass->steps[0]);
}
END_TEST

void add_plan_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, reductions_share_passes_and_nothing_is_done_twice, PLANS);
    tcase_add_test(tests, a_square_is_a_multiply);
    ADD_TABLE_TEST(tests, a_ready_made_pass_is_the_planners, READY_MADE);
}
