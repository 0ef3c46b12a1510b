/* Deciding the kind of an image's values from some patches. docs/defaults.md has the rules. */
#include "core/error.h"
#include "core/grid.h"
#include "core/slices.h"
#include "core/system.h"
#include "core/view.h"
#include "math/convert.h"
#include "run/endpoints.h"
#include "run/run.h"

#include <stdlib.h>
#include <string.h>

enum { PATCH_WIDTH = 512, PATCH_HEIGHT = 8 };

enum { MOST_DISTINCT = 64, STEP_OCTAVES = 32, HOUNSFIELD_RANGES = 8 };

/* What the patches show. It starts zeroed, but for the first two members. */
typedef struct evidence {
    const vw_image_info *image;
    int64_t plane_step; /* between the planes that are looked at */

    /* The values, up to MOST_DISTINCT of them, in a hash table. */
    double values[2 * MOST_DISTINCT];
    bool is_taken[2 * MOST_DISTINCT];
    int distinct, negatives;
    double least, greatest;
    bool has_fractions, has_alpha;

    /* The first two values, and the axes along which each has an equal neighbour. */
    struct {
        double value;
        int64_t last_plane;
        bool is_thick[3];
    } first[2];

    /* Runs of one value along x, other than of 0. An isolated one is a voxel unlike its eight
     * neighbours, and a ramp is one that lies between its two along x or y. */
    int64_t runs, isolated, ramps;
    double sum, sum_of_squares; /* of the runs' values */

    /* Differences between neighbours along x or y. */
    int64_t steps, steps_by_octave[STEP_OCTAVES], steps_along_x, rises_along_x;
    double sum_of_steps;

    /* Squares of four voxels that change along both axes, and those that change across all edges.
     */
    int64_t corners, crossings;

    int64_t voxels_by_range[HOUNSFIELD_RANGES], voxels_at_minus_999;
    int patches; /* that are not of one value */
} evidence;

static bool is_sure(const evidence *e);

/* ---- Values ---------------------------------------------------------------------------------- */

/* NO_VALUE stands for any value that is not finite. Like 0, it is background. */
static const double NO_VALUE = -0x1p1000;

static bool is_background(double value)
{
    return value == 0 || value == NO_VALUE;
}

/* Labels that a file has scaled to its stored type and back are only nearly whole. */
static bool is_whole(double value)
{
    const double whole = rint(value);
    return fabs(value - whole) <= (whole == 0 ? 1e-5 : 1e-2);
}

static void note_value(evidence *e, double value)
{
    enum { SLOTS = 2 * MOST_DISTINCT };
    if (e->distinct == MOST_DISTINCT)
        return;
    uint64_t slot = (vw_double_bits(value + 0) * UINT64_C(0x9e3779b97f4a7c15) >> 40) % SLOTS;
    for (; e->is_taken[slot]; slot = (slot + 1) % SLOTS)
        if (e->values[slot] == value)
            return;
    e->is_taken[slot] = true;
    e->values[slot] = value;
    if (e->distinct < 2) {
        e->first[e->distinct].value = value;
        e->first[e->distinct].last_plane = -1;
    }
    e->distinct++;
    if (value == NO_VALUE)
        return;
    e->negatives += value < -0.5;
    e->least = fmin(e->least, value);
    e->greatest = fmax(e->greatest, value);
}

enum { BELOW_AIR, AIR, LUNG, GAP, FAT, SOFT_TISSUE, ABOVE_TISSUE, MIRROR_OF_AIR };

/* Scanners pad with one of these beyond their field of view, where there is only air. */
static bool is_usual_padding(double hu)
{
    return hu == -2000 || hu == -2048 || hu == -3024;
}

static int range_of(double hu)
{
    if (hu < -800)
        return hu >= -1100 || is_usual_padding(hu) ? AIR : BELOW_AIR;
    if (hu < -30)
        return hu < -600 ? LUNG : hu < -300 ? GAP : FAT;
    return hu <= 300 ? SOFT_TISSUE : hu >= 800 && hu <= 1100 ? MIRROR_OF_AIR : ABOVE_TISSUE;
}

static bool may_be_ct(const vw_image_info *image)
{
    return image->components == 1 && vw_type_size(image->type) > 1 &&
           (vw_is_signed_integer(image->type) || !vw_is_integer(image->type));
}

