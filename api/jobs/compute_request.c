#include "api/jobs/compute_request.h"

#include "api/formats/json/reference.h"
#include "api/jobs/compute_names.h"
#include "api/jobs/references.h"
#include "api/jobs/residents.h"
#include "api/jobs/ttl.h"
#include "api/resources/vectors.h"
#include "base/text.h"

static const struct api_json_form FORM = {
    "{\"expr\": \"k*x + y\", \"inputs\": {\"k\": 2.5, \"y\": [1, 2, 3]}}",
    2,
    "inputs.",
    {"inputs"}};

static enum api_status read_table(struct api_json_body *body, const json_t *value)
{
    struct api_job *job = body->context;
    if (json_is_string(value))
        return api_residents_use_table(job, json_string_value(value), "table");
    return json_is_null(value)
               ? API_OK
               : api_fail(body->problem, API_INVALID_FIELD, "table",
                          "table must be the name of a table. GET /tables lists them.");
}

static enum api_status read_field(struct api_json_body *body, const char *key, json_t *value)
{
    struct api_job *job = body->context;
    if (strcmp(key, "expr") == 0)
        return json_is_string(value) || json_is_object(value)
                   ? API_OK
                   : api_fail(body->problem, API_INVALID_FIELD, key,
                              "expr must be a string, or an object of named ones, as in %s.",
                              FORM.example);
    if (strcmp(key, "inputs") == 0 || strcmp(key, "let") == 0)
        return json_is_object(value) || json_is_null(value)
                   ? API_OK
                   : api_fail(body->problem, API_INVALID_FIELD, key,
                              "%s must be an object, as in %s.", key,
                              key[0] == 'i' ? FORM.example
                                            : "{\"let\": {\"d\": \"a - b\"}, \"expr\": \"d * d\"}");
    if (strcmp(key, "table") == 0)
        return read_table(body, value);
    if (strcmp(key, "into") == 0)
        return api_json_read_into(body, value);
    if (strcmp(key, "ttl") == 0)
        return json_is_null(value) ? API_OK
                                   : api_ttl_read(job, json_string_value(value), body->problem);
    if (strcmp(key, "store") != 0)
        return api_json_body_read_option(body, key, value,
                                         "expr, let, inputs, table, store, ttl, into");
    if (json_is_null(value))
        return API_OK;
    const char *name = json_is_string(value) ? json_string_value(value) : "";
    TEXT_SET(job->stored_name, "%s", name);
    return api_vectors_check_name(name, key, body->problem);
}

static enum api_status check_named_results(const json_t *expr, struct api_problem *problem)
{
    if (json_object_size(expr) == 0 || json_object_size(expr) > GPU_MAX_RESULTS)
        return api_fail(problem, API_INVALID_FIELD, "expr",
                        "expr has %zu expressions, and a job takes from 1 to %d.",
                        json_object_size(expr), GPU_MAX_RESULTS);

    return API_OK;
}

static enum api_status read_fields(struct api_json_body *body, json_t *root)
{
    enum api_status status = api_json_body_check_object(body, root);
    const char *key;
    json_t *value;
    json_object_foreach (root, key, value)
        status = status ? status : read_field(body, key, value);
    const json_t *expr = json_object_get(root, "expr");
    if (!status && !expr)
        return api_fail(body->problem, API_MISSING_FIELD, "expr",
                        "expr is missing. Send one, as in %s.", FORM.example);
    const struct api_job *job = body->context;
    if (!status && job->ttl_ns && !job->stored_name[0])
        return api_fail(body->problem, API_CONFLICTING_FIELD, "ttl",
                        "ttl says how long a stored result stays. Add store, or leave ttl out.");
    if (!status && job->operands.into && (job->stored_name[0] || json_is_object(expr)))
        return api_fail(body->problem, API_CONFLICTING_FIELD, "into", "%s",
                        job->stored_name[0]
                            ? "A result goes either to store or to into. Leave one of them out."
                            : "into takes one result. Send expr as a string, or leave into out.");
    return !status && json_is_object(expr) ? check_named_results(expr, body->problem) : status;
}

/* `key` is "let" or "expr". */
static enum api_status parse_part(struct api_json_body *body, const char *key, const char *name,
                                  const json_t *text)
{
    struct gpu_script *script = &((struct api_job *)body->context)->program->script;
    bool is_let = key[0] == 'l';
    if (!name[0] || strlen(name) > GPU_MAX_NAME_BYTES || strcmp(name, "__metadata__") == 0 ||
        (is_let && strchr(name, '`')))
        return api_fail(body->problem, API_INVALID_FIELD, key,
                        "\"%.70s\" cannot be a name in %s. A name has from 1 to %d bytes%s, and is "
                        "not __metadata__.",
                        name, key, GPU_MAX_NAME_BYTES, is_let ? " and no backtick" : "");
    if (!json_is_string(text)) {
        char field[sizeof body->problem->field];
        TEXT_SET(field, "%s.%s", key, name);
        return api_fail(body->problem, API_INVALID_FIELD, field,
                        "%s must be an expression in a string. Numbers and arrays go in inputs.",
                        field);
    }
    struct gpu_error error;
    return api_check_gpu((is_let ? gpu_script_add_let : gpu_script_add_result)(
                             script, name, json_string_value(text), &error),
                         &error, body->problem);
}

static enum api_status parse_parts(struct api_json_body *body, const json_t *root, const char *key)
{
    json_t *parts = json_object_get(root, key);
    if (json_is_string(parts)) {
        struct gpu_script *script = &((struct api_job *)body->context)->program->script;
        struct gpu_error error;
        return api_check_gpu(gpu_script_add_result(script, "", json_string_value(parts), &error),
                             &error, body->problem);
    }
    enum api_status status = API_OK;
    const char *name;
    json_t *text;
    json_object_foreach (parts, name, text)
        status = status ? status : parse_part(body, key, name, text);
    return status;
}

static enum api_status place(struct api_json_body *body, json_t *root)
{
    enum api_status status = read_fields(body, root);
    if (!status)
        status = parse_parts(body, root, "let");
    if (!status)
        status = parse_parts(body, root, "expr");
    if (!status)
        status = api_job_take_device_from_body(body->context, body->problem);
    return status ? status : api_compute_bind_names(body, json_object_get(root, "inputs"));
}

enum api_status api_compute_request_read(struct api_job *job, struct api_problem *problem)
{
    struct api_body *text = &job->exchange->body;
    struct api_json_body body = {&FORM, place, job, &job->codec, &job->operands, problem, NULL};
    enum api_status status =
        api_json_body_read(&body, text->buffer.data, text->bytes, API_JSON_PIECE_BYTES);
    api_body_fini(text);
    if (status || !(job->operands.references || job->operands.into))
        return status;
    return api_references_load(job, api_compute_selects_rows(&job->program->script), problem);
}
