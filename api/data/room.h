/* Lets jobs take turns at vector-memory. Idle data leaves the device for a job, but data that other
 * jobs use cannot, so a job that is short of room may fit once they have ended. It lets go of all
 * that it holds, and waits on no thread. One waiting job at a time tries again, so they do not
 * crowd each other out. Whichever thread has the job. */
#pragma once

#include "api/exchange.h"

/* One job's. It starts zeroed. */
struct api_room_ticket {
    struct api_exchange *exchange; /* NULL until it first enters */
    bool is_inside;
    bool has_turn;
    uint64_t departures_before; /* of other jobs, when it entered */
    int64_t patience_ends_ns;   /* set by the job, before it waits */
    TAILQ_ENTRY(api_room_ticket) link;
};

/* Before the job holds any vector memory. It does nothing without a data folder, or a second time.
 */
void api_room_enter(struct api_room_ticket *ticket, struct api_exchange *exchange);

/* Whether other jobs have held memory at any time since this one entered. */
bool api_room_had_company(const struct api_room_ticket *ticket);

/* After it has let go of that memory. One that will wait has made no room, and so wakes nobody. */
void api_room_leave(struct api_room_ticket *ticket, bool will_wait);

/* The connection's thread, after it has left. Returns API_PENDING. */
MUST_CHECK enum api_status api_room_wait(struct api_room_ticket *ticket);

/* Any thread. Gives the turn to the job that has waited longest, unless another has it. */
void api_room_wake_next(struct api_data *data);

/* The main thread, now and then, since a deletion wakes nobody and a turn may be long. It lets the
 * first job try again, and every job whose patience has ended. */
void api_room_watch(struct api_data *data);
