#include "io/formats/tiff/calibration.h"

#include <inttypes.h>
#include <math.h>

/* The values are ImageJ's numbers for the functions. */
typedef enum function {
    LINE,
    QUADRATIC,
    CUBIC,
    QUARTIC,
    EXPONENTIAL,
    POWER,
    LOGARITHM,
    RODBARD,
    GAMMA_VARIATE,
    SHIFTED_LOGARITHM,
    INVERSE_RODBARD,
    EXPONENTIAL_WITH_OFFSET,
    GAUSSIAN,
    EXPONENTIAL_RECOVERY,
    NONE = 20,
    OPTICAL_DENSITY,
    CUSTOM /* a table, which ImageJ does not save */
} function;

/* ImageJ holds signed 16-bit values as unsigned ones that are this much greater. */
enum { SIGNED_OFFSET = 32768 };

vw_status vw_calibration_validate(vw_calibration *calibration, bool has_coefficients, vw_error *err)
{
    const int64_t number = calibration->function;
    if (number > CUSTOM || (number > EXPONENTIAL_RECOVERY && number < NONE))
        return vw_fail(err, VW_EFORMAT,
                       "voxwarp does not know ImageJ's calibration function %" PRId64
                       "; save the image from ImageJ as 32-bit",
                       number);
    calibration->is_stated = number == OPTICAL_DENSITY || (number < NONE && has_coefficients);
    return VW_OK;
}

bool vw_calibration_is_linear(const vw_calibration *calibration)
{
    return calibration->function == LINE && !calibration->clips_at_zero;
}

vw_type vw_calibration_type(const vw_calibration *calibration, vw_type stored)
{
    const bool takes_16_bits = calibration->function != OPTICAL_DENSITY;
    if (!calibration->is_stated ||
        !(stored == VW_UINT8 || (takes_16_bits && (stored == VW_UINT16 || stored == VW_INT16))))
        return 0;
    if (!vw_calibration_is_linear(calibration) || calibration->coefficients[1] != 1)
        return VW_FLOAT32;
    const double shift = vw_calibration_value(calibration, stored, 0, false);
    return shift == 0 ? 0 : stored == VW_UINT16 && shift == -SIGNED_OFFSET ? VW_INT16 : VW_FLOAT32;
}

static double evaluate(function kind, const double *coefficients, double x)
{
    const double a = coefficients[0], b = coefficients[1], c = coefficients[2], d = coefficients[3];
    switch (kind) {
    case LINE: return a + x * b;
    case QUADRATIC: return a + x * (b + x * c);
    case CUBIC: return a + x * (b + x * (c + x * d));
    case QUARTIC: return a + x * (b + x * (c + x * (d + x * coefficients[4])));
    case EXPONENTIAL: return a * exp(b * x);
    case POWER: return a * pow(x, b);
    case LOGARITHM: return x == 0 ? -1000 * a : a * log(b * x);
    case RODBARD: return d + (a - d) / (1 + pow(x / c, b));
    case GAMMA_VARIATE:
        return x <= a ? 0 : b > 0 && c > 0 && d > 0 ? b * pow(x - a, c) * exp((a - x) / d) : NAN;
    case SHIFTED_LOGARITHM: return x > c ? a + b * log(x - c) : NAN;
    case INVERSE_RODBARD: return x < a || x >= d ? 0 : c * pow((x - a) / (d - x), 1 / b);
    case EXPONENTIAL_WITH_OFFSET: return a * exp(-b * x) + c;
    case GAUSSIAN: return a + (b - a) * exp(-(x - c) * (x - c) / (2 * d * d));
    case EXPONENTIAL_RECOVERY: return a * (1 - exp(-b * x)) + c;
    case OPTICAL_DENSITY: return log10(UINT8_MAX / fmax(x, 0.5));
    case NONE:
    case CUSTOM: break;
    }
    return x;
}

double vw_calibration_value(const vw_calibration *calibration, vw_type type, double stored,
                            bool is_white_zero)
{
    if (type == VW_INT16)
        stored += SIGNED_OFFSET;
    if (calibration->function == OPTICAL_DENSITY && is_white_zero)
        stored = UINT8_MAX - stored;
    const double value =
        evaluate((function)calibration->function, calibration->coefficients, stored);
    return calibration->clips_at_zero && value < 0 ? 0 : value;
}
