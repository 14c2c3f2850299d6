/* Walks each result's terms, under the rules that it has. */
#include "gpu/graph/build.h"

#include "gpu/expr/signature.h"
#include "gpu/graph/builder.h"
#include "gpu/graph/original.h"

/* A let is built once for each set of rules that it is used under. */
struct memory {
    struct gpu_value value;
    size_t attempt; /* in which it was built, or 0 */
};

struct walk {
    struct gpu_builder builder;
    struct memory (*memories)[GPU_RULE_SETS];
    size_t attempt; /* at the original rules, which differ with the dtype */
};

static struct gpu_value build_literal(const struct gpu_builder *builder, struct gpu_literal literal)
{
    if (builder->rules == GPU_ORIGINAL_RULES && gpu_dtype_is_real(builder->original_dtype))
        literal = (struct gpu_literal){GPU_REAL, .real = gpu_literal_real(literal)};
    return gpu_value_of_literal(literal);
}

/* `is_cast` is for the argument of a cast, which sees an untyped array as it is kept. */
static struct gpu_value build_name(struct gpu_builder *builder, uint16_t number, bool is_cast)
{
    const struct gpu_meaning *meaning = &builder->options->meanings[number];
    if (!meaning->is_vector) {
        struct gpu_value value = build_literal(builder, meaning->literal);
        value.texts = meaning->texts;
        return value;
    }
    uint16_t length = gpu_add_integer(builder, GPU_INT64, meaning->length);
    uint16_t node =
        gpu_add_node(builder, (struct gpu_node){GPU_NAME, meaning->dtype, meaning->dtype, 0, number,
                                                .length = length});
    builder->graph->longest_length = size_max(builder->graph->longest_length, meaning->length);
    struct gpu_value value =
        gpu_value_of_node(builder, node, meaning->is_condition ? GPU_BOOL : meaning->dtype);
    value.dtype = meaning->dtype;
    bool is_as_kept = !meaning->is_untyped || builder->rules == GPU_INDEX_RULES ||
                      (is_cast && !builder->options->defaults.is_stated);
    if (!is_as_kept)
        value = gpu_value_cast(builder, &value, meaning->operand_dtype, false);
    value.stands_for_float = meaning->stands_for_float;
    value.counts_as_int64 = meaning->is_column && !meaning->labels &&
                            gpu_dtype_is_integer(meaning->dtype) &&
                            gpu_dtype_bytes(meaning->dtype) < sizeof(int64_t);
    value.kind = meaning->kind;
    value.labels = meaning->labels;
    value.texts = meaning->texts;
    gpu_hold_labels(builder, meaning->labels);
    return value;
}

// NOLINTBEGIN(misc-no-recursion): GPU_MAX_TERMS bounds it.
static const struct gpu_value *build_term(struct walk *walk, uint16_t number, enum gpu_rules rules);

static void build_arguments(struct walk *walk, const struct gpu_term *term,
                            const struct gpu_value *arguments[])
{
    enum gpu_rules rules = walk->builder.rules;
    for (size_t position = 0; position < GPU_MAX_ARGUMENTS; position++) {
        enum gpu_rules own = rules == GPU_ORIGINAL_RULES ? rules : GPU_NUMPY_RULES;
        if (gpu_term_passes_index(term, position, rules == GPU_INDEX_RULES))
            own = GPU_INDEX_RULES;
        uint16_t argument = term->arguments[position];
        arguments[position] = argument == GPU_ABSENT ? NULL : build_term(walk, argument, own);
    }
}

static struct gpu_value build_cast(struct walk *walk, uint16_t argument, enum gpu_dtype dtype)
{
    struct gpu_builder *builder = &walk->builder;
    const struct gpu_term *term = builder->term;
    const struct gpu_term *inner = &builder->graph->script->terms[argument];
    const struct gpu_value *arguments[GPU_MAX_ARGUMENTS];
    struct gpu_value value;
    bool may_wrap = true;
    builder->rules = GPU_NUMPY_RULES;
    if (inner->operation == GPU_NAME) {
        value = build_name(builder, inner->detail, true);
        may_wrap = !builder->options->meanings[inner->detail].is_untyped ||
                   builder->options->defaults.is_stated;
    } else if (gpu_operation_rule(inner->operation) == GPU_GENERATING) {
        build_arguments(walk, inner, arguments);
        builder->term = inner;
        gpu_kinds_adapt(builder, inner->operation, arguments, GPU_MAX_ARGUMENTS);
        value = gpu_build_source(builder, inner->operation, arguments, &dtype);
        builder->term = term;
    } else {
        value = *build_term(walk, argument, GPU_NUMPY_RULES);
    }
    gpu_kinds_require_number(builder, &value);
    struct gpu_value cast = gpu_value_cast(builder, &value, dtype, may_wrap);
    cast.grouping = value.grouping;
    return cast;
}

