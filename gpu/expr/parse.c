/* Python's grammar, by precedence climbing. After a failure every step does nothing. */
#include "gpu/expr/parse.h"

#include "gpu/expr/quoted.h"
#include "gpu/expr/signature.h"
#include "gpu/expr/unquoted_date.h"

enum precedence { NO_OPERATOR, COMPARISON, BIT_OR, BIT_XOR, BIT_AND, SUM, PRODUCT };

static const struct binary_operator {
    const char *symbol;
    enum gpu_operation operation;
    enum precedence precedence;
} OPERATORS[] = {
    {"+", GPU_ADD, SUM},
    {"-", GPU_SUBTRACT, SUM},
    {"*", GPU_MULTIPLY, PRODUCT},
    {"/", GPU_DIVIDE, PRODUCT},
    {"//", GPU_FLOOR_DIVIDE, PRODUCT},
    {"%", GPU_REMAINDER, PRODUCT},
    {"<", GPU_LESS, COMPARISON},
    {"<=", GPU_LESS_EQUAL, COMPARISON},
    {">", GPU_GREATER, COMPARISON},
    {">=", GPU_GREATER_EQUAL, COMPARISON},
    {"==", GPU_EQUAL, COMPARISON},
    {"!=", GPU_NOT_EQUAL, COMPARISON},
    {"&", GPU_AND, BIT_AND},
    {"|", GPU_OR, BIT_OR},
    {"^", GPU_XOR, BIT_XOR},
};

#define AND_ADVICE "For both conditions, write (a > 1) & (b < 2)."
#define OR_ADVICE "For either condition, write (a > 1) | (b < 2)."
#define NOT_ADVICE "There is no operator not. For the opposite of a condition, write ~(a > 1)."

/* What other languages have where an operator stands. */
static const struct {
    const char *spelling;
    const char *advice;
} FOREIGN_OPERATORS[] = {
    {"and", AND_ADVICE},
    {"&&", AND_ADVICE},
    {"or", OR_ADVICE},
    {"||", OR_ADVICE},
    {"not", "For the opposite of a condition, write ~(a > 1)."},
    {"<<", "There are no shifts. Write a * 2**n."},
    {">>", "There are no shifts. Write a // 2**n."},
    {"in", "Write isin(a, [1, 2])."},
    {"if", "Write where(condition, a, b)."},
    {"=", "To compare, write ==. To keep a result, name it in store or let."},
};

struct parser {
    struct gpu_script *script;
    struct gpu_token token;
    enum gpu_status status;
    struct gpu_error *error;
};

#define FAIL(parser, at_column, ...)                                                               \
    ((parser)->status =                                                                            \
         (parser)->status                                                                          \
             ? (parser)->status                                                                    \
             : gpu_fail_at((parser)->error, GPU_BAD_EXPRESSION,                                    \
                           (struct gpu_position){(parser)->token.position.field, at_column},       \
                           __VA_ARGS__))

static int next_column(const struct parser *parser)
{
    return parser->token.position.column;
}

static void advance(struct parser *parser)
{
    if (!parser->status)
        parser->status = gpu_token_advance(&parser->token, parser->error);
}

static bool is_next(const struct parser *parser, const char *symbol)
{
    return !parser->status && gpu_token_is(&parser->token, symbol);
}

static bool take(struct parser *parser, const char *symbol)
{
    bool found = is_next(parser, symbol);
    if (found)
        advance(parser);
    return found;
}

static void fail_expecting(struct parser *parser, const char *expected)
{
    const struct gpu_token *token = &parser->token;
    const char *advice = "";
    for (size_t index = 0; index < COUNT_OF(FOREIGN_OPERATORS); index++) {
        if (is_next(parser, FOREIGN_OPERATORS[index].spelling))
            advice = FOREIGN_OPERATORS[index].advice;
    }
    if (token->kind == GPU_TOKEN_END)
        FAIL(parser, next_column(parser), "The expression ends where %s should be.", expected);
    else
        FAIL(parser, next_column(parser), "\"%.*s\" stands where %s should be.%s%s",
             (int)size_min((size_t)token->length, 66), token->text, expected, advice[0] ? " " : "",
             advice);
}

static void count_term(struct parser *parser, int column)
{
    if (++parser->script->counted_terms > GPU_MAX_TERMS)
        FAIL(parser, column,
             "A job has at most %d numbers, names, operators and calls. Name what it repeats in "
             "let, or split it and store the first part.",
             GPU_MAX_TERMS);
}

