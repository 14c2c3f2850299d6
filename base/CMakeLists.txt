add_library(gpuserve_base STATIC
  arena.c duration.c file.c log_output.c mailbox.c spares.c task_runner.c thread.c trace.c)
target_link_libraries(gpuserve_base PUBLIC Threads::Threads)

if(GPUSERVE_HAS_CUDA)
  find_path(NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
endif()
if(NVTX_INCLUDE_DIR)
  target_include_directories(gpuserve_base SYSTEM PRIVATE ${NVTX_INCLUDE_DIR})
  target_compile_definitions(gpuserve_base PRIVATE GPUSERVE_NVTX)
  target_link_libraries(gpuserve_base PRIVATE ${CMAKE_DL_LIBS})
endif()
