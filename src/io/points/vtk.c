/* Moving a mesh in VTK's legacy format. Only its POINTS are parsed, and the rest is copied. */
#include "io/format.h"
#include "io/fs/atomic_file.h"

#include <voxwarp/elastix.h>

#include <endian.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 1 << 30 };

typedef struct mesh {
    vw_text file;
    bool is_binary, is_double;
    const char *start, *end; /* of the POINTS, from that word to after the last coordinate */
    int64_t count;           /* of coordinates */
    double *coordinates;
} mesh;

/* ---- Reading --------------------------------------------------------------------------------- */

static vw_status read_text(const char *path, vw_stream **stream, vw_text *file, vw_error *err)
{
    const char *head;
    int64_t count, left = MOST_BYTES + 1;
    VW_TRY(vw_stream_open_unpacked(path, stream, &head, &count, err));
    VW_TRY(vw_stream_to_text(stream, &head, &count, err));
    if (!vw_starts_with(vw_head_as_text(head, count).text, "# vtk datafile"))
        return vw_fail(err, VW_EFORMAT, "this is no file in VTK's legacy format");
    if ((*stream)->length <= MOST_BYTES)
        VW_TRY(vw_stream_append_to(*stream, &left, file, err));
    if (file->out_of_memory)
        return vw_fail_memory(err);
    return left == 0 || !file->bytes
               ? vw_fail(err, VW_EFORMAT, "the mesh has more than %d MiB", MOST_BYTES >> 20)
               : VW_OK;
}

static const char *next_line(const char *text)
{
    text += strcspn(text, "\n");
    return text + (*text == '\n');
}

/* Takes a word, in any letter case, as VTK does. */
static bool scan_keyword(const char **cursor, const char *word)
{
    const char *next = vw_skip_spaces(*cursor);
    if (!vw_starts_with(next, word) || !vw_is_space(next[strlen(word)]))
        return false;
    *cursor = next + strlen(word);
    return true;
}

/* Leaves `end` at the first coordinate. */
static vw_status parse_header(mesh *read, vw_error *err)
{
    const char *cursor = next_line(next_line(read->file.bytes));
    const char *last = read->file.bytes + read->file.length;
    read->is_binary = scan_keyword(&cursor, "binary");
    if ((!read->is_binary && !scan_keyword(&cursor, "ascii")) ||
        !scan_keyword(&cursor, "dataset") || !scan_keyword(&cursor, "polydata"))
        return vw_fail(err, VW_EFORMAT, "this is no POLYDATA, in ASCII or BINARY");
    /* A FIELD may come first, whose binary values may hold zeros. */
    while (cursor && !vw_starts_with(cursor, "\npoints ") && !vw_starts_with(cursor, "\npoints\t"))
        cursor = cursor < last ? memchr(cursor + 1, '\n', (size_t)(last - cursor - 1)) : NULL;
    if (!cursor)
        return vw_fail(err, VW_EFORMAT, "the mesh has no POINTS; the file may be truncated");
    read->start = cursor + 1;
    cursor += strlen("\npoints");
    int64_t points;
    if (!vw_scan_integer(&cursor, &points) || points < 0 || points > (last - cursor) / 6)
        return vw_fail(err, VW_EFORMAT, "the count of POINTS is damaged, or the file is truncated");
    read->count = 3 * points;
    read->is_double = scan_keyword(&cursor, "double");
    if (!read->is_double && !scan_keyword(&cursor, "float"))
        return vw_fail(err, VW_EFORMAT, "the POINTS are neither float nor double");
    read->end = read->is_binary ? next_line(cursor) : cursor;
    return VW_OK;
}

/* Binary numbers are big-endian. */
static bool scan_coordinate(mesh *read, double *number)
{
    if (!read->is_binary)
        return vw_scan_number(&read->end, number);
    const size_t size = read->is_double ? sizeof(double) : sizeof(float);
    if ((size_t)(read->file.bytes + read->file.length - read->end) < size)
        return false;
    union {
        uint32_t narrow_bits;
        uint64_t wide_bits;
        float narrow;
        double wide;
    } value = {0};
    memcpy(&value, read->end, size);
    read->end += size;
    if (read->is_double)
        value.wide_bits = be64toh(value.wide_bits);
    else
        value.narrow_bits = be32toh(value.narrow_bits);
    *number = read->is_double ? value.wide : value.narrow;
    return true;
}

static vw_status parse_mesh(mesh *read, vw_error *err)
{
    VW_TRY(parse_header(read, err));
    if (!(read->coordinates = calloc((size_t)read->count + 1, sizeof(double))))
        return vw_fail_memory(err);
    for (int64_t i = 0; i < read->count; i++)
        if (!scan_coordinate(read, &read->coordinates[i]) || !isfinite(read->coordinates[i]))
            return vw_fail(err, VW_EFORMAT, "point %" PRId64 " is missing or not finite", i / 3);
    if (!read->is_binary && vw_scan_number(&(const char *){read->end}, &(double){0}))
        return vw_fail(err, VW_EFORMAT, "there are more POINTS than their count says");
    return VW_OK;
}

/* ---- Writing --------------------------------------------------------------------------------- */

static void print_mesh(const mesh *moved, vw_text *text)
{
    const char *first = moved->file.bytes;
    vw_text_append(text, first, (size_t)(moved->start - first));
    vw_text_print(text, "POINTS %" PRId64 " double%s", moved->count / 3,
                  moved->is_binary ? "\n" : "");
    for (int64_t i = 0; i < moved->count; i++) {
        uint64_t bits;
        memcpy(&bits, &moved->coordinates[i], sizeof bits);
        if (moved->is_binary)
            vw_text_append(text, &(uint64_t){htobe64(bits)}, sizeof bits);
        else
            vw_text_number(text, i % 3 ? " " : "\n", moved->coordinates[i]);
    }
    vw_text_append(text, moved->end, (size_t)(first + moved->file.length - moved->end));
}

static vw_status write_mesh(const char *path, const mesh *moved, vw_error *err)
{
    vw_text text = {0};
    print_mesh(moved, &text);
    const vw_status status = vw_atomic_write_text(path, &text, err);
    free(text.bytes);
    return vw_name_file("", path, status, err);
}

vw_status vw_mesh_transform(const char *input, const char *output, const vw_transform *transform,
                            const vw_run_options *run, vw_error *err)
{
    if (!input || !output || !transform)
        return vw_fail(err, VW_EINVAL, "a mesh's path or its transform is NULL");
    if (vw_transform_ndim(transform) != 3)
        return vw_fail(err, VW_EINVAL, "%s: a mesh takes a 3D transform, not a %dD one", input,
                       vw_transform_ndim(transform));
    mesh read = {0};
    vw_stream *stream = NULL;
    vw_status status = read_text(input, &stream, &read.file, err);
    vw_stream_close(stream);
    if (status == VW_OK)
        status = parse_mesh(&read, err);
    if (vw_name_file("", input, status, err) == VW_OK)
        status = vw_transform_points(transform, read.coordinates, read.coordinates, read.count / 3,
                                     run, err);
    if (status == VW_OK)
        status = write_mesh(output, &read, err);
    free(read.coordinates);
    free(read.file.bytes);
    return status;
}