static uint16_t add_term(struct parser *parser, enum gpu_operation operation, int column,
                         uint16_t first, uint16_t second)
{
    struct gpu_script *script = parser->script;
    if (operation != GPU_LIST || first == GPU_ABSENT)
        count_term(parser, column);
    if (parser->status)
        return GPU_ABSENT;
    struct gpu_term *terms =
        base_arena_grow(script->arena, script->terms, script->term_count, sizeof *terms);
    if (!terms) {
        parser->status = gpu_fail_allocation(parser->error);
        return GPU_ABSENT;
    }
    script->terms = terms;
    terms[script->term_count] = (struct gpu_term){.operation = operation,
                                                  {first, second},
                                                  .part = (uint16_t)(script->part_count - 1),
                                                  column,
                                                  NULL};
    for (size_t position = 2; position < GPU_MAX_ARGUMENTS; position++)
        terms[script->term_count].arguments[position] = GPU_ABSENT;
    return (uint16_t)script->term_count++;
}

/* A NUL follows the text, which is NULL after a failure. */
static struct gpu_label decode(struct parser *parser, const struct gpu_token *token)
{
    char *text = base_arena_take(parser->script->arena, (size_t)token->length + 1, 1);
    if (!text)
        parser->status = gpu_fail_allocation(parser->error);
    return (struct gpu_label){text, text ? gpu_quoted_decode(token, text) : 0};
}

static uint16_t add_string(struct parser *parser, const struct gpu_token *token)
{
    struct gpu_texts *texts = gpu_texts_create(parser->script->arena, 1, false);
    if (texts)
        texts->items[0] = decode(parser, token);
    else
        parser->status = gpu_fail_allocation(parser->error);
    uint16_t term = add_term(parser, GPU_STRING, token->position.column, GPU_ABSENT, GPU_ABSENT);
    if (!parser->status)
        parser->script->terms[term].texts = texts;
    return term;
}

static uint16_t add_name(struct parser *parser, struct gpu_token token)
{
    struct gpu_script *script = parser->script;
    const char *text = decode(parser, &token).text;
    if (!text)
        return GPU_ABSENT;
    for (const struct gpu_part *let = script->parts;
         let < &script->parts[script->part_count - 1] && !let->is_result; let++) {
        if (strcmp(text, gpu_part_name(let)) == 0) {
            count_term(parser, token.position.column);
            return let->root;
        }
    }
    uint16_t term = add_term(parser, GPU_NAME, token.position.column, GPU_ABSENT, GPU_ABSENT);
    if (parser->status)
        return term;
    uint16_t number = 0;
    while (number < script->name_count && strcmp(text, script->names[number].text) != 0)
        number++;
    script->terms[term].detail = number;
    if (number < script->name_count)
        return term;
    struct gpu_name *names = base_arena_grow(script->arena, script->names, number, sizeof *names);
    if (!names) {
        parser->status = gpu_fail_allocation(parser->error);
        return term;
    }
    script->names = names;
    names[script->name_count++] = (struct gpu_name){text, .first_term = term};
    return term;
}

/* Of the next argument, which has `given` before it. It takes a keyword and its =. */
static size_t take_position(struct parser *parser, const struct gpu_signature *signature,
                            size_t given, bool *follows_keyword)
{
    struct gpu_token keyword = parser->token;
    struct gpu_token next = keyword;
    struct gpu_error unused;
    if (keyword.kind != GPU_TOKEN_NAME || gpu_token_advance(&next, &unused) ||
        !gpu_token_is(&next, "=")) {
        if (*follows_keyword)
            fail_expecting(parser, "another keyword");
        return given < signature->positional_count ? given : GPU_MAX_ARGUMENTS;
    }
    size_t position = gpu_signature_find_keyword(signature->text, &keyword);
    if (position == GPU_MAX_ARGUMENTS)
        FAIL(parser, keyword.position.column, "%s has no keyword %.*s. To compare, write ==.",
             signature->text, keyword.length, keyword.text);
    *follows_keyword = true;
    advance(parser);
    advance(parser);
    return position;
}

static void check_count(struct parser *parser, const struct gpu_token *name,
                        const struct gpu_signature *signature, const uint16_t *arguments,
                        size_t given, bool has_keywords)
{
    bool is_sound = (given > 0 || signature->operation == GPU_COUNT) &&
                    arguments[GPU_MAX_ARGUMENTS] == GPU_ABSENT;
    for (size_t position = 0; position < signature->required_count; position++)
        is_sound &= arguments[position] != GPU_ABSENT;
    if (is_sound)
        return;
    size_t wanted = signature->required_count;
    bool meant_pairs =
        (signature->operation == GPU_MIN || signature->operation == GPU_MAX) && given > 1;
    bool is_fixed =
        !signature->has_keywords || gpu_operation_rule(signature->operation) == GPU_REDUCING;
    if (wanted == signature->positional_count && is_fixed && !has_keywords)
        FAIL(parser, name->position.column, "%.*s takes %zu argument%s, not %zu.%s", name->length,
             name->text, wanted, wanted > 1 ? "s" : "", given,
             meant_pairs ? " minimum and maximum choose between two." : "");
    else
        FAIL(parser, name->position.column, "These arguments do not fit %s.", signature->text);
}

