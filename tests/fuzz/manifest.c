/* The input is a manifest up to its checksum, which is added here. It is also taken as a folder's
 * name, and as a time. */
#include "api/data/manifest.h"

#include <libdeflate.h>
#include <stdio.h>

#include "base/duration.h"
#include "tests/fuzz/fuzz.h"

enum { TRAILER_ROOM = 32 };

static void check_round_trip(const struct api_manifest *manifest)
{
    char *text = api_manifest_print(manifest);
    struct api_manifest again;
    REQUIRE(text && api_manifest_read(&again, text, strlen(text)) == API_MANIFEST_OK);
    char *text_again = api_manifest_print(&again);
    REQUIRE(text_again && strcmp(text, text_again) == 0);
    api_manifest_fini(&again);
    free(text_again);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    char *text = copy_input(data, bytes, TRAILER_ROOM);
    REQUIRE(!(api_layout_read_order(text) || api_layout_read_unfinished(text)) ||
            (!strpbrk(text, "/.") && strlen(text) < sizeof(struct api_file_name)));
    REQUIRE(base_duration_parse_ms(text) < 0 || strspn(text, "0123456789.") > 0);

    int added = snprintf(text + bytes, TRAILER_ROOM, "  \"crc32\": \"%08x\"\n}\n",
                         libdeflate_crc32(0, data, bytes));
    struct api_manifest manifest;
    if (api_manifest_read(&manifest, text, bytes + (size_t)added) == API_MANIFEST_OK)
        check_round_trip(&manifest);
    api_manifest_fini(&manifest);
    free(text);
    return 0;
}
