/* Applies tables along the axes of a batch. A piece resizes each plane that it needs along y and
 * then x, and keeps the last few in a ring for z. */
#include "cpu/kernels/batch/kernels.h"
#include "cpu/kernels/common/load.h"
#include "cpu/kernels/common/simd.h"
#include "cpu/kernels/common/store.h"

typedef struct resize_run {
    vw_batch_job job; /* the stage's, perhaps with y and z swapped */
    vw_batch batch;
    int64_t inner;  /* the channels that lie side by side in both tensors, and go together; or 1 */
    int64_t layers; /* the groups of those in an item */
    int64_t size[3], along[3];   /* of the pieces */
    int64_t source_pitch, pitch; /* the reals in a row of the source, and of the piece */
    vw_workers workers;
} resize_run;

typedef struct piece {
    const resize_run *run;
    int item, channel;
    int start[3], size[3];
    int first_x, span_x; /* the source's voxels that its rows need */
    vw_real *loaded, *summed, *row, *ring;
} piece;

static int first_tap(const resize_run *run, int axis, int row)
{
    const vw_table *table = &run->job.table[axis];
    return table->rows ? vw_first_taps(run->batch.data[VW_TABLES], table)[row] : row;
}

static int width_of(const resize_run *run, int axis)
{
    return run->job.table[axis].rows ? run->job.table[axis].width : 1;
}

static vw_real weight_of(const resize_run *run, int axis, int row, int tap)
{
    const vw_table *table = &run->job.table[axis];
    return table->rows ? vw_table_weight(run->batch.data[VW_TABLES], table, row, tap) : 1;
}

static int voxel_of(const resize_run *run, int axis, int tap)
{
    return run->job.table[axis].wraps ? vw_wrapped_tap(&run->job.table[axis], tap) : tap;
}

static vw_real fill_share(const resize_run *run, int axis, int row)
{
    const vw_table *table = &run->job.table[axis];
    return table->rows ? vw_table_column(run->batch.data[VW_TABLES], table, VW_FILL_COLUMN)[row]
                       : 0;
}

/* Gives the first tap along x of some rows of the table, and returns how many taps they span. */
static int span_of(const resize_run *run, int from, int count, int *first)
{
    int least = INT32_MAX, greatest = INT32_MIN;
    for (int x = from; x < from + count; x++) {
        least = (int)vw_min(least, first_tap(run, VW_X, x));
        greatest = (int)vw_max(greatest, first_tap(run, VW_X, x));
    }
    *first = least;
    return greatest - least + width_of(run, VW_X);
}

/* ---- Weighted sums --------------------------------------------------------------------------- */

/* Rows wait here until several can be added in one loop. Those of weight 0 are left out, since they
 * may hold NaN. */
typedef struct row_sum {
    vw_real *to;
    int64_t length;
    const vw_real *row[4];
    vw_real weight[4];
    int count;
    bool has_begun;
} row_sum;

VW_FN void add_rows_of(vw_real *restrict to, const row_sum *sum, bool has_begun, int count)
{
    const row_sum rows = *sum;
    VW_INDEPENDENT
    for (int64_t i = 0; i < rows.length; i++) {
        vw_real total = has_begun ? to[i] : 0;
        VW_UNROLL
        for (int k = 0; k < count; k++)
            total = vw_fma(rows.weight[k], rows.row[k][i], total);
        to[i] = total;
    }
}

VW_FN void add_some_rows(const row_sum *sum, bool has_begun)
{
    switch (sum->count) {
    case 0: add_rows_of(sum->to, sum, has_begun, 0); break;
    case 1: add_rows_of(sum->to, sum, has_begun, 1); break;
    case 2: add_rows_of(sum->to, sum, has_begun, 2); break;
    case 3: add_rows_of(sum->to, sum, has_begun, 3); break;
    default: add_rows_of(sum->to, sum, has_begun, 4); break;
    }
}

static void finish_sum(row_sum *sum)
{
    if (!sum->has_begun)
        add_some_rows(sum, false);
    else if (sum->count)
        add_some_rows(sum, true);
    sum->has_begun = true;
    sum->count = 0;
}

