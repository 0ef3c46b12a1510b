/* Text headers in their less usual forms, and the warnings for what a format cannot hold. */
#include "support.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NRRD "NRRD0005\ntype: uint8\nencoding: raw\n"

/* Reads a file and compares its packed values. */
static vw_image_info read_text(const char *text, const void *values, size_t bytes)
{
    save_text("file", text);
    vw_image image;
    int64_t image_bytes;
    assert_ok(vw_read("file", NULL, &image, &err));
    assert_ok(vw_image_bytes(&image.info, &image_bytes, &err));
    assert_int_equal(image_bytes, bytes);
    assert_memory_equal(image.buffer.data, values, bytes);
    vw_image_free(&image);
    return image.info;
}

static void nrrd_as_editors_save_it(void **state)
{
    (void)state;
    save_text("d\xc3\xa9j\xc3\xa0 vu.raw", "a line\n..abcd");
    const vw_image_info info = read_text(
        "\xef\xbb\xbfNRRD0004\r\n# note: none\r\nTYPE:  Unsigned Char\r\nDimension:2\r\n"
        "sizes: 2\t2 \r\nsizes:=9 9\r\na:b:=c\r\nencoding: RAW\r\nspacedimension: 2\r\n"
        "space directions: ( 0, 2 )  (-3,0)\r\nspace origin: (1.5, -2e1)\r\nlineskip: 1\r\n"
        "byte skip: 2\r\ndatafile: d\xc3\xa9j\xc3\xa0 vu.raw",
        "abcd", 4);
    assert_same_grid(&info.grid, &(vw_grid){2, {2, 2}, {2, 3}, {1.5, -20}, {{0, -1}, {1, 0}}, 0},
                     0);
}

static void nrrd_axes_in_any_order(void **state)
{
    (void)state;
    const vw_image_info info = read_text(
        NRRD "dimension: 3\nsizes: 2 2 2\nkinds: time domain vector\nspacings: 250 -2 nan\n"
             "units: \"ms\" \"microns\" \"\"\naxis mins: nan 10 nan\n\nabcdefgh",
        "aecgbfdh", 8);
    assert_same_grid(&info.grid, &(vw_grid){1, {2}, {2}, {9}, {{-1}}, 0}, 0);
    assert_true(info.frames == 2 && info.components == 2);
    assert_true(info.time_step == 0.25 && info.grid.unit_mm == 1e-3);
}

static void nrrd_slice_in_space_becomes_a_volume(void **state)
{
    (void)state;
    const vw_image_info info =
        read_text(NRRD "dimension: 2\nsizes: 2 2\nspace: LAS\nspace directions: (0,2,0) (0,0,3)\n"
                       "space origin: (1,2,3)\nspace units: \"mm\" \"mm\" \"cm\"\n\nabcd",
                  "abcd", 4);
    const vw_grid expected = {
        3, {2, 2, 1}, {2, 30, 1}, {1, -2, 30}, {{0, 0, -1}, {-1, 0, 0}, {0, 1, 0}}, 1};
    assert_same_grid(&info.grid, &expected, 0);
}

static void text_voxels_are_exact(void **state)
{
    (void)state;
    const int64_t integers[] = {INT64_MIN, 9007199254740993, INT64_MAX};
    read_text("NRRD0001\ntype: long long\nencoding: txt\ndimension: 1\nsizes: 3\n\n"
              "-9223372036854775808,\n9007199254740993 9223372036854775807 the end",
              integers, sizeof integers);
    const float floats[] = {0.1f, -INFINITY};
    read_text("NDims = 1\nDimSize = 2\nBinaryData = False\nElementType = MET_FLOAT\n"
              "ElementDataFile = LOCAL\n0.1 -inf\n",
              floats, sizeof floats);
}

static void metaimage_synonyms_and_byte_order(void **state)
{
    (void)state;
    save_text("data", "junk\1\2\3\4");
    const uint16_t values[] = {0x0102, 0x0304};
    const vw_image_info info =
        read_text("Comment = a = b\r\n\r\nndims=2\r\nDimSize = 2 1\r\nElementSize = 2 "
                  "-3\r\nPosition = 4 5\r\n"
                  "Orientation = 0 1 -1 0\r\nElementByteOrderMSB = true\r\nHeaderSize = -1\r\n"
                  "ElementType = MET_USHORT\r\nElementDataFile = data",
                  values, sizeof values);
    assert_same_grid(&info.grid, &(vw_grid){2, {2, 1}, {2, 3}, {4, 5}, {{0, 1}, {1, 0}}, 0}, 0);
}

