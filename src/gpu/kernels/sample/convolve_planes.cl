/* The separable engine for general kernels, along y and x at once. In each turn a group sums a few
 * rows along y, straight from the source into shared memory, and then sums those along x. */
#include "gpu/kernels/common/atomic.h"
#include "gpu/kernels/positions/place.h"

#define COLUMNS (VW_CONVOLVED_SPAN / VW_THREADS_X) /* that a thread sums along y */
#define ROWS 4                                     /* that it then sums along x */
#define TURN 16

/* A gap after each 32 values spreads the taps of an even factor over the banks. The last gap holds
 * the border. */
#define SLOT(column) ((column) + (column) / 32)
#define PITCH SLOT(VW_CONVOLVED_SPAN)

enum { BORDER = -1, NO_COLUMN = 1 << 30 };

typedef struct __attribute__((aligned(8))) tap {
    vw_real weight;
    int place; /* where memory holds it; along x that later becomes its slot */
} tap;

typedef struct tables {
    tap along_x[VW_CONVOLVED_X_TAPS], along_y[VW_CONVOLVED_Y_TAPS]; /* [tap][voxel] */
    vw_real sums[TURN * PITCH];
    int first_column, last_column; /* of the source */
    bool row_is_outside[VW_THREADS];
} tables;

typedef struct span {
    int first, last;
} span;

/* Fills in a voxel's taps, and returns what they read. */
VW_FN span weigh(const vw_arguments *job, int axis, vw_i64 position, VW_LOCAL tap *taps, int pitch)
{
    const vw_kernel *weighing = &job->sampling.kernels[axis];
    const vw_support support = vw_support_at(weighing, vw_shape(axis), &job->map,
                                             (vw_index)job->window[axis].length, position);
    span read = {NO_COLUMN, 0};
    vw_real total = 0;
    VW_LOOP
    for (int k = 0; k < job->taps[axis]; k++) {
        tap made = {vw_tap_weight(weighing, vw_shape(axis), &support, k),
                    (int)vw_locate(&job->window[axis], support.first + k)};
        if (axis == VW_X && (made.weight == 0 || vw_falls_outside(job, axis, position)))
            made.place = BORDER; /* it could lie anywhere */
        taps[k * pitch] = made;
        total += made.weight;
        read.first = made.place != BORDER && made.place < read.first ? made.place : read.first;
        read.last = made.place > read.last ? made.place : read.last;
    }
    const vw_real scale = weighing->normalizes ? 1 / total : 1;
    VW_LOOP
    for (int k = 0; k < job->taps[axis]; k++)
        taps[k * pitch].weight *= scale;
    return read;
}

VW_FN void fill_tables(const vw_arguments *job, const vw_index first[3], int width, int height,
                       VW_LOCAL tables *table)
{
    if (VW_THREAD == 0) {
        table->first_column = NO_COLUMN;
        table->last_column = 0;
    }
    if (VW_THREAD < TURN)
        table->sums[VW_THREAD * PITCH + PITCH - 1] = VW_HAS_BORDER ? vw_border(job) : 0;
    VW_BARRIER();
    const int row = VW_THREADS - 1 - VW_THREAD; /* so that other warps weigh rows than columns */
    if (row < height) {
        const vw_i64 y = vw_aligned_position(job, VW_Y, first[VW_Y] + row);
        weigh(job, VW_Y, y, table->along_y + row, height);
        table->row_is_outside[row] = vw_falls_outside(job, VW_Y, y);
    }
    if (VW_THREAD < width) {
        const span read = weigh(job, VW_X, vw_aligned_position(job, VW_X, first[VW_X] + VW_THREAD),
                                table->along_x + VW_THREAD, width);
        VW_ATOMIC_MIN(&table->first_column, read.first);
        VW_ATOMIC_MAX(&table->last_column, read.last);
    }
    VW_BARRIER();
    for (int i = VW_THREAD; i < width * job->taps[VW_X]; i += VW_THREADS) {
        const int place = table->along_x[i].place;
        /* NOLINTNEXTLINE(clang-analyzer-core.*): other threads filled the table */
        table->along_x[i].place = place == BORDER ? PITCH - 1 : SLOT(place - table->first_column);
    }
}

/* `source` is the thread's first column, and `columns` counts from there to the last. The taps come
 * in whole runs of VW_RUN, all of whose loads are in flight at once. */
