/* Media types in Content-Type and Accept. */
#pragma once

#include <stdbool.h>

#define API_TYPE_JSON "application/json"
#define API_TYPE_TEXT "text/plain; charset=utf-8"
#define API_TYPE_RAW "application/octet-stream"
#define API_TYPE_NPY "application/x-npy"
#define API_TYPE_ARROW "application/vnd.apache.arrow.stream"
#define API_TYPE_SAFETENSORS "application/x-safetensors"

/* Whether a Content-Type names `type`, whatever its letter case and parameters. */
bool api_media_is(const char *content_type, const char *type);

/* The index of the offer that `accept` rates highest, with `favourite` winning any tie, or -1 if
 * it takes none. `accept` may be NULL. */
int api_media_choose(const char *accept, const char *const *offers, int count, int favourite);
