/* What the names of a folder's pictures say: which slice, channel and frame each is. */
#include "core/view.h"
#include "io/format.h"
#include "io/fs/path.h"
#include "io/text/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <voxwarp/io.h>

enum { CHANNEL, SLICE, FRAME, AXES };

/* ---- The numbers in a name ------------------------------------------------------------------- */

/* A number, and the text before it. */
typedef struct name_part {
    const char *text;
    int text_length; /* does not count a sign */
    bool has_minus;
    long double size; /* the magnitude; NaN if the name ends after the text */
} name_part;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return vw_lower_case(c) >= 'a' && vw_lower_case(c) <= 'z';
}

static const char *end_of_stem(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && is_letter(dot[1]) && vw_name_is(dot + 1, "png|tif|tiff") ? dot
                                                                           : name + strlen(name);
}

static name_part next_part(const char **cursor, const char *end, bool has_decimals)
{
    const char *c = *cursor;
    name_part found = {.text = c, .size = NAN};
    while (c < end && !is_digit(*c))
        c++;
    const bool is_signed = c < end && c > found.text && strchr("+-", c[-1]);
    found.text_length = (int)(c - found.text) - is_signed;
    found.has_minus = is_signed && c[-1] == '-';
    for (found.size = c < end ? 0 : NAN; c < end && is_digit(*c); c++)
        found.size = 10 * found.size + (*c - '0');
    if (has_decimals && c + 1 < end && strchr(".,", *c) && is_digit(c[1])) {
        long double scale = 1;
        for (c++; c < end && is_digit(*c); c++, scale *= 10)
            found.size = 10 * found.size + (*c - '0');
        found.size /= scale;
    }
    *cursor = c;
    return found;
}

static name_part part_of(const char *path, int index, bool has_decimals)
{
    const char *cursor = vw_path_name(path), *end = end_of_stem(cursor);
    while (index-- > 0)
        next_part(&cursor, end, has_decimals);
    return next_part(&cursor, end, has_decimals);
}

/* The axis that the word before a number names, or -1. */
static int axis_named_by(name_part number)
{
    static const char *const words[AXES] = {"c|ch|chan|channel|w|wave|wavelength",
                                            "z|zpos|slice|plane|depth", "t|tp|time|timepoint"};
    const char *end = number.text + number.text_length;
    while (end > number.text && strchr("_ =", end[-1]))
        end--;
    const char *start = end;
    while (start > number.text && is_letter(start[-1]))
        start--;
    char word[16];
    snprintf(word, sizeof word, "%.*s", (int)(end - start), start);
    int axis = AXES - 1;
    while (axis >= 0 && !vw_name_is(word, words[axis]))
        axis--;
    return axis;
}

/* ---- The numbers in all the names ------------------------------------------------------------ */

typedef struct placed_file {
    char *path;
    long double number, place[AXES];
} placed_file;

typedef struct arrangement {
    placed_file *files;
    const vw_listener *listener;
    int64_t count;
    bool has_decimals;
    int64_t size[AXES]; /* 0 until a number is found for the axis */
    bool counts_by_one; /* each axis's numbers are consecutive */
} arrangement;

static int compare(long double a, long double b)
{
    return (a > b) - (a < b);
}

static int by_number(const void *a, const void *b)
{
    const placed_file *first = a, *second = b;
    const int order = compare(first->number, second->number);
    return order ? order : strcmp(first->path, second->path);
}

static int by_place(const void *a, const void *b)
{
    const placed_file *first = a, *second = b;
    int order = 0;
    for (int axis = FRAME; axis >= 0 && !order; axis--)
        order = compare(first->place[axis], second->place[axis]);
    return order;
}

static const char *name_at(const arrangement *all, int64_t i)
{
    return vw_path_name(all->files[i].path);
}

static vw_status check_text(const arrangement *all, int index, vw_error *err)
{
    const name_part first = part_of(all->files[0].path, index, all->has_decimals);
    for (int64_t i = 1; i < all->count; i++) {
        const name_part own = part_of(all->files[i].path, index, all->has_decimals);
        if (own.text_length != first.text_length || isnan(own.size) != isnan(first.size) ||
            strncasecmp(own.text, first.text, (size_t)own.text_length) != 0)
            return vw_fail(err, VW_EFORMAT,
                           "%.100s and %.100s are not of one numbered series, so they may be "
                           "channels or other pictures; move those to another folder, or name "
                           "the files as z0_c0, z0_c1, z1_c0 and so on",
                           name_at(all, 0), name_at(all, i));
    }
    return VW_OK;
}

/* Sorts the files by one of their numbers, and returns how many values it takes. A minus sign that
 * every name has is a hyphen. */
static int64_t sort_by_part(arrangement *all, int index)
{
    bool is_hyphen = true;
    for (int64_t i = 0; i < all->count; i++)
        is_hyphen &= part_of(all->files[i].path, index, all->has_decimals).has_minus;
    for (int64_t i = 0; i < all->count; i++) {
        const name_part own = part_of(all->files[i].path, index, all->has_decimals);
        all->files[i].number = own.has_minus && !is_hyphen ? -own.size : own.size;
    }
    qsort(all->files, (size_t)all->count, sizeof *all->files, by_number);
    int64_t values = 1;
    for (int64_t i = 1; i < all->count; i++)
        values += all->files[i].number != all->files[i - 1].number;
    return values;
}

