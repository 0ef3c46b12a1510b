/* A dialect keeps axes, spacing or a scale of the values where only tifffile looks for them. */
#include "io/formats/tiff/dialect.h"

#include "io/fs/path.h"

#include <math.h>
#include <string.h>

typedef struct dialect_match {
    const char *dialect; /* what the file is, or NULL if the library reads it */
    const char *unread;  /* as in vw_reading */
} dialect_match;

enum { LSM_TAG = 34412, MICRO_MANAGER_TAG = 51123, MD_GEL_TAG = 33445, AGILENT_TAG = 37701 };

static const char ndpi[] = "a Hamamatsu NDPI slide", own_tags[] = "an instrument's own tags";

/* A file matches a row if it has the tag and, where the row has a text, the tag starts with that.
 */
static const struct {
    uint32_t tag;
    const char *text, *dialect;
} signatures[] = {
    {33628, NULL, "a MetaMorph STK file"},
    {33629, NULL, "a MetaMorph STK file"},
    {34362, NULL, "a FluoView TIFF"},
    {43314, NULL, "an NIH Image TIFF"},
    {33560, NULL, "an Olympus SIS TIFF"},
    {33471, NULL, "an Olympus SIS TIFF"},
    {34680, NULL, "an FEI TIFF"},
    {34682, NULL, "an FEI TIFF"},
    {34118, NULL, "a Zeiss SEM TIFF"},
    {37706, NULL, "a TVIPS TIFF"},
    {65420, NULL, ndpi},
    {65000, "<Argos", "an Argos AVS slide"},
    {65001, "<metadata>", "an EER movie"},
    {TIFFTAG_SOFTWARE, "MetaSeries", "a MetaSeries TIFF"},
    {TIFFTAG_SOFTWARE, "SI.", "a ScanImage TIFF"},
    {TIFFTAG_SOFTWARE, "PerkinElmer-QPI", "a PerkinElmer QPI slide"},
    {TIFFTAG_SOFTWARE, "Philips DP", "a Philips slide"},
    {TIFFTAG_SOFTWARE, "IndicaLabsImageWriter", "an Indica Labs slide"},
    {TIFFTAG_SOFTWARE, "ScanOutputManager", "a Ventana BIF slide"},
    {TIFFTAG_SOFTWARE, "ISS Vista", "an ISS Vista TIFF"},
    {TIFFTAG_SOFTWARE, "TVX TIFF", "a Pilatus TIFF"},
    {TIFFTAG_IMAGEDESCRIPTION, "Aperio ", "an Aperio SVS slide"},
    {TIFFTAG_IMAGEDESCRIPTION, "state.", "a ScanImage TIFF"},
};

/* libtiff lists each tag that it does not know, even if it then fails to read the page. */
static bool has_private_tag(TIFF *handle, uint32_t tag)
{
    return TIFFFindField(handle, tag, TIFF_ANY) != NULL;
}

static bool tag_starts_with(TIFF *handle, uint32_t tag, const char *start)
{
    if (tag == TIFFTAG_SOFTWARE || tag == TIFFTAG_IMAGEDESCRIPTION)
        return strncmp(vw_tiff_text(handle, tag), start, strlen(start)) == 0;
    const void *bytes;
    return vw_tiff_private_tag(handle, tag, 1, &bytes) >= (int64_t)strlen(start) &&
           memcmp(bytes, start, strlen(start)) == 0;
}

static bool is_ventana(TIFF *handle, const char *description)
{
    uint32_t length;
    const void *packet;
    return TIFFGetField(handle, TIFFTAG_XMLPACKET, &length, &packet) &&
           (strstr(vw_tiff_text(handle, TIFFTAG_SOFTWARE), "Ventana") ||
            vw_name_is(description, "Label Image|Probability Image"));
}

static const char *vendor_of(TIFF *handle, const char *description)
{
    for (int i = 0; i < VW_COUNT(signatures); i++)
        if (signatures[i].text ? tag_starts_with(handle, signatures[i].tag, signatures[i].text)
                               : has_private_tag(handle, signatures[i].tag))
            return signatures[i].dialect;
    return strstr(description, "scanimage.SI") ? "a ScanImage TIFF"
           : strstr(description, "</scn>")     ? "a Leica SCN slide"
           : is_ventana(handle, description)   ? "a Ventana BIF slide"
                                               : NULL;
}

/* MD Gel's tags may be on the second page. Agilent uses the same tag numbers for something else. */
static bool is_md_gel(TIFF *handle)
{
    if (!has_private_tag(handle, MD_GEL_TAG) && !TIFFLastDirectory(handle))
        TIFFReadDirectory(handle);
    return has_private_tag(handle, MD_GEL_TAG) && !has_private_tag(handle, AGILENT_TAG);
}

/* Micro-Manager puts a number of its own after the header, in the file's byte order. */
static vw_status find_micro_manager(vw_tiff *tiff, const char **dialect, vw_error *err)
{
    enum { STACK = 54773648, ND_TIFF = 483729 };
    uint32_t number;
    if (!has_private_tag(tiff->handle, MICRO_MANAGER_TAG))
        return VW_OK;
    tiff->stream->position = 8;
    VW_TRY(vw_stream_read(tiff->stream, &number, sizeof number, err));
    if (TIFFIsByteSwapped(tiff->handle))
        TIFFSwabLong(&number);
    if (number == STACK || number == ND_TIFF)
        *dialect = number == STACK ? "a Micro-Manager stack" : "a Micro-Manager NDTiff file";
    return VW_OK;
}

