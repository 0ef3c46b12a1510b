/* What is written comes back, whole or in boxes, in every format. */
#include "support.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct form {
    const char *path;
    bool compress;
    double grid_tolerance; /* negative if the format has no geometry */
} forms[] = {
    {"a.nii", false, 1e-6},    {"a.nii.gz", false, 1e-6},  {"b.hdr", false, 1e-6},
    {"c.img.gz", false, 1e-6}, {"D.HDR", false, 1e-6},     {"e.nrrd", false, 1e-15},
    {"f.nrrd", true, 1e-15},   {"g h.nhdr", false, 1e-15}, {"LIST i.nhdr", true, 1e-15},
    {"j.mha", false, 0},       {"k.mha", true, 0},         {"l.mhd", false, 0},
    {"m.mhd", true, 0},        {"n.npy", false, -1},       {"o.raw", false, -1},
};

static vw_write_options writing(const struct form *form)
{
    return (vw_write_options){sizeof(vw_write_options), .compress = form->compress, .threads = 3,
                              .layout = "xctzy"};
}

static vw_read_options reading(const struct form *form, const vw_image_info *info)
{
    return (vw_read_options){sizeof(vw_read_options), .layout = "xctzy",
                             .raw = strstr(form->path, ".raw") ? info : NULL};
}

static void save(const struct form *form, const vw_image *image)
{
    const vw_write_options options = writing(form);
    assert_ok(vw_write(form->path, image, &options, &err));
}

static vw_reader *open_form(const struct form *form, const vw_image_info *info)
{
    const vw_read_options options = reading(form, info);
    vw_reader *reader;
    assert_ok(vw_reader_open(form->path, &options, &reader, &err));
    return reader;
}

static void assert_form_holds(const struct form *form, const vw_image *image)
{
    const vw_read_options options = reading(form, &image->info);
    assert_file_holds(form->path, &options, image);
}

static vw_part part_of(const vw_image *image, vw_box box)
{
    vw_part part = {box, image->buffer};
    for (int a = 0; a < 4; a++)
        part.buffer.offset += box.start[a] * part.buffer.stride[a];
    return part;
}

static vw_image series_of_vectors(void)
{
    vw_image_info info = oblique_info(VW_INT16, 61, 47, 23);
    info.components = 3;
    info.frames = 2;
    info.time_step = 2.25;
    info.time_origin = -0.5;
    return noise_image(&info);
}

static void every_type_and_the_grid_come_back(void **state)
{
    (void)state;
    for (vw_type type = VW_UINT8; type <= VW_FLOAT64; type++) {
        const vw_image_info info = oblique_info(type, 7, 5, 3);
        vw_image image = noise_image(&info);
        for (const struct form *form = forms; form < forms + COUNT(forms); form++) {
            if (type == VW_FLOAT16 && form->grid_tolerance >= 0)
                continue; /* widened; the Python tests check every value */
            save(form, &image);
            assert_form_holds(form, &image);
            vw_reader *reader = open_form(form, &info);
            if (form->grid_tolerance >= 0) {
                assert_same_grid(&vw_reader_info(reader)->grid, &info.grid, form->grid_tolerance);
                assert_true(vw_reader_info(reader)->grid.unit_mm == 1);
            }
            vw_reader_close(reader);
        }
        vw_image_free(&image);
    }
}

static void lines_and_slices_keep_their_axes(void **state)
{
    (void)state;
    for (int ndim = 1; ndim <= 2; ndim++) {
        vw_image_info info = oblique_info(VW_FLOAT32, 7, 5, -1); /* the rest is to be ignored */
        info.grid.ndim = ndim;
        info.grid.direction[0][0] = ndim == 1 ? -1 : 0.6;
        info.grid.direction[0][1] = 0.8;
        info.components = ndim;
        vw_image image = noise_image(&info);
        for (const struct form *form = forms; form->grid_tolerance >= 0; form++) {
            save(form, &image);
            assert_form_holds(form, &image);
            vw_reader *reader = open_form(form, &info);
            assert_same_grid(&vw_reader_info(reader)->grid, &info.grid, form->grid_tolerance);
            vw_reader_close(reader);
        }
        vw_image_free(&image);
    }
}

static vw_box random_box(const vw_box *whole, unsigned *seed)
{
    vw_box box = *whole;
    for (int a = 0; a < 4; a++) {
        if (rand_r(seed) % 2) /* whole axes merge into longer runs */
            continue;
        box.start[a] = rand_r(seed) % whole->size[a];
        box.size[a] = 1 + rand_r(seed) % (whole->size[a] - box.start[a]);
    }
    return box;
}

