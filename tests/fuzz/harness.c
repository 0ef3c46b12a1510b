#include "harness.h"

#include <voxwarp/diffusion.h>
#include <voxwarp/elastix.h>

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LARGEST_IMAGE = 1 << 18 };

static char folder[4096];

void fuzz_fail(const char *what, const char *detail)
{
    fprintf(stderr, "fault: %s %s\n", what, detail);
    abort();
}

static void empty_folder(void)
{
    DIR *listing = opendir(folder);
    require(listing);
    for (const struct dirent *entry; (entry = readdir(listing));)
        unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
}

static void remove_folder(void)
{
    empty_folder();
    rmdir(folder);
}

static void enter_folder(void)
{
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/voxwarp-fuzz-XXXXXX", parent ? parent : "/tmp");
    require(mkdtemp(folder) && chdir(folder) == 0 && atexit(remove_folder) == 0);
}

void fuzz_save(const char *path, const uint8_t *data, size_t size)
{
    static const char marker[] = "\n--file ";
    if (!*folder)
        enter_folder();
    empty_folder();
    char name[32];
    snprintf(name, sizeof name, "%s", path);
    for (const uint8_t *end = data + size;;) {
        const uint8_t *next = memmem(data, (size_t)(end - data), marker, strlen(marker));
        FILE *file = fopen(name, "wb");
        if (file) {
            fwrite(data, 1, (size_t)((next ? next : end) - data), file);
            require(fclose(file) == 0);
        }
        if (!next)
            return;
        size_t length = 0;
        for (data = next + strlen(marker); data < end && *data++ != '\n';)
            if (data[-1] != '/' && length < sizeof name - 1)
                name[length++] = (char)data[-1];
        name[length] = '\0';
    }
}

bool fuzz_succeeded(vw_status status, const char *path, const vw_error *err)
{
    if (status != VW_OK && (strncmp(err->message, path, strlen(path)) != 0 ||
                            strlen(err->message) < strlen(path) + strlen(": cause")))
        fuzz_fail("the message lacks the file or the cause:", err->message);
    return status == VW_OK;
}

static void write_back(const char *path, const vw_image *image, const vw_metadata *metadata,
                       vw_change change)
{
    const vw_write_options options = {sizeof options, .threads = 1, .like = metadata,
                                      .source = metadata, .change = change};
    vw_error err;
    if (!fuzz_succeeded(vw_write(path, image, &options, &err), path, &err))
        return;
    vw_image back;
    if (vw_read(path, NULL, &back, &err) != VW_OK)
        fuzz_fail("what was written cannot be read:", err.message);
    int64_t bytes, bytes_back;
    require(vw_image_bytes(&image->info, &bytes, NULL) == VW_OK);
    require(vw_image_bytes(&back.info, &bytes_back, NULL) == VW_OK);
    /* Halves are widened, tensors take each format's order, and NIfTI lists a scan's volumes. */
    const bool is_rearranged =
        vw_metadata_tensors(metadata, NULL) ||
        (vw_metadata_has_gradients(metadata) && back.info.frames > image->info.frames);
    if (image->info.type != VW_FLOAT16 && !is_rearranged)
        require(bytes == bytes_back && !memcmp(image->buffer.data, back.buffer.data, bytes));
    vw_image_free(&back);
}

void fuzz_write_back(const vw_image *image, const vw_metadata *metadata)
{
    static const char *const paths[] = {"out.nrrd", "out.mha", "out.nii"};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        write_back(paths[i], image, metadata, VW_CHANGE_NONE);
    write_back(paths[0], image, metadata, VW_CHANGE_PLACE);
}

void fuzz_image(const char *path, const uint8_t *data, size_t size, const char *layout)
{
    fuzz_save(path, data, size);
    const vw_read_options options = {sizeof options, .layout = layout, .apply_palette = size % 2};
    vw_reader *reader;
    vw_error err;
    if (!fuzz_succeeded(vw_reader_open(path, &options, &reader, &err), path, &err))
        return;
    const vw_image_info *info = vw_reader_info(reader);
    int64_t bytes;
    require(vw_image_bytes(info, &bytes, NULL) == VW_OK);
    if (bytes <= LARGEST_IMAGE) {
        vw_image image;
        require(vw_image_alloc(info, &image, NULL) == VW_OK);
        const vw_part whole = {vw_box_of_image(info), image.buffer};
        if (fuzz_succeeded(vw_reader_read(reader, &whole, &err), path, &err)) {
            require(vw_reader_read(reader, &whole, NULL) == VW_OK); /* after going back */
            fuzz_write_back(&image, vw_reader_metadata(reader));
        }
        vw_image_free(&image);
    }
    vw_reader_close(reader);
}

static void read_as_transformix(void)
{
    vw_elastix *elastix;
    vw_elastix_result result = {.struct_size = sizeof result};
    vw_transform *transform;
    vw_error err;
    if (fuzz_succeeded(vw_elastix_read("in", NULL, &elastix, &err), "in", &err) &&
        fuzz_succeeded(vw_elastix_describe(elastix, &result, &err), "in", &err) &&
        fuzz_succeeded(vw_elastix_transform(elastix, result.info.frames - 1, &transform, &err),
                       "in", &err))
        vw_transform_free(transform);
    vw_elastix_free(elastix);
}

/* Under each prefix of a bare file, between two images of opposite hands. */
void fuzz_transform(const uint8_t *data, size_t size)
{
    static const char *const prefixes[] = {NULL, "fsl", "afni", "ras", "positions"};
    const vw_grid input = {3, {9, 8, 7}, {1, 2, 3}, {4, 5, 6}, {{0, 1, 0}, {1, 0, 0}, {0, 0, 1}},
                           1};
    const vw_grid output = vw_grid_of_size(3, (int64_t[]){4, 4, 4});
    fuzz_save("in", data, size);
    read_as_transformix();
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        const vw_transform_file file = {sizeof file, "in", prefixes[i], .input.grid = &input,
                                        .output.grid = &output};
        vw_transform *transform;
        vw_error err;
        if (fuzz_succeeded(vw_transform_file_read(&file, NULL, &transform, NULL, NULL, &err), "in",
                           &err))
            vw_transform_free(transform);
        int ndim;
        int64_t count;
        double *rows;
        if (fuzz_succeeded(vw_transform_file_read_frames(&file, NULL, &ndim, &count, &rows, &err),
                           "in", &err))
            vw_frame_matrices_free(rows);
    }
}
