#include "api/resources/metrics.h"

#include <unistd.h>

#include "api/data/data.h"
#include "api/formats/device/metrics.h"
#include "api/formats/prometheus.h"
#include "api/formats/writer.h"
#include "api/http/query.h"
#include "api/shared/folder.h"
#include "base/log_output.h"
#include "gpu/placement.h"

static const struct api_histogram_scale SECONDS = {
    BASE_HISTOGRAM_BUCKETS - 1, (double)API_JOB_TIME_UNIT_NS / NS_PER_SECOND, NS_PER_SECOND};
static const struct api_histogram_scale JOBS = {8, 1, 1};

static void write_single(FILE *out, const char *name, const char *type, const char *help,
                         size_t value)
{
    api_metric_write(&(struct api_metric){out, name, type, .help = help}, NULL, (double)value);
}

static void write_requests(FILE *out, const struct api_route *routes,
                           const struct api_counters *counters)
{
    struct api_metric metric = {out, "gpuserve_requests_total", "counter",
                                .help = "Requests answered"};
    for (size_t route = 0; route < API_MAX_ROUTES; route++) {
        for (enum api_status status = API_OK; status < API_STATUSES; status++) {
            if (counters->requests[route][status] == 0)
                continue;
            struct api_labels labels = {""};
            char class[] = "2xx";
            if (status)
                class[0] = (char)('0' + api_status_http(status) / 100);
            api_labels_add(&labels, "method",
                           route == API_NO_ROUTE ? "other" : routes[route - 1].method);
            api_labels_add(&labels, "route",
                           route == API_NO_ROUTE ? "other" : routes[route - 1].path);
            api_labels_add(&labels, "status", class);
            api_labels_add(&labels, "code", status ? api_status_code(status) : "ok");
            api_metric_write(&metric, &labels, (double)counters->requests[route][status]);
        }
    }
}

static void write_jobs(FILE *out, const struct api_counters *counters)
{
    static const char *const STAGES[API_STAGES] = {"decode", "queue", "run", "encode"};
    write_single(out, "gpuserve_jobs_completed_total", "counter", "Jobs that gave a result",
                 base_histogram_count(&counters->job_ns));
    write_single(out, "gpuserve_jobs_failed_total", "counter", "Jobs that were refused or failed",
                 counters->failed_jobs);
    write_single(out, "gpuserve_job_elements_total", "counter", "Elements in the results of jobs",
                 counters->job_elements);
    write_single(out, "gpuserve_job_elements_read_total", "counter",
                 "Elements in the vectors that jobs read", counters->job_elements_read);
    struct api_metric whole = {out, "gpuserve_job_duration_seconds", "histogram",
                               .help = "Time from a job's last byte to its result"};
    api_metric_write_histogram(&whole, &(struct api_labels){""}, &counters->job_ns, &SECONDS);
    struct api_metric stages = {out, "gpuserve_job_stage_duration_seconds", "histogram",
                                .help = "Time in each stage of a job"};
    for (size_t stage = 0; stage < API_STAGES; stage++) {
        struct api_labels labels = {""};
        api_labels_add(&labels, "stage", STAGES[stage]);
        api_metric_write_histogram(&stages, &labels, &counters->stage_ns[stage], &SECONDS);
    }
}

static struct api_labels worker_labels(const struct gpu_engine *engine, int device)
{
    struct api_labels labels = {""};
    if (gpu_engine_is_cpu(engine))
        api_labels_add(&labels, "device", "cpu");
    else
        api_labels_add_number(&labels, "device", device);
    return labels;
}

static void write_workers(FILE *out, const struct gpu_engine *engine)
{
    struct api_metric depth = {out, "gpuserve_queue_depth", "gauge",
                               .help = "Jobs waiting or running"};
    for (int device = 0; device < engine->worker_count; device++) {
        struct api_labels labels = worker_labels(engine, device);
        api_metric_write(&depth, &labels, (double)gpu_worker_load(engine->workers[device]));
    }
    struct api_metric sizes = {out, "gpuserve_batch_jobs", "histogram",
                               .help = "Jobs that shared a launch"};
    for (int device = 0; device < engine->worker_count; device++) {
        struct api_labels labels = worker_labels(engine, device);
        struct base_histogram batches = {0};
        gpu_worker_count_batches(engine->workers[device], &batches);
        api_metric_write_histogram(&sizes, &labels, &batches, &JOBS);
    }
}

static void write_vectors(FILE *out, const struct gpu_engine *engine)
{
    write_single(out, "gpuserve_vectors", "gauge", "Resident vectors",
                 gpu_catalog_count(engine->catalog));
    struct api_metric used = {out, "gpuserve_vector_memory_used_bytes", "gauge",
                              .help = "Memory that vectors hold"};
    for (int device = 0; device < engine->worker_count; device++) {
        struct api_labels labels = worker_labels(engine, device);
        api_metric_write(&used, &labels, (double)gpu_engine_heap(engine, device)->reserved_bytes);
    }
    struct api_metric limit = {out, "gpuserve_vector_memory_limit_bytes", "gauge",
                               .help = "The vector-memory setting"};
    for (int device = 0; device < engine->worker_count; device++) {
        struct api_labels labels = worker_labels(engine, device);
        api_metric_write(&limit, &labels, (double)gpu_engine_heap(engine, device)->limit_bytes);
    }
}

