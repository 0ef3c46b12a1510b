/* Which program does a stage, and in what shape. */
#include "gpu/launch/launch.h"

#include "gpu/launch/shapes.h"

/* A thread for each voxel, with nothing to interpolate. */
static void shape_elementwise(const vw_stage *stage, vw_launch *launch, vw_program program)
{
    vw_arguments *arguments = &launch->arguments;
    arguments->source_components = stage->source.view.size[VW_COMPONENT];
    arguments->coordinates = (unsigned char)stage->coordinates;
    launch->variant.has_border = launch->variant.repeats = false;
    launch->variant.point_axes *= program == VW_PROGRAM_LOCATE;
    const int height = stage->target.view.size[VW_Y] < 4 ? 1 : 4,
              threads[3] = {256 / height, height, 1};
    vw_launch_shape(launch, program, threads, threads);
}

static void shape_normalize(const vw_stage *stage, vw_launch *launch)
{
    const vw_normalization *normalize = &stage->normalize;
    shape_elementwise(stage, launch, VW_PROGRAM_NORMALIZE);
    launch->variant.mode = normalize->mode;
    launch->variant.derivative_axes = normalize->derivative_axes;
    launch->variant.in_world = stage->coordinates == VW_IN_WORLD;
    for (int a = 0; a < 3; a++)
        launch->variant.taps[a] = normalize->one_tap;
    launch->arguments.source_components = normalize->masks;
    for (int p = 0; p < VW_TERM_COUNT; p++)
        launch->arguments.first_of_term[p] = (int)normalize->first[p];
}

static void shape_encoding(const vw_stage *stage, vw_launch *launch, vw_program program)
{
    vw_variant *variant = &launch->variant;
    shape_elementwise(stage, launch, program);
    variant->mode = stage->missing->applies ? VW_NORMALIZE_MISSING : VW_NORMALIZE_NOTHING;
    variant->voxel_type = program == VW_PROGRAM_UNPACK ? stage->encode.voxel_type : 0;
    variant->channels = stage->encode.channels;
    variant->source_quads = stage->encode.channels == 4 && vw_lies_in_quads(&stage->source.view);
    variant->target_quads = stage->encode.channels == 4 && vw_lies_in_quads(&stage->target.view);
    launch->arguments.sampling.least_alpha =
        vw_encode(stage->encode.least_alpha, stage->real, 0, 0);
    /* A colour is no-data only if all its channels are, so one channel may take that value. */
    launch->arguments.has_nodata &= program != VW_PROGRAM_UNPREMULTIPLY;
}

static void shape_prefilter(const vw_stage *stage, vw_launch *launch)
{
    vw_variant *variant = &launch->variant;
    variant->run_axis = stage->kind == VW_STAGE_PREFILTER_DEPTH ? VW_Z : VW_Y;
    variant->row_order = stage->prepare.order[VW_X];
    variant->run_order = stage->prepare.order[variant->run_axis];
    const int margin = VW_PREFILTER_MARGIN(variant->row_order, variant->real_is_double);
    int piece[3] = {VW_STRIP_WIDTH, 1, 1};
    piece[variant->run_axis] = VW_STRIP_RUN(variant->real_is_double);
    vw_launch_shape(launch, VW_PROGRAM_PREFILTER, (int[]){VW_STRIP_WIDTH + 2 * margin, 1, 1},
                    piece);
    vw_launch_line_up(launch);
}

/* For the kernels in which a thread finds its positions once for all its layers. Frames are layers
 * too, if the voxels alone fill the GPU. */
static void shape_placed(const vw_stage *stage, vw_launch *launch, vw_program program, int run)
{
    enum { VOXELS_TO_FILL_A_GPU = 1 << 18 };
    const int64_t *size = stage->target.view.size;
    if (size[VW_FRAME] > 1 && size[VW_X] * size[VW_Y] * size[VW_Z] >= VOXELS_TO_FILL_A_GPU) {
        launch->variant.components = true;
        launch->arguments.frames_in_turn = size[VW_FRAME];
        launch->arguments.frames = 1;
    }
    const int height = size[VW_Y] < 4 ? 1 : 4, threads[3] = {128 / height, height, 1};
    int piece[3] = {threads[VW_X], height, 1};
    launch->variant.run_axis = size[VW_Z] < 3 ? VW_Y : VW_Z;
    launch->variant.run = size[launch->variant.run_axis] < 3 ? 1 : run;
    piece[launch->variant.run_axis] *= launch->variant.run;
    vw_launch_shape(launch, program, threads, piece);
}