/* It shows the spelling with the user's own text. `first` and `second` are the two comparisons'
 * symbols, and the parser is past the last operand. */
static void fail_chained(struct parser *parser, const char *start, const struct gpu_token *first,
                         const struct gpu_token *second)
{
    const char *middle = first->text + first->length;
    const char *end = parser->token.text;
    const char *joint = middle;
    for (int depth = 0; joint < second->text && (depth > 0 || !strchr("&|^", *joint)); joint++)
        depth += (*joint == '(' || *joint == '[') - (*joint == ')' || *joint == ']');
    bool is_chain = joint == second->text;
    const char *left_end = joint;
    const char *right = is_chain ? middle : joint + 1;
    right += strspn(right, " ");
    while (left_end[-1] == ' ')
        left_end--;
    while (end[-1] == ' ')
        end--;
    bool is_short = end - start <= 120;
    FAIL(parser, second->position.column, "%s Write (%.*s) %c (%.*s).",
         is_chain ? "Comparisons do not chain." : "&, | and ^ bind tighter than comparisons.",
         is_short ? (int)(left_end - start) : 5, is_short ? start : "a < x",
         is_chain ? '&' : *joint, is_short ? (int)(end - right) : 5, is_short ? right : "x < b");
}

// NOLINTBEGIN(misc-no-recursion): GPU_MAX_EXPRESSION_CHARACTERS bounds it.
static uint16_t parse_above(struct parser *parser, enum precedence floor);

static uint16_t parse_call(struct parser *parser, const struct gpu_token *name)
{
    struct gpu_signature signature;
    int column = name->position.column;
    if (gpu_token_is(name, "not"))
        FAIL(parser, column, NOT_ADVICE);
    if (!gpu_signature_find(name, &signature))
        FAIL(parser, column,
             "There is no function %.*s. GET /functions lists those that there are.", name->length,
             name->text);
    /* The last takes any that are too many. */
    uint16_t arguments[GPU_MAX_ARGUMENTS + 1];
    memset(arguments, 0xff, sizeof arguments);
    size_t given = 0;
    bool follows_keyword = false;
    for (; !parser->status && !take(parser, ")"); given++) {
        int argument_column = next_column(parser);
        size_t position = take_position(parser, &signature, given, &follows_keyword);
        if (position < GPU_MAX_ARGUMENTS && arguments[position] != GPU_ABSENT)
            FAIL(parser, argument_column, "This argument of %s is given twice.", signature.text);
        arguments[position] = parse_above(parser, NO_OPERATOR);
        if (!take(parser, ",") && !is_next(parser, ")"))
            fail_expecting(parser, "a comma or )");
    }
    check_count(parser, name, &signature, arguments, given, follows_keyword);
    uint16_t call = add_term(parser, signature.operation, column, GPU_ABSENT, GPU_ABSENT);
    if (!parser->status) {
        memcpy(parser->script->terms[call].arguments, arguments,
               sizeof(uint16_t[GPU_MAX_ARGUMENTS]));
        parser->script->terms[call].detail = (uint16_t)signature.dtype;
    }
    return call;
}

static uint16_t parse_list(struct parser *parser, int column)
{
    uint16_t list = add_term(parser, GPU_LIST, column, GPU_ABSENT, GPU_ABSENT);
    while (!parser->status && !take(parser, "]")) {
        list = add_term(parser, GPU_LIST, column, list, parse_above(parser, NO_OPERATOR));
        if (!take(parser, ",") && !is_next(parser, "]"))
            fail_expecting(parser, "a comma or ]");
    }
    return list;
}

static uint16_t parse_index(struct parser *parser, uint16_t vector, int column)
{
    uint16_t bounds[] = {GPU_ABSENT, GPU_ABSENT, GPU_ABSENT};
    size_t count = 0;
    do {
        if (!is_next(parser, ":") && (count == 0 || !is_next(parser, "]")))
            bounds[count] = parse_above(parser, NO_OPERATOR);
    } while (++count < COUNT_OF(bounds) && take(parser, ":"));
    if (is_next(parser, ","))
        FAIL(parser, next_column(parser), "A vector has one dimension, and so takes one index.");
    if (!take(parser, "]"))
        fail_expecting(parser, "an operator or ]");
    uint16_t term = add_term(parser, count > 1 ? GPU_SLICE : GPU_INDEX, column, vector, GPU_ABSENT);
    if (!parser->status)
        memcpy(parser->script->terms[term].arguments + 1, bounds, sizeof bounds);
    return term;
}

