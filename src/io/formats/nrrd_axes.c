#include "io/formats/nrrd_axes.h"

#include "io/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_AXES = VW_VIEW_AXES, MOST_COORDINATES = 4, WORD_BYTES = 40 };

typedef char word[WORD_BYTES];

/* The fields as the header has them. Absent numbers are NaN, and absent words are empty. */
typedef struct axis_fields {
    int count;
    int64_t size[MOST_AXES];
    word kind[MOST_AXES], centring[MOST_AXES], unit[MOST_AXES];
    double spacing[MOST_AXES], min[MOST_AXES], max[MOST_AXES];

    int coordinates; /* of the world, with time if it has that; 0 if the header names none */
    double lps_sign[MOST_COORDINATES];
    word space_unit[MOST_COORDINATES];
    double origin[MOST_COORDINATES];
    double vector[MOST_AXES][MOST_COORDINATES];
    bool has_vector[MOST_AXES], has_vectors;
} axis_fields;

static const struct {
    const char *names;
    int coordinates;
    double x_sign, y_sign;
} spaces[] = {
    {"left-posterior-superior|LPS|scanner-xyz|3D-right-handed|3D-left-handed", 3, 1, 1},
    {"right-anterior-superior|RAS", 3, -1, -1},
    {"left-anterior-superior|LAS", 3, 1, -1},
    {"left-posterior-superior-time|LPST|scanner-xyz-time|3D-right-handed-time|3D-left-handed-time",
     4, 1, 1},
    {"right-anterior-superior-time|RAST", 4, -1, -1},
    {"left-anterior-superior-time|LAST", 4, 1, -1},
    {"right-up|right-down", 2, 1, 1},
};

static vw_status read_words(const vw_fields *fields, const char *names, int count, word *words,
                            vw_error *err)
{
    const char *cursor = vw_field(fields, names);
    if (!cursor)
        return VW_OK;
    int found = 0;
    while (found < count && vw_scan_word(&cursor, words[found], WORD_BYTES))
        found++;
    return found == count && !*cursor ? VW_OK
                                      : vw_field_fail(fields, names, "one word for each axis", err);
}

static bool scan_vector(const char **cursor, int coordinates, double *vector)
{
    for (int i = 0; i < coordinates; i++)
        if (!vw_scan_char(cursor, i ? ',' : '(') || !vw_scan_number(cursor, &vector[i]))
            return false;
    return coordinates > 0 && vw_scan_char(cursor, ')');
}

static bool scan_directions(const char *cursor, axis_fields *axes)
{
    for (int a = 0; a < axes->count; a++) {
        word none;
        if (*vw_skip_spaces(cursor) != '(') {
            if (!vw_scan_word(&cursor, none, sizeof none) || !vw_name_is(none, "none"))
                return false;
            continue;
        }
        if (!scan_vector(&cursor, axes->coordinates, axes->vector[a]))
            return false;
        for (int i = 0; i < axes->coordinates; i++) /* all NaN is another way to say "none" */
            axes->has_vector[a] |= !isnan(axes->vector[a][i]);
        axes->has_vectors |= axes->has_vector[a];
    }
    return !*cursor;
}

static vw_status read_space(const vw_fields *fields, axis_fields *axes, vw_error *err)
{
    int64_t coordinates = 0;
    VW_TRY(vw_field_integer(fields, "space dimension", 1, &coordinates, err));
    if (coordinates > MOST_COORDINATES)
        return vw_field_fail(fields, "space dimension", "1, 2, 3, or 4 with time", err);
    axes->coordinates = (int)coordinates;
    const char *name = vw_field(fields, "space");
    if (name) {
        int i = 0;
        while (i < VW_COUNT(spaces) && !vw_name_is(name, spaces[i].names))
            i++;
        if (i == VW_COUNT(spaces))
            return vw_field_fail(fields, "space", "one of NRRD's, such as LPS or RAS", err);
        axes->coordinates = spaces[i].coordinates;
        axes->lps_sign[0] = spaces[i].x_sign;
        axes->lps_sign[1] = spaces[i].y_sign;
    }
    const char *directions = vw_field(fields, "space directions");
    if (directions && !scan_directions(directions, axes))
        return vw_field_fail(fields, "space directions",
                             "\"none\" or a vector of the header's space for each axis", err);
    const char *origin = vw_field(fields, "space origin");
    if (origin && !(scan_vector(&origin, axes->coordinates, axes->origin) && !*origin))
        return vw_field_fail(fields, "space origin", "a vector of the header's space", err);
    return read_words(fields, "space units", axes->coordinates, axes->space_unit, err);
}

