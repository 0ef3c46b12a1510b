#include "io/formats/nifti/nifti.h"

#include "io/metadata/value_fields.h"
#include "io/storage.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A field without a type is text. */
typedef struct nifti_field {
    const char *name;
    vw_nifti_place in_version[2];
    size_t text_bytes;
    bool is_in_analyze;
} nifti_field;

static const nifti_field nifti_fields[] = {
    {"descrip", {{148, 0}, {240, 0}}, 80, true},
    {"aux_file", {{228, 0}, {320, 0}}, 24, true},
    {"cal_max", {{124, VW_FLOAT32}, {192, VW_FLOAT64}}, 0, true},
    {"cal_min", {{128, VW_FLOAT32}, {200, VW_FLOAT64}}, 0, true},
    {"intent_name", {{328, 0}, {508, 0}}, 16, false},
    {"intent_p1", {{56, VW_FLOAT32}, {80, VW_FLOAT64}}, 0, false},
    {"intent_p2", {{60, VW_FLOAT32}, {88, VW_FLOAT64}}, 0, false},
    {"intent_p3", {{64, VW_FLOAT32}, {96, VW_FLOAT64}}, 0, false},
    {"dim_info", {{39, VW_UINT8}, {524, VW_UINT8}}, 0, false},
    {"slice_code", {{122, VW_UINT8}, {496, VW_INT32}}, 0, false},
    {"slice_start", {{74, VW_INT16}, {224, VW_INT64}}, 0, false},
    {"slice_end", {{120, VW_INT16}, {232, VW_INT64}}, 0, false},
    {"slice_duration", {{132, VW_FLOAT32}, {208, VW_FLOAT64}}, 0, false},
};

/* The header field "frame_step" holds what an image's time step cannot: the repetition time of a
 * single volume, or the step of a spectrum. */
static const struct {
    int code;
    const char *name;
} step_units[] = {{VW_NIFTI_SECONDS, "s"}, {32, "Hz"}, {40, "ppm"}, {48, "rad/s"}};

enum { EXTENSION_ALIGNMENT = 16 };

/* ---- Reading --------------------------------------------------------------------------------- */

/* Prints a number in as few digits as read back to the same value of its type. */
static void print_number(vw_text *text, double number, vw_type type)
{
    for (int digits = 6; type == VW_FLOAT32 && digits <= 9; digits++) {
        double back;
        text->length = 0;
        vw_text_print(text, "%.*g", digits, number);
        if (text->out_of_memory ||
            (vw_parse_numbers(text->bytes, 1, &back) && (float)back == (float)number))
            return;
    }
    text->length = 0;
    vw_text_number(text, "", number);
}

static const nifti_field *field_named(const char *name)
{
    for (const nifti_field *entry = nifti_fields; entry < nifti_fields + VW_COUNT(nifti_fields);
         entry++)
        if (strcmp(name, entry->name) == 0)
            return entry;
    return NULL;
}

/* Vectors do not use the intent's parameters, so intent_p1 holds their unit if intent_name says so.
 */
static bool records_vector_unit(const vw_nifti_header *header)
{
    const size_t offset = field_named("intent_name")->in_version[header->version - 1].offset;
    return memcmp(header->bytes + offset, VW_VECTOR_UNIT, sizeof VW_VECTOR_UNIT) == 0;
}

static void read_field(const nifti_field *entry, const vw_nifti_header *header, vw_text *fields)
{
    const vw_nifti_place *place = &entry->in_version[header->version - 1];
    const char *stored = header->bytes + place->offset;
    const bool is_unit = strcmp(entry->name, "intent_p1") == 0 && records_vector_unit(header);
    if (strcmp(entry->name, "intent_name") == 0 && records_vector_unit(header))
        return;
    vw_text value = {0};
    if (entry->text_bytes) {
        if (*stored)
            vw_text_append(&value, stored, strnlen(stored, entry->text_bytes));
    } else {
        double number = vw_nifti_number(header, place, 0);
        if (strcmp(entry->name, "slice_duration") == 0) /* times are written in seconds */
            number *= vw_nifti_seconds(header);
        if (number != 0 && isfinite(number))
            print_number(&value, number, place->type);
    }
    if (value.bytes || value.out_of_memory)
        vw_pairs_add_built(fields, is_unit ? VW_VECTOR_UNIT : entry->name, &value);
}

