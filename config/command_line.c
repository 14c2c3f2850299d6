#include "config/command_line.h"

#include <string.h>

#include "base/text.h"
#include "config/file.h"
#include "config/flag_hints.h"
#include "config/token.h"

#define PREFIX "GPUSERVE_"
#define CONFIG_VARIABLE PREFIX "CONFIG="
#define TOKEN_VARIABLE CONFIG_TOKEN_VARIABLE "="

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool apply_environment(struct config_invocation *invocation, char *const *environment,
                              struct config_error *error)
{
    struct config_source source = {&invocation->settings, error, 0};
    for (; *environment; environment++) {
        const char *entry = *environment;
        const char *equals = strchr(entry, '=');
        if (!equals || !equals[1] || !starts_with(entry, PREFIX) ||
            starts_with(entry, CONFIG_VARIABLE) || starts_with(entry, TOKEN_VARIABLE))
            continue;
        char name[128];
        snprintf(name, sizeof name, "%.*s", (int)(equals - entry), entry);
        const struct config_setting *setting =
            config_setting_find(name + strlen(PREFIX), strlen(name) - strlen(PREFIX));
        if (setting && !config_source_set(&source, setting, equals + 1, name))
            return false;
        char *unknown = invocation->unknown_variables;
        size_t used = strlen(unknown);
        if (!setting)
            snprintf(unknown + used, sizeof invocation->unknown_variables - used, "%s%s",
                     used ? ", " : "", name);
    }
    return true;
}

/* The arguments are read twice: to find the file, and then to override it. */
struct parser {
    struct config_invocation *invocation;
    struct config_source source;
    char *const *next;
    const char *config_path;
    bool has_command;
};

static bool read_flag(struct parser *parser, const char *flag)
{
    size_t length = strcspn(flag, "=");
    char name[128];
    snprintf(name, sizeof name, "%.*s", (int)length, flag);
    const struct config_setting *setting =
        starts_with(name, "--") ? config_setting_find(name + 2, strlen(name) - 2) : NULL;
    if (!setting && strcmp(name, "--config") != 0)
        return config_fail_unknown_flag(parser->source.error, flag, *parser->next);

    const char *value = flag[length] ? flag + length + 1 : NULL;
    if (!value && setting && !setting->placeholder)
        value = "true";
    if (!value && *parser->next && !starts_with(*parser->next, "--"))
        value = *parser->next++;
    if (!value)
        return config_fail(parser->source.error, "%s needs a value", name);
    if (setting)
        return config_source_set(&parser->source, setting, value, name);
    parser->config_path = value;
    return true;
}

static bool read_word(struct parser *parser, const char *word)
{
    struct config_invocation *invocation = parser->invocation;
    if (strcmp(word, "help") == 0)
        invocation->command = CONFIG_HELP;
    else if (invocation->command == CONFIG_DEVICES && !invocation->device_id[0])
        invocation->device_id = word;
    else if (strcmp(word, "version") == 0)
        invocation->command = CONFIG_VERSION;
    else if (parser->has_command)
        return config_fail(parser->source.error, "unexpected argument %s; see gpuserve --help",
                           word);
    else if (strcmp(word, "devices") == 0)
        invocation->command = CONFIG_DEVICES;
    else if (strcmp(word, "doctor") == 0)
        invocation->command = CONFIG_DOCTOR;
    else if (strcmp(word, "healthcheck") == 0)
        invocation->command = CONFIG_HEALTHCHECK;
    else if (strcmp(word, "serve") != 0)
        return config_fail(parser->source.error, "unknown command %s; see gpuserve --help", word);
    parser->has_command = true;
    return true;
}

static bool read_arguments(struct parser *parser)
{
    struct config_invocation *invocation = parser->invocation;
    invocation->command = CONFIG_SERVE;
    invocation->device_id = "";
    while (*parser->next && invocation->command < CONFIG_HELP) {
        const char *argument = *parser->next++;
        if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0)
            invocation->command = CONFIG_HELP;
        else if (strcmp(argument, "--version") == 0)
            invocation->command = CONFIG_VERSION;
        else if (strcmp(argument, "--json") == 0)
            invocation->json = true;
        else if (!(argument[0] == '-' ? read_flag : read_word)(parser, argument))
            return false;
    }
    if (invocation->json &&
        (invocation->command == CONFIG_SERVE || invocation->command == CONFIG_HEALTHCHECK))
        return config_fail(
            parser->source.error,
            "--json goes with devices or doctor; for JSON logs use --log-format json");
    return true;
}

