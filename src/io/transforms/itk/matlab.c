/* ITK's binary transforms (.mat), in the format of MATLAB 4. A transform is two variables: its
 * parameters, named with its type, and "fixed". */
#include "io/transforms/itk/itk.h"

#include "io/storage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What precedes a variable's name and values. */
typedef struct header {
    int32_t kind; /* the sum of those below that apply */
    int32_t rows, columns, is_complex;
    int32_t name_bytes; /* with the NUL */
} header;

enum { SINGLE_KIND = 10, BIG_ENDIAN_KIND = 1000 };

static bool is_plausible(const header *found, bool big_endian)
{
    const int order = big_endian ? BIG_ENDIAN_KIND : 0;
    return (found->kind == order || found->kind == order + SINGLE_KIND) && found->rows >= 0 &&
           found->columns >= 0 && !found->is_complex && found->name_bytes > 1 &&
           found->name_bytes <= VW_LONGEST_TYPE_NAME + 1;
}

static bool parse_header(const char *bytes, int64_t count, header *found, bool *swapped)
{
    if (count < (int64_t)sizeof *found)
        return false;
    memcpy(found, bytes, sizeof *found);
    *swapped = !is_plausible(found, VW_BIG_ENDIAN_HOST);
    if (*swapped)
        vw_values_swap((char *)found, sizeof(int32_t), sizeof *found / sizeof(int32_t));
    return is_plausible(found, VW_BIG_ENDIAN_HOST != *swapped);
}

static bool recognises(const char *head, int64_t count)
{
    header found;
    bool swapped;
    return parse_header(head, count, &found, &swapped);
}

/* Finds the place for a variable's values. */
static vw_status place_variable(const char *name, vw_entries *entries, vw_numbers **numbers,
                                vw_error *err)
{
    vw_entry *entry = entries->count ? &entries->items[entries->count - 1] : NULL;
    if (entry && !entry->fixed.type && strcmp(name, "fixed") == 0) {
        *numbers = &entry->fixed;
        return VW_OK;
    }
    VW_TRY(vw_entries_add(entries, name, "transform", entries->count, &entry, err));
    *numbers = &entry->parameters;
    return VW_OK;
}

static vw_status read_variable(vw_stream *stream, const char *bytes, int64_t count,
                               vw_entries *entries, vw_error *err)
{
    header found;
    bool swapped;
    if (!parse_header(bytes, count, &found, &swapped) ||
        count < (int64_t)sizeof found + found.name_bytes)
        return vw_fail(err, VW_EFORMAT,
                       "the file is truncated or damaged at byte %" PRId64
                       "; copy or download it again",
                       stream->position);
    char name[VW_LONGEST_TYPE_NAME + 1] = {0};
    memcpy(name, bytes + sizeof found, (size_t)found.name_bytes - 1);
    stream->position += (int64_t)sizeof found + found.name_bytes;

    vw_numbers *numbers;
    VW_TRY(place_variable(name, entries, &numbers, err));
    const vw_type type = found.kind % BIG_ENDIAN_KIND == SINGLE_KIND ? VW_FLOAT32 : VW_FLOAT64;
    VW_TRY(vw_numbers_alloc(numbers, type, (int64_t)found.rows * found.columns,
                            stream->most_bytes - stream->position, err));
    if (found.rows > 1 && found.columns > 1)
        return vw_fail(err, VW_EFORMAT, "\"%s\" is a matrix, but ITK's parameters are one column",
                       name);
    const size_t size = vw_type_size(type);
    VW_TRY(vw_stream_read(stream, numbers->values, numbers->count * (int64_t)size, err));
    if (swapped)
        vw_values_swap(numbers->values, size, numbers->count);
    return VW_OK;
}

static vw_status parse(const vw_transform_reading *reading, vw_entries *entries, vw_error *err)
{
    vw_stream *stream = reading->stream;
    for (;;) {
        const char *bytes;
        int64_t count;
        VW_TRY(
            vw_stream_peek(stream, sizeof(header) + VW_LONGEST_TYPE_NAME + 1, &bytes, &count, err));
        if (count == 0)
            return VW_OK;
        VW_TRY(read_variable(stream, bytes, count, entries, err));
    }
}

static void print_variable(vw_text *bytes, const char *name, const vw_numbers *numbers)
{
    const header start = {.kind = VW_BIG_ENDIAN_HOST ? BIG_ENDIAN_KIND : 0,
                          .rows = (int32_t)numbers->count,
                          .columns = 1,
                          .name_bytes = (int32_t)strlen(name) + 1};
    vw_text_append(bytes, &start, sizeof start);
    vw_text_append(bytes, name, (size_t)start.name_bytes);
    vw_text_append(bytes, numbers->values, (size_t)numbers->count * sizeof(double));
}

static void print(int ndim, const double *rows, vw_text *bytes)
{
    double parameters[VW_MOST_ROW_VALUES];
    const vw_entry entry = vw_entry_of_rows(ndim, rows, parameters);
    vw_text type_name = {0};
    vw_entry_print_type(&entry, &type_name);
    bytes->out_of_memory |= type_name.out_of_memory;
    if (!bytes->out_of_memory) {
        print_variable(bytes, type_name.bytes, &entry.parameters);
        print_variable(bytes, "fixed", &entry.fixed);
    }
    free(type_name.bytes);
}

static vw_status read_file(vw_transform_reading *reading, vw_error *err)
{
    return vw_itk_read(reading, parse, err);
}

const vw_transform_format vw_transform_format_itk_matlab = {.name = "ITK's .mat",
                                                            .suffixes = {".mat"},
                                                            .holds_frames = true,
                                                            .recognises = recognises,
                                                            .read = read_file,
                                                            .print = print};
