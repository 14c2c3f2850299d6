#include "server/http/kept_response.h"

#include <stdlib.h>
#include <string.h>

#define MOST_BODY_BYTES (4 * KIB)

struct server_kept_response {
    struct MHD_Response *response; /* of `body`, or NULL */
    size_t body_bytes;
    char body[MOST_BODY_BYTES];
};

struct headers {
    size_t count;
    struct api_header list[API_MAX_HEADERS + 1];
};

struct comparison {
    const struct headers *wanted;
    size_t equal;            /* leading headers */
    const char *other_value; /* of the response's first header that differs */
    bool has_wanted_name;
};

static enum MHD_Result compare_header(void *closure, enum MHD_ValueKind kind, const char *name,
                                      const char *value)
{
    (void)kind;
    struct comparison *comparison = closure;
    const struct api_header *wanted = &comparison->wanted->list[comparison->equal];
    if (comparison->other_value)
        return MHD_YES;
    comparison->has_wanted_name =
        comparison->equal < comparison->wanted->count && strcmp(name, wanted->name) == 0;
    if (comparison->has_wanted_name && strcmp(value, wanted->value) == 0)
        comparison->equal++;
    else
        comparison->other_value = value;
    return MHD_YES;
}

static void drop_response(struct server_kept_response *kept)
{
    if (kept->response)
        MHD_destroy_response(kept->response);
    kept->response = NULL;
}

/* Returns how many of the wanted headers the response has. Only its last may have differed, which
 * for a job is the timing. */
static size_t trim_to(struct server_kept_response *kept, const struct headers *wanted)
{
    struct comparison comparison = {.wanted = wanted};
    size_t count = (size_t)MHD_get_response_headers(kept->response, compare_header, &comparison);
    if (count == comparison.equal)
        return count;
    /* With our own copy of the name, since libmicrohttpd reads it after it has freed its own. */
    if (count == comparison.equal + 1 && comparison.has_wanted_name &&
        MHD_del_response_header(kept->response, wanted->list[comparison.equal].name,
                                comparison.other_value))
        return comparison.equal;
    drop_response(kept);
    return 0;
}

static void set_headers(struct server_kept_response *kept, const struct api_reply *reply)
{
    struct headers wanted = {reply->varies_by_accept, {{"Vary", "Accept"}}};
    for (size_t index = 0; index < reply->header_count; index++)
        wanted.list[wanted.count++] = reply->headers[index];
    size_t index = kept->response ? trim_to(kept, &wanted) : 0;
    if (!kept->response)
        kept->response =
            MHD_create_response_from_buffer(kept->body_bytes, kept->body, MHD_RESPMEM_PERSISTENT);
    for (; kept->response && index < wanted.count; index++) {
        if (!MHD_add_response_header(kept->response, wanted.list[index].name,
                                     wanted.list[index].value))
            drop_response(kept);
    }
}

struct MHD_Response *server_kept_response_fill(struct server_kept_responses *responses,
                                               const struct api_reply *reply,
                                               struct server_kept_response **owner)
{
    size_t bytes = api_reply_bytes(reply);
    if (bytes == 0 || reply->withheld_bytes || bytes > MOST_BODY_BYTES)
        return NULL;
    struct server_kept_response *kept = *owner =
        responses->count ? responses->idle[--responses->count] : calloc(1, sizeof *kept);
    if (!kept)
        return NULL;
    if (kept->body_bytes != bytes)
        drop_response(kept);
    kept->body_bytes = 0;
    for (const struct iovec *part = reply->parts; part < reply->parts + reply->part_count; part++) {
        memcpy(kept->body + kept->body_bytes, part->iov_base, part->iov_len);
        kept->body_bytes += part->iov_len;
    }
    set_headers(kept, reply);
    return kept->response;
}

static void destroy(struct server_kept_response *kept)
{
    drop_response(kept);
    free(kept);
}

void server_kept_response_return(struct server_kept_responses *responses,
                                 struct server_kept_response *kept)
{
    if (kept && responses->count < COUNT_OF(responses->idle))
        responses->idle[responses->count++] = kept;
    else if (kept)
        destroy(kept);
}

void server_kept_responses_fini(struct server_kept_responses *responses)
{
    while (responses->count > 0)
        destroy(responses->idle[--responses->count]);
}
