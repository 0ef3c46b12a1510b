# Short programs that use the public API.

foreach(example phantom rotate)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE voxwarp::io m)
endforeach()
