/* The names and colours of channels, in ImageJ's own two tags. One holds parts, and the other their
 * lengths. The first part is "IJIJ", then the type and count of each run of later parts. */
#include "io/pictures/stack.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

static uint32_t number_at(bool is_big_endian, const uint8_t *bytes)
{
    uint32_t number = 0;
    for (int i = 0; i < 4; i++)
        number = number << 8 | bytes[is_big_endian ? i : 3 - i];
    return number;
}

/* A label is UTF-16. Only its first line is a name. */
static void name_channel(bool is_big_endian, const uint8_t *label, size_t length, int64_t channel,
                         vw_stack *stack)
{
    char name[256] = "", *from = (char *)label, *to = name;
    iconv_t state = iconv_open("UTF-8", is_big_endian ? "UTF-16BE" : "UTF-16LE");
    if (state == (iconv_t)-1) {
        stack->metadata.notes.out_of_memory |= errno == ENOMEM;
        return;
    }
    iconv(state, &from, &length, &to, &(size_t){sizeof name - 1});
    iconv_close(state);
    name[strcspn(name, "\r\n")] = '\0';
    vw_stack_name_channel(stack, channel, name);
}

/* Labels belong to planes, and name the channels if every slice and frame repeats them. */
static void read_labels(bool is_big_endian, const uint8_t *labels, const uint32_t *lengths,
                        vw_stack *stack)
{
    const int64_t channels = stack->size[VW_CHANNELS];
    const uint8_t *earlier = labels, *later = labels;
    for (int64_t i = 0; i < vw_stack_planes(stack->size); later += lengths[i++]) {
        if (i < channels)
            continue;
        if (lengths[i] != lengths[i - channels] || memcmp(earlier, later, lengths[i]) != 0)
            return;
        earlier += lengths[i];
    }
    for (int64_t c = 0; c < channels; labels += lengths[c++])
        name_channel(is_big_endian, labels, lengths[c], c, stack);
}

/* A lookup table has 256 reds, then the greens and the blues. Its last entry is its colour. */
static void read_tables(const uint8_t *tables, const uint32_t *lengths, vw_stack *stack)
{
    for (int64_t c = 0; c < stack->size[VW_CHANNELS]; tables += lengths[c++])
        if (lengths[c] == 3 * 256)
            vw_stack_colour_channel(stack, c,
                                    (uint32_t)(tables[255] << 16 | tables[511] << 8 | tables[767]));
}

void vw_imagej_read_channels(const uint8_t *bytes, int64_t length, const uint32_t *lengths,
                             int64_t count, vw_stack *stack)
{
    enum { MAGIC = 0x494a494a, LABELS = 0x6c61626c, TABLES = 0x6c757473 };
    for (int64_t i = 0; i < count; i++)
        length -= lengths[i];
    if (count == 0 || length < 0 || lengths[0] < 4 || stack->size[VW_CHANNELS] == 1)
        return;
    const bool is_big_endian = bytes[0] == 'I';
    if (number_at(is_big_endian, bytes) != MAGIC)
        return;
    const uint8_t *part = bytes + lengths[0];
    for (int64_t at = 4, first = 1; at + 8 <= lengths[0]; at += 8) {
        const uint32_t type = number_at(is_big_endian, bytes + at),
                       run = number_at(is_big_endian, bytes + at + 4);
        if (run > count - first)
            return;
        if (type == LABELS && run == vw_stack_planes(stack->size))
            read_labels(is_big_endian, part, lengths + first, stack);
        if (type == TABLES && run == stack->size[VW_CHANNELS])
            read_tables(part, lengths + first, stack);
        for (const int64_t end = first + run; first < end; first++)
            part += lengths[first];
    }
}
