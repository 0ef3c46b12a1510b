/* The gather engine. Each piece first copies the box of the source that it reaches, as reals and
 * with the boundary applied, and then samples that. */
#include "cpu/kernels/common/lookahead.h"
#include "cpu/kernels/sample/colours.h"

enum { BOX_BYTES = 384 << 10 }; /* fits the second-level cache */
enum { PIECE_OVERHEAD = 1000 }; /* starting a piece costs as much as copying this many values */

VW_FN bool run(const vw_stage *piece, void *scratch, bool boxed)
{
    const vw_view *target = &piece->target.view;
    vw_walk walk;
    vw_walk_begin(&walk, piece);
    const vw_real_box from = boxed && !walk.all_outside && !walk.repeats
                                 ? vw_load_taps(piece, walk.least, walk.greatest, scratch)
                                 : (vw_real_box){0};
    vw_lookahead ahead = vw_look_ahead(piece, &from, target->size[VW_Y] * target->size[VW_Z]);
    for (int64_t z = 0; z < target->size[VW_Z]; z++) {
        for (int64_t y = 0; y < target->size[VW_Y]; y++) {
            vw_look_further(&ahead);
            vw_row row;
            const vw_span inside = vw_walk_row(&walk, y, z, &row);
            if (inside.from == inside.to)
                continue;
            _Alignas(64) vw_real values[VW_RUN];
            if (from.values)
                vw_sample_box(values, &row, &from);
            else
                vw_sample_directly(values, &row, inside);
            vw_store_row(piece, vw_row_of(target, y, z), inside, values + inside.from);
        }
    }
    return true;
}

static bool run_boxed(const vw_stage *piece, void *scratch)
{
    return run(piece, scratch, true);
}

static bool run_direct(const vw_stage *piece, void *scratch)
{
    return run(piece, scratch, false);
}

static double box_values(const vw_stage *stage, const int64_t size[3])
{
    return (double)vw_box_row(stage, (int64_t)vw_stage_reach(stage, VW_X, size)) *
           vw_stage_reach(stage, VW_Y, size) * vw_stage_reach(stage, VW_Z, size);
}

static double colour_values(const vw_stage *stage, const int64_t size[3])
{
    const double box = box_values(stage, size), plane = box / vw_stage_reach(stage, VW_Z, size);
    return (box + plane) * (double)stage->target.view.size[VW_COMPONENT] + VW_PAD;
}

typedef struct choice {
    vw_cpu_kernel kernel;
    double copied; /* for each value of the target */
} choice;

/* Takes the shape of piece that copies least, if that is less than `best` does. */
static choice copying_least(const vw_stage *stage, bool of_colours, choice best)
{
    const int64_t *target = stage->target.view.size;
    for (int64_t height = 1; height <= VW_MAX_ROWS && height / 2 < target[VW_Y]; height *= 2) {
        for (int64_t depth = 1; depth <= 32 && depth / 2 < target[VW_Z]; depth *= 2) {
            const int64_t size[3] = {vw_min(VW_RUN, target[VW_X]), vw_min(height, target[VW_Y]),
                                     vw_min(depth, target[VW_Z])};
            const double values = box_values(stage, size);
            const double bytes =
                (of_colours ? colour_values(stage, size) : values) * sizeof(vw_real);
            const double copied = (values + PIECE_OVERHEAD) / (double)(size[0] * size[1] * size[2]);
            if (bytes <= BOX_BYTES && copied < best.copied)
                best = (choice){{of_colours ? vw_gather_colours : run_boxed,
                                 {size[0], size[1], size[2]},
                                 .scratch_bytes = (int64_t)bytes,
                                 .all_components = of_colours},
                                copied};
        }
    }
    return best;
}

/* When the job shrinks the image a lot, most of any box goes unused, and sampling directly is
 * quicker. Colours are sampled sooner together, but then only smaller boxes have room. */
vw_cpu_kernel vw_gather_kernel(const vw_stage *stage)
{
    const choice direct = {{run_direct, {VW_RUN, 16, 8}, .scratch_bytes = 0},
                           32 + 4 * stage->taps[VW_X] * stage->taps[VW_Y] * stage->taps[VW_Z]};
    if (stage->map.bits < VW_SINGLE_BITS)
        return direct.kernel;
    choice best = copying_least(stage, false, direct);
    if (!vw_gathers_colours(stage))
        return best.kernel;
    best.copied += stage->taps[VW_X] == 2 ? 10 : 2; /* what that saves, in values copied */
    return copying_least(stage, true, best).kernel;
}
