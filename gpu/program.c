#include "gpu/program.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "gpu/steps/apply.h"

struct gpu_program *gpu_program_create(void)
{
    struct gpu_program *program = malloc(sizeof *program);
    if (!program)
        return NULL;
    memset(program, 0, offsetof(struct gpu_program, findings));
    base_arena_init(&program->arena, program->first_room, sizeof program->first_room);
    program->script.arena = &program->arena;
    gpu_graph_init(&program->graph, &program->script);
    return program;
}

static size_t count_own_buffers(const struct gpu_program *program)
{
    return program->replies ? program->plan.buffer_count : 0;
}

static void release_scratch(struct gpu_program *program)
{
    gpu_vector_release(program->scratch);
    program->scratch = NULL;
    program->turns_begun = 0;
}

void gpu_program_release_vectors(struct gpu_program *program)
{
    size_t count = program->buffers ? program->script.name_count + count_own_buffers(program) : 0;
    for (size_t number = 0; number < count; number++) {
        gpu_vector_release(program->buffers[number].vector);
        program->buffers[number].vector = NULL;
    }
    release_scratch(program);
}

void gpu_program_destroy(struct gpu_program *program)
{
    if (!program)
        return;
    gpu_program_release_vectors(program);
    for (size_t number = 0; number < count_own_buffers(program); number++)
        gpu_buffer_release(&program->replies[number]);
    gpu_buffer_release(&program->lists);
    gpu_graph_fini(&program->graph);
    base_arena_fini(&program->arena);
    free(program);
}

enum gpu_status gpu_program_begin_binding(struct gpu_program *program, struct gpu_error *error)
{
    program->meanings =
        base_arena_take(&program->arena, program->script.name_count, sizeof *program->meanings);
    program->buffers =
        base_arena_take(&program->arena, program->script.name_count, sizeof *program->buffers);
    return program->meanings && program->buffers ? GPU_OK : gpu_fail_allocation(error);
}

static enum gpu_status list_own_buffers(struct gpu_program *program, struct gpu_error *error)
{
    size_t name_count = program->script.name_count;
    size_t own_count = program->plan.buffer_count;
    if (own_count == 0)
        return GPU_OK;
    struct gpu_place *buffers =
        base_arena_take(&program->arena, name_count + own_count, sizeof *buffers);
    if (!buffers)
        return gpu_fail_allocation(error);
    program->buffers = memcpy(buffers, program->buffers, name_count * sizeof *buffers);
    program->replies = base_arena_take(&program->arena, own_count, sizeof *program->replies);
    return program->replies ? GPU_OK : gpu_fail_allocation(error);
}

static size_t count_list_bytes(const struct gpu_list *list)
{
    return size_round_up(list->count * sizeof *list->numbers, GPU_RUN_ALIGNMENT_BYTES);
}

/* Each of the graph's lists becomes a name with no text, bound as an input is. */
static enum gpu_status bind_lists(struct gpu_program *program, struct gpu_error *error)
{
    const struct gpu_graph *graph = &program->graph;
    struct gpu_script *script = &program->script;
    size_t count = script->name_count + graph->list_count;
    size_t bytes = 0;
    for (size_t index = 0; index < graph->list_count; index++)
        bytes += count_list_bytes(&graph->lists[index]);
    struct gpu_place *buffers = base_arena_take(&program->arena, count, sizeof *buffers);
    struct gpu_name *names = base_arena_take(&program->arena, count, sizeof *names);
    if (!buffers || !names)
        return gpu_fail_allocation(error);
    enum gpu_status status =
        gpu_buffer_take_steady(program->memory.pool, bytes, &program->lists, error);
    if (status)
        return status;
    for (size_t name = 0; name < script->name_count; name++) {
        buffers[name] = program->buffers[name];
        names[name] = script->names[name];
    }
    program->buffers = buffers;
    script->names = names;
    for (size_t index = 0, offset = 0; index < graph->list_count; index++) {
        const struct gpu_list *list = &graph->lists[index];
        memcpy(program->lists.data + offset, list->numbers, list->count * sizeof *list->numbers);
        names[script->name_count].text = "";
        buffers[script->name_count++] = (struct gpu_place){&program->lists, NULL, offset};
        offset += count_list_bytes(list);
    }
    return GPU_OK;
}

