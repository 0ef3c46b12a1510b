/* NVIDIA's run-time compiler. It needs no GPU. */
#ifndef VW_GPU_COMPILE_NVRTC_H
#define VW_GPU_COMPILE_NVRTC_H

#include "gpu/drivers/driver.h"

/* Loads the newest NVRTC that compiles for a compute capability, and whose code a driver for that
 * major version of CUDA runs. Gives its own version, as in 1300 for 13.0. No compilation may be
 * under way. */
vw_status vw_nvrtc_load(int cuda_major, int capability, int *version, vw_error *err);

/* Compiles for a compute capability, as in 90 for 9.0. For a card that is newer than the compiler
 * the result is PTX, which the driver finishes. */
vw_status vw_nvrtc_compile(const char *source, int capability, vw_binary *binary, vw_error *err);

#endif
