#include "io/diffusion/bvec.h"
#include "io/diffusion/axes.h"
#include "io/fs/path.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 16 << 20 };

typedef struct table_kind {
    const char *suffix;
    int width; /* the numbers for each volume */
} table_kind;

static const table_kind bvec = {".bvec", 3}, bval = {".bval", 1};

/* The formats that state their axes, without which a .bvec means nothing. */
static const char *const image_suffixes[] = {".nii",  ".nii.gz", ".hdr", ".hdr.gz", ".nrrd",
                                             ".nhdr", ".mha",    ".mhd", ".mgh",    ".mgz"};

static const char *image_suffix(const char *path)
{
    for (int i = 0; i < VW_COUNT(image_suffixes); i++)
        if (vw_path_ends_with(path, image_suffixes[i]))
            return image_suffixes[i];
    return NULL;
}

static double *numbers_of(const vw_text *table)
{
    return (void *)table->bytes;
}

static int64_t count_of(const vw_text *table)
{
    return (int64_t)(table->length / sizeof(double));
}

/* A gradient's length scales its b-value, so sheared axes must not change it. */
static void change_axes(const vw_affine *change, const vw_text *directions)
{
    for (int64_t i = 0; i < count_of(directions); i += 3) {
        double *direction = numbers_of(directions) + i;
        const double before = vw_length_of(direction);
        vw_affine_apply(change, direction, direction);
        const double after = vw_length_of(direction);
        for (int a = 0; after > 0 && a < 3; a++)
            direction[a] *= before / after;
    }
}

/* ---- Reading --------------------------------------------------------------------------------- */

static vw_status read_text(const char *path, vw_text *text, vw_error *err)
{
    vw_stream *stream = NULL;
    const char *head;
    int64_t count, left = MOST_BYTES + 1;
    vw_status status = vw_stream_open(path, &stream, err);
    if (status == VW_OK && stream->length > MOST_BYTES)
        status = vw_fail(err, VW_EFORMAT, "it is longer than the %d MiB that voxwarp reads",
                         MOST_BYTES >> 20);
    if (status == VW_OK)
        status = vw_stream_to_text(&stream, &head, &count, err);
    if (status == VW_OK)
        status = vw_stream_append_to(stream, &left, text, err);
    vw_stream_close(stream);
    VW_TRY(status);
    vw_text_append(text, "\n", 1);
    return text->out_of_memory ? vw_fail_memory(err) : VW_OK;
}

/* Appends the numbers row by row, and counts the rows, which must be of one length. */
static vw_status parse_rows(const vw_text *text, vw_text *numbers, int64_t *rows, vw_error *err)
{
    if (!vw_is_text(text->bytes, (int64_t)text->length))
        return vw_fail(err, VW_EFORMAT, "it is not text");
    int64_t columns = 0;
    for (char *rest = text->bytes; rest;) {
        const char *cursor = strsep(&rest, "\r\n");
        int64_t found = 0;
        for (double number; vw_scan_number(&cursor, &number) && !isinf(number); found++)
            vw_text_append(numbers, &number, sizeof number);
        cursor = vw_skip_spaces(cursor);
        if (*cursor && *cursor != '#')
            return vw_fail(err, VW_EFORMAT, "row %" PRId64 " is not all finite numbers", *rows + 1);
        if (found && columns && found != columns)
            return vw_fail(err, VW_EFORMAT,
                           "row %" PRId64 " has %" PRId64 " numbers, but the first has %" PRId64,
                           *rows + 1, found, columns);
        columns = found ? found : columns;
        *rows += found > 0;
    }
    return numbers->out_of_memory ? vw_fail_memory(err) : VW_OK;
}

/* FSL has a column for each volume, and some programs a row. A square table is taken as FSL's. */
static vw_status list_by_volume(const vw_text *numbers, int64_t rows, int width, int64_t volumes,
                                vw_text *table, vw_error *err)
{
    const int64_t count = count_of(numbers);
    if (count != width * volumes || (rows != width && rows != volumes))
        return vw_fail(err, VW_EFORMAT,
                       "it has %" PRId64 " x %" PRId64 " numbers, but the image's %" PRId64
                       " volumes need %d x %" PRId64,
                       rows, rows ? count / rows : 0, volumes, width, volumes);
    for (int64_t i = 0; i < count; i++) {
        const int64_t place = rows == width ? i % width * volumes + i / width : i;
        vw_text_append(table, numbers_of(numbers) + place, sizeof(double));
    }
    return table->out_of_memory ? vw_fail_memory(err) : VW_OK;
}

