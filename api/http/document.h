/* JSON documents that people read. */
#pragma once

#include <jansson.h>

/* With more digits, 0.1 would print as 0.10000000000000001. */
#define API_DOCUMENT_PRECISION JSON_REAL_PRECISION(15)

/* A string from any bytes. In text that is not UTF-8, bytes beyond ASCII become '?'. */
json_t *api_document_string(const char *text);

/* Indents `document`, which it consumes. The caller frees the text. NULL gives NULL. */
char *api_document_print(json_t *document);