/* Whether a position just outside the image has a tap that memory does not hold, on every side. */
static bool holds_only_inside(const vw_stage *stage)
{
    bool only_inside = true;
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &stage->source.window[a];
        const int bits = stage->map.bits, taps = stage->taps[a];
        only_inside &=
            vw_first_tap(window->lowest - 1, bits, taps) < window->start &&
            vw_first_tap(window->highest + 1, bits, taps) + taps > window->start + window->size;
    }
    return only_inside;
}

static void shape_points(const vw_stage *stage, vw_launch *launch)
{
    /* CACHED_BYTES fit a large card's cache. A small card gains nothing from sweeps, and loses
     * little. */
    enum { CACHED_BYTES = 22 << 20, MAX_SWEEPS = 12, FEW_POINTS = 1 << 20, TURNS = 8 };
    vw_launch_take_channels(stage, launch);
    const vw_view *source = &stage->source.view;
    /* A search on the axes makes each sweep dearer, so there are fewer. */
    const int64_t slab = stage->coordinates == VW_ON_AXES ? CACHED_BYTES / 2 * 3 : CACHED_BYTES;
    const int64_t sweeps = vw_ceil_div(vw_view_bytes(source) / source->size[VW_FRAME], slab);
    const bool in_runs =
        stage->displacements && vw_stage_taps(stage) <= 9 && !launch->variant.channels;
    launch->variant.holds_only_inside = in_runs && holds_only_inside(stage);
    shape_placed(stage, launch, VW_PROGRAM_POINTS, in_runs ? 4 : 1);
    if (stage->displacements || sweeps == 1 || sweeps > MAX_SWEEPS || source->size[VW_FRAME] > 1 ||
        vw_view_count(&stage->points) < FEW_POINTS)
        return;
    launch->variant.sweeps = true;
    launch->arguments.frames = launch->arguments.sweeps = (unsigned char)sweeps;
    const int *threads = launch->variant.threads;
    vw_launch_shape(launch, VW_PROGRAM_POINTS, threads,
                    (int[]){TURNS * threads[VW_X], threads[VW_Y], 1});
}

static void shape_general(const vw_stage *stage, vw_launch *launch, vw_program program)
{
    for (int a = 0; a < 3; a++) {
        int room = stage->taps[a] <= VW_MAX_UNROLLED_TAPS ? stage->taps[a] : 16;
        while (room < stage->taps[a])
            room *= 2;
        launch->variant.taps[a] = room;
        launch->variant.shape[a] = stage->kernel[a].shape;
    }
    shape_placed(stage, launch, program, 1);
}

/* The stage has one frame, and one texture's components. */
static void shape_texture(const vw_stage *stage, vw_launch *launch)
{
    vw_variant *variant = &launch->variant;
    variant->texture_axes = stage->texture.axes;
    variant->source_type = VW_FLOAT32;
    variant->channels = (int)stage->target.view.size[VW_COMPONENT];
    variant->target_quads = vw_lies_in_quads(&stage->target.view);
    variant->unit_stride = variant->finite = variant->has_border = false;
    shape_placed(stage, launch, VW_PROGRAM_TEXTURE, 1);
}

/* Every voxel of a Gaussian filter has the same weights. */
static bool suits_gaussian_pass(const vw_stage *pass)
{
    const int axis = pass->pass_axis;
    return pass->kernel[axis].shape == VW_SAMPLED_GAUSSIAN && pass->taps[axis] > 1 &&
           pass->target.view.size[axis == VW_X ? VW_Y : VW_X] >= 4;
}

static void shape_gaussian_pass(int axis, vw_launch *launch)
{
    enum { LINES = 32, RUNS = 8 };
    launch->variant.run = launch->variant.real_is_double ? 8 : 16;
    launch->variant.has_border |= launch->arguments.sampling.kernels[axis].crops;
    int piece[3] = {1, 1, 1};
    piece[axis] = RUNS * launch->variant.run;
    piece[axis == VW_X ? VW_Y : VW_X] = LINES;
    vw_launch_shape(launch, VW_PROGRAM_GAUSSIAN_PASS, (int[]){LINES * RUNS, 1, 1}, piece);
}

