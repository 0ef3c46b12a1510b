# The Python package. A wheel holds the libraries too; a plain build lays the package
# out in the build folder, where PYTHONPATH can find it.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

set(package_folder ${PROJECT_BINARY_DIR}/python/voxwarp)
add_library(voxwarp_native MODULE
  native/batch.c native/call.c native/convert.c native/fields.c native/files.c native/grids.c
  native/job.c native/module.c native/options.c native/parts.c native/points.c
  native/transforms.c native/turning.c native/unlocked.c native/values.c)
target_link_libraries(voxwarp_native PRIVATE voxwarp::io)
add_library(voxwarp_command MODULE ../cli/extension.c)
target_link_libraries(voxwarp_command PRIVATE voxwarp_program)
foreach(name native command)
  target_include_directories(voxwarp_${name} SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
  set_target_properties(voxwarp_${name} PROPERTIES
    OUTPUT_NAME _${name} PREFIX "" SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package_folder})
endforeach()

if(SKBUILD)
  # A wheel cannot hold the symbolic links that versioned libraries come with.
  set_property(TARGET voxwarp voxwarp_io PROPERTY VERSION)
  set_property(TARGET voxwarp voxwarp_io PROPERTY SOVERSION)
  install(TARGETS voxwarp_native voxwarp_command voxwarp voxwarp_io DESTINATION voxwarp)
else()
  file(GLOB modules CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/voxwarp
    voxwarp/*.py voxwarp/_[a-z]* voxwarp/monai voxwarp/torch)
  file(MAKE_DIRECTORY ${package_folder})
  foreach(module ${modules})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/voxwarp/${module} ${package_folder}/${module} SYMBOLIC)
  endforeach()
endif()
