#include "gpu/expr/tokens.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NO_BREAK_SPACE "\xc2\xa0"

static const struct {
    const char *characters;
    const char *advice;
} STRAYS[] = {
    {"^", "For a power, write **."},
    {"&|~!", "Comparisons give 0 or 1: write * for and, maximum for or, and == 0 for not."},
    {"=", "To compare, write ==. To keep a result, name it in store."},
    {".", "Call a function by its name alone, as in sum(x)."},
    {"[]", "Send an array in inputs, and slice a vector with GET /vectors/NAME?start=&stop=."},
    {"@", "Write dot(a, b)."},
};

bool gpu_is_name(const char *text)
{
    size_t length = strspn(text, NAME_CHARACTERS);
    return length > 0 && length <= GPU_MAX_NAME_BYTES && !text[length] &&
           !isdigit((unsigned char)text[0]);
}

/* Python allows _ between digits. */
static const char *copy_digits(const char *text, char **out)
{
    const char *first = text;
    for (; isdigit((unsigned char)*text) ||
           (*text == '_' && text > first && isdigit((unsigned char)text[1]));
         text++) {
        if (*text != '_')
            *(*out)++ = *text;
    }
    return text;
}

static enum gpu_status read_number(struct gpu_token *token, struct gpu_error *error)
{
    char plain[GPU_MAX_EXPRESSION_BYTES + 1];
    char *out = plain;
    const char *next = copy_digits(token->text, &out);
    if (*next == '.') {
        *out++ = *next++;
        next = copy_digits(next, &out);
    }
    if (*next == 'e' || *next == 'E') {
        *out++ = *next++;
        if (*next == '+' || *next == '-')
            *out++ = *next++;
        next = copy_digits(next, &out);
    }
    *out = '\0';
    size_t glued = strspn(next, NAME_CHARACTERS ".");
    token->length = (int)(next + glued - token->text);

    char *end = NULL;
    errno = 0;
    token->scalar = (struct gpu_scalar){{.integer = strtoll(plain, &end, 10)}, true};
    if (errno || *end)
        token->scalar = (struct gpu_scalar){{.real = strtod(plain, &end)}, false};
    if (glued || *end || (!token->scalar.is_integer && isinf(token->scalar.number.real)))
        return gpu_fail_at(error, GPU_BAD_EXPRESSION, token->column,
                           "%.*s is not a number that float64 can hold. Write one as in 1234.5 or "
                           "1e-3, and a product with *.",
                           (int)size_min((size_t)token->length, 40), token->text);
    return GPU_OK;
}

static enum gpu_status read_symbol(struct gpu_token *token, struct gpu_error *error)
{
    static const char *const SYMBOLS[] = {"**", "//", "<=", ">=", "==", "!=", "+", "-",
                                          "*",  "/",  "%",  "<",  ">",  "(",  ")", ","};
    for (size_t index = 0; index < COUNT_OF(SYMBOLS); index++) {
        token->length = (int)strlen(SYMBOLS[index]);
        if (strncmp(token->text, SYMBOLS[index], (size_t)token->length) == 0)
            return GPU_OK;
    }
    const char *advice = "Write with ASCII names, numbers and + - * / // % ** < > ( ) ,";
    for (size_t index = 0; index < COUNT_OF(STRAYS); index++) {
        if (strchr(STRAYS[index].characters, token->text[0]))
            advice = STRAYS[index].advice;
    }
    int length = 1;
    while ((token->text[length] & 0xc0) == 0x80)
        length++;
    return gpu_fail_at(error, GPU_BAD_EXPRESSION, token->column, "\"%.*s\" has no meaning here. %s",
                       length, token->text, advice);
}

enum gpu_status gpu_token_advance(struct gpu_token *token, struct gpu_error *error)
{
    const char *text = token->text + token->length;
    token->column += token->length;
    for (; isspace((unsigned char)*text) || strncmp(text, NO_BREAK_SPACE, 2) == 0; token->column++)
        text += isspace((unsigned char)*text) ? 1 : 2;
    token->text = text;
    token->length = (int)strspn(text, NAME_CHARACTERS);
    if (isdigit((unsigned char)text[text[0] == '.'])) {
        token->kind = GPU_TOKEN_NUMBER;
        return read_number(token, error);
    }
    token->kind = token->length ? GPU_TOKEN_NAME : *text ? GPU_TOKEN_SYMBOL : GPU_TOKEN_END;
    if (token->length > GPU_MAX_NAME_BYTES)
        return gpu_fail_at(error, GPU_BAD_EXPRESSION, token->column,
                           "A name has at most %d characters.", GPU_MAX_NAME_BYTES);
    return token->kind == GPU_TOKEN_SYMBOL ? read_symbol(token, error) : GPU_OK;
}
