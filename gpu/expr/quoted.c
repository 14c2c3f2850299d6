#include "gpu/expr/quoted.h"

#include <ctype.h>

enum { HIGH_SURROGATES = 0xd800, LOW_SURROGATES = 0xdc00, SURROGATE_COUNT = 0x400 };

static const char ESCAPES[] = "\"'\\/bfnrt";
static const char ESCAPED[] = "\"'\\/\b\f\n\r\t";

/* Of \uXXXX, or -1. */
static int read_unit(const char *text)
{
    int unit = text[0] == '\\' && text[1] == 'u' ? 0 : -1;
    for (size_t place = 2; place < 6 && unit >= 0; place++) {
        int digit = tolower((unsigned char)text[place]);
        unit =
            !isxdigit(digit) ? -1 : unit * 16 + (isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    return unit;
}

/* Moves past the escape, and returns its code point, or -1 if it is none. */
static int read_escape(const char **cursor)
{
    const char *text = *cursor;
    const char *letter = text[1] ? strchr(ESCAPES, text[1]) : NULL;
    *cursor += letter ? 2 : 6;
    if (letter)
        return ESCAPED[letter - ESCAPES];
    int unit = read_unit(text);
    if (unit < HIGH_SURROGATES || unit >= LOW_SURROGATES + SURROGATE_COUNT)
        return unit;
    int low = unit < LOW_SURROGATES ? read_unit(*cursor) - LOW_SURROGATES : -1;
    if (low < 0 || low >= SURROGATE_COUNT)
        return -1;
    *cursor += 6;
    return 0x10000 + (unit - HIGH_SURROGATES) * SURROGATE_COUNT + low;
}

static char *write_utf8(unsigned code, char *out)
{
    unsigned following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(following ? 0xff80U >> following | code >> 6 * following : code);
    while (following-- > 0)
        *out++ = (char)(0x80 | (code >> 6 * following & 0x3f));
    return out;
}

static enum gpu_status read_string(struct gpu_token *token, struct gpu_error *error)
{
    const char *next = token->text + 1;
    token->kind = GPU_TOKEN_STRING;
    token->length = 1;
    while (*next != token->text[0]) {
        if (!*next)
            return gpu_fail_at(error, GPU_BAD_EXPRESSION, token->position,
                               "This string has no %c at its end.", token->text[0]);
        if (*next != '\\')
            next++;
        else if (read_escape(&next) < 0)
            return gpu_fail_at(error, GPU_BAD_EXPRESSION, token->position,
                               "This string has a backslash that starts none of JSON's escapes. "
                               "For the backslash itself, write two.");
    }
    token->length = (int)(next + 1 - token->text);
    return GPU_OK;
}

static enum gpu_status read_name(struct gpu_token *token, struct gpu_error *error)
{
    const char *next = token->text + 1;
    size_t bytes = 0;
    for (; *next && (*next != '`' || next[1] == '`'); bytes++)
        next += *next == '`' ? 2 : 1;
    token->kind = GPU_TOKEN_QUOTED_NAME;
    token->length = (int)(next + 1 - token->text);
    if (*next && bytes > 0 && bytes <= GPU_MAX_QUOTED_NAME_BYTES)
        return GPU_OK;
    token->length = 1;
    return gpu_fail_at(error, GPU_BAD_EXPRESSION, token->position,
                       "A quoted name has from 1 to %d bytes, and ends with another backtick.",
                       GPU_MAX_QUOTED_NAME_BYTES);
}

enum gpu_status gpu_quoted_read(struct gpu_token *token, struct gpu_error *error)
{
    return (token->text[0] == '`' ? read_name : read_string)(token, error);
}

size_t gpu_quoted_decode(const struct gpu_token *token, char *out)
{
    const char *start = out;
    size_t mark = token->kind != GPU_TOKEN_NAME;
    for (const char *next = token->text + mark; next < token->text + token->length - mark;) {
        if (token->kind == GPU_TOKEN_STRING && *next == '\\') {
            out = write_utf8((unsigned)read_escape(&next), out);
        } else {
            *out++ = *next;
            next += token->kind == GPU_TOKEN_QUOTED_NAME && *next == '`' ? 2 : 1;
        }
    }
    return (size_t)(out - start);
}
