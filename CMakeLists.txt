cmake_minimum_required(VERSION 3.18)
project(voxwarp VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Image resampling on SIMD CPUs, CUDA and OpenCL, with ITK's results")

option(VOXWARP_IO "Build libvoxwarp-io, the command and the examples (needs zlib)" ON)
option(VOXWARP_TESTS "Build the C tests (needs cmocka)" OFF)
option(VOXWARP_WERROR "Treat warnings as errors" OFF)
set(VOXWARP_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/OptionalLibrary.cmake)

add_subdirectory(src)
if(VOXWARP_IO)
  add_subdirectory(src/io)
  add_subdirectory(cli)
  add_subdirectory(examples)
endif()
if(VOXWARP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/Install.cmake)
