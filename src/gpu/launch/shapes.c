#include "gpu/launch/shapes.h"

void vw_launch_shape(vw_launch *launch, vw_program program, const int threads[3],
                     const int piece[3])
{
    launch->variant.program = program;
    for (int a = 0; a < 3; a++) {
        launch->variant.threads[a] = threads[a];
        launch->arguments.piece[a] = piece[a];
        launch->groups[a] = vw_ceil_div(launch->arguments.size[a], piece[a]);
        launch->arguments.pieces[a] = (int)launch->groups[a];
    }
    launch->groups[VW_Z] *= launch->arguments.frames;
}

void vw_launch_shape_march(vw_launch *launch, vw_program program)
{
    enum { GROUPS_TO_FILL_A_GPU = 4096 };
    const int width = launch->arguments.size[VW_Y] < 4 ? 128 : 32;
    const int height = launch->arguments.size[VW_Y] < 4 ? 1 : 8;
    /* A longer march reads fewer planes twice, but leaves fewer groups. */
    const int64_t depth = launch->arguments.size[VW_Z];
    for (int march = VW_MAX_MARCH; march >= 8; march /= 2) {
        vw_launch_shape(launch, program, (int[]){width, height, 1},
                        (int[]){width, height, (int)vw_ceil_div(depth, vw_ceil_div(depth, march))});
        if (launch->groups[0] * launch->groups[1] * launch->groups[2] >= GROUPS_TO_FILL_A_GPU)
            break;
    }
}

void vw_launch_line_up(vw_launch *launch)
{
    int64_t *groups = launch->groups;
    groups[VW_X] *= groups[VW_Y] * groups[VW_Z] * launch->arguments.components;
    groups[VW_Y] = groups[VW_Z] = 1;
}

bool vw_lies_in_quads(const vw_view *view)
{
    const int64_t size = (int64_t)vw_type_size(view->type), quad = 4 * size;
    bool aligned = view->size[VW_COMPONENT] == 4 && view->stride[VW_COMPONENT] == size &&
                   (intptr_t)view->base % quad == 0 && view->offset % quad == 0;
    for (int a = 0; a < VW_BOX_AXES; a++)
        aligned &= view->size[a] == 1 || view->stride[a] % quad == 0;
    return aligned;
}

vw_stage vw_stage_stood_up(const vw_stage *flat)
{
    vw_stage upright = *flat;
    vw_view *const views[] = {&upright.source.view, &upright.target.view, &upright.mask};
    const vw_view *const before[] = {&flat->source.view, &flat->target.view, &flat->mask};
    for (int a = VW_Y; a <= VW_Z; a++) {
        const int other = VW_Y + VW_Z - a;
        for (int v = 0; v < 3; v++) {
            views[v]->size[a] = before[v]->size[other];
            views[v]->stride[a] = before[v]->stride[other];
        }
        upright.source.window[a] = flat->source.window[other];
        upright.target.window[a] = flat->target.window[other];
        upright.taps[a] = flat->taps[other];
        upright.kernel[a] = flat->kernel[other];
        upright.map.origin[a] = flat->map.origin[other];
        upright.map.step[a][a] = flat->map.step[other][other];
    }
    return upright;
}
