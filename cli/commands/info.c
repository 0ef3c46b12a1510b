/* voxwarp info: what a file's header says, and what its values are. */
#include "commands/command.h"
#include "defaults.h"
#include "files.h"
#include "messages.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static int64_t at_least_one(int64_t count)
{
    return count > 1 ? count : 1;
}

static void print_json_list(const char *key, const double *numbers, int count)
{
    printf("  \"%s\": ", key);
    json_print_numbers(numbers, count);
    printf(",\n");
}

/* The library's 0 for unknown becomes null. */
static void print_json_if_known(const char *key, double number)
{
    printf("  \"%s\": ", key);
    if (number == 0)
        printf("null");
    else
        json_print_number(number);
    printf(",\n");
}

static void print_json(const vw_reader *input, const char *values)
{
    const vw_image_info *info = vw_reader_info(input);
    const vw_metadata *header = vw_reader_metadata(input);
    const vw_grid *grid = &info->grid;
    const int ndim = grid->ndim;
    double size[3], direction[9];
    for (int r = 0; r < ndim; r++) {
        size[r] = (double)grid->size[r];
        for (int c = 0; c < ndim; c++)
            direction[r * ndim + c] = grid->direction[r][c];
    }
    printf("{\n");
    print_json_list("size", size, ndim);
    print_json_list("spacing", grid->spacing, ndim);
    print_json_list("origin", grid->origin, ndim);
    print_json_list("direction", direction, ndim * ndim);
    for (int a = 0; a < ndim; a++)
        if (vw_metadata_nodes(header, a))
            print_json_list((const char *[]){"nodes_x", "nodes_y", "nodes_z"}[a],
                            vw_metadata_nodes(header, a), (int)grid->size[a]);
    print_json_if_known("unit_mm", grid->unit_mm);
    printf("  \"type\": \"%s\",\n", vw_type_name(info->type));
    if (values)
        printf("  \"values\": \"%s\",\n", values);
    else
        printf("  \"values\": null,\n");
    double nodata;
    if (vw_metadata_nodata(header, &nodata) && isfinite(nodata)) {
        printf("  \"nodata\": ");
        json_print_number(nodata);
        printf(",\n");
    }
    printf("  \"components\": %" PRId64 ",\n", at_least_one(info->components));
    printf("  \"frames\": %" PRId64 ",\n", at_least_one(info->frames));
    print_json_if_known("time_step", info->time_step);
    printf("  \"format\": ");
    json_print_string(vw_reader_format(input));
    printf("\n}\n");
}

/* Seven digits hide the noise of a float32 header. */
static void print_row(const char *label, const double *numbers, int count, double unit_mm)
{
    printf("%-12s", label);
    for (int i = 0; i < count; i++)
        printf("%s%.7g", i ? ", " : "", numbers[i] == 0 ? 0 : numbers[i]);
    if (vw_unit_name(unit_mm, VW_UNIT_ASCII))
        printf(" %s", vw_unit_name(unit_mm, VW_UNIT_ASCII));
    else if (unit_mm != 0)
        printf(" in units of %g mm", unit_mm);
    putchar('\n');
}

static void print_gaps(char axis, const double *nodes, int64_t count)
{
    double least = INFINITY, greatest = 0;
    for (int64_t i = 1; i < count; i++) {
        least = fmin(least, nodes[i] - nodes[i - 1]);
        greatest = fmax(greatest, nodes[i] - nodes[i - 1]);
    }
    printf("%-12s%c is uneven, from %.7g to %.7g\n", "", axis, least, greatest);
}

static void print_direction(const vw_grid *grid)
{
    for (int r = 0; r < grid->ndim; r++) {
        double row[3];
        for (int c = 0; c < grid->ndim; c++) /* a quaternion leaves 1e-19 where 0 is meant */
            row[c] = fabs(grid->direction[r][c]) < 1e-12 ? 0 : grid->direction[r][c];
        print_row(r ? "" : "direction", row, grid->ndim, 0);
    }
}

/* The side that each axis points to most nearly, in the letters of --orient. */
static void print_sides(const vw_grid *grid)
{
    static const char sides[3][2] = {{'L', 'R'}, {'P', 'A'}, {'S', 'I'}};
    printf("axes        ");
    for (int a = 0; a < grid->ndim; a++) {
        int nearest = 0;
        for (int r = 1; r < grid->ndim; r++)
            if (fabs(grid->direction[r][a]) > fabs(grid->direction[nearest][a]))
                nearest = r;
        putchar(sides[nearest][grid->direction[nearest][a] < 0]);
    }
    putchar('\n');
}

static void print_plain(const vw_reader *input, const char *values)
{
    const vw_image_info *info = vw_reader_info(input);
    const vw_metadata *header = vw_reader_metadata(input);
    const vw_grid *grid = &info->grid;
    printf("format      %s\n", vw_reader_format(input));
    printf("size        ");
    for (int a = 0; a < grid->ndim; a++)
        printf("%s%" PRId64, a ? ", " : "", grid->size[a]);
    putchar('\n');
    print_row("spacing", grid->spacing, grid->ndim, grid->unit_mm);
    for (int a = 0; a < grid->ndim; a++)
        if (vw_metadata_nodes(header, a))
            print_gaps("xyz"[a], vw_metadata_nodes(header, a), grid -> size[a]);
    print_row("origin", grid->origin, grid->ndim, grid->unit_mm);
    print_direction(grid);
    print_sides(grid);
    printf("type        %s\n", vw_type_name(info->type));
    printf("values      %s\n", values ? values : "unknown");
    double nodata;
    if (vw_metadata_nodata(header, &nodata))
        print_row("nodata", &nodata, 1, 0);
    printf("components  %" PRId64 "\n", at_least_one(info->components));
    printf("frames      %" PRId64, at_least_one(info->frames));
    if (info->frames > 1 && info->time_step != 0)
        printf(", %.7g s apart", info->time_step);
    putchar('\n');
}

static vw_status run(const arguments *args, vw_error *err)
{
    vw_reader *input;
    TRY(open_input(args, &input, err));
    input_values values = {0};
    vw_status status = find_kind(args, input, true, &values, err);
    if (status == VW_EFORMAT) { /* damaged voxels must not hide the header */
        print_warning("%s", err->message);
        status = VW_OK;
    }
    if (status == VW_OK)
        (arg_find(args, OPT_JSON) ? print_json : print_plain)(input,
                                                              vw_value_kind_name(values.kind));
    vw_reader_close(input);
    return status;
}

static const example examples[] = {
    {"See an image's size and geometry", "info ct.nii.gz"},
    {"The same for a script", "info ct.nii.gz --json"},
    {0},
};

const command info_command = {
    .name = "info",
    .operands = {"IN"},
    .groups = GROUP_FILES | GROUP_JSON,
    .summary = "Describe an image",
    .description =
        "Prints the size, geometry and type of IN, and whether its values are labels, ct "
        "or plain. Axes are listed x, y, z, and positions are in LPS space, as in ITK.",
    .examples = examples,
    .takes_uneven = true,
    .run = run,
};
