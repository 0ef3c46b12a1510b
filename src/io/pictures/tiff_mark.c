#include "io/pictures/tiff_mark.h"

#include <stdio.h>
#include <string.h>

bool vw_tiff_mark_set(TIFF *handle, vw_tiff_mark mark)
{
    char software[48];
    snprintf(software, sizeof software, "voxwarp (%dD %s as %s)", mark.is_volume ? 3 : 2,
             vw_type_name(mark.type), vw_type_name(mark.stored));
    return TIFFSetField(handle, TIFFTAG_SOFTWARE, software);
}

static vw_type type_named(const char *name)
{
    for (vw_type type = VW_UINT8; type <= VW_FLOAT64; type++)
        if (strcmp(name, vw_type_name(type)) == 0)
            return type;
    return 0;
}

vw_tiff_mark vw_tiff_mark_get(TIFF *handle)
{
    char axes, type[16], stored[16];
    const char *software = vw_tiff_text(handle, TIFFTAG_SOFTWARE);
    if (sscanf(software, "voxwarp (%cD %15s as %15[^)]", &axes, type, stored) != 3)
        return (vw_tiff_mark){0};
    return (vw_tiff_mark){axes == '3', type_named(type), type_named(stored)};
}
