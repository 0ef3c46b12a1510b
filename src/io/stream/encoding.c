/* The encodings of voxels, and the steps from a file's first byte to its first value. */
#include "io/stream/encoding.h"
#include "core/view.h"
#include "io/fs/path.h"
#include "io/stream/spill_buffer.h"
#include "io/stream/stream.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

/* ---- Hexadecimal digits ---------------------------------------------------------------------- */

/* The decoder of bytes that are written as two hexadecimal digits each, with any spaces between. */

/* `digit` is -1 at the end of the text. */
static vw_status next_digit(vw_stream *text, int *digit, vw_error *err)
{
    const char *next;
    int64_t count;
    do {
        VW_TRY(vw_stream_peek(text, 1, &next, &count, err));
        text->position += count > 0;
    } while (count > 0 && vw_is_space(*next));
    *digit = count > 0 ? vw_hex_digit(*next) : -1;
    if (count > 0 && *digit < 0)
        return vw_fail(err, VW_EFORMAT,
                       "the header promises voxels in hexadecimal digits, but they are not");
    return VW_OK;
}

static vw_status make_byte(vw_stream *stream, char *bytes, int64_t count, int64_t *done,
                           vw_error *err)
{
    (void)count; /* one byte a call, so that text after the last is never parsed */
    int high, low;
    VW_TRY(next_digit(stream->parent, &high, err));
    VW_TRY(next_digit(stream->parent, &low, err));
    *bytes = (char)(16 * high + low);
    *done = low >= 0;
    return VW_OK;
}

static vw_status decode_hex(vw_stream **stream, vw_error *err)
{
    static const vw_stream_kind kind = {.make = make_byte, .expansion = 1};
    return vw_stream_stack(stream, &kind, sizeof(vw_stream), err);
}

/* ---- Numbers in text ------------------------------------------------------------------------- */

/* The decoder of voxels that are written out as numbers in text. */

enum { LONGEST_NUMBER = 128 };

typedef struct number_parser {
    vw_stream stream;
    vw_type type;
} number_parser;

static bool is_separator(char c)
{
    return vw_is_space(c) || c == ',';
}

/* The word is empty at the end of the text. */
static vw_status next_word(vw_stream *text, char word[LONGEST_NUMBER], vw_error *err)
{
    const char *next;
    int64_t count, length = 0;
    for (;; text->position++) {
        VW_TRY(vw_stream_peek(text, LONGEST_NUMBER, &next, &count, err));
        if (count == 0 || !is_separator(*next))
            break;
    }
    for (; length < count && !is_separator(next[length]); length++)
        if (length == LONGEST_NUMBER - 1 || next[length] == '\0')
            return vw_fail(err, VW_EFORMAT, "the header promises voxels in text, but they are not");
    memcpy(word, next, (size_t)length);
    word[length] = '\0';
    text->position += length;
    return VW_OK;
}

static bool parse_float(const char *word, vw_type type, char *value)
{
    double number;
    if (!vw_scan_number(&word, &number) || *word)
        return false;
    const float single = (float)number;
    memcpy(value, type == VW_FLOAT32 ? (const void *)&single : &number, vw_type_size(type));
    return true;
}

static bool parse_integer(const char *word, vw_type type, char *value)
{
    const size_t size = vw_type_size(type);
    const bool is_signed =
        type == VW_INT8 || type == VW_INT16 || type == VW_INT32 || type == VW_INT64;
    const bool negative = word[0] == '-';
    const uint64_t largest = UINT64_MAX >> (64 - 8 * size + is_signed);
    const uint64_t limit = !negative ? largest : is_signed ? largest + 1 : 0;
    char *end;
    errno = 0;
    const uint64_t magnitude = strtoull(word + negative, &end, 10);
    if (errno || end == word + negative || *end || magnitude > limit)
        return false;
    const uint64_t bits = negative ? -magnitude : magnitude;
    const size_t low_end = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof bits - size : 0;
    memcpy(value, (const char *)&bits + low_end, size);
    return true;
}

static vw_status make_values(vw_stream *stream, char *bytes, int64_t count, int64_t *done,
                             vw_error *err)
{
    (void)count; /* one value a call, so that text after the last is never parsed */
    const vw_type type = ((number_parser *)stream)->type;
    char word[LONGEST_NUMBER];
    VW_TRY(next_word(stream->parent, word, err));
    *done = *word ? (int64_t)vw_type_size(type) : 0;
    const bool is_float = type == VW_FLOAT32 || type == VW_FLOAT64;
    if (*word && !(is_float ? parse_float : parse_integer)(word, type, bytes))
        return vw_fail(err, VW_EFORMAT, "the voxel \"%s\" is no %s; correct it or the type", word,
                       vw_type_name(type));
    return VW_OK;
}

