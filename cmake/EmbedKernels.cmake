# A script that writes OUTPUT: a C file holding the text of each GPU kernel under ROOT, with the
# headers that it includes put in place.

cmake_minimum_required(VERSION 3.18)

include(${CMAKE_CURRENT_LIST_DIR}/SourceText.cmake)

file(GLOB programs RELATIVE ${ROOT} ${ROOT}/gpu/kernels/*/*.cl)
set(code "/* Made by EmbedKernels.cmake. */\n")
foreach(program ${programs})
  get_filename_component(kernel ${program} NAME_WE)
  set(seen "")
  expand(${program} text)
  quote("${text}" quoted)
  string(APPEND code "const char vw_${kernel}_source[] =\n    ${quoted};\n")
endforeach()
file(WRITE ${OUTPUT} "${code}")
