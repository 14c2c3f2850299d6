/* Hands a reply to libmicrohttpd. */
#pragma once

#include "api/http/reply.h"
#include "server/http/head.h"

/* `reply` must last until the request has completed. */
enum MHD_Result server_response_queue(struct MHD_Connection *connection,
                                      const struct api_reply *reply, const struct server_head *head,
                                      bool then_close);
