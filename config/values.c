#include "config/values.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/duration.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-._"

bool config_unwrap(const char *text, size_t length, char *out, size_t capacity)
{
    for (; length > 0 && isspace((unsigned char)*text); length--)
        text++;
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    bool opens_quote = length >= 2 && (*text == '"' || *text == '\'');
    if (opens_quote && memchr(text + 1, *text, length - 1) == text + length - 1) {
        text++;
        length -= 2;
    }
    return (size_t)snprintf(out, capacity, "%.*s", (int)length, text) < capacity;
}

static bool consists_of(const char *text, const char *characters)
{
    return text[0] && text[strspn(text, characters)] == '\0';
}

/* The place of `text` among words with | between, or -1. */
static int find_word(const char *words, const char *text)
{
    for (int index = 0; *words; index++) {
        size_t length = strcspn(words, "|");
        if (length == strlen(text) && strncasecmp(words, text, length) == 0)
            return index;
        words += length + (words[length] == '|');
    }
    return -1;
}

const char *config_parse_address(const struct config_setting *setting, const char *text,
                                 void *value)
{
    (void)setting;
    struct config_address *address = value;
    *address = (struct config_address){0};
    snprintf(address->text, sizeof address->text, "%s", text);
    if (strncmp(text, "unix:", strlen("unix:")) == 0) {
        size_t length = (size_t)snprintf(address->unix_path, sizeof address->unix_path, "%s",
                                         text + strlen("unix:"));
        return length > 0 && length < sizeof address->unix_path
                   ? NULL
                   : "a path of 1 to 107 bytes after unix:";
    }
    const char *colon = strrchr(text, ':');
    size_t length = colon ? (size_t)(colon - text) : 0;
    bool bracketed = length > 2 && text[0] == '[' && colon[-1] == ']';
    length -= bracketed ? 2 : 0;
    if (length == 0 || length >= sizeof address->host ||
        (!bracketed && memchr(text, ':', length)) || !consists_of(colon + 1, DIGITS) ||
        strtoul(colon + 1, NULL, 10) > 65535)
        return "HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080, or unix:PATH";
    snprintf(address->host, sizeof address->host, "%.*s", (int)length, text + bracketed);
    snprintf(address->port, sizeof address->port, "%hu",
             (unsigned short)strtoul(colon + 1, NULL, 10));
    return NULL;
}

const char *config_parse_choice(const struct config_setting *setting, const char *text, void *value)
{
    *(int *)value = find_word(setting->placeholder, text);
    return *(int *)value < 0 ? setting->placeholder : NULL;
}

const char *config_parse_switch(const struct config_setting *setting, const char *text, void *value)
{
    (void)setting;
    int word = find_word("false|true|off|on|no|yes|0|1", text);
    *(bool *)value = word % 2 == 1;
    return word < 0 ? "true or false" : NULL;
}

const char *config_parse_text(const struct config_setting *setting, const char *text, void *value)
{
    if (!text[0] || strlen(text) >= CONFIG_TEXT_BYTES)
        return setting->placeholder;
    snprintf(value, CONFIG_TEXT_BYTES, "%s", text);
    return NULL;
}

const char *config_parse_count(const struct config_setting *setting, const char *text, void *value)
{
    static char expected[64];
    size_t count = consists_of(text, DIGITS) ? strtoul(text, NULL, 10) : 0;
    *(size_t *)value = count;
    if (count >= 1 && count <= setting->maximum)
        return NULL;
    snprintf(expected, sizeof expected, "a whole number from 1 to %zu", setting->maximum);
    return expected;
}

/* A bare K, M or G is refused: Docker means 1024 by it and Kubernetes 1000. */
static double unit_bytes(const char *unit)
{
    static const char PREFIXES[] = "kmgt";
    if (!unit[0] || strcasecmp(unit, "B") == 0)
        return 1;
    const char *prefix = strchr(PREFIXES, tolower((unsigned char)unit[0]));
    int suffix = find_word("B|iB|i", unit + 1);
    if (!prefix || suffix < 0)
        return 0;
    double bytes = 1;
    for (const char *step = PREFIXES; step <= prefix; step++)
        bytes *= suffix == 0 ? 1000 : 1024;
    return bytes;
}

const char *config_parse_size(const struct config_setting *setting, const char *text, void *value)
{
    (void)setting;
    char *unit = NULL;
    double amount = strtod(text, &unit);
    bool is_plain = unit == text + strspn(text, DIGITS ".");
    double bytes = amount * unit_bytes(unit + strspn(unit, " "));
    if (!is_plain || bytes < 1 || bytes > 0x1p44 || (!*unit && strchr(text, '.')))
        return "a size from 1 byte to 16TiB, such as 65536, 64MiB or 1.5GB";
    *(size_t *)value = (size_t)(bytes + 0.5);
    return NULL;
}

/* In milliseconds. */
const char *config_parse_duration(const struct config_setting *setting, const char *text,
                                  void *value)
{
    static char expected[96];
    double ms = base_duration_parse_ms(text);
    if (ms >= (double)setting->minimum && ms <= (double)setting->maximum) {
        *(size_t *)value = (size_t)(ms + 0.5);
        return NULL;
    }
    snprintf(expected, sizeof expected, "a time with its unit, from %zums to %zus",
             setting->minimum, setting->maximum / 1000);
    return expected;
}

/* `tidy` checks an item and may shorten it. */
static bool parse_list(const char *text, struct config_list *list, bool (*tidy)(char *item))
{
    while (*(text += strspn(text, ", \t"))) {
        size_t length = strcspn(text, ", \t");
        if (list->count == CONFIG_MAX_ITEMS)
            return false;
        char *item = list->items[list->count++];
        if (!config_unwrap(text, length, item, CONFIG_TEXT_BYTES) || !tidy(item))
            return false;
        text += length;
    }
    return true;
}

static void drop_suffix(char *text, const char *suffix)
{
    size_t length = strlen(text);
    if (length > strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0)
        text[length - strlen(suffix)] = '\0';
}

/* From how an address bar shows it to how a browser sends it. */
static bool tidy_origin(char *origin)
{
    if (strcmp(origin, "*") == 0 || strcmp(origin, "null") == 0)
        return true;
    drop_suffix(origin, "/");
    if (strncasecmp(origin, "http:", strlen("http:")) == 0)
        drop_suffix(origin, ":80");
    if (strncasecmp(origin, "https:", strlen("https:")) == 0)
        drop_suffix(origin, ":443");
    const char *separator = origin + strspn(origin, NAME_CHARACTERS);
    return separator > origin && strncmp(separator, "://", 3) == 0 &&
           consists_of(separator + 3, NAME_CHARACTERS "[]:");
}

const char *config_parse_origins(const struct config_setting *setting, const char *text,
                                 void *value)
{
    (void)setting;
    return parse_list(text, value, tidy_origin)
               ? NULL
               : "*, or up to 64 origins with no path, such as https://dash.example.com";
}

static bool tidy_host(char *host)
{
    char *colon = strchr(host, ':');
    if (colon && consists_of(colon + 1, DIGITS))
        *colon = '\0';
    return consists_of(host, NAME_CHARACTERS);
}

const char *config_parse_hosts(const struct config_setting *setting, const char *text, void *value)
{
    (void)setting;
    return parse_list(text, value, tidy_host) ? NULL
                                              : "up to 64 host names, such as gpu.example.com";
}