static vw_status read_table(const char *path, const table_kind *kind, int64_t volumes,
                            vw_text *table, vw_error *err)
{
    vw_text text = {0}, numbers = {0};
    int64_t rows = 0;
    vw_status status = read_text(path, &text, err);
    if (status == VW_OK)
        status = parse_rows(&text, &numbers, &rows, err);
    if (status == VW_OK)
        status = list_by_volume(&numbers, rows, kind->width, volumes, table, err);
    free(text.bytes);
    free(numbers.bytes);
    return vw_name_file("", path, status, err);
}

/* `*stamp` is 0 if there is no such file. */
static vw_status read_beside(const vw_reading *reading, const table_kind *kind, vw_text *table,
                             vw_file_stamp *stamp, vw_error *err)
{
    char *path = vw_path_with_suffix(reading->path, image_suffix(reading->path), kind->suffix);
    if (!path)
        return vw_fail_memory(err);
    *stamp = vw_stamp_of_path(path);
    const vw_status status =
        *stamp ? read_table(path, kind, reading->info.frames, table, err) : VW_OK;
    free(path);
    return status;
}

vw_status vw_bvec_read(vw_reading *reading, vw_error *err)
{
    /* A NRRD with gradients of its own may share its name with a NIfTI copy and that one's table.
     */
    if (reading->is_probe || reading->options->raw || reading->info.components > 1 ||
        !image_suffix(reading->path) || vw_metadata_key(&reading->metadata, VW_B_VALUE_KEY))
        return VW_OK;
    vw_bvec *found = &reading->metadata.bvec;
    vw_error cause;
    vw_file_stamp bval_stamp;
    vw_status status = read_beside(reading, &bvec, &found->directions, &found->stamp, &cause);
    if (status == VW_OK && found->stamp)
        status = read_beside(reading, &bval, &found->b_values, &bval_stamp, &cause);
    if (status == VW_ENOMEM)
        return vw_fail_memory(err);
    if (status != VW_OK)
        found->directions.length = found->b_values.length = 0;
    if (status != VW_OK && reading->info.frames > 1) /* a single volume may be a mask of a series */
        vw_text_print(&found->fault, "%s", cause.message);
    const vw_affine axes = vw_fsl_axes(&reading->info.grid);
    change_axes(&axes, &found->directions);
    found->image_stamp = found->stamp ? vw_stamp_of_path(reading->path) : 0;
    return VW_OK;
}

/* ---- What a twin may replace ----------------------------------------------------------------- */

static vw_status holds_already(const char *path, const table_kind *kind, const vw_text *table,
                               bool *holds, vw_error *err)
{
    vw_text old = {0};
    const vw_status status = read_table(path, kind, count_of(table) / kind->width, &old, NULL);
    *holds = status == VW_OK;
    for (int64_t i = 0; *holds && i < count_of(table); i++) {
        const double ours = numbers_of(table)[i], theirs = numbers_of(&old)[i];
        *holds = fabs(ours - theirs) < 1e-6 || (isnan(ours) && isnan(theirs));
    }
    free(old.bytes);
    return status == VW_ENOMEM ? vw_fail_memory(err) : VW_OK;
}

static bool belongs_to_other_image(const vw_metadata *input, const char *path, const char *image)
{
    return input && input->bvec.stamp == vw_stamp_of_path(path) &&
           input->bvec.image_stamp != vw_stamp_of_path(image);
}

/* An existing table is the output's own if that replaces the only image of its name. */
static vw_status check_is_own(const vw_writing *writing, const char *path, vw_error *err)
{
    const char *image = writing->path, *suffix = image_suffix(image);
    bool is_own = vw_stamp_of_path(image) &&
                  !belongs_to_other_image(writing->options->source, path, image) &&
                  !belongs_to_other_image(writing->options->like, path, image);
    for (int i = 0; is_own && i < VW_COUNT(image_suffixes); i++) {
        char *namesake = vw_path_with_suffix(image, suffix, image_suffixes[i]);
        if (!namesake)
            return vw_fail_memory(err);
        is_own = image_suffixes[i] == suffix || !vw_stamp_of_path(namesake);
        free(namesake);
    }
    if (is_own)
        return VW_OK;
    return vw_fail(err, VW_EIO,
                   "its diffusion gradients would replace %.200s, which is not its own; choose "
                   "another name, or remove that file yourself",
                   path);
}

/* ---- Writing --------------------------------------------------------------------------------- */

