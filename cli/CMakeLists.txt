# The voxwarp command. It sees only the public headers.

add_executable(voxwarp_cli
  main.c messages.c interrupt.c progress.c json.c
  options.c values.c arguments.c suggest.c help.c
  files.c filtering.c geometry.c interpolation.c missing.c job.c
  commands/command.c commands/ants.c commands/check.c commands/convert.c commands/devices.c
  commands/gradient.c commands/info.c commands/preview.c commands/resample.c commands/sample.c
  commands/shrink.c commands/smooth.c
  ants/field.c ants/image.c ants/input.c ants/interpolator.c ants/syntax.c
  frames/conveyor.c frames/standard.c frames/video.c
  points/space.c points/table.c
  preview/miniature.c preview/panels.c preview/picture.c preview/shading.c
  python/assistant.c python/cluster.c python/image.c python/reader.c python/writer.c)
target_include_directories(voxwarp_cli PRIVATE .)
find_package(Threads REQUIRED)
target_link_libraries(voxwarp_cli PRIVATE voxwarp::io Threads::Threads m)
set_target_properties(voxwarp_cli PROPERTIES OUTPUT_NAME voxwarp)
