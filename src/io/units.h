/* The names of units of length and time. */
#ifndef VW_IO_UNITS_H
#define VW_IO_UNITS_H

/* The size of a named unit, or 0 if it is unknown. */
double vw_unit_in_mm(const char *name);
double vw_unit_in_seconds(const char *name);

/* "mm", "um", ..., or NULL for a length without a name. */
const char *vw_unit_name(double unit_mm);

#endif