enum gpu_status gpu_program_plan(struct gpu_program *program, struct gpu_default_dtype defaults,
                                 struct gpu_program_memory memory, struct gpu_error *error)
{
    program->memory = memory;
    enum gpu_status status = gpu_graph_build(
        &program->graph,
        &(struct gpu_build_options){program->meanings, defaults, memory.heap->limit_bytes,
                                    memory.reply_limit_bytes, program->table_rows},
        error);
    if (!status && program->graph.list_count > 0)
        status = bind_lists(program, error);
    if (status)
        return status;
    bool *is_on_host =
        base_arena_take(&program->arena, program->script.name_count, sizeof *is_on_host);
    if (!is_on_host)
        return gpu_fail_allocation(error);
    for (size_t name = 0; name < program->script.name_count; name++)
        is_on_host[name] = program->buffers[name].buffer != NULL;
    status = gpu_plan_make(&program->plan, &program->graph,
                           (struct gpu_plan_options){is_on_host, memory.stores, memory.wants_keys},
                           error);
    return status ? status : list_own_buffers(program, error);
}

bool gpu_program_uses_heap(const struct gpu_program *program)
{
    bool uses_heap = program->memory.stores;
    for (size_t number = 0; number < program->plan.buffer_count; number++)
        uses_heap |= !program->plan.buffers[number].is_result;
    return uses_heap;
}

bool gpu_program_knows_length(const struct gpu_program *program, size_t index)
{
    const struct gpu_node *node = &program->graph.nodes[program->graph.outputs[index].node];
    return !gpu_node_is_vector(node) || program->graph.nodes[node->length].is_known;
}

bool gpu_program_ends_with_result(const struct gpu_program *program)
{
    const struct gpu_plan *plan = &program->plan;
    if (plan->stage_count == 0 || !gpu_program_knows_length(program, 0) ||
        !gpu_node_is_vector(&program->graph.nodes[program->graph.outputs[0].node]))
        return false;
    const struct gpu_stage *stage = &plan->stages[plan->stage_count - 1];
    if (stage->routine || stage->pass.has_row_steps)
        return false;
    const struct gpu_step *last = &stage->pass.steps[stage->pass.step_count - 1];
    for (const struct gpu_step *step = stage->pass.steps; step < last; step++) {
        if (step->operation == GPU_COUNT_RUNS || step->operation == GPU_COMPACT)
            return false;
    }
    return last->operation == GPU_STORE &&
           stage->places[last->extra].buffer == plan->result_buffers[0];
}

void gpu_program_aim_result(struct gpu_program *program, const struct gpu_buffer *buffer)
{
    program->buffers[program->plan.result_buffers[0]].buffer = buffer;
}

/* It is 0 until it is known. */
static size_t read_size(const struct gpu_program *program, uint16_t node)
{
    return program->graph.nodes[node].value.bits;
}

static enum gpu_status reserve_temporary(struct gpu_program *program, enum gpu_dtype dtype,
                                         size_t length, struct gpu_vector **vector,
                                         struct gpu_error *error)
{
    enum gpu_status status = gpu_vector_create(program->memory.heap, dtype, length, vector, error);
    if (status == GPU_VECTOR_MEMORY_FULL)
        TEXT_APPEND(error->message,
                    " This one is temporary: the job needs it on the way to its result.");
    return status;
}

enum gpu_status gpu_program_reserve_scratch(struct gpu_program *program, struct gpu_error *error)
{
    return reserve_temporary(program, GPU_UINT8, program->needs.scratch_bytes, &program->scratch,
                             error);
}

/* Of one of the plan's own buffers, unless it has room already. */
static enum gpu_status make_room(struct gpu_program *program, size_t own_number,
                                 struct gpu_error *error)
{
    const struct gpu_planned_buffer *planned = &program->plan.buffers[own_number];
    const struct gpu_program_memory *memory = &program->memory;
    struct gpu_place *place = &program->buffers[program->script.name_count + own_number];
    size_t length = read_size(program, planned->length);
    if (place->buffer || place->vector)
        return GPU_OK;
    if (!planned->is_result) {
        enum gpu_status status =
            reserve_temporary(program, planned->dtype, length, &place->vector, error);
        if (!status)
            place->vector->starts_zeroed = planned->starts_zeroed;
        return status;
    }
    if (memory->stores)
        return gpu_vector_create(memory->heap, planned->dtype, length, &place->vector, error);
    size_t bytes = length * gpu_dtype_bytes(planned->dtype);
    program->reply_bytes += bytes;
    if (program->reply_bytes > memory->reply_limit_bytes)
        return gpu_fail(error, GPU_REPLY_TOO_LARGE,
                        "The reply needs %zu bytes, and max-memory leaves %zu for it. Keep it on "
                        "the device with "
                        "store, and fetch slices with GET /vectors/NAME?start=&stop=.",
                        program->reply_bytes, memory->reply_limit_bytes);
    place->buffer = &program->replies[own_number];
    /* Steady, since the bits of a reduction in the same sweep depend on where it is cut. */
    return gpu_buffer_take_steady(memory->pool, bytes, &program->replies[own_number], error);
}

