/* Named threads, so that top, perf and Nsight show what each one is. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "gpu/base/common.h"

struct gpu_thread {
    pthread_t id;
    bool started;
};

MUST_CHECK bool gpu_thread_start(struct gpu_thread *thread, const char *name, void *(*run)(void *),
                                 void *argument);

/* Does nothing for a zeroed thread, or one already joined. */
void gpu_thread_join(struct gpu_thread *thread);
