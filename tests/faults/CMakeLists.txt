# The tests of what happens when memory, threads or disk space run out (see shortage.h), and of races.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Gives the linker's options for all that a file declares as WRAPPED.
function(wraps_of file result)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(STRINGS ${file} lines REGEX "^WRAPPED")
  string(REGEX MATCHALL "\\([A-Za-z0-9_]+" names "${lines}")
  string(REPLACE "(" "LINKER:--wrap=" options "${names}")
  set(${result} ${options} PARENT_SCOPE)
endfunction()
wraps_of(memory.c memory_wraps)
wraps_of(disk.c disk_wraps)
set(driver_wraps LINKER:--wrap=vw_cuda_driver LINKER:--wrap=vw_opencl_driver)

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
get_target_property(io_libraries voxwarp_io LINK_LIBRARIES)
list(REMOVE_ITEM io_libraries voxwarp)
add_library(starved SHARED shortage.c memory.c disk.c drivers.c small_jobs.c
  $<TARGET_OBJECTS:voxwarp_io>)
target_link_libraries(starved PUBLIC voxwarp_internal PRIVATE voxwarp_objects ${io_libraries})
target_link_options(starved PRIVATE ${memory_wraps} ${disk_wraps} ${driver_wraps})

get_target_property(command_libraries voxwarp_program LINK_LIBRARIES)
list(REMOVE_ITEM command_libraries voxwarp::io)
add_executable(starved_command $<TARGET_OBJECTS:voxwarp_cli> $<TARGET_OBJECTS:voxwarp_program>)
target_link_libraries(starved_command PRIVATE starved ${command_libraries})
target_link_options(starved_command PRIVATE ${memory_wraps})

add_executable(test_starved_jobs test_jobs.c sweep.c)
target_link_libraries(test_starved_jobs PRIVATE starved engine_test_support)
add_executable(test_starved_files test_files.c sweep.c ../io/support.c)
target_link_libraries(test_starved_files PRIVATE starved PkgConfig::CMOCKA)

# It calls functions that libstarved hides, so it links the objects itself.
add_executable(test_starved_nvrtc test_nvrtc.c sweep.c shortage.c memory.c drivers.c)
target_link_libraries(test_starved_nvrtc PRIVATE engine_test_support voxwarp_objects ZLIB::ZLIB)
target_link_options(test_starved_nvrtc PRIVATE ${memory_wraps} ${driver_wraps})

add_executable(test_callers test_callers.c)
target_link_libraries(test_callers PRIVATE io_test_support Threads::Threads)

# PoCL's LLVM replaces a thread's signal stack, which ASan then fails to unmap. A large quarantine
# makes each fork slow.
list(APPEND test_environment ASAN_OPTIONS=use_sigaltstack=0:quarantine_size_mb=16)
foreach(subject starved_jobs starved_files starved_nvrtc callers)
  add_test(NAME ${subject} COMMAND test_${subject})
  set_tests_properties(${subject} PROPERTIES TIMEOUT ${hung_after} ENVIRONMENT "${test_environment}")
endforeach()