static vw_status read_fields(const vw_fields *fields, axis_fields *axes, vw_error *err)
{
    int64_t count = 0;
    VW_TRY(vw_field_integer(fields, "dimension", 1, &count, err));
    if (count < 1 || count > MOST_AXES)
        return vw_field_fail(fields, "dimension", "1 to 5: space, time and components", err);
    axes->count = (int)count;
    for (int a = 0; a < MOST_AXES; a++)
        axes->spacing[a] = axes->min[a] = axes->max[a] = NAN;
    VW_TRY(vw_field_sizes(fields, "sizes", axes->count, axes->size, err));
    VW_TRY(read_words(fields, "kinds", axes->count, axes->kind, err));
    VW_TRY(read_words(fields, "centers|centerings", axes->count, axes->centring, err));
    VW_TRY(read_words(fields, "units", axes->count, axes->unit, err));
    VW_TRY(vw_field_numbers(fields, "spacings", axes->count, axes->spacing, err));
    VW_TRY(vw_field_numbers(fields, "axis mins", axes->count, axes->min, err));
    VW_TRY(vw_field_numbers(fields, "axis maxs", axes->count, axes->max, err));
    return read_space(fields, axes, err);
}

/* Gives each stored axis its role, VW_X ... VW_COMPONENT. A fourth axis of space (which is how ITK
 * writes time) or a second list of values becomes the frames. Returns the number of axes of space,
 * or 0 if the roles do not suffice. */
static int assign_roles(const axis_fields *axes, int *role)
{
    bool taken[VW_VIEW_AXES] = {false};
    int ndim = 0;
    for (int a = 0; a < axes->count; a++) {
        const bool kind_is_space =
            !*axes->kind[a] || vw_name_is(axes->kind[a], "domain|space|none|???");
        if (vw_name_is(axes->kind[a], "time"))
            role[a] = VW_FRAME;
        else if (axes->has_vectors ? axes->has_vector[a] : kind_is_space)
            role[a] = ndim < 3 ? ndim++ : VW_FRAME;
        else
            role[a] = taken[VW_COMPONENT] ? VW_FRAME : VW_COMPONENT;
        if (taken[role[a]])
            return 0;
        taken[role[a]] = true;
    }
    return ndim;
}

/* The step and first position of an axis without a vector. The step is NaN if unknown. */
static void place_by_spacing(const axis_fields *axes, int a, double *step, double *first)
{
    const bool on_nodes = vw_name_is(axes->centring[a], "node");
    *step = axes->spacing[a];
    if (isnan(*step) && axes->size[a] > on_nodes)
        *step = (axes->max[a] - axes->min[a]) / (double)(axes->size[a] - on_nodes);
    *first = isnan(axes->min[a] + *step) ? 0 : axes->min[a] + (on_nodes ? 0 : *step / 2);
}

/* What turns lengths in a unit into the grid's, which is the first one named. */
static double unit_factor(vw_grid *grid, const char *unit)
{
    const double unit_mm = vw_unit_in_mm(unit);
    if (grid->unit_mm == 0)
        grid->unit_mm = unit_mm;
    return unit_mm == 0 ? 1 : unit_mm / grid->unit_mm;
}

