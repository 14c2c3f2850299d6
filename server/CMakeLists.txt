add_library(gpuserve_server STATIC
  backend.c commands.c healthcheck.c log.c restart.c serve.c signals.c systemd.c
  http/access.c http/connections.c http/deadlines.c http/dispatcher.c http/head.c
  http/head_size.c http/kept_response.c http/library_errors.c http/loop.c http/request.c
  http/response.c
  socket/address.c socket/linger.c socket/listener.c)
target_link_libraries(gpuserve_server PUBLIC gpuserve_api gpuserve_config
                      PRIVATE PkgConfig::MICROHTTPD)