/* A pass launches each component as a frame of its own. */
static void shape_pass(const vw_stage *stage, vw_launch *launch)
{
    enum { RUN = 4 };
    const int axis = stage->pass_axis;
    vw_variant *variant = &launch->variant;
    variant->pass_axis = axis;
    variant->shape[axis] = stage->kernel[axis].shape;
    variant->run = RUN;
    variant->run_axis = axis == VW_X ? VW_Y : VW_X;
    variant->taps[VW_X] = variant->taps[VW_Y] = variant->taps[VW_Z] = 2; /* unused by passes */
    launch->arguments.pass_taps = stage->taps[axis];
    launch->arguments.frames *= launch->arguments.components;
    if (suits_gaussian_pass(stage)) {
        shape_gaussian_pass(axis, launch);
        return;
    }
    const int threads[3] = {32, axis == VW_Z ? 1 : 8, axis == VW_Z ? 8 : 1};
    int piece[3] = {threads[VW_X], threads[VW_Y], threads[VW_Z]};
    piece[variant->run_axis] *= RUN;
    vw_launch_shape(launch, VW_PROGRAM_CONVOLVE, threads, piece);
}

static void shape_convolve_planes(const vw_stage *stage, vw_launch *launch)
{
    enum { LONGEST_RUN = 8, GROUPS_TO_FILL_A_GPU = 2048 };
    vw_variant *variant = &launch->variant;
    for (int a = 0; a < 3; a++) {
        variant->shape[a] = a == VW_Z ? 0 : stage->kernel[a].shape;
        variant->taps[a] = 2; /* the arguments have them */
    }
    const int rounds = (int)vw_ceil_div(stage->taps[VW_Y], LONGEST_RUN);
    variant->run = (int)vw_ceil_div(stage->taps[VW_Y], rounds);
    variant->registers = 80;
    const int taps = launch->arguments.taps[VW_Y] = variant->run * rounds;
    launch->arguments.frames *= launch->arguments.components;
    const int64_t *size = stage->target.view.size;
    const int width =
        (int)vw_ceil_div(size[VW_X], vw_ceil_div(size[VW_X], vw_convolved_width(stage)));
    /* A higher piece shares its columns' weights among more rows, but leaves fewer groups. */
    for (int height = 64; height >= 16; height /= 2) {
        vw_launch_shape(launch, VW_PROGRAM_CONVOLVE_PLANES, (int[]){32, 8, 1},
                        (int[]){width, (int)vw_min(height, VW_CONVOLVED_Y_TAPS / taps / 8 * 8), 1});
        if (launch->groups[0] * launch->groups[1] * launch->groups[2] >= GROUPS_TO_FILL_A_GPU)
            break;
    }
}

static void shape_field(const vw_stage *stage, vw_launch *launch)
{
    launch->variant.channels = (int)stage->target.view.size[VW_COMPONENT];
    shape_placed(stage, launch, VW_PROGRAM_FIELD, 1);
}

/* A thread's run lies across the pass, so that its voxels share their weights. */
static void shape_field_pass(const vw_stage *stage, vw_launch *launch)
{
    enum { RUN = 8 };
    const int run_axis = stage->pass_axis == VW_Y ? VW_Z : VW_Y;
    const int height = stage->target.view.size[VW_Y] < 4 ? 1 : 4,
              threads[3] = {128 / height, height, 1};
    int piece[3] = {threads[VW_X], height, 1};
    piece[run_axis] *= RUN;
    launch->variant.pass_axis = stage->pass_axis;
    launch->variant.run_axis = run_axis;
    launch->variant.run = RUN;
    launch->variant.channels = (int)stage->target.view.size[VW_COMPONENT];
    vw_launch_shape(launch, VW_PROGRAM_FIELD_PASS, threads, piece);
}

