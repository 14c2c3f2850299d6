#include "api/jobs/compute_names.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "api/formats/json/elements.h"
#include "api/formats/json/reference.h"
#include "api/jobs/text_inputs.h"
#include "api/resources/vectors.h"

/* A resident vector of the same name hides any but the first. */
static const struct {
    const char *name;
    struct gpu_literal literal;
} CONSTANTS[] = {
    {"pi", {GPU_REAL, .real = M_PI}},       {"inf", {GPU_REAL, .real = INFINITY}},
    {"nan", {GPU_REAL, .real = NAN}},       {"True", {GPU_LOGICAL, .integer = 1}},
    {"False", {GPU_LOGICAL, .integer = 0}},
};

/* What other languages have as constants. */
static const struct {
    const char *name;
    const char *advice;
} FOREIGN_NAMES[] = {
    {"true", "Write True."},
    {"false", "Write False."},
    {"None", "Leave out a slice's bound, and use minimum or maximum to clip one side."},
};

enum { LONG_INTEGERS = 1U << GPU_INT64 | 1U << GPU_UINT64 };

bool api_compute_is_constant(const char *name)
{
    return strcmp(name, CONSTANTS[0].name) == 0;
}

static struct gpu_position find_name(const struct gpu_script *script, size_t number)
{
    return gpu_term_position(script, &script->terms[script->names[number].first_term]);
}

static enum api_status fail_column(const struct api_job *job, size_t number,
                                   struct api_problem *problem)
{
    const struct gpu_script *script = &job->program->script;
    const struct gpu_table *table = job->table;
    const char *name = script->names[number].text;
    for (size_t index = 0; index < table->column_count; index++) {
        const char *other = table->columns[index].name;
        if (strncasecmp(other, name, strlen(name)) == 0)
            return api_fail_at(problem, API_UNKNOWN_NAME, find_name(script, number),
                               "%s has no column %.100s, but it has `%.200s`.", table->entry.name,
                               name, other);
    }
    return api_fail_at(problem, API_UNKNOWN_NAME, find_name(script, number),
                       "%.200s is not a column of %s, an input or a resident vector. GET "
                       "/tables/%s lists the columns. A label goes in quotes.",
                       name, table->entry.name, table->entry.name);
}

static enum api_status bind_constant(const struct api_job *job, size_t number,
                                     struct api_problem *problem)
{
    struct gpu_program *program = job->program;
    const char *name = program->script.names[number].text;
    for (size_t index = 0; index < COUNT_OF(CONSTANTS); index++) {
        if (strcmp(name, CONSTANTS[index].name) == 0) {
            program->meanings[number].literal = CONSTANTS[index].literal;
            return API_OK;
        }
    }
    const char *advice = NULL;
    for (size_t index = 0; index < COUNT_OF(FOREIGN_NAMES); index++) {
        if (strcmp(name, FOREIGN_NAMES[index].name) == 0)
            advice = FOREIGN_NAMES[index].advice;
    }
    for (size_t part = 0; part < program->script.part_count; part++) {
        if (strcmp(name, gpu_part_name(&program->script.parts[part])) == 0)
            advice = "An expression can use only the names in let, and a let only those before it.";
    }
    const struct api_service *service = job->exchange->service;
    if (job->table && !advice)
        return fail_column(job, number, problem);
    return api_fail_at(problem, API_UNKNOWN_NAME, find_name(&program->script, number),
                       "%.200s is neither in inputs nor a resident vector. %s%s", name,
                       advice ? "" : "GET /vectors lists them. ",
                       advice ? advice : api_vectors_lifetime(service));
}

/* The first resident vector decides the device. */
static enum api_status bind_resident(struct api_job *job, size_t number, struct gpu_vector *vector,
                                     bool is_column, struct api_problem *problem)
{
    struct api_job_options *options = &job->options;
    const struct gpu_script *script = &job->program->script;
    gpu_program_bind(job->program, number,
                     (struct gpu_binding){{.is_vector = true,
                                           vector->is_condition,
                                           vector->dtype,
                                           vector->length,
                                           .is_resident = true,
                                           .is_column = is_column,
                                           .kind = vector->kind,
                                           .labels = vector->labels},
                                          {.vector = vector}});
    job->exchange->holds_vectors = true;
    if (options->has_device && options->device != GPU_ANY_DEVICE &&
        options->device != vector->heap->device)
        return api_fail_at(problem, API_CONFLICTING_FIELD, find_name(script, number),
                           "%.200s is on device %d, and the rest of the job is on device %d. A job "
                           "has one device.",
                           script->names[number].text, vector->heap->device, options->device);
    options->has_device = true;
    options->device = vector->heap->device;
    return api_uses_add(&job->uses, vector, is_column, problem);
}

