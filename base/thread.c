#include "base/thread.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/common.h"

/* The deepest expression needs half of it. The default follows ulimit, and may be far less. */
#define STACK_BYTES (8 * MIB)

bool base_thread_start(struct base_thread *thread, const char *name, void *(*run)(void *),
                       void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    thread->started = pthread_create(&thread->id, &attributes, run, argument) == 0;
    pthread_attr_destroy(&attributes);
    if (thread->started)
        pthread_setname_np(thread->id, name);
    return thread->started;
}

void base_thread_take_short_turns(void)
{
    /* The kernel's struct sched_attr, which glibc declares only from 2.41. */
    struct {
        uint32_t bytes, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime_ns = BASE_SHORT_TURN_NS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void base_thread_join(struct base_thread *thread)
{
    if (thread->started)
        pthread_join(thread->id, NULL);
    thread->started = false;
}
