#include "preview/label_colours.h"

#include "messages.h"

#include <math.h>
#include <stdlib.h>

enum { PALETTE_ENTRIES = 256, MOST_SEGMENTS = 4096 };

typedef struct label_colour {
    double layer, label;
    colour shown;
} label_colour;

static int compare_labels(const void *first, const void *second)
{
    const label_colour *a = first, *b = second;
    return a->layer != b->layer ? (a->layer > b->layer) - (a->layer < b->layer)
                                : (a->label > b->label) - (a->label < b->label);
}

/* Whether a key such as "Segment2_Color" starts with `count` finite numbers. */
static bool read_segment_key(const vw_metadata *header, int segment, const char *name, int count,
                             double *numbers)
{
    char key[48] = "";
    append(key, sizeof key, "Segment%d_%s", segment, name);
    const char *text = vw_metadata_key(header, key);
    for (int i = 0; text && i < count; i++) {
        char *end;
        const double number = strtod(text, &end);
        text = end > text && isfinite(number) ? end : NULL;
        if (text)
            numbers[i] = number;
    }
    return text != NULL;
}

static uint8_t level_of(double share)
{
    return (uint8_t)lround(UINT8_MAX * fmin(fmax(share, 0), 1));
}

/* In Slicer's older files each segment is a mask, in a layer of its own. */
static bool read_segment(const vw_metadata *header, int segment, label_colour *entry)
{
    double rgb[3];
    if (!read_segment_key(header, segment, "Color", 3, rgb))
        return false;
    *entry = (label_colour){segment, 1, {level_of(rgb[0]), level_of(rgb[1]), level_of(rgb[2])}};
    if (read_segment_key(header, segment, "LabelValue", 1, &entry->label))
        entry->layer = 0;
    read_segment_key(header, segment, "Layer", 1, &entry->layer);
    return true;
}

vw_status read_label_colours(const vw_metadata *header, label_colours *colours, vw_error *err)
{
    label_colour *entries = colours->entries = malloc(MOST_SEGMENTS * sizeof *entries);
    if (!entries)
        return fail(err, VW_ENOMEM, "out of memory for the labels' colours");
    int count = 0;
    while (count < MOST_SEGMENTS && read_segment(header, count, &entries[count]))
        count++;
    if (count == 0) {
        uint8_t rgba[PALETTE_ENTRIES][4];
        count = vw_metadata_palette(header, rgba);
        for (int i = 0; i < count; i++)
            entries[i] = (label_colour){0, i, {rgba[i][0], rgba[i][1], rgba[i][2]}};
    }
    colours->count = (size_t)count;
    qsort(entries, colours->count, sizeof *entries, compare_labels);
    return VW_OK;
}

void label_colours_free(label_colours *colours)
{
    free(colours->entries);
}

colour colour_in_file(const label_colours *colours, int64_t layer, double label)
{
    const label_colour wanted = {.layer = (double)layer, .label = label};
    const label_colour *found =
        bsearch(&wanted, colours->entries, colours->count, sizeof wanted, compare_labels);
    return found ? found->shown : colour_of_label(label + (double)layer);
}