static void place_without_vectors(const axis_fields *axes, const int *role, vw_grid *grid)
{
    for (int a = 0; a < axes->count; a++) {
        const int r = role[a];
        if (r >= grid->ndim)
            continue;
        double step, first;
        place_by_spacing(axes, a, &step, &first);
        const double factor =
            unit_factor(grid, *axes->unit[a] ? axes->unit[a] : axes->space_unit[r]);
        grid->spacing[r] = isnan(step) ? 1 : step * factor;
        grid->origin[r] = (first + axes->origin[r] * axes->lps_sign[r]) * factor;
    }
}

static void set_axis(vw_grid *grid, int axis, const double vector[3])
{
    grid->spacing[axis] =
        sqrt(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]);
    for (int row = 0; row < 3; row++)
        grid->direction[row][axis] = vector[row] / grid->spacing[axis];
}

/* A slice in a space of three dimensions becomes a volume one voxel thick. */
static void add_normal(vw_grid *grid)
{
    double normal[3];
    for (int row = 0; row < 3; row++) {
        const double *next = grid->direction[(row + 1) % 3], *last = grid->direction[(row + 2) % 3];
        normal[row] = next[0] * last[1] - last[0] * next[1];
    }
    set_axis(grid, VW_Z, normal);
    grid->spacing[VW_Z] = 1;
    grid->ndim = 3;
}

/* `lengths` is how many of the world's coordinates are not time. */
static vw_status place_by_vectors(const axis_fields *axes, const int *role, int lengths,
                                  vw_grid *grid, vw_error *err)
{
    if (lengths != grid->ndim && !(lengths == 3 && grid->ndim == 2))
        return vw_fail(err, VW_EFORMAT,
                       "voxwarp does not read %d axes in a space of %d dimensions; correct the "
                       "header's \"space directions\"",
                       grid->ndim, lengths);
    double factor[3] = {0};
    for (int row = 0; row < lengths; row++) {
        factor[row] = axes->lps_sign[row] * unit_factor(grid, axes->space_unit[row]);
        grid->origin[row] = axes->origin[row] * factor[row];
    }
    for (int a = 0; a < axes->count; a++) {
        double vector[3] = {0};
        for (int row = 0; row < lengths; row++) {
            vector[row] = axes->vector[a][row] * factor[row];
            if (role[a] == VW_FRAME && axes->has_vector[a] && vector[row] != 0)
                return vw_fail(err, VW_EFORMAT,
                               "voxwarp does not read frames that move in space; correct the "
                               "header's \"space directions\"");
        }
        if (role[a] < grid->ndim)
            set_axis(grid, role[a], vector);
    }
    if (lengths > grid->ndim)
        add_normal(grid);
    return VW_OK;
}

static void place_frames(const axis_fields *axes, int a, vw_image_info *info)
{
    const char *unit = axes->unit[a];
    if (axes->has_vector[a]) {
        const int time = axes->coordinates - 1;
        info->time_step = axes->vector[a][time];
        info->time_origin = axes->origin[time];
        unit = axes->space_unit[time];
    } else {
        place_by_spacing(axes, a, &info->time_step, &info->time_origin);
    }
    const double seconds = vw_unit_in_seconds(unit);
    if (seconds != 0) {
        info->time_step *= seconds;
        info->time_origin *= seconds;
    } else if (info->time_step == 1) { /* what is written for want of a step */
        info->time_step = 0;
    }
}

