file(GLOB kernels CONFIGURE_DEPENDS */*.c)

# Compiles the CPU's kernels for one instruction set, in both precisions.
function(voxwarp_add_kernels isa)
  foreach(precision single double)
    set(target voxwarp_${isa}_${precision})
    add_library(${target} OBJECT table.c ${kernels})
    target_compile_definitions(${target} PRIVATE
      VW_VARIANT=${isa}_${precision} VW_REAL_IS_DOUBLE=$<STREQUAL:${precision},double>)
    # Only inlined functions pass vectors by value, so their ABI does not matter.
    target_compile_options(${target} PRIVATE ${${isa}_flags} -Wno-psabi)
    target_link_libraries(${target} PRIVATE voxwarp_internal)
    target_sources(voxwarp_objects INTERFACE $<TARGET_OBJECTS:${target}>)
  endforeach()
endfunction()

set(avx2_flags -mavx2 -mfma)
set(avx512_flags -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)
set(neon_flags -DVW_USE_NEON)

set(isas scalar)
if(VOXWARP_ISAS)
  string(REPLACE " " ";" isas "${VOXWARP_ISAS}")
elseif(VOXWARP_WIDE_SIMD AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND isas avx2 avx512)
elseif(VOXWARP_WIDE_SIMD AND CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND isas neon)
endif()
foreach(isa ${isas})
  voxwarp_add_kernels(${isa})
  string(APPEND built "ISA(${isa})")
endforeach()
set_source_files_properties(../isa.c TARGET_DIRECTORY voxwarp_objects
  PROPERTIES COMPILE_DEFINITIONS VW_BUILT_ISAS=${built})
