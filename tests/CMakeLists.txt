find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_subdirectory(engine)
add_subdirectory(header)
if(VOXWARP_IO)
  add_subdirectory(io)
endif()