static bool has_effect(const struct config_invocation *invocation, const char *name)
{
    enum config_command command = invocation->command;
    bool chooses_backend = command == CONFIG_SERVE || command == CONFIG_DEVICES;
    if (starts_with(name, "log-"))
        return true;
    if (strcmp(name, "backend") == 0)
        return chooses_backend;
    if (strcmp(name, "device") == 0)
        return chooses_backend && invocation->settings.backend != CONFIG_BACKEND_CPU;
    return command == CONFIG_SERVE || (command == CONFIG_DOCTOR && strcmp(name, "data-dir") == 0) ||
           (command == CONFIG_HEALTHCHECK && strcmp(name, "listen") == 0);
}

static void note_ignored(struct config_invocation *invocation, const char *dashes, const char *flag)
{
    TEXT_APPEND(invocation->ignored_flags, "%s%s%.*s", invocation->ignored_flags[0] ? ", " : "",
                dashes, (int)strcspn(flag, "="), flag);
}

static void note_ignored_flags(const struct parser *parser)
{
    struct config_invocation *invocation = parser->invocation;
    bool ignores_all = invocation->command >= CONFIG_HELP;
    for (size_t index = 0; index < CONFIG_SETTING_COUNT; index++) {
        const struct config_setting *setting = &CONFIG_SETTINGS[index];
        if ((parser->source.given & config_setting_bit(setting)) &&
            (ignores_all || !has_effect(invocation, setting->name)))
            note_ignored(invocation, "--", setting->name);
    }
    if (ignores_all && invocation->json)
        note_ignored(invocation, "--", "json");
    for (char *const *unread = parser->next; *unread; unread++) {
        if (starts_with(*unread, "-"))
            note_ignored(invocation, "", *unread);
    }
}

bool config_invocation_init(struct config_invocation *invocation, char *const *arguments,
                            char *const *environment, struct config_error *error)
{
    invocation->json = false;
    invocation->unknown_variables[0] = invocation->ignored_flags[0] = '\0';
    config_settings_init(&invocation->settings);
    struct parser fresh = {invocation, {&invocation->settings, error, 0}, arguments, "", false};
    const char *token = NULL;
    for (char *const *entry = environment; *entry; entry++) {
        if (starts_with(*entry, TOKEN_VARIABLE) && (*entry)[strlen(TOKEN_VARIABLE)])
            token = *entry + strlen(TOKEN_VARIABLE);
        if (starts_with(*entry, CONFIG_VARIABLE))
            fresh.config_path = *entry + strlen(CONFIG_VARIABLE);
    }

    struct parser first = fresh;
    if (!read_arguments(&first))
        return false;
    if (invocation->command >= CONFIG_HELP) {
        note_ignored_flags(&first);
        return true;
    }
    if (first.config_path[0] && !config_file_apply(first.config_path, &invocation->settings, error))
        return false;
    if (!apply_environment(invocation, environment, error) || !read_arguments(&fresh))
        return false;
    note_ignored_flags(&fresh);
    return invocation->command != CONFIG_SERVE ||
           config_token_load(&invocation->settings, token, error);
}

void config_print_help(FILE *out)
{
    fputs(
        "Describes this machine's GPUs and runs vector jobs on them, over HTTP.\n\n"
        "Usage:\n"
        "  gpuserve [serve] [FLAGS]         Run the daemon\n"
        "  gpuserve devices [ID] [--json]   List the GPUs, or show all properties of one\n"
        "  gpuserve doctor [--json]         Check the driver, toolkit and GPUs, and name any fix\n"
        "  gpuserve healthcheck [FLAGS]     Ask the daemon at --listen if it is healthy\n"
        "  gpuserve help | --help           Show this text\n"
        "  gpuserve version | --version     Show the version\n\n"
        "Each setting is a flag (--max-body 64MiB), a variable (GPUSERVE_MAX_BODY) or a key in\n"
        "the INI file, in that order of precedence.\n\n"
        "  --config FILE\n      The INI file\n",
        out);
    for (size_t index = 0; index < CONFIG_SETTING_COUNT; index++) {
        const struct config_setting *setting = &CONFIG_SETTINGS[index];
        fprintf(out, "  --%s", setting->name);
        if (setting->placeholder)
            fprintf(out, " %s", setting->placeholder);
        fprintf(out, "\n      %s", setting->help);
        if (setting->default_text)
            fprintf(out, " (default: %s)", setting->default_text);
        fputc('\n', out);
    }
}
