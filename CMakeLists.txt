cmake_minimum_required(VERSION 3.18)
project(gpuserve VERSION 0.1.0 LANGUAGES C CXX)

option(GPUSERVE_CUDA "Build the CUDA back end if the toolkit is installed" ON)
option(GPUSERVE_TESTS "Build the tests, which need Check" OFF)
option(GPUSERVE_WERROR "Treat warnings as errors" OFF)
set(GPUSERVE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Cuda.cmake)
include(cmake/Embed.cmake)
include(cmake/Flags.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.75)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)

add_subdirectory(config)
add_subdirectory(gpu)
add_subdirectory(api)
add_subdirectory(server)

add_executable(gpuserve server/main.c)
target_link_libraries(gpuserve PRIVATE gpuserve_server gpuserve_hardware)

add_subdirectory(bench EXCLUDE_FROM_ALL)
add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)
if(GPUSERVE_TESTS)
  add_subdirectory(tests)
endif()
