/* Transforms in text and in MATLAB's format: how they may be spelt, and what damage does. */
#include "support.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIGNATURE "#Insight Transform File V1.0\n"
#define TYPE "Transform: AffineTransform_double_2_2\n"
#define PARAMETERS "Parameters: 2 0.5 0 3 10 -20\n"
#define FIXED "FixedParameters: 1 4\n"
#define AFFINE TYPE PARAMETERS FIXED
#define COMPOSITE "Transform: CompositeTransform_double_2_2\n"
#define FIELD "Transform: DisplacementFieldTransform_float_2_2\nParameters: 1 2 3 4\n"
#define GRID "FixedParameters: 2 1 0 0 1 1 1 0 0 1\n"
#define SPLINE(order)                                                                \
    "Transform: BSplineTransform_double_2_2" order "\nParameters: 1 2 3 4 5 6 7 8\n" \
    "FixedParameters: 2 2 0 0 1 1 1 0 0 1\n"

/* The offset is the translation + centre - M * centre. */
static const double affine_rows[] = {2, 0.5, 7, 0, 3, -28};

static vw_transform *read_affine(const char *path)
{
    vw_transform *transform;
    double rows[12];
    assert_ok(vw_transform_read(path, NULL, &transform, &err));
    assert_int_equal(vw_transform_ndim(transform), 2);
    assert_true(vw_transform_matrix(transform, rows));
    assert_memory_equal(rows, affine_rows, sizeof affine_rows);
    return transform;
}

static vw_status try_bytes(const void *data, size_t size)
{
    save_file("bad", data, size);
    vw_transform *transform;
    const vw_status status = vw_transform_read("bad", NULL, &transform, &err);
    if (status != VW_OK) {
        assert_int_equal(status, VW_EFORMAT);
        assert_null(transform);
        assert_memory_equal(err.message, "bad: ", 5);
    }
    vw_transform_free(transform);
    return status;
}

static void spelling_changes_nothing(void **state)
{
    (void)state;
    static const char *const texts[] = {
        SIGNATURE AFFINE,
        AFFINE,
        "\xef\xbb\xbf" SIGNATURE AFFINE,
        "\n# by hand\n\n" TYPE "\n" FIXED "  # rows first\n" PARAMETERS "\n\n",
        SIGNATURE COMPOSITE AFFINE,
        SIGNATURE TYPE PARAMETERS "FixedParameters: 1 4",
        "Transform: AffineTransform_float_2_2\r\nParameters: 2 .5 0 3 10 -20\r\n" FIXED,
        "Transform: AffineTransform_double_2_2\rParameters: 2 .5 0 3 10 -20\r" FIXED,
        "# INSIGHT TRANSFORM FILE\nTRANSFORM: AFFINETRANSFORM_DOUBLE_2_2\n" PARAMETERS FIXED,
        "transform: affinetransform_double_2_2\n" PARAMETERS "fixed parameters: 1 4\n",
        " Transform :\tAffineTransform_double_2_2 \nParameters:+2\t5E-1  0 3. 1e1 -20 # mm\n" FIXED,
    };
    for (size_t i = 0; i < COUNT(texts); i++) {
        save_text("a.MAT", texts[i]);
        vw_transform_free(read_affine("a.MAT"));
    }
}

