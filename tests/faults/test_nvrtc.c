/* A lack of memory while a CUDA kernel is compiled, which takes no GPU. */
#include "../engine/support.h"
#include "gpu/compile/nvrtc.h"
#include "sweep.h"

#include <stdlib.h>

static vw_status compile(void *context, vw_error *err)
{
    (void)context;
    vw_binary binary = {0};
    const vw_status status = vw_nvrtc_compile("__global__ void idle() {}", HOPPER, &binary, err);
    free(binary.data);
    return status;
}

static void a_kernel_that_does_not_fit_is_a_lack_of_memory(void **state)
{
    (void)state;
    need_nvrtc(NEWEST_CUDA, HOPPER);
    assert_true(run_sweep(&(sweep){"a compilation", .of = MEMORY, .attempt = compile}) > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_that_does_not_fit_is_a_lack_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