static void read_step(const vw_nifti_header *header, vw_text *fields)
{
    const bool is_time = vw_nifti_unit_is_time(header);
    const int64_t unit = header->xyzt_units & VW_NIFTI_TIME_BITS;
    const double step = header->pixdim[4] * vw_nifti_seconds(header);
    if (!unit || !isfinite(step) || step <= 0 || (is_time && header->dim[4] > 1))
        return;
    for (int i = 0; i < VW_COUNT(step_units); i++) {
        if (step_units[i].code != (is_time ? VW_NIFTI_SECONDS : unit))
            continue;
        vw_text value = {0};
        print_number(&value, step, header->version == 1 ? VW_FLOAT32 : VW_FLOAT64);
        vw_text_print(&value, " %s", step_units[i].name);
        vw_pairs_add_built(fields, "frame_step", &value);
    }
}

static vw_status read_extensions(const vw_nifti_header *header, vw_reading *reading, vw_error *err)
{
    vw_stream *stream = reading->stream;
    vw_text *kept = &reading->metadata.extensions;
    const int64_t end = header->detached ? INT64_MAX : (int64_t)header->vox_offset;
    const char *next;
    int64_t count;
    VW_TRY(vw_stream_peek(stream, 1, &next, &count, err));
    if (count == 0 || !*next)
        return VW_OK;
    for (stream->position = vw_nifti_header_bytes(header->version);;) {
        vw_extension head;
        VW_TRY(vw_stream_peek(stream, sizeof head, &next, &count, err));
        if (vw_min(count, end - stream->position) < (int64_t)sizeof head)
            return VW_OK;
        memcpy(&head, next, sizeof head);
        if (header->swapped)
            vw_values_swap((char *)&head, sizeof(int32_t), 2);
        if (head.bytes == 0) /* padding */
            return VW_OK;
        int64_t left = (int64_t)head.bytes - (int64_t)sizeof head;
        if (left < 0 || head.bytes > end - stream->position)
            break;
        if (head.bytes > VW_LONGEST_HEADER - stream->position) {
            reading->unread = "header extensions beyond those that voxwarp reads";
            vw_warn(&reading->listener,
                    "a header extension ends beyond the %d MiB that voxwarp reads; it and any "
                    "later ones are left out",
                    VW_LONGEST_HEADER >> 20);
            return VW_OK;
        }
        const size_t whole = kept->length;
        stream->position += (int64_t)sizeof head;
        vw_text_append(kept, &head, sizeof head);
        VW_TRY(vw_stream_append_to(stream, &left, kept, err));
        if (left > 0) {
            kept->length = whole;
            if (!header->detached) /* the reader will report the missing voxels */
                return VW_OK;
            break;
        }
    }
    vw_warn(&reading->listener,
            "a header extension is damaged; it and any later ones are left out");
    return VW_OK;
}

bool vw_describes_spm_deformation(const vw_nifti_header *header)
{
    return header->intent_code == 0 && header->dim[0] == 5 && header->dim[5] == 3 &&
           (vw_starts_with(header->descrip, "deformation") ||
            vw_starts_with(header->descrip, "inverse deformation"));
}

bool vw_has_afni_warp_labels(const char *bytes, size_t count)
{
    static const char labels[] = "\"x_delta~y_delta~z_delta\"";
    return count > 0 && memmem(bytes, count, labels, strlen(labels));
}

vw_status vw_nifti_read_fields(const vw_nifti_header *header, vw_reading *reading, vw_error *err)
{
    vw_text *fields = &reading->metadata.header_fields;
    if (header->intent_code > 0)
        vw_pairs_add_number(fields, "intent_code", (double)header->intent_code);
    for (const nifti_field *entry = nifti_fields; entry < nifti_fields + VW_COUNT(nifti_fields);
         entry++)
        if (entry->is_in_analyze || !header->is_analyze)
            read_field(entry, header, fields);
    /* A copy gets the intent of vectors, and would pass for ITK's field without this name. */
    if (vw_describes_spm_deformation(header) && !*header->intent_name)
        vw_pairs_add(fields, "intent_name", VW_SPM_MAPPING);
    read_step(header, fields);
    return header->is_analyze ? VW_OK : read_extensions(header, reading, err);
}

/* ---- Writing --------------------------------------------------------------------------------- */

static bool type_holds(vw_type type, double number)
{
    if (type == VW_FLOAT32 || type == VW_FLOAT64)
        return fabs(number) <= (type == VW_FLOAT32 ? FLT_MAX : DBL_MAX);
    const double largest = type == VW_UINT8 ? UINT8_MAX : type == VW_INT16 ? INT16_MAX : INT32_MAX;
    return number >= 0 && number <= largest && number == floor(number);
}

