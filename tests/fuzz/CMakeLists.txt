foreach(target expression headers json manifest npy)
  add_executable(fuzz_${target} ${target}.c)
  target_link_libraries(fuzz_${target} PRIVATE gpuserve_server gpuserve_hardware PkgConfig::JANSSON
    PkgConfig::DEFLATE)
  target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
endforeach()

# Only the importer's rules for cells, which need no Arrow. tests/importer damages whole files.
add_executable(fuzz_cells cells.cpp ${PROJECT_SOURCE_DIR}/importer/cells.cpp)
set_target_properties(fuzz_cells PROPERTIES CXX_STANDARD 20)
target_link_options(fuzz_cells PRIVATE -fsanitize=fuzzer)