static vw_status decode_numbers(vw_stream **stream, vw_type type, vw_error *err)
{
    static const vw_stream_kind kind = {.make = make_values, .expansion = sizeof(double)};
    VW_TRY(vw_stream_stack(stream, &kind, sizeof(number_parser), err));
    ((number_parser *)*stream)->type = type;
    return VW_OK;
}

/* ---- Runs of zeros --------------------------------------------------------------------------- */

/* The decoder of NRRD's "zrl". A zero byte is followed by how many it stands for: in one byte or,
 * after a second zero, in two, the low one first. Other bytes stand for themselves. */

enum { LONGEST_CODE = 4 };

typedef struct run_decoder {
    vw_stream stream;
    int64_t zeros; /* the zeros left in the current run */
} run_decoder;

static vw_status make_bytes(vw_stream *stream, char *bytes, int64_t count, int64_t *done,
                            vw_error *err)
{
    run_decoder *self = (run_decoder *)stream;
    while (self->zeros == 0) {
        const char *next;
        int64_t available;
        VW_TRY(vw_stream_peek(stream->parent, LONGEST_CODE, &next, &available, err));
        *done = (int64_t)strnlen(next, (size_t)vw_min(available, count));
        memcpy(bytes, next, (size_t)*done);
        stream->parent->position += *done;
        if (*done > 0 || available < 2 || (!next[1] && available < LONGEST_CODE))
            return VW_OK;
        const unsigned char *code = (const unsigned char *)next;
        self->zeros = code[1] ? code[1] : code[2] + 256 * code[3];
        stream->parent->position += code[1] ? 2 : LONGEST_CODE;
    }
    *done = vw_min(self->zeros, count);
    memset(bytes, 0, (size_t)*done);
    self->zeros -= *done;
    return VW_OK;
}

static void restart(vw_stream *stream)
{
    ((run_decoder *)stream)->zeros = 0;
}

static vw_status decode_zero_runs(vw_stream **stream, vw_error *err)
{
    static const vw_stream_kind kind = {make_bytes, restart, .expansion = 65536 / LONGEST_CODE};
    return vw_stream_stack(stream, &kind, sizeof(run_decoder), err);
}

/* ---- Whole files ----------------------------------------------------------------------------- */

vw_status vw_stream_unpack(vw_stream **stream, const char **head, int64_t *count, vw_error *err)
{
    VW_TRY(vw_stream_peek(*stream, VW_HEAD_BYTES, head, count, err));
    if (vw_is_gzip(*head, *count))
        VW_TRY(vw_stream_inflate(stream, err));
    else if (vw_is_bzip2(*head, *count))
        VW_TRY(vw_stream_unzip_bzip2(stream, err));
    return vw_stream_peek(*stream, VW_HEAD_BYTES, head, count, err);
}

vw_status vw_stream_open_unpacked(const char *path, vw_stream **stream, const char **head,
                                  int64_t *count, vw_error *err)
{
    VW_TRY(vw_stream_open(path, stream, err));
    return vw_stream_unpack(stream, head, count, err);
}

static vw_status convert_all(iconv_t converter, vw_stream *utf16, vw_spill_buffer *utf8,
                             vw_error *err)
{
    enum { LONGEST_CHARACTER = 4 };
    for (;;) {
        const char *next;
        int64_t count;
        VW_TRY(vw_stream_peek(utf16, LONGEST_CHARACTER, &next, &count, err));
        if (count == 0)
            return VW_OK;
        char converted[VW_HEAD_BYTES], *from = (char *)next, *to = converted;
        iconv(converter, &from, &(size_t){(size_t)count}, &to, &(size_t){sizeof converted});
        if (from == next)
            return vw_fail(err, VW_EFORMAT,
                           "this starts as text in UTF-16, but does not go on so; save it as UTF-8 "
                           "or, if it holds raw voxels, give `raw_size` and `raw_type`");
        utf16->position += from - next;
        VW_TRY(vw_spill_append(utf8, converted, to - converted, err));
    }
}

vw_status vw_stream_to_text(vw_stream **stream, const char **head, int64_t *count, vw_error *err)
{
    VW_TRY(vw_stream_peek(*stream, VW_HEAD_BYTES, head, count, err));
    if (*count >= 3 && memcmp(*head, "\xef\xbb\xbf", 3) == 0) {
        (*stream)->position += 3;
    } else if (*count >= 2 && (!memcmp(*head, "\xff\xfe", 2) || !memcmp(*head, "\xfe\xff", 2))) {
        iconv_t converter = iconv_open("UTF-8", "UTF-16");
        if (converter == (iconv_t)-1)
            return errno == ENOMEM
                       ? vw_fail_memory(err)
                       : vw_fail(err, VW_EFORMAT, "cannot decode UTF-16; save the file as UTF-8");
        vw_spill_buffer utf8 = {0};
        vw_status status = convert_all(converter, *stream, &utf8, err);
        iconv_close(converter);
        if (status == VW_OK)
            status = vw_stream_substitute(stream, &utf8, err);
        vw_spill_release(&utf8);
        VW_TRY(status);
    }
    return vw_stream_peek(*stream, VW_HEAD_BYTES, head, count, err);
}