static void note_run(evidence *e, double value, int64_t length, int64_t plane)
{
    note_value(e, value);
    for (int i = 0; e->distinct <= 2 && i < e->distinct; i++) {
        if (value != e->first[i].value)
            continue;
        const int64_t last = e->first[i].last_plane;
        e->first[i].is_thick[VW_X] |= length > 1;
        e->first[i].is_thick[VW_Z] |= last >= 0 && plane > last && plane - last <= e->plane_step;
        e->first[i].last_plane = plane;
    }
    /* A scan that has been padded or masked has any number of zeros, or of some low value. */
    const int range = range_of(value);
    if (may_be_ct(e->image) && !is_background(value) && (range != BELOW_AIR || length < 8)) {
        e->voxels_by_range[range] += length;
        e->voxels_at_minus_999 += value == -999 ? length : 0;
    }
}

static void note_thick_along_y(evidence *e, double value)
{
    for (int i = 0; e->distinct <= 2 && i < e->distinct; i++)
        e->first[i].is_thick[VW_Y] |= value == e->first[i].value;
}

static double value_at(const char *stored, vw_type type)
{
    uint64_t bits = 0;
    switch (vw_size_of(type)) {
    case 1: memcpy(&bits, stored, 1); break;
    case 2: memcpy(&bits, stored, 2); break;
    case 4: memcpy(&bits, stored, 4); break;
    default: memcpy(&bits, stored, 8); break;
    }
    return vw_decode(bits, type);
}

/* ---- Rows ------------------------------------------------------------------------------------ */

/* Labels come in long runs, so the work goes by runs and not by voxels. */
typedef struct row {
    double padded[PATCH_WIDTH + 2]; /* with NaN, which equals nothing, on both sides */
    int run_ends[PATCH_WIDTH];
    bool exists;
} row;

static const double *values_of(const row *line)
{
    return line->padded + 1;
}

static void clear_row(row *line, int64_t width)
{
    line->exists = false;
    for (int64_t x = 0; x < width + 2; x++)
        line->padded[x] = NAN;
}

/* The bytes of a voxel, or 0 if they have gaps within or between them. */
static int64_t packed_voxel_bytes(const vw_view *patch)
{
    const int64_t size = vw_size_of(patch->type), voxel = size * patch->size[VW_COMPONENT];
    return patch->stride[VW_X] == voxel && (voxel == size || patch->stride[VW_COMPONENT] == size)
               ? voxel
               : 0;
}

/* How many of `count` packed voxels are like the first. It may miss the last few. */
static int64_t count_repeats(const char *first, int64_t bytes, int64_t count)
{
    int64_t same = 0;
    for (uint64_t one, next; same + 8 <= (count - 1) * bytes; same += 8) {
        memcpy(&one, first + same, 8);
        memcpy(&next, first + same + bytes, 8);
        if (one != next) {
            same += __builtin_ctzll(one ^ next) / 8;
            break;
        }
    }
    return same < bytes || !bytes ? 1 : 1 + same / bytes;
}

/* Several components become a sum, whose weights keep different whole numbers apart. */
static void load_row(evidence *e, row *line, const vw_view *patch, int64_t y, int64_t width)
{
    const int64_t components = patch->size[VW_COMPONENT], bytes = packed_voxel_bytes(patch);
    const vw_type type = patch->type;
    const bool may_have_alpha = (components == 2 || components == 4) && vw_is_integer(type);
    bool is_opaque = false, is_translucent = false;
    double *values = line->padded + 1;
    values[-1] = values[width] = NAN;
    for (int64_t x = 0, runs = 0; x < width;) {
        const char *voxel = vw_view_data(patch) + y * patch->stride[VW_Y] + x * patch->stride[VW_X];
        double sum = 0, value = 0;
        for (int64_t c = 0; c < components; c++) {
            value = value_at(voxel + c * patch->stride[VW_COMPONENT], type);
            e->has_fractions |= !vw_is_integer(type) && isfinite(value) && !is_whole(value);
            sum += c ? value / (1 + (double)c * M_1_PI) : value;
        }
        is_opaque |= may_have_alpha && value == (double)vw_integer_max(type);
        is_translucent |= may_have_alpha && value != (double)vw_integer_max(type);
        sum = isfinite(sum) ? sum : NO_VALUE;
        runs += sum != values[x - 1];
        for (const int64_t end = x + count_repeats(voxel, bytes, width - x); x < end; x++)
            values[x] = sum;
        line->run_ends[runs - 1] = (int)x;
    }
    line->exists = true;
    e->has_alpha |= is_opaque && is_translucent;
}

/* ---- Texture --------------------------------------------------------------------------------- */

