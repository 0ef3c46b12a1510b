# Built and run by bench/itk_filter.py, against an installed voxwarp.

cmake_minimum_required(VERSION 3.18)
project(voxwarp_itk_benchmark C CXX)

find_package(ITK REQUIRED COMPONENTS ITKDisplacementField ITKImageGrid)
include(${ITK_USE_FILE})
find_package(voxwarp REQUIRED)

add_executable(time_filters time_filters.cpp)
target_link_libraries(time_filters PRIVATE voxwarp::itk ${ITK_LIBRARIES})
