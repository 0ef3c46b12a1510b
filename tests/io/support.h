/* What the tests of libvoxwarp-io share. */
#ifndef VW_TESTS_IO_SUPPORT_H
#define VW_TESTS_IO_SUPPORT_H

#include <voxwarp/io.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* A test that runs in an empty folder of its own. */
#define TEST_IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, remove_folder)
int enter_folder(void **state);
int remove_folder(void **state);
int empty_folder(void);
int count_files(void);

/* For the last argument of a call that the two macros below check. */
extern vw_error err;

#define assert_ok(call)                  \
    do {                                 \
        if ((call) != VW_OK)             \
            fail_msg("%s", err.message); \
    } while (0)

#define assert_fails(call, status, words)  \
    do {                                   \
        assert_int_equal(call, status);    \
        assert_says(err.message, (words)); \
    } while (0)

void assert_says(const char *message, const char *words);

/* An oblique, anisotropic grid in millimetres. */
vw_image_info oblique_info(vw_type type, int64_t nx, int64_t ny, int64_t nz);

/* Packed, repeatable noise that compresses a little and is never NaN. */
vw_image noise_image(const vw_image_info *info);

void assert_same_grid(const vw_grid *a, const vw_grid *b, double tolerance);
void assert_file_holds(const char *path, const vw_read_options *options, const vw_image *expected);

typedef struct file_bytes {
    char *data; /* release with free */
    size_t size;
} file_bytes;

file_bytes load_file(const char *path);
void save_file(const char *path, const void *data, size_t size);
void save_text(const char *path, const char *text);

#endif
