# The filter for ITK. It is only headers, so neither ITK nor a C++ compiler is needed here.

add_library(voxwarp_itk INTERFACE)
add_library(voxwarp::itk ALIAS voxwarp_itk)
set_target_properties(voxwarp_itk PROPERTIES EXPORT_NAME itk)
target_include_directories(voxwarp_itk INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_compile_features(voxwarp_itk INTERFACE cxx_std_14)
target_link_libraries(voxwarp_itk INTERFACE voxwarp)
