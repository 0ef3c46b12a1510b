/* What the engine's tests share. */
#ifndef VW_TESTS_ENGINE_SUPPORT_H
#define VW_TESTS_ENGINE_SUPPORT_H

/* cmocka.h needs these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <voxwarp/voxwarp.h>

/* Pass it to every call. */
extern vw_error error;

#define assert_ok(call)                    \
    do {                                   \
        if ((call) != VW_OK)               \
            stop_test(__FILE__, __LINE__); \
    } while (0)

/* The call fails with that status, and its message holds those words. */
#define assert_refused(call, status, words) check_refusal(call, status, words, __FILE__, __LINE__)

_Noreturn void stop_test(const char *file, int line);
void check_refusal(vw_status found, vw_status expected, const char *words, const char *file,
                   int line);

enum { NEWEST_CUDA = 20, HOPPER = 90 };

/* Loads an NVRTC as vw_nvrtc_load does, and gives its version. If there is none it skips the test,
 * or fails it if $VOXWARP_TEST_ALL is set. */
int need_nvrtc(int cuda_major, int capability);

/* A float32 volume of seeded noise from 0 to 1. Release it with vw_image_free. */
vw_image noise_volume(int64_t x, int64_t y, int64_t z, int64_t frames);

/* A plan that turns the image about all three axes, onto its own grid. */
vw_plan *plan_turn(const vw_image *input, vw_interp interp, vw_boundary boundary);

/* Between two packed float32 images of one size. Infinite if either has a NaN. */
double largest_difference(const vw_image *a, const vw_image *b);

#endif