static void write_tables(FILE *out, const struct api_service *service)
{
    write_single(out, "gpuserve_tables", "gauge", "Tables",
                 gpu_catalog_count(service->engine->tables));
    write_single(out, "gpuserve_importers", "gauge", "Importers that are reading or writing a file",
                 service->table_workers.running_importers);
    write_single(out, "gpuserve_importers_failed_total", "counter",
                 "Importers that crashed, were killed or could not start",
                 service->table_workers.failed_importers);
}

static void write_data(FILE *out, const struct api_data *data)
{
    const struct gpu_engine *engine = data->service->engine;
    size_t evictions = 0;
    for (int device = 0; device < engine->worker_count; device++)
        evictions += gpu_engine_heap(engine, device)->cache.evictions;
    write_single(out, "gpuserve_data_used_bytes", "gauge", "What data-size counts of data-dir",
                 data->used_bytes);
    if (data->limit_bytes)
        write_single(out, "gpuserve_data_limit_bytes", "gauge", "The data-size setting",
                     data->limit_bytes);
    write_single(out, "gpuserve_data_loads_total", "counter",
                 "Vectors and columns that were read from disk", data->loads);
    write_single(out, "gpuserve_data_evictions_total", "counter",
                 "Vectors and columns that left a device to make room", evictions);
    write_single(out, "gpuserve_data_damaged", "gauge",
                 "Vectors, columns and manifests that were found damaged", data->damaged_count);
}

static void write_shared(FILE *out, const struct api_shared_folder *folder)
{
    struct gpu_mapping_counts counts = gpu_mappings_count(folder->mappings);
    write_single(out, "gpuserve_shared_pinned_bytes", "gauge",
                 "What shared-pinned counts of shared files", counts.mapped_bytes);
    write_single(out, "gpuserve_shared_pinned_limit_bytes", "gauge", "The shared-pinned setting",
                 counts.budget_bytes);
    write_single(out, "gpuserve_shared_mappings_total", "counter",
                 "Stretches of shared files that had to be mapped anew", counts.mappings_made);
    write_single(out, "gpuserve_shared_copied_bytes_total", "counter",
                 "Bytes of shared files that jobs could not use in place", folder->copied_bytes);
}

static void write_memory(FILE *out, const struct api_memory *memory)
{
    write_single(out, "gpuserve_job_memory_used_bytes", "gauge",
                 "Host memory that jobs in flight hold", gpu_pool_taken_bytes(memory->pool));
    write_single(out, "gpuserve_job_memory_pool_bytes", "gauge",
                 "Host memory for jobs, with what is kept for reuse",
                 gpu_pool_kept_bytes(memory->pool));
    write_single(out, "gpuserve_job_memory_limit_bytes", "gauge", "The max-memory setting",
                 memory->max_memory_bytes);

    char pages[32];
    FILE *usage = fopen("/proc/self/statm", "re");
    if (usage && fscanf(usage, "%*s %31s", pages) == 1)
        write_single(out, "gpuserve_resident_memory_bytes", "gauge",
                     "Host memory of the whole process",
                     strtoul(pages, NULL, 10) * (size_t)getpagesize());
    if (usage)
        fclose(usage);
}

static char *render(const struct api_service *service, bool as_dcgm)
{
    struct api_writer writer;
    if (!api_writer_start(&writer))
        return NULL;
    struct api_labels build = {""};
    api_labels_add(&build, "version", GPUSERVE_VERSION);
    api_labels_add(&build, "backend", service->devices.backend);
    api_metric_write(&(struct api_metric){writer.out, "gpuserve_info", "gauge",
                                          .help = "What is running, in labels"},
                     &build, 1);
    bool complete = api_device_metrics_write(writer.out, &service->devices, as_dcgm);
    struct api_counters counters = {0};
    api_service_count(service, &counters);
    write_requests(writer.out, service->routes, &counters);
    write_jobs(writer.out, &counters);
    write_workers(writer.out, service->engine);
    write_vectors(writer.out, service->engine);
    write_tables(writer.out, service);
    if (service->data)
        write_data(writer.out, service->data);
    if (service->shared)
        write_shared(writer.out, service->shared);
    write_memory(writer.out, &service->memory);
    write_single(writer.out, "gpuserve_log_lines_dropped_total", "counter",
                 "Lines of the log that standard error did not take", base_log_output_dropped());
    char *text = api_writer_finish(&writer);
    if (complete)
        return text;
    free(text);
    return NULL;
}

static enum api_status reply_with(struct api_exchange *exchange, bool as_dcgm)
{
    return api_reply_take_text(&exchange->reply, "text/plain; version=0.0.4; charset=utf-8",
                               render(exchange->service, as_dcgm), &exchange->problem);
}

static enum api_status write_own(struct api_exchange *exchange)
{
    return reply_with(exchange, false);
}

static enum api_status write_dcgm(struct api_exchange *exchange)
{
    return reply_with(exchange, true);
}

enum api_status api_metrics_answer(struct api_exchange *exchange)
{
    bool as_dcgm = false;
    enum api_status status = api_query_choose(&exchange->request, "names", "gpuserve", "dcgm",
                                              &as_dcgm, &exchange->problem);
    return status ? status
                  : api_exchange_delegate(exchange, exchange->service->short_tasks,
                                          as_dcgm ? write_dcgm : write_own);
}