/* Reads a box into a buffer that runs backward along y, or a packed one, and compares it. */
static void check_box(vw_reader *reader, const vw_image *image, vw_box box, bool backward)
{
    vw_image_info info = image->info;
    memcpy(info.grid.size, box.size, sizeof info.grid.size);
    info.frames = box.size[VW_FRAME];
    vw_image piece = noise_image(&info);
    vw_part got = {box, piece.buffer};
    if (backward) {
        got.buffer.offset = (box.size[VW_Y] - 1) * got.buffer.stride[VW_Y];
        got.buffer.stride[VW_Y] *= -1;
    }
    assert_ok(vw_reader_read(reader, &got, &err));
    const vw_part want = part_of(image, box);
    for (int64_t row = 0; row < box.size[VW_Y] * box.size[VW_Z] * box.size[VW_FRAME]; row++) {
        const char *a = (char *)got.buffer.data + got.buffer.offset;
        const char *b = (char *)want.buffer.data + want.buffer.offset;
        for (int64_t axis = VW_Y, rest = row; axis <= VW_FRAME; rest /= box.size[axis++]) {
            a += rest % box.size[axis] * got.buffer.stride[axis];
            b += rest % box.size[axis] * want.buffer.stride[axis];
        }
        assert_memory_equal(a, b, (size_t)(box.size[VW_X] * got.buffer.stride[VW_X]));
    }
    vw_image_free(&piece);
}

static void any_box_can_be_read_in_any_order(void **state)
{
    (void)state;
    vw_image image = series_of_vectors();
    const vw_box whole = vw_box_of_image(&image.info);
    unsigned seed = 1;
    for (const struct form *form = forms; form < forms + COUNT(forms); form++) {
        save(form, &image);
        vw_reader *reader = open_form(form, &image.info);
        const vw_image_info *info = vw_reader_info(reader);
        assert_int_equal(info->components, 3);
        assert_int_equal(info->frames, 2);
        if (form->grid_tolerance >= 0)
            assert_true(info->time_step == 2.25 && info->time_origin == -0.5);
        vw_source source = {.struct_size = sizeof source};
        vw_reader_source(reader, &source);
        assert_int_equal(source.sequential, form->compress || strstr(form->path, ".gz"));
        for (int i = 0; i < 12; i++)
            check_box(reader, &image, i % 5 ? random_box(&whole, &seed) : whole, i % 2);
        vw_reader_close(reader);
    }
    vw_image_free(&image);
}

/* Rows in order for a sequential sink, and else columns of the image from last to first. */
static void write_in_boxes(const vw_sink *sink, const vw_image *image)
{
    const vw_box whole = vw_box_of_image(&image->info);
    const int64_t *size = whole.size;
    const int64_t count = sink->sequential ? size[VW_Y] * size[VW_Z] * size[VW_FRAME] : 4;
    for (int64_t i = 0; i < count; i++) {
        vw_box box = {{0, i % size[VW_Y], i / size[VW_Y] % size[VW_Z], i / size[VW_Y] / size[VW_Z]},
                      {size[VW_X], 1, 1, 1}};
        if (!sink->sequential) {
            box = whole;
            box.start[VW_X] = size[VW_X] * (count - 1 - i) / count;
            box.size[VW_X] = size[VW_X] * (count - i) / count - box.start[VW_X];
        }
        const vw_part part = part_of(image, box);
        assert_ok(sink->write(sink->context, &part, &err));
    }
}

static void a_sink_takes_the_boxes_that_it_promises_to(void **state)
{
    (void)state;
    vw_image image = series_of_vectors();
    for (const struct form *form = forms; form < forms + COUNT(forms); form++) {
        const vw_write_options options = writing(form);
        vw_writer *writer;
        assert_ok(vw_writer_open(form->path, &image.info, &options, &writer, &err));
        vw_sink sink = {.struct_size = sizeof sink};
        vw_writer_sink(writer, &sink);
        write_in_boxes(&sink, &image);
        assert_ok(vw_writer_commit(writer, &err));
        vw_writer_close(writer);
        assert_form_holds(form, &image);
    }
    vw_image_free(&image);
}

static void assert_same_bytes(const char *path, const char *other_path)
{
    const file_bytes file = load_file(path), other = load_file(other_path);
    assert_int_equal(file.size, other.size);
    assert_true(memcmp(file.data, other.data, file.size) == 0);
    free(file.data);
    free(other.data);
}

static void compressed_bytes_depend_on_neither_threads_nor_boxes(void **state)
{
    (void)state;
    const vw_image_info info = oblique_info(VW_INT16, 256, 200, 70); /* several batches */
    vw_image image = noise_image(&info);
    vw_write_options options = {sizeof options, .threads = 1};
    assert_ok(vw_write("one.nii.gz", &image, &options, &err));
    options.threads = 3;
    vw_writer *writer;
    assert_ok(vw_writer_open("three.nii.gz", &info, &options, &writer, &err));
    vw_sink sink = {.struct_size = sizeof sink};
    vw_writer_sink(writer, &sink);
    assert_true(sink.sequential);
    write_in_boxes(&sink, &image);
    assert_ok(vw_writer_commit(writer, &err));
    vw_writer_close(writer);

    assert_same_bytes("one.nii.gz", "three.nii.gz");
    assert_file_holds("one.nii.gz", NULL, &image);
    vw_image_free(&image);
}

