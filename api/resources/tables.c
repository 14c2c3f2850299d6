#include "api/resources/tables.h"

#include <inttypes.h>
#include <string.h>

#include "api/data/change.h"
#include "api/formats/writer.h"
#include "api/resources/vector_version.h"
#include "api/resources/vectors.h"
#include "api/tables/description.h"

enum { SHORT_LIST_TABLES = 64 };

struct shown_table {
    struct gpu_table *table; /* NULL once it is described */
    struct api_etag etag;
};

enum api_status api_tables_fail_missing(struct api_exchange *exchange, const char *name,
                                        const char *field)
{
    const struct api_service *service = exchange->service;
    if (api_change_check_unreadable(service, service->engine->tables, name, &exchange->problem))
        return API_DAMAGED_DATA;
    api_fail(&exchange->problem, API_TABLE_NOT_FOUND, field,
             "There is no table \"%.80s\". GET /tables lists them. %s", name,
             api_vectors_lifetime(service));
    return API_TABLE_NOT_FOUND;
}

enum api_status api_tables_find(struct api_exchange *exchange, const char *name, const char *field,
                                struct gpu_table **table)
{
    *table = gpu_table_of(gpu_catalog_find(exchange->service->engine->tables, name));
    return *table ? API_OK : api_tables_fail_missing(exchange, name, field);
}

static void copy_name(void *name, size_t index, struct gpu_entry *entry)
{
    (void)index;
    memcpy(name, entry->name, sizeof entry->name);
}

/* A name that stays while this runs is listed once, whatever happens to the others. */
static enum api_status write_list(struct api_exchange *exchange)
{
    const struct api_service *service = exchange->service;
    struct gpu_catalog *tables = service->engine->tables;
    struct api_writer writer;
    if (!api_writer_start(&writer))
        return api_fail_allocation(&exchange->problem);
    fprintf(writer.out, "{\n  \"instance\": \"%016" PRIx64 "\",\n  \"tables\": [",
            service->instance);
    char name[GPU_MAX_NAME_BYTES + 1] = "";
    size_t count = 0;
    while ((size_t)ftell(writer.out) <= service->memory.max_memory_bytes &&
           gpu_catalog_list(tables, "", name, 1, copy_name, name)) {
        struct gpu_table *table = gpu_table_of(gpu_catalog_find(tables, name));
        if (!table)
            continue;
        fputs(count++ ? ",\n    " : "\n    ", writer.out);
        api_table_description_write(
            &(struct api_table_description){service->engine, table, name, NULL}, "    ",
            writer.out);
        gpu_table_release(table);
    }
    fputs(count ? "\n  ]\n}\n" : "]\n}\n", writer.out);
    return api_exchange_reply_at_length(exchange, api_writer_finish(&writer));
}

enum api_status api_tables_answer_list(struct api_exchange *exchange)
{
    const struct api_service *service = exchange->service;
    bool is_short = gpu_catalog_count(service->engine->tables) <= SHORT_LIST_TABLES;
    return api_exchange_delegate(exchange, is_short ? service->short_tasks : service->long_tasks,
                                 write_list);
}

static enum api_status write_one(struct api_exchange *exchange)
{
    struct shown_table *shown = exchange->state;
    char *text = api_table_description_print(&(struct api_table_description){
        exchange->service->engine, shown->table, exchange->id, NULL});
    gpu_table_release(shown->table);
    shown->table = NULL;
    return api_exchange_reply_at_length(exchange, text);
}

enum api_status api_tables_answer_one(struct api_exchange *exchange)
{
    if (exchange->state)
        return API_OK;
    struct shown_table *shown = exchange->state = calloc(1, sizeof *shown);
    if (!shown)
        return api_fail_allocation(&exchange->problem);
    enum api_status status = api_tables_find(exchange, exchange->id, NULL, &shown->table);
    if (status)
        return status;
    enum api_conditions conditions = api_version_judge(&exchange->request, &shown->table->entry);
    if (conditions == API_IF_MATCH_FAILS)
        return api_version_fail(exchange, "table", exchange->id);
    shown->etag = api_version_etag(&shown->table->entry);
    api_reply_add_header(&exchange->reply, "ETag", shown->etag.text);
    api_reply_add_header(&exchange->reply, "Cache-Control", "no-cache");
    if (conditions == API_CONDITIONS_HOLD)
        return api_exchange_post(exchange, exchange->service->short_tasks, write_one);
    exchange->reply.status = 304;
    exchange->reply.withheld_bytes = API_UNKNOWN_BYTES;
    return API_OK;
}

void api_tables_end_one(void *state)
{
    gpu_table_release(((struct shown_table *)state)->table);
    free(state);
}
