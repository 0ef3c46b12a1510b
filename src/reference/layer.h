/* The parts of the reference, which work on one layer of an image at a time. */
#ifndef VW_REFERENCE_LAYER_H
#define VW_REFERENCE_LAYER_H

#include "math/convert.h"
#include "math/prefilter.h"
#include "plan/tile.h"

#include <string.h>

/* One component of one frame. */
typedef struct vw_layer {
    const char *data;
    int64_t stride[3];
    vw_type type;
    vw_window window[3];
    double border;
    int reading;
    double *owned;
} vw_layer;

vw_layer vw_layer_of(const vw_plan *plan, const vw_block *input, int64_t frame, int64_t component);

/* voxwarp runs on little-endian machines alone. */
static inline uint64_t vw_layer_bits(const vw_layer *from, const int64_t held[3])
{
    uint64_t bits = 0;
    memcpy(&bits,
           from->data + held[0] * from->stride[0] + held[1] * from->stride[1] +
               held[2] * from->stride[2],
           vw_type_size(from->type));
    return bits;
}

/* Returns false if the constant stands at that index of the extended image. */
static inline bool vw_layer_locate(const vw_layer *from, const int64_t index[3], int64_t held[3])
{
    for (int a = 0; a < 3; a++)
        held[a] = vw_locate(&from->window[a], index[a]);
    return held[0] >= 0 && held[1] >= 0 && held[2] >= 0;
}

static inline double vw_layer_value(const vw_layer *from, const int64_t index[3])
{
    int64_t held[3];
    const bool is_held = vw_layer_locate(from, index, held);
    return vw_read_as(is_held ? vw_decode(vw_layer_bits(from, held), from->type) : from->border,
                      from->reading);
}

/* Replaces a layer with its B-spline coefficients, which it owns. Returns false without memory. */
bool vw_layer_prefilter(vw_layer *image, const vw_plan *plan, int threads);

/* Where an output voxel lies, twice: as exactly as a double can say, and as the plan has it. */
typedef struct vw_place {
    double exact[3];
    int64_t position[3];
    bool lost; /* its point or shift is not finite */
    bool outside;
} vw_place;

vw_place vw_find_place(const vw_tile *tile, const int64_t voxel[3]);

/* These take a place that is inside. */
double vw_layer_interpolate(const vw_layer *image, const vw_plan *plan, const vw_place *at);
uint64_t vw_layer_vote(const vw_layer *image, const vw_plan *plan, const vw_place *at);

/* The bits of the nearest voxel that is inside. */
uint64_t vw_layer_pick(const vw_layer *image, const vw_plan *plan, const vw_place *at);

#endif
