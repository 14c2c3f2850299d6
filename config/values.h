/* A parser for each kind of value. See `parse` in struct config_setting. */
#pragma once

#include "config/settings.h"

const char *config_parse_address(const struct config_setting *setting, const char *text,
                                 void *value);
const char *config_parse_choice(const struct config_setting *setting, const char *text,
                                void *value);
const char *config_parse_count(const struct config_setting *setting, const char *text, void *value);
const char *config_parse_hosts(const struct config_setting *setting, const char *text, void *value);
const char *config_parse_origins(const struct config_setting *setting, const char *text,
                                 void *value);
const char *config_parse_size(const struct config_setting *setting, const char *text, void *value);
const char *config_parse_switch(const struct config_setting *setting, const char *text,
                                void *value);
const char *config_parse_duration(const struct config_setting *setting, const char *text,
                                  void *value);
const char *config_parse_text(const struct config_setting *setting, const char *text, void *value);

/* Copies `length` bytes of `text`, less the spaces and any pair of quotes around them. False if
 * they do not fit. */
bool config_unwrap(const char *text, size_t length, char *out, size_t capacity);
