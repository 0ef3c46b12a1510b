/* The gradients of a warp by its field and its matrix. */
#include "cpu/kernels/batch/chunk.h"

/* The uses of a chunk's `values`. The last three are the gradient by the position. */
enum { LEFT, RIGHT, BY_VALUE, BY_POSITION };

/* The sums of a matrix's gradient are kept for each lane, so that they are added in vectors. */
typedef struct lane_sums {
    _Alignas(64) vw_real entry[3][4][VW_PAD];
} lane_sums;

static void add_pair(vw_chunk *restrict chunk, const int tap[3], bool is_single)
{
    vw_reals *left = chunk->weight[tap[VW_X]][VW_X],
             *right = chunk->weight[tap[VW_X] + !is_single][VW_X];
    vw_reals *along_y = chunk->weight[tap[VW_Y]][VW_Y], *along_z = chunk->weight[tap[VW_Z]][VW_Z];
    vw_reals *values = chunk->values, *sums = chunk->values + BY_POSITION;
    VW_INDEPENDENT
    for (int i = 0, count = vw_lanes_of(chunk); i < count; i++) {
        const vw_real a = values[LEFT][i], b = values[RIGHT][i], by_value = values[BY_VALUE][i];
        const vw_real row = by_value * vw_fma(right[0][i], b, left[0][i] * a);
        const vw_real slope = by_value * vw_fma(right[1][i], b, left[1][i] * a);
        sums[VW_X][i] = vw_fma(along_y[0][i] * along_z[0][i], slope, sums[VW_X][i]);
        sums[VW_Y][i] = vw_fma(along_y[1][i] * along_z[0][i], row, sums[VW_Y][i]);
        sums[VW_Z][i] = vw_fma(along_y[0][i] * along_z[1][i], row, sums[VW_Z][i]);
    }
}

VW_FN void add_corners(vw_chunk *restrict chunk, const vw_real *image, int depth)
{
    for (int first = 0, count = vw_lanes_of(chunk); first < count; first += VW_PAIRS) {
        _Alignas(64) vw_corners corner;
        vw_load_corners(corner, image, chunk->step, chunk->cell + first, depth);
        VW_KEEP_LOOP
        for (int lane = 0; lane < VW_PAIRS; lane++) {
            const int i = first + lane;
            vw_real by[3] = {0};
            VW_UNROLL
            for (int z = 0; z < depth; z++) {
                vw_real plane = 0, plane_by_x = 0, plane_by_y = 0;
                VW_UNROLL
                for (int y = 0; y < 2; y++) {
                    const vw_real a = corner[z][y][0][lane], b = corner[z][y][1][lane];
                    const vw_real row =
                        vw_fma(chunk->weight[1][VW_X][0][i], b, chunk->weight[0][VW_X][0][i] * a);
                    const vw_real slope =
                        vw_fma(chunk->weight[1][VW_X][1][i], b, chunk->weight[0][VW_X][1][i] * a);
                    plane = vw_fma(chunk->weight[y][VW_Y][0][i], row, plane);
                    plane_by_x = vw_fma(chunk->weight[y][VW_Y][0][i], slope, plane_by_x);
                    plane_by_y = vw_fma(chunk->weight[y][VW_Y][1][i], row, plane_by_y);
                }
                by[VW_X] = vw_fma(chunk->weight[z][VW_Z][0][i], plane_by_x, by[VW_X]);
                by[VW_Y] = vw_fma(chunk->weight[z][VW_Z][0][i], plane_by_y, by[VW_Y]);
                by[VW_Z] = vw_fma(chunk->weight[z][VW_Z][1][i], plane, by[VW_Z]);
            }
            VW_EACH_AXIS(a)
                chunk->values[BY_POSITION + a][i] =
                    vw_fma(chunk->values[BY_VALUE][i], by[a], chunk->values[BY_POSITION + a][i]);
        }
    }
}

