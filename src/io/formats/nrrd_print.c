/* Writing the fields of a NRRD header that place its axes. */
#include "io/formats/nrrd_axes.h"

#include "io/vector_unit.h"

#include <inttypes.h>
#include <string.h>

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

/* The name that the input gave to a unit of no known length, or "". */
static const char *unknown_unit(const vw_writing *writing)
{
    vw_note *note = vw_note_named(&writing->notes, "nrrd_space_unit");
    if (!note || strpbrk(note->value, "\"\\\r\n") || vw_unit_in_mm(note->value) != 0)
        return "";
    note->is_lost = false;
    return note->value;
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