static const struct gpu_value *build_optional(struct walk *walk, uint16_t number)
{
    return number == GPU_ABSENT ? NULL : build_term(walk, number, GPU_NUMPY_RULES);
}

/* From a bin or a histogram, which begin with the same arguments. */
static struct gpu_key_call build_bins(struct walk *walk, const struct gpu_term *term)
{
    const struct gpu_value *values[4];
    for (size_t position = 0; position < COUNT_OF(values); position++)
        values[position] = build_optional(walk, term->arguments[position]);
    gpu_kinds_adapt(&walk->builder, GPU_BINS, values, COUNT_OF(values));
    return (struct gpu_key_call){term, values[0], values[1], values[2], values[3], NULL};
}

/* Returns how many terms a `by` or a `groups` stands for. */
static size_t unpack(const struct walk *walk, uint16_t number, uint16_t parts[2])
{
    parts[0] = number;
    parts[1] = GPU_ABSENT;
    if (number == GPU_ABSENT)
        return 0;
    const struct gpu_term *term = &walk->builder.graph->script->terms[number];
    if (term->operation != GPU_TUPLE)
        return 1;
    parts[0] = term->arguments[0];
    parts[1] = term->arguments[1];
    return 2;
}

static void build_keys(struct walk *walk, struct gpu_call *call, uint16_t by, uint16_t groups)
{
    uint16_t keys[2];
    uint16_t counts[2];
    call->key_count = unpack(walk, by, keys);
    size_t counted = unpack(walk, groups, counts);
    if (counted && counted != call->key_count)
        GPU_REFUSE(&walk->builder, "groups has one number for each key of by, as in by=k, groups=7 "
                                   "or by=(a, b), groups=(7, 24).");
    for (size_t index = 0; index < call->key_count; index++) {
        const struct gpu_term *key = &walk->builder.graph->script->terms[keys[index]];
        call->keys[index] =
            key->operation == GPU_BINS
                ? build_bins(walk, key)
                : (struct gpu_key_call){call->term, .vector = build_optional(walk, keys[index])};
        call->keys[index].groups = build_optional(walk, counts[index]);
        gpu_kinds_require_number(&walk->builder, call->keys[index].groups);
    }
}

static struct gpu_value build_analytic(struct walk *walk, const struct gpu_term *term)
{
    struct gpu_builder *builder = &walk->builder;
    struct gpu_call call = {term->operation, .term = term};
    struct gpu_value own[GPU_MAX_ARGUMENTS];
    size_t by = gpu_parameter_position(term->operation, "by");
    for (size_t position = 0; position < GPU_MAX_ARGUMENTS; position++) {
        uint16_t argument = term->arguments[position];
        if (argument == GPU_ABSENT || position == by || position == by + 1)
            continue;
        own[position] = gpu_term_reads_as_float64(term, position)
                            ? build_cast(walk, argument, GPU_FLOAT64)
                            : *build_optional(walk, argument);
        /* NumPy would have these in float64, where they cannot wrap. */
        if (own[position].stands_for_float)
            own[position] = gpu_value_cast(builder, &own[position], GPU_FLOAT64, true);
        call.arguments[position] = &own[position];
    }
    if (by < GPU_MAX_ARGUMENTS)
        build_keys(walk, &call, term->arguments[by], term->arguments[by + 1]);
    if (term->operation == GPU_HISTOGRAM)
        call.keys[call.key_count++] = build_bins(walk, term);
    gpu_kinds_adapt(builder, term->operation, call.arguments, GPU_MAX_ARGUMENTS);
    struct gpu_value value =
        builder->status ? (struct gpu_value){0} : gpu_build_analytic(builder, &call);
    gpu_kinds_pass_on(builder, term->operation, call.arguments, &value);
    return value;
}