static uint16_t parse_word(struct parser *parser)
{
    struct gpu_token token = parser->token;
    if (token.kind == GPU_TOKEN_END || token.kind == GPU_TOKEN_SYMBOL)
        fail_expecting(parser, "a number, a name or (");
    advance(parser);
    if (parser->status)
        return GPU_ABSENT;
    if (token.kind == GPU_TOKEN_STRING)
        return add_string(parser, &token);
    if (token.kind == GPU_TOKEN_NUMBER) {
        uint16_t term = add_term(parser, GPU_NUMBER, token.position.column, GPU_ABSENT, GPU_ABSENT);
        if (!parser->status)
            parser->script->terms[term].literal = token.literal;
        if (!parser->script->unquoted_date && gpu_begins_like_date(token.text))
            parser->script->unquoted_date = (size_t)term + 1;
        return term;
    }
    bool is_before_word =
        parser->token.kind != GPU_TOKEN_SYMBOL && parser->token.kind != GPU_TOKEN_END;
    if (gpu_token_is(&token, "not") && (is_before_word || is_next(parser, "~")))
        FAIL(parser, token.position.column, NOT_ADVICE);
    return token.kind == GPU_TOKEN_NAME && take(parser, "(") ? parse_call(parser, &token)
                                                             : add_name(parser, token);
}

static uint16_t parse_atom(struct parser *parser)
{
    int column = next_column(parser);
    if (!take(parser, "("))
        return take(parser, "[") ? parse_list(parser, column) : parse_word(parser);
    uint16_t inner = parse_above(parser, NO_OPERATOR);
    if (take(parser, ",") && !is_next(parser, ")")) {
        inner = add_term(parser, GPU_TUPLE, column, inner, parse_above(parser, NO_OPERATOR));
        if (take(parser, ",") && !is_next(parser, ")"))
            FAIL(parser, next_column(parser),
                 "by takes one key or a pair, and no more. A list has square brackets, as in [1, "
                 "2, 3].");
    }
    if (!take(parser, ")"))
        fail_expecting(parser, "an operator or )");
    return inner;
}

/* ** binds tighter than a sign on its left, and looser than one on its right. */
static uint16_t parse_factor(struct parser *parser)
{
    while (take(parser, "+"))
        continue;
    int column = next_column(parser);
    enum gpu_operation sign = is_next(parser, "-") ? GPU_NEGATE : GPU_INVERT;
    if (take(parser, "-") || take(parser, "~"))
        return add_term(parser, sign, column, parse_factor(parser), GPU_ABSENT);
    uint16_t factor = parse_atom(parser);
    for (column = next_column(parser); take(parser, "["); column = next_column(parser))
        factor = parse_index(parser, factor, column);
    return take(parser, "**") ? add_term(parser, GPU_POWER, column, factor, parse_factor(parser))
                              : factor;
}

static struct binary_operator find_operator(const struct parser *parser)
{
    for (size_t index = 0; parser->token.kind == GPU_TOKEN_SYMBOL && index < COUNT_OF(OPERATORS);
         index++) {
        if (is_next(parser, OPERATORS[index].symbol))
            return OPERATORS[index];
    }
    return (struct binary_operator){0};
}

/* Takes the operators that bind tighter than `floor`. */
static uint16_t parse_above(struct parser *parser, enum precedence floor)
{
    const char *start = parser->token.text;
    uint16_t left = parse_factor(parser);
    struct gpu_token comparison = {0};
    for (struct binary_operator found; (found = find_operator(parser)).precedence > floor;) {
        struct gpu_token symbol = parser->token;
        advance(parser);
        uint16_t right = parse_above(parser, found.precedence);
        if (found.precedence == COMPARISON && comparison.text && !parser->status)
            fail_chained(parser, start, &comparison, &symbol);
        if (found.precedence == COMPARISON)
            comparison = symbol;
        left = add_term(parser, found.operation, symbol.position.column, left, right);
    }
    return left;
}
// NOLINTEND(misc-no-recursion)

enum gpu_status gpu_parse_last_part(struct gpu_script *script, const char *text,
                                    struct gpu_error *error)
{
    struct gpu_part *part = &script->parts[script->part_count - 1];
    struct parser parser = {script, {.text = text, .position = {part->field, 1}}, .error = error};
    if (gpu_count_characters(text, strlen(text)) > GPU_MAX_EXPRESSION_CHARACTERS)
        FAIL(&parser, GPU_MAX_EXPRESSION_CHARACTERS + 1,
             "An expression has at most %d characters. Put its data in inputs.",
             GPU_MAX_EXPRESSION_CHARACTERS);
    advance(&parser);
    part->root = parse_above(&parser, NO_OPERATOR);
    if (parser.token.kind != GPU_TOKEN_END)
        fail_expecting(&parser, "an operator");
    return parser.status;
}
