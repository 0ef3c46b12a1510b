/* An MGH file's trailer, to and from the tags of FreeSurfer's extension. The two differ a little:
 * in MGH some tags state no length, the names in a warp's geometry have a fixed one, and the scan's
 * parameters are spread over five floats and two tags. */
#include "io/formats/mgh/mgh.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { REPETITION_MS, FLIP_ANGLE, ECHO_MS, INVERSION_MS, FIELD_OF_VIEW, PARAMETERS };
enum { NAME_BYTES = 512, LONGEST_TRAILER = 16 << 20 };

/* The offsets in VW_TAG_SCAN_PARAMETERS. All are floats but the flip angle, which is a double. */
enum { AT_ECHO = 0, AT_INVERSION = 4, AT_FLIP = 8, AT_STRENGTH = 16, AT_DIRECTION = 20 };

static const char no_direction[] = "UNKNOWN";

typedef struct scan {
    double parameter[PARAMETERS], field_strength;
    vw_tag direction;
} scan;

/* Bytes that are being parsed. Once they have run out, `left` is negative. */
typedef struct cursor {
    const char *next;
    int64_t left;
} cursor;

static bool skip(cursor *from, int64_t count)
{
    if (count < 0 || count > from->left) {
        from->left = -1;
        return false;
    }
    from->next += count;
    from->left -= count;
    return true;
}

/* Gives 0 if the bytes have run out. */
static int64_t take_integer(cursor *from, int bytes)
{
    const char *start = from->next;
    if (!skip(from, bytes))
        return 0;
    return bytes == 4 ? vw_big_int32(start) : (int64_t)vw_load_uint(start, bytes, true);
}

static bool has_no_length(int32_t id)
{
    enum { OLD_REAL_RAS = 2, WARP_TYPE = 11, WARP_LABELS = 12, OLD_SURFACE_GEOMETRY = 20 };
    return id == VW_TAG_COLOUR_TABLE || id == VW_TAG_WARP_GEOMETRY || id == OLD_REAL_RAS ||
           id == WARP_TYPE || id == WARP_LABELS || id == OLD_SURFACE_GEOMETRY;
}

static bool is_warp_geometry(int32_t id)
{
    return id == VW_TAG_WARP_GEOMETRY || id == VW_TAG_SHEARED_WARP_GEOMETRY;
}

static int64_t geometries_bytes(int32_t id)
{
    return 2 * (int64_t)(vw_warp_geometry_bytes(id) + NAME_BYTES);
}

/* ---- Reading --------------------------------------------------------------------------------- */

/* The first version starts with its count of entries. The second starts with -2, and numbers
 * them. */
static void skip_colour_table(cursor *from)
{
    enum { COLOUR_BYTES = 4 * 4 };
    int64_t entries = take_integer(from, 4);
    const bool is_numbered = entries == -2;
    skip(from, is_numbered ? 4 : entries > 0 ? 0 : -1);
    skip(from, take_integer(from, 4)); /* the name of its file */
    if (is_numbered)
        entries = take_integer(from, 4);
    for (int64_t i = 0; i < entries && skip(from, is_numbered ? 4 : 0); i++) {
        skip(from, take_integer(from, 4));
        skip(from, COLOUR_BYTES);
    }
}

/* Returns false if the tag's end cannot be found. */
static bool take_tag(cursor *from, vw_tag *tag)
{
    const int64_t stated = has_no_length(tag->id)
                               ? -1
                               : take_integer(from, tag->id == VW_TAG_OLD_TALAIRACH_FILE ? 4 : 8);
    tag->bytes = from->next;
    if (tag->id == VW_TAG_COLOUR_TABLE)
        skip_colour_table(from);
    else
        skip(from, is_warp_geometry(tag->id) ? geometries_bytes(tag->id) : stated);
    tag->length = from->next - tag->bytes;
    return from->left >= 0;
}

static void append_with_name_lengths(vw_text *body, const vw_tag *tag)
{
    const size_t numbers = (size_t)vw_warp_geometry_bytes(tag->id);
    vw_text both = {0};
    for (size_t at = 0; at < (size_t)tag->length; at += numbers + NAME_BYTES) {
        const char *name = tag->bytes + at + numbers;
        const size_t length = strnlen(name, NAME_BYTES);
        vw_text_append(&both, tag->bytes + at, numbers);
        vw_append_big(&both, length, 4);
        vw_text_append(&both, name, length);
    }
    vw_tag_append(body, &(vw_tag){tag->id, both.bytes, (int64_t)both.length});
    body->out_of_memory |= both.out_of_memory;
    free(both.bytes);
}

