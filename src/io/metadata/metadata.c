/* Metadata, and its form as text: words of name=value, with a colon before a header field's name.
 * Anything but plain ASCII is escaped as in a URL. Unknown names are skipped. */
#include "io/metadata/metadata.h"

#include "core/view.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool vw_extension_at(const vw_text *extensions, size_t offset, vw_extension *extension)
{
    if (offset + sizeof *extension > extensions->length)
        return false;
    memcpy(extension, extensions->bytes + offset, sizeof *extension);
    return extension->bytes >= (int32_t)sizeof *extension &&
           (size_t)extension->bytes <= extensions->length - offset;
}

/* Adds a number to an FNV-1a hash. Only about seven digits count, since conversions change the
 * rest. */
static uint64_t stir(uint64_t stamp, double number)
{
    uint64_t bits;
    memcpy(&bits, &(double){number + 0.0}, sizeof bits); /* the sum turns -0 into 0 */
    return (stamp ^ (bits + (1 << 27)) >> 28) * 0x100000001b3;
}

uint64_t vw_grid_stamp(const vw_image_info *info)
{
    const vw_grid *grid = &info->grid;
    uint64_t stamp = stir(0xcbf29ce484222325, (double)vw_max(info->frames, 1));
    for (int a = 0; a < grid->ndim; a++) {
        stamp = stir(stir(stir(stamp, (double)grid->size[a]), grid->spacing[a]), grid->origin[a]);
        for (int row = 0; row < grid->ndim; row++)
            stamp = stir(stamp, grid->direction[row][a]);
    }
    return stamp;
}

static int code_of(const char *text)
{
    int64_t code;
    return text && vw_scan_integer(&text, &code) && code > 0 && code <= INT16_MAX ? (int)code : 0;
}

int vw_metadata_code(const vw_metadata *metadata, const char *name)
{
    return code_of(vw_pairs_find(&metadata->header_fields, name));
}

bool vw_is_itk_copy_of_nifti(const vw_metadata *metadata)
{
    return vw_metadata_key(metadata, "bitpix") && vw_metadata_key(metadata, "vox_offset");
}

vw_status vw_check_stated(vw_value_kind values, vw_alpha alpha, vw_error *err)
{
    if ((unsigned)values > VW_VALUES_CT)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_value_kind", (int)values);
    if ((unsigned)alpha > VW_ALPHA_PREMULTIPLIED)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_alpha", (int)alpha);
    return VW_OK;
}

void vw_metadata_fit_alpha(vw_metadata *metadata)
{
    if (metadata->components < 2)
        metadata->alpha = VW_ALPHA_UNKNOWN;
    else if (!metadata->alpha && metadata->is_color && metadata->components == 4)
        metadata->alpha = VW_ALPHA_STRAIGHT;
}

vw_value_kind vw_metadata_value_kind(const vw_metadata *metadata)
{
    return metadata ? metadata->values : VW_VALUES_UNKNOWN;
}

bool vw_metadata_is_color(const vw_metadata *metadata)
{
    return metadata && metadata->is_color;
}

bool vw_metadata_has_alpha(const vw_metadata *metadata)
{
    return metadata && metadata->alpha == VW_ALPHA_STRAIGHT;
}

const char *vw_metadata_key(const vw_metadata *metadata, const char *name)
{
    return metadata && name ? vw_pairs_find(&metadata->header_fields, name) : NULL;
}

const double *vw_metadata_nodes(const vw_metadata *metadata, int axis)
{
    const bool is_uneven = metadata && axis >= VW_X && axis <= VW_Z && metadata->nodes[axis].length;
    return is_uneven ? (const void *)metadata->nodes[axis].bytes : NULL;
}

vw_status vw_metadata_adopt(vw_metadata *metadata, const vw_metadata *from, const vw_grid *grid,
                            vw_error *err)
{
    metadata->is_anatomical |= from->is_anatomical;
    metadata->is_color |= from->is_color;
    metadata->values = metadata->values ? metadata->values : from->values;
    metadata->alpha = metadata->alpha ? metadata->alpha : from->alpha;
    vw_pairs_add_all(&metadata->header_fields, &from->header_fields);
    for (int a = 0; a < 3; a++) {
        const vw_text *nodes = &from->nodes[a];
        if (!nodes->length)
            continue;
        if (a >= grid->ndim || nodes->length != (size_t)grid->size[a] * sizeof(double))
            return vw_fail(err, VW_EINVAL, "the %c axis needs one node for each voxel", 'x' + a);
        vw_text_append(&metadata->nodes[a], nodes->bytes, nodes->length);
    }
    return vw_metadata_is_whole(metadata) ? VW_OK : vw_fail_memory(err);
}

