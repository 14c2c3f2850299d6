add_executable(ceiling ceiling.c)
target_link_libraries(ceiling PRIVATE PkgConfig::MICROHTTPD)