/* Of a name that is no input. */
static enum api_status bind_own_name(struct api_job *job, size_t number,
                                     struct api_problem *problem)
{
    const char *name = job->program->script.names[number].text;
    const struct gpu_column *column = job->table ? gpu_table_find_column(job->table, name) : NULL;
    if (column)
        return bind_resident(job, number, gpu_vector_retain(column->vector), true, problem);
    if (api_compute_is_constant(name))
        return bind_constant(job, number, problem);
    const struct api_service *service = job->exchange->service;
    struct gpu_vector *vector = gpu_vector_of(gpu_catalog_find(service->engine->catalog, name));
    if (vector)
        return bind_resident(job, number, vector, false, problem);
    enum api_status status =
        api_change_check_unreadable(service, service->engine->catalog, name, problem);
    return status ? status : bind_constant(job, number, problem);
}

static enum api_status begin_binding(struct api_job *job, struct api_problem *problem)
{
    struct api_job_options *options = &job->options;
    struct gpu_error error;
    if (job->table) {
        int device = job->table->heap->device;
        job->program->table_rows = &job->table->rows;
        if (options->has_device && options->device != GPU_ANY_DEVICE && options->device != device)
            return api_fail(
                problem, API_CONFLICTING_FIELD, "device",
                "%s is on device %d, and the job names device %d. A job has one device.",
                job->table->entry.name, device, options->device);
        options->has_device = true;
        options->device = device;
    }
    return api_check_gpu(gpu_program_begin_binding(job->program, &error), &error, problem);
}

/* References count as resident vectors do. No array is bound yet. */
static void choose_default_dtype(struct api_job *job)
{
    struct gpu_program *program = job->program;
    unsigned resident_dtypes = 0;
    for (size_t number = 0; number < program->script.name_count; number++) {
        if (program->meanings[number].is_vector)
            resident_dtypes |= 1U << program->meanings[number].dtype;
    }
    unsigned cast_dtypes = gpu_script_find_uses(&program->script);
    job->default_dtype = job->operands.has_dtype
                             ? (struct gpu_default_dtype){job->operands.dtype, .is_stated = true}
                             : gpu_default_dtype_infer(resident_dtypes, cast_dtypes);
    job->default_dtype.follows_numpy |= job->table && !job->operands.has_dtype;
}

static struct api_json_span *find_input(const struct api_json_body *body, const json_t *inputs,
                                        size_t number)
{
    const struct api_job *job = body->context;
    return api_json_body_span(body,
                              json_object_get(inputs, job->program->script.names[number].text));
}

static enum api_status bind_reference(const struct api_json_body *body, size_t number,
                                      struct api_json_span *span)
{
    struct gpu_program *program = ((struct api_job *)body->context)->program;
    enum api_status status =
        api_json_read_reference(body, program->script.names[number].text, span);
    struct api_reference *reference = span->reference;
    if (!reference)
        return status;
    reference->is_read = true;
    gpu_program_bind(program, number,
                     (struct gpu_binding){{.is_vector = true,
                                           .is_condition = reference->dtype == GPU_BOOL,
                                           .dtype = reference->dtype,
                                           .length = reference->length},
                                          api_reference_place(reference)});
    return API_OK;
}

/* All but arrays, whose dtypes follow from the rest. */
static enum api_status bind_typed_names(struct api_json_body *body, const json_t *inputs)
{
    struct api_job *job = body->context;
    struct gpu_program *program = job->program;
    enum api_status status = API_OK;
    for (size_t number = 0; number < program->script.name_count && !status; number++) {
        struct api_json_span *span = find_input(body, inputs, number);
        if (!span)
            status = bind_own_name(job, number, body->problem);
        else if (span->scalar_end)
            program->meanings[number].literal = api_json_scalar_read(span);
        else
            status = bind_reference(body, number, span);
    }
    choose_default_dtype(job);
    return status;
}

static enum gpu_dtype choose_operand_dtype(const struct api_json_body *body,
                                           const struct api_json_span *span)
{
    struct gpu_default_dtype defaults = ((const struct api_job *)body->context)->default_dtype;
    if (api_json_span_is_logical(span))
        return GPU_BOOL;
    if (defaults.is_stated)
        return defaults.dtype;
    if (defaults.follows_numpy)
        return api_json_body_natural_dtype(body, span);
    return api_json_body_span_fits(body, span, defaults.dtype) ? defaults.dtype : GPU_FLOAT64;
}

/* For a cast or an index it is read with all of its digits, and the expression narrows it. */
static enum gpu_dtype choose_exact_dtype(const struct api_json_body *body,
                                         const struct api_json_span *span,
                                         const struct gpu_name *name)
{
    bool wants_integers = name->is_index;
    for (enum gpu_dtype dtype = 0; dtype < GPU_DTYPE_COUNT; dtype++)
        wants_integers |= name->cast_dtypes >> dtype & 1 && gpu_dtype_is_integer(dtype);
    if (api_json_span_is_logical(span))
        return GPU_BOOL;
    if (wants_integers && api_json_body_span_fits(body, span, GPU_INT64))
        return GPU_INT64;
    return wants_integers && api_json_body_span_fits(body, span, GPU_UINT64) ? GPU_UINT64
                                                                             : GPU_FLOAT64;
}

