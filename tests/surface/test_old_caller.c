/* Passes every struct that can grow at the size that it had in 0.1.0, as a program compiled then
 * does. Each ends at a page that cannot be touched, so a library that reads or writes more crashes.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <voxwarp/io.h>

/* These never change. */
enum {
    SIZE_OF_vw_check_options = 56,
    SIZE_OF_vw_device_info = 440,
    SIZE_OF_vw_external_image = 272,
    SIZE_OF_vw_external_output = 48,
    SIZE_OF_vw_field_options = 48,
    SIZE_OF_vw_filter_options = 152,
    SIZE_OF_vw_grid_options = 128,
    SIZE_OF_vw_read_options = 64,
    SIZE_OF_vw_report = 608,
    SIZE_OF_vw_resample_options = 248,
    SIZE_OF_vw_run_options = 88,
    SIZE_OF_vw_sink = 64,
    SIZE_OF_vw_source = 56,
    SIZE_OF_vw_write_options = 88
};

static void *before_a_guard(const void *current, size_t current_size, size_t old_size)
{
    assert_true(old_size <= current_size);
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED);
    assert_int_equal(mprotect(pages + page, page, PROT_NONE), 0);
    return memcpy(pages + page - old_size, current, old_size);
}

#define OLD(type, ...)                                                                         \
    ((type *)before_a_guard(&(type){.struct_size = SIZE_OF_##type, __VA_ARGS__}, sizeof(type), \
                            SIZE_OF_##type))

static vw_error err;

static void must(vw_status status)
{
    if (status != VW_OK)
        fail_msg("%s", err.message);
}

typedef struct row {
    float values[4];
} row;

static vw_image image_of(row *voxels)
{
    vw_image image = {.info = {.grid = vw_grid_of_size(1, (int64_t[]){4}), .type = VW_FLOAT32}};
    image.buffer = vw_buffer_packed(voxels->values, &image.info);
    return image;
}

static void assert_row(const row *found, row expected)
{
    for (int i = 0; i < 4; i++)
        assert_float_equal(found->values[i], expected.values[i], 1e-4);
}

static row ramp = {{10, 20, 30, 40}};

static float *value_in(const vw_part *part, int64_t i)
{
    return (float *)((char *)part->buffer.data + part->buffer.offset +
                     i * part->buffer.stride[VW_X]);
}

static vw_status read_row(void *context, const vw_part *part, vw_error *error)
{
    (void)error;
    for (int64_t i = 0; i < part->box.size[VW_X]; i++)
        *value_in(part, i) = ((row *)context)->values[part->box.start[VW_X] + i];
    return VW_OK;
}

static vw_status write_row(void *context, const vw_part *part, vw_error *error)
{
    (void)error;
    for (int64_t i = 0; i < part->box.size[VW_X]; i++)
        ((row *)context)->values[part->box.start[VW_X] + i] = *value_in(part, i);
    return VW_OK;
}

static void resampling_through_a_field(void **state)
{
    (void)state;
    row shifts = {{1, 1, 1, 1}}, found;
    const vw_image input = image_of(&ramp), field = image_of(&shifts), output = image_of(&found);
    vw_transform *warp;
    must(vw_transform_create(1, &warp, &err));
    must(
        vw_transform_append_field(warp, &field, OLD(vw_field_options, .interp = VW_NEAREST), &err));
    vw_report *report = OLD(vw_report, .tiles = 0);
    must(vw_resample(&input, &output, OLD(vw_resample_options, .transform = warp, .fill = 7),
                     OLD(vw_run_options, .device = "cpu", .report = report), &err));
    vw_transform_free(warp);
    assert_row(&found, (row){{20, 30, 40, 7}});
    assert_string_equal(report->device, "cpu");
    assert_int_equal(report->struct_size, SIZE_OF_vw_report);
}

static void deriving_a_grid(void **state)
{
    (void)state;
    const vw_image input = image_of(&ramp);
    vw_grid grid;
    must(vw_grid_derive(&input.info.grid,
                        OLD(vw_grid_options, .size = {8}, .origin = (double[]){3}), &grid, &err));
    assert_true(grid.size[0] == 8 && grid.origin[0] == 3);
}

static void a_sampler(void **state)
{
    (void)state;
    row places = {{0.5f, 1, 2.5f, 9}}, found;
    const vw_image input = image_of(&ramp), points = image_of(&places), values = image_of(&found);
    const vw_run_options *run = OLD(vw_run_options, .device = "cpu");
    vw_sampler *sampler;
    must(vw_sampler_create(&input, OLD(vw_resample_options, .fill = 7), run, &sampler, &err));
    must(vw_sampler_sample(sampler, &points, &values, false, run, &err));
    vw_sampler_free(sampler);
    assert_row(&found, (row){{15, 20, 35, 7}});
}

static void streaming_a_filter(void **state)
{
    (void)state;
    row found;
    const vw_image input = image_of(&ramp);
    vw_plan *plan;
    must(vw_plan_filter(&input.info, 0,
                        OLD(vw_filter_options, .kind = VW_FILTER_MEAN, .window = {3}), &plan,
                        &err));
    must(vw_plan_stream(plan, OLD(vw_source, .read = read_row, .context = &ramp),
                        OLD(vw_sink, .write = write_row, .context = &found),
                        OLD(vw_run_options, .device = "cpu"), &err));
    vw_plan_free(plan);
    assert_row(&found, (row){{15, 20, 30, 35}});
}

static void describing_and_checking_the_cpu(void **state)
{
    (void)state;
    vw_device_info *device = OLD(vw_device_info, .memory = 0);
    assert_true(vw_device_describe(0, device));
    assert_true(device->memory > 0);
    int mismatches = -1;
    must(vw_check(OLD(vw_check_options, .device = device->id, .jobs = 2), &mismatches, &err));
    assert_int_equal(mismatches, 0);
}

static void writing_and_reading_a_file(void **state)
{
    (void)state;
    const vw_image image = image_of(&ramp);
    vw_image read;
    must(vw_write("old_caller.bin", &image, OLD(vw_write_options, .format = "raw"), &err));
    must(vw_read("old_caller.bin", OLD(vw_read_options, .raw = &image.info), &read, &err));
    remove("old_caller.bin");
    assert_row(read.buffer.data, ramp);
    vw_image_free(&read);
}

static void a_decoder_and_an_encoder(void **state)
{
    (void)state;
    row held, found;
    const vw_image image = image_of(&held);
    const vw_part whole = {vw_box_of_image(&image.info), image.buffer};
    vw_reader *reader;
    must(vw_reader_open_external("in",
                                 OLD(vw_external_image, .format = "rows", .info = image.info,
                                     .read = read_row, .context = &ramp),
                                 &reader, &err));
    must(vw_reader_read(reader, &whole, &err));
    vw_reader_close(reader);

    vw_writer *writer;
    must(vw_writer_open_external("out", &image.info, OLD(vw_write_options, .threads = 1),
                                 OLD(vw_external_output, .write = write_row, .context = &found),
                                 &writer, &err));
    must(vw_writer_write(writer, &whole, &err));
    must(vw_writer_commit(writer, &err));
    vw_writer_close(writer);
    assert_row(&found, ramp);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resampling_through_a_field),
        cmocka_unit_test(deriving_a_grid),
        cmocka_unit_test(a_sampler),
        cmocka_unit_test(streaming_a_filter),
        cmocka_unit_test(describing_and_checking_the_cpu),
        cmocka_unit_test(writing_and_reading_a_file),
        cmocka_unit_test(a_decoder_and_an_encoder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
