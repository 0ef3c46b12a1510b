#include "io/formats/nrrd/nrrd.h"
#include "io/metadata/value_fields.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* ---- Reading --------------------------------------------------------------------------------- */

static const struct {
    const char *names;
    int coordinates;
    bool is_anatomical;
    double x_sign, y_sign;
} spaces[] = {
    {"left-posterior-superior|LPS", 3, true, 1, 1},
    {"right-anterior-superior|RAS", 3, true, -1, -1},
    {"left-anterior-superior|LAS", 3, true, 1, -1},
    {"scanner-xyz|3D-right-handed|3D-left-handed", 3, false, 1, 1},
    {"left-posterior-superior-time|LPST", 4, true, 1, 1},
    {"right-anterior-superior-time|RAST", 4, true, -1, -1},
    {"left-anterior-superior-time|LAST", 4, true, 1, -1},
    {"scanner-xyz-time|3D-right-handed-time|3D-left-handed-time", 4, false, 1, 1},
    {"right-up|right-down", 2, false, 1, 1},
};

static vw_status read_words(const vw_text_header *header, const char *names, int count,
                            vw_nrrd_word *words, vw_error *err)
{
    const char *cursor = vw_header_value(header, names);
    if (!cursor)
        return VW_OK;
    int found = 0;
    while (found < count && vw_scan_word(&cursor, words[found], sizeof *words))
        found++;
    return found == count && !*cursor
               ? VW_OK
               : vw_header_fail(header, names, "one word for each axis", err);
}

bool vw_nrrd_scan_vector(const char **cursor, int coordinates, double *vector)
{
    for (int i = 0; i < coordinates; i++)
        if (!vw_scan_char(cursor, i ? ',' : '(') || !vw_scan_number(cursor, &vector[i]))
            return false;
    return coordinates > 0 && vw_scan_char(cursor, ')');
}

static bool scan_directions(const char *cursor, vw_nrrd_axes *axes)
{
    for (int a = 0; a < axes->count; a++) {
        vw_nrrd_word none;
        if (*vw_skip_spaces(cursor) != '(') {
            if (!vw_scan_word(&cursor, none, sizeof none) || !vw_name_is(none, "none"))
                return false;
            continue;
        }
        if (!vw_nrrd_scan_vector(&cursor, axes->coordinates, axes->vector[a]))
            return false;
        for (int i = 0; i < axes->coordinates; i++) /* all NaN is another way to say "none" */
            axes->has_vector[a] |= !isnan(axes->vector[a][i]);
        axes->has_vectors |= axes->has_vector[a];
    }
    return !*cursor;
}

static vw_status read_space(const vw_text_header *header, vw_nrrd_axes *axes, vw_error *err)
{
    int64_t coordinates = 0;
    VW_TRY(vw_header_integer(header, "space dimension", 1, &coordinates, err));
    if (coordinates > VW_NRRD_MOST_COORDINATES)
        return vw_header_fail(header, "space dimension", "1, 2, 3, or 4 with time", err);
    axes->coordinates = (int)coordinates;
    const char *name = vw_header_value(header, "space");
    if (name) {
        int i = 0;
        while (i < VW_COUNT(spaces) && !vw_name_is(name, spaces[i].names))
            i++;
        if (i == VW_COUNT(spaces))
            return vw_header_fail(header, "space", "one of NRRD's, such as LPS or RAS", err);
        axes->coordinates = spaces[i].coordinates;
        axes->is_anatomical = spaces[i].is_anatomical;
        axes->lps_sign[0] = spaces[i].x_sign;
        axes->lps_sign[1] = spaces[i].y_sign;
    }
    const char *directions = vw_header_value(header, "space directions");
    if (directions && !scan_directions(directions, axes))
        return vw_header_fail(header, "space directions",
                              "\"none\" or a vector of the header's space for each axis", err);
    const char *origin = vw_header_value(header, "space origin");
    if (origin && !(vw_nrrd_scan_vector(&origin, axes->coordinates, axes->origin) && !*origin))
        return vw_header_fail(header, "space origin", "a vector of the header's space", err);
    return read_words(header, "space units", axes->coordinates, axes->space_unit, err);
}

static vw_status read_fields(const vw_text_header *header, vw_nrrd_axes *axes, vw_error *err)
{
    int64_t count = 0;
    VW_TRY(vw_header_integer(header, "dimension", 1, &count, err));
    if (count < 1 || count > VW_NRRD_MOST_AXES)
        return vw_header_fail(header, "dimension", "1 to 16", err);
    axes->count = (int)count;
    for (int a = 0; a < VW_NRRD_MOST_AXES; a++)
        axes->spacing[a] = axes->min[a] = axes->max[a] = NAN;
    VW_TRY(vw_header_sizes(header, "sizes", axes->count, axes->size, err));
    VW_TRY(read_words(header, "kinds", axes->count, axes->kind, err));
    VW_TRY(read_words(header, "centers|centerings", axes->count, axes->centring, err));
    VW_TRY(read_words(header, "units", axes->count, axes->unit, err));
    VW_TRY(vw_header_numbers(header, "spacings", axes->count, axes->spacing, err));
    VW_TRY(vw_header_numbers(header, "axis mins", axes->count, axes->min, err));
    VW_TRY(vw_header_numbers(header, "axis maxs", axes->count, axes->max, err));
    return read_space(header, axes, err);
}

