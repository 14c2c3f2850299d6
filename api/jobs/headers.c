#include "api/jobs/headers.h"

#include <string.h>

#include "api/formats/json/charconv.h"

/* Not by printf, which would take a tenth of a small job's time. */
static char *write_number(char *out, int64_t number)
{
    char *end = api_charconv_write(GPU_INT64, &number, 1, out) - 1;
    *end = '\0';
    return end;
}

static char *write_stage(char *out, const char *label, int64_t duration_ns)
{
    int64_t microseconds = duration_ns / 1000;
    char *point = write_number(stpcpy(out, label), microseconds / 1000);
    /* The added thousand keeps the leading zeros, and the point takes its place. */
    char *end = write_number(point, 1000 + microseconds % 1000);
    *point = '.';
    return end;
}

void api_job_headers_add(struct api_job_headers *headers, const struct gpu_engine *engine,
                         const struct api_operands *result, int device,
                         const int64_t stage_ns[API_STAGES], struct api_reply *reply)
{
    char *timing = write_stage(headers->timing, "decode;dur=", stage_ns[API_STAGE_DECODE]);
    timing = write_stage(timing, ", queue;dur=", stage_ns[API_STAGE_QUEUE]);
    timing = write_stage(timing, ", run;dur=", stage_ns[API_STAGE_RUN]);
    write_stage(timing, ", encode;dur=", stage_ns[API_STAGE_ENCODE]);

    if (result) {
        write_number(headers->length, (int64_t)result->length);
        api_reply_add_header(reply, "Vector-Dtype",
                             result->labels ? GPU_COLUMN_KIND_NAMES[GPU_KIND_CATEGORY]
                                            : gpu_dtype_name(result->dtype));
        api_reply_add_header(reply, "Vector-Length", headers->length);
    }
    api_reply_add_header(reply, "Compute-Backend", engine->options.backend->name);
    if (!gpu_engine_is_cpu(engine)) {
        write_number(headers->device, device);
        api_reply_add_header(reply, "Compute-Device", headers->device);
    }
    api_reply_add_header(reply, "Server-Timing", headers->timing);
}
