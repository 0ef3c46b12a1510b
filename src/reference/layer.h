/* The parts of the reference, which work on one layer of an image at a time. */
#ifndef VW_REFERENCE_LAYER_H
#define VW_REFERENCE_LAYER_H

#include "math/matrix.h"
#include "math/normalize.h"
#include "plan/tile.h"

#include <string.h>

/* One component of one frame. */
typedef struct vw_layer {
    const char *data;
    int64_t stride[3];
    vw_type type;
    vw_window window[3];
    double border;
    uint64_t border_label; /* the same in the layer's type */
    int reading;
    double *owned;
    const vw_missing *missing; /* what reads as NaN, if not NULL */
    const struct vw_layer *mask;
} vw_layer;

static inline char *vw_layer_data(const vw_block *block, int64_t frame, int64_t component)
{
    return vw_view_data(&block->view) + component * block->view.stride[VW_COMPONENT] +
           (frame - block->box.start[VW_FRAME]) * block->view.stride[VW_FRAME];
}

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

/* The stored bits at an index of the extended image, which may be the constant's. */
static inline uint64_t vw_layer_label(const vw_layer *from, const int64_t index[3])
{
    int64_t held[3];
    return vw_layer_locate(from, index, held) ? vw_layer_bits(from, held) : from->border_label;
}

static inline double vw_layer_value(const vw_layer *from, const int64_t index[3])
{
    int64_t held[3];
    const bool is_held = vw_layer_locate(from, index, held);
    if (!is_held)
        return vw_read_as(from->border, from->reading);
    const uint64_t bits = vw_layer_bits(from, held);

    bool valid = !from->missing || !from->missing->has_nodata ||
                 !vw_same_value(bits, from->missing->nodata_bits, from->type);
    if (from->mask) {
        for (int a = 0; a < 3; a++)
            held[a] += from->window[a].start - from->mask->window[a].start;
        valid &= vw_decode(vw_layer_bits(from->mask, held), from->mask->type) != 0;
    }
    return vw_read_as(valid ? vw_decode(bits, from->type) : NAN, from->reading);
}

/* Replaces a layer with its B-spline coefficients, which it owns. Returns false without memory. */
bool vw_layer_prefilter(vw_layer *image, const vw_plan *plan, int threads);

/* Where an output voxel lies, twice: as exactly as a double can say, and as the plan has it. */
typedef struct vw_place {
    double exact[3];
    int64_t position[3];
    bool lost; /* its point or displacement is not finite */
    bool outside;
    double per_coordinate[3][3]; /* the derivatives of a point's index */
} vw_place;

vw_place vw_find_place(const vw_tile *tile, const int64_t voxel[3]);

/* The last warp's displacement and, unless `derivative` is NULL, that too. */
void vw_find_displacement(const vw_tile *tile, const int64_t voxel[3], double displacement[3],
                          vw_mat3 *derivative);

/* Makes a tile of a chain's field, or turns the values of a finished tile. It has one frame. */
vw_status vw_run_chain_end(const vw_team *team, const vw_tile *tile, vw_error *err);

/* The next three functions need a place that is inside. */
double vw_layer_interpolate(const vw_layer *image, const vw_plan *plan, const vw_place *at);
double vw_layer_derivative(const vw_layer *image, const vw_plan *plan, const vw_place *at,
                           int axis);
uint64_t vw_layer_vote(const vw_layer *image, const vw_plan *plan, const vw_place *at);

/* The filters with windows. The gradient gives what the plan asks for, in order. */
uint64_t vw_layer_reduce(const vw_layer *image, const vw_tile *tile, const int64_t voxel[3]);
void vw_layer_gradient(const vw_layer *image, const vw_plan *plan, const int64_t voxel[3],
                       double result[4]);

/* The output's bits for a value, which with missing data is missing if it is NaN. */
uint64_t vw_stored_value(const vw_tile *tile, double value);

/* Both run a tile of one frame, whose input is one block: directly, or through an encoded copy. */
vw_status vw_run_layers(const vw_team *team, const vw_tile *tile, const vw_block *input,
                        vw_error *err);
vw_status vw_run_encoded(const vw_team *team, const vw_tile *tile, const vw_block *input,
                         vw_error *err);

/* Makes a layer read missing values as NaN. `mask` is room for the mask's own layer. */
void vw_layer_mark_missing(vw_layer *image, vw_layer *mask, const vw_tile *tile, int64_t frame,
                           int64_t component);

/* The nearest voxel that is inside, and its bits. */
void vw_nearest_inside(const vw_plan *plan, const vw_place *at, int64_t index[3]);
uint64_t vw_layer_pick(const vw_layer *image, const vw_plan *plan, const vw_place *at);

#endif
