add_library(gpuserve_gpu STATIC
  memory/mappings.c memory/pool.c memory/region.c memory/write.c
  doctor/advice.c doctor/ask_programs.c doctor/check_compute.c doctor/check_data.c
  doctor/check_driver.c doctor/check_shared.c
  doctor/check_process.c doctor/check_software.c doctor/files.c doctor/read_devices.c
  doctor/read_driver.c doctor/read_software.c doctor/verdict.c
  telemetry/lookup.c telemetry/nvml.c telemetry/probe.c telemetry/sampler.c
  expr/iso8601.c expr/parse.c expr/quoted.c expr/script.c expr/signature.c expr/tokens.c
  expr/unquoted_date.c
  graph/build.c graph/compare.c graph/elementwise.c graph/functions.c graph/graph.c
  graph/indexing.c graph/nodes.c graph/original.c graph/scalars.c graph/sources.c graph/values.c
  graph/analytics/arguments.c graph/analytics/calls.c graph/analytics/distinct.c
  graph/analytics/keys.c graph/analytics/quantiles.c graph/analytics/reductions.c
  graph/analytics/rows.c graph/analytics/steps.c graph/analytics/top.c
  graph/kinds/categories.c graph/kinds/labels.c graph/kinds/rules.c graph/kinds/times.c
  plan/emit.c plan/plan.c plan/sinks.c
  steps/apply.cpp steps/operation.c steps/ready_made.c steps/slice.c
  vectors/cache.c vectors/catalog.c vectors/heap.c vectors/table.c labels.c
  cpu/backend.c cpu/evaluate.cpp cpu/rows.cpp
  cpu/routines/matvec.cpp cpu/routines/routines.c cpu/routines/scan.cpp cpu/routines/sort.cpp
  cpu/routines/window.cpp
  cost.c dtype.c engine.c error.c failures.c health.c inventory.c lane.c launch.c placement.c
  program.c schedule.c system.c trial.c worker.c)
# Or sqrt and comparisons would not be vectorised. Nothing reads errno or the exception flags.
set_source_files_properties(cpu/evaluate.cpp cpu/rows.cpp steps/apply.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")
target_link_libraries(gpuserve_gpu PUBLIC gpuserve_base ${CMAKE_DL_LIBS} m)

# gpuserve_hardware is all that touches CUDA. Tests link gpuserve_cuda_host to a fake runtime.
if(GPUSERVE_HAS_CUDA)
  add_library(gpuserve_cuda_host OBJECT
    cuda/backend.c cuda/check.c cuda/inventory.c cuda/properties.c cuda/run.c cuda/selftest.c
    cuda/tally_layout.c doctor/try_kernels.c)
  target_include_directories(gpuserve_cuda_host SYSTEM PUBLIC
    ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  add_library(gpuserve_hardware STATIC
    cuda/kernels.cu cuda/row_kernels.cu cuda/selftest_kernels.cu
    cuda/routines/matvec.cu cuda/routines/scan.cu cuda/routines/sort.cu cuda/routines/window.cu
    $<TARGET_OBJECTS:gpuserve_cuda_host>)
else()
  add_library(gpuserve_hardware STATIC cuda/absent.c doctor/try_kernels.c)
endif()
target_link_libraries(gpuserve_hardware PUBLIC gpuserve_gpu)
