# libvoxwarp.

find_package(Threads REQUIRED)

# What a target needs to include the internal headers.
add_library(voxwarp_internal INTERFACE)
target_include_directories(voxwarp_internal INTERFACE ${PROJECT_SOURCE_DIR}/include .)
target_link_libraries(voxwarp_internal INTERFACE Threads::Threads m ${CMAKE_DL_LIBS})

# Helpers without public symbols. libvoxwarp-io links its own hidden copy.
add_library(voxwarp_support STATIC
  core/affine.c core/error.c core/pool.c core/system.c core/view.c)
target_link_libraries(voxwarp_support PUBLIC voxwarp_internal)

add_library(voxwarp_objects OBJECT
  core/grid.c core/grid_derive.c core/image.c core/transform.c)
target_compile_definitions(voxwarp_objects PRIVATE VW_VERSION="${PROJECT_VERSION}")
target_link_libraries(voxwarp_objects PUBLIC voxwarp_support)

add_library(voxwarp SHARED)
add_library(voxwarp::voxwarp ALIAS voxwarp)
target_link_libraries(voxwarp PRIVATE voxwarp_objects)
target_include_directories(voxwarp PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# The pool's threads outlive a dlclose, so their code must too.
target_link_options(voxwarp PRIVATE LINKER:-z,nodelete)
set_target_properties(voxwarp PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
