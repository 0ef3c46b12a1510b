#include "io/transforms/itk/itk.h"

#include "core/system.h"
#include "core/view.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

double vw_number(const vw_numbers *numbers, int64_t index)
{
    return numbers->type == VW_FLOAT32 ? ((const float *)numbers->values)[index]
                                       : ((const double *)numbers->values)[index];
}

vw_status vw_numbers_alloc(vw_numbers *numbers, vw_type type, int64_t count, int64_t most_bytes,
                           vw_error *err)
{
    const int64_t size = (int64_t)vw_type_size(type);
    if (count < 0 || count > most_bytes / size)
        return vw_fail(err, VW_EFORMAT,
                       "the file is truncated or damaged: it is too short for the %" PRId64
                       " numbers that it announces; copy or download it again",
                       count);
    *numbers = (vw_numbers){vw_alloc(vw_max(count, 1) * size), type, count};
    return numbers->values ? VW_OK : vw_fail_memory(err);
}

bool vw_entry_is(const vw_entry *entry, const char *class_names)
{
    return vw_name_is(entry->class_name, class_names);
}

static const char *label_of(const vw_entry *entry, const vw_numbers *numbers)
{
    return numbers == &entry->fixed ? "FixedParameters" : "Parameters";
}

static vw_status check_finite(const vw_entry *entry, const vw_numbers *numbers, vw_error *err)
{
    for (int64_t i = 0; i < numbers->count; i++)
        if (!isfinite(vw_number(numbers, i)))
            return vw_fail(err, VW_EFORMAT,
                           "number %" PRId64 " of the %s's %s is not finite; the registration "
                           "that wrote it may have failed",
                           i + 1, entry->class_name, label_of(entry, numbers));
    return VW_OK;
}

vw_status vw_entry_check_finite(const vw_entry *entry, vw_error *err)
{
    VW_TRY(check_finite(entry, &entry->parameters, err));
    return check_finite(entry, &entry->fixed, err);
}

vw_status vw_entry_fail_count(const vw_entry *entry, const vw_numbers *numbers, int64_t expected,
                              vw_error *err)
{
    return vw_fail(
        err, VW_EFORMAT,
        "this %dD %s needs %" PRId64 " %s, but has %" PRId64 "; the file is incomplete or damaged",
        entry->ndim, entry->class_name, expected, label_of(entry, numbers), numbers->count);
}

vw_status vw_name_entry(const vw_entry *entry, vw_status status, vw_error *err)
{
    if (status == VW_OK)
        return VW_OK;
    if (status == VW_EINVAL) /* the bad arguments came from the file */
        status = VW_EFORMAT;
    return vw_fail(err, status, "%s: %s", entry->place, err ? err->message : "");
}

/* Takes "_3" from the cursor. */
static bool scan_digit(const char **cursor, int *digit)
{
    const char *text = *cursor;
    if (text[0] != '_' || text[1] < '0' || text[1] > '9')
        return false;
    *digit = text[1] - '0';
    *cursor += 2;
    return true;
}

/* ITK cannot invert a warp, so 3D Slicer saves an inverted one as it is, under one of these names.
 */
static const char inverse_classes[] =
    "InverseDisplacementFieldTransform|InverseBSplineTransform|InverseBSplineDeformableTransform|"
    "InverseThinPlateSplineKernelTransform";

/* A type's name is the class, "_double" or "_float", both dimensions, and perhaps a spline's order.
 */
static vw_status parse_type(const char *type_name, vw_entry *entry, vw_error *err)
{
    const char *precision = strcasestr(type_name, "_double_");
    if (!precision)
        precision = strcasestr(type_name, "_float_");
    const char *cursor = precision ? strchr(precision + 1, '_') : "";
    int to_ndim;
    if (!scan_digit(&cursor, &entry->ndim) || !scan_digit(&cursor, &to_ndim) ||
        (*cursor && !scan_digit(&cursor, &entry->spline_order)) || *cursor)
        return vw_fail(err, VW_EFORMAT,
                       "\"%.80s\" is no type of ITK transform, such as AffineTransform_double_3_3",
                       type_name);
    snprintf(entry->class_name, sizeof entry->class_name, "%.*s", (int)(precision - type_name),
             type_name);
    entry->is_inverse = vw_entry_is(entry, inverse_classes);
    if (entry->is_inverse)
        memmove(entry->class_name, entry->class_name + strlen("Inverse"),
                sizeof entry->class_name - strlen("Inverse"));
    if (entry->ndim != to_ndim || entry->ndim < 2 || entry->ndim > 3)
        return vw_fail(err, VW_EFORMAT,
                       "the %s maps %dD to %dD; voxwarp applies transforms within 2D or 3D",
                       entry->class_name, entry->ndim, to_ndim);
    return VW_OK;
}

vw_status vw_entries_add(vw_entries *entries, const char *type_name, const char *place,
                         int64_t number, vw_entry **entry, vw_error *err)
{
    enum { MOST_ENTRIES = 1 << 18 };
    if (entries->count == MOST_ENTRIES)
        return vw_fail(err, VW_EFORMAT, "the file holds more than %d transforms; split it",
                       MOST_ENTRIES);
    if (entries->count == entries->capacity) {
        const int64_t capacity = 2 * entries->capacity + 4;
        vw_entry *grown = realloc(entries->items, (size_t)capacity * sizeof *grown);
        if (!grown)
            return vw_fail_memory(err);
        entries->items = grown;
        entries->capacity = capacity;
    }
    vw_entry *added = *entry = &entries->items[entries->count++];
    *added = (vw_entry){.spline_order = 3};
    snprintf(added->place, sizeof added->place, "%s %" PRId64, place, number);
    return vw_name_entry(added, parse_type(type_name, added, err), err);
}

void vw_entries_free(vw_entries *entries)
{
    for (int64_t i = 0; i < entries->count; i++) {
        free(entries->items[i].parameters.values);
        free(entries->items[i].fixed.values);
    }
    free(entries->items);
}

void vw_entry_print_type(const vw_entry *entry, vw_text *text)
{
    vw_text_print(text, "%s_double_%d_%d", entry->class_name, entry->ndim, entry->ndim);
}
