#include "api/http/document.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

json_t *api_document_string(const char *text)
{
    json_t *string = json_string(text);
    char *ascii = string ? NULL : strdup(text);
    if (ascii) {
        for (char *byte = ascii; *byte; byte++) {
            if ((unsigned char)*byte > 0x7f)
                *byte = '?';
        }
        string = json_string(ascii);
        free(ascii);
    }
    return string;
}

char *api_document_print(json_t *document)
{
    char *indented = json_dumps(document, JSON_INDENT(2) | API_DOCUMENT_PRECISION);
    char *text = NULL;
    if (indented && asprintf(&text, "%s\n", indented) < 0)
        text = NULL;
    free(indented);
    json_decref(document);
    return text;
}