vw_pages vw_tiff_describe_page(TIFF *handle)
{
    vw_pages pages = {.samples = vw_max(vw_tiff_short(handle, TIFFTAG_SAMPLESPERPIXEL, 1), 1),
                      .is_planar =
                          vw_tiff_short(handle, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE,
                      .pixel = {1, 1}};
    uint32_t width = 1, height = 1;
    TIFFGetField(handle, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(handle, TIFFTAG_IMAGELENGTH, &height);
    pages.size[VW_X] = width;
    pages.size[VW_Y] = height;
    float across, down;
    if (TIFFGetField(handle, TIFFTAG_XRESOLUTION, &across) &&
        TIFFGetField(handle, TIFFTAG_YRESOLUTION, &down) && isnormal(across) && isnormal(down)) {
        const uint16_t unit = vw_tiff_short(handle, TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
        pages.pixel[VW_X] = 1 / fabs((double)across);
        pages.pixel[VW_Y] = 1 / fabs((double)down);
        pages.unit_mm = unit == RESUNIT_INCH ? 25.4 : unit == RESUNIT_CENTIMETER ? 10 : 0;
    }
    return pages;
}

/* Pictures that tifffile has appended one by one are slices, but stacks are separate images. */
static bool has_further_image(TIFF *handle, int64_t described_pages)
{
    uint32_t kind = 0;
    if (described_pages < 2 || described_pages > VW_MOST_PAGES ||
        !TIFFSetDirectory(handle, (tdir_t)described_pages))
        return false;
    TIFFGetField(handle, TIFFTAG_SUBFILETYPE, &kind);
    return !(kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK));
}

/* Names a feature of a generic TIFF that libtiff lacks, or gives NULL. It may change the page. */
static const char *unsupported_feature(vw_tiff *tiff, const vw_stack *stack)
{
    TIFF *handle = tiff->handle;
    const uint16_t codec = vw_tiff_short(handle, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    uint32_t depth = 1;
    TIFFGetField(handle, TIFFTAG_IMAGEDEPTH, &depth);
    if (depth > 1)
        return "a TIFF whose pages have a depth";
    if (!TIFFIsCODECConfigured(codec) && strcmp(stack->format_name, "OME-TIFF") == 0)
        return "an OME-TIFF in a compression that libtiff lacks, such as JPEG 2000";
    if (stack->is_measured)
        return NULL;
    if (strstr(tiff->first_error.message, "\"ResolutionUnit\"")) /* libtiff has rejected the tag */
        return "a TIFF whose resolution is in millimetres or micrometres";
    return is_md_gel(handle) ? "an MD Gel file" : NULL;
}

/* ImageJ's and OME's descriptions outrank the tags that a program has copied along. */
static vw_status detect_on_page(vw_tiff *tiff, bool is_whole, dialect_match *found, vw_error *err)
{
    TIFF *handle = tiff->handle;
    const char *text = vw_tiff_text(handle, TIFFTAG_IMAGEDESCRIPTION);
    if (has_private_tag(handle, LSM_TAG))
        found->dialect = "a Zeiss LSM file";
    VW_TRY(find_micro_manager(tiff, &found->dialect, err));
    if (!found->dialect && !vw_is_imagej(text) && !vw_is_ome(text))
        found->dialect = vendor_of(handle, text);
    if (found->dialect)
        found->unread = own_tags;
    if (found->dialect || !is_whole)
        return VW_OK;
    const void *version;
    if (TIFFGetField(handle, TIFFTAG_DNGVERSION, &version))
        return vw_fail(err, VW_EFORMAT, "this is a camera's raw DNG file; develop it into a TIFF");

    const vw_pages pages = vw_tiff_describe_page(handle);
    vw_stack stack;
    const vw_status status = vw_stack_of_description(text, &pages, &(vw_listener){0}, &stack, err);
    found->dialect = stack.dialect ? stack.dialect : unsupported_feature(tiff, &stack);
    found->unread = stack.unread;
    if (has_further_image(handle, stack.described_pages))
        *found = (dialect_match){"a TIFF of several images", "several images"};
    vw_stack_release(&stack);
    return status == VW_ENOMEM ? status : VW_OK; /* the reader reports any damage */
}

static vw_status detect(vw_stream *stream, const char *path, dialect_match *found, vw_error *err)
{
    *found = (dialect_match){0};
    vw_tiff tiff = {.stream = stream};
    vw_status status = vw_tiff_open(&tiff, "rmhO", err);
    if (status == VW_OK) {
        const bool is_whole = TIFFReadDirectory(tiff.handle);
        status = detect_on_page(&tiff, is_whole, found, err);
        if (!is_whole &&
            vw_path_ends_with(path, ".ndpi")) /* NDPI's 64-bit offsets confuse libtiff */
            *found = (dialect_match){ndpi, own_tags};
    }
    if (status == VW_OK)
        status = vw_tiff_check(&tiff, true, err);
    vw_tiff_close(&tiff);
    return status;
}

vw_status vw_tiff_refuse_dialect(vw_reading *reading, vw_error *err)
{
    dialect_match found;
    VW_TRY(detect(reading->stream, reading->path, &found, err));
    reading->unread = found.unread;
    return found.dialect ? vw_ask_for_package(found.dialect, "reads", "tiff", err) : VW_OK;
}

bool vw_is_tiff_dialect(const char *path, const char *head, int64_t count)
{
    if (!vw_is_tiff(head, count))
        return vw_is_ome(vw_head_as_text(head, count).text);
    vw_stream *stream = NULL;
    dialect_match found = {0};
    if (vw_stream_open(path, &stream, NULL) == VW_OK)
        detect(stream, path, &found, NULL);
    vw_stream_close(stream);
    return found.dialect != NULL;
}
