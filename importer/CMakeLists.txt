# gpuserve-import, if Arrow and libzip are there. The daemon is built either way.
set(GPUSERVE_ARROW "" CACHE PATH "A folder from scripts/fetch-arrow, or OFF for no importer")
set(GPUSERVE_IMPORTER "" CACHE FILEPATH "A gpuserve-import to link to, in place of building one")

set(program ${PROJECT_BINARY_DIR}/gpuserve-import)
if(GPUSERVE_TESTS)
  # The daemon over the fake runtime looks for it beside itself too.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  file(CREATE_LINK ${program} ${PROJECT_BINARY_DIR}/tests/gpuserve-import SYMBOLIC)
endif()
if(GPUSERVE_IMPORTER)
  file(CREATE_LINK ${GPUSERVE_IMPORTER} ${program} SYMBOLIC)
  return()
elseif(IS_SYMLINK ${program})
  file(REMOVE ${program})
endif()

pkg_check_modules(LIBZIP QUIET IMPORTED_TARGET libzip)
if(GPUSERVE_ARROW STREQUAL "")
  pkg_check_modules(ARROW QUIET IMPORTED_TARGET arrow>=27 arrow-csv arrow-json parquet)
endif()
if(NOT LIBZIP_FOUND OR NOT (GPUSERVE_ARROW OR (GPUSERVE_ARROW STREQUAL "" AND ARROW_FOUND)))
  if(NOT GPUSERVE_ARROW STREQUAL OFF)
    message(NOTICE "Apache Arrow 27 or libzip was not found: this build cannot read or write the "
                   "files of tables. scripts/serve fetches both.")
  endif()
  file(REMOVE ${program})
  return()
endif()

# The daemon's own files give both programs the same dtypes, .npy headers and numbers in JSON.
add_library(importer_shared OBJECT ../api/formats/json/charconv.cpp ../api/formats/json/float_text.c
  ../api/formats/npy_header.c ../api/tables/huge_pages.c ../config/machine.c ../gpu/dtype.c)
add_executable(gpuserve-import all.cpp)
set_target_properties(gpuserve-import PROPERTIES CXX_STANDARD 20
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(gpuserve-import PRIVATE "$<$<CONFIG:Release>:-O2>")
target_link_libraries(gpuserve-import PRIVATE importer_shared PkgConfig::JANSSON PkgConfig::LIBZIP
  Threads::Threads m)

include(GNUInstallDirs)
install(TARGETS gpuserve-import)
if(GPUSERVE_ARROW)
  file(GLOB libraries ${GPUSERVE_ARROW}/libarrow.so.* ${GPUSERVE_ARROW}/libparquet.so.*)
  target_include_directories(gpuserve-import SYSTEM PRIVATE ${GPUSERVE_ARROW}/include)
  target_link_libraries(gpuserve-import PRIVATE ${libraries})
  file(RELATIVE_PATH to_prefix ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_PREFIX})
  set_target_properties(gpuserve-import PROPERTIES INSTALL_RPATH $ORIGIN/${to_prefix}lib/gpuserve)
  install(FILES ${libraries} DESTINATION lib/gpuserve)
  install(FILES ${GPUSERVE_ARROW}/LICENSE.txt ${GPUSERVE_ARROW}/NOTICE.txt
          DESTINATION ${CMAKE_INSTALL_DOCDIR}/arrow)
else()
  target_link_libraries(gpuserve-import PRIVATE PkgConfig::ARROW)
  set_target_properties(gpuserve-import PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
