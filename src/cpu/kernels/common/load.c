#include "cpu/kernels/common/load.h"

#include "cpu/kernels/common/simd.h"

enum { BLOCK = 16 };

VW_FN void load_values(vw_real *restrict to, const char *restrict from, int64_t stride,
                       vw_type type, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = vw_decode(vw_get_bits(from + i * stride, vw_size_of(type)), type);
}

VW_FN void load_block(vw_real *restrict to, const char *restrict from, vw_type type)
{
    if (type == VW_REAL_TYPE) {
        memcpy(to, from, BLOCK * sizeof *to);
        return;
    }
#if defined(__AVX2__) && !VW_REAL_IS_DOUBLE
    if (type == VW_UINT8) { /* GCC would widen them in vectors of 16 bytes */
        VW_UNROLL
        for (int i = 0; i < BLOCK; i += 8)
            _mm256_storeu_ps(to + i,
                             _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(from + i))));
        return;
    }
#endif
    VW_KEEP_LOOP
    for (int i = 0; i < BLOCK; i++)
        to[i] = vw_decode(vw_get_bits(from + i * vw_size_of(type), vw_size_of(type)), type);
}

/* A constant stride lets the compiler load one channel of a colour in vectors too. */
VW_FN void load_channel(vw_real *to, const char *from, int channels, vw_type type, int64_t count)
{
    if (type != VW_UINT8 || count < 8) {
        load_values(to, from, channels * vw_size_of(type), type, count);
        return;
    }
    for (int64_t i = 0; i < count; i += 8) {
        const int64_t at = vw_min(i, count - 8);
        vw_widen_eight_bytes(to + at, from + at * channels, channels);
    }
}

/* Most rows are short. A last block that overlaps the one before costs less than a remainder. */
VW_FN void load_row_of(vw_real *to, const char *from, int64_t stride, vw_type type, int64_t count)
{
    const int size = vw_size_of(type);
    const bool of_colours = type == VW_UINT8 || type == VW_UINT16 || type == VW_FLOAT32;
    if (of_colours && stride == 4 * size) {
        load_channel(to, from, 4, type, count);
    } else if (of_colours && stride == 3 * size) {
        load_channel(to, from, 3, type, count);
    } else if (stride != size || count < BLOCK) {
        load_values(to, from, stride, type, count);
    } else {
        for (int64_t i = 0; i < count; i += BLOCK) {
            const int64_t at = vw_min(i, count - BLOCK);
            load_block(to + at, from + at * size, type);
        }
    }
}

VW_FN void load_scattered_of(vw_real *restrict to, const char *from, const int64_t *offsets,
                             vw_type type, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = vw_decode(vw_get_bits(from + offsets[i], vw_size_of(type)), type);
}

#define DEFINE_LOADERS(type)                                                                  \
    static void load_row_##type(vw_real *to, const char *from, int64_t stride, int64_t count) \
    {                                                                                         \
        load_row_of(to, from, stride, type, count);                                           \
    }                                                                                         \
    static void load_scattered_##type(vw_real *to, const char *from, const int64_t *offsets,  \
                                      int64_t count)                                          \
    {                                                                                         \
        load_scattered_of(to, from, offsets, type, count);                                    \
    }
VW_EACH_TYPE(DEFINE_LOADERS)

#define LIST_LOADERS(type) [type] = {load_row_##type, load_scattered_##type},
static const struct {
    void (*row)(vw_real *to, const char *from, int64_t stride, int64_t count);
    void (*scattered)(vw_real *to, const char *from, const int64_t *offsets, int64_t count);
} loaders[] = {VW_EACH_TYPE(LIST_LOADERS)};

void vw_load_row(vw_real *to, const char *from, int64_t stride, vw_type type, int64_t count)
{
    loaders[type].row(to, from, stride, count);
}

void vw_load_scattered(vw_real *to, const char *from, const int64_t *offsets, vw_type type,
                       int64_t count)
{
    loaders[type].scattered(to, from, offsets, count);
}

enum { MAX_TWINS = 192 };

/* Along x, a box's rows have a part that memory holds as it stands, and edges that do not. */
typedef struct row_layout {
    int64_t first, count;
    int64_t channels, step;     /* the values of a voxel, and the bytes between values */
    int64_t held_from, held_to; /* counted from `first` */

    /* The edges are the constant, or copied from their twins in the held part, or else loaded. */
    enum { CONSTANT, TWINS, LOADED } edges;
    int64_t twin[MAX_TWINS]; /* its place in the row, or for the first that are loaded its offset */
} row_layout;

static int64_t edge_count(const row_layout *layout)
{
    return layout->count - (layout->held_to - layout->held_from);
}

/* The place in the row of the `i`th value at the edges. */
static int64_t edge_place(const row_layout *layout, int64_t i)
{
    return i < layout->held_from ? i : i + layout->held_to - layout->held_from;
}

static void find_edges(int64_t *offsets, const row_layout *layout, const vw_volume *from,
                       int64_t first, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        offsets[i] = vw_locate(&from->window[VW_X], layout->first + edge_place(layout, first + i)) *
                     from->view.stride[VW_X];
}

