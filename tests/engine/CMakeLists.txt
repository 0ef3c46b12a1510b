# The C tests of libvoxwarp. They link its objects, so that they can reach inside it.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(engine_test_support STATIC support.c need_nvrtc.c)
target_link_libraries(engine_test_support PUBLIC voxwarp_internal PkgConfig::CMOCKA)

foreach(subject batches capture cgroups compare cuda_variants defaults disk_cache gpu_programs plans
    slow_gpus streamed_jobs streams threads transforms)
  add_executable(test_${subject} test_${subject}.c)
  target_link_libraries(test_${subject} PRIVATE engine_test_support voxwarp_objects)
  add_test(NAME ${subject} COMMAND test_${subject})
  set_tests_properties(${subject} PROPERTIES TIMEOUT ${hung_after} ENVIRONMENT "${test_environment}")
endforeach()
set_tests_properties(cuda_variants gpu_programs streamed_jobs PROPERTIES LABELS slow)
foreach(test test_capture test_slow_gpus)
  target_sources(${test} PRIVATE stand_in.c)
  target_link_options(${test} PRIVATE LINKER:--wrap=vw_cuda_driver)
endforeach()
target_link_options(test_gpu_programs PRIVATE LINKER:--wrap=vw_gpu_kernel)
foreach(test test_cuda_variants test_gpu_programs)
  target_sources(${test} PRIVATE batch_variants.c)
  target_link_options(${test} PRIVATE LINKER:--wrap=vw_list_on_gpu)
endforeach()
target_link_options(test_streamed_jobs PRIVATE LINKER:--wrap=vw_plan_run_part,--wrap=vw_run_whole)

foreach(tool check_kernel test_cpu_kernels print_kernel_macros)
  add_executable(${tool} ${tool}.c)
  target_link_libraries(${tool} PRIVATE voxwarp_objects)
endforeach()

foreach(simd scalar avx2 avx512 neon)
  add_test(NAME cpu_kernels_${simd} COMMAND test_cpu_kernels)
  set_tests_properties(cpu_kernels_${simd} PROPERTIES
    ENVIRONMENT VOXWARP_SIMD=${simd} SKIP_RETURN_CODE 77)
endforeach()
add_test(NAME one_kernel COMMAND check_kernel gather cpu)
