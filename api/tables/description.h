/* Describes tables in JSON. Any thread. */
#pragma once

#include <stdio.h>

#include "gpu/engine.h"

struct api_table_description {
    const struct gpu_engine *engine;
    const struct gpu_table *table;
    const char *name;
    const char *overtaken; /* the warning of a table that was not stored, or NULL */
};

/* Every line but the first starts with `indent`, and no line break ends it. */
void api_table_description_write(const struct api_table_description *description,
                                 const char *indent, FILE *out);

/* The caller frees the document, which is NULL when out of memory. */
char *api_table_description_print(const struct api_table_description *description);