/* ---- From a file to its values --------------------------------------------------------------- */

static vw_status skip_lines(vw_stream *stream, int64_t count, vw_error *err)
{
    vw_text line = {0};
    vw_status status = VW_OK;
    for (bool found = true; status == VW_OK && found && count > 0; count--)
        status = vw_stream_line(stream, &line, &found, err);
    free(line.bytes);
    return status;
}

/* A decoded stream tells its length only at its end, which must come soon after `bytes`. */
static vw_status skip_to_last(vw_stream *stream, int64_t bytes, vw_error *err)
{
    const int64_t start = stream->position;
    int64_t length = stream->length;
    if (length < 0) {
        const char *next;
        int64_t more;
        VW_TRY(vw_stream_check_room(stream, bytes, err));
        stream->position += bytes + VW_LONGEST_HEADER;
        VW_TRY(vw_stream_peek(stream, 1, &next, &more, err));
        if (more)
            return vw_fail(err, VW_EFORMAT,
                           "a skip of -1 passes more than %d MiB of compressed data; give the "
                           "number of bytes to skip",
                           VW_LONGEST_HEADER >> 20);
        length = stream->most_bytes = stream->made;
    }
    stream->position = vw_max(length - bytes, start);
    return VW_OK;
}

static vw_status skip_bytes(vw_stream *stream, int64_t count, int64_t bytes, vw_error *err)
{
    return count == -1 ? skip_to_last(stream, bytes, err) : vw_stream_skip(stream, count, err);
}

static vw_status decode(vw_stream **stream, const vw_data_layout *form, vw_error *err)
{
    switch (form->encoding) {
    case VW_ENCODING_DEFLATE: return vw_stream_inflate(stream, err);
    case VW_ENCODING_BZIP2: return vw_stream_unzip_bzip2(stream, err);
    case VW_ENCODING_ZERO_RUNS: return decode_zero_runs(stream, err);
    case VW_ENCODING_HEX: return decode_hex(stream, err);
    case VW_ENCODING_NUMBERS: return decode_numbers(stream, form->type, err);
    default: return VW_OK;
    }
}

static bool is_text(const vw_data_layout *form)
{
    return form->encoding == VW_ENCODING_HEX || form->encoding == VW_ENCODING_NUMBERS;
}

vw_status vw_stream_to_values(vw_stream **stream, const vw_data_layout *form, int64_t bytes,
                              vw_error *err)
{
    if ((*stream)->is_substitute && !is_text(form))
        return vw_fail(err, VW_EFORMAT,
                       "the file was saved as text in UTF-16, which has spoilt its binary voxels; "
                       "go back to the original");
    VW_TRY(skip_lines(*stream, form->line_skip, err));
    if (!form->skips_decoded)
        VW_TRY(skip_bytes(*stream, form->byte_skip, bytes, err));
    VW_TRY(decode(stream, form, err));
    if (form->skips_decoded)
        VW_TRY(skip_bytes(*stream, form->byte_skip, bytes, err));
    return vw_stream_check_room(*stream, bytes, err);
}

/* Voxels may start like a gzip file by chance, so the name or the length must agree. */
static bool is_gzipped(const char *path, const vw_stream *file, const char *head, int64_t count,
                       int64_t bytes)
{
    return vw_is_gzip(head, count) &&
           (vw_path_ends_with(path, ".gz") || (file->length >= 0 && file->length < bytes));
}

vw_status vw_open_values(const char *path, const vw_data_layout *form, int64_t bytes,
                         vw_stream **stream, vw_error *err)
{
    const char *head;
    int64_t count;
    VW_TRY(vw_stream_open(path, stream, err));
    VW_TRY(vw_stream_peek(*stream, 3, &head, &count, err));
    if (form->encoding == VW_ENCODING_RAW && is_gzipped(path, *stream, head, count, bytes)) {
        VW_TRY(vw_stream_inflate(stream, err));
    } else if (is_text(form) && form->byte_skip == 0) {
        VW_TRY(vw_stream_unpack(stream, &head, &count, err));
        VW_TRY(vw_stream_to_text(stream, &head, &count, err));
    }
    return vw_stream_to_values(stream, form, bytes, err);
}