static void add_taps(vw_chunk *chunk, const char *image)
{
    int tap[3];
    for (tap[VW_Z] = 0; tap[VW_Z] < chunk->width[VW_Z]; tap[VW_Z]++)
        for (tap[VW_Y] = 0; tap[VW_Y] < chunk->width[VW_Y]; tap[VW_Y]++)
            for (tap[VW_X] = 0; tap[VW_X] < chunk->width[VW_X]; tap[VW_X] += 2) {
                const bool is_single = tap[VW_X] + 1 == chunk->width[VW_X];
                vw_load_tap_pair(chunk->values[LEFT], chunk->values[RIGHT], chunk, image, tap,
                                 is_single);
                add_pair(chunk, tap, is_single);
            }
}

static void add_channel(vw_chunk *chunk, int channel)
{
    const char *image = vw_channel_of(chunk->batch, VW_IMAGE, chunk->item, channel);
    vw_prefetch_taps(chunk, image);
    vw_load_chunk(chunk->values[BY_VALUE], chunk, VW_VALUES, channel);
    if (!vw_has_corner_pairs(chunk))
        add_taps(chunk, image);
    else if (chunk->width[VW_Z] == 2)
        add_corners(chunk, (const vw_real *)image, 2);
    else
        add_corners(chunk, (const vw_real *)image, 1);
}

/* A sum that is not finite makes its voxel a stray. Those, and the voxels outside, add nothing
 * here. Returns whether there are strays. */
static bool drop_strays(vw_chunk *restrict chunk)
{
    vw_reals *sums = chunk->values + BY_POSITION;
    int any = 0;
    for (int i = 0, count = vw_lanes_of(chunk); i < count; i++) {
        const bool is_finite = vw_is_finite(sums[VW_X][i] + sums[VW_Y][i] + sums[VW_Z][i]);
        const int state = (chunk->state[i] & ~VW_IS_FOLDED) | (is_finite ? 0 : VW_IS_STRAY);
        VW_EACH_AXIS(a)
            sums[a][i] = state ? 0 : sums[a][i];
        chunk->state[i] = state;
        any |= state == VW_IS_STRAY;
    }
    return any;
}

static void store_field_gradient(vw_chunk *restrict chunk)
{
    const vw_batch_form *form = &chunk->batch->form;
    const bool has_grid = vw_has_grid(form), has_matrix = vw_has_matrix(form);
    vw_reals *sums = chunk->values + BY_POSITION;
    vw_reals *by_field = has_grid || has_matrix ? chunk->values : sums;
    const int count = vw_lanes_of(chunk);
    for (int c = 0; c < form->axes; c++) {
        const vw_real x = chunk->matrix.entry[VW_X][c], y = chunk->matrix.entry[VW_Y][c],
                      z = chunk->matrix.entry[VW_Z][c];
        if (has_grid) {
            for (int i = 0; i < count; i++)
                chunk->values[c][i] = sums[c][i] * chunk->slope[c][i];
        } else if (has_matrix) {
            for (int i = 0; i < count; i++) {
                const vw_real sum =
                    vw_fma(z, sums[VW_Z][i], vw_fma(y, sums[VW_Y][i], x * sums[VW_X][i]));
                chunk->values[c][i] = chunk->state[i] ? 0 : sum;
            }
        }
    }
    vw_store_chunk_vectors(by_field, chunk, VW_FIELD_GRADIENT);
}

static void add_to_matrix_sums(lane_sums *restrict sums, const vw_chunk *restrict chunk)
{
    const vw_real by_voxel = chunk->batch->form.field_kind == VW_DISPLACEMENTS_FIELD;
    for (int first = 0; first < chunk->padded_count; first += VW_PAD) {
        VW_KEEP_LOOP
        for (int lane = 0; lane < VW_PAD; lane++) {
            const int i = first + lane;
            vw_real point[4] = {0, 0, 0, 1};
            VW_EACH_AXIS(c) {
                const vw_real sum = vw_fma(by_voxel, chunk->index[c][i], chunk->vector[c][i]);
                point[c] = chunk->state[i] ? 0 : sum;
            }
            VW_EACH_AXIS(a) {
                VW_UNROLL
                for (int c = 0; c < 4; c++)
                    sums->entry[a][c][lane] = vw_fma(chunk->values[BY_POSITION + a][i], point[c],
                                                     sums->entry[a][c][lane]);
            }
        }
    }
}