static void mistakes_are_named_with_their_line(void **state)
{
    (void)state;
    static const struct {
        const char *text, *words;
    } files[] = {
        {"", "empty"},
        {SIGNATURE, "holds no transform"},
        {SIGNATURE TYPE PARAMETERS, "line 2: the AffineTransform lacks its FixedParameters"},
        {TYPE FIXED, "line 1: this 2D AffineTransform needs 6 Parameters, but has 0"},
        {TYPE "Parameters: 1 0 0 1 0 0 0\n" FIXED, "needs 6 Parameters, but has 7"},
        {TYPE PARAMETERS "FixedParameters: 1 2 3\n", "needs 2 FixedParameters, but has 3"},
        {TYPE "Parameters: 1 0 0 1 nan 0\n" FIXED, "number 5 of the AffineTransform's Parameters"},
        {TYPE PARAMETERS "FixedParameters: 0 1e999\n", "FixedParameters is not finite"},
        {TYPE "Parameters: 1e300 0 0 1 0 0\nFixedParameters: 1e300 0", "matrix is not finite"},
        {TYPE "Parameters: 1 2 2 4 0 0\n" FIXED, "singular"},
        {"#\r\n#\r\n" TYPE "Parameters: 1 0,5\n", "line 4: \"0,5\" is not a number"},
        {TYPE "Parameters: 1 0 0\n1 0 0\n", "line 3 has \"1\" where"},
        {SIGNATURE PARAMETERS, "line 2: \"Parameters:\" comes before any"},
        {AFFINE PARAMETERS, "line 4: \"Parameters:\" comes twice"},
        {"Transform: Affine\n", "\"Affine\" is no type of ITK transform"},
        {"Transform: AffineTransform_double_4_4\n", "maps 4D to 4D"},
        {"Transform: Rigid3DPerspectiveTransform_double_3_2\n", "maps 3D to 2D"},
        {"Transform: Euler3DTransform_double_2_2\n", "the 2D Euler3DTransform is a class"},
        {AFFINE AFFINE, "list of 2 transforms, not one; to give each frame its own, use `frame_"},
        {SPLINE("_1") AFFINE, "list of 2"},
        {COMPOSITE COMPOSITE AFFINE, "line 2: a CompositeTransform must be the file's first"},
        {COMPOSITE "Transform: IdentityTransform_double_3_3", "is 3D, but the first"},
        {SPLINE("_0"), "order is 0"},
        {SPLINE(""), "order 3 needs 4 control points along x, not 2"},
        {FIELD, "needs 10 FixedParameters, but has 0"},
        {FIELD "FixedParameters: 3 1 0 0 1 1 1 0 0 1", "needs 6 Parameters, but has 4"},
        {FIELD "FixedParameters: 2 0.5 0 0 1 1 1 0 0 1", "size along y is 0.5"},
        {FIELD "FixedParameters: 1e30 1 0 0 1 1 1 0 0 1", "size along x is 1e+30"},
        {FIELD "FixedParameters: 2e9 2e9 0 0 1 1 1 0 0 1", "grid is damaged"},
        {FIELD "FixedParameters: 2 1 0 0 1 0 1 0 0 1", "spacing"},
        {FIELD "FixedParameters: 2 1 0 0 1 1 1 1 1 1", "direction"},
    };
    for (size_t i = 0; i < COUNT(files); i++)
        assert_fails(try_bytes(files[i].text, strlen(files[i].text)), VW_EFORMAT, files[i].words);
}

static void other_programs_files_are_named(void **state)
{
    (void)state;
    static const struct {
        const char *text, *words;
    } files[] = {
        {"1 0 0 2.5  \r\n0 1 0 0  \r\n0 0 1 0  \r\n0 0 0 1  \r\n", "FLIRT"},
        {"1 0 0 0 0 1 0 0 0 0 1 0\n", "put a prefix before its name"},
        {"type      = 1 # LINEAR_RAS_TO_RAS\nnxforms   = 1\n", "truncated"},
        {"MNI Transform File\n\nTransform_Type = Linear;\n", "MNI .xfm"},
        {"MATLAB 5.0 MAT-file, Platform: GLNXA64", "MATLAB 5"},
        {"\xff\xfe#", "UTF-16"},
        {"Transform: ConstantVelocityFieldTransform_float_3_3", "velocity field"},
        {"Transform: GaussianExponentialDiffeomorphicTransform_double_2_2", "velocity field"},
        {"x,y,z\n1,2,3\n", "no transform that voxwarp reads"},
    };
    for (size_t i = 0; i < COUNT(files); i++)
        assert_fails(try_bytes(files[i].text, strlen(files[i].text)), VW_EFORMAT, files[i].words);
}

static void chains_have_a_limit(void **state)
{
    (void)state;
    FILE *file = fopen("a.tfm", "w");
    fputs(COMPOSITE, file);
    for (int i = 0; i <= VW_MAX_FIELDS; i++)
        fputs(FIELD GRID, file);
    assert_int_equal(fclose(file), 0);
    vw_transform *transform;
    assert_fails(vw_transform_read("a.tfm", NULL, &transform, &err), VW_EFORMAT, "at most 32");
    assert_int_equal(vw_transform_read("a.tfm", NULL, &transform, NULL), VW_EFORMAT);
}