vw_status vw_nrrd_read_axes(const vw_fields *fields, vw_reading *reading, vw_error *err)
{
    axis_fields axes = {.lps_sign = {1, 1, 1, 1}};
    int role[MOST_AXES];
    VW_TRY(read_fields(fields, &axes, err));
    const int ndim = assign_roles(&axes, role);
    if (ndim == 0)
        return vw_fail(err, VW_EFORMAT,
                       "voxwarp reads 1 to 3 axes of space, one of time and one of components; "
                       "say which is which in the header's \"kinds\"");
    vw_storage_set_order(&reading->storage, role, axes.count);

    vw_image_info *info = &reading->info;
    int64_t size[VW_VIEW_AXES] = {1, 1, 1, 1, 1};
    int lengths = (int)vw_min(axes.coordinates, 3);
    for (int a = 0; a < axes.count; a++) {
        size[role[a]] = axes.size[a];
        if (role[a] == VW_COMPONENT)
            reading->metadata.is_colour = vw_name_is(axes.kind[a], "RGB-color|RGBA-color");
        if (role[a] == VW_FRAME)
            place_frames(&axes, a, info);
        if (role[a] == VW_FRAME && axes.has_vector[a])
            lengths = axes.coordinates - 1;
    }
    info->grid = vw_grid_of_size(ndim, size);
    info->components = size[VW_COMPONENT];
    info->frames = size[VW_FRAME];
    if (axes.has_vectors)
        return place_by_vectors(&axes, role, lengths, &info->grid, err);
    place_without_vectors(&axes, role, &info->grid);
    return VW_OK;
}

/* `time` is appended for an image with frames: ITK reads them only as an axis of the world. */
static void print_vector(vw_text *header, const vw_image_info *info, const double *lengths,
                         double scale, double time)
{
    for (int row = 0; row < info->grid.ndim && row < 3; row++)
        vw_text_number(header, row ? "," : " (", lengths[row] * scale);
    if (info->frames > 1)
        vw_text_number(header, ",", time);
    vw_text_print(header, ")");
}

static void print_space(vw_text *header, const vw_image_info *info)
{
    const vw_grid *grid = &info->grid;
    const bool has_time = info->frames > 1;
    const char *unit = grid->unit_mm == 0 ? "" : vw_unit_name(grid->unit_mm);
    const double scale = unit ? 1 : grid->unit_mm;
    if (grid->ndim == 3)
        vw_text_print(header, "space: left-posterior-superior%s\n", has_time ? "-time" : "");
    else
        vw_text_print(header, "space dimension: %d\n", grid->ndim + has_time);

    vw_text_print(header, "space directions:%s", info->components > 1 ? " none" : "");
    for (int a = 0; a < grid->ndim; a++) {
        const double column[] = {grid->direction[0][a], grid->direction[1][a],
                                 grid->direction[2][a]};
        print_vector(header, info, column, grid->spacing[a] * scale, 0);
    }
    if (has_time)
        print_vector(header, info, (double[3]){0}, 1, info->time_step > 0 ? info->time_step : 1);
    vw_text_print(header, "\nspace origin:");
    print_vector(header, info, grid->origin, scale, info->time_origin);

    if (grid->unit_mm != 0 || (has_time && info->time_step > 0)) {
        vw_text_print(header, "\nspace units:");
        for (int a = 0; a < grid->ndim; a++)
            vw_text_print(header, " \"%s\"", unit ? unit : "mm");
        if (has_time)
            vw_text_print(header, " \"%s\"", info->time_step > 0 ? "s" : "");
    }
    vw_text_print(header, "\n");
}

static const char *kind_of_components(const vw_writing *writing)
{
    if (writing->like.is_colour && writing->info.components == 3)
        return "RGB-color";
    return writing->like.is_colour && writing->info.components == 4 ? "RGBA-color" : "vector";
}

void vw_nrrd_print_axes(vw_writing *writing)
{
    const vw_image_info *info = &writing->info;
    const bool has_components = info->components > 1, has_time = info->frames > 1;
    vw_text *header = &writing->header;
    vw_text_print(header, "dimension: %d\nsizes:", has_components + info->grid.ndim + has_time);
    if (has_components)
        vw_text_print(header, " %" PRId64, info->components);
    for (int a = 0; a < info->grid.ndim; a++)
        vw_text_print(header, " %" PRId64, info->grid.size[a]);
    if (has_time)
        vw_text_print(header, " %" PRId64, info->frames);

    vw_text_print(header, "\nkinds:");
    if (has_components)
        vw_text_print(header, " %s", kind_of_components(writing));
    for (int a = 0; a < info->grid.ndim; a++)
        vw_text_print(header, " domain");
    vw_text_print(header, "%s\n", has_time ? " time" : "");
    print_space(header, info);
}
