#include "config/source.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "config/values.h"

bool config_fail(struct config_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}

bool config_source_set(struct config_source *source, const struct config_setting *setting,
                       const char *text, const char *place)
{
    void *value = (char *)source->settings + setting->offset;
    if (setting->is_list && !(source->given & config_setting_bit(setting)))
        ((struct config_list *)value)->count = 0;
    source->given |= config_setting_bit(setting);

    char bare[CONFIG_MAX_ITEMS * CONFIG_TEXT_BYTES];
    const char *expected = config_unwrap(text, strlen(text), bare, sizeof bare)
                               ? setting->parse(setting, bare, value)
                               : "something shorter";
    return !expected ||
           config_fail(source->error, "%s: expected %s, not \"%.200s\"", place, expected, bare);
}
