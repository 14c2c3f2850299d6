/* Writes text as a JSON string. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static inline size_t api_json_quote_max_bytes(const char *text)
{
    return strlen(text) * strlen("\\u0000") + strlen("\"\"");
}

static inline bool api_json_needs_escape(char byte)
{
    return (unsigned char)byte < ' ' || byte == '"' || byte == '\\';
}

/* Exactly what the next writes. */
static inline size_t api_json_quoted_bytes(const char *text, size_t bytes)
{
    size_t escapes = 0;
    for (size_t index = 0; index < bytes; index++)
        escapes += api_json_needs_escape(text[index]);
    return bytes + escapes * (strlen("\\u0000") - 1) + strlen("\"\"");
}

/* `text` is UTF-8. Returns the end of what it wrote. */
static inline char *api_json_quote_bytes(const char *text, size_t bytes, char *out)
{
    *out++ = '"';
    for (const char *end = text + bytes; text < end; text++) {
        if (api_json_needs_escape(*text))
            out += sprintf(out, "\\u%04x", (unsigned char)*text);
        else
            *out++ = *text;
    }
    *out++ = '"';
    return out;
}

static inline char *api_json_quote(const char *text, char *out)
{
    return api_json_quote_bytes(text, strlen(text), out);
}
