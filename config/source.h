/* Applies the values from one source: the file, the environment or the flags. */
#pragma once

#include <stdint.h>

#include "config/settings.h"

struct config_error {
    char message[1024];
};

struct config_source {
    struct config_settings *settings;
    struct config_error *error;
    uint64_t given; /* a bit for each setting that this source has set */
};

static inline uint64_t config_setting_bit(const struct config_setting *setting)
{
    return UINT64_C(1) << (setting - CONFIG_SETTINGS);
}

/* `place` starts the message of any error. A source's first value for a list replaces the list. */
bool config_source_set(struct config_source *source, const struct config_setting *setting,
                       const char *text, const char *place);

/* Fills `error` and returns false. */
__attribute__((format(printf, 2, 3))) bool config_fail(struct config_error *error,
                                                       const char *format, ...);
