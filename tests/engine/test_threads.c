/* Thread counts, callers on many threads, and fork. A hang here is caught by the test's time limit.
 */
#include "support.h"

#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static vw_image input, expected;
static vw_plan *plan;

static int make_job(void **state)
{
    (void)state;
    input = noise_volume(70, 60, 50, 1);
    expected = noise_volume(70, 60, 50, 1);
    plan = plan_turn(&input, VW_CUBIC, VW_MIRROR);
    const vw_run_options run = {sizeof run, "cpu", .threads = 1};
    return vw_plan_run(plan, &input.buffer, &expected.buffer, &run, NULL);
}

static int free_job(void **state)
{
    (void)state;
    vw_plan_free(plan);
    vw_image_free(&input);
    vw_image_free(&expected);
    return 0;
}

static bool gives_the_same(const char *device, int threads, double tolerance, vw_error *err)
{
    vw_image output;
    if (vw_image_alloc(&input.info, &output, err) != VW_OK)
        return false;
    const vw_run_options run = {sizeof run, device, .threads = threads};
    const bool same = vw_plan_run(plan, &input.buffer, &output.buffer, &run, err) == VW_OK &&
                      largest_difference(&output, &expected) <= tolerance;
    vw_image_free(&output);
    return same;
}

static void no_result_depends_on_the_thread_count(void **state)
{
    (void)state;
    for (int threads = 2; threads < 40; threads += threads + 1)
        assert_true(gives_the_same("cpu", threads, 0, &error));
}

static void *run_repeatedly(void *device)
{
    const double tolerance = strcmp(device, "cpu") == 0 ? 0 : 1e-5;
    for (int i = 0; i < 5; i++)
        if (!gives_the_same(device, 3, tolerance, NULL))
            return NULL;
    return device;
}

static void assert_callers_can_share(char *device)
{
    enum { CALLERS = 4 };
    pthread_t callers[CALLERS];
    void *results[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        assert_int_equal(pthread_create(&callers[i], NULL, run_repeatedly, device), 0);
    for (int i = 0; i < CALLERS; i++)
        pthread_join(callers[i], &results[i]);
    for (int i = 0; i < CALLERS; i++)
        assert_non_null(results[i]);
}

static void callers_can_share_a_plan_and_the_pool(void **state)
{
    (void)state;
    assert_callers_can_share("cpu");
}

static void assert_holds_in_child(bool (*test)(const char *), const char *device)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(test(device) ? 0 : 1);
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static bool still_works(const char *device)
{
    return gives_the_same(device, 4, 0, NULL);
}

static bool blames_the_fork(const char *device)
{
    return !gives_the_same(device, 4, 1, &error) && strstr(error.message, "forked");
}

static void the_pool_survives_a_fork(void **state)
{
    (void)state;
    assert_true(still_works("cpu"));
    assert_holds_in_child(still_works, "cpu");
}

static void gpus_serve_many_callers_but_no_forked_child(void **state)
{
    (void)state;
    int found = 0;
    vw_device_info device = {.struct_size = sizeof device};
    for (int i = 1; vw_device_describe(i, &device); i++) {
        if (*device.absent)
            continue;
        found++;
        assert_callers_can_share(device.id);
        vw_device_release_memory();
        assert_true(gives_the_same(device.id, 1, 1e-5, &error));
        assert_holds_in_child(blames_the_fork, device.id);
        assert_holds_in_child(still_works, "auto");
    }
    if (!found)
        skip();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_result_depends_on_the_thread_count),
        cmocka_unit_test(callers_can_share_a_plan_and_the_pool),
        cmocka_unit_test(the_pool_survives_a_fork),
        cmocka_unit_test(gpus_serve_many_callers_but_no_forked_child),
    };
    return cmocka_run_group_tests(tests, make_job, free_job);
}
