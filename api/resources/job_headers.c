#include "api/resources/job_headers.h"

#include <stdio.h>

/* Whole microseconds as milliseconds, since printing a double would cost more than a small job. */
#define DURATION ";dur=%u.%03u"
#define MILLISECONDS(from_ns, to_ns)                                                               \
    (unsigned)(((to_ns) - (from_ns)) / 1000000), (unsigned)(((to_ns) - (from_ns)) / 1000 % 1000)

void api_job_headers_add(struct api_job_headers *headers, const struct gpu_engine *engine,
                         const struct gpu_job *job, int64_t received_ns, struct api_reply *reply)
{
    int64_t now_ns = clock_now_ns();
    snprintf(headers->length, sizeof headers->length, "%zu", job->length);
    snprintf(headers->timing, sizeof headers->timing,
             "decode" DURATION ", queue" DURATION ", run" DURATION ", encode" DURATION,
             MILLISECONDS(received_ns, job->submitted_ns),
             MILLISECONDS(job->submitted_ns, job->started_ns),
             MILLISECONDS(job->started_ns, job->finished_ns),
             MILLISECONDS(job->finished_ns, now_ns));

    api_reply_add_header(reply, "Vector-Dtype", gpu_dtype_name(job->dtype));
    api_reply_add_header(reply, "Vector-Length", headers->length);
    api_reply_add_header(reply, "Compute-Backend", engine->options.backend->name);
    if (!gpu_engine_is_cpu(engine)) {
        snprintf(headers->device, sizeof headers->device, "%d", job->device);
        api_reply_add_header(reply, "Compute-Device", headers->device);
    }
    api_reply_add_header(reply, "Server-Timing", headers->timing);
}
