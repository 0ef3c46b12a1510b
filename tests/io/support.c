#include "support.h"

#include <dirent.h>
#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

vw_error err;

int enter_folder(void **state)
{
    const char *parent = getenv("TMPDIR");
    char *folder;
    if (asprintf(&folder, "%s/voxwarp-io-XXXXXX", parent ? parent : P_tmpdir) < 0)
        return -1;
    *state = folder;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind;
    return walk->level > 0 ? remove(path) : 0;
}

static int remove_contents(const char *folder)
{
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int empty_folder(void)
{
    return remove_contents(".");
}

int remove_folder(void **state)
{
    const int result = chdir("/") || remove_contents(*state) || rmdir(*state);
    free(*state);
    return result;
}

int count_files(void)
{
    DIR *folder = opendir(".");
    int count = -2; /* "." and ".." */
    if (!folder)
        return count;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

void assert_says(const char *message, const char *words)
{
    if (!strstr(message, words))
        fail_msg("\"%s\" lacks \"%s\"", message, words);
}

vw_image_info oblique_info(vw_type type, int64_t nx, int64_t ny, int64_t nz)
{
    return (vw_image_info){
        .grid = {.ndim = 3,
                 .size = {nx, ny, nz},
                 .spacing = {0.5, 0.75, 2.5},
                 .origin = {-10.25, 20.5, 3},
                 .direction = {{0.36, 0.48, -0.8}, {-0.8, 0.6, 0}, {0.48, 0.64, 0.6}},
                 .unit_mm = 1},
        .type = type,
    };
}

vw_image noise_image(const vw_image_info *info)
{
    vw_image image;
    int64_t bytes;
    assert_ok(vw_image_bytes(info, &bytes, &err));
    assert_ok(vw_image_alloc(info, &image, &err));
    uint32_t state = 1;
    for (int64_t i = 0; i < bytes; i++) {
        state = state * 1664525 + 1013904223;
        ((uint8_t *)image.buffer.data)[i] = (state >> 24) & 0x9b;
    }
    return image;
}

void assert_same_grid(const vw_grid *a, const vw_grid *b, double tolerance)
{
    assert_int_equal(a->ndim, b->ndim);
    for (int i = 0; i < a->ndim; i++) {
        assert_int_equal(a->size[i], b->size[i]);
        assert_true(fabs(a->spacing[i] - b->spacing[i]) <= tolerance);
        assert_true(fabs(a->origin[i] - b->origin[i]) <= tolerance);
        for (int j = 0; j < a->ndim; j++)
            assert_true(fabs(a->direction[i][j] - b->direction[i][j]) <= tolerance);
    }
}

void assert_file_holds(const char *path, const vw_read_options *options, const vw_image *expected)
{
    vw_image image;
    int64_t bytes, expected_bytes;
    assert_ok(vw_read(path, options, &image, &err));
    assert_ok(vw_image_bytes(&image.info, &bytes, &err));
    assert_ok(vw_image_bytes(&expected->info, &expected_bytes, &err));
    assert_int_equal(image.info.type, expected->info.type);
    assert_int_equal(bytes, expected_bytes);
    if (memcmp(image.buffer.data, expected->buffer.data, (size_t)bytes) != 0)
        fail_msg("%s holds other values", path);
    vw_image_free(&image);
}

file_bytes load_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    assert_int_equal(fseek(file, 0, SEEK_END), 0);
    const size_t size = (size_t)ftell(file);
    const file_bytes bytes = {calloc(size + 1, 1), size};
    rewind(file);
    assert_int_equal(fread(bytes.data, 1, size, file), size);
    fclose(file);
    return bytes;
}

void save_file(const char *path, const void *data, size_t size)
{
    unlink(path); /* some disks flush a file that is truncated and rewritten, which is slow */
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

void save_text(const char *path, const char *text)
{
    save_file(path, text, strlen(text));
}
