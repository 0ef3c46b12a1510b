# A script that writes OUTPUT: a C file holding the text of each GPU kernel named in KERNELS, with
# the headers under ROOT that it includes put in place.

cmake_minimum_required(VERSION 3.18)

# Each header appears once, as its include guard would have it.
function(expand path result)
  file(READ ${ROOT}/${path} text)
  string(REGEX MATCHALL "#include \"[^\"]+\"" includes "${text}")
  foreach(include ${includes})
    string(REGEX REPLACE "#include \"([^\"]+)\"" "\\1" header "${include}")
    set(inner "")
    if(NOT header IN_LIST seen)
      list(APPEND seen ${header})
      expand(${header} inner)
    endif()
    string(REPLACE "${include}" "${inner}" text "${text}")
  endforeach()
  set(seen ${seen} PARENT_SCOPE)
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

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