VW_FN void sum_along_y(const vw_arguments *job, vw_source_pointer source, int columns,
                       VW_LOCAL const tap *taps, int height, VW_LOCAL vw_real *row)
{
    vw_real sums[COLUMNS] = {0};
    VW_LOOP
    for (int done = 0; done < job->taps[VW_Y]; done += VW_RUN) {
        VW_UNROLL
        for (int k = 0; k < VW_RUN; k++) {
            /* NOLINTNEXTLINE(clang-analyzer-core.*): other threads filled the table */
            const tap own = taps[(done + k) * height];
            const bool is_border = VW_HAS_BORDER && own.place == BORDER;
            const vw_source_pointer from =
                source + (is_border ? 0 : own.place) * vw_source_stride(job, VW_Y);
            VW_UNROLL
            for (int i = 0; i < COLUMNS; i++) {
                const vw_source_bits bits =
                    i * VW_THREADS_X < columns
                        ? from[i * VW_THREADS_X * vw_source_stride(job, VW_X)]
                        : 0;
                const vw_real value = is_border ? vw_border(job) : vw_decode(bits, VW_SOURCE_TYPE);
                sums[i] =
                    VW_FINITE || own.weight != 0 ? vw_fma(own.weight, value, sums[i]) : sums[i];
            }
        }
    }
    VW_UNROLL
    for (int i = 0; i < COLUMNS; i++)
        row[SLOT(i * VW_THREADS_X)] = sums[i];
}

VW_FN void sum_along_x(const vw_arguments *job, VW_LOCAL const vw_real *rows,
                       VW_LOCAL const tap *taps, int width, vw_real sums[ROWS])
{
    VW_UNROLL_BY(2)
    for (int k = 0; k < job->taps[VW_X]; k++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.*): other threads filled the table */
        const tap own = taps[k * width];
        VW_UNROLL
        for (int r = 0; r < ROWS; r++) {
            const vw_real sum = vw_fma(own.weight, rows[r * PITCH + own.place], sums[r]);
            sums[r] = VW_FINITE || own.weight != 0 ? sum : sums[r];
        }
    }
}

VW_KERNEL
{
    VW_SHARED tables table;
    const vw_arguments *job = &arguments;
    vw_index first[3], c;
    const vw_index frame = vw_find_piece_of_layer(job, first, &c);
    const int width = vw_piece_length(job, VW_X, first), height = vw_piece_length(job, VW_Y, first);
    fill_tables(job, first, width, height, &table);

    const int lane = (int)vw_thread_along(VW_X);
    /* NOLINTNEXTLINE(clang-analyzer-core.*): other threads filled the table */
    const int columns = table.last_column - table.first_column + 1;
    const vw_source_pointer from =
        vw_source_layer(job,
                        source + (first[VW_Z] * vw_source_stride(job, VW_Z) +
                                  (vw_lesser(table.first_column, table.last_column) + lane) *
                                      vw_source_stride(job, VW_X)),
                        frame, c);
    const int column = VW_THREAD % width, rows_at_once = VW_THREADS / width * ROWS;
    const int own_row = VW_THREAD / width * ROWS;
    first[VW_X] += column;
    const bool is_outside =
        vw_falls_outside(job, VW_X, vw_aligned_position(job, VW_X, first[VW_X])) ||
        vw_falls_outside(job, VW_Z, vw_aligned_position(job, VW_Z, first[VW_Z]));
    const vw_target_pointer to = vw_target_in_layer(job, target, frame, c, first);
    for (int done = 0; done < height; done += TURN) {
        const int rows = (int)vw_lesser(TURN, height - done);
        VW_LOOP
        for (int row = (int)vw_thread_along(VW_Y); row < rows; row += VW_THREADS_Y)
            sum_along_y(job, from, columns - lane, table.along_y + done + row, height,
                        table.sums + row * PITCH + SLOT(lane));
        VW_BARRIER();
        VW_LOOP
        for (int row = own_row; row < rows && own_row < rows_at_once; row += rows_at_once) {
            vw_real sums[ROWS] = {0};
            sum_along_x(job, table.sums + row * PITCH, table.along_x + column, width, sums);
            VW_UNROLL
            for (int r = 0; r < ROWS; r++)
                if (row + r < rows)
                    to[(done + row + r) * (vw_index)job->target.stride[VW_Y]] =
                        is_outside | table.row_is_outside[done + row + r]
                            ? (vw_target_bits)job->outside
                            : vw_result(job, sums[r]);
        }
        VW_BARRIER();
    }
}
