# The tests of <voxwarp/sample.h>.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_compile_options(-O0) # to optimise every form takes far longer than to run them

add_library(header_trial STATIC trial.c)
target_link_libraries(header_trial PUBLIC engine_test_support voxwarp::sample voxwarp::voxwarp)

add_executable(test_header_host test_host.c)
target_link_libraries(test_header_host PRIVATE header_trial)
add_test(NAME header_host COMMAND test_header_host)

add_executable(test_header_nvrtc test_nvrtc.c)
target_link_libraries(test_header_nvrtc PRIVATE engine_test_support voxwarp::sample voxwarp_objects)
add_test(NAME header_nvrtc COMMAND test_header_nvrtc)

find_library(OpenCL_LIBRARY NAMES OpenCL libOpenCL.so.1) # the loader alone will do
find_package(OpenCL)
if(OpenCL_FOUND)
  add_executable(test_header_opencl test_opencl.c)
  target_link_libraries(test_header_opencl PRIVATE header_trial OpenCL::OpenCL)
  target_compile_definitions(test_header_opencl PRIVATE
    INCLUDE_OPTIONS="-I${PROJECT_BINARY_DIR}/include -I${CMAKE_CURRENT_SOURCE_DIR}")
  add_test(NAME header_opencl COMMAND test_header_opencl)

  add_executable(spiral ${PROJECT_SOURCE_DIR}/examples/kernels/spiral.c)
  target_link_libraries(spiral PRIVATE voxwarp::sample voxwarp::voxwarp OpenCL::OpenCL)
  add_test(NAME header_example COMMAND spiral)
elseif(DEFINED ENV{VOXWARP_TEST_ALL})
  message(FATAL_ERROR "The tests of <voxwarp/sample.h> need OpenCL's headers and loader")
endif()
