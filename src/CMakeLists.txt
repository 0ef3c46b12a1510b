# libvoxwarp.

find_package(Threads REQUIRED)

# What a target needs to include the internal headers.
add_library(voxwarp_internal INTERFACE)
target_include_directories(voxwarp_internal INTERFACE ${PROJECT_SOURCE_DIR}/include .)
target_link_libraries(voxwarp_internal INTERFACE Threads::Threads m ${CMAKE_DL_LIBS})

# Helpers without public symbols. libvoxwarp-io links its own hidden copy.
add_library(voxwarp_support STATIC
  core/affine.c core/copy.c core/error.c core/pool.c core/runs.c core/scratch_file.c core/slices.c
  core/system.c core/view.c)
target_link_libraries(voxwarp_support PUBLIC voxwarp_internal)

# The GPU kernels go into the library as text, and are compiled when a job first needs them.
file(GLOB kernel_files CONFIGURE_DEPENDS gpu/kernels/* math/*)
list(TRANSFORM kernel_files REPLACE ".*/" "" OUTPUT_VARIABLE kernel_names)
list(FILTER kernel_names INCLUDE REGEX "\\.cl$")
list(TRANSFORM kernel_names REPLACE "\\.cl$" "")
list(JOIN kernel_names , kernel_names)
add_custom_command(OUTPUT kernel_sources.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_CURRENT_SOURCE_DIR} -DOUTPUT=kernel_sources.c
          -DKERNELS=${kernel_names}
          -P ${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake
  DEPENDS ${kernel_files} ${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake)

add_library(voxwarp_objects OBJECT
  core/grid.c core/grid_derive.c core/image.c core/transform.c
  plan/builder.c plan/encoded.c plan/filters.c plan/interpolators.c plan/kernels.c plan/mapping.c plan/names.c plan/need.c plan/operations.c plan/plan.c plan/prepare.c
  plan/sampling.c plan/sides.c plan/stages.c plan/tile.c plan/warps.c
  reference/encoded.c reference/filters.c reference/position.c reference/prefilter.c
  reference/reference.c reference/taps.c
  cpu/cpu.c cpu/isa.c cpu/range.c
  gpu/cuda.c gpu/describe.c gpu/disk_cache.c gpu/gpu.c gpu/kernel_cache.c gpu/launch.c
  gpu/launch_filters.c gpu/nvrtc.c gpu/opencl.c gpu/registry.c gpu/shapes.c gpu/staging.c
  gpu/textures.c gpu/transfer.c gpu/unfold.c gpu/unfold_filters.c gpu/variant.c gpu/workspace.c
  kernel_sources.c
  run/bins.c run/bounds.c run/buffers.c run/choose.c run/cost.c run/devices.c run/ends.c
  run/halve.c run/kept.c run/parts.c run/room.c run/route.c run/run.c run/saturation.c
  run/stream.c run/supply.c run/survey.c run/tiles.c
  ops/axes.c ops/chain.c ops/classify.c ops/coefficients.c ops/defaults.c ops/describe.c
  ops/evidence.c ops/filter.c ops/labels.c
  ops/map_points.c ops/missing.c ops/range.c ops/rectilinear.c ops/resample.c ops/sample.c
  ops/sampler.c ops/user_checks.c
  check/chain.c check/check.c check/compare.c check/description.c check/filters.c
  check/grids.c check/job.c check/layout.c check/mirror.c check/trial.c)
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