/* Every input is checked, whether or not an expression uses it. */
static enum api_status name_inputs(struct api_json_body *body, json_t *inputs)
{
    const char *key;
    json_t *value;
    json_object_foreach (inputs, key, value) {
        struct api_json_span *span = api_json_body_span(body, value);
        enum api_status status = api_vectors_check_name(key, "inputs", body->problem);
        if (!status)
            status = api_json_read_reference(body, key, span);
        if (!status && span->reference)
            continue;
        if (!status && !span->scalar_end)
            status = api_json_body_find_array(body, key, value, &span);
        if (status)
            return status;
        span->name = key;
        if (!span->scalar_end)
            span->dtype = choose_operand_dtype(body, span);
    }
    return API_OK;
}

static struct gpu_meaning describe_array(const struct api_json_body *body,
                                         struct api_json_span *span, const struct gpu_name *name)
{
    const struct api_job *job = body->context;
    struct gpu_meaning meaning = {
        .is_vector = true, .length = span->length, .operand_dtype = span->dtype};
    meaning.is_untyped = name->is_index || (name->cast_dtypes && !job->default_dtype.is_stated);
    if (meaning.is_untyped)
        span->dtype = choose_exact_dtype(body, span, name);
    /* It would otherwise be exact in one place and rounded in another. */
    if (meaning.is_untyped && !job->default_dtype.is_stated && name->cast_dtypes & LONG_INTEGERS &&
        gpu_dtype_is_integer(span->dtype))
        meaning.operand_dtype = span->dtype;
    else
        meaning.stands_for_float = !job->default_dtype.is_stated &&
                                   gpu_dtype_is_integer(meaning.operand_dtype) &&
                                   api_json_body_natural_dtype(body, span) == GPU_FLOAT64;
    meaning.dtype = span->dtype;
    meaning.is_condition = span->dtype == GPU_BOOL;
    return meaning;
}

bool api_compute_selects_rows(const struct gpu_script *script)
{
    for (size_t number = 0; number < script->term_count; number++) {
        if (script->terms[number].operation == GPU_INDEX ||
            gpu_term_is_analytic(&script->terms[number]))
            return true;
    }
    return false;
}

/* The buffer is steady, since a reduction's bits depend on where a vector crosses a segment. */
static enum api_status bind_arrays(struct api_json_body *body, const json_t *inputs)
{
    struct api_job *job = body->context;
    struct gpu_program *program = job->program;
    size_t alignment =
        api_compute_selects_rows(&program->script) ? GPU_RUN_ALIGNMENT_BYTES : GPU_ALIGNMENT_BYTES;
    size_t bytes = 0;
    for (size_t number = 0; number < program->script.name_count; number++) {
        struct api_json_span *span = find_input(body, inputs, number);
        if (!span || span->scalar_end || span->is_text || span->reference)
            continue;
        struct gpu_meaning meaning = describe_array(body, span, &program->script.names[number]);
        meaning.texts = program->meanings[number].texts;
        gpu_program_bind(program, number,
                         (struct gpu_binding){meaning, {&job->inputs, NULL, bytes}});
        bytes += size_round_up(span->length * gpu_dtype_bytes(span->dtype), alignment);
    }
    struct gpu_error error;
    const struct api_memory *memory = job->codec.memory;
    enum api_status status =
        api_memory_check_fits(memory, bytes + api_json_body_bytes(body), body->problem);
    if (!status)
        status = api_check_gpu(gpu_buffer_take_steady(memory->pool, bytes, &job->inputs, &error),
                               &error, body->problem);
    for (size_t number = 0; number < program->script.name_count && !status; number++) {
        if (program->buffers[number].buffer == &job->inputs)
            find_input(body, inputs, number)->vector =
                job->inputs.data + program->buffers[number].offset;
    }
    return status;
}

enum api_status api_compute_bind_names(struct api_json_body *body, json_t *inputs)
{
    struct api_job *job = body->context;
    enum api_status status = begin_binding(job, body->problem);
    if (!status)
        status = bind_typed_names(body, inputs);
    if (!status)
        status = name_inputs(body, inputs);
    if (!status)
        status = api_text_inputs_bind(body, inputs);
    return status ? status : bind_arrays(body, inputs);
}

enum api_status api_compute_bind_without_inputs(struct api_job *job, struct api_problem *problem)
{
    enum api_status status = begin_binding(job, problem);
    for (size_t number = 0; number < job->program->script.name_count && !status; number++)
        status = bind_own_name(job, number, problem);
    if (!status)
        choose_default_dtype(job);
    return status;
}
