# libvoxwarp.

find_package(Threads REQUIRED)

# What a target needs to include the internal headers.
add_library(voxwarp_internal INTERFACE)
target_include_directories(voxwarp_internal INTERFACE ${PROJECT_SOURCE_DIR}/include .)
target_link_libraries(voxwarp_internal INTERFACE Threads::Threads m ${CMAKE_DL_LIBS})

# Helpers without public symbols. libvoxwarp-io links its own hidden copy.
add_library(voxwarp_support STATIC
  core/affine.c core/error.c core/pool.c core/runs.c core/scratch_file.c core/slices.c
  core/system.c core/view.c)
target_link_libraries(voxwarp_support PUBLIC voxwarp_internal)

# The GPU kernels go into the library as text, and are compiled when a job first needs them.
file(GLOB kernel_files CONFIGURE_DEPENDS gpu/kernels/*/* math/*.h math/*/*.h)
add_custom_command(OUTPUT kernel_sources.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_CURRENT_SOURCE_DIR} -DOUTPUT=kernel_sources.c
          -P ${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake
  DEPENDS ${kernel_files} ${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake)

file(GLOB sources CONFIGURE_DEPENDS check/*.c ops/*.c run/*.c cpu/*.c gpu/*.c gpu/*/*.c
  reference/*.c plan/*.c plan/*/*.c ops/*/*.c check/*/*.c)
add_library(voxwarp_objects OBJECT ${sources} kernel_sources.c
  core/grid.c core/image.c core/threads.c core/transform.c core/types.c)
target_compile_definitions(voxwarp_objects PRIVATE VW_VERSION="${PROJECT_VERSION}")
target_link_libraries(voxwarp_objects PUBLIC voxwarp_support)
add_subdirectory(cpu/kernels)

add_library(voxwarp SHARED)
add_library(voxwarp::voxwarp ALIAS voxwarp)
target_link_libraries(voxwarp PRIVATE voxwarp_objects)
target_include_directories(voxwarp PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# The pool's threads outlive a dlclose, so their code must too.
target_link_options(voxwarp PRIVATE LINKER:-z,nodelete)
set_target_properties(voxwarp PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