static file_bytes written_affine(const char *path)
{
    save_text("given.tfm", AFFINE);
    vw_transform *transform = read_affine("given.tfm");
    assert_ok(vw_transform_write(path, transform, &err));
    vw_transform_free(transform);
    vw_transform_free(read_affine(path));
    return load_file(path);
}

static void every_truncation_is_an_error(void **state)
{
    (void)state;
    static const char *const paths[] = {"a.mat", "a.TXT"};
    for (size_t i = 0; i < COUNT(paths); i++) {
        const file_bytes whole = written_affine(paths[i]);
        const size_t needed = whole.size - (whole.data[whole.size - 1] == '\n');
        for (size_t size = 0; size < needed; size++)
            assert_int_equal(try_bytes(whole.data, size), VW_EFORMAT);
        assert_ok(try_bytes(whole.data, needed));
        free(whole.data);
    }
}

/* Each result is checked by try_bytes, and by the sanitizers. */
static void change_every_byte(char *data, size_t size)
{
    static const char changes[] = {'\0', '\x7f', '\xff', '9', '\n'};
    size_t refused = 0;
    for (size_t at = 0; at < size; at++) {
        const char original = data[at];
        for (size_t i = 0; i < sizeof changes; i++) {
            data[at] = changes[i];
            refused += try_bytes(data, size) != VW_OK;
        }
        data[at] = original;
    }
    assert_in_range(refused, size, size * sizeof changes - 1);
}

static void no_changed_byte_is_blamed_on_the_caller(void **state)
{
    (void)state;
    char text[] = COMPOSITE AFFINE FIELD GRID SPLINE("_1");
    change_every_byte(text, strlen(text));
    const file_bytes binary = written_affine("a.mat");
    change_every_byte(binary.data, binary.size);
    const int32_t rows = INT32_MAX;
    memcpy(binary.data + sizeof rows, &rows, sizeof rows);
    assert_fails(try_bytes(binary.data, binary.size), VW_EFORMAT, "too short for the 2147483647");
    free(binary.data);
}

static void failed_writes_leave_the_old_file(void **state)
{
    (void)state;
    save_text("a.tfm", FIELD GRID);
    vw_transform *warp, *line, *plane;
    assert_ok(vw_transform_read("a.tfm", NULL, &warp, &err));
    assert_ok(vw_transform_create(1, &line, &err));
    assert_ok(vw_transform_create(2, &plane, &err));
    assert_fails(vw_transform_write("a.tfm", warp, &err), VW_EINVAL, "a.tfm: only a linear");
    assert_fails(vw_transform_write("a.tfm", line, &err), VW_EINVAL, "not 1");
    assert_fails(vw_transform_write("a.h5", plane, &err), VW_EINVAL, "use .mat, .tfm or .txt");
    assert_fails(vw_transform_write("none/a.mat", plane, &err), VW_EIO, "none/a.mat: ");
    assert_int_equal(count_files(), 1);
    const file_bytes file = load_file("a.tfm");
    assert_string_equal(file.data, FIELD GRID);
    free(file.data);
    vw_transform_free(warp);
    vw_transform_free(line);
    vw_transform_free(plane);
}

static void numbers_ignore_the_locale(void **state)
{
    (void)state;
    if (!setlocale(LC_NUMERIC, "comma") && !setlocale(LC_NUMERIC, "de_DE.UTF-8"))
        skip();
    const file_bytes file = written_affine("a.tfm");
    setlocale(LC_NUMERIC, "C");
    assert_says(file.data, "Parameters: 2 0.5 0 3 7 -28\n");
    free(file.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_FOLDER(spelling_changes_nothing),
        TEST_IN_FOLDER(mistakes_are_named_with_their_line),
        TEST_IN_FOLDER(other_programs_files_are_named),
        TEST_IN_FOLDER(chains_have_a_limit),
        TEST_IN_FOLDER(every_truncation_is_an_error),
        TEST_IN_FOLDER(no_changed_byte_is_blamed_on_the_caller),
        TEST_IN_FOLDER(failed_writes_leave_the_old_file),
        TEST_IN_FOLDER(numbers_ignore_the_locale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
