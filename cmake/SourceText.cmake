# expand(path result): the text of ROOT/path, with the headers under ROOT that it includes put in
# place. Each appears once, as its include guard would have it; the list `seen` keeps track.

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

# quote(text result): the text as C string literals, a line in each.

function(quote text result)
  foreach(special "\\" "\"" "?")
    string(REPLACE "${special}" "\\${special}" text "${text}")
  endforeach()
  string(REPLACE "\n" "\\n\"\n    \"" text "${text}")
  set(${result} "\"${text}\"" PARENT_SCOPE)
endfunction()