static void add_row(row_sum *sum, const vw_real *row, vw_real weight)
{
    if (weight == 0)
        return;
    sum->row[sum->count] = row;
    sum->weight[sum->count++] = weight;
    if (sum->count == 4)
        finish_sum(sum);
}

/* ---- Along each axis ------------------------------------------------------------------------- */

/* The piece's span of a row of the source: in place, or else loaded into `room`. */
static const vw_real *source_row(const piece *self, int y, int z, vw_real *room)
{
    const resize_run *run = self->run;
    const vw_batch *batch = &run->batch;
    const vw_type type = batch->form.type[VW_IMAGE];
    const int64_t stride =
        run->inner > 1 ? vw_size_of(type) : vw_byte_stride(batch, VW_IMAGE, VW_X);
    for (int done = 0; done < self->span_x;) {
        const vw_index voxel[3] = {voxel_of(run, VW_X, self->first_x + done), y, z};
        const int count = (int)vw_min(
            self->span_x - done,
            run->job.table[VW_X].wraps ? run->job.table[VW_X].columns - voxel[VW_X] : INT32_MAX);
        const char *from = vw_address_in(batch, VW_IMAGE, self->item, self->channel, voxel);
        if (count == self->span_x && type == VW_REAL_TYPE && stride == sizeof(vw_real))
            return (const vw_real *)from;
        vw_load_row(room + done * run->inner, from, stride, type, count * run->inner);
        done += count;
    }
    return room;
}

static void sum_along_y(const piece *self, vw_real *to, int y, int z)
{
    const resize_run *run = self->run;
    row_sum sum = {to, self->span_x * run->inner, .count = 0};
    for (int k = 0, first = first_tap(run, VW_Y, y); k < width_of(run, VW_Y); k++) {
        const vw_real weight = weight_of(run, VW_Y, y, k);
        if (weight != 0)
            add_row(&sum,
                    source_row(self, voxel_of(run, VW_Y, first + k), z,
                               self->loaded + sum.count * run->source_pitch),
                    weight);
    }
    finish_sum(&sum);
}

/* Where the taps of a vector of voxels lie close together, they are picked from two loads. */
static bool sum_vector_along_x(vw_real *restrict to, const vw_real *from, const int *first,
                               const vw_real *weights, int64_t rows, int width)
{
    _Alignas(64) int index[VW_LANES];
    _Alignas(64) vw_real sum[VW_LANES] = {0}, picked[VW_LANES];
    unsigned spread = 0;
    VW_KEEP_LOOP
    for (int i = 0; i < VW_LANES; i++) {
        index[i] = first[i] - first[0];
        spread |= (unsigned)index[i];
    }
    if (spread >= 2 * VW_LANES)
        return false;
    for (int k = 0; k < width; k++, weights += rows) {
        vw_pick(picked, from + k, index, false);
        VW_KEEP_LOOP
        for (int i = 0; i < VW_LANES; i++)
            sum[i] = vw_fma(weights[i], weights[i] != 0 ? picked[i] : 0, sum[i]);
    }
    VW_KEEP_LOOP
    for (int i = 0; i < VW_LANES; i++)
        to[i] = sum[i];
    return true;
}

static void sum_along_x(const piece *self, vw_real *to, const vw_real *from)
{
    const resize_run *run = self->run;
    const vw_table *table = &run->job.table[VW_X];
    char *tables = run->batch.data[VW_TABLES];
    const int *first = vw_first_taps(tables, table) + self->start[VW_X];
    const vw_real *weights = vw_table_column(tables, table, VW_WEIGHT_COLUMN) + self->start[VW_X];
    const int64_t inner = run->inner, rows = table->rows;
    const int count = self->size[VW_X];
    for (int x = 0; inner > 1 && x < count; x++) {
        row_sum sum = {to + x * inner, inner, .count = 0};
        for (int k = 0; k < table->width; k++)
            add_row(&sum, from + (first[x] - self->first_x + k) * inner, weights[k * rows + x]);
        finish_sum(&sum);
    }
    for (int next = 0; inner == 1 && next < count; next += VW_LANES) {
        const int at = (int)vw_max(vw_min(next, count - VW_LANES), 0);
        if (count >= VW_LANES && sum_vector_along_x(to + at, from + (first[at] - self->first_x),
                                                    first + at, weights + at, rows, table->width))
            continue;
        for (int x = next; x < vw_min(next + VW_LANES, count); x++)
            to[x] = 0;
        for (int k = 0; k < table->width; k++)
            for (int x = next; x < vw_min(next + VW_LANES, count); x++)
                to[x] = vw_plus_weighted(to[x], weights[k * rows + x],
                                         from[first[x] - self->first_x + k], false);
    }
}