static void note_step(evidence *e, double from, double to, int64_t count)
{
    if (from == NO_VALUE || to == NO_VALUE)
        return;
    const double size = fabs(to - from);
    e->steps += count;
    e->sum_of_steps += size * (double)count;
    e->steps_by_octave[size < 1.5 ? 0 : vw_min(ilogb(size + 0.5), STEP_OCTAVES - 1)] += count;
}

static bool lies_between(double value, double before, double after)
{
    return (before < value && value < after) || (before > value && value > after);
}

static void note_texture(evidence *e, const double *above, const double *line, const double *below,
                         int64_t x, int64_t length)
{
    const double value = line[x];
    if (is_background(value))
        return;
    e->runs++;
    e->sum += value;
    e->sum_of_squares += value * value;
    bool is_isolated = length == 1;
    for (int64_t i = x - 1; is_isolated && i <= x + 1; i++)
        is_isolated = above[i] != value && below[i] != value;
    e->isolated += is_isolated;
    const int64_t middle = x + length / 2;
    e->ramps += (length == 1 && lies_between(value, line[x - 1], line[x + 1])) ||
                lies_between(value, above[middle], below[middle]);
}

/* Compares two rows, one stretch at a time in which neither changes. */
static void note_row_pair(evidence *e, const row *upper, const row *lower, int64_t width)
{
    const double *above = values_of(upper), *below = values_of(lower);
    const int *upper_end = upper->run_ends, *lower_end = lower->run_ends;
    for (int64_t x = 0, end; x < width; x = end) {
        end = vw_min(*upper_end, *lower_end);
        const bool left = below[x] != above[x];
        if (left)
            note_step(e, above[x], below[x], end - x);
        else
            note_thick_along_y(e, below[x]);
        const bool right = below[end] != above[end];
        const bool top = *upper_end == end, bottom = *lower_end == end;
        e->corners += end < width && (left || right);
        e->crossings += end < width && left && right && top && bottom;
        upper_end += top;
        lower_end += bottom;
    }
}

/* A row at the patch's edge lacks neighbours, and then tells only its values. */
static void note_row(evidence *e, const row *above, const row *line, const row *below,
                     int64_t width, int64_t plane)
{
    const bool has_texture =
        (above->exists && below->exists) || e->image->grid.size[VW_Y] < PATCH_HEIGHT;
    const double *values = values_of(line);
    const int *end = line->run_ends;
    for (int64_t x = 0; x < width; x = *end++) {
        note_run(e, values[x], *end - x, plane);
        if (has_texture)
            note_texture(e, values_of(above), values, values_of(below), x, *end - x);
        if (x > 0) {
            note_step(e, values[x - 1], values[x], 1);
            e->steps_along_x++;
            e->rises_along_x += values[x] > values[x - 1];
        }
    }
    if (above->exists)
        note_row_pair(e, above, line, width);
}

/* Most of a label map, and much of many scans, is blank. It is passed over at memory's speed. */
static bool is_blank(const vw_view *patch)
{
    const int64_t voxel = packed_voxel_bytes(patch), width = patch->size[VW_X];
    const char *first = vw_view_data(patch);
    bool blank = voxel && memcmp(first, first + voxel, (size_t)((width - 1) * voxel)) == 0;
    for (int64_t y = 1; blank && y < patch->size[VW_Y]; y++)
        blank = memcmp(first, first + y * patch->stride[VW_Y], (size_t)(width * voxel)) == 0;
    return blank;
}

/* Adds one plane of at most a patch's size, and stops early once the kind is sure. */
static void add_patch(evidence *e, const vw_view *patch, int64_t plane)
{
    const int64_t width = patch->size[VW_X], height = patch->size[VW_Y];
    row rows[3];
    if (is_blank(patch)) {
        load_row(e, rows, patch, 0, 1);
        note_run(e, *values_of(rows), width * height, plane);
        note_thick_along_y(e, *values_of(rows));
        return;
    }
    const int64_t steps = e->steps;
    clear_row(&rows[2], width);
    load_row(e, &rows[0], patch, 0, width);
    for (int64_t y = 0; y < height && !is_sure(e); y++) {
        row *below = &rows[(y + 1) % 3];
        if (y + 1 < height)
            load_row(e, below, patch, y + 1, width);
        else
            clear_row(below, width);
        note_row(e, &rows[(y + 2) % 3], &rows[y % 3], below, width, plane);
    }
    e->patches += e->steps > steps;
}

