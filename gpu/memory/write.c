#include <string.h>

#include "gpu/memory/region.h"

#ifdef __SSE2__
#include <emmintrin.h>

enum { LINE_BYTES = 64 };

static void copy_past_cache(char *out, const char *data, size_t bytes)
{
    size_t done = size_min(bytes, -(uintptr_t)out % LINE_BYTES);
    memcpy(out, data, done);
    for (size_t end = bytes - (bytes - done) % LINE_BYTES; done < end; done += sizeof(__m128i))
        _mm_stream_si128((__m128i *)(out + done), _mm_loadu_si128((const __m128i *)(data + done)));
    _mm_sfence();
    memcpy(out + done, data + done, bytes - done);
}
#else
#define copy_past_cache memcpy
#endif

void gpu_buffer_write(const struct gpu_buffer *buffer, size_t offset, const char *data,
                      size_t bytes)
{
    if (buffer->region->slot_bytes > GPU_SEGMENT_BYTES + GPU_SEGMENT_BYTES / 4)
        copy_past_cache(buffer->data + offset, data, bytes);
    else
        memcpy(buffer->data + offset, data, bytes);
}