static void resize_row(const piece *self, vw_real *to, int y, int z)
{
    if (!self->run->job.table[VW_X].rows) {
        sum_along_y(self, to, y, z);
        return;
    }
    sum_along_y(self, self->summed, y, z);
    sum_along_x(self, to, self->summed);
}

/* The target's row itself, if results can be made in it, or else the piece's own. */
static vw_real *room_for_row(const piece *self, int y, int z)
{
    const vw_batch *batch = &self->run->batch;
    const bool in_place = batch->form.type[VW_VALUES] == VW_REAL_TYPE &&
                          (self->run->inner > 1 || batch->job->layout[VW_VALUES].stride[VW_X] == 1);
    return in_place ? (vw_real *)vw_address_in(batch, VW_VALUES, self->item, self->channel,
                                               (vw_index[]){self->start[VW_X], y, z})
                    : self->row;
}

static void store_row(const piece *self, vw_real *row, int y, int z)
{
    const resize_run *run = self->run;
    const vw_batch *batch = &run->batch;
    const vw_type type = batch->form.type[VW_VALUES];
    for (int x = 0; batch->form.has_fill && x < self->size[VW_X]; x++) {
        const vw_real share =
            vw_joined_share(vw_joined_share(fill_share(run, VW_Z, z), fill_share(run, VW_Y, y)),
                            fill_share(run, VW_X, self->start[VW_X] + x));
        for (int64_t i = x * run->inner; share != 0 && i < (x + 1) * run->inner; i++)
            row[i] = vw_fma(share, vw_fill_value(batch), row[i]);
    }
    if (row == self->row)
        vw_store_reals(vw_address_in(batch, VW_VALUES, self->item, self->channel,
                                     (vw_index[]){self->start[VW_X], y, z}),
                       run->inner > 1 ? vw_size_of(type) : vw_byte_stride(batch, VW_VALUES, VW_X),
                       type, batch->form.rounding, 0, row, self->size[VW_X] * run->inner);
}

static void resize_planes(const piece *self)
{
    for (int z = self->start[VW_Z]; z < self->start[VW_Z] + self->size[VW_Z]; z++)
        for (int y = self->start[VW_Y]; y < self->start[VW_Y] + self->size[VW_Y]; y++) {
            vw_real *row = room_for_row(self, y, z);
            resize_row(self, row, y, z);
            store_row(self, row, y, z);
        }
}

enum { MOST_PLANES = 64 };

static void resize_through_ring(const piece *self)
{
    const resize_run *run = self->run;
    const int width = width_of(run, VW_Z), height = self->size[VW_Y];
    int held[MOST_PLANES];
    for (int k = 0; k < width; k++)
        held[k] = INT32_MIN;
    for (int z = self->start[VW_Z]; z < self->start[VW_Z] + self->size[VW_Z]; z++) {
        vw_real *plane[MOST_PLANES], weight[MOST_PLANES];
        for (int k = 0; k < width; k++) {
            const int tap = first_tap(run, VW_Z, z) + k, slot = (int)vw_modulo(tap, width);
            plane[k] = self->ring + (int64_t)slot * height * run->pitch;
            weight[k] = weight_of(run, VW_Z, z, k);
            if (held[slot] == tap || weight[k] == 0)
                continue;
            held[slot] = tap;
            for (int y = 0; y < height; y++)
                resize_row(self, plane[k] + y * run->pitch, self->start[VW_Y] + y,
                           voxel_of(run, VW_Z, tap));
        }
        for (int y = 0; y < height; y++) {
            row_sum sum = {room_for_row(self, self->start[VW_Y] + y, z),
                           self->size[VW_X] * run->inner, .count = 0};
            for (int k = 0; k < width; k++)
                add_row(&sum, plane[k] + y * run->pitch, weight[k]);
            finish_sum(&sum);
            store_row(self, sum.to, self->start[VW_Y] + y, z);
        }
    }
}

