#include "config/token.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "config/values.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool take_token(struct config_settings *settings, const char *text, size_t bytes,
                       const char *place, struct config_error *error)
{
    size_t skipped =
        strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0 ? strlen(BYTE_ORDER_MARK) : 0;
    bool is_sound =
        strlen(text) == bytes &&
        config_unwrap(text + skipped, bytes - skipped, settings->token, sizeof settings->token) &&
        settings->token[0];
    for (const char *byte = settings->token; *byte; byte++)
        is_sound &= isgraph((unsigned char)*byte) != 0;
    return is_sound || config_fail(error,
                                   "%s: expected one word of up to %d ASCII characters, such as "
                                   "openssl rand -hex 32 prints",
                                   place, CONFIG_TOKEN_BYTES - 1);
}

bool config_token_load(struct config_settings *settings, const char *variable,
                       struct config_error *error)
{
    const char *path = settings->token_file;
    if (variable && path[0])
        return config_fail(error, "both token-file and " CONFIG_TOKEN_VARIABLE " are set; use one");
    if (!path[0])
        return !variable ||
               take_token(settings, variable, strlen(variable), CONFIG_TOKEN_VARIABLE, error);

    char text[2 * CONFIG_TOKEN_BYTES] = "";
    FILE *file = fopen(path, "re");
    size_t bytes = file ? fread(text, 1, sizeof text - 1, file) : 0;
    int cause = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    /* Without the path, in case the token itself was given in its place. */
    if (cause)
        return config_fail(error, "token-file: cannot read the file that it names: %s",
                           strerror(cause));
    return take_token(settings, text, bytes, "token-file", error);
}
