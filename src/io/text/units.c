/* The one table of units: all that OME, OME-NGFF and NRRD files name, and what people type. */
#include "io/text/text.h"

#include <voxwarp/io.h>

#include <math.h>
#include <string.h>

typedef struct unit {
    double size; /* in millimetres or seconds */
    const char *symbol;
    const char *ngff_name; /* NULL if OME-NGFF lacks the unit */
    const char *spellings; /* any others, as vw_name_is takes them */
} unit;

/* The prefixes for which both OME and OME-NGFF have a metre and a second. */
#define PREFIXED(row)                                                                            \
    row(1e24, 1e27, "Y", "yotta"), row(1e21, 1e24, "Z", "zetta"), row(1e18, 1e21, "E", "exa"),   \
        row(1e15, 1e18, "P", "peta"), row(1e12, 1e15, "T", "tera"), row(1e9, 1e12, "G", "giga"), \
        row(1e6, 1e9, "M", "mega"), row(1e3, 1e6, "k", "kilo"), row(1e2, 1e5, "h", "hecto"),     \
        row(1, 1e3, "", ""), row(1e-1, 1e2, "d", "deci"), row(1e-2, 1e1, "c", "centi"),          \
        row(1e-3, 1, "m", "milli"), row(1e-6, 1e-3, "u", "micro"), row(1e-9, 1e-6, "n", "nano"), \
        row(1e-12, 1e-9, "p", "pico"), row(1e-15, 1e-12, "f", "femto"),                          \
        row(1e-18, 1e-15, "a", "atto"), row(1e-21, 1e-18, "z", "zepto"),                         \
        row(1e-24, 1e-21, "y", "yocto")
#define METRE(metres, mm, letter, prefix)                                                \
    {                                                                                    \
        mm, letter "m", prefix "meter", prefix "meters|" prefix "metre|" prefix "metres" \
    }
#define SECOND(seconds, ms, letter, prefix)                                  \
    {                                                                        \
        seconds, letter "s", prefix "second", prefix "seconds|" prefix "sec" \
    }

/* Of two rows of one size, the first gives the name. */
static const unit lengths[] = {
    PREFIXED(METRE),
    {1e4, "dam", NULL, "decameter|decameters|decametre|decametres|dekameter"},
    {1e-3, "\u00b5m", NULL, "\u03bcm|micron|microns|\u00b5|\u03bc"},
    {1e-7, "angstrom", "angstrom", "\u00c5|\u212b|angstroms|\u00e5ngstr\u00f6m|\u00c5ngstr\u00f6m"},
    {0.0254, "thou", NULL, ""},
    {25.4 / 72, "pt", NULL, ""},
    {25.4 / 12, "li", NULL, ""},
    {25.4, "inch", "inch", "in|inches"},
    {304.8, "ft", "foot", "feet"},
    {914.4, "yd", "yard", "yards"},
    {1609344, "mi", "mile", "miles"},
    {1.495978707e14, "ua", NULL, "astronomical unit"},
    {9.4607304725808e18, "ly", NULL, "light year|light years"},
    {3.0856775814913673e19, "pc", "parsec", "parsecs"},
};

static const unit times[] = {
    PREFIXED(SECOND),
    {10, "das", NULL, "decasecond|decaseconds"},
    {1e-9, "nsec", NULL, ""},
    {1e-6, "\u00b5s", NULL, "\u03bcs|usec|\u00b5sec|\u03bcsec"},
    {1e-3, "msec", NULL, ""},
    {60, "min", "minute", "minutes|mins"},
    {3600, "h", "hour", "hours|hr|hrs"},
    {86400, "d", "day", "days"},
};

/* Letter case tells "Mm" from "mm". Elsewhere it does not count, so "MM" is a millimetre. */
static double size_of_unit(const unit *units, int count, const char *name)
{
    if (!name || vw_name_is(name, ""))
        return 0;
    for (int i = 0; i < count; i++)
        if (strcmp(name, units[i].symbol) == 0)
            return units[i].size;
    for (const unit *each = units; each < units + count; each++) {
        const bool is_lower_case = *each->symbol == vw_lower_case(*each->symbol);
        if ((is_lower_case && vw_name_is(name, each->symbol)) ||
            vw_name_is(name, each->spellings) ||
            (each->ngff_name && vw_name_is(name, each->ngff_name)))
            return each->size;
    }
    return 0;
}

double vw_unit_in_mm(const char *name)
{
    return size_of_unit(lengths, VW_COUNT(lengths), name);
}

double vw_unit_in_seconds(const char *name)
{
    return size_of_unit(times, VW_COUNT(times), name);
}

static const char *ome_symbol(const char *symbol)
{
    static const char *const other[][2] = {
        {"um", "\u00b5m"}, {"angstrom", "\u00c5"}, {"inch", "in"}};
    for (int i = 0; i < VW_COUNT(other); i++)
        if (strcmp(symbol, other[i][0]) == 0)
            return other[i][1];
    return symbol;
}

const char *vw_unit_name(double unit_mm, vw_unit_style style)
{
    for (const unit *each = lengths; each < lengths + VW_COUNT(lengths); each++)
        if (fabs(unit_mm / each->size - 1) < 1e-12)
            return style == VW_UNIT_NGFF  ? each->ngff_name
                   : style == VW_UNIT_OME ? ome_symbol(each->symbol)
                                          : each->symbol;
    return NULL;
}
