/* Named threads, so that top, perf and Nsight show what each one is. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/common.h"

enum { BASE_SHORT_TURN_NS = 100000 }; /* the least that Linux grants */

struct base_thread {
    pthread_t id;
    bool started;
};

MUST_CHECK bool base_thread_start(struct base_thread *thread, const char *name,
                                  void *(*run)(void *), void *argument);

/* Asks the scheduler to run the calling thread soon after it wakes, and then briefly. Its share of
 * the processor stays the same. Linux before 6.12 ignores this. */
void base_thread_take_short_turns(void);

/* Does nothing for a zeroed thread, or one already joined. */
void base_thread_join(struct base_thread *thread);