static void shape_warp(const vw_stage *stage, vw_launch *launch, vw_program program)
{
    launch->variant.field_form = stage->warp->form;
    launch->variant.components = false;
    launch->arguments.field = stage->warp->matrices;
    launch->arguments.source_components = stage->source.view.size[VW_X];
    launch->arguments.border = vw_encode(stage->warp->field->landmarks.alpha, stage->real, 0, 0);
    shape_placed(stage, launch, program, 1);
}

static void encode_affine(uint64_t bits[4][3], const vw_affine *map, vw_type real)
{
    for (int r = 0; r < 4; r++)
        for (int c = 0; c < 3; c++)
            bits[r][c] = vw_encode(r < 3 ? map->matrix[r][c] : map->offset[c], real, 0, 0);
}

static void shape_chain_end(const vw_stage *stage, vw_launch *launch, vw_program program)
{
    const vw_chain_end *end = stage->end;
    const int64_t components = stage->target.view.size[VW_COMPONENT];
    launch->variant.quantity = (int)end->quantity;
    launch->variant.reorient_form = end->form;
    launch->variant.channels = program == VW_PROGRAM_QUANTITY ? (int)components : 0;
    launch->variant.diagonal = launch->variant.unit_stride = false;
    encode_affine(launch->arguments.linear, &stage->linear, stage->real);
    if (vw_stage_takes_derivatives(stage))
        launch->arguments.end = end->matrices;
    else
        encode_affine(launch->arguments.displacement, &end->displacement, stage->real);
    shape_placed(stage, launch, program, 1);
}

static void plan_separable(const vw_stage *stage, vw_launch *launch)
{
    const vw_stage upright = vw_stage_upright(stage);
    vw_launch_describe(&upright, launch);
    vw_launch_take_channels(&upright, launch);
    vw_launch_shape_march(launch, VW_PROGRAM_SEPARABLE);
}

/* The most of the target's voxels that usually lie between two of the source's, within a limit. */
static int voxels_per_cell(const vw_stage *stage, int axis, int most)
{
    return (int)ceil(fmin(0.99 / vw_step_along(stage, axis),
                          (double)vw_min(most, stage->target.view.size[axis])));
}

static void plan_argmax(const vw_stage *stage, vw_launch *launch)
{
    const vw_stage upright = vw_stage_upright(stage);
    vw_launch_describe(&upright, launch);
    vw_variant *variant = &launch->variant;
    variant->run = voxels_per_cell(&upright, VW_Z, 4);
    variant->run_rows = voxels_per_cell(&upright, VW_Y, variant->run < 4 ? 3 : 2);
    variant->registers = !variant->real_is_double && variant->run * variant->run_rows <= 4 ? 64 : 0;
    variant->score_type = stage->sample.score_type;
    launch->arguments.source_components = stage->source.view.size[VW_COMPONENT];
    const int height = upright.target.view.size[VW_Y] < 4 * (int64_t)variant->run_rows ? 1 : 4;
    vw_launch_shape(launch, VW_PROGRAM_ARGMAX, (int[]){128 / height, height, 1},
                    (int[]){128 / height, height * variant->run_rows, variant->run});
}

/* Whether a vote's weights are those of plain linear interpolation. */
static bool votes_linearly(const vw_stage *stage)
{
    bool linear = true;
    for (int a = 0; a < 3; a++)
        linear &= stage->taps[a] <= 2 &&
                  (stage->kernel[a].shape == VW_BSPLINE1 || stage->kernel[a].shape == VW_NEAREST);
    return linear;
}

/* If the job transposes, the threads of a march would each read another row. */
static void plan_aligned(const vw_stage *stage, int64_t shared_bytes, vw_launch *launch)
{
    if (vw_densest_axis(&stage->source.view) == VW_X)
        plan_separable(stage, launch);
    else
        vw_launch_plan_gather(stage, shared_bytes, launch);
}

static void plan_vote(const vw_stage *stage, int64_t shared_bytes, vw_launch *launch)
{
    if (!votes_linearly(stage))
        shape_general(stage, launch, VW_PROGRAM_LABEL_GENERAL);
    else if (stage->points.type)
        shape_placed(stage, launch, VW_PROGRAM_LABEL_LINEAR, 1);
    else if (stage->sample.axis_aligned && !vw_stage_is_nearest(stage))
        plan_aligned(stage, shared_bytes, launch);
    else
        vw_launch_plan_gather(stage, shared_bytes, launch);
}

