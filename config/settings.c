#include "config/settings.h"

#include <ctype.h>
#include <string.h>

#include "config/machine.h"
#include "config/values.h"

#define AT(member) .offset = offsetof(struct config_settings, member)

const struct config_setting CONFIG_SETTINGS[] = {
    {"listen", "HOST:PORT|unix:PATH", "127.0.0.1:8080", "Where to listen. Port 0 picks a free one",
     config_parse_address, AT(listen)},
    {"backend", "auto|cuda|cpu", "auto", "Where jobs run; auto is CUDA if a GPU is usable",
     config_parse_choice, AT(backend)},
    {"device", "ID|auto", "0", "The GPU for jobs that name none; auto is the least busy",
     config_parse_text, AT(device)},
    {"threads", "N", NULL, "HTTP threads (default: from the usable cores)", config_parse_count,
     AT(threads), .maximum = 256},
    {"max-body", "SIZE", "2GiB", "The largest request body", config_parse_size, AT(max_body_bytes)},
    {"max-memory", "SIZE", NULL, "Host memory for all jobs in flight (default: a quarter of RAM)",
     config_parse_size, AT(max_memory_bytes)},
    {"max-connections", "N", "4096", "Open connections", config_parse_count, AT(max_connections),
     .maximum = 1000000},
    {"timeout", "TIME", "60s",
     "For a job. Receiving and replying each get this, and a second per MiB", config_parse_duration,
     AT(timeout_ms), .minimum = 100, .maximum = 86400000},
    {"stop-delay", "TIME", "0s", "After SIGTERM, fail /readyz but take jobs for this long",
     config_parse_duration, AT(stop_delay_ms), .maximum = 600000},
    {"vector-memory", "SIZE", NULL,
     "Memory for resident vectors on each device (default: 1/2 of a GPU's, or 1/4 of RAM)",
     config_parse_size, AT(vector_memory_bytes)},
    {"data-dir", "DIR", NULL,
     "Keep vectors and tables in this folder, so that they outlast a restart", config_parse_text,
     AT(data_dir)},
    {"data-size", "SIZE", NULL, "The most that data-dir may hold (default: no limit)",
     config_parse_size, AT(data_size_bytes)},
    {"shared-memory", "DIR", NULL, "A folder on a tmpfs, whose files jobs may read and write",
     config_parse_text, AT(shared_memory)},
    {"shared-pinned", "SIZE", NULL,
     "The most of those files that stays pinned (default: a quarter of RAM)", config_parse_size,
     AT(shared_pinned_bytes)},
    {"sample-interval", "TIME", "1s", "How often the GPUs' readings are taken",
     config_parse_duration, AT(sample_interval_ms), .minimum = 100, .maximum = 60000},
    {"token-file", "FILE", NULL,
     "Holds the bearer token that callers need. GPUSERVE_TOKEN gives it too", config_parse_text,
     AT(token_file)},
    {"public-metrics", NULL, NULL, "Serve /metrics without the token", config_parse_switch,
     AT(public_metrics)},
    {"no-auth", NULL, NULL, "Allow listening beyond loopback with no token", config_parse_switch,
     AT(no_auth)},
    {"cors-origin", "ORIGINS", NULL, "Origins that may call besides loopback ones, or *",
     config_parse_origins, AT(cors_origins), .is_list = true},
    {"allow-host", "NAMES", NULL, "Host names with dots that requests may use", config_parse_hosts,
     AT(allowed_hosts), .is_list = true},
    {"log-level", "debug|info|warn|error", "info", "debug logs each request", config_parse_choice,
     AT(log_level)},
    {"log-format", "text|json", "text", "json is for log collectors", config_parse_choice,
     AT(log_format)},
};
const size_t CONFIG_SETTING_COUNT = sizeof CONFIG_SETTINGS / sizeof CONFIG_SETTINGS[0];

void config_settings_init(struct config_settings *settings)
{
    /* The rest are for the workers, and for clients on the same machine. */
    size_t threads = (3 * config_machine_cores("") + 1) / 4;
    *settings = (struct config_settings){
        .threads = threads < 16 ? threads : 16,
        .max_memory_bytes = config_machine_memory_bytes("") / 4,
        .shared_pinned_bytes = config_machine_memory_bytes("") / 4,
    };
    for (size_t index = 0; index < CONFIG_SETTING_COUNT; index++) {
        const struct config_setting *setting = &CONFIG_SETTINGS[index];
        if (setting->default_text)
            setting->parse(setting, setting->default_text, (char *)settings + setting->offset);
    }
}

static bool is_named(const struct config_setting *setting, const char *name, size_t length)
{
    if (strlen(setting->name) != length)
        return false;
    for (size_t index = 0; index < length; index++) {
        if (setting->name[index] !=
            (name[index] == '_' ? '-' : tolower((unsigned char)name[index])))
            return false;
    }
    return true;
}

const struct config_setting *config_setting_find(const char *name, size_t length)
{
    for (size_t index = 0; index < CONFIG_SETTING_COUNT; index++) {
        if (is_named(&CONFIG_SETTINGS[index], name, length))
            return &CONFIG_SETTINGS[index];
    }
    return NULL;
}
