#include "points/table.h"

#include "messages.h"
#include "standard_streams.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

vw_status check_table_path(const char *path, vw_error *err)
{
    if (is_standard_stream(path) || is_nameless_stream(path) || has_extension(path, ".csv") ||
        has_extension(path, ".npy"))
        return VW_OK;
    return fail(err, VW_EINVAL,
                "%s: give a name that ends in .csv or .npy, or - for CSV on standard output", path);
}

static int64_t columns_in_frame(const arguments *args, const vw_image_info *input)
{
    return input->components * (arg_find(args, OPT_GRADIENT) ? 1 + input->grid.ndim : 1);
}

vw_status table_create(const arguments *args, const vw_image_info *input, vw_type type,
                       int64_t point_count, vw_image *table, vw_image *values, vw_error *err)
{
    const int64_t columns = columns_in_frame(args, input);
    const vw_image_info rows = {.grid = vw_grid_of_size(1, &point_count),
                                .type = type,
                                .components = columns * input->frames};
    TRY(vw_image_alloc(&rows, table, err));
    *values = *table;
    values->info.components = columns;
    values->info.frames = input->frames;
    values->buffer.stride[VW_FRAME] = columns * values->buffer.stride[VW_COMPONENT];
    return VW_OK;
}

typedef struct column_name {
    char text[56];
} column_name;

/* "value", or at most "value_t4_c2_dx". */
static column_name name_column(const arguments *args, const vw_image_info *input,
                               const char *letters, int64_t column)
{
    const int64_t in_frame = column % columns_in_frame(args, input);
    const int64_t derivative = in_frame - input->components;
    column_name name = {"value"};
    if (input->frames > 1)
        append(name.text, sizeof name.text, "_t%" PRId64, column / columns_in_frame(args, input));
    if (input->components > 1)
        append(name.text, sizeof name.text, "_c%" PRId64,
               derivative < 0 ? in_frame : derivative / input->grid.ndim);
    if (derivative >= 0)
        append(name.text, sizeof name.text, "_d%c", letters[derivative % input->grid.ndim]);
    return name;
}

vw_status table_write(const arguments *args, const vw_image_info *input, const vw_points *points,
                      const vw_image *table, vw_error *err)
{
    const char *path = output_path(args);
    if (has_extension(path, ".npy"))
        return vw_write(path, table, NULL, err);
    const char *letters = vw_points_space(points) == VW_SPACE_RAS ? "ras" : "xyz";
    const size_t count = (size_t)table->info.components;
    column_name *names = calloc(count, sizeof *names);
    const char **texts = calloc(count, sizeof *texts);
    for (size_t c = 0; names && texts && c < count; c++) {
        names[c] = name_column(args, input, letters, (int64_t)c);
        texts[c] = names[c].text;
    }
    const vw_status status =
        names && texts
            ? vw_points_write(is_standard_stream(path) ? NULL : path, points, table, texts, err)
            : fail(err, VW_ENOMEM, "out of memory for the columns' names");
    free(texts);
    free(names);
    return status;
}
