/* What a caller says of the values, on its way into a file and back. */
#include "support.h"

#include <string.h>

static vw_image noise_of(int components)
{
    const vw_image_info info = {vw_grid_of_size(2, (int64_t[]){5, 4}), VW_UINT8,
                                .components = components};
    return noise_image(&info);
}

static void count_warning(void *count, const char *message)
{
    (void)message;
    ++*(int *)count;
}

static void no_header_states_nothing(void **state)
{
    (void)state;
    assert_int_equal(vw_metadata_value_kind(NULL), VW_VALUES_UNKNOWN);
    assert_false(vw_metadata_is_color(NULL) || vw_metadata_has_alpha(NULL));
    assert_int_equal(vw_metadata_palette(NULL, NULL), 0);
}

static void the_callers_alpha_comes_back_or_draws_a_warning(void **state)
{
    (void)state;
    static const struct {
        const char *path, *library;
        const char *components; /* with which it can state an alpha */
    } formats[] = {{"a.nrrd", "", "2345"},
                   {"a.mha", "", "2345"},
                   {"a.nii", "", "4"},
                   {"a.ome.tif", "libtiff", "234"},
                   {"a.png", "libpng", "24"}};
    for (size_t i = 0; i < COUNT(formats); i++) {
        const int most = strstr(formats[i].path, ".png") ? 4 : 5;
        for (int n = 2; n <= most && strstr(vw_io_libraries(), formats[i].library); n++) {
            vw_image image = noise_of(n);
            int warnings = 0;
            const vw_write_options options = {sizeof options, .warn = count_warning,
                                              .warn_context = &warnings,
                                              .alpha = VW_ALPHA_STRAIGHT};
            assert_ok(vw_write(formats[i].path, &image, &options, &err));
            assert_file_holds(formats[i].path, NULL, &image);
            vw_reader *reader;
            assert_ok(vw_reader_open(formats[i].path, NULL, &reader, &err));
            const bool is_stated = strchr(formats[i].components, '0' + n) != NULL;
            assert_int_equal(vw_metadata_has_alpha(vw_reader_metadata(reader)), is_stated);
            assert_int_equal(warnings, !is_stated);
            vw_reader_close(reader);
            vw_image_free(&image);
        }
    }
}

static void the_caller_may_deny_a_sources_alpha(void **state)
{
    (void)state;
    vw_image image = noise_of(4);
    vw_metadata *source;
    assert_ok(vw_metadata_from_text("colour=1 components=4", &source, &err));
    assert_true(vw_metadata_has_alpha(source));
    vw_write_options options = {sizeof options, .source = source, .alpha = VW_ALPHA_NONE};
    assert_ok(vw_write("a.nrrd", &image, &options, &err));
    vw_reader *reader;
    assert_ok(vw_reader_open("a.nrrd", NULL, &reader, &err));
    assert_true(vw_metadata_is_color(vw_reader_metadata(reader)));
    assert_false(vw_metadata_has_alpha(vw_reader_metadata(reader)));
    vw_reader_close(reader);

    options.alpha = (vw_alpha)9;
    assert_fails(vw_write("a.nrrd", &image, &options, &err), VW_EINVAL, "9 is not a vw_alpha");
    options = (vw_write_options){sizeof options, .values = (vw_value_kind)9};
    assert_fails(vw_write("a.nrrd", &image, &options, &err), VW_EINVAL, "not a vw_value_kind");
    vw_metadata_free(source);
    vw_image_free(&image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_header_states_nothing),
        TEST_IN_FOLDER(the_callers_alpha_comes_back_or_draws_a_warning),
        TEST_IN_FOLDER(the_caller_may_deny_a_sources_alpha),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