static void print_table(const table_kind *kind, const vw_text *table, vw_text *text)
{
    const double rounding_error = 1e-12;
    for (int row = 0; row < kind->width; row++) {
        for (int64_t i = row; i < count_of(table); i += kind->width) {
            const double number = numbers_of(table)[i];
            vw_text_print(text, "%s%.10g", i == row ? "" : " ",
                          fabs(number) < rounding_error ? 0 : number);
        }
        vw_text_print(text, "\n");
    }
}

static vw_status write_table(const char *path, const table_kind *kind, const vw_text *table,
                             vw_atomic_file **file, vw_error *err)
{
    vw_text text = {0};
    print_table(kind, table, &text);
    vw_status status = text.out_of_memory ? vw_fail_memory(err) : vw_atomic_open(path, file, err);
    if (status == VW_OK)
        status = vw_atomic_write(*file, 0, text.bytes, (int64_t)text.length, err);
    free(text.bytes);
    return vw_name_file("", path, status, err);
}

static vw_status write_unless_held(const vw_writing *writing, const char *path,
                                   const table_kind *kind, const vw_text *table,
                                   vw_atomic_file **file, vw_error *err)
{
    if (vw_stamp_of_path(path)) {
        bool holds;
        VW_TRY(holds_already(path, kind, table, &holds, err));
        if (holds)
            return VW_OK;
        VW_TRY(check_is_own(writing, path, err));
    }
    return write_table(path, kind, table, file, err);
}

static vw_status write_beside(const vw_writing *writing, const table_kind *kind,
                              const vw_text *table, vw_atomic_file **file, vw_error *err)
{
    char *path = vw_path_with_suffix(writing->path, image_suffix(writing->path), kind->suffix);
    const vw_status status = path && !table->out_of_memory
                                 ? write_unless_held(writing, path, kind, table, file, err)
                                 : vw_fail_memory(err);
    free(path);
    return status;
}

bool vw_can_have_bvec(const vw_writing *writing)
{
    return writing->format && image_suffix(writing->path) && !vw_is_direct_output(writing->path);
}

static const char *why_no_twin(const vw_writing *writing, const vw_bvec *given)
{
    if (given->fault.length)
        return given->fault.bytes;
    if (writing->options->change == VW_CHANGE_PLACE && !writing->options->source->is_turned)
        return "the transform moved the content but did not turn the gradients";
    if (count_of(&given->directions) != bvec.width * writing->info.frames)
        return "the volumes are no longer the input's";
    if (!vw_can_have_bvec(writing))
        return "that needs a file of a format with axes, such as .nii.gz";
    return NULL;
}

vw_status vw_bvec_twin_open(vw_bvec_twin *twin, const vw_writing *writing, vw_error *err)
{
    const vw_metadata *source = writing->options->source;
    if (!source || writing->options->change == VW_CHANGE_MEANING)
        return VW_OK;
    const vw_bvec *given = vw_has_bvec(&source->bvec) ? &source->bvec : &writing->bvec_of_keys;
    if (!vw_has_bvec(given))
        return VW_OK;
    const char *obstacle = why_no_twin(writing, given);
    if (obstacle) {
        vw_warn(&writing->listener, "no .bvec is written beside it: %s", obstacle);
        return VW_OK;
    }
    const vw_affine world = vw_affine_identity(), axes = vw_fsl_axes(&writing->info.grid);
    const vw_affine change = vw_change_of_axes(&world, NULL, &axes);
    vw_text directions = {0};
    vw_text_append(&directions, given->directions.bytes, given->directions.length);
    change_axes(&change, &directions);
    const vw_status status = write_beside(writing, &bvec, &directions, &twin->files[0], err);
    free(directions.bytes);
    VW_TRY(status);
    const vw_text *b_values = &given->b_values;
    return count_of(b_values) ? write_beside(writing, &bval, b_values, &twin->files[1], err)
                              : VW_OK;
}

static vw_status for_both(vw_bvec_twin *twin, vw_status (*step)(vw_atomic_file *, vw_error *),
                          vw_error *err)
{
    const char *names[] = {"its .bvec", "its .bval"};
    for (int i = 0; i < VW_COUNT(twin->files); i++)
        if (twin->files[i])
            VW_TRY(vw_name_file("", names[i], step(twin->files[i], err), err));
    return VW_OK;
}

vw_status vw_bvec_twin_prepare(vw_bvec_twin *twin, vw_error *err)
{
    return for_both(twin, vw_atomic_prepare, err);
}

vw_status vw_bvec_twin_commit(vw_bvec_twin *twin, vw_error *err)
{
    return for_both(twin, vw_atomic_commit, err);
}

void vw_bvec_twin_close(vw_bvec_twin *twin)
{
    for (int i = 0; i < VW_COUNT(twin->files); i++)
        vw_atomic_close(twin->files[i]);
}
