# A caller that was compiled against the first release. The pytest files beside it pin the rest.

add_executable(test_old_caller test_old_caller.c)
target_link_libraries(test_old_caller PRIVATE voxwarp::io PkgConfig::CMOCKA)
set_target_properties(test_old_caller PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME old_caller COMMAND test_old_caller)
set_tests_properties(old_caller PROPERTIES ENVIRONMENT "${test_environment}")