static bool is_time(const vw_nrrd_axes *axes, int a)
{
    const double *vector = axes->vector[a];
    return vw_name_is(axes->kind[a], "time") || vw_unit_in_seconds(axes->unit[a]) != 0 ||
           (axes->has_vector[a] && axes->coordinates == 4 && vector[0] == 0 && vector[1] == 0 &&
            vector[2] == 0);
}

static bool is_space(const vw_nrrd_axes *axes, int a)
{
    if (axes->has_vectors)
        return axes->has_vector[a];
    if (*axes->kind[a] && !vw_name_is(axes->kind[a], "none|???"))
        return vw_name_is(axes->kind[a], "domain|space");
    /* Files without "kinds" show a volume's components as a first axis that has no spacing. */
    return a > 0 || axes->count < 4 || !isnan(axes->spacing[0]) || isnan(axes->spacing[1]);
}

/* A fourth axis of space (which is how ITK writes time) or a second list of values becomes the
 * frames. Returns the number of axes of space, or 0 if the roles do not suffice. */
static int assign_roles(vw_nrrd_axes *axes)
{
    bool taken[VW_VIEW_AXES] = {false};
    int ndim = 0;
    for (int a = 0; a < axes->count; a++) {
        const bool is_stub = axes->size[a] == 1;
        int role;
        if (is_time(axes, a))
            role = VW_FRAME;
        else if (is_space(axes, a))
            role = ndim < 3 ? ndim++ : is_stub && !axes->has_vector[a] ? VW_NO_ROLE : VW_FRAME;
        else
            role = is_stub ? VW_NO_ROLE : taken[VW_COMPONENT] ? VW_FRAME : VW_COMPONENT;
        if (role != VW_NO_ROLE && taken[role] && !is_stub)
            return 0;
        axes->role[a] = role == VW_NO_ROLE || taken[role] ? VW_NO_ROLE : role;
        if (role != VW_NO_ROLE)
            taken[role] = true;
    }
    return ndim;
}

/* The step and first position of an axis without a vector. The step is NaN if unknown. */
static void place_by_spacing(const vw_nrrd_axes *axes, int a, double *step, double *first)
{
    const bool on_nodes = vw_name_is(axes->centring[a], "node");
    *step = axes->spacing[a];
    if (isnan(*step) && axes->size[a] > on_nodes)
        *step = (axes->max[a] - axes->min[a]) / (double)(axes->size[a] - on_nodes);
    *first = isnan(axes->min[a] + *step) ? 0 : axes->min[a] + (on_nodes ? 0 : *step / 2);
}

/* The factor from `unit` to the grid's unit. The first unit that is named becomes the grid's. */
static double unit_factor(vw_grid *grid, const char *unit)
{
    const double unit_mm = vw_unit_in_mm(unit);
    if (grid->unit_mm == 0)
        grid->unit_mm = unit_mm;
    return unit_mm == 0 ? 1 : unit_mm / grid->unit_mm;
}

static void place_without_vectors(const vw_nrrd_axes *axes, vw_grid *grid)
{
    for (int a = 0; a < axes->count; a++) {
        const int r = axes->role[a];
        if (r == VW_NO_ROLE || r >= grid->ndim)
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

/* A line in a plane or in space becomes a slice one voxel wide, towards the nearest world axis. */
static void add_perpendicular(vw_grid *grid, int lengths)
{
    int least = 0;
    for (int row = 1; row < lengths; row++)
        if (fabs(grid->direction[row][VW_X]) < fabs(grid->direction[least][VW_X]))
            least = row;
    double across[3];
    for (int row = 0; row < 3; row++)
        across[row] = (row == least) - grid->direction[least][VW_X] * grid->direction[row][VW_X];
    set_axis(grid, VW_Y, across);
    grid->spacing[VW_Y] = 1;
    grid->ndim = 2;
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
static vw_status place_by_vectors(const vw_nrrd_axes *axes, int lengths, vw_grid *grid,
                                  vw_error *err)
{
    if (lengths < grid->ndim)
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
            if (axes->role[a] == VW_FRAME && axes->has_vector[a] && vector[row] != 0)
                return vw_fail(err, VW_EFORMAT,
                               "voxwarp does not read frames that move in space; correct the "
                               "header's \"space directions\"");
        }
        if (axes->role[a] != VW_NO_ROLE && axes->role[a] < grid->ndim)
            set_axis(grid, axes->role[a], vector);
    }
    if (lengths > 1 && grid->ndim == 1)
        add_perpendicular(grid, lengths);
    if (lengths > grid->ndim)
        add_normal(grid);
    return VW_OK;
}

static void place_frames(const vw_nrrd_axes *axes, int a, vw_image_info *info)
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
    } else if (info->time_step == 1) { /* a step of 1 without a unit is only a placeholder */
        info->time_step = 0;
    }
}

