#include "server/http/response.h"

#include "api/resources/job_headers.h"

_Static_assert(sizeof(struct MHD_IoVec) == sizeof(struct iovec) &&
                   offsetof(struct MHD_IoVec, iov_len) == offsetof(struct iovec, iov_len),
               "a reply's parts are passed as they are");

static struct MHD_Response *create(const struct api_reply *reply)
{
    if (reply->part_count > 1)
        return MHD_create_response_from_iovec((const struct MHD_IoVec *)reply->parts,
                                              (unsigned)reply->part_count, NULL, NULL);
    struct iovec body = reply->part_count ? reply->parts[0] : (struct iovec){"", 0};
    return MHD_create_response_from_buffer(body.iov_len, body.iov_base, MHD_RESPMEM_PERSISTENT);
}

static void add_cors_headers(struct MHD_Response *response, const struct server_head *head,
                             bool is_preflight)
{
    MHD_add_response_header(response, "Vary", "Origin");
    if (!head->is_origin_allowed)
        return;
    MHD_add_response_header(response, "Access-Control-Allow-Origin", head->origin);
    if (!is_preflight) {
        MHD_add_response_header(response, "Access-Control-Expose-Headers",
                                API_JOB_HEADER_NAMES ", Retry-After");
        MHD_add_response_header(response, "Timing-Allow-Origin", head->origin);
        return;
    }
    MHD_add_response_header(response, "Access-Control-Allow-Methods", "GET, HEAD, POST");
    MHD_add_response_header(response, "Access-Control-Allow-Headers",
                            head->requested_headers ? head->requested_headers : "Content-Type");
    MHD_add_response_header(response, "Access-Control-Max-Age", "7200");
}

enum MHD_Result server_response_queue(struct MHD_Connection *connection,
                                      const struct api_reply *reply, const struct server_head *head,
                                      bool then_close)
{
    struct MHD_Response *response = create(reply);
    if (!response)
        return MHD_NO;
    bool complete = true;
    for (size_t index = 0; index < reply->header_count; index++)
        complete &= MHD_add_response_header(response, reply->headers[index].name,
                                            reply->headers[index].value) == MHD_YES;
    if (head->origin)
        add_cors_headers(response, head, head->is_options && reply->status == MHD_HTTP_NO_CONTENT);
    if (then_close)
        MHD_add_response_header(response, "Connection", "close");
    enum MHD_Result result =
        complete ? MHD_queue_response(connection, reply->status, response) : MHD_NO;
    MHD_destroy_response(response);
    return result;
}
