add_library(gpuserve_api STATIC
  counters.c device_work.c exchange.c memory.c router.c routes.c service.c transfer.c
  data/change.c data/data.c data/early_save.c data/facts.c data/folder.c data/layout.c data/load.c
  data/manifest.c data/open.c data/read.c data/restore.c data/room.c data/save.c data/saved.c
  data/survey.c data/uses.c
  formats/fortran.c formats/keeping.c formats/log_record.c formats/prometheus.c formats/safetensors.c
  formats/npy.c formats/npy_header.c formats/operands.c formats/raw.c formats/signature.c
  formats/device/diagnosis.c formats/device/json.c formats/device/metrics.c
  formats/device/readings.c formats/device/sample.c formats/device/text.c
  formats/json/body.c formats/json/charconv.cpp formats/json/elements.c formats/json/float_text.c
  formats/json/number.c formats/json/outline.c formats/json/result.c formats/json/rounding.c
  formats/json/reference.c
  formats/json/survey.c formats/json/syntax.c formats/json/value.c formats/json/vectors.c
  http/body.c http/conditions.c http/document.c http/media.c http/problem.c http/query.c
  http/reply.c
  jobs/compute.c jobs/compute_names.c jobs/program.c
  jobs/compute_request.c jobs/download.c jobs/headers.c jobs/job.c jobs/options.c
  jobs/encode.c jobs/report.c jobs/residents.c jobs/result_memory.c jobs/store.c
  jobs/upload.c jobs/upload_stream.c jobs/vecadd.c jobs/results.c
  jobs/import.c jobs/references.c jobs/rows.c jobs/table_upload.c jobs/text_inputs.c jobs/ttl.c
  resources/devices.c resources/doctor.c resources/events.c resources/files.c resources/health.c
  resources/deletion.c resources/functions.c resources/tables.c
  resources/index.c resources/metrics.c resources/selftest.c resources/telemetry.c
  resources/vector_list.c resources/vector_version.c resources/vectors.c
  shared/elements.c shared/folder.c shared/reference.c
  tables/description.c tables/export.c tables/huge_pages.c tables/importer.c tables/load.c
  tables/memory_file.c tables/process.c tables/summary.c tables/workers.c)
target_link_libraries(gpuserve_api PUBLIC gpuserve_gpu PRIVATE PkgConfig::JANSSON PkgConfig::DEFLATE)

set(web ${PROJECT_SOURCE_DIR}/web)
file(GLOB_RECURSE web_files CONFIGURE_DEPENDS ${web}/*.html ${web}/*.css ${web}/*.js ${web}/*.svg)
embed_files(gpuserve_api API_WEB_FILES ${web} ${web_files})
embed_files(gpuserve_api API_DESCRIPTION ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/api/openapi.json)
