if(VOXWARP_IO)
  add_subdirectory(io)
endif()
