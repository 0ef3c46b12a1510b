/* Encoders outside the library, and the chunks that sources and sinks name. */
#include "support.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

typedef struct encoder {
    bool refuses;
    int64_t voxels;
    int commits, closes;
} encoder;

static vw_status start(void *context, vw_external_start *told, vw_error *cause)
{
    const encoder *self = context;
    assert_int_equal(told->info.frames, 1);
    memcpy(told->chunk, (int64_t[]){4, 3, 2}, sizeof told->chunk);
    snprintf(cause->message, sizeof cause->message, "not today");
    return self->refuses ? VW_EIO : VW_OK;
}

static vw_status count_voxels(void *context, const vw_part *part, vw_error *cause)
{
    (void)cause;
    encoder *self = context;
    self->voxels += part->box.size[VW_X] * part->box.size[VW_Y] * part->box.size[VW_Z];
    return VW_OK;
}

static vw_status count_commit(void *context, vw_error *cause)
{
    (void)cause;
    ((encoder *)context)->commits++;
    return VW_OK;
}

static void count_close(void *context)
{
    ((encoder *)context)->closes++;
}

static vw_external_output output_of(encoder *self)
{
    return (vw_external_output){sizeof(vw_external_output),
                                start,
                                count_voxels,
                                count_commit,
                                count_close,
                                .context = self};
}

static void an_encoder_takes_boxes_in_any_order(void **state)
{
    (void)state;
    const vw_image_info info = oblique_info(VW_INT16, 8, 6, 4);
    vw_image image = noise_image(&info);
    encoder seen = {0};
    const vw_external_output output = output_of(&seen);
    vw_writer *writer;
    assert_ok(vw_writer_open_external("a.zarr", &info, NULL, &output, &writer, &err));
    vw_sink sink = {.struct_size = sizeof sink};
    vw_writer_sink(writer, &sink);
    assert_false(sink.sequential);
    assert_memory_equal(sink.chunk, ((int64_t[]){4, 3, 2}), sizeof sink.chunk);
    vw_part part = {{{4, 3, 2, 0}, {4, 3, 2, 1}}, image.buffer};
    assert_ok(sink.write(sink.context, &part, &err));
    part.box.start[VW_X]++;
    assert_fails(vw_writer_write(writer, &part, &err), VW_EINVAL, "a.zarr: ");
    assert_ok(vw_writer_commit(writer, &err));
    assert_fails(vw_writer_commit(writer, &err), VW_EINVAL, "only be closed");
    vw_writer_close(writer);
    assert_true(seen.voxels == 24 && seen.commits == 1 && seen.closes == 1);
    assert_int_equal(count_files(), 0);
    vw_image_free(&image);
}

static void an_encoder_is_closed_once_after_a_failed_open(void **state)
{
    (void)state;
    const vw_image_info info = oblique_info(VW_INT16, 8, 6, 4);
    encoder seen = {.refuses = true};
    const vw_external_output output = output_of(&seen);
    vw_writer *writer;
    assert_fails(vw_writer_open_external("a.zarr", &info, NULL, &output, &writer, &err), VW_EIO,
                 "a.zarr: not today");
    assert_null(writer);
    assert_fails(vw_writer_open_external(NULL, &info, NULL, &output, &writer, &err), VW_EINVAL,
                 "NULL");
    assert_int_equal(seen.closes, 2);
}

static void names_that_ask_for_zarr(void **state)
{
    (void)state;
    assert_int_equal(mkdir("a.zarr", 0777), 0);
    const char *const stores[] = {"b.zarr", "b.ome.ZARR//", "a.zarr/labels/cells/"};
    const char *const others[] = {"zarr", "a.zarr/0", "a.zarr/labels/a.nii", "labels/cells", ""};
    for (size_t i = 0; i < COUNT(stores); i++)
        assert_string_equal(vw_external_output_format(stores[i], NULL), "Zarr");
    for (size_t i = 0; i < COUNT(others); i++)
        assert_null(vw_external_output_format(others[i], NULL));
    assert_null(vw_external_output_format("b.zarr", "nrrd"));
    assert_int_equal(remove("a.zarr"), 0);
}

static void assert_chunk(const char *path, int64_t x, int64_t y)
{
    vw_reader *reader;
    assert_ok(vw_reader_open(path, NULL, &reader, &err));
    vw_source source = {.struct_size = sizeof source};
    vw_reader_source(reader, &source);
    assert_memory_equal(source.chunk, ((int64_t[]){x, y, 0}), sizeof source.chunk);
    vw_reader_close(reader);
}

static void pictures_name_what_they_decode_whole(void **state)
{
    (void)state;
    const vw_image_info info = {.grid = vw_grid_of_size(2, (int64_t[]){9, 5}), .type = VW_UINT8};
    vw_image image = noise_image(&info);
    assert_ok(vw_write("a.nrrd", &image, NULL, &err));
    assert_chunk("a.nrrd", 0, 0);
    const char *const pictures[][2] = {{"libpng", "a.png"}, {"libtiff", "a.tif"}};
    for (size_t i = 0; i < COUNT(pictures); i++) {
        if (!strstr(vw_io_libraries(), pictures[i][0]))
            continue;
        assert_ok(vw_write(pictures[i][1], &image, NULL, &err));
        assert_chunk(pictures[i][1], 9, 5);
        assert_chunk(".", 9, 5);
        assert_int_equal(remove(pictures[i][1]), 0);
    }
    vw_image_free(&image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_FOLDER(an_encoder_takes_boxes_in_any_order),
        TEST_IN_FOLDER(an_encoder_is_closed_once_after_a_failed_open),
        TEST_IN_FOLDER(names_that_ask_for_zarr),
        TEST_IN_FOLDER(pictures_name_what_they_decode_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