/* A unit of no known length is kept by its name. */
static void keep_unknown_unit(const vw_nrrd_axes *axes, vw_reading *reading)
{
    const char *unit = axes->space_unit[0];
    for (int a = 0; a < axes->count; a++)
        if (axes->role[a] == VW_X && *axes->unit[a])
            unit = axes->unit[a];
    if (reading->info.grid.unit_mm == 0 && *unit && !vw_name_is(unit, "???|pixel|pixels"))
        vw_pairs_add(&reading->metadata.header_fields, "nrrd_space_unit", unit);
}

vw_status vw_nrrd_read_axes(const vw_text_header *header, vw_nrrd_axes *axes, vw_reading *reading,
                            vw_error *err)
{
    *axes = (vw_nrrd_axes){.lps_sign = {1, 1, 1, 1}};
    VW_TRY(read_fields(header, axes, err));
    const int ndim = assign_roles(axes);
    if (ndim == 0)
        return vw_fail(err, VW_EFORMAT,
                       "voxwarp reads 1 to 3 axes of space, one of time and one of components; "
                       "say which is which in the header's \"kinds\"");

    vw_image_info *info = &reading->info;
    int64_t size[VW_VIEW_AXES] = {1, 1, 1, 1, 1};
    int order[VW_VIEW_AXES], stored = 0, lengths = (int)vw_min(axes->coordinates, 3);
    for (int a = 0; a < axes->count; a++) {
        const int role = axes->role[a];
        if (role == VW_NO_ROLE)
            continue;
        order[stored++] = role;
        size[role] = axes->size[a];
        if (role == VW_FRAME)
            place_frames(axes, a, info);
        if (role == VW_FRAME && axes->has_vector[a])
            lengths = axes->coordinates - 1;
    }
    vw_storage_set_order(&reading->storage, order, stored);
    info->grid = vw_grid_of_size(ndim, size);
    info->components = size[VW_COMPONENT];
    info->frames = size[VW_FRAME];
    if (axes->has_vectors)
        VW_TRY(place_by_vectors(axes, lengths, &info->grid, err));
    else
        place_without_vectors(axes, &info->grid);
    keep_unknown_unit(axes, reading);
    return VW_OK;
}

/* ---- Writing --------------------------------------------------------------------------------- */

/* An image with frames gets `time` as a last coordinate, since ITK reads frames only as an axis of
 * the world. */
static void print_vector(vw_text *header, const vw_image_info *info, const double *lengths,
                         double scale, double time)
{
    for (int row = 0; row < info->grid.ndim && row < 3; row++)
        vw_text_number(header, row ? "," : " (", lengths[row] * scale);
    if (info->frames > 1)
        vw_text_number(header, ",", time);
    vw_text_print(header, ")");
}

/* The name that the input gave to a unit of no known length, or "". */
static const char *unknown_unit(const vw_writing *writing)
{
    vw_header_field *field = vw_find_field(&writing->header_fields, "nrrd_space_unit");
    if (!field || strpbrk(field->value, "\"\\\r\n") || vw_unit_in_mm(field->value) != 0)
        return "";
    field->is_lost = false;
    return field->value;
}

static void print_space(vw_writing *writing)
{
    vw_text *header = &writing->header;
    const vw_image_info *info = &writing->info;
    const vw_grid *grid = &info->grid;
    const bool has_time = info->frames > 1;
    const char *unknown = unknown_unit(writing);
    const char *unit = grid->unit_mm == 0 ? unknown : vw_unit_name(grid->unit_mm, VW_UNIT_ASCII);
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

    if (grid->unit_mm != 0 || *unknown || (has_time && info->time_step > 0)) {
        vw_text_print(header, "\nspace units:");
        for (int a = 0; a < grid->ndim; a++)
            vw_text_print(header, " \"%s\"", unit ? unit : "mm");
        if (has_time)
            vw_text_print(header, " \"%s\"", info->time_step > 0 ? "s" : "");
    }
    vw_text_print(header, "\n");
    vw_vector_unit_print(header, ":=", info, scale);
}

void vw_nrrd_print_axes(vw_writing *writing, const char *component_kind)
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
        vw_text_print(header, " %s", component_kind);
    for (int a = 0; a < info->grid.ndim; a++)
        vw_text_print(header, " domain");
    vw_text_print(header, "%s\n", has_time ? " time" : "");
    print_space(writing);
}