/* Where many components are interleaved, neighbouring threads take those and not the next voxels,
 * so that their loads coalesce. */
static void share_layers(const vw_stage *stage, vw_launch *launch)
{
    vw_variant *variant = &launch->variant;
    const int program = variant->program;
    const int64_t count = launch->arguments.components;
    if ((program != VW_PROGRAM_GATHER && program != VW_PROGRAM_SEPARABLE &&
         program != VW_PROGRAM_POINTS && program != VW_PROGRAM_GENERAL &&
         program != VW_PROGRAM_LABEL_LINEAR) ||
        !vw_has_interleaved_layers(stage, launch))
        return;
    const int sharing = (int)vw_min(count < 12 ? 8 : count < 24 ? 16 : 32, variant->threads[VW_X]);
    variant->layer_threads = sharing;
    const int *threads = variant->threads, *piece = launch->arguments.piece;
    vw_launch_shape(launch, program, (int[]){threads[VW_X] / sharing, threads[VW_Y], threads[VW_Z]},
                    (int[]){piece[VW_X] / sharing, piece[VW_Y], piece[VW_Z]});
}

void vw_launch_plan(const vw_stage *stage, int64_t shared_bytes, vw_launch *launch)
{
    vw_launch_describe(stage, launch);
    switch (stage->kind) {
    case VW_STAGE_PREFILTER_PLANES:
    case VW_STAGE_PREFILTER_DEPTH: shape_prefilter(stage, launch); break;
    case VW_STAGE_MASK: shape_elementwise(stage, launch, VW_PROGRAM_MASK); break;
    case VW_STAGE_LOCATE: shape_elementwise(stage, launch, VW_PROGRAM_LOCATE); break;
    case VW_STAGE_COMPOSE: shape_placed(stage, launch, VW_PROGRAM_COMPOSE, 1); break;
    case VW_STAGE_RECTILINEAR: shape_placed(stage, launch, VW_PROGRAM_RECTILINEAR, 1); break;
    case VW_STAGE_EVALUATE: shape_warp(stage, launch, VW_PROGRAM_EVALUATE); break;
    case VW_STAGE_JACOBIAN: shape_warp(stage, launch, VW_PROGRAM_JACOBIAN); break;
    case VW_STAGE_QUANTITY: shape_chain_end(stage, launch, VW_PROGRAM_QUANTITY); break;
    case VW_STAGE_REORIENT: shape_chain_end(stage, launch, VW_PROGRAM_REORIENT); break;
    case VW_STAGE_NEAREST:
    case VW_STAGE_GATHER: vw_launch_plan_gather(stage, shared_bytes, launch); break;
    case VW_STAGE_SEPARABLE: plan_aligned(stage, shared_bytes, launch); break;
    case VW_STAGE_POINTS: shape_points(stage, launch); break;
    case VW_STAGE_CONVOLVE: shape_convolve_planes(stage, launch); break;
    case VW_STAGE_PASS: shape_pass(stage, launch); break;
    case VW_STAGE_GENERAL: shape_general(stage, launch, VW_PROGRAM_GENERAL); break;
    case VW_STAGE_VOTE: plan_vote(stage, shared_bytes, launch); break;
    case VW_STAGE_DERIVATIVES: shape_general(stage, launch, VW_PROGRAM_DERIVATIVES); break;
    case VW_STAGE_EXTRAPOLATE: shape_placed(stage, launch, VW_PROGRAM_EXTRAPOLATE, 1); break;
    case VW_STAGE_ARGMAX: plan_argmax(stage, launch); break;
    case VW_STAGE_FIELD: shape_field(stage, launch); break;
    case VW_STAGE_FIELD_PASS: shape_field_pass(stage, launch); break;
    case VW_STAGE_TEXTURE: shape_texture(stage, launch); break;
    case VW_STAGE_NORMALIZE: shape_normalize(stage, launch); break;
    case VW_STAGE_PACK: shape_encoding(stage, launch, VW_PROGRAM_PACK); break;
    case VW_STAGE_UNPACK: shape_encoding(stage, launch, VW_PROGRAM_UNPACK); break;
    case VW_STAGE_PREMULTIPLY: shape_encoding(stage, launch, VW_PROGRAM_PREMULTIPLY); break;
    case VW_STAGE_UNPREMULTIPLY: shape_encoding(stage, launch, VW_PROGRAM_UNPREMULTIPLY); break;
    case VW_STAGE_GAUSSIAN_FUSED:
    case VW_STAGE_MEAN:
    case VW_STAGE_RUNNING_SUM:
    case VW_STAGE_SHRINK:
    case VW_STAGE_GRADIENT: vw_launch_plan_filter(stage, launch); break;
    case VW_STAGE_BIND: __builtin_unreachable(); /* the back end takes it */
    }
    share_layers(stage, launch);
}

