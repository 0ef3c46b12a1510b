#include "cpu/kernels/load.h"

#include "cpu/kernels/bits.h"

enum { BLOCK = 16, CACHE_LINE = 64 };

VW_FN void load_values(vw_real *restrict to, const char *restrict from, int64_t stride,
                       vw_type type, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = vw_decode(vw_get_bits(from + i * stride, vw_size_of(type)), type);
}

/* Most rows are short. A last block that overlaps the one before costs less than a remainder. */
VW_FN void load_row_of(vw_real *to, const char *from, int64_t stride, vw_type type, int64_t count)
{
    const int size = vw_size_of(type);
    if (stride != size || count < BLOCK) {
        load_values(to, from, stride, type, count);
        return;
    }
    for (int64_t i = 0; i < count; i += BLOCK) {
        const int64_t at = vw_min(i, count - BLOCK);
        if (type == VW_REAL_TYPE)
            memcpy(to + at, from + at * size, BLOCK * sizeof *to);
        else
            load_values(to + at, from + at * size, size, type, BLOCK);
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

/* Along x, a box's rows have a part that memory holds as it stands, and edges that do not. */
typedef struct row_layout {
    int64_t first, count;
    int64_t held_from, held_to; /* counted from `first` */
} row_layout;

static void load_edge(vw_real *to, const char *row, const vw_field *from, const row_layout *layout,
                      int64_t begin, int64_t end)
{
    const vw_window *window = &from->window[VW_X];
    const int64_t stride = from->view.stride[VW_X];
    for (int64_t i = begin; i < end; i++) {
        const int64_t held = vw_locate(window, layout->first + i);
        const int64_t twin = held + window->start - layout->first;
        if (held < 0)
            to[i] = (vw_real)from->border;
        else if (twin >= layout->held_from && twin < layout->held_to)
            to[i] = to[twin];
        else
            loaders[from->view.type].row(to + i, row + held * stride, stride, 1);
    }
}

static void load_extended_row(vw_real *to, const char *row, const vw_field *from,
                              const row_layout *layout)
{
    const int64_t stride = from->view.stride[VW_X];
    const int64_t skipped = layout->first + layout->held_from - from->window[VW_X].start;
    if (layout->held_to > layout->held_from)
        loaders[from->view.type].row(to + layout->held_from, row + skipped * stride, stride,
                                     layout->held_to - layout->held_from);
    if (layout->held_from > 0)
        load_edge(to, row, from, layout, 0, layout->held_from);
    if (layout->held_to < layout->count)
        load_edge(to, row, from, layout, layout->held_to, layout->count);
}

/* The processor's own prefetcher gives up on short rows that lie far apart. */
static void prefetch_row(const char *row, const vw_field *from, const row_layout *layout)
{
    const int64_t stride = from->view.stride[VW_X];
    const int64_t begin = (layout->first + layout->held_from - from->window[VW_X].start) * stride;
    const int64_t bytes = (layout->held_to - layout->held_from) * stride;
    if (stride <= 0 || stride > CACHE_LINE || bytes == 0)
        return;
    for (int64_t i = 0; i < bytes; i += CACHE_LINE)
        __builtin_prefetch(row + begin + i, 0, 2);
    __builtin_prefetch(row + begin + bytes - 1, 0, 2);
}

void vw_load_box(vw_real *to, int64_t pitch, const vw_field *from, const int64_t first[3],
                 const int64_t size[3])
{
    const vw_window *window = from->window;
    const int64_t start = window[VW_X].start - first[VW_X];
    const row_layout layout = {first[VW_X], size[VW_X], vw_clamp(start, 0, size[VW_X]),
                               vw_clamp(start + window[VW_X].size, 0, size[VW_X])};
    for (int64_t k = 0; k < size[VW_Z]; k++) {
        const int64_t z = vw_locate(&window[VW_Z], first[VW_Z] + k);
        const int64_t next_z =
            k + 1 < size[VW_Z] ? vw_locate(&window[VW_Z], first[VW_Z] + k + 1) : -1;
        for (int64_t j = 0; j < size[VW_Y]; j++, to += pitch) {
            const int64_t y = vw_locate(&window[VW_Y], first[VW_Y] + j);
            if (y >= 0 && next_z >= 0)
                prefetch_row(vw_row_of(&from->view, y, next_z), from, &layout);
            if (y >= 0 && z >= 0)
                load_extended_row(to, vw_row_of(&from->view, y, z), from, &layout);
            else
                for (int64_t i = 0; i < size[VW_X]; i++)
                    to[i] = (vw_real)from->border;
        }
    }
}

double vw_largest_in_row(const char *row, int64_t stride, vw_type type, int64_t count)
{
    enum { CHUNK = 128 };
    vw_real values[CHUNK], largest[CHUNK] = {0};
    for (int64_t at = 0; at < count; at += CHUNK) {
        const int64_t chunk = vw_min(CHUNK, count - at);
        vw_load_row(values, row + at * stride, stride, type, chunk);
        for (int64_t i = 0; i < chunk; i++) {
            const vw_real magnitude = vw_is_finite(values[i]) ? VW_MATH(fabs)(values[i]) : 0;
            largest[i] = magnitude > largest[i] ? magnitude : largest[i];
        }
    }
    for (int half = CHUNK / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            largest[i] = largest[i + half] > largest[i] ? largest[i + half] : largest[i];
    return largest[0];
}
