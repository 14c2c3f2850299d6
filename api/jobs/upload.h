/* PUT /vectors/{name}. The vector gets its name only once all of it is on the device. */
#pragma once

#include "api/jobs/job.h"

enum api_status api_upload_begin(struct api_exchange *exchange);
enum api_status api_upload_receive(struct api_exchange *exchange, const char *data, size_t *bytes);
void api_upload_end(void *state);
