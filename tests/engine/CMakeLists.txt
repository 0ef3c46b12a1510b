# The C tests of libvoxwarp. They link its objects, so that they can reach inside it.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(engine_test_support STATIC support.c)
target_link_libraries(engine_test_support PUBLIC voxwarp_internal PkgConfig::CMOCKA)

foreach(subject compare cuda_variants disk_cache plans streams threads transforms)
  add_executable(test_${subject} test_${subject}.c)
  target_link_libraries(test_${subject} PRIVATE engine_test_support voxwarp_objects)
  add_test(NAME ${subject} COMMAND test_${subject})
  set_tests_properties(${subject} PROPERTIES TIMEOUT 600
    ENVIRONMENT VOXWARP_CACHE=${PROJECT_BINARY_DIR}/kernel-cache)
endforeach()

foreach(tool check_device print_kernel_macros)
  add_executable(${tool} ${tool}.c)
  target_link_libraries(${tool} PRIVATE voxwarp_objects)
endforeach()
