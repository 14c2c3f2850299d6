#include "api/formats/json/body.h"

#include "api/formats/json/elements.h"
#include "api/formats/json/syntax.h"
#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct api_json_span *api_json_body_span(const struct api_json_body *body, const json_t *value)
{
    return json_is_array(value)
               ? &body->outline->spans[(size_t)json_real_value(json_array_get(value, 0))]
               : NULL;
}

enum api_status api_json_body_find_array(const struct api_json_body *body, const char *name,
                                         const json_t *value, struct api_json_span **span)
{
    *span = api_json_body_span(body, value);
    if (*span && (*(*span)->open == '[' || (*span)->is_keyed)) {
        (*span)->name = name;
        return API_OK;
    }
    char field[sizeof body->problem->field];
    TEXT_SET(field, "%s%s", body->form->span_prefix, name);
    api_fail(body->problem, API_INVALID_FIELD, field, "%s must be an array of numbers%s, as in %s.",
             field, *span && !(*span)->scalar_end ? " and not an object" : "", body->form->example);
    return API_INVALID_FIELD;
}

enum api_status api_json_body_check_object(const struct api_json_body *body, const json_t *root)
{
    return json_is_object(root)
               ? API_OK
               : api_fail(body->problem, API_INVALID_FIELD, NULL,
                          "The body must be a JSON object, as in %s.", body->form->example);
}

static enum api_status read_device(const struct api_json_body *body, const json_t *value)
{
    if (json_is_real(value))
        TEXT_SET(body->operands->device, "%.17g", json_real_value(value));
    else if (json_string_length(value) > 0)
        TEXT_SET(body->operands->device, "%s", json_string_value(value));
    else if (!json_is_null(value))
        return api_fail(body->problem, API_INVALID_FIELD, "device",
                        "device must be an id, a UUID, a PCI bus id or \"auto\".");
    return API_OK;
}

enum api_status api_json_body_read_option(const struct api_json_body *body, const char *key,
                                          const json_t *value, const char *own_keys)
{
    if (strcmp(key, "device") == 0)
        return read_device(body, value);
    if (strcmp(key, "dtype") != 0)
        return api_fail(body->problem, API_UNKNOWN_FIELD, key,
                        "The key \"%.60s\" is unknown. A job has %s, dtype and device.", key,
                        own_keys);
    if (!json_is_string(value))
        return api_fail(body->problem, API_INVALID_FIELD, key,
                        "dtype must be a string, and one of:" GPU_DTYPE_NAMES ".");
    return api_operands_name_dtype(body->operands, json_string_value(value), body->problem);
}

static void read_piece(void *context, size_t subtask)
{
    struct api_json_outline *outline = context;
    api_json_piece_read(&outline->pieces[subtask]);
}

static enum api_status check_values(const struct api_json_body *body)
{
    for (size_t index = 0; index < body->outline->piece_count; index++) {
        if (body->outline->pieces[index].value_fault && !body->outline->pieces[index].span->is_text)
            return api_json_piece_explain(&body->outline->pieces[index], body->form->span_prefix,
                                          body->problem);
    }
    return API_OK;
}

static enum api_status read_outline(struct api_json_body *body, struct api_json_skeleton *skeleton)
{
    enum api_status status = api_json_skeleton_parse(body->outline, skeleton, body->problem);
    if (!status)
        status = body->place(body, skeleton->root);
    if (status == API_JOB_TOO_LARGE || status == API_OUT_OF_MEMORY)
        return status;

    /* The pieces are read even after a failure, which may only be the effect of their broken
     * syntax: a stray comma makes the lengths differ. */
    base_task_runner_share(body->codec->runner,
                           (struct base_task){.run = read_piece,
                                              .context = body->outline,
                                              .subtask_count = body->outline->piece_count});
    if (api_json_check_syntax(body->outline, skeleton, body->problem))
        return API_INVALID_JSON;
    /* Likewise, a nested array says more than the lengths that it makes differ. */
    if ((!status || status == API_LENGTH_MISMATCH) && check_values(body))
        return API_INVALID_ELEMENT;
    return status;
}

enum api_status api_json_body_read(struct api_json_body *body, char *text, size_t bytes,
                                   size_t piece_bytes)
{
    memset(text + bytes, 0, GPU_BUFFER_SLACK_BYTES);
    size_t mark_bytes = strlen(BYTE_ORDER_MARK);
    size_t skipped = memcmp(text, BYTE_ORDER_MARK, mark_bytes) == 0 ? mark_bytes : 0;
    if (api_json_skip_spaces(text + skipped) == text + bytes)
        return api_fail(body->problem, API_INVALID_JSON, NULL, "The body is empty. Send %s.",
                        body->form->example);

    struct api_json_outline outline;
    if (!api_json_outline_init(&outline, body->form, text + skipped, bytes - skipped, piece_bytes,
                               body->codec->runner))
        return api_fail_allocation(body->problem);
    struct api_json_skeleton skeleton;
    body->outline = &outline;
    enum api_status status = read_outline(body, &skeleton);
    body->outline = NULL;
    json_decref(skeleton.root);
    api_json_outline_fini(&outline);
    return status;
}