static void a_decimal_comma_changes_nothing(void **state)
{
    (void)state;
    if (!setlocale(LC_NUMERIC, "comma") && !setlocale(LC_NUMERIC, "de_DE.UTF-8"))
        skip();
    const vw_image_info info = oblique_info(VW_UINT8, 2, 2, 2);
    vw_image image = noise_image(&info), back;
    assert_ok(vw_write("a.mha", &image, NULL, &err));
    assert_ok(vw_read("a.mha", NULL, &back, &err));
    assert_string_equal(localeconv()->decimal_point, ",");
    setlocale(LC_NUMERIC, "C");
    assert_same_grid(&back.info.grid, &info.grid, 0);
    const file_bytes file = load_file("a.mha");
    assert_says(file.data, "ElementSpacing = 0.5 0.75 2.5\n");
    free(file.data);
    vw_image_free(&image);
    vw_image_free(&back);
}

static void remember(void *last, const char *message)
{
    snprintf(last, sizeof err.message, "%s", message);
}

/* The last warning on writing such an image, or "". */
static const char *warning_for(const char *path, const vw_image_info *info)
{
    static char last[sizeof err.message];
    last[0] = '\0';
    vw_image image = noise_image(info);
    const vw_write_options options = {sizeof options, .warn = remember, .warn_context = last};
    assert_ok(vw_write(path, &image, &options, &err));
    vw_image_free(&image);
    return last;
}

static vw_grid grid_in(const char *path)
{
    vw_reader *reader;
    assert_ok(vw_reader_open(path, NULL, &reader, &err));
    const vw_grid grid = vw_reader_info(reader)->grid;
    vw_reader_close(reader);
    return grid;
}

static void lost_geometry_draws_a_warning(void **state)
{
    (void)state;
    vw_image_info info = oblique_info(VW_UINT8, 2, 2, 2);
    assert_string_equal(warning_for("a.nii", &info), "");
    assert_says(warning_for("a.npy", &info), "a.npy: npy cannot hold the spacing");
    assert_says(warning_for("a.raw", &info), "cannot hold the spacing");
    info.grid.origin[0] = 1e7 + 0.4;
    assert_says(warning_for("a.nii", &info), "rounds the origin");
    info.grid = vw_grid_of_size(3, info.grid.size);
    assert_string_equal(warning_for("a.npy", &info), "");
    info.grid.size[0] = 40000;
    assert_says(warning_for("a.nii", &info), "NIfTI-2");
    assert_int_equal(grid_in("a.nii").size[0], 40000);
}

static void shear_survives(void **state)
{
    (void)state;
    vw_image_info info = {vw_grid_of_size(3, (int64_t[]){2, 2, 2}), .type = VW_UINT8};
    info.grid.direction[1][2] = 0.6;
    info.grid.direction[2][2] = 0.8;
    assert_string_equal(warning_for("a.nrrd", &info), "");
    assert_string_equal(warning_for("a.mha", &info), "");
    assert_says(warning_for("a.nii", &info), "sheared");
    const vw_grid grids[] = {grid_in("a.nrrd"), grid_in("a.mha"), grid_in("a.nii")};
    for (size_t i = 0; i < COUNT(grids); i++)
        assert_same_grid(&grids[i], &info.grid, 1e-7);
}

static void lengths_survive_in_any_unit(void **state)
{
    (void)state;
    static const char *const paths[] = {"a.nii", "a.nrrd", "a.mha"};
    static const double units_mm[] = {1e-6, 1e-3, 10, 25.4, 1e3};
    for (size_t u = 0; u < COUNT(units_mm); u++) {
        vw_image_info info = oblique_info(VW_UINT8, 2, 2, 2);
        info.grid.unit_mm = units_mm[u];
        for (size_t i = 0; i < COUNT(paths); i++) {
            assert_string_equal(warning_for(paths[i], &info), "");
            vw_grid grid = grid_in(paths[i]);
            for (int a = 0; a < 3; a++) {
                grid.spacing[a] *= grid.unit_mm / units_mm[u];
                grid.origin[a] *= grid.unit_mm / units_mm[u];
            }
            assert_same_grid(&grid, &info.grid, 2e-6);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_FOLDER(nrrd_as_editors_save_it),
        TEST_IN_FOLDER(nrrd_axes_in_any_order),
        TEST_IN_FOLDER(nrrd_slice_in_space_becomes_a_volume),
        TEST_IN_FOLDER(text_voxels_are_exact),
        TEST_IN_FOLDER(metaimage_synonyms_and_byte_order),
        TEST_IN_FOLDER(a_decimal_comma_changes_nothing),
        TEST_IN_FOLDER(lost_geometry_draws_a_warning),
        TEST_IN_FOLDER(shear_survives),
        TEST_IN_FOLDER(lengths_survive_in_any_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
