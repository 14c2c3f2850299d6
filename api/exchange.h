/* One request and its reply. The transport fills the first five members, zeroes the rest, and
 * makes every call on the connection's own thread. */
#pragma once

#include "api/http/body.h"
#include "api/http/reply.h"
#include "api/service.h"

struct api_exchange {
    struct api_service *service;
    struct api_thread_state *thread_state;
    struct api_request request;
    /* Other threads hand the exchange back with a message, whose handler calls `wake`. */
    struct base_mailbox *mailbox;
    void (*wake)(struct api_exchange *exchange);

    const struct api_route *route;
    char id[128]; /* the part of the path that stands for its {placeholder} */
    char allowed_methods[48];
    void *state; /* the route's own */
    struct api_body body;
    struct api_problem problem; /* once set, by anyone, it is the answer */
    struct api_reply reply;
    /* A task may set these two while the HTTP thread reads them. */
    _Atomic bool is_at_gpu_speed; /* a long job in device memory, which takes only milliseconds */
    _Atomic bool holds_vectors;   /* a job that keeps vector memory from others until it ends */

    _Atomic enum base_demand demand; /* the transport raises it */

    /* For api_exchange_post. */
    enum api_status (*work)(struct api_exchange *exchange);
    struct base_task task;
    struct base_message message;
};

/* Fails unless the caller belongs to `audience`. */
MUST_CHECK enum api_status api_exchange_admit(struct api_exchange *exchange,
                                              enum api_audience audience);

/* Any thread. Fails for work that has been cancelled. `demand` may be NULL. */
MUST_CHECK enum api_status api_check_wanted(const _Atomic enum base_demand *demand,
                                            struct api_problem *problem);

/* Takes what it can, and leaves in `*bytes` how many it has not. False if another thread now owns
 * the exchange, until `wake`. */
MUST_CHECK bool api_exchange_receive(struct api_exchange *exchange, const char *data,
                                     size_t *bytes);

/* After the body, or once there is a problem. True when `reply` is ready. Otherwise another thread
 * owns the exchange until `wake`, and then this is called again. That thread never reads `request`,
 * so the connection may close meanwhile. */
MUST_CHECK bool api_exchange_answer(struct api_exchange *exchange);

/* For an answer that the transport gives by itself. Another thread may own the exchange. */
void api_exchange_count(const struct api_exchange *exchange, enum api_status status);

/* For a route's `answer`: has a thread of `runner` do `work`, which must not read `request`.
 * Returns API_PENDING. */
MUST_CHECK enum api_status
api_exchange_post(struct api_exchange *exchange, struct base_task_runner *runner,
                  enum api_status (*work)(struct api_exchange *exchange));
/* The same, for one `work` that fills the whole reply. Called again, it returns API_OK. */
MUST_CHECK enum api_status
api_exchange_delegate(struct api_exchange *exchange, struct base_task_runner *runner,
                      enum api_status (*work)(struct api_exchange *exchange));

/* Any thread, for an exchange that it owns. Has the connection's thread call `wake`. */
void api_exchange_hand_back(struct api_exchange *exchange);

/* As api_reply_take_text, for a JSON document so long that it counts against max-memory. */
MUST_CHECK enum api_status api_exchange_reply_at_length(struct api_exchange *exchange, char *text);

void api_exchange_fini(struct api_exchange *exchange);
