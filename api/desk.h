/* What the API keeps for one thread of the transport, so that requests share no lock or cache line.
 * That thread alone, but for reading `tally`. */
#pragma once

#include <sys/queue.h>

#include "api/tally.h"

struct api_page {
    char *text;
    int64_t expires_ns;
};

struct api_desk {
    struct api_service *service;
    struct api_desk *next; /* of the service's */
    struct api_tally tally;

    LIST_HEAD(, api_event_stream) event_streams;
    int64_t last_event_ns;

    struct api_page device_pages[][2]; /* the list, then each device; JSON, then text */
};
