# libvoxwarp-io.

find_package(ZLIB REQUIRED)
set_target_properties(ZLIB::ZLIB PROPERTIES IMPORTED_GLOBAL TRUE) # for the fuzz targets
voxwarp_optional_library(ISAL libisal libisal-dev)
voxwarp_optional_library(HDF5 hdf5 libhdf5-dev)
voxwarp_optional_library(PNG libpng libpng-dev)
voxwarp_optional_library(JANSSON "jansson>=2.11" libjansson-dev)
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

# Every source file is built, except those that need a library which is absent.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
if(NOT TARGET PkgConfig::PNG)
  list(FILTER sources EXCLUDE REGEX "^formats/png/")
endif()
if(NOT TARGET PkgConfig::TIFF)
  list(FILTER sources EXCLUDE REGEX "^formats/tiff/")
endif()
if(NOT TARGET PkgConfig::JANSSON)
  list(FILTER sources EXCLUDE REGEX "^points/markups")
endif()
if(NOT TARGET PkgConfig::HDF5)
  list(FILTER sources EXCLUDE REGEX "/hdf5_")
endif()

add_library(voxwarp_io SHARED ${sources})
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
  target_link_libraries(voxwarp_io PRIVATE PkgConfig::PNG)
  target_compile_definitions(voxwarp_io PRIVATE VW_PNG_VERSION="${PNG_VERSION}")
endif()
if(TARGET PkgConfig::TIFF)
  target_link_libraries(voxwarp_io PRIVATE PkgConfig::TIFF)
  target_compile_definitions(voxwarp_io PRIVATE VW_TIFF_VERSION="${TIFF_libtiff-4_VERSION}"
    VW_EXPAT_VERSION="${TIFF_expat_VERSION}")
endif()
if(TARGET PkgConfig::JANSSON)
  target_link_libraries(voxwarp_io PRIVATE PkgConfig::JANSSON)
  target_compile_definitions(voxwarp_io PRIVATE VW_JANSSON_VERSION="${JANSSON_VERSION}")
endif()
if(TARGET PkgConfig::HDF5)
  # Only its headers: the library is loaded when a file needs it.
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