static void append_scan(vw_text *body, const scan *stated)
{
    const double *parameter = stated->parameter;
    const vw_tag *direction = &stated->direction;
    const bool has_direction = direction->length && strncmp(direction->bytes, no_direction,
                                                            (size_t)direction->length) != 0;
    if (!has_direction && stated->field_strength == 0 && parameter[FLIP_ANGLE] == 0 &&
        parameter[ECHO_MS] == 0 && parameter[INVERSION_MS] == 0)
        return;
    vw_text bytes = {0};
    uint64_t flip_angle;
    memcpy(&flip_angle, &parameter[FLIP_ANGLE], sizeof flip_angle);
    vw_append_big_float(&bytes, parameter[ECHO_MS]);
    vw_append_big_float(&bytes, parameter[INVERSION_MS]);
    vw_append_big(&bytes, flip_angle, sizeof flip_angle);
    vw_append_big_float(&bytes, stated->field_strength);
    vw_text_append(&bytes, has_direction ? direction->bytes : no_direction,
                   has_direction ? (size_t)direction->length : strlen(no_direction));
    vw_tag_append(body, &(vw_tag){VW_TAG_SCAN_PARAMETERS, bytes.bytes, (int64_t)bytes.length});
    body->out_of_memory |= bytes.out_of_memory;
    free(bytes.bytes);
}

/* Returns the tag at which it had to stop, or 0. */
static int32_t take_tags(cursor *from, scan *stated, vw_text *body)
{
    for (vw_tag tag; (tag.id = (int32_t)take_integer(from, 4)) != 0;) {
        if (tag.id < 0 || !take_tag(from, &tag))
            return tag.id;
        if (tag.id == VW_TAG_PHASE_DIRECTION)
            stated->direction = tag;
        else if (tag.id == VW_TAG_FIELD_STRENGTH && tag.length == sizeof(float))
            stated->field_strength = vw_big_float(tag.bytes);
        else if (is_warp_geometry(tag.id))
            append_with_name_lengths(body, &tag);
        else
            vw_tag_append(body, &tag);
    }
    return 0;
}

static void take_repetition_time(double milliseconds, vw_reading *reading)
{
    if (!(milliseconds > 0) || isinf(milliseconds))
        return;
    if (reading->info.frames > 1) {
        reading->info.time_step = milliseconds / 1000;
        return;
    }
    vw_text value = {0};
    vw_text_print(&value, "%.7g s", milliseconds / 1000);
    vw_pairs_add_built(&reading->metadata.header_fields, "frame_step", &value);
}

static void parse(cursor from, int intent, vw_reading *reading)
{
    scan stated = {0};
    for (int i = 0; i < PARAMETERS && skip(&from, sizeof(float)); i++)
        stated.parameter[i] = vw_big_float(from.next - sizeof(float));
    take_repetition_time(stated.parameter[REPETITION_MS], reading);
    vw_text body = {0};
    const int32_t stop = take_tags(&from, &stated, &body);
    append_scan(&body, &stated);
    vw_tags_append_extension(&reading->metadata.extensions, intent, &body);
    free(body.bytes);
    /* FreeSurfer ends a warp with a label for each node, which nothing here uses. */
    if (stop && !(has_no_length(stop) && intent == VW_FREESURFER_WARP))
        vw_warn(&reading->listener,
                "tag %d is damaged, of an unknown length, or beyond the %d MiB that voxwarp reads; "
                "it and any later ones are left out",
                (int)stop, LONGEST_TRAILER >> 20);
}

vw_status vw_mgh_read_trailer(vw_reading *reading, int intent, vw_error *err)
{
    vw_text trailer = {0};
    vw_status status =
        vw_stream_append_to(reading->stream, &(int64_t){LONGEST_TRAILER}, &trailer, err);
    if (status == VW_OK && trailer.out_of_memory)
        status = vw_fail_memory(err);
    if (status == VW_OK)
        parse((cursor){trailer.bytes, (int64_t)trailer.length}, intent, reading);
    free(trailer.bytes);
    return status;
}

/* ---- Writing --------------------------------------------------------------------------------- */

static double repetition_seconds(vw_writing *writing)
{
    vw_header_field *field = vw_find_field(&writing->header_fields, "frame_step");
    const char *value = field ? field->value : "";
    double seconds;
    if (writing->info.time_step != 0 || !vw_scan_number(&value, &seconds) ||
        !vw_name_is(value, "s") || !(seconds > 0 && seconds < 1e30))
        return writing->info.time_step;
    field->is_lost = false;
    return seconds;
}

