/* The extension is '>', an intent of two bytes and a version. Each tag then has an id of four bytes
 * and a length of eight. */
#include "io/metadata/freesurfer.h"

#include "io/storage.h"

#include <stdlib.h>
#include <string.h>

enum { START_BYTES = 4, TAG_HEAD_BYTES = 4 + 8, LAST_TAG = -1 };

int32_t vw_big_int32(const char *bytes)
{
    return (int32_t)vw_load_uint(bytes, 4, true);
}

double vw_big_float(const char *bytes)
{
    float number;
    memcpy(&number, &(int32_t){vw_big_int32(bytes)}, sizeof number);
    return number;
}

void vw_append_big(vw_text *text, uint64_t bits, int count)
{
    while (count-- > 0)
        vw_text_append(text, &(uint8_t){(uint8_t)(bits >> 8 * count)}, 1);
}

void vw_append_big_float(vw_text *text, double number)
{
    uint32_t bits;
    memcpy(&bits, &(float){(float)number}, sizeof bits);
    vw_append_big(text, bits, sizeof bits);
}

bool vw_tags_of_extension(const vw_extension *head, const char *bytes, vw_tags *tags)
{
    const int64_t length = head->bytes - (int64_t)sizeof *head;
    bytes += sizeof *head;
    *tags = (vw_tags){0};
    if (head->code != VW_FREESURFER_EXTENSION || length < START_BYTES || *bytes != '>')
        return false;
    *tags =
        (vw_tags){(int)vw_load_uint(bytes + 1, 2, true), bytes + START_BYTES, length - START_BYTES};
    return true;
}

bool vw_find_tags(const vw_text *extensions, vw_tags *tags)
{
    *tags = (vw_tags){0};
    vw_extension next;
    for (size_t at = 0; vw_extension_at(extensions, at, &next); at += (size_t)next.bytes)
        if (vw_tags_of_extension(&next, extensions->bytes + at, tags))
            return true;
    return false;
}

bool vw_tags_next(vw_tags *tags, vw_tag *tag)
{
    if (tags->left < TAG_HEAD_BYTES)
        return false;
    *tag = (vw_tag){vw_big_int32(tags->next), tags->next + TAG_HEAD_BYTES,
                    (int64_t)vw_load_uint(tags->next + 4, 8, true)};
    if (tag->id <= 0 || tag->length < 0 || tag->length > tags->left - TAG_HEAD_BYTES)
        return false;
    tags->next += TAG_HEAD_BYTES + tag->length;
    tags->left -= TAG_HEAD_BYTES + tag->length;
    return true;
}

void vw_tag_append(vw_text *body, const vw_tag *tag)
{
    vw_append_big(body, (uint32_t)tag->id, 4);
    vw_append_big(body, (uint64_t)tag->length, 8);
    if (tag->length)
        vw_text_append(body, tag->bytes, (size_t)tag->length);
}

void vw_tags_append_extension(vw_text *extensions, int intent, const vw_text *body)
{
    /* The last tag keeps readers that strip zeros from an extension's end away from the others. */
    static const vw_tag last = {LAST_TAG, "*", 1};
    extensions->out_of_memory |= body->out_of_memory;
    if (!intent && !body->length)
        return;
    const size_t bytes = sizeof(vw_extension) + START_BYTES + body->length + TAG_HEAD_BYTES + 1;
    vw_text_append(extensions, &(vw_extension){(int32_t)bytes, VW_FREESURFER_EXTENSION},
                   sizeof(vw_extension));
    vw_append_big(extensions, (uint64_t)'>' << 24 | (uint64_t)intent << 8 | 1, START_BYTES);
    if (body->length)
        vw_text_append(extensions, body->bytes, body->length);
    vw_tag_append(extensions, &last);
}

static bool holds_on_any_grid(int32_t id, bool has_moved)
{
    if (id == VW_TAG_TALAIRACH_FILE || id == VW_TAG_OLD_TALAIRACH_FILE)
        return !has_moved;
    return id == VW_TAG_COLOUR_TABLE || id == VW_TAG_COMMAND_LINE ||
           id == VW_TAG_DEGREES_OF_FREEDOM || id == VW_TAG_SCAN_PARAMETERS;
}

void vw_tags_append_regridded(vw_text *extensions, vw_tags tags, bool has_moved)
{
    vw_text body = {0};
    for (vw_tag tag; vw_tags_next(&tags, &tag);)
        if (holds_on_any_grid(tag.id, has_moved))
            vw_tag_append(&body, &tag);
    vw_tags_append_extension(extensions, tags.intent == VW_FREESURFER_LABELS ? tags.intent : 0,
                             &body);
    free(body.bytes);
}