/* Element-wise work keeps the keys that its grouped arguments agree on. */
static uint16_t inherit_grouping(enum gpu_operation operation,
                                 const struct gpu_value *const arguments[])
{
    bool is_elementwise = operation <= GPU_SAME || operation == GPU_CLIP ||
                          operation == GPU_NAN_TO_NUM || operation == GPU_ISIN ||
                          (gpu_operation_is_of_kinds(operation) && operation != GPU_LABELS);
    uint16_t grouping = 0;
    for (size_t position = 0; position < (operation == GPU_ISIN ? 1 : GPU_MAX_ARGUMENTS);
         position++) {
        const struct gpu_value *argument = arguments[position];
        if (!argument || !argument->grouping)
            continue;
        if (!is_elementwise || (grouping && grouping != argument->grouping))
            return 0;
        grouping = argument->grouping;
    }
    return grouping;
}

/* Builds the vector of a list, or else tests whether `sought` is in it. */
static struct gpu_value build_items(struct walk *walk, const struct gpu_term *list,
                                    const struct gpu_value *sought)
{
    struct gpu_builder *builder = &walk->builder;
    const struct gpu_term *terms = builder->graph->script->terms;
    size_t count = 0;
    for (const struct gpu_term *link = list; link->arguments[0] != GPU_ABSENT;
         link = &terms[link->arguments[0]])
        count++;
    struct gpu_value value = {0};
    struct gpu_value *items = base_arena_take(builder->graph->script->arena, count, sizeof *items);
    if (!items) {
        builder->status = gpu_fail_allocation(builder->error);
        return value;
    }
    for (size_t index = count; index-- > 0; list = &terms[list->arguments[0]])
        items[index] = *build_term(walk, list->arguments[1], GPU_NUMPY_RULES);
    if (!builder->status)
        value = gpu_kinds_build_list(builder, items, count, sought);
    return value;
}

static struct gpu_value build_call(struct gpu_builder *builder, enum gpu_operation operation,
                                   const struct gpu_value *const arguments[])
{
    enum gpu_rule rule = gpu_operation_rule(operation);
    if (rule == GPU_GENERATING) {
        struct gpu_value value = gpu_build_source(builder, operation, arguments, NULL);
        if (builder->rules == GPU_ORIGINAL_RULES && value.dtype != builder->original_dtype)
            GPU_REFUSE(builder, "$f has another dtype.");
        return value;
    }
    if (rule == GPU_REDUCING || rule == GPU_OWN_RULE || (operation == GPU_ROUND && arguments[1]))
        return gpu_build_function(builder, operation, arguments);
    struct gpu_value values[GPU_MAX_ARGUMENTS];
    size_t count = 0;
    for (; count < GPU_MAX_ARGUMENTS && arguments[count]; count++)
        values[count] = *arguments[count];
    return gpu_build_elementwise(builder, operation, values, count);
}

static struct gpu_value build_anew(struct walk *walk, const struct gpu_term *term)
{
    struct gpu_builder *builder = &walk->builder;
    const struct gpu_term *terms = builder->graph->script->terms;
    const struct gpu_value *arguments[GPU_MAX_ARGUMENTS] = {0};
    if (term->operation == GPU_NUMBER)
        return build_literal(builder, term->literal);
    if (term->operation == GPU_STRING)
        return (struct gpu_value){.node = GPU_ABSENT, .texts = term->texts};
    if (term->operation == GPU_NAME)
        return build_name(builder, term->detail, false);
    if (term->operation == GPU_CAST)
        return build_cast(walk, term->arguments[0], term->detail);
    if (term->operation == GPU_BINS || term->operation == GPU_TUPLE) {
        GPU_REFUSE(builder,
                   "A bin or a pair can stand only in by, as in count(by=(k, bin(x, 10))).");
        return (struct gpu_value){0};
    }
    if (gpu_term_is_analytic(term))
        return build_analytic(walk, term);
    if (term->operation == GPU_LIST)
        return build_items(walk, term, NULL);
    struct gpu_value value = {0};
    if (term->operation == GPU_ISIN && terms[term->arguments[1]].operation == GPU_LIST) {
        arguments[0] = build_term(walk, term->arguments[0], GPU_NUMPY_RULES);
        value = build_items(walk, &terms[term->arguments[1]], arguments[0]);
    } else {
        build_arguments(walk, term, arguments);
        /* Such a job has neither kinds nor keys, and is often small enough for this to count. */
        if (builder->rules == GPU_ORIGINAL_RULES && !builder->status)
            return build_call(builder, term->operation, arguments);
        if (!builder->status && !gpu_kinds_build(builder, term->operation, arguments, &value)) {
            gpu_kinds_adapt(builder, term->operation, arguments, GPU_MAX_ARGUMENTS);
            if (!builder->status)
                value = build_call(builder, term->operation, arguments);
            gpu_kinds_pass_on(builder, term->operation, arguments, &value);
        }
    }
    value.grouping = inherit_grouping(term->operation, arguments);
    return value;
}

