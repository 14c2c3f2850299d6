#include "api/formats/keeping.h"

#include "base/text.h"

struct api_keeping api_keeping_of_vector(struct gpu_vector *vector)
{
    const struct gpu_saved *saved = vector->entry.saved;
    return (struct api_keeping){saved != NULL, gpu_vector_loaded(vector) != NULL,
                                saved && saved->is_damaged, vector->entry.ttl_ns};
}

struct api_keeping api_keeping_of_table(const struct gpu_table *table)
{
    struct api_keeping keeping = {table->entry.saved != NULL, true, false, table->entry.ttl_ns};
    for (size_t index = 0; index < table->column_count; index++) {
        struct api_keeping column = api_keeping_of_vector(table->columns[index].vector);
        keeping.is_loaded &= column.is_loaded;
        keeping.is_damaged |= column.is_damaged;
    }
    return keeping;
}

struct api_keeping_text api_keeping_print(struct api_keeping keeping, const char *before)
{
    struct api_keeping_text members;
    TEXT_SET(members.text, ",%s\"durable\": %s,%s\"loaded\": %s", before,
             keeping.is_durable ? "true" : "false", before, keeping.is_loaded ? "true" : "false");
    if (keeping.is_damaged)
        TEXT_APPEND(members.text, ",%s\"damaged\": true", before);
    if (keeping.ttl_ns)
        TEXT_APPEND(members.text, ",%s\"ttl_seconds\": %.15g", before,
                    (double)keeping.ttl_ns / NS_PER_SECOND);
    return members;
}