/* Halves the pieces until they fill a GPU. Rows stay long, so that a thread has several loads in
 * flight. */
void vw_launch_plan_scan(const vw_stage *scan, vw_launch *launch)
{
    enum { SHORTEST_ROW = 256, FEWEST_VOXELS = 4096 };
    const int64_t *size = scan->source.view.size;
    vw_box piece = vw_stage_box(scan);
    int64_t cuts[VW_BOX_AXES] = {1, 1, 1, 1};
    for (int count = 1; count < VW_MAX_SCANNED_PIECES && vw_box_count(&piece) > FEWEST_VOXELS;
         count *= 2) {
        int longest = VW_Y;
        for (int a = VW_Z; a < VW_BOX_AXES; a++)
            longest = piece.size[a] >= piece.size[longest] ? a : longest;
        longest = piece.size[VW_X] > SHORTEST_ROW * piece.size[longest] ? VW_X : longest;
        piece.size[longest] = vw_ceil_div(size[longest], cuts[longest] *= 2);
    }
    vw_launch_describe(scan, launch);
    shape_elementwise(scan, launch, VW_PROGRAM_SCAN);
    const int height = piece.size[VW_Y] < 8 ? 1 : 8;
    vw_launch_shape(launch, VW_PROGRAM_SCAN, (int[]){256 / height, height, 1},
                    (int[]){(int)piece.size[VW_X], (int)piece.size[VW_Y], (int)piece.size[VW_Z]});
    launch->arguments.frames_in_turn = piece.size[VW_FRAME];
    launch->groups[VW_Z] =
        launch->arguments.pieces[VW_Z] * vw_ceil_div(size[VW_FRAME], piece.size[VW_FRAME]);
}

/* The stages that are not named here only move their values, so memory bounds their time. */
static double taps_of_value(const vw_stage *stage)
{
    enum { NEWTON_STEPS = 8 };
    if (stage->kind == VW_STAGE_PASS)
        return stage->taps[stage->pass_axis];
    if (stage->kind == VW_STAGE_CONVOLVE)
        return stage->taps[VW_X] +
               (double)stage->taps[VW_Y] * VW_CONVOLVED_SPAN / (double)vw_convolved_width(stage);
    if (stage->kind == VW_STAGE_ARGMAX)
        return vw_stage_taps(stage) * (double)stage->source.view.size[VW_COMPONENT];
    if (vw_stage_family_of(stage) == VW_EVALUATES_WARP)
        return (stage->warp->form.inverted ? NEWTON_STEPS : 1) *
               (stage->warp->form.has_landmarks
                    ? (double)stage->warp->field->image.info.grid.size[VW_X]
                    : vw_plan_taps(&stage->warp->sampling));
    const bool gathers = stage->kind == VW_STAGE_GATHER || stage->kind == VW_STAGE_POINTS ||
                         stage->kind == VW_STAGE_FIELD || vw_stage_is_general(stage);
    return gathers ? vw_stage_taps(stage) : 0;
}

double vw_taps_of_launch(const vw_stage *stage)
{
    return (double)vw_view_count(&stage->target.view) * taps_of_value(stage);
}

bool vw_launch_fits(const vw_launch *launch)
{
    /* OpenCL on NVIDIA's cards counts the threads along x in 32 bits. */
    return launch->groups[VW_X] * vw_launch_threads(launch) <= INT32_MAX &&
           launch->groups[VW_Y] <= UINT16_MAX && launch->groups[VW_Z] <= UINT16_MAX;
}
