#include "gpu/expr/tokens.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "gpu/expr/quoted.h"

#define DIGITS "0123456789"
#define NO_BREAK_SPACE "\xc2\xa0"

static const struct {
    const char *characters;
    const char *advice;
} STRAYS[] = {
    {"!", "For the opposite of a condition, write ~."},
    {".", "Call a function by its name alone, as in sum(x)."},
    {"@", "Write dot(a, b)."},

};

static size_t count_name_characters(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

bool gpu_is_name(const char *text)
{
    size_t length = count_name_characters(text);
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

static bool read_integer(const char *digits, gpu_int128 *integer)
{
    for (; *digits; digits++) {
        if (__builtin_mul_overflow(*integer, 10, integer) ||
            __builtin_add_overflow(*integer, *digits - '0', integer))
            return false;
    }
    return true;
}

static enum gpu_status read_number(struct gpu_token *token, struct gpu_error *error)
{
    char plain[GPU_MAX_EXPRESSION_CHARACTERS + 1];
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
    size_t glued = 0;
    while (count_name_characters(next + glued) > 0 || next[glued] == '.')
        glued += size_max(count_name_characters(next + glued), 1);
    token->length = (int)(next + glued - token->text);

    char *end = out;
    bool is_whole = plain + strspn(plain, DIGITS) == out;
    token->literal = (struct gpu_literal){.kind = GPU_SIGNED};
    if (!is_whole || !read_integer(plain, &token->literal.integer))
        token->literal = (struct gpu_literal){GPU_REAL, is_whole, .real = strtod(plain, &end)};
    if (glued || *end || isinf(token->literal.real))
        return gpu_fail_at(error, GPU_BAD_EXPRESSION, token->position,
                           "%.*s is not a number that float64 can hold. Write one as in 1234.5 or "
                           "1e-3, and a product with *.",
                           (int)size_min((size_t)token->length, 40), token->text);
    return GPU_OK;
}

static enum gpu_status read_symbol(struct gpu_token *token, struct gpu_error *error)
{
    const char *text = token->text;
    bool is_doubled = strchr("*/&|<>", text[0]) && text[1] == text[0];
    token->length = 1 + (is_doubled || (strchr("<>=!", text[0]) && text[1] == '='));
    if (token->length == 2 || strchr("+-*/%<>()[],:=&|^~", text[0]))
        return GPU_OK;
    const char *advice =
        "Write with ASCII names, numbers and + - * / // % ** < > & | ^ ~ ( ) [ ] ,";
    for (size_t index = 0; index < COUNT_OF(STRAYS); index++) {
        if (strchr(STRAYS[index].characters, token->text[0]))
            advice = STRAYS[index].advice;
    }
    int length = 1;
    while ((token->text[length] & 0xc0) == 0x80)
        length++;
    return gpu_fail_at(error, GPU_BAD_EXPRESSION, token->position,
                       "\"%.*s\" has no meaning here. %s", length, token->text, advice);
}

enum gpu_status gpu_token_advance(struct gpu_token *token, struct gpu_error *error)
{
    const char *text = token->text + token->length;
    while (isspace((unsigned char)*text) ||
           (text[0] == NO_BREAK_SPACE[0] && text[1] == NO_BREAK_SPACE[1]))
        text += isspace((unsigned char)*text) ? 1 : 2;
    token->position.column += (int)gpu_count_characters(token->text, (size_t)(text - token->text));
    token->text = text;
    if (isdigit((unsigned char)text[text[0] == '.'])) {
        token->kind = GPU_TOKEN_NUMBER;
        return read_number(token, error);
    }
    if (*text == '`' || *text == '"' || *text == '\'')
        return gpu_quoted_read(token, error);
    token->length = (int)count_name_characters(text);
    token->kind = token->length ? GPU_TOKEN_NAME : *text ? GPU_TOKEN_SYMBOL : GPU_TOKEN_END;
    if (token->length > GPU_MAX_NAME_BYTES)
        return gpu_fail_at(error, GPU_BAD_EXPRESSION, token->position,
                           "A name has at most %d characters.", GPU_MAX_NAME_BYTES);
    return token->kind == GPU_TOKEN_SYMBOL ? read_symbol(token, error) : GPU_OK;
}
