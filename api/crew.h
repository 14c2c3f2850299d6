/* Threads for work that is too long for an HTTP thread, such as converting a large vector. They run
 * at a lower priority, and take a step of each waiting task in turn. Any thread may call these. */
#pragma once

#include <stddef.h>

struct api_crew;

/* Calls `run(context, step)` for each step below `steps`. */
struct api_task {
    void (*run)(void *context, size_t step);
    void *context;
    size_t steps;

    /* The crew's own. */
    struct api_task *next;
    size_t started;
    size_t *unfinished;
};

struct api_crew *api_crew_create(size_t threads);

/* Finishes the tasks already posted. */
void api_crew_destroy(struct api_crew *crew);

/* Returns at once. The crew does not touch `task` after its last step has begun. */
void api_crew_post(struct api_crew *crew, struct api_task *task);

/* Works on the steps with the crew's help, and returns when all are done. With no crew, the caller
 * does them all. */
void api_crew_share(struct api_crew *crew, struct api_task task);
