#include "io/formats/tiff/handle.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

/* ---- The handle ------------------------------------------------------------------------------ */

static void keep_complaint(vw_tiff *self, const char *format, va_list args)
{
    char complaint[200];
    vsnprintf(complaint, sizeof complaint, format, args);
    const char *words = complaint + strspn(complaint, ": "); /* skips the empty file name */
    if (self->output && errno != ENOMEM && self->first_error.status == VW_OK)
        vw_error_set(&self->first_error, VW_EIO, "cannot write (libtiff: %s)", words);
    vw_keep_complaint(&self->first_error, "libtiff", words);
}

/* Both handlers return 1, which keeps libtiff from calling its global handlers, which print. */
static int on_error(TIFF *handle, void *context, const char *module, const char *format,
                    va_list args)
{
    (void)handle, (void)module;
    keep_complaint(context, format, args);
    ((vw_tiff *)context)->has_guessed = true;
    return 1;
}

/* Most warnings are about odd tags, and are ignored. The codecs below only warn when they invent
 * pixels for damaged data, so their warnings count as errors. */
static int on_warning(TIFF *handle, void *context, const char *module, const char *format,
                      va_list args)
{
    static const char *const lenient[] = {"JPEGLib", "Fax", "PackBits"};
    for (int i = 0; module && i < VW_COUNT(lenient); i++)
        if (strncmp(module, lenient[i], strlen(lenient[i])) == 0)
            return on_error(handle, context, module, format, args);
    return 1;
}

static tmsize_t end_transfer(vw_tiff *self, vw_status status, const vw_error *cause, int64_t count)
{
    if (status != VW_OK) {
        vw_keep_first_error(&self->first_error, status, cause->message);
        return -1;
    }
    self->position += count;
    return count;
}

static tmsize_t take_bytes(thandle_t context, void *bytes, tmsize_t count)
{
    vw_tiff *self = context;
    vw_error cause;
    if (self->output)
        return end_transfer(
            self, vw_atomic_read(self->output->file, self->position, bytes, count, &cause), &cause,
            count);
    self->stream->position = vw_min(self->position, self->end);
    return end_transfer(self, vw_stream_read(self->stream, bytes, count, &cause), &cause, count);
}

static tmsize_t put_bytes(thandle_t context, void *bytes, tmsize_t count)
{
    vw_tiff *self = context;
    vw_error cause;
    if (!self->output)
        return -1;
    self->end = vw_max(self->end, self->position + count);
    return end_transfer(self, vw_output_write(self->output, self->position, bytes, count, &cause),
                        &cause, count);
}

static toff_t seek(thandle_t context, toff_t offset, int whence)
{
    vw_tiff *self = context;
    offset += (toff_t)(whence == SEEK_END ? self->end : whence == SEEK_CUR ? self->position : 0);
    if (offset > INT64_MAX / 2)
        return (toff_t)-1;
    self->position = (int64_t)offset;
    return offset;
}

static toff_t length_of(thandle_t context)
{
    return (toff_t)((vw_tiff *)context)->end;
}

static int close_nothing(thandle_t context)
{
    (void)context;
    return 0;
}

vw_status vw_tiff_open(vw_tiff *tiff, const char *mode, vw_error *err)
{
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return vw_fail_memory(err);
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, tiff);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, tiff);
    tiff->end = tiff->stream ? tiff->stream->length : 0;
    errno = 0;
    tiff->handle = TIFFClientOpenExt("", mode, tiff, take_bytes, put_bytes, seek, close_nothing,
                                     length_of, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    return vw_tiff_check(tiff, tiff->handle != NULL, err);
}

void vw_tiff_close(vw_tiff *tiff)
{
    if (!tiff->handle)
        return;
    TIFFSetMode(tiff->handle, O_RDONLY);
    TIFFClose(tiff->handle);
}

vw_status vw_tiff_check(vw_tiff *tiff, bool succeeded, vw_error *err)
{
    /* libtiff skips a tag that it cannot read. That is fine for a damaged tag, but not after a
     * failed read or allocation. */
    const bool is_excused =
        tiff->first_error.status == VW_OK || tiff->first_error.status == VW_EFORMAT;
    tiff->has_guessed = false;
    errno = 0;
    if (!succeeded || !is_excused)
        return vw_fail_with_first_error(&tiff->first_error, err);
    tiff->first_error.status = VW_OK;
    return VW_OK;
}

uint16_t vw_tiff_short(TIFF *handle, uint32_t tag, uint16_t otherwise)
{
    uint16_t value;
    return TIFFGetField(handle, tag, &value) ? value : otherwise;
}

const char *vw_tiff_text(TIFF *handle, uint32_t tag)
{
    const char *text;
    return TIFFGetField(handle, tag, &text) && text ? text : "";
}

int64_t vw_tiff_private_tag(TIFF *handle, uint32_t tag, int size, const void **values)
{
    const TIFFField *field = TIFFFindField(handle, tag, TIFF_ANY);
    uint32_t count;
    const bool is_there = field && TIFFFieldIsAnonymous(field) &&
                          TIFFFieldSetGetSize(field) == size &&
                          TIFFGetField(handle, tag, &count, values) && *values;
    return is_there ? count : 0;
}

uint16_t vw_tiff_sample_format(vw_type type)
{
    switch (type) {
    case VW_UINT8:
    case VW_UINT16:
    case VW_UINT32:
    case VW_UINT64: return SAMPLEFORMAT_UINT;
    case VW_INT8:
    case VW_INT16:
    case VW_INT32:
    case VW_INT64: return SAMPLEFORMAT_INT;
    default: return SAMPLEFORMAT_IEEEFP;
    }
}

/* ---- The Software tag ------------------------------------------------------------------------ */

bool vw_software_tag_set(TIFF *handle, vw_software_tag software)
{
    char text[48];
    snprintf(text, sizeof text, "voxwarp (%dD %s as %s)", software.is_volume ? 3 : 2,
             vw_type_name(software.type), vw_type_name(software.stored));
    return TIFFSetField(handle, TIFFTAG_SOFTWARE, text);
}

static vw_type type_named(const char *name)
{
    for (vw_type type = VW_UINT8; type <= VW_FLOAT64; type++)
        if (strcmp(name, vw_type_name(type)) == 0)
            return type;
    return 0;
}

vw_software_tag vw_software_tag_get(TIFF *handle)
{
    char axes, type[16], stored[16];
    const char *software = vw_tiff_text(handle, TIFFTAG_SOFTWARE);
    if (sscanf(software, "voxwarp (%cD %15s as %15[^)]", &axes, type, stored) != 3)
        return (vw_software_tag){0};
    return (vw_software_tag){axes == '3', type_named(type), type_named(stored)};
}