/* Gives an axis its positions, and looks for gaps. Rounded depths, such as 0, 3, 5 and 8, never
 * make one step twice another. Channels may be numbered by wavelength, so they have no gaps. */
static vw_status take_axis(arrangement *all, int index, int axis, vw_error *err)
{
    all->size[axis] = sort_by_part(all, index);
    long double least = INFINITY, widest = 0;
    int64_t after_widest = 0;
    bool has_fraction = false;
    for (int64_t i = 0; i < all->count; i++) {
        all->files[i].place[axis] = all->files[i].number;
        has_fraction |= fmodl(all->files[i].number, 1) != 0;
        const long double step = i ? all->files[i].number - all->files[i - 1].number : 0;
        least = step > 0 && step < least ? step : least;
        after_widest = step > widest ? i : after_widest;
        widest = step > widest ? step : widest;
    }
    all->counts_by_one &= widest == 1;
    if (axis == CHANNEL || widest < 1.99 * least)
        return VW_OK;
    /* A fraction after "z" is a depth and no count, so a wider step need not lack a slice. */
    if (has_fraction && axis_named_by(part_of(all->files[0].path, index, true)) == SLICE) {
        vw_warn(all->listener,
                "the depths are uneven (%.100s follows %.100s), but the slices are placed evenly; "
                "add any that are missing",
                name_at(all, after_widest), name_at(all, after_widest - 1));
        return VW_OK;
    }
    return vw_fail(err, VW_EFORMAT,
                   "slices are missing (%.100s follows %.100s), so the later ones would lie in the "
                   "wrong place; add them or, if none is missing, number the files evenly",
                   name_at(all, after_widest), name_at(all, after_widest - 1));
}

static int64_t count_places(const arrangement *all)
{
    double places = 1;
    for (int axis = 0; axis < AXES; axis++)
        places *= (double)vw_max(all->size[axis], 1);
    return (int64_t)fmin(places, 0x1p62);
}

static vw_status check_places(arrangement *all, vw_error *err)
{
    qsort(all->files, (size_t)all->count, sizeof *all->files, by_place);
    for (int64_t i = 1; i < all->count; i++)
        if (by_place(&all->files[i - 1], &all->files[i]) == 0)
            return vw_fail(err, VW_EFORMAT,
                           "the names do not say how %.100s lies to %.100s; move each stack to a "
                           "folder of its own, or name the files as z0_c0, z0_c1, z1_c0 and so on",
                           name_at(all, i), name_at(all, i - 1));
    if (count_places(all) != all->count)
        return vw_fail(err, VW_EFORMAT,
                       "slices are missing: the names call for %lld pictures, one for each slice, "
                       "channel and frame, but there are %lld; add the rest",
                       (long long)count_places(all), (long long)all->count);
    return VW_OK;
}

/* Numbers after a word such as "z" or "ch" get their axes first. If files are still tied, the first
 * number that separates them is the slice's, and others, such as a time of day, are ignored. */
static vw_status arrange(arrangement *all, vw_error *err)
{
    int parts = 0;
    for (;; parts++) {
        VW_TRY(check_text(all, parts, err));
        if (isnan(part_of(all->files[0].path, parts, all->has_decimals).size))
            break;
    }
    for (int index = 0; index < parts && count_places(all) < all->count; index++) {
        const int axis = axis_named_by(part_of(all->files[0].path, index, all->has_decimals));
        if (axis >= 0 && !all->size[axis] && sort_by_part(all, index) > 1)
            VW_TRY(take_axis(all, index, axis, err));
    }
    const int64_t left = vw_ceil_div(all->count, count_places(all));
    for (int index = 0; index < parts && !all->size[SLICE] && left > 1; index++)
        if (sort_by_part(all, index) == left)
            VW_TRY(take_axis(all, index, SLICE, err));
    return check_places(all, err);
}

static vw_status arrange_anew(arrangement *all, char *const *paths, bool has_decimals,
                              vw_error *err)
{
    *all =
        (arrangement){all->files, all->listener, all->count, has_decimals, .counts_by_one = true};
    for (int64_t i = 0; i < all->count; i++)
        all->files[i] = (placed_file){.path = paths[i]};
    return arrange(all, err);
}

vw_status vw_arrange_slices(const char *folder, char **paths, int64_t count, vw_warning_fn warn,
                            void *warn_context, vw_slice_counts *counts, vw_error *err)
{
    if (!folder || !paths || count < 1 || !counts)
        return vw_fail(err, VW_EINVAL, "vw_arrange_slices was given NULL or no paths");
    const vw_listener listener = {warn, warn_context, folder};
    arrangement all = {
        .files = calloc((size_t)count, sizeof *all.files), .listener = &listener, .count = count};
    if (!all.files)
        return vw_fail_memory(err);
    /* "1.9" and "1.10" are consecutive counts, but "0.25" and "0.5" are decimals. */
    vw_status status = arrange_anew(&all, paths, false, NULL);
    if (status != VW_OK || !all.counts_by_one)
        status = arrange_anew(&all, paths, true, err);
    for (int64_t i = 0; status == VW_OK && i < count; i++)
        paths[i] = all.files[i].path;
    *counts = (vw_slice_counts){vw_max(all.size[CHANNEL], 1), vw_max(all.size[SLICE], 1),
                                vw_max(all.size[FRAME], 1)};
    free(all.files);
    return status;
}
