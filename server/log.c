#include "server/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/formats/log_record.h"

static enum config_log_level lowest_level = CONFIG_LOG_INFO;
static enum config_log_format line_format = CONFIG_LOG_TEXT;

void server_log_configure(enum config_log_level level, enum config_log_format format)
{
    lowest_level = level;
    line_format = format;
}

bool server_log_wants(enum config_log_level level)
{
    return level >= lowest_level;
}

static void write_time(char *text, size_t capacity)
{
    struct timespec now;
    struct tm calendar;
    clock_gettime(CLOCK_REALTIME, &now);
    size_t length = strftime(text, capacity, "%FT%T", gmtime_r(&now.tv_sec, &calendar));
    snprintf(text + length, capacity - length, ".%03ldZ", now.tv_nsec / 1000000);
}

void server_log(enum config_log_level level, const char *format, ...)
{
    static const char *const LEVELS[] = {"debug", "info", "warn", "error"};
    if (!server_log_wants(level))
        return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    char time[48];
    write_time(time, sizeof time);

    if (line_format == CONFIG_LOG_JSON) {
        char *record = api_log_record(time, LEVELS[level], message);
        if (record)
            fprintf(stderr, "%s\n", record);
        free(record);
        return;
    }
    for (char *byte = message; *byte; byte++) {
        if (!isprint((unsigned char)*byte))
            *byte = '?';
    }
    fprintf(stderr, "%s %-5s %s\n", time, LEVELS[level], message);
}
