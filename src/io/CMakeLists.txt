# libvoxwarp-io.

find_package(ZLIB REQUIRED)
voxwarp_optional_library(ISAL libisal libisal-dev)

add_library(voxwarp_io SHARED
  reader.c writer.c format.c metadata.c storage.c values.c
  stream.c inflate.c ascii.c output.c deflate.c staged_file.c
  fields.c path.c text.c units.c
  formats/foreign.c formats/metaimage.c formats/nifti.c formats/nifti_geometry.c
  formats/nifti_header.c formats/npy.c formats/nrrd.c formats/nrrd_axes.c formats/raw.c)
add_library(voxwarp::io ALIAS voxwarp_io)
target_link_libraries(voxwarp_io PUBLIC voxwarp PRIVATE voxwarp_support ZLIB::ZLIB)
if(TARGET PkgConfig::ISAL)
  target_link_libraries(voxwarp_io PRIVATE PkgConfig::ISAL)
  target_compile_definitions(voxwarp_io PRIVATE VW_ISAL_VERSION="${ISAL_VERSION}")
endif()
# The pool's threads outlive a dlclose, so their code must too.
target_link_options(voxwarp_io PRIVATE LINKER:-z,nodelete)
set_target_properties(voxwarp_io PROPERTIES
  OUTPUT_NAME voxwarp-io EXPORT_NAME io VERSION ${PROJECT_VERSION} SOVERSION 0)
