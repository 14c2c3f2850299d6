/* Takes what the importer has made of a file to a device. */
#pragma once

#include "api/tables/importer.h"

/* On a thread of the importers. The caller releases the table, even after a failure. */
MUST_CHECK enum api_status api_table_load(struct api_exchange *exchange,
                                          const struct api_importer_call *call,
                                          struct gpu_heap *heap, struct gpu_table **table);