static void take_scan(const vw_tag *tag, scan *stated)
{
    const uint64_t flip_angle = vw_load_uint(tag->bytes + AT_FLIP, 8, true);
    memcpy(&stated->parameter[FLIP_ANGLE], &flip_angle, sizeof flip_angle);
    stated->parameter[ECHO_MS] = vw_big_float(tag->bytes + AT_ECHO);
    stated->parameter[INVERSION_MS] = vw_big_float(tag->bytes + AT_INVERSION);
    stated->field_strength = vw_big_float(tag->bytes + AT_STRENGTH);
    stated->direction =
        (vw_tag){VW_TAG_PHASE_DIRECTION, tag->bytes + AT_DIRECTION, tag->length - AT_DIRECTION};
}

static void append_tag_head(vw_text *trailer, int32_t id, int64_t length)
{
    vw_append_big(trailer, (uint32_t)id, 4);
    if (!has_no_length(id))
        vw_append_big(trailer, (uint64_t)length, id == VW_TAG_OLD_TALAIRACH_FILE ? 4 : 8);
}

static void append_with_padded_names(vw_text *trailer, const vw_tag *tag)
{
    const int numbers = vw_warp_geometry_bytes(tag->id);
    cursor from = {tag->bytes, tag->length};
    const char *starts[2];
    int64_t name_lengths[2];
    for (int i = 0; i < 2; i++) {
        starts[i] = from.next;
        skip(&from, numbers);
        name_lengths[i] = take_integer(&from, 4);
        if (!skip(&from, name_lengths[i]))
            return;
    }
    append_tag_head(trailer, tag->id, geometries_bytes(tag->id));
    for (int i = 0; i < 2; i++) {
        char name[NAME_BYTES] = "";
        memcpy(name, starts[i] + numbers + 4, (size_t)vw_min(name_lengths[i], NAME_BYTES - 1));
        vw_text_append(trailer, starts[i], (size_t)numbers);
        vw_text_append(trailer, name, sizeof name);
    }
}

static void append_tag(vw_text *trailer, const vw_tag *tag)
{
    if (is_warp_geometry(tag->id)) {
        append_with_padded_names(trailer, tag);
    } else if (tag->id != VW_TAG_SCAN_PARAMETERS && tag->id != VW_TAG_DEGREES_OF_FREEDOM &&
               tag->id != VW_TAG_RAS_TRANSFORM) { /* those are for NIfTI alone */
        append_tag_head(trailer, tag->id, tag->length);
        vw_text_append(trailer, tag->bytes, (size_t)tag->length);
    }
}

/* Leaves the other extensions, which draw a warning. */
static void remove_freesurfers(vw_text *extensions)
{
    size_t kept = 0;
    vw_extension next;
    for (size_t at = 0; vw_extension_at(extensions, at, &next); at += (size_t)next.bytes) {
        if (next.code == VW_FREESURFER_EXTENSION)
            continue;
        memmove(extensions->bytes + kept, extensions->bytes + at, (size_t)next.bytes);
        kept += (size_t)next.bytes;
    }
    extensions->length = kept;
}

void vw_mgh_make_trailer(vw_writing *writing, double field_of_view)
{
    vw_text *trailer = &writing->trailer, *extensions = &writing->header_fields.extensions;
    scan stated = {
        .parameter = {
            [REPETITION_MS] = 1000 * repetition_seconds(writing), [FIELD_OF_VIEW] = field_of_view}};
    vw_tags tags;
    vw_tag tag;
    for (vw_find_tags(extensions, &tags); vw_tags_next(&tags, &tag);)
        if (tag.id == VW_TAG_SCAN_PARAMETERS && tag.length >= AT_DIRECTION)
            take_scan(&tag, &stated);
    for (int i = 0; i < PARAMETERS; i++)
        vw_append_big_float(trailer, stated.parameter[i]);
    for (vw_find_tags(extensions, &tags); vw_tags_next(&tags, &tag);)
        append_tag(trailer, &tag);
    if (stated.direction.id) {
        append_tag(trailer, &stated.direction);
        append_tag_head(trailer, VW_TAG_FIELD_STRENGTH, sizeof(float));
        vw_append_big_float(trailer, stated.field_strength);
    }
    remove_freesurfers(extensions);
}
