# A fuzz target for each parser. scripts/fuzz builds them with libFuzzer; other builds get programs
# that replay files.

option(VOXWARP_FUZZ "Link the fuzz targets with libFuzzer (needs clang)" OFF)

set(targets image metadata metaimage nifti npy nrrd table transform url)
if(TARGET PkgConfig::TIFF)
  list(APPEND targets geotiff imagej ome tifffile)
endif()
if(TARGET PkgConfig::HDF5)
  list(APPEND targets hdf5_heap)
endif()

# The objects of libvoxwarp-io, so that its hidden parsers are in reach, and the little that it
# needs of libvoxwarp, so that no kernel has to be built.
set(core ${PROJECT_SOURCE_DIR}/src/core)
add_library(fuzz_harness STATIC harness.c $<TARGET_OBJECTS:voxwarp_io>
  ${core}/grid.c ${core}/image.c ${core}/threads.c ${core}/transform.c ${core}/types.c)
if(TARGET PkgConfig::TIFF)
  target_sources(fuzz_harness PRIVATE description.c)
endif()
get_target_property(io_libraries voxwarp_io LINK_LIBRARIES)
list(REMOVE_ITEM io_libraries voxwarp)
target_link_libraries(fuzz_harness PUBLIC ${io_libraries})
if(VOXWARP_FUZZ) # else the objects would wait for libvoxwarp
  set_target_properties(voxwarp_io PROPERTIES LINK_LIBRARIES "${io_libraries}")
endif()
target_compile_definitions(fuzz_harness PRIVATE VW_VERSION="${PROJECT_VERSION}")

foreach(name ${targets})
  add_executable(fuzz_${name} ${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_harness)
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  if(VOXWARP_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE replay.c)
  endif()
endforeach()
