#include "api/routes.h"

#include <stdlib.h>

#include "api/jobs/compute.h"
#include "api/jobs/download.h"
#include "api/jobs/rows.h"
#include "api/jobs/table_upload.h"
#include "api/jobs/upload.h"
#include "api/jobs/vecadd.h"
#include "api/resources/deletion.h"
#include "api/resources/devices.h"
#include "api/resources/doctor.h"
#include "api/resources/events.h"
#include "api/resources/files.h"
#include "api/resources/functions.h"
#include "api/resources/health.h"
#include "api/resources/index.h"
#include "api/resources/metrics.h"
#include "api/resources/selftest.h"
#include "api/resources/tables.h"
#include "api/resources/telemetry.h"
#include "api/resources/vector_list.h"

const struct api_route API_ROUTES[] = {
    {"POST", "/vecadd", "Adds two vectors, sent as JSON, raw bytes or .npy", api_vecadd_begin,
     api_job_answer, api_job_end, .runs_job = true, .varies_by_accept = true},
    {"POST", "/compute", "Works out an expression over vectors, sent with it or resident",
     api_compute_begin, api_job_answer, api_job_end, .runs_job = true, .varies_by_accept = true},
    {"GET", "/functions", "Lists the functions, operators and dtypes that an expression can use",
     .answer = api_functions_answer},
    {"GET", "/vectors", "Lists the resident vectors, and the memory that they use",
     api_vector_list_begin, api_vector_list_answer, .end = free},
    {"GET", "/vectors/{name}", "Gives a resident vector, or with ?start=&stop=&step= a slice",
     api_download_begin, api_download_answer, api_job_end, .varies_by_accept = true},
    {"PUT", "/vectors/{name}", "Keeps a vector on a device, sent as JSON, raw bytes or .npy",
     api_upload_begin, api_job_answer, api_upload_end, .receive = api_upload_receive},
    {"DELETE", "/vectors/{name}", "Frees a resident vector", .answer = api_deletion_answer_vector,
     .end = api_deletion_end},
    {"GET", "/devices", "Lists the GPUs", .answer = api_devices_answer, .end = api_page_release,
     .varies_by_accept = true},
    {"GET", "/devices/{id}", "Gives every property of a GPU, by ordinal, UUID or PCI bus id",
     .answer = api_devices_answer, .end = api_page_release, .varies_by_accept = true},
    {"GET", "/devices/{id}/telemetry",
     "Gives a GPU's latest readings, and with ?history=SECONDS earlier ones", api_telemetry_begin,
     api_telemetry_answer, .end = free},
    {"POST", "/devices/{id}/selftest", "Checks a GPU with real kernels, and measures it",
     .answer = api_selftest_answer},
    {"GET", "/tables", "Lists the tables and their columns", .answer = api_tables_answer_list},
    {"GET", "/tables/{name}", "Describes a table and its columns", .answer = api_tables_answer_one,
     .end = api_tables_end_one},
    {"PUT", "/tables/{name}",
     "Keeps a table on a device, sent as CSV, Parquet, Arrow, JSON or .npz", api_table_upload_begin,
     api_job_answer, api_table_upload_end, .receive = api_table_upload_receive},
    {"DELETE", "/tables/{name}", "Frees a table", .answer = api_deletion_answer_table,
     .end = api_deletion_end},
    {"GET", "/tables/{name}/rows",
     "Gives a table's rows, or with ?where=&columns=&start=&stop= some", api_rows_begin,
     api_job_answer, api_rows_end, .varies_by_accept = true},
    {"GET", "/events", "Streams every GPU's readings and the job counters",
     .answer = api_events_answer, .end = api_events_end},
    {"GET", "/metrics", "Gives metrics to Prometheus", .answer = api_metrics_answer,
     .audience = API_SCRAPERS},
    {"GET", "/doctor", "Checks the driver, toolkit and GPUs, and names any fix",
     .answer = api_doctor_answer, .varies_by_accept = true},
    {"GET", "/healthz", "Succeeds unless the daemon needs a restart", .answer = api_health_answer,
     .audience = API_ANYONE},
    {"GET", "/readyz", "Succeeds if the daemon can take a job", .answer = api_readiness_answer,
     .audience = API_ANYONE},
    {"GET", "/openapi.json", "Describes every route, in OpenAPI 3.1",
     .answer = api_files_answer_description},
    {"GET", "/web/{file}", "Gives a file of the dashboard, such as the module client.js",
     .answer = api_files_answer_asset, .id_has_slashes = true, .audience = API_ANYONE},
    {"GET", "/", "Gives the dashboard to a browser, and otherwise lists the routes",
     api_index_begin, api_index_answer, .varies_by_accept = true, .audience = API_ANYONE},
    {0},
};
_Static_assert(COUNT_OF(API_ROUTES) <= API_MAX_ROUTES, "the counters have a row for every route");