static void read_scalars(struct gpu_program *program)
{
    for (size_t index = 0; index < program->script.result_count; index++) {
        const struct gpu_output *output = &program->graph.outputs[index];
        const struct gpu_node *node = &program->graph.nodes[output->node];
        if (!gpu_node_is_vector(node))
            gpu_elements_narrow(output->dtype, &node->value, &program->scalars[index], 1);
    }
}

static struct gpu_routine describe_routine(const struct gpu_program *program,
                                           const struct gpu_stage *stage)
{
    const struct gpu_node *nodes = program->graph.nodes;
    const struct gpu_node *node = &nodes[stage->routine];
    size_t length = read_size(program, stage->length);
    if (node->operation == GPU_COUNT_RUNS)
        return (struct gpu_routine){GPU_OFFSETS, GPU_INT64, .length = length};
    bool is_window = node->operation == GPU_WINDOW;
    return (struct gpu_routine){node->operation,
                                nodes[node->arguments[0]].dtype,
                                is_window ? node->detail : 0,
                                !is_window && node->detail,
                                length,
                                read_size(program, node->arguments[1]),
                                .ddof = is_window ? nodes[node->arguments[2]].value.real : 0};
}

static enum gpu_status take_stage(struct gpu_program *program, struct gpu_error *error)
{
    if (program->stage == program->plan.stage_count) {
        program->pass = (struct gpu_pass){0};
        program->length = 0;
        read_scalars(program);
        return GPU_OK;
    }
    const struct gpu_stage *stage = &program->plan.stages[program->stage];
    program->pass = stage->pass;
    program->pass.constants = program->constants;
    program->pass.tallies = program->tallies;
    program->length = read_size(program, stage->length);
    if (stage->routine) {
        program->routine = describe_routine(program, stage);
        program->pass.routine = &program->routine;
    }
    for (size_t number = 0; number < stage->pass.tally_count; number++) {
        const struct gpu_node *tally = &program->graph.nodes[stage->tallies[number]];
        program->tallies[number] =
            (struct gpu_tally){(uint32_t)read_size(program, tally->length),
                               stage->tally_places[number], tally->operation};
    }
    program->findings.failed_checks = 0;
    memset(program->findings.totals, 0, stage->pass.reduction_count * sizeof(struct gpu_partial));
    for (size_t number = 0; number < stage->pass.constant_count; number++)
        program->constants[number] = program->graph.nodes[stage->constants[number]].value;
    enum gpu_status status = GPU_OK;
    for (size_t number = 0; number < stage->pass.place_count && !status; number++) {
        struct gpu_stage_place place = stage->places[number];
        if (place.buffer >= program->script.name_count)
            status = make_room(program, place.buffer - program->script.name_count, error);
        program->places[number] = program->buffers[place.buffer];
        program->places[number].offset +=
            read_size(program, place.start) * stage->pass.place_bytes[number];
    }
    return status;
}

enum gpu_status gpu_program_start(struct gpu_program *program, struct gpu_error *error)
{
    enum gpu_status status = GPU_OK;
    for (size_t number = 0; number < program->plan.buffer_count && !status; number++) {
        const struct gpu_planned_buffer *planned = &program->plan.buffers[number];
        if (planned->is_result && program->graph.nodes[planned->length].is_known)
            status = make_room(program, number, error);
    }
    return status ? status : take_stage(program, error);
}

static void release_temporaries(struct gpu_program *program, const struct gpu_stage *stage)
{
    size_t name_count = program->script.name_count;
    for (size_t number = 0; number < stage->pass.place_count; number++) {
        size_t buffer = stage->places[number].buffer;
        const struct gpu_planned_buffer *planned =
            buffer >= name_count ? &program->plan.buffers[buffer - name_count] : NULL;
        if (planned && !planned->is_result && planned->last_stage == program->stage) {
            gpu_vector_release(program->buffers[buffer].vector);
            program->buffers[buffer].vector = NULL;
        }
    }
}