/* ---- The verdict ----------------------------------------------------------------------------- */

static bool exceeds(int64_t part, double share, int64_t whole)
{
    return (double)part > share * (double)whole;
}

/* Quantised smooth shading moves by one level, or a few, from each flat patch to the next. Cells
 * numbered 600 to 900 have steps of one size too, but those span the whole range. */
static bool is_smooth(const evidence *e)
{
    int finest = 0;
    while (finest < STEP_OCTAVES - 2 && !e->steps_by_octave[finest])
        finest++;
    return e->distinct > 12 && 4 * e->sum_of_steps / (double)e->steps < e->greatest - e->least &&
           exceeds(e->steps_by_octave[finest] + e->steps_by_octave[finest + 1], 0.85, e->steps);
}

/* A picture that was enlarged by repeating its pixels is flat too. But its edges cross where those
 * of regions meet in threes, and its neighbours are alike without being numbered in order. */
static bool is_enlarged_picture(const evidence *e)
{
    const double mean = e->sum / (double)e->runs;
    const double spread = sqrt(e->sum_of_squares / (double)e->runs - mean * mean);
    return e->distinct > 16 && exceeds(e->crossings, 0.2, e->corners) &&
           e->sum_of_steps / (double)e->steps < 0.7 * spread &&
           exceeds(vw_min(e->rises_along_x, e->steps_along_x - e->rises_along_x), 0.2,
                   e->steps_along_x);
}

/* Soft edges are ramps. So is a thin layer between two others, if they are numbered in order. */
static bool has_soft_edges(const evidence *e)
{
    const bool is_numbering = e->distinct < 6 || e->greatest - e->least < 32;
    return exceeds(e->ramps, is_numbering ? 0.6 : 0.35, e->runs);
}

static bool is_usual_in_masks(double value)
{
    return value == NO_VALUE || value == 255 || value == 65535 ||
           (is_whole(value) && fabs(value) < 64);
}

/* Two values are a mask, but for a line or a plate of some brightness that is one voxel thick. */
static bool is_mask(const evidence *e)
{
    bool is_thick = true;
    for (int i = 0; i < 2; i++)
        for (int a = 0; a < 3; a++)
            is_thick &= e->first[i].is_thick[a] || e->image->grid.size[a] < 3;
    return is_thick ||
           (is_usual_in_masks(e->first[0].value) && is_usual_in_masks(e->first[1].value));
}

static bool cannot_be_labels(const evidence *e)
{
    return e->has_alpha || e->negatives > 1 || (e->has_fractions && e->distinct > 2);
}

static bool are_labels(const evidence *e)
{
    if (vw_is_integer(e->image->type) && e->greatest > 0x1p53) /* nothing is measured so finely */
        return true;
    if (cannot_be_labels(e) || e->distinct < 2)
        return false;
    if (e->distinct == 2)
        return is_mask(e);
    if (!e->steps) /* each plane has one value */
        return e->distinct <= 12 && 2 * (int64_t)e->distinct <= e->image->grid.size[VW_Z];
    return !exceeds(e->isolated, 0.12, e->runs) && !has_soft_edges(e) && !is_smooth(e) &&
           !is_enlarged_picture(e);
}

static int64_t measured_voxels(const evidence *e)
{
    int64_t all = 0;
    for (int i = 0; i < HOUNSFIELD_RANGES; i++)
        all += e->voxels_by_range[i];
    return all;
}

/* Air is a peak, with little below it or between it and fat, and none at the other sign. -999 alone
 * is the usual mark of missing data. */
static bool is_ct(const evidence *e)
{
    const int64_t *in = e->voxels_by_range, air = in[AIR];
    return exceeds(air, 0.02, measured_voxels(e)) && air > e->voxels_at_minus_999 &&
           air > 3 * in[BELOW_AIR] && air > 2 * in[GAP] && air > 2 * in[MIRROR_OF_AIR];
}

static bool is_surely_grey(const evidence *e)
{
    return cannot_be_labels(e) ||
           (e->runs >= 100 && e->distinct >= 24 && exceeds(e->isolated, 0.4, e->runs)) ||
           (e->runs >= 2000 && e->distinct >= 8 && exceeds(e->isolated, 0.2, e->runs)) ||
           (e->runs >= 2000 && e->distinct >= 24 && !are_labels(e));
}

/* Two values in specks may be counts of photons, of which a 2 is rare. */
static bool suffices(const evidence *e)
{
    enum { RUNS = 200 };
    const bool may_be_counts = e->distinct == 2 && exceeds(e->isolated, 0.12, e->runs);
    return is_surely_grey(e) || (e->runs >= RUNS && !may_be_counts);
}

