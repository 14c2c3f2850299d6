pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

add_executable(unit_tests
  float_check.cpp unit/main.c unit/access_test.c unit/json_job_test.c unit/machine_test.c
  unit/json_survey_test.c unit/media_test.c unit/number_test.c unit/plan_test.c unit/pool_test.c
  unit/catalog_test.c unit/schedule_test.c unit/settings_test.c
  unit/task_runner_test.c unit/worker_test.c)
target_link_libraries(unit_tests PRIVATE gpuserve_server gpuserve_hardware PkgConfig::CHECK
  PkgConfig::JANSSON m)

add_executable(every_float every_float.c float_check.cpp)
target_link_libraries(every_float PRIVATE gpuserve_api m)

# A sanitizer would take its lock for an order among the daemon's threads, and miss races.
add_library(disk_faults MODULE fakes/disk_faults.c)
target_compile_options(disk_faults PRIVATE -fno-sanitize=all)
target_link_options(disk_faults PRIVATE -fno-sanitize=all)
target_link_libraries(disk_faults PRIVATE ${CMAKE_DL_LIBS})

if(GPUSERVE_HAS_CUDA)
  # The whole daemon, down to its CUDA calls, over a runtime that needs no GPU.
  add_executable(gpuserve_fake_cuda ${PROJECT_SOURCE_DIR}/server/main.c
    fakes/cuda_devices.c fakes/cuda_faults.c fakes/cuda_jobs.c fakes/cuda_kernel.c
    fakes/cuda_pool.c fakes/cuda_selftest.c)
  target_link_libraries(gpuserve_fake_cuda PRIVATE gpuserve_cuda_host gpuserve_server)
  file(CREATE_LINK ../gpuserve-import ${CMAKE_CURRENT_BINARY_DIR}/gpuserve-import SYMBOLIC)
  add_library(fake_nvml MODULE fakes/nvml.c)
  add_library(fake_old_nvml MODULE fakes/nvml.c)
  target_compile_definitions(fake_old_nvml PRIVATE OLD_DRIVER)
  add_library(fake_library MODULE fakes/library.c)
endif()

if(NVTX_INCLUDE_DIR)
  add_library(nvtx_recorder MODULE fakes/nvtx_recorder.c)
  target_include_directories(nvtx_recorder SYSTEM PRIVATE ${NVTX_INCLUDE_DIR})
endif()