static const struct gpu_value *build_term(struct walk *walk, uint16_t number, enum gpu_rules rules)
{
    struct gpu_builder *builder = &walk->builder;
    struct memory *memory = &walk->memories[number][rules];
    size_t attempt = rules == GPU_ORIGINAL_RULES ? walk->attempt : 1;
    if (memory->attempt == attempt || builder->status)
        return &memory->value;
    const struct gpu_term *outer_term = builder->term;
    enum gpu_rules outer_rules = builder->rules;
    builder->term = &builder->graph->script->terms[number];
    builder->rules = rules;
    *memory = (struct memory){build_anew(walk, builder->term), attempt};
    gpu_kinds_refuse_unquoted_date(builder, &memory->value);
    builder->term = outer_term;
    builder->rules = outer_rules;
    return &memory->value;
}
// NOLINTEND(misc-no-recursion)

static const struct gpu_value *build_result(struct walk *walk, uint16_t root,
                                            unsigned original_dtypes)
{
    struct gpu_builder *builder = &walk->builder;
    if (gpu_choose_original_dtype(original_dtypes, builder->options->defaults,
                                  &builder->original_dtype)) {
        size_t guard_count = builder->graph->guard_count;
        walk->attempt++;
        const struct gpu_value *value = build_term(walk, root, GPU_ORIGINAL_RULES);
        if (!builder->status)
            return value;
        /* The nodes of the attempt stay, and nothing uses them. */
        builder->graph->guard_count = guard_count;
        builder->status = GPU_OK;
    }
    return build_term(walk, root, GPU_NUMPY_RULES);
}

static bool is_resident_as_it_is(const struct gpu_builder *builder, const struct gpu_value *value)
{
    const struct gpu_node *node = value->is_vector ? gpu_node_of(builder, value->node) : NULL;
    if (!node || node->operation != GPU_NAME || node->detail >= builder->graph->script->name_count)
        return false;
    const struct gpu_meaning *meaning = &builder->options->meanings[node->detail];
    return meaning->is_resident && meaning->dtype == value->dtype && meaning->kind == value->kind &&
           meaning->labels == value->labels && meaning->is_condition == value->is_condition;
}

static struct gpu_output describe_output(struct gpu_builder *builder, const struct gpu_part *part,
                                         const struct gpu_value *result)
{
    builder->term = &builder->graph->script->terms[part->root];
    struct gpu_value value = gpu_kinds_settle(builder, result);
    uint16_t node = gpu_value_own_node(builder, &value);
    bool is_unchanged =
        gpu_part_name(part)[0] && node == value.node && is_resident_as_it_is(builder, &value);
    return (struct gpu_output){node,
                               value.grouping,
                               gpu_value_is_literal(&value) ? gpu_values_promote(&value, 1)
                                                            : value.dtype,
                               value.is_condition,
                               is_unchanged,
                               value.kind,
                               value.labels};
}

enum gpu_status gpu_graph_build(struct gpu_graph *graph, const struct gpu_build_options *options,
                                struct gpu_error *error)
{
    const struct gpu_script *script = graph->script;
    struct walk walk = {
        {graph, options, .counted_terms = script->counted_terms, .error = error},
        .memories = base_arena_take(script->arena, script->term_count, sizeof *walk.memories)};
    struct gpu_builder *builder = &walk.builder;
    unsigned *original_dtypes =
        base_arena_take(script->arena, script->term_count, sizeof *original_dtypes);
    if (!walk.memories || !original_dtypes)
        return gpu_fail_allocation(error);
    gpu_find_original_dtypes(script, options, original_dtypes);
    gpu_add_integer(builder, GPU_INT64, 0);
    for (size_t index = 0; index < script->result_count && !builder->status; index++) {
        uint16_t root = gpu_script_result(script, index)->root;
        const struct gpu_value *value = build_result(&walk, root, original_dtypes[root]);
        graph->outputs[index] = describe_output(builder, gpu_script_result(script, index), value);
    }
    return builder->status;
}
