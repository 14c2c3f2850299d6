/* Stands in for libcuda, cuDNN and a profiler. A copy reads its two versions from COPY.versions. */
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

size_t cudnnGetVersion(void);
size_t cudnnGetCudartVersion(void);

static size_t read_version(int line)
{
    static const char ANCHOR = 0;
    char text[PATH_MAX];
    Dl_info self;
    dladdr(&ANCHOR, &self);
    snprintf(text, sizeof text, "%s.versions", self.dli_fname);
    FILE *file = fopen(text, "re");
    if (!file)
        _Exit(EXIT_FAILURE);
    while (fgets(text, sizeof text, file) && line-- > 0)
        continue;
    fclose(file);
    return strtoul(text, NULL, 10);
}

size_t cudnnGetVersion(void)
{
    return read_version(0);
}

size_t cudnnGetCudartVersion(void)
{
    return read_version(1);
}

static void *wait_for_ever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

/* Preloaded, it has a thread before main, as a profiler does. */
__attribute__((constructor)) static void start_early_thread(void)
{
    pthread_t thread;
    if (getenv("FAKE_EARLY_THREAD"))
        pthread_create(&thread, NULL, wait_for_ever, NULL);
}
