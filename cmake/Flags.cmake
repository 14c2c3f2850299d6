include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE GPUSERVE_VERSION="${PROJECT_VERSION}")

set(host_flags -Wall -Wextra -Wshadow -Wvla -ffp-contract=off)
if(GPUSERVE_WERROR)
  list(APPEND host_flags -Werror)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:SHELL:-Werror all-warnings>")
endif()
if(GPUSERVE_SANITIZE)
  list(APPEND host_flags -fsanitize=${GPUSERVE_SANITIZE} -fno-sanitize-recover=all
       -fno-omit-frame-pointer -g -O1 -UNDEBUG)
  add_link_options(-fsanitize=${GPUSERVE_SANITIZE})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${host_flags}>"
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")

add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-fmad=false;--threads=0>")
if(NOT CMAKE_CUDA_ARCHITECTURES)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-arch=all-major;-Wno-deprecated-gpu-targets>")
endif()
