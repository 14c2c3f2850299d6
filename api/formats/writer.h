/* Text that is written with stdio and ends up in memory. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

struct api_writer {
    FILE *out;
    char *text;
    size_t length;
};

static inline bool api_writer_start(struct api_writer *writer)
{
    writer->out = open_memstream(&writer->text, &writer->length);
    return writer->out != NULL;
}

/* The caller frees the text, which is NULL when out of memory. */
static inline char *api_writer_finish(struct api_writer *writer)
{
    if (fclose(writer->out) == 0)
        return writer->text;
    free(writer->text);
    return NULL;
}
