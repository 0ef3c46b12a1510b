# The C tests of libvoxwarp. They link its objects, so that they can reach inside it.

add_library(engine_test_support STATIC support.c)
target_link_libraries(engine_test_support PUBLIC voxwarp_internal PkgConfig::CMOCKA)

foreach(subject cuda_variants)
  add_executable(test_${subject} test_${subject}.c)
  target_link_libraries(test_${subject} PRIVATE engine_test_support voxwarp_objects)
  set_target_properties(test_${subject} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${subject} COMMAND test_${subject})
endforeach()
