/* Files that are built into the binary, by cmake/Embed.cmake. */
#pragma once

struct api_embedded_file {
    const char *name; /* NULL ends a table */
    const char *start;
    const char *end;
};

extern const struct api_embedded_file API_WEB_FILES[];
extern const struct api_embedded_file API_DESCRIPTION[];

#define API_EMBED(symbol, path)                                                                    \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" path "\"\n" #symbol                    \
            "_end:\n.popsection");                                                                 \
    extern const char symbol[] __attribute__((visibility("hidden")));                              \
    extern const char symbol##_end[] __attribute__((visibility("hidden")))