static void lay_out_row(row_layout *layout, const vw_volume *from, int64_t first, int64_t count,
                        int64_t channels)
{
    const vw_window *window = &from->window[VW_X];
    layout->first = first;
    layout->count = count;
    layout->channels = channels;
    layout->step = from->view.stride[channels > 1 ? VW_COMPONENT : VW_X];
    layout->held_from = vw_clamp(window->start - first, 0, count);
    layout->held_to = vw_clamp(window->start + window->size - first, 0, count);
    layout->edges = window->boundary == VW_CONSTANT   ? CONSTANT
                    : edge_count(layout) <= MAX_TWINS ? TWINS
                                                      : LOADED;
    for (int64_t i = 0; layout->edges == TWINS && i < edge_count(layout); i++) {
        const int64_t twin = layout->twin[i] =
            vw_locate(window, first + edge_place(layout, i)) + window->start - first;
        if (twin < layout->held_from || twin >= layout->held_to)
            layout->edges = LOADED;
    }
    if (layout->edges == LOADED)
        find_edges(layout->twin, layout, from, 0, vw_min(edge_count(layout), MAX_TWINS));
}

static void load_edges(vw_real *to, const char *row, const vw_volume *from,
                       const row_layout *layout)
{
    for (int64_t first = 0; first < edge_count(layout); first += MAX_TWINS) {
        const int64_t count = vw_min(edge_count(layout) - first, MAX_TWINS);
        int64_t later[MAX_TWINS];
        if (first > 0)
            find_edges(later, layout, from, first, count);
        for (int64_t c = 0; c < layout->channels; c++) {
            vw_real values[MAX_TWINS];
            loaders[from->view.type].scattered(values, row + c * layout->step,
                                               first ? later : layout->twin, count);
            for (int64_t i = 0; i < count; i++)
                to[edge_place(layout, first + i) * layout->channels + c] = values[i];
        }
    }
}

static void fill(vw_real *to, int64_t from, int64_t end, double constant)
{
    for (int64_t i = from; i < end; i++)
        to[i] = (vw_real)constant;
}

VW_FN void copy_twins(vw_real *to, const row_layout *layout, int64_t channels)
{
    for (int64_t i = 0; i < layout->held_from; i++)
        for (int64_t c = 0; c < channels; c++)
            to[i * channels + c] = to[layout->twin[i] * channels + c];
    for (int64_t i = layout->held_to; i < layout->count; i++)
        for (int64_t c = 0; c < channels; c++)
            to[i * channels + c] =
                to[layout->twin[i - layout->held_to + layout->held_from] * channels + c];
}

static void load_extended_row(vw_real *to, const char *row, const vw_volume *from,
                              const row_layout *layout)
{
    const int64_t stride = from->view.stride[VW_X], held = layout->held_to - layout->held_from;
    const int64_t skipped = layout->first + layout->held_from - from->window[VW_X].start;
    const int64_t channels = layout->channels;
    if (held > 0)
        loaders[from->view.type].row(to + layout->held_from * channels, row + skipped * stride,
                                     layout->step, held * channels);
    if (layout->edges == CONSTANT) {
        fill(to, 0, layout->held_from * channels, from->border);
        fill(to, layout->held_to * channels, layout->count * channels, from->border);
    } else if (layout->edges == LOADED) {
        load_edges(to, row, from, layout);
    } else if (channels == 1) {
        copy_twins(to, layout, 1);
    } else {
        copy_twins(to, layout, channels);
    }
}

/* The processor's own prefetcher gives up on short rows that lie far apart. */
VW_FN void prefetch_row(const char *row, const vw_volume *from, const row_layout *layout)
{
    const int64_t stride = from->view.stride[VW_X];
    const int64_t begin = (layout->first + layout->held_from - from->window[VW_X].start) * stride;
    const int64_t bytes = (layout->held_to - layout->held_from) * stride;
    if (stride > 0 && stride <= VW_CACHE_LINE && bytes != 0)
        vw_prefetch_bytes(row + begin, bytes);
}

void vw_load_interleaved(vw_real *to, int64_t pitch, const vw_volume *from, const int64_t first[3],
                         const int64_t size[3], int64_t channels)
{
    const vw_window *window = from->window;
    row_layout layout;
    lay_out_row(&layout, from, first[VW_X], size[VW_X], channels);
    const int64_t values = size[VW_X] * channels;
    for (int64_t k = 0; k < size[VW_Z]; k++) {
        const int64_t z = vw_locate(&window[VW_Z], first[VW_Z] + k);
        const int64_t next_z =
            k + 1 < size[VW_Z] ? vw_locate(&window[VW_Z], first[VW_Z] + k + 1) : -1;
        for (int64_t j = 0; j < size[VW_Y]; j++, to += pitch) {
            const int64_t y = vw_locate(&window[VW_Y], first[VW_Y] + j);
            if (y >= 0 && next_z >= 0)
                prefetch_row(vw_row_of(&from->view, y, next_z), from, &layout);
            const int64_t earlier =
                y + window[VW_Y].start - first[VW_Y]; /* the row that this one repeats */
            if (y >= 0 && earlier >= 0 && earlier < j)
                memcpy(to, to - (j - earlier) * pitch, (size_t)values * sizeof *to);
            else if (y >= 0 && z >= 0)
                load_extended_row(to, vw_row_of(&from->view, y, z), from, &layout);
            else
                fill(to, 0, values, from->border);
        }
    }
}
