/* Hands a reply to libmicrohttpd. */
#pragma once

#include "api/http/reply.h"
#include "server/http/head.h"

/* For a reply's parts. `reply` must last until the request has completed. */
struct MHD_Response *server_response_create(const struct api_reply *reply);

/* Adds the headers. It takes over `response`, where NULL stands for a failed allocation. */
enum MHD_Result server_response_queue(struct MHD_Connection *connection,
                                      struct MHD_Response *response, const struct api_reply *reply,
                                      const struct server_head *head, bool then_close);

/* Writes a problem's reply straight to the socket, where libmicrohttpd cannot. `allowed_origin` may
 * be NULL. */
void server_response_write_last(int fd, const struct api_problem *problem,
                                const char *allowed_origin);
