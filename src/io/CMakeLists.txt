# libvoxwarp-io.

find_package(ZLIB REQUIRED)
set_target_properties(ZLIB::ZLIB PROPERTIES IMPORTED_GLOBAL TRUE) # for the fuzz targets
voxwarp_optional_library(ISAL libisal libisal-dev)
voxwarp_optional_library(HDF5 hdf5 libhdf5-dev)
voxwarp_optional_library(PNG libpng libpng-dev)
# libtiff 4.5 is the first that can be kept from printing. The other two parse descriptions.
voxwarp_optional_library(TIFF "libtiff-4>=4.5;expat>=2.4;jansson>=2.11"
  "libtiff-dev, libexpat1-dev and libjansson-dev")

# Debian's libbz2 is unknown to pkg-config.
set(VOXWARP_BZIP2 AUTO CACHE STRING "Use libbz2: AUTO, ON or OFF")
if(VOXWARP_BZIP2)
  find_package(BZip2 QUIET)
  if(NOT BZIP2_FOUND AND NOT VOXWARP_BZIP2 STREQUAL "AUTO")
    message(FATAL_ERROR "VOXWARP_BZIP2 is on, but libbz2 is missing: install libbz2-dev")
  endif()
endif()

add_library(voxwarp_io SHARED
  reader.c reader_boxes.c reader_look.c backlog.c chunk_cache.c
  writer.c format.c metadata.c storage.c values.c
  stream.c inflate.c ascii.c output.c deflate.c staged_file.c
  access.c outlet.c detach.c overwrite.c pair_lock.c switchover.c
  bzip2.c hex.c utf16.c zero_runs.c encoding.c data_files.c file_pattern.c file_series.c
  notes.c pairs.c formats/metaimage_notes.c formats/nifti_notes.c formats/nrrd_notes.c
  formats/nifti_forms.c formats/nrrd_print.c dicom_tags.c vector_unit.c
  alpha.c geo_keys.c nodata.c palette.c value_kind.c
  fields.c file_stamp.c path.c url.c text.c units.c
  formats/foreign.c formats/metaimage.c formats/nifti.c formats/nifti_geometry.c
  formats/nifti_header.c formats/npy.c formats/nrrd.c formats/nrrd_axes.c formats/raw.c
  dicom_magic.c external.c listing.c pictures/slice_names.c pictures/encoder.c pictures/folder.c pictures/pictures.c
  points/layout.c points/read.c points/sheet.c points/space.c points/write.c
  transforms/chain.c transforms/entries.c transforms/field_image.c transforms/foreign.c
  transforms/frames.c transforms/hdf5.c transforms/itk_text.c transforms/linear.c
  transforms/matlab.c transforms/read.c transforms/write.c)
add_library(voxwarp::io ALIAS voxwarp_io)
target_link_libraries(voxwarp_io PUBLIC voxwarp PRIVATE voxwarp_support ZLIB::ZLIB)
if(TARGET PkgConfig::ISAL)
  target_link_libraries(voxwarp_io PRIVATE PkgConfig::ISAL)
  target_compile_definitions(voxwarp_io PRIVATE VW_ISAL_VERSION="${ISAL_VERSION}")
endif()
if(TARGET BZip2::BZip2)
  set_target_properties(BZip2::BZip2 PROPERTIES IMPORTED_GLOBAL TRUE)
  target_link_libraries(voxwarp_io PRIVATE BZip2::BZip2)
  target_compile_definitions(voxwarp_io PRIVATE VW_BZIP2_VERSION="${BZIP2_VERSION_STRING}")
endif()
if(TARGET PkgConfig::PNG)
  target_sources(voxwarp_io PRIVATE pictures/png_read.c pictures/png_write.c)
  target_link_libraries(voxwarp_io PRIVATE PkgConfig::PNG)
  target_compile_definitions(voxwarp_io PRIVATE VW_PNG_VERSION="${PNG_VERSION}")
endif()
if(TARGET PkgConfig::TIFF)
  target_sources(voxwarp_io PRIVATE
    pictures/calibration.c pictures/imagej.c pictures/imagej_channels.c pictures/ome.c
    pictures/ome_geometry.c pictures/stack.c pictures/tifffile.c pictures/xml.c
    pictures/tiff_dialect.c pictures/tiff_values.c
    pictures/tiff_file.c pictures/tiff_page.c pictures/tiff_read.c pictures/tiff_write.c)
  target_sources(voxwarp_io PRIVATE
    pictures/tiff_plan.c pictures/tiff_mark.c pictures/tiff_mask.c pictures/ome_write.c pictures/xml_text.c
    pictures/geotiff_tags.c pictures/geotiff_read.c pictures/geotiff_write.c
    pictures/gdal_xml.c pictures/gdal_sidecars.c)
  target_link_libraries(voxwarp_io PRIVATE PkgConfig::TIFF)
  target_compile_definitions(voxwarp_io PRIVATE VW_TIFF_VERSION="${TIFF_libtiff-4_VERSION}"
    VW_EXPAT_VERSION="${TIFF_expat_VERSION}" VW_JANSSON_VERSION="${TIFF_jansson_VERSION}")
endif()
if(TARGET PkgConfig::HDF5)
  # Only its headers: the library is loaded when a file needs it.
  target_sources(voxwarp_io PRIVATE transforms/hdf5_heap.c transforms/hdf5_library.c)
  target_include_directories(voxwarp_io SYSTEM PRIVATE ${HDF5_INCLUDE_DIRS})
  get_target_property(hdf5_libraries PkgConfig::HDF5 INTERFACE_LINK_LIBRARIES)
  list(GET hdf5_libraries 0 hdf5_path)
  target_compile_definitions(voxwarp_io PRIVATE
    VW_HDF5_VERSION="${HDF5_VERSION}" VW_HDF5_PATH="${hdf5_path}")
endif()
# The pool's threads outlive a dlclose, so their code must too.
target_link_options(voxwarp_io PRIVATE LINKER:-z,nodelete)
set_target_properties(voxwarp_io PROPERTIES
  OUTPUT_NAME voxwarp-io EXPORT_NAME io VERSION ${PROJECT_VERSION} SOVERSION 0)
