# <voxwarp/sample.h>: interpolation in the user's own kernels. The files here are its parts, and
# compile only once they are joined.

set(folder ${PROJECT_BINARY_DIR}/include/voxwarp)
set(headers ${folder}/sample.h ${folder}/sample_text.h)
set(script ${PROJECT_SOURCE_DIR}/cmake/SampleHeader.cmake)
file(GLOB parts CONFIGURE_DEPENDS *.h *.in ../math/*.h)
add_custom_command(OUTPUT ${headers}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/src -DFOLDER=${folder} -P ${script}
  DEPENDS ${parts} ${script} ${PROJECT_SOURCE_DIR}/cmake/SourceText.cmake
          ${PROJECT_SOURCE_DIR}/include/voxwarp/voxwarp.h)
add_custom_target(voxwarp_sample_header DEPENDS ${headers})

add_library(voxwarp_sample INTERFACE)
add_library(voxwarp::sample ALIAS voxwarp_sample)
set_target_properties(voxwarp_sample PROPERTIES EXPORT_NAME sample)
target_include_directories(voxwarp_sample INTERFACE
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(voxwarp_sample INTERFACE m)
add_dependencies(voxwarp_sample voxwarp_sample_header)
add_dependencies(voxwarp voxwarp_sample_header) # whatever installs the library installs these too

if(SKBUILD)
  install(FILES ${folder}/sample.h DESTINATION voxwarp/include/voxwarp)
else()
  install(FILES ${headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/voxwarp)
endif()
