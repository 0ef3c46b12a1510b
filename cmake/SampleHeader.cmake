# A script that writes two files to FOLDER: sample.h, which joins ROOT/header and the maths that it
# uses into one file, and sample_text.h, which holds that file as a string.

cmake_minimum_required(VERSION 3.18)
include(${CMAKE_CURRENT_LIST_DIR}/SourceText.cmake)

file(READ ${ROOT}/../include/voxwarp/voxwarp.h library)
set(enums "")
foreach(name vw_interp vw_boundary)
  string(REGEX MATCH "typedef enum ${name} {[^}]*} ${name};\n" enum "${library}")
  string(APPEND enums "${enum}\n")
endforeach()

set(seen math/dialect.h) # header/dialect.h takes its place
expand(header/dialect.h dialect)
expand(header/interface.h interface)
expand(header/entries.h implementation)

# The library's names and the interface's are public. All the others get `_impl_`, which keeps them
# out of the user's way, and free to change.
string(REGEX MATCHALL "(vw|VW)_[A-Za-z0-9_]+" public "${library}")
string(REGEX MATCHALL "vw_sample_[a-z0-9_]*[123]d|vw_texture_[123]d" by_axes "${interface}")
list(APPEND public ${by_axes} vw_mask vw_rgba vw_voxels vw_voxels_packed)
list(REMOVE_DUPLICATES public)
foreach(part dialect interface implementation)
  string(REPLACE "vw_" "vw_impl_" text "${${part}}")
  string(REPLACE "VW_" "VW_IMPL_" text "${text}")
  foreach(name ${public})
    string(REPLACE "vw_" "vw_impl_" hidden ${name})
    string(REPLACE "VW_" "VW_IMPL_" hidden ${hidden})
    string(REGEX REPLACE "${hidden}([^A-Za-z0-9_])" "${name}\\1" text "${text}")
  endforeach()
  set(${part} "${text}")
endforeach()

file(READ ${ROOT}/header/sample.h.in header)
string(CONFIGURE "${header}" header @ONLY)
file(WRITE ${FOLDER}/sample.h "${header}")

quote("${header}" quoted)
file(WRITE ${FOLDER}/sample_text.h "\
/* The text of <voxwarp/sample.h>, for programs that compile their kernels with OpenCL or NVRTC. */
#ifndef VOXWARP_SAMPLE_TEXT_H
#define VOXWARP_SAMPLE_TEXT_H

static const char vw_sample_text[] =
    ${quoted};

#endif
")
