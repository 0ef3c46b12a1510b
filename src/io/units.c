#include "io/units.h"

#include "io/text.h"

#include <math.h>

typedef struct unit {
    double size;
    const char *symbol, *spellings;
} unit;

static const unit lengths[] = {
    {1e6, "km", "kilometer|kilometers|kilometre|kilometres"},
    {1e3, "m", "meter|meters|metre|metres"},
    {25.4, "inch", "in|inches"},
    {10, "cm", "centimeter|centimeters|centimetre|centimetres"},
    {1, "mm", "millimeter|millimeters|millimetre|millimetres"},
    {1e-3, "um", "\u00b5m|\u03bcm|micron|microns|micrometer|micrometers|micrometre|micrometres"},
    {1e-6, "nm", "nanometer|nanometers|nanometre|nanometres"},
    {1e-7, "angstrom", "\u00c5|angstroms"},
    {1e-9, "pm", "picometer|picometers|picometre|picometres"},
};

static const unit times[] = {
    {86400, "d", "day|days"},
    {3600, "h", "hour|hours"},
    {60, "min", "minute|minutes"},
    {1, "s", "sec|second|seconds"},
    {1e-3, "ms", "msec|millisecond|milliseconds"},
    {1e-6, "us", "\u00b5s|\u03bcs|usec|microsecond|microseconds"},
    {1e-9, "ns", "nsec|nanosecond|nanoseconds"},
};

static double size_of_unit(const unit *units, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (vw_name_is(name, units[i].symbol) || vw_name_is(name, units[i].spellings))
            return units[i].size;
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

const char *vw_unit_name(double unit_mm)
{
    for (int i = 0; i < VW_COUNT(lengths); i++)
        if (fabs(unit_mm / lengths[i].size - 1) < 1e-12)
            return lengths[i].symbol;
    return NULL;
}