bool vw_metadata_is_whole(const vw_metadata *metadata)
{
    bool is_whole = !metadata->header_fields.out_of_memory && !metadata->extensions.out_of_memory;
    for (int a = 0; a < 3; a++)
        is_whole &= !metadata->nodes[a].out_of_memory;
    const vw_bvec *bvec = &metadata->bvec;
    return is_whole && !bvec->directions.out_of_memory && !bvec->b_values.out_of_memory &&
           !bvec->fault.out_of_memory;
}

void vw_bvec_release(vw_bvec *bvec)
{
    free(bvec->directions.bytes);
    free(bvec->b_values.bytes);
    free(bvec->fault.bytes);
}

void vw_metadata_release(vw_metadata *metadata)
{
    free(metadata->header_fields.bytes);
    free(metadata->extensions.bytes);
    for (int a = 0; a < 3; a++)
        free(metadata->nodes[a].bytes);
    vw_bvec_release(&metadata->bvec);
}

void vw_metadata_free(vw_metadata *metadata)
{
    if (metadata)
        vw_metadata_release(metadata);
    free(metadata);
}

vw_header_field *vw_find_field(const vw_header_fields *fields, const char *name)
{
    for (size_t i = 0; i < fields->count; i++)
        if (strcmp(fields->items[i].name, name) == 0)
            return &fields->items[i];
    return NULL;
}

vw_header_field *vw_find_channel_field(const vw_header_fields *fields, int64_t channel,
                                       const char *property)
{
    char name[48];
    snprintf(name, sizeof name, "channel%" PRId64 "_%s", channel, property);
    return vw_find_field(fields, name);
}

/* ---- To text --------------------------------------------------------------------------------- */

/* The caller's buffer. `length` goes on counting when the buffer is full. */
typedef struct line {
    char *text;
    size_t room, length;
} line;

static void put(line *to, char c)
{
    if (to->length + 1 < to->room) {
        to->text[to->length] = c;
        to->text[to->length + 1] = '\0';
    }
    to->length++;
}

static void put_escaped(line *to, const char *before, const char *bytes, size_t count)
{
    static const char digits[] = "0123456789ABCDEF";
    while (*before)
        put(to, *before++);
    for (size_t i = 0; i < count; i++) {
        const unsigned char c = (unsigned char)bytes[i];
        if (c > ' ' && c <= '~' && c != '%' && c != '=') {
            put(to, bytes[i]);
        } else {
            put(to, '%');
            put(to, digits[c >> 4]);
            put(to, digits[c & 15]);
        }
    }
}

static void put_bvec(line *to, const vw_bvec *bvec)
{
    char words[64];
    snprintf(words, sizeof words, " bvec_file=%" PRIx64 " bvec_image=%" PRIx64, bvec->stamp,
             bvec->image_stamp);
    put_escaped(to, words, "", 0);
    put_escaped(to, " bvec=", bvec->directions.bytes, bvec->directions.length);
    put_escaped(to, " bval=", bvec->b_values.bytes, bvec->b_values.length);
    put_escaped(to, " bvec_fault=", bvec->fault.bytes, bvec->fault.length);
}

size_t vw_metadata_to_text(const vw_metadata *metadata, char *text, size_t room)
{
    const vw_metadata none = {0}, *held = metadata ? metadata : &none;
    line to = {text, room, 0};
    to.length = (size_t)snprintf(
        text, room, "qform_code=%d sform_code=%d colour=%d grid=%" PRIx64 " components=%" PRId64,
        held->qform_code, held->sform_code, held->is_color, held->grid_stamp, held->components);
    char words[64];
    if (held->values || held->alpha) {
        snprintf(words, sizeof words, " values=%d alpha=%d", (int)held->values, (int)held->alpha);
        put_escaped(&to, words, "", 0);
    }
    if (held->is_anatomical)
        put_escaped(&to, " anatomical=1", "", 0);
    if (held->is_turned)
        put_escaped(&to, " turned=1", "", 0);
    if (held->has_plain_tensors)
        put_escaped(&to, " plain_tensors=1", "", 0);
    if (vw_has_bvec(&held->bvec))
        put_bvec(&to, &held->bvec);
    if (held->data_stamp) {
        snprintf(words, sizeof words, " header_file=%" PRIx64 " data_file=%" PRIx64,
                 held->header_stamp, held->data_stamp);
        put_escaped(&to, words, "", 0);
    }
    for (vw_pair field = {0}; vw_pairs_next(&held->header_fields, &field);) {
        put_escaped(&to, " :", field.name, strlen(field.name));
        put_escaped(&to, "=", field.value, strlen(field.value));
    }
    if (held->extensions.length)
        put_escaped(&to, " extensions=", held->extensions.bytes, held->extensions.length);
    for (int a = 0; a < 3; a++) {
        snprintf(words, sizeof words, " nodes_%c=", 'x' + a);
        if (held->nodes[a].length)
            put_escaped(&to, words, held->nodes[a].bytes, held->nodes[a].length);
    }
    return to.length;
}

