# Sets GPUSERVE_HAS_CUDA. The search runs at every configure, so a toolkit installed later is found.
set(GPUSERVE_HAS_CUDA OFF)
if(GPUSERVE_CUDA AND NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(CMAKE_CUDA_COMPILER nvcc PATHS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda
               PATH_SUFFIXES bin)
endif()

if(NOT GPUSERVE_CUDA)
  message(STATUS "GPUSERVE_CUDA is off: building the CPU back end alone")
elseif(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  message(NOTICE "No CUDA toolkit (nvcc) was found: building the CPU back end alone. "
                 "With an NVIDIA driver, scripts/serve fetches a compiler.")
else()
  # OFF leaves the list to nvcc, which knows its own architectures better than an older CMake.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND "$ENV{CUDAARCHS}" STREQUAL "")
    set(CMAKE_CUDA_ARCHITECTURES OFF CACHE STRING "OFF for every major architecture")
  endif()
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  enable_language(CUDA)
  # CMake cuts the first list's paths at a space, and then misses the runtime. The second is whole.
  list(APPEND CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES ${CMAKE_CUDA_HOST_IMPLICIT_LINK_DIRECTORIES})
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
    message(NOTICE "CUDA ${CMAKE_CUDA_COMPILER_VERSION} is too old (12 or later is needed): "
                   "building the CPU back end alone")
  else()
    set(GPUSERVE_HAS_CUDA ON)
  endif()
endif()
