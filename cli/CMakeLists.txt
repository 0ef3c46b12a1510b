# The voxwarp command. It sees only the public headers.

# Its objects also go into the Python package, with extension.c in the place of main.c.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(main|extension)\\.c$")
add_library(voxwarp_program OBJECT ${sources})
target_include_directories(voxwarp_program PUBLIC .)
find_package(Threads REQUIRED)
target_link_libraries(voxwarp_program PUBLIC voxwarp::io Threads::Threads m)

add_executable(voxwarp_cli main.c)
target_link_libraries(voxwarp_cli PRIVATE voxwarp_program)
set_target_properties(voxwarp_cli PROPERTIES OUTPUT_NAME voxwarp)

# The command prints its own man page and completions, so it must be able to run here.
if(NOT CMAKE_CROSSCOMPILING AND NOT SKBUILD)
  function(install_printed name folder)
    add_custom_command(OUTPUT ${name} COMMAND voxwarp_cli ${ARGN} > ${name} DEPENDS voxwarp_cli)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${folder})
  endfunction()
  install_printed(voxwarp.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
  install_printed(voxwarp.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completion bash)
  install_printed(_voxwarp ${CMAKE_INSTALL_DATADIR}/zsh/site-functions completion zsh)
  install_printed(voxwarp.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d completion fish)
  add_custom_target(voxwarp_shell_files ALL DEPENDS voxwarp.1 voxwarp.bash _voxwarp voxwarp.fish)
endif()
