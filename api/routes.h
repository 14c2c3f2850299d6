/* The route table. */
#pragma once

#include "api/exchange.h"

/* A handler that fails fills the exchange's problem. */
struct api_route {
    const char *method;
    const char *path; /* may end in {id} */
    const char *summary;
    /* Optional. Sees the head, before any of the body is read. */
    enum api_status (*begin)(struct api_exchange *exchange);
    /* Fills the reply, or returns API_PENDING to be called again after the exchange's `wake`. */
    enum api_status (*answer)(struct api_exchange *exchange);
    /* Frees the exchange's `state`, if a handler set one. */
    void (*end)(void *state);
};

/* Sets the exchange's `route` and `id`. */
MUST_CHECK enum api_status api_routes_find(struct api_exchange *exchange);