/* ---- Copying --------------------------------------------------------------------------------- */

VW_FN void copy_row_of(const piece *self, char *to, const char *from, bool is_outside, int size)
{
    const resize_run *run = self->run;
    const vw_batch *batch = &run->batch;
    const int64_t to_step = vw_byte_stride(batch, VW_VALUES, VW_X),
                  from_step = vw_byte_stride(batch, VW_IMAGE, VW_X);
    const vw_type type = batch->form.type[VW_IMAGE];
    const bool is_plain = type == (vw_type)batch->form.type[VW_VALUES] && !batch->form.has_fill;
    const int start = self->start[VW_X], end = start + self->size[VW_X];
    if (is_plain && run->inner == 1 && run->job.table[VW_X].rows && !run->job.table[VW_X].wraps) {
        const int *first = vw_first_taps(batch->data[VW_TABLES], &run->job.table[VW_X]);
        for (int x = start; x < end; x++, to += to_step)
            memcpy(to, from + first[x] * from_step, size);
        return;
    }
    for (int x = start; x < end; x++, to += to_step) {
        const char *voxel = from + voxel_of(run, VW_X, first_tap(run, VW_X, x)) * from_step;
        if (is_plain)
            memcpy(to, voxel, (size_t)(run->inner * size));
        for (int64_t c = 0; !is_plain && c < run->inner; c++)
            vw_put_bits(to + c * size,
                        is_outside || fill_share(run, VW_X, x) != 0
                            ? batch->job->outside
                            : vw_copied_bits(batch, vw_read_bits(voxel, c, type)),
                        size);
    }
}

static void copy_piece(const piece *self)
{
    const resize_run *run = self->run;
    const vw_batch *batch = &run->batch;
    for (int z = self->start[VW_Z]; z < self->start[VW_Z] + self->size[VW_Z]; z++)
        for (int y = self->start[VW_Y]; y < self->start[VW_Y] + self->size[VW_Y]; y++) {
            const vw_index row[3] = {0, voxel_of(run, VW_Y, first_tap(run, VW_Y, y)),
                                     voxel_of(run, VW_Z, first_tap(run, VW_Z, z))};
            char *to = vw_address_in(batch, VW_VALUES, self->item, self->channel,
                                     (vw_index[]){self->start[VW_X], y, z});
            const char *from = vw_address_in(batch, VW_IMAGE, self->item, self->channel, row);
            const bool is_outside = fill_share(run, VW_Y, y) != 0 || fill_share(run, VW_Z, z) != 0;
            VW_WITH_SIZE(batch->form.type[VW_VALUES], copy_row_of, self, to, from, is_outside)
        }
}

/* ---- The stage ------------------------------------------------------------------------------- */

static void run_task(void *context, int64_t task, int worker)
{
    const resize_run *run = context;
    piece self = {run, .loaded = vw_memory_of_worker(&run->workers, worker)};
    self.summed = self.loaded + 4 * run->source_pitch;
    self.row = self.summed + run->source_pitch;
    self.ring = self.row + run->pitch;
    for (int a = 0; a < 3; a++) {
        self.start[a] = (int)(task % run->along[a] * run->size[a]);
        self.size[a] = (int)vw_min(run->size[a], run->job.size[a] - self.start[a]);
        task /= run->along[a];
    }
    self.channel = (int)(task % run->layers);
    self.item = (int)(task / run->layers);
    self.span_x = span_of(run, self.start[VW_X], self.size[VW_X], &self.first_x);
    memset(self.summed + self.span_x * run->inner, 0, 2 * VW_LANES * sizeof(vw_real));
    if (run->batch.form.copies)
        copy_piece(&self);
    else if (run->job.table[VW_Z].rows)
        resize_through_ring(&self);
    else
        resize_planes(&self);
}

/* Rows are summed along y without a ring, so a table along z alone is better taken as one along y.
 */
static void swap_y_and_z(vw_batch_job *job)
{
    const vw_batch_job before = *job;
    for (int a = VW_Y; a <= VW_Z; a++) {
        job->size[a] = before.size[VW_Y + VW_Z - a];
        job->table[a] = before.table[VW_Y + VW_Z - a];
        for (int role = VW_IMAGE; role <= VW_VALUES; role++)
            job->layout[role].stride[a] = before.layout[role].stride[VW_Y + VW_Z - a];
    }
}

