# A script that writes OUTPUT: a C file holding the text of each GPU kernel named in KERNELS, with
# the headers under ROOT that it includes put in place.

cmake_minimum_required(VERSION 3.18)

include(${CMAKE_CURRENT_LIST_DIR}/ExpandIncludes.cmake)

string(REPLACE "," ";" KERNELS ${KERNELS})
set(code "/* Made by EmbedKernels.cmake. */\n")
foreach(kernel ${KERNELS})
  set(seen "")
  expand(gpu/kernels/${kernel}.cl text)
  string(HEX "${text}" bytes)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND code "const char vw_${kernel}_source[] = {${bytes}0};\n")
endforeach()
file(WRITE ${OUTPUT} "${code}")
