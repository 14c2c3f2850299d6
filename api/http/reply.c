#include "api/http/reply.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

void api_reply_add_header(struct api_reply *reply, const char *name, const char *value)
{
    assert(reply->header_count < API_MAX_HEADERS);
    reply->headers[reply->header_count++] = (struct api_header){name, value};
}

void api_reply_add_part(struct api_reply *reply, const void *data, size_t bytes)
{
    assert(reply->part_count < COUNT_OF(reply->own_parts));
    reply->own_parts[reply->part_count++] = (struct iovec){(void *)data, bytes};
    reply->parts = reply->own_parts;
}

static void set_text(struct api_reply *reply, const char *content_type, char *text)
{
    reply->own_text = text;
    api_reply_add_header(reply, "Content-Type", content_type);
    api_reply_add_part(reply, text, strlen(text));
}

enum api_status api_reply_take_text(struct api_reply *reply, const char *content_type, char *text,
                                    struct api_problem *problem)
{
    if (!text)
        return api_fail_allocation(problem);
    set_text(reply, content_type, text);
    return API_OK;
}

void api_reply_set_problem(struct api_reply *reply, const struct api_problem *problem)
{
    reply->status = api_status_http(problem->status);
    if (reply->status == 503)
        api_reply_add_header(reply, "Retry-After", "1");
    if (problem->status == API_UNAUTHORIZED)
        api_reply_add_header(reply, "WWW-Authenticate", "Bearer realm=\"gpuserve\"");
    char *text = api_problem_render(problem);
    if (text)
        set_text(reply, "application/problem+json", text);
}

size_t api_reply_bytes(const struct api_reply *reply)
{
    size_t bytes = 0;
    for (size_t index = 0; index < reply->part_count; index++)
        bytes += reply->parts[index].iov_len;
    return bytes;
}

void api_reply_fini(struct api_reply *reply)
{
    free(reply->own_text);
}
