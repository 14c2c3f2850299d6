/* Hands letters from any thread to one owner thread, with no lock, and with no system call while
 * the owner is awake. It must outlive every thread that posts to it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "gpu/base/common.h"

/* Embedded in whatever is sent. */
struct gpu_letter {
    struct gpu_letter *next;
    void (*open)(struct gpu_letter *letter); /* for gpu_mailbox_open_all */
};

struct gpu_mailbox {
    CACHE_LINE_GAP(before);
    _Atomic(struct gpu_letter *) newest;
    atomic_bool asleep;
    int bell_fd;
    CACHE_LINE_GAP(after);
};

MUST_CHECK bool gpu_mailbox_init(struct gpu_mailbox *mailbox);
void gpu_mailbox_fini(struct gpu_mailbox *mailbox);

/* Any thread. The letter now belongs to the owner. */
void gpu_mailbox_post(struct gpu_mailbox *mailbox, struct gpu_letter *letter);

/* Any thread. Ends the owner's current or next sleep. */
void gpu_mailbox_ring(struct gpu_mailbox *mailbox);

/* Owner, or another thread in its stead. Returns every waiting letter, oldest first. */
struct gpu_letter *gpu_mailbox_take(struct gpu_mailbox *mailbox);

/* Owner. Takes every waiting letter, and calls its `open`. */
void gpu_mailbox_open_all(struct gpu_mailbox *mailbox);

/* Owner. Whether a letter comes within `spin_ns`. Waking a thread takes longer than a small job. */
bool gpu_mailbox_spin(struct gpu_mailbox *mailbox, int64_t spin_ns);

/* Owner. Sleeps until a letter, a ring, input on `other_fd` or `timeout_ms`. Either may be -1. */
void gpu_mailbox_wait(struct gpu_mailbox *mailbox, int other_fd, int timeout_ms);