static bool is_sure(const evidence *e)
{
    enum { RUNS_OF_LABELS = 20000, PATCHES_WITHOUT_AIR = 16, VOXELS = 500 };
    if (!is_surely_grey(e))
        return e->runs >= RUNS_OF_LABELS && suffices(e);
    const int64_t *in = e->voxels_by_range, all = measured_voxels(e);
    const int64_t of_zero_or_more = in[SOFT_TISSUE] + in[ABOVE_TISSUE] + in[MIRROR_OF_AIR];
    return !may_be_ct(e->image) || e->patches >= PATCHES_WITHOUT_AIR ||
           (all >= VOXELS && exceeds(of_zero_or_more, 0.995, all)) ||
           (in[AIR] >= VOXELS && in[SOFT_TISSUE] >= VOXELS && is_ct(e));
}

static vw_value_kind verdict(const evidence *e)
{
    return is_ct(e) ? VW_VALUES_CT : are_labels(e) ? VW_VALUES_LABELS : VW_VALUES_PLAIN;
}

/* ---- Choosing and fetching the patches ------------------------------------------------------- */

typedef struct look {
    vw_image image; /* completed */
    vw_endpoint source;
    vw_block whole; /* unless it is a source */
    vw_block held;  /* on the host */
    vw_reusable memory;
    evidence evidence;
} look;

static vw_status download(const look *self, const vw_block *to, vw_error *err)
{
    const vw_block block = vw_block_crop(&self->whole, &to->box);
    vw_image from = self->image;
    from.info.grid = vw_grid_of_size(from.info.grid.ndim, to->box.size);
    from.info.frames = to->box.size[VW_FRAME];
    from.buffer = vw_part_with_strides(&(vw_part){self->whole.box, from.buffer}, &from.info).buffer;
    from.buffer.offset = block.view.offset;
    const vw_resample_options copy = {sizeof copy, .interp = {VW_NEAREST}};
    const vw_run_options run = {sizeof run, .threads = 1};
    return vw_resample(&from, &(vw_image){from.info, {.data = to->view.base}}, &copy, &run, err);
}

/* Loads a box into `held`. A GPU sends a small plane whole, since a call costs as much. */
static vw_status fetch(look *self, vw_box box, vw_error *err)
{
    enum { SMALL_PLANE_BYTES = 1 << 20 };
    if (vw_box_contains(&self->held.box, &box))
        return VW_OK;
    vw_box plane = box;
    for (int a = VW_X; a <= VW_Y; a++) {
        plane.start[a] = 0;
        plane.size[a] = self->whole.box.size[a];
    }
    if (!self->source.pass && vw_box_bytes(&plane, &self->image.info) <= SMALL_PLANE_BYTES)
        box = plane;
    VW_TRY(vw_reserve(&self->memory, vw_box_bytes(&box, &self->image.info), err));
    self->held = vw_block_packed(self->memory.data, &box, &self->image.info);
    return self->source.pass ? vw_endpoint_transfer(&self->source, &self->held, &(double){0}, err)
                             : download(self, &self->held, err);
}

/* Adds the patches of a box, until the kind is sure. */
static vw_status look_at(look *self, const vw_box *box, vw_error *err)
{
    VW_TRY(fetch(self, *box, err));
    const int64_t patch_size[] = {PATCH_WIDTH, PATCH_HEIGHT, 1, 1};
    int64_t along[VW_BOX_AXES], count = 1;
    for (int a = 0; a < VW_BOX_AXES; a++)
        count *= along[a] = vw_ceil_div(box->size[a], patch_size[a]);
    for (int64_t i = 0; i < count && !is_sure(&self->evidence); i++) {
        vw_box patch;
        for (int64_t a = 0, rest = i; a < VW_BOX_AXES; rest /= along[a++]) {
            const int64_t first = rest % along[a] * patch_size[a];
            patch.start[a] = box->start[a] + first;
            patch.size[a] = vw_min(patch_size[a], box->size[a] - first);
        }
        const vw_block block = vw_block_crop(&self->held, &patch);
        add_patch(&self->evidence, &block.view, patch.start[VW_Z]);
    }
    return VW_OK;
}

/* Patches from all over the first frame, in the order of a file. A grey image gives itself away in
 * the first that is not blank, so the planes start at 0 and lie close together. */
