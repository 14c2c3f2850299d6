# What cmake --install puts in place, and the .deb that cpack makes of it.
include(GNUInstallDirs)
set(package ${PROJECT_SOURCE_DIR}/deploy/package)

add_custom_command(OUTPUT gpuserve.1.gz
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:gpuserve> -DVERSION=${PROJECT_VERSION}
          -DTEMPLATE=${package}/gpuserve.1.in -P ${CMAKE_CURRENT_LIST_DIR}/ManPage.cmake
  COMMAND gzip -9nf gpuserve.1
  DEPENDS gpuserve ${package}/gpuserve.1.in ${CMAKE_CURRENT_LIST_DIR}/ManPage.cmake
  VERBATIM)
add_custom_target(man_page ALL DEPENDS gpuserve.1.gz)

install(TARGETS gpuserve)
install(FILES ${PROJECT_BINARY_DIR}/gpuserve.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES deploy/systemd/gpuserve.service deploy/systemd/gpuserve.socket
        DESTINATION lib/systemd/system)
# Where systemd does not look, so that it is off until someone copies it.
install(FILES deploy/systemd/keep-data.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/gpuserve)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY deploy/kubernetes deploy/kubernetes-keep-data
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/deploy PATTERN check EXCLUDE)
install(FILES deploy/haproxy.cfg DESTINATION ${CMAKE_INSTALL_DOCDIR}/deploy)
install(FILES README.md LICENSE TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES config/gpuserve.example.ini DESTINATION ${CMAKE_INSTALL_DOCDIR}/config)

# Only the package writes to /etc, since only dpkg keeps a user's changes there.
install(FILES config/gpuserve.example.ini DESTINATION /etc/gpuserve RENAME gpuserve.ini
        COMPONENT settings EXCLUDE_FROM_ALL)
install(FILES ${package}/default DESTINATION /etc/default RENAME gpuserve
        COMPONENT settings EXCLUDE_FROM_ALL)
# Folders take the packager's umask, and the service's user must be able to enter them.
install(CODE [[execute_process(COMMAND chmod -R a+rX "$ENV{DESTDIR}")]]
        COMPONENT settings EXCLUDE_FROM_ALL)
set(CPACK_INSTALL_CMAKE_PROJECTS
    ${PROJECT_BINARY_DIR} gpuserve ALL / ${PROJECT_BINARY_DIR} gpuserve settings /)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The gpuserve authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "NVIDIA GPUs over HTTP")
set(CPACK_PACKAGE_DESCRIPTION
"A small daemon that says what a machine's GPUs are, how they are doing and
why CUDA is broken when it is, and that runs vector jobs on them. It needs
the NVIDIA driver, but no CUDA toolkit. With no GPU, jobs run on the CPU.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The library declares an older version than the calls here need.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libmicrohttpd12 (>= 0.9.75)")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
    ${package}/conffiles ${package}/postinst ${package}/prerm ${package}/postrm)
include(CPack)