static bool set_field(const nifti_field *entry, const char *value, vw_nifti_header *header)
{
    const vw_nifti_place *place = &entry->in_version[header->version - 1];
    if (entry->text_bytes) {
        const size_t length = strlen(value);
        if (length <= entry->text_bytes)
            memcpy(header->bytes + place->offset, value, length);
        return length <= entry->text_bytes;
    }
    double number;
    if (!vw_parse_numbers(value, 1, &number) || !type_holds(place->type, number))
        return false;
    vw_nifti_set_number(header, place, 0, number);
    return true;
}

static bool set_intent(const char *value, vw_nifti_header *header, vw_writing *writing)
{
    double code;
    if (!vw_parse_numbers(value, 1, &code) || !type_holds(VW_INT16, code))
        return false;
    if (code == VW_RAS_DISPLACEMENT_INTENT && (header->dim[5] == 2 || header->dim[5] == 3)) {
        /* The vectors are in LPS, and this intent needs RAS. Not every integer can be negated, so
         * integers keep the LPS intent. */
        const vw_type type = writing->info.type;
        writing->storage.ras_vectors = type == VW_FLOAT32 || type == VW_FLOAT64;
        if (!writing->storage.ras_vectors)
            return true;
    }
    if (code != 0)
        header->intent_code = (int64_t)code;
    return true;
}

static bool set_step(const char *value, vw_nifti_header *header)
{
    double step;
    if (header->pixdim[4] != 0) /* the image's own time step takes precedence */
        return true;
    if (!vw_scan_number(&value, &step) || !type_holds(VW_FLOAT32, step))
        return false;
    for (int i = 0; i < VW_COUNT(step_units); i++) {
        if (vw_name_is(value, step_units[i].name)) {
            header->pixdim[4] = step;
            header->xyzt_units = (header->xyzt_units & ~VW_NIFTI_TIME_BITS) | step_units[i].code;
            return true;
        }
    }
    return false;
}

static bool store_field(const vw_header_field *field, vw_nifti_header *header, vw_writing *writing)
{
    if (header->vector_unit_mm != 0 && vw_name_is(field->name, "intent_name|intent_p1"))
        return false;
    if (field_named(field->name))
        return set_field(field_named(field->name), field->value, header);
    if (strcmp(field->name, "intent_code") == 0)
        return set_intent(field->value, header, writing);
    if (strcmp(field->name, "frame_step") == 0)
        return set_step(field->value, header);
    /* NRRD's kind "list" loses nothing by becoming NIfTI's vector. */
    return strcmp(field->name, "nrrd_kind") == 0 && strcmp(field->value, "list") == 0;
}

static void append_padded(vw_text *padded, const vw_text *extensions)
{
    static const char zeros[EXTENSION_ALIGNMENT];
    vw_extension next;
    for (size_t at = 0; vw_extension_at(extensions, at, &next); at += (size_t)next.bytes) {
        const vw_extension head = {(int32_t)vw_round_up(next.bytes, EXTENSION_ALIGNMENT),
                                   next.code};
        vw_text_append(padded, &head, sizeof head);
        vw_text_append(padded, extensions->bytes + at + sizeof head,
                       (size_t)next.bytes - sizeof head);
        vw_text_append(padded, zeros, (size_t)(head.bytes - next.bytes));
    }
}

void vw_nifti_print_header(vw_nifti_header *header, vw_writing *writing)
{
    vw_header_fields *fields = &writing->header_fields;
    for (size_t i = 0; i < fields->count; i++)
        if (store_field(&fields->items[i], header, writing))
            fields->items[i].is_lost = false;
    if (header->vector_unit_mm != 0) {
        set_field(field_named("intent_name"), VW_VECTOR_UNIT, header);
        vw_nifti_set_number(header, &field_named("intent_p1")->in_version[header->version - 1], 0,
                            header->vector_unit_mm);
    }
    vw_text extensions = {0};
    append_padded(&extensions, &fields->extensions);
    fields->extensions.length = 0;
    if (!header->detached)
        header->vox_offset =
            (double)vw_nifti_header_bytes(header->version) + (double)extensions.length;
    vw_nifti_header_append(&writing->header, header, extensions.length > 0);
    if (extensions.length)
        vw_text_append(&writing->header, extensions.bytes, extensions.length);
    writing->header.out_of_memory |= extensions.out_of_memory;
    free(extensions.bytes);
}

const char *vw_nifti_field_name(const char *name)
{
    return strcmp(name, "frame_step") == 0 ? "pixdim[4]" : NULL;
}
