#include "io/nodata.h"

#include "math/holds.h"

bool vw_metadata_nodata(const vw_metadata *metadata, double *nodata)
{
    const char *text = vw_metadata_key(metadata, VW_NODATA_KEY);
    double number;
    if (!text || !vw_scan_number(&text, &number) || *vw_skip_spaces(text))
        return false;
    if (nodata)
        *nodata = number;
    return true;
}

static double as_stored(double value, vw_type type)
{
    return vw_is_integer(type) ? value : vw_decode(vw_encode(value, type, 0, 0), type);
}

void vw_nodata_add(vw_text *pairs, double nodata, vw_type type)
{
    if (!vw_type_holds(type, nodata))
        return;
    vw_text value = {0};
    if (isnan(nodata))
        vw_text_print(&value, "nan");
    else
        vw_text_number(&value, "", as_stored(nodata, type));
    vw_pairs_add_built(pairs, VW_NODATA_KEY, &value);
}

void vw_nodata_settle(vw_metadata *metadata, vw_type type)
{
    double nodata;
    if (!vw_metadata_nodata(metadata, &nodata))
        return;
    if (!vw_type_holds(type, nodata))
        vw_pairs_add(&metadata->notes, VW_NODATA_KEY, "");
    else if (as_stored(nodata, type) != nodata)
        vw_nodata_add(&metadata->notes, nodata, type);
}
