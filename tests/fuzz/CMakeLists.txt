# A fuzz target for each parser. scripts/fuzz builds them with libFuzzer; other builds get programs
# that replay files.

option(VOXWARP_FUZZ "Link the fuzz targets with libFuzzer (needs clang)" OFF)

set(targets image metadata metaimage mgh nifti npy nrrd table transform url)
if(TARGET PkgConfig::TIFF)
  list(APPEND targets geotiff imagej ome tifffile)
endif()
if(TARGET PkgConfig::HDF5)
  list(APPEND targets hdf5_heap)
endif()

# The objects of libvoxwarp-io, so that its hidden parsers are in reach.
add_library(fuzz_harness STATIC harness.c $<TARGET_OBJECTS:voxwarp_io>)
if(TARGET PkgConfig::TIFF)
  target_sources(fuzz_harness PRIVATE description.c)
endif()
get_target_property(io_libraries voxwarp_io LINK_LIBRARIES)
target_link_libraries(fuzz_harness PUBLIC ${io_libraries})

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
