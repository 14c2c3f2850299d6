#include "api/crew.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "gpu/base/thread.h"

enum { NICENESS = 10 };

struct api_crew {
    pthread_mutex_t lock;
    pthread_cond_t task_posted;
    pthread_cond_t task_finished;
    struct api_task *tasks; /* those with steps not yet begun, next in turn first */
    bool stopping;
    size_t thread_count;
    struct gpu_thread threads[];
};

/* Under the lock. Returns the link that holds `task`; for NULL, the list's end. */
static struct api_task **find_link(struct api_crew *crew, const struct api_task *task)
{
    struct api_task **link = &crew->tasks;
    while (*link != task)
        link = &(*link)->next;
    return link;
}

/* Under the lock. */
static void enqueue(struct api_crew *crew, struct api_task *task)
{
    task->next = NULL;
    *find_link(crew, NULL) = task;
}

/* Under the lock, which it lets go of while the step runs. */
static void run_step(struct api_crew *crew, struct api_task *task)
{
    struct api_task claimed = *task;
    *find_link(crew, task) = task->next;
    if (++task->started < task->steps)
        enqueue(crew, task);

    pthread_mutex_unlock(&crew->lock);
    claimed.run(claimed.context, claimed.started);
    /* Otherwise a thread that woke on this core would wait out the whole time slice. */
    sched_yield();
    pthread_mutex_lock(&crew->lock);

    if (claimed.unfinished && --*claimed.unfinished == 0)
        pthread_cond_broadcast(&crew->task_finished);
}

static void *run_member(void *argument)
{
    struct api_crew *crew = argument;
    id_t self = (id_t)gettid();
    setpriority(PRIO_PROCESS, self, getpriority(PRIO_PROCESS, self) + NICENESS);
    pthread_mutex_lock(&crew->lock);
    while (crew->tasks || !crew->stopping) {
        if (crew->tasks)
            run_step(crew, crew->tasks);
        else
            pthread_cond_wait(&crew->task_posted, &crew->lock);
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

void api_crew_post(struct api_crew *crew, struct api_task *task)
{
    size_t steps = task->steps;
    task->started = 0;
    pthread_mutex_lock(&crew->lock);
    enqueue(crew, task);
    pthread_mutex_unlock(&crew->lock);
    if (steps == 1)
        pthread_cond_signal(&crew->task_posted);
    else
        pthread_cond_broadcast(&crew->task_posted);
}

void api_crew_share(struct api_crew *crew, struct api_task task)
{
    if (!crew || task.steps <= 1) {
        for (size_t step = 0; step < task.steps; step++)
            task.run(task.context, step);
        return;
    }
    size_t unfinished = task.steps;
    task.unfinished = &unfinished;
    api_crew_post(crew, &task);
    pthread_mutex_lock(&crew->lock);
    while (task.started < task.steps)
        run_step(crew, &task);
    while (unfinished > 0)
        pthread_cond_wait(&crew->task_finished, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}

struct api_crew *api_crew_create(size_t threads)
{
    struct api_crew *crew = calloc(1, sizeof *crew + threads * sizeof crew->threads[0]);
    if (!crew)
        return NULL;
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->task_posted, NULL);
    pthread_cond_init(&crew->task_finished, NULL);
    while (crew->thread_count < threads) {
        if (!gpu_thread_start(&crew->threads[crew->thread_count++], "crew", run_member, crew)) {
            api_crew_destroy(crew);
            return NULL;
        }
    }
    return crew;
}

void api_crew_destroy(struct api_crew *crew)
{
    if (!crew)
        return;
    pthread_mutex_lock(&crew->lock);
    crew->stopping = true;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_broadcast(&crew->task_posted);
    for (size_t index = 0; index < crew->thread_count; index++)
        gpu_thread_join(&crew->threads[index]);
    free(crew);
}
