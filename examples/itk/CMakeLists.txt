# A project of its own, which uses an installed voxwarp as yours would.

cmake_minimum_required(VERSION 3.18)
project(voxwarp_itk_example C CXX)

find_package(ITK REQUIRED COMPONENTS ITKDisplacementField ITKImageFeature ITKImageGrid)
include(${ITK_USE_FILE})
find_package(voxwarp REQUIRED)

add_executable(turn turn.cpp)
target_link_libraries(turn PRIVATE voxwarp::itk ${ITK_LIBRARIES})

add_executable(gradient gradient.cpp)
target_link_libraries(gradient PRIVATE voxwarp::voxwarp ${ITK_LIBRARIES})