/* ---- From text ------------------------------------------------------------------------------- */

/* Undoes the escapes in place. Returns the length, since the result may hold NULs. */
static size_t unescape(char *text)
{
    size_t length = 0;
    for (const char *c = text; *c; length++) {
        const bool is_escape = *c == '%' && vw_hex_digit(c[1]) >= 0 && vw_hex_digit(c[2]) >= 0;
        text[length] = is_escape ? (char)(16 * vw_hex_digit(c[1]) + vw_hex_digit(c[2])) : *c;
        c += is_escape ? 3 : 1;
    }
    text[length] = '\0';
    return length;
}

static void take_diffusion_word(const char *name, const char *value, size_t length,
                                vw_metadata *metadata)
{
    if (strcmp(name, "turned") == 0)
        metadata->is_turned = code_of(value) != 0;
    else if (strcmp(name, "plain_tensors") == 0)
        metadata->has_plain_tensors = code_of(value) != 0;
    else if (strcmp(name, "bvec") == 0)
        vw_text_append(&metadata->bvec.directions, value, length - length % sizeof(double[3]));
    else if (strcmp(name, "bval") == 0)
        vw_text_append(&metadata->bvec.b_values, value, length);
    else if (strcmp(name, "bvec_fault") == 0)
        vw_text_append(&metadata->bvec.fault, value, length);
    else if (strcmp(name, "bvec_file") == 0)
        metadata->bvec.stamp = strtoull(value, NULL, 16);
    else if (strcmp(name, "bvec_image") == 0)
        metadata->bvec.image_stamp = strtoull(value, NULL, 16);
}

static void take_word(char *name, vw_metadata *metadata)
{
    char *value = strchr(name, '=');
    if (!value)
        return;
    *value++ = '\0';
    unescape(name);
    const size_t length = unescape(value);
    if (*name == ':')
        vw_pairs_add(&metadata->header_fields, name + 1, value);
    else if (strcmp(name, "extensions") == 0)
        vw_text_append(&metadata->extensions, value, length);
    else if (strncmp(name, "nodes_", 6) == 0 && name[6] >= 'x' && name[6] <= 'z' && !name[7])
        vw_text_append(&metadata->nodes[name[6] - 'x'], value, length);
    else if (strcmp(name, "qform_code") == 0)
        metadata->qform_code = code_of(value);
    else if (strcmp(name, "sform_code") == 0)
        metadata->sform_code = code_of(value);
    else if (strcmp(name, "anatomical") == 0)
        metadata->is_anatomical = code_of(value) != 0;
    else if (strcmp(name, "colour") == 0)
        metadata->is_color = code_of(value) != 0;
    else if (strcmp(name, "values") == 0 && code_of(value) <= VW_VALUES_CT)
        metadata->values = (vw_value_kind)code_of(value);
    else if (strcmp(name, "alpha") == 0 && code_of(value) <= VW_ALPHA_PREMULTIPLIED)
        metadata->alpha = (vw_alpha)code_of(value);
    else if (strcmp(name, "grid") == 0)
        metadata->grid_stamp = strtoull(value, NULL, 16);
    else if (strcmp(name, "header_file") == 0)
        metadata->header_stamp = strtoull(value, NULL, 16);
    else if (strcmp(name, "data_file") == 0)
        metadata->data_stamp = strtoull(value, NULL, 16);
    else if (strcmp(name, "components") == 0)
        metadata->components = strtoll(value, NULL, 10);
    else
        take_diffusion_word(name, value, length, metadata);
}

vw_status vw_metadata_from_text(const char *text, vw_metadata **metadata, vw_error *err)
{
    if (!text || !metadata)
        return vw_fail(err, VW_EINVAL, "vw_metadata_from_text was given NULL");
    vw_metadata *made = calloc(1, sizeof *made);
    char *words = made ? strdup(text) : NULL;
    for (char *rest = words; rest;)
        take_word(strsep(&rest, " "), made);
    const bool is_whole = words && vw_metadata_is_whole(made);
    free(words);
    *metadata = is_whole ? made : NULL;
    if (!is_whole) {
        vw_metadata_free(made);
        return vw_fail_memory(err);
    }
    vw_metadata_fit_alpha(made);
    return VW_OK;
}
