#include "io/pictures/tiff_mark.h"

#include "core/system.h"

#include <stdio.h>
#include <string.h>

static vw_short_text text_of(vw_tiff_mark mark)
{
    vw_short_text software;
    snprintf(software.text, sizeof software.text, "voxwarp (%dD %s)", mark.is_volume ? 3 : 2,
             vw_type_name(mark.type));
    return software;
}

bool vw_tiff_mark_set(TIFF *handle, vw_tiff_mark mark)
{
    return TIFFSetField(handle, TIFFTAG_SOFTWARE, text_of(mark).text);
}

vw_tiff_mark vw_tiff_mark_get(TIFF *handle)
{
    const char *software = vw_tiff_text(handle, TIFFTAG_SOFTWARE);
    vw_tiff_mark mark = {.is_volume = strstr(software, "3D") != NULL};
    for (mark.type = VW_UINT8; mark.type <= VW_FLOAT64; mark.type++)
        if (strcmp(software, text_of(mark).text) == 0)
            return mark;
    return (vw_tiff_mark){0};
}
