/* The daemon's settings, and the table that describes them. Constant after start-up. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { CONFIG_MAX_ITEMS = 64, CONFIG_TEXT_BYTES = 256, CONFIG_TOKEN_BYTES = 1025 };

enum config_backend { CONFIG_BACKEND_AUTO, CONFIG_BACKEND_CUDA, CONFIG_BACKEND_CPU };
enum config_log_level { CONFIG_LOG_DEBUG, CONFIG_LOG_INFO, CONFIG_LOG_WARN, CONFIG_LOG_ERROR };
enum config_log_format { CONFIG_LOG_TEXT, CONFIG_LOG_JSON };

struct config_address {
    char text[CONFIG_TEXT_BYTES]; /* as it was given, for messages */
    char host[CONFIG_TEXT_BYTES]; /* with no brackets */
    char port[8];
    char unix_path[108]; /* in place of those two, or "" */
};

struct config_list {
    char items[CONFIG_MAX_ITEMS][CONFIG_TEXT_BYTES];
    size_t count;
};

struct config_settings {
    struct config_address listen;
    int backend; /* enum config_backend */
    char device[CONFIG_TEXT_BYTES];
    size_t threads;
    size_t max_body_bytes;
    size_t max_memory_bytes;
    size_t max_connections;
    size_t vector_memory_bytes;            /* 0 if it is left to the device */
    char data_dir[CONFIG_TEXT_BYTES];      /* "" for none */
    size_t data_size_bytes;                /* 0 for no limit */
    char shared_memory[CONFIG_TEXT_BYTES]; /* "" for none */
    size_t shared_pinned_bytes;
    size_t sample_interval_ms;
    size_t timeout_ms;
    size_t stop_delay_ms;
    char token_file[CONFIG_TEXT_BYTES];
    char token[CONFIG_TOKEN_BYTES]; /* "" for none; zeroed to its end */
    bool public_metrics;
    bool no_auth;
    struct config_list cors_origins;
    struct config_list allowed_hosts;
    int log_level;  /* enum config_log_level */
    int log_format; /* enum config_log_format */
};

struct config_setting {
    const char *name;
    const char *placeholder;  /* NULL for a switch. For a choice, its words with | between */
    const char *default_text; /* NULL if there is none, or if it depends on the machine */
    const char *help;
    /* Returns NULL, or what the value should have been. A list is added to. */
    const char *(*parse)(const struct config_setting *setting, const char *text, void *value);
    size_t offset;
    size_t minimum; /* of a duration */
    size_t maximum;
    bool is_list;
};

extern const struct config_setting CONFIG_SETTINGS[];
extern const size_t CONFIG_SETTING_COUNT;

/* Gives every setting its default. */
void config_settings_init(struct config_settings *settings);

/* Ignores letter case, and takes _ for -. NULL if there is none. */
const struct config_setting *config_setting_find(const char *name, size_t length);