static void differentiate_chunk(vw_chunk *chunk, lane_sums *lanes, vw_matrix_sums *of_strays)
{
    const vw_batch *batch = chunk->batch;
    vw_place_chunk(chunk, 0);
    const bool has_inside = !(chunk->all_state & VW_IS_OUTSIDE);
    if (has_inside)
        vw_weigh_chunk(chunk, 2);
    memset(chunk->values + BY_POSITION, 0, 3 * sizeof(vw_reals));
    for (int c = 0; has_inside && c < batch->job->size[VW_COMPONENT]; c++)
        add_channel(chunk, c);
    const bool has_strays = drop_strays(chunk);
    if (batch->form.type[VW_FIELD_GRADIENT])
        store_field_gradient(chunk);
    if (batch->job->partial_count)
        add_to_matrix_sums(lanes, chunk);
    for (int i = 0; has_strays && i < chunk->count; i++)
        if (chunk->state[i] == VW_IS_STRAY)
            vw_differentiate_stray(chunk, i, of_strays);
}

typedef struct gradient_run {
    const vw_batch_stage *stage;
    vw_batch batch;
    vw_pieces pieces;
    int64_t tasks_of_item; /* each makes one partial sum, if the matrix needs them */
    vw_workers workers;
} gradient_run;

static void run_task(void *context, int64_t task, int worker)
{
    const gradient_run *run = context;
    vw_chunk *chunk = vw_memory_of_worker(&run->workers, worker);
    const int item = (int)(task / run->tasks_of_item);
    const int64_t part = task % run->tasks_of_item, pieces = run->pieces.count;
    double total[VW_MATRIX_ENTRIES] = {0};
    for (int64_t piece = part * pieces / run->tasks_of_item;
         piece < (part + 1) * pieces / run->tasks_of_item; piece++) {
        lane_sums lanes = {0};
        vw_open_piece(chunk, run->stage, &run->batch, &run->pieces, item, piece);
        while (vw_next_chunk(chunk)) {
            vw_matrix_sums of_strays = {0};
            for (int i = 0; chunk->all_stray && i < chunk->count; i++)
                vw_differentiate_stray(chunk, i, &of_strays);
            if (!chunk->all_stray)
                differentiate_chunk(chunk, &lanes, &of_strays);
            for (int entry = 0; entry < VW_MATRIX_ENTRIES; entry++)
                total[entry] += of_strays.entry[entry / 4][entry % 4];
        }
        for (int entry = 0; entry < VW_MATRIX_ENTRIES; entry++)
            for (int lane = 0; lane < VW_PAD; lane++)
                total[entry] += lanes.entry[entry / 4][entry % 4][lane];
    }
    for (int entry = 0; run->stage->job.partial_count && entry < VW_MATRIX_ENTRIES; entry++)
        vw_set_partial(&run->batch, item, (int)part, entry, (vw_real)total[entry]);
}

bool vw_run_mapping_gradient(const vw_batch_stage *stage, int threads)
{
    gradient_run run = {stage, vw_batch_of(stage), vw_pieces_of(stage),
                        .workers =
                            vw_hire_workers(vw_threads_for(stage, threads), sizeof(vw_chunk))};
    if (!run.workers.memory)
        return false;
    run.tasks_of_item = stage->job.partial_count ? stage->job.partial_count : run.pieces.count;
    vw_parallel_for(&run.workers.team, stage->job.size[VW_FRAME] * run.tasks_of_item, run_task,
                    &run);
    free(run.workers.memory);
    return true;
}
