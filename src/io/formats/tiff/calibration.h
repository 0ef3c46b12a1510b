/* ImageJ's calibration: a function from the stored integers to the values that they stand for. */
#ifndef VW_IO_FORMATS_TIFF_CALIBRATION_H
#define VW_IO_FORMATS_TIFF_CALIBRATION_H

#include "io/text/text.h"

typedef struct vw_calibration {
    bool is_stated;
    int64_t function; /* ImageJ's number for the function */
    double coefficients[5];
    bool clips_at_zero;
} vw_calibration;

/* Sets `is_stated`, from the other members. Fails if ImageJ has no such function. */
vw_status vw_calibration_validate(vw_calibration *calibration, bool has_coefficients,
                                  vw_error *err);

/* The type of the values that stored ones stand for, or 0 if the calibration leaves them alone. */
vw_type vw_calibration_type(const vw_calibration *calibration, vw_type stored);

/* Calibrates a stored value of `type`. `is_white_zero` comes from the picture's tags. */
double vw_calibration_value(const vw_calibration *calibration, vw_type type, double stored,
                            bool is_white_zero);

/* Whether the function is a straight line throughout. */
bool vw_calibration_is_linear(const vw_calibration *calibration);

#endif
