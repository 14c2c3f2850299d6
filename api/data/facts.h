/* What the doctor sees of the data folder. Each fills a zeroed struct. */
#pragma once

#include "api/service.h"
#include "gpu/doctor/facts.h"

/* For the command. It reads every manifest, and a daemon may be using the folder meanwhile. */
void api_data_facts_read(struct gpu_data_facts *facts, const char *path);

/* For the daemon, from what it has met so far. Any thread. */
void api_data_facts_copy(struct gpu_data_facts *facts, struct api_data *data);