/* Left to itself, ISA-L makes other bytes at about one address in a thousand. */
static void compressed_bytes_do_not_depend_on_addresses(void **state)
{
    (void)state;
    enum { PLACES = 4096, STEP_BYTES = 64 << 10 };
    static void *volatile in_the_way[PLACES];
    const vw_image_info info = oblique_info(VW_FLOAT32, 4, 3, 2);
    vw_image image = noise_image(&info);
    assert_ok(vw_write("first.nii.gz", &image, NULL, &err));
    for (int i = 0; i < PLACES; i++) {
        in_the_way[i] = malloc(STEP_BYTES);
        assert_ok(vw_write("again.nii.gz", &image, NULL, &err));
        assert_same_bytes("first.nii.gz", "again.nii.gz");
        assert_int_equal(unlink("again.nii.gz"), 0);
    }
    for (int i = 0; i < PLACES; i++)
        free(in_the_way[i]);
    vw_image_free(&image);
}

/* The first bytes of a chunk are deflated apart from the rest, if there is a rest. */
static void a_few_bytes_are_compressed_whole(void **state)
{
    (void)state;
    const vw_write_options options = {sizeof options, .compress = true};
    for (int count = 1; count <= 16; count++) {
        const vw_image_info info = oblique_info(VW_UINT8, count, 1, 1);
        vw_image image = noise_image(&info);
        assert_ok(vw_write("few.mha", &image, &options, &err));
        assert_file_holds("few.mha", NULL, &image);
        vw_image_free(&image);
    }
}

static void wrong_boxes_are_the_callers_error(void **state)
{
    (void)state;
    const vw_image_info info = oblique_info(VW_UINT8, 4, 4, 4);
    vw_image image = noise_image(&info);
    const vw_part outside = {{{1, 0, 0, 0}, {4, 4, 4, 1}}, image.buffer};
    const vw_part second_slice = part_of(&image, (vw_box){{0, 0, 1, 0}, {4, 4, 1, 1}});
    const vw_part left_half = part_of(&image, (vw_box){{0}, {2, 4, 4, 1}});
    vw_part whole = part_of(&image, vw_box_of_image(&info));
    vw_writer *writer;
    assert_ok(vw_writer_open("a.nii.gz", &info, NULL, &writer, &err));
    assert_fails(vw_writer_write(writer, &outside, &err), VW_EINVAL, "outside the image");
    assert_fails(vw_writer_write(writer, &second_slice, &err), VW_EINVAL, "order");
    assert_fails(vw_writer_write(writer, &left_half, &err), VW_EINVAL, "order");
    assert_fails(vw_writer_commit(writer, &err), VW_EINVAL, "0 voxels were written, of 64");
    assert_ok(vw_writer_write(writer, &whole, &err));
    assert_ok(vw_writer_commit(writer, &err));
    assert_fails(vw_writer_commit(writer, &err), VW_EINVAL, "can only be closed");
    vw_writer_close(writer);

    vw_reader *reader;
    assert_ok(vw_reader_open("a.nii.gz", NULL, &reader, &err));
    assert_fails(vw_reader_read(reader, &outside, &err), VW_EINVAL, "a.nii.gz: the box");
    whole.buffer.memory = VW_MEMORY_CUDA;
    assert_fails(vw_reader_read(reader, &whole, &err), VW_EINVAL, "host memory");
    vw_reader_close(reader);
    vw_image_free(&image);
}

static void offsets_pass_four_gigabytes(void **state)
{
    (void)state;
    const int64_t side = 32768;
    const vw_image_info info = oblique_info(VW_UINT8, side, side, 5);
    const int file = creat("huge.raw", 0600); /* all but its last byte is a hole */
    assert_int_equal(pwrite(file, "\11", 1, side * side * 5 - 1), 1);
    close(file);
    const vw_read_options options = {sizeof options, .raw = &info};
    vw_reader *reader;
    assert_ok(vw_reader_open("huge.raw", &options, &reader, &err));
    uint8_t corner[2] = {1, 1};
    const vw_part part = {{{side - 1, side - 1, 3, 0}, {1, 1, 2, 1}},
                          {.data = corner, .stride = {[VW_Z] = 1}}};
    assert_ok(vw_reader_read(reader, &part, &err));
    assert_memory_equal(corner, "\0\11", 2);
    vw_reader_close(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_FOLDER(every_type_and_the_grid_come_back),
        TEST_IN_FOLDER(lines_and_slices_keep_their_axes),
        TEST_IN_FOLDER(any_box_can_be_read_in_any_order),
        TEST_IN_FOLDER(a_sink_takes_the_boxes_that_it_promises_to),
        TEST_IN_FOLDER(compressed_bytes_depend_on_neither_threads_nor_boxes),
        TEST_IN_FOLDER(compressed_bytes_do_not_depend_on_addresses),
        TEST_IN_FOLDER(a_few_bytes_are_compressed_whole),
        TEST_IN_FOLDER(wrong_boxes_are_the_callers_error),
        TEST_IN_FOLDER(offsets_pass_four_gigabytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
