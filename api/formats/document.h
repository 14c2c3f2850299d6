/* JSON documents that people read. */
#pragma once

#include <jansson.h>

/* A string from any bytes. In text that is not UTF-8, bytes beyond ASCII become '?'. */
json_t *api_document_string(const char *text);

/* Indents `document`, which it consumes. The caller frees the text. NULL gives NULL. */
char *api_document_print(json_t *document);
