# `cmake --install`: the libraries, their headers, the command, and what finds them.

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/voxwarp)
install(TARGETS voxwarp voxwarp_sample EXPORT voxwarp)
install(FILES include/voxwarp/voxwarp.h include/voxwarp/batch.h include/voxwarp/fields.h
  include/voxwarp/threads.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/voxwarp)
install(TARGETS voxwarp_itk EXPORT voxwarp)
install(DIRECTORY itk/voxwarp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
set(pc_libraries -lvoxwarp)
if(VOXWARP_IO)
  install(TARGETS voxwarp_io EXPORT voxwarp)
  install(TARGETS voxwarp_cli)
  install(FILES include/voxwarp/io.h include/voxwarp/diffusion.h include/voxwarp/elastix.h
    DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/voxwarp)
  set(pc_libraries "-lvoxwarp-io -lvoxwarp")
endif()
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})

install(EXPORT voxwarp NAMESPACE voxwarp:: FILE voxwarpConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(voxwarpConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/voxwarpConfigVersion.cmake DESTINATION ${package_dir})

# Paths start from the file itself, so that `--prefix` and moving the tree both work.
file(RELATIVE_PATH pc_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/voxwarp.pc.in voxwarp.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/voxwarp.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
