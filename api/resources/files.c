#include "api/resources/files.h"

#include <string.h>

#include "api/embedded.h"
#include "api/http/media.h"

#define PAGE "index.html"
#define POLICY                                                                                     \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
    "require-trusted-types-for 'script'"

static const char *type_of(const char *name)
{
    static const char *const TYPES[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    for (size_t index = 0; index < COUNT_OF(TYPES); index++) {
        if (strcmp(strrchr(name, '.'), TYPES[index][0]) == 0)
            return TYPES[index][1];
    }
    return API_TYPE_JSON;
}

static enum api_status send_file(struct api_reply *reply, const struct api_embedded_file *file)
{
    api_reply_add_header(reply, "Content-Type", type_of(file->name));
    /* So that a page never mixes the modules of two versions. */
    api_reply_add_header(reply, "Cache-Control", "no-cache");
    api_reply_add_header(reply, "Content-Security-Policy", POLICY);
    api_reply_add_header(reply, "X-Content-Type-Options", "nosniff");
    api_reply_add_part(reply, file->start, (size_t)((uintptr_t)file->end - (uintptr_t)file->start));
    return API_OK;
}

static const struct api_embedded_file *find(const char *name)
{
    for (const struct api_embedded_file *file = API_WEB_FILES; file->name; file++) {
        if (strcmp(file->name, name) == 0)
            return file;
    }
    return NULL;
}

enum api_status api_files_answer_page(struct api_exchange *exchange)
{
    return send_file(&exchange->reply, find(PAGE));
}

enum api_status api_files_answer_asset(struct api_exchange *exchange)
{
    /* The page's links are relative, and work only from the root. */
    const struct api_embedded_file *file =
        strcmp(exchange->id, PAGE) != 0 ? find(exchange->id) : NULL;
    return file ? send_file(&exchange->reply, file)
                : api_fail(&exchange->problem, API_NOT_FOUND, NULL,
                           "There is no file \"%.80s\". The dashboard is at /, and the client "
                           "module at /web/client.js.",
                           exchange->id);
}

enum api_status api_files_answer_description(struct api_exchange *exchange)
{
    return send_file(&exchange->reply, API_DESCRIPTION);
}
