#include "api/resources/deletion.h"

#include "api/data/change.h"
#include "api/data/data.h"
#include "api/resources/tables.h"
#include "api/resources/vector_version.h"
#include "api/resources/vectors.h"

static enum api_status commit(struct api_exchange *exchange)
{
    enum api_status status = api_change_commit(exchange->state, exchange);
    api_change_remove_retired(exchange->state);
    return status;
}

static enum api_status begin(struct api_exchange *exchange, struct gpu_catalog *catalog)
{
    if (exchange->request.parameter_count > 0)
        return api_fail(&exchange->problem, API_UNKNOWN_FIELD, exchange->request.parameters[0].name,
                        "DELETE takes no query, and frees the whole %s.",
                        gpu_catalog_noun(catalog));
    struct api_change *change = exchange->state = malloc(sizeof *change);
    if (!change)
        return api_fail_allocation(&exchange->problem);
    *change = (struct api_change){catalog, exchange->id, .order = gpu_catalog_take_order(catalog)};
    enum api_status status = api_change_begin(change, exchange);
    if (!status)
        status = api_change_try(change, exchange);
    return status || change->is_decided
               ? status
               : api_exchange_post(exchange, exchange->service->data->removers, commit);
}

/* One that a later write has overtaken has done its work, and been written over. */
static enum api_status answer(struct api_exchange *exchange, struct gpu_catalog *catalog)
{
    enum api_status status = exchange->state ? API_OK : begin(exchange, catalog);
    const struct api_change *change = exchange->state;
    if (status || !change)
        return status;
    if (change->outcome == GPU_CONDITION_FAILED)
        return api_version_fail(exchange, gpu_catalog_noun(catalog), exchange->id);
    if (change->outcome == GPU_NOT_FOUND)
        return catalog == exchange->service->engine->tables
                   ? api_tables_fail_missing(exchange, exchange->id, NULL)
                   : api_vectors_fail_missing(exchange);
    exchange->reply.status = 204;
    return API_OK;
}

enum api_status api_deletion_answer_vector(struct api_exchange *exchange)
{
    return answer(exchange, exchange->service->engine->catalog);
}

enum api_status api_deletion_answer_table(struct api_exchange *exchange)
{
    return answer(exchange, exchange->service->engine->tables);
}

void api_deletion_end(void *state)
{
    api_change_fini(state);
    free(state);
}