static int64_t channels_side_by_side(const vw_batch_stage *stage)
{
    enum { ENOUGH_FOR_VECTORS = 8 };
    const int64_t channels = stage->job.size[VW_COMPONENT];
    for (int role = VW_IMAGE; role <= VW_VALUES; role++) {
        const vw_strides *layout = &stage->job.layout[role];
        if (layout->stride[VW_COMPONENT] != 1 ||
            (stage->tensor[role].size[VW_X] > 1 && layout->stride[VW_X] != channels))
            return 1;
    }
    return channels >= ENOUGH_FOR_VECTORS || stage->form.copies ? channels : 1;
}

/* A piece's ring stays in the second-level cache, and each thread gets a few pieces. */
static void cut_into_pieces(resize_run *run, int threads)
{
    enum {
        ROW_VALUES = 2048,
        RING_BYTES = 256 << 10,
        PIECE_VALUES = 1 << 18,
        PIECES_FOR_A_THREAD = 4
    };
    const int *size = run->job.size;
    const vw_table *along_x = &run->job.table[VW_X];
    const int64_t shrinking = along_x->rows ? vw_ceil_div(along_x->columns, along_x->rows) : 1;
    run->size[VW_X] =
        vw_even_piece(size[VW_X], vw_max(ROW_VALUES / run->inner / shrinking, VW_PAD), 1);
    run->pitch = vw_round_up(run->size[VW_X] * run->inner, VW_PAD);
    const bool has_ring = run->job.table[VW_Z].rows;
    const int64_t values =
        (int64_t)size[VW_X] * size[VW_Y] * size[VW_Z] * size[VW_FRAME] * size[VW_COMPONENT];
    const int64_t share = threads > 1 ? values / threads / PIECES_FOR_A_THREAD : values;
    const int64_t rows = vw_max(vw_min(share, has_ring ? share : PIECE_VALUES) / run->pitch, 1);
    const int64_t ring_rows =
        RING_BYTES / (int64_t)sizeof(vw_real) / run->pitch / width_of(run, VW_Z);
    /* Cutting along z repeats planes, and cutting along y repeats nothing. */
    run->size[VW_Y] = vw_even_piece(
        size[VW_Y], vw_max(has_ring ? vw_min(ring_rows, rows / size[VW_Z]) : rows, 1), 1);
    run->size[VW_Z] = vw_even_piece(size[VW_Z], vw_max(rows / run->size[VW_Y], 1), 1);
    for (int a = 0; a < 3; a++)
        run->along[a] = vw_ceil_div(size[a], run->size[a]);
    int64_t span = 0;
    for (int x = 0, first; x < size[VW_X]; x += (int)run->size[VW_X])
        span = vw_max(span, span_of(run, x, (int)vw_min(run->size[VW_X], size[VW_X] - x), &first));
    run->source_pitch = vw_round_up(span * run->inner + 2 * VW_LANES, VW_PAD);
}

bool vw_run_resizing(const vw_batch_stage *stage, int threads)
{
    threads = vw_threads_for(stage, threads);
    resize_run run = {stage->job, vw_batch_of(stage), .inner = channels_side_by_side(stage)};
    run.batch.job = &run.job;
    run.layers = stage->job.size[VW_COMPONENT] / run.inner;
    if (run.job.table[VW_Z].rows && !run.job.table[VW_Y].rows && !run.job.table[VW_X].rows)
        swap_y_and_z(&run.job);
    cut_into_pieces(&run, threads);
    const int64_t ring = run.job.table[VW_Z].width * run.size[VW_Y] * run.pitch;
    run.workers = vw_hire_workers(threads, (5 * run.source_pitch + run.pitch + ring) *
                                               (int64_t)sizeof(vw_real));
    if (!run.workers.memory)
        return false;
    vw_parallel_for(&run.workers.team,
                    run.along[VW_X] * run.along[VW_Y] * run.along[VW_Z] * run.layers *
                        run.job.size[VW_FRAME],
                    run_task, &run);
    free(run.workers.memory);
    return true;
}
