/* Stands in for libcuda and cuDNN. A copy reads its two versions from COPY.versions. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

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