static vw_status look_here_and_there(look *self, vw_error *err)
{
    enum { PLANES = 64, PATCHES_IN_PLANE = 8, LEAST_PATCHES = 64 };
    const int64_t *size = self->whole.box.size;
    const int64_t step = self->evidence.plane_step = vw_ceil_div(size[VW_Z], PLANES);
    const int64_t bands = vw_min(vw_max(PATCHES_IN_PLANE, LEAST_PATCHES / size[VW_Z]),
                                 vw_max(size[VW_Y] / PATCH_HEIGHT, 1));
    const int64_t columns = vw_ceil_div(size[VW_X], PATCH_WIDTH);
    vw_box patch = {
        .size = {vw_min(size[VW_X], PATCH_WIDTH), vw_min(size[VW_Y], PATCH_HEIGHT), 1, 1}};
    for (int64_t i = 0; i / bands * step < size[VW_Z] && !is_sure(&self->evidence); i++) {
        /* Steps of the golden ratio spread the patches over a wide image, from its middle on. */
        const double across = fmod(0.5 + 0.6180339887498949 * (double)i, 1);
        patch.start[VW_X] =
            columns > 1 ? (int64_t)(across * (double)(size[VW_X] - PATCH_WIDTH)) : 0;
        patch.start[VW_Y] = (2 * (i % bands) + 1) * size[VW_Y] / (2 * bands) - patch.size[VW_Y] / 2;
        patch.start[VW_Z] = i / bands * step;
        VW_TRY(look_at(self, &patch, err));
    }
    return VW_OK;
}

/* Scans the whole of an image that is nearly blank, such as the mask of a small lesion. */
static vw_status look_everywhere(look *self, vw_error *err)
{
    enum { SLICE_BYTES = 1 << 20 };
    const vw_image_info *info = &self->image.info;
    self->evidence = (evidence){info, .plane_step = 1};
    const int64_t *chunk = self->source.chunk;
    const int64_t rows[3] = {chunk[VW_X] > 1 ? chunk[VW_X] : PATCH_WIDTH,
                             vw_round_up(chunk[VW_Y], self->source.sequential ? 1 : PATCH_HEIGHT),
                             chunk[VW_Z]};
    const int64_t voxels =
        vw_max(SLICE_BYTES / vw_bytes_per_voxel(info), rows[0] * rows[1] * rows[2]);
    const vw_slices slices = vw_slices_in_chunks(&self->whole.box, rows, voxels);
    for (int64_t i = 0; i < slices.count && !is_sure(&self->evidence); i++) {
        const vw_box box = vw_slice(&slices, i);
        VW_TRY(look_at(self, &box, err));
    }
    return VW_OK;
}

static vw_status gather_evidence(look *self, vw_error *err)
{
    const vw_buffer *buffer = &self->image.buffer;
    self->evidence.image = &self->image.info;
    self->whole.box = vw_box_of_image(&self->image.info);
    if (buffer->memory == VW_MEMORY_SOURCE) {
        VW_TRY(vw_endpoint_of_source(buffer->data, &self->image.info, &self->source, err));
    } else {
        VW_TRY(vw_endpoint_of_image(&self->image, &self->source, err));
        VW_TRY(vw_check_part(&(vw_part){self->whole.box, *buffer}, &self->image.info, "input",
                             &self->whole, err));
    }
    if (buffer->memory == VW_MEMORY_HOST)
        self->held = self->whole;
    VW_TRY(look_here_and_there(self, err));
    return suffices(&self->evidence) ? VW_OK : look_everywhere(self, err);
}

vw_status vw_classify_values(const vw_image *image, vw_value_kind stated, vw_value_kind *kind,
                             vw_error *err)
{
    if (!image || !kind || (stated && !vw_value_kind_name(stated)))
        return vw_fail(err, VW_EINVAL, "vw_classify_values was given NULL, or no vw_value_kind");
    VW_TRY(vw_check_info(&image->info, err));
    /* A map of probabilities often has the header of the labels that it was made from. */
    const bool is_doubtful = stated == VW_VALUES_LABELS && !vw_is_integer(image->info.type);
    *kind = stated;
    if (stated && !is_doubtful)
        return VW_OK;
    look self = {.image = {vw_info_completed(&image->info), image->buffer}};
    const vw_status status = gather_evidence(&self, err);
    free(self.memory.data);
    const evidence *found = &self.evidence;
    if (!stated || (found->has_fractions && found->distinct > 2))
        *kind = verdict(found);
    return status;
}
