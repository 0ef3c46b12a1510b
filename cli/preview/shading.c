#include "preview/shading.h"

#include "messages.h"
#include "preview/panels.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

int64_t shown_components(int64_t components)
{
    return components == 3 || components == 4 ? 3 : 1;
}

bool is_negative(const vw_reader *reader)
{
    const char *model = vw_metadata_key(vw_reader_metadata(reader), "photometric_interpretation");
    return model && strcmp(model, "MONOCHROME1") == 0;
}

/* ---- A sample of the values ------------------------------------------------------------------ */

typedef struct sample {
    double *values;
    int64_t count;
} sample;

/* Samples rows from all over the volume. */
static vw_status take_sample(const vw_image *volume, const vw_run_options *run, vw_image *rows,
                             vw_error *err)
{
    enum { MOST_VOXELS = 1 << 18, MOST_SLICES = 24, LONGEST_ROW = 1024 };
    const int64_t *size = volume->info.grid.size;
    const double x = fmin((double)size[VW_X], LONGEST_ROW),
                 z = fmin((double)size[VW_Z], MOST_SLICES);
    const double y = fmin((double)size[VW_Y], MOST_VOXELS / (x * z));
    const vw_grid_options sparser = {.struct_size = sizeof sparser,
                                     .size = {(int64_t)x, (int64_t)y, (int64_t)z}};
    vw_grid grid;
    TRY(vw_grid_derive(&volume->info.grid, &sparser, &grid, err));
    return sample_on_grid(volume, &grid, VW_NEAREST, run, rows, err);
}

/* Moves the finite values to the start of `rows`. FLT_MAX is left out too: ANTs marks gaps so. */
static sample finite_values(const vw_image *rows)
{
    const int64_t *size = rows->info.grid.size;
    const int64_t total = size[VW_X] * size[VW_Y] * size[VW_Z] * rows->info.components;
    sample finite = {rows->buffer.data, 0};
    for (int64_t i = 0; i < total; i++)
        if (fabs(finite.values[i]) < FLT_MAX)
            finite.values[finite.count++] = finite.values[i];
    return finite;
}

static int compare_doubles(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

static double quantile(sample sorted, double share)
{
    return sorted.values[llround(share * (double)(sorted.count - 1))];
}

static sample values_above(sample sorted, double limit)
{
    for (; sorted.count > 0 && *sorted.values <= limit; sorted.count--)
        sorted.values++;
    return sorted;
}

/* ---- Labels ---------------------------------------------------------------------------------- */

static bool has_over_two_values(sample sorted)
{
    const sample rest = values_above(sorted, sorted.values[0]);
    return rest.count > 0 && values_above(rest, rest.values[0]).count > 0;
}

/* Steps of the golden ratio round the colour wheel keep neighbouring numbers far apart. */
colour colour_of_label(double label)
{
    if (label == 0)
        return (colour){0, 0, 0};
    const double hue = 2 * M_PI * fmod(fmod(label, 0x1p20) * 0.6180339887498949, 1);
    uint8_t levels[3];
    for (int c = 0; c < 3; c++)
        levels[c] = (uint8_t)(160 + 95 * cos(hue - c * 2 * M_PI / 3));
    return (colour){levels[0], levels[1], levels[2]};
}

/* ---- The window ------------------------------------------------------------------------------ */

enum { AIR_HU = -1000 };

/* Scanners pad with one value far below air's, such as -2048 or -3024. */
static sample without_padding(sample sorted)
{
    const double lowest = sorted.values[0];
    const sample rest = values_above(sorted, lowest);
    if (lowest > AIR_HU - 100 || rest.count == 0)
        return sorted;
    const double low = quantile(rest, 0.01), high = quantile(rest, 0.99);
    return low - lowest > 0.1 * (high - low) && high > low ? rest : sorted;
}

static void set_window(shading *shades, sample sorted)
{
    sorted = without_padding(sorted);
    shades->black = quantile(sorted, 0.01);
    /* The window's top is judged by the foreground alone, which may be little of the image. */
    const sample lit = values_above(sorted, shades->black);
    if (lit.count > 0) {
        shades->white = quantile(lit, 0.995);
    } else {
        shades->white = shades->black;
        shades->black = fmin(sorted.values[0], 0);
    }
    /* In a range from air to bone, soft tissues would all look alike. */
    if (shades->kind == VW_VALUES_CT && shades->white > 150) {
        shades->black = -400;
        shades->white = 400;
    }
}

vw_status choose_shading(const vw_image *volume, vw_value_kind kind, bool inverts,
                         const vw_run_options *run, shading *shades, vw_error *err)
{
    *shades = (shading){kind, .rgb = volume->info.components == 3, .white = UINT8_MAX};
    if (shades->rgb && volume->info.type == VW_UINT8)
        return VW_OK;

    vw_image rows;
    TRY(take_sample(volume, run, &rows, err));
    const sample finite = finite_values(&rows);
    if (finite.count > 0) {
        qsort(finite.values, (size_t)finite.count, sizeof *finite.values, compare_doubles);
        shades->colours_labels =
            !shades->rgb && kind == VW_VALUES_LABELS && has_over_two_values(finite);
        set_window(shades, finite);
    }
    vw_image_free(&rows);
    if (inverts) {
        const double least = shades->black;
        shades->black = shades->white;
        shades->white = least;
    }
    return VW_OK;
}

static uint8_t brightness(const shading *shades, double level)
{
    const double share = (level - shades->black) / (shades->white - shades->black);
    return (uint8_t)lround(UINT8_MAX * fmin(fmax(share, 0), 1));
}

colour shade(const shading *shades, const double *voxel)
{
    if (shades->colours_labels && isfinite(*voxel))
        return colour_of_label(*voxel);
    const int step = shades->rgb ? 1 : 0;
    return (colour){brightness(shades, voxel[0]), brightness(shades, voxel[step]),
                    brightness(shades, voxel[2 * step])};
}
