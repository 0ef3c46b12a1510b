# The voxwarp command. It sees only the public headers.

# Its objects also go into the Python package, with extension.c in the place of main.c.
add_library(voxwarp_program OBJECT
  program.c parser.c arguments.c options.c values.c suggest.c help.c
  messages.c progress.c interrupt.c json.c
  defaults.c geometry.c interpolation.c missing.c memory_budget.c
  files.c destination.c standard_streams.c read_ahead.c job.c file_job.c frame_pipeline.c
  commands/command.c commands/ants.c commands/check.c commands/completion.c commands/convert.c
  commands/devices.c commands/filters.c commands/info.c commands/manual.c commands/preview.c
  commands/resample.c commands/sample.c
  ants/input.c ants/interpolator.c ants/outputs.c ants/syntax.c
  points/space.c points/table.c
  preview/panels.c preview/shading.c preview/thumbnail.c)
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
