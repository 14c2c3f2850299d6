/* Makes a file of some of a table's rows. */
#pragma once

#include "api/exchange.h"
#include "api/tables/memory_file.h"

struct api_table_export {
    const struct gpu_column **columns;
    size_t column_count;
    struct gpu_vector *indexes; /* of the rows; or NULL for those from `start` on */
    size_t start;
    size_t rows;
    const char *format; /* as the importer names it */
};

/* On a thread of the importers. The caller destroys the file, even after a failure. */
MUST_CHECK enum api_status api_table_export(struct api_exchange *exchange,
                                            const struct api_table_export *export,
                                            struct api_memory_file **file);
