# Compares the filter with ITK's. A project of its own, on an installed voxwarp: see `.ci/run itk`.

cmake_minimum_required(VERSION 3.18)
project(voxwarp_itk_tests C CXX)

set(CMAKE_CXX_STANDARD 14)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON) # so that warnings in voxwarp's headers show
add_compile_options(-Wall -Wextra -Wshadow -Werror)

find_package(ITK REQUIRED COMPONENTS ITKDisplacementField ITKImageGrid)
find_package(voxwarp REQUIRED)
include_directories(SYSTEM ${ITK_INCLUDE_DIRS})

# Compiled as two files, because each must instantiate ITK's filter anew.
add_executable(compare_filters interpolators.cpp pipeline.cpp transforms.cpp pixels.cpp main.cpp)
set_target_properties(compare_filters PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 3)
target_link_libraries(compare_filters PRIVATE voxwarp::itk ${ITK_LIBRARIES})

add_subdirectory(../../examples/itk example)
