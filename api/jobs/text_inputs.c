#include "api/jobs/text_inputs.h"

#include <string.h>

#include "api/formats/json/value.h"
#include "api/jobs/job.h"

/* Longer ones would take much memory that max-memory does not count. */
enum { MAX_STRINGS = 1 << 17 };
#define MAX_TEXT_BYTES (16 * MIB)

static bool has_use_for_text(const struct api_job *job)
{
    const struct gpu_script *script = &job->program->script;
    bool has_use = job->table != NULL;
    for (size_t name = 0; name < script->name_count; name++)
        has_use |= job->program->meanings[name].kind != GPU_KIND_NUMBER;
    for (size_t number = 0; number < script->term_count; number++)
        has_use |= gpu_operation_is_of_kinds(script->terms[number].operation);
    return has_use;
}

static const char *find_first_element(const struct api_json_span *span)
{
    return span->scalar_end ? span->open : api_json_skip_spaces(span->open + 1);
}

static bool may_be_text(const struct api_json_span *span)
{
    const char *next = find_first_element(span);
    while (!span->scalar_end && strncmp(next, "null", 4) == 0 &&
           *api_json_skip_spaces(next + 4) == ',')
        next = api_json_skip_spaces(api_json_skip_spaces(next + 4) + 1);
    bool is_only_nulls = !span->scalar_end && strncmp(next, "null", 4) == 0;
    return (*next == '"' || is_only_nulls) && (span->scalar_end || *span->open == '[');
}

static bool are_numbers(const struct api_json_span *span, const char *end)
{
    const char *next = find_first_element(span);
    for (size_t index = 0; index < span->length; index++) {
        double discarded;
        if (api_json_value_read(&next, end, GPU_FLOAT64, &discarded))
            return false;
        next = api_json_skip_spaces(api_json_skip_spaces(next) + 1);
    }
    return true;
}

static bool has_only_strings(const json_t *value)
{
    for (size_t index = 0; index < json_array_size(value); index++) {
        const json_t *item = json_array_get(value, index);
        if (!json_is_string(item) && !json_is_null(item))
            return false;
    }
    return value != NULL;
}

/* NULL when out of memory. */
static struct gpu_texts *copy_texts(struct base_arena *arena, const json_t *value)
{
    size_t count = json_is_array(value) ? json_array_size(value) : 1;
    struct gpu_texts *texts = gpu_texts_create(arena, count, json_is_array(value));
    for (size_t index = 0; texts && index < count; index++) {
        const json_t *item = texts->is_list ? json_array_get(value, index) : value;
        size_t bytes = json_string_length(item);
        char *text = base_arena_take(arena, bytes + 1, 1);
        if (!text)
            return NULL;
        if (json_is_string(item))
            texts->items[index] =
                (struct gpu_label){memcpy(text, json_string_value(item), bytes), bytes};
    }
    return texts;
}

/* What is not sound text is left to be read as numbers, which says what is wrong with it. */
static enum api_status read_input(struct api_json_body *body, struct api_json_span *span,
                                  size_t *text_bytes)
{
    struct gpu_program *program = ((struct api_job *)body->context)->program;
    const char *end = api_json_skip_value(span->open, body->outline->text_end);
    size_t bytes = (size_t)(end - span->open);
    if (span->length > MAX_STRINGS || bytes > MAX_TEXT_BYTES - *text_bytes)
        return are_numbers(span, end)
                   ? API_OK
                   : api_fail(body->problem, API_INVALID_FIELD, "inputs",
                              "%s has too much text. An input has at most %d strings, and all "
                              "inputs %zu bytes of them.",
                              span->name, MAX_STRINGS, MAX_TEXT_BYTES);
    *text_bytes += bytes;
    json_t *value = json_loadb(span->open, bytes, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    bool is_sound = has_only_strings(value);
    struct gpu_texts *texts = is_sound ? copy_texts(&program->arena, value) : NULL;
    json_decref(value);
    if (!texts)
        return is_sound ? api_fail_allocation(body->problem) : API_OK;
    texts->are_numbers = are_numbers(span, end);
    span->is_text = !texts->are_numbers;
    for (size_t name = 0; name < program->script.name_count; name++) {
        if (strcmp(program->script.names[name].text, span->name) == 0)
            program->meanings[name].texts = texts;
    }
    return API_OK;
}

enum api_status api_text_inputs_bind(struct api_json_body *body, json_t *inputs)
{
    enum api_status status = API_OK;
    size_t text_bytes = 0;
    const char *key;
    json_t *value;
    json_object_foreach (inputs, key, value) {
        struct api_json_span *span = api_json_body_span(body, value);
        if (!status && may_be_text(span) && has_use_for_text(body->context))
            status = read_input(body, span, &text_bytes);
    }
    return status;
}
