find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# As in conftest.py: keep out of the user's kernel cache, and have PoCL compile quickly.
set(test_environment VOXWARP_CACHE=${PROJECT_BINARY_DIR}/kernel-cache
  POCL_WORK_GROUP_SPECIALIZATION=0 POCL_WORK_GROUP_METHOD=loops)
# Seconds. With an empty cache, on a slow core that it shares, gpu_programs takes over 600.
set(hung_after 1800)

add_subdirectory(engine)
add_subdirectory(header)
if(VOXWARP_IO)
  add_subdirectory(faults)
  add_subdirectory(io)
  add_subdirectory(fuzz)
  add_subdirectory(surface)
endif()