enum gpu_status gpu_program_advance(struct gpu_program *program, struct gpu_error *error)
{
    if (program->plan.stage_count == 0)
        return GPU_OK;
    struct gpu_graph *graph = &program->graph;
    const struct gpu_stage *stage = &program->plan.stages[program->stage];
    /* The first guard is the cause, and later ones may only have met its garbage. */
    size_t failed = SIZE_MAX;
    for (size_t check = 0; check < stage->pass.check_count; check++) {
        if (program->findings.failed_checks >> check & 1)
            failed = size_min(failed, stage->guards[check]);
    }
    if (failed != SIZE_MAX)
        return gpu_guard_fail(graph, &graph->guards[failed], error);
    for (size_t number = 0; number < stage->pass.reduction_count; number++)
        gpu_graph_finish_reduction(graph, stage->reductions[number],
                                   &program->findings.totals[number]);
    release_temporaries(program, stage);
    release_scratch(program);
    program->stage++;
    enum gpu_status status = stage->pass.reduction_count ? gpu_graph_settle(graph, error) : GPU_OK;
    return status ? status : take_stage(program, error);
}

size_t gpu_program_stage_length(const struct gpu_program *program, size_t stage)
{
    const struct gpu_graph *graph = &program->graph;
    const struct gpu_stage *planned = &program->plan.stages[stage];
    size_t length = gpu_graph_most_length(graph, planned->length);
    for (size_t number = 0; number < planned->pass.tally_count; number++)
        length = size_max(
            length, gpu_graph_most_length(graph, graph->nodes[planned->tallies[number]].length));
    return length;
}

unsigned gpu_program_stage_cost(const struct gpu_program *program, size_t stage)
{
    const struct gpu_stage *planned = &program->plan.stages[stage];
    return planned->routine
               ? GPU_OPERATION_FACTS[program->graph.nodes[planned->routine].operation].cost
               : gpu_pass_cost(&planned->pass);
}

static const void *find_reply(const struct gpu_program *program, uint16_t buffer)
{
    const struct gpu_buffer *reply = program->buffers[buffer].buffer;
    return reply ? reply->data : NULL;
}

size_t gpu_program_result_count(const struct gpu_program *program)
{
    return program->script.result_count;
}

struct gpu_result gpu_program_result(const struct gpu_program *program, size_t index)
{
    const struct gpu_output *output = &program->graph.outputs[index];
    const struct gpu_node *node = &program->graph.nodes[output->node];
    struct gpu_result result = {gpu_part_name(gpu_script_result(&program->script, index)),
                                output->dtype,
                                !gpu_node_is_vector(node),
                                1,
                                .data = &program->scalars[index],
                                .labels = output->labels};
    if (!result.is_scalar) {
        result.length = read_size(program, node->length);
        result.data = find_reply(program, program->plan.result_buffers[index]);
    }
    if (!output->grouping || !program->plan.key_buffers)
        return result;
    const struct gpu_grouping *grouping = &program->graph.groupings[output->grouping - 1];
    size_t group_count = 1;
    for (size_t number = 0; number < grouping->key_count; number++) {
        struct gpu_key key = grouping->keys[number];
        result.keys[number] = (struct gpu_result_key){
            key.is_edges, key.dtype, read_size(program, program->graph.nodes[key.node].length),
            find_reply(program, program->plan.key_buffers[output->grouping - 1][number]),
            key.label_set ? program->graph.label_sets[key.label_set - 1].labels : NULL};
        group_count *= result.keys[number].length - key.is_edges;
    }
    /* A single group may have been broadcast. */
    result.key_count = group_count == result.length ? grouping->key_count : 0;
    return result;
}

enum gpu_status gpu_program_share_stored(struct gpu_program *program, size_t index,
                                         struct gpu_vector **vector, struct gpu_error *error)
{
    const struct gpu_output *output = &program->graph.outputs[index];
    *vector = gpu_vector_retain(program->buffers[program->plan.result_buffers[index]].vector);
    if (output->is_unchanged)
        return GPU_OK;
    (*vector)->is_condition = output->is_condition;
    (*vector)->kind = output->kind;
    (*vector)->labels = gpu_labels_retain(output->labels);
    return gpu_heap_count_labels(program->memory.heap, output->labels, error);
}

struct gpu_buffer gpu_program_take_reply(struct gpu_program *program)
{
    struct gpu_buffer *reply =
        &program->replies[program->plan.result_buffers[0] - program->script.name_count];
    struct gpu_buffer taken = *reply;
    *reply = (struct gpu_buffer){0};
    return taken;
}
