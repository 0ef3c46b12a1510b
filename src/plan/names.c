/* The names by which users spell the enumerations, in every front end. */
#include "core/error.h"
#include "plan/plan.h"

#include <voxwarp/io.h>

enum { MOST_NAMES = 8 };

/* clang-format off */
static const struct {
    const char *name, *values[MOST_NAMES];
} enumerations[] = {
    [VW_ENUM_TYPE] = {.name = "type"},
    [VW_ENUM_INTERP] = {.name = "interp"},
    [VW_ENUM_MEMORY] = {"memory", {[VW_MEMORY_HOST] = "host", [VW_MEMORY_CUDA] = "cuda",
        [VW_MEMORY_OPENCL] = "opencl", [VW_MEMORY_SOURCE] = "source"}},
    [VW_ENUM_VALUE_KIND] = {"value_kind", {[VW_VALUES_PLAIN] = "plain",
        [VW_VALUES_LABELS] = "labels", [VW_VALUES_CT] = "ct"}},
    [VW_ENUM_ALIGN] = {"align", {[VW_ALIGN_FACES] = "faces", [VW_ALIGN_CENTERS] = "centers",
        [VW_ALIGN_ORIGIN] = "origin"}},
    [VW_ENUM_BOUNDARY] = {"boundary", {[VW_FILL] = "fill", [VW_CLAMP] = "clamp",
        [VW_MIRROR] = "mirror", [VW_REFLECT] = "reflect", [VW_WRAP] = "wrap",
        [VW_CONSTANT] = "constant", [VW_CROP] = "crop"}},
    [VW_ENUM_DOMAIN] = {"domain", {"auto", [VW_DOMAIN_FACES] = "faces",
        [VW_DOMAIN_CENTERS] = "centers", [VW_DOMAIN_REPEATED] = "repeated"}},
    [VW_ENUM_PRECISION] = {"precision", {[VW_SINGLE] = "single", [VW_DOUBLE] = "double",
        [VW_TEXTURE] = "texture"}},
    [VW_ENUM_ROUNDING] = {"rounding", {[VW_ROUND_NEAREST] = "nearest",
        [VW_ROUND_TRUNCATE] = "truncate", [VW_ROUND_HALF_AWAY] = "half-away"}},
    [VW_ENUM_LABEL_RULE] = {"label_rule", {[VW_HALF_OR_ZERO] = "half-or-zero",
        [VW_TIES_TO_NEAREST] = "nearest", [VW_TIES_TO_SMALLEST] = "smallest"}},
    [VW_ENUM_FILTER_KIND] = {"filter_kind", {[VW_FILTER_GRADIENT] = "gradient",
        [VW_FILTER_MEAN] = "mean", [VW_FILTER_GAUSSIAN] = "gaussian",
        [VW_FILTER_SHRINK] = "shrink"}},
    [VW_ENUM_GRADIENT_STENCIL] = {"gradient_stencil", {[VW_SOBEL] = "sobel",
        [VW_SOBEL121] = "sobel121", [VW_CENTRAL] = "central"}},
    [VW_ENUM_GRADIENT_OUTPUT] = {"gradient_output", {[VW_OUTPUT_VECTOR] = "vector",
        [VW_OUTPUT_MAGNITUDE] = "magnitude", [VW_OUTPUT_BOTH] = "both"}},
    [VW_ENUM_REDUCTION] = {"reduction", {[VW_REDUCE_MEAN] = "mean", [VW_REDUCE_MIN] = "min",
        [VW_REDUCE_MAX] = "max", [VW_REDUCE_MODE] = "mode"}},
    [VW_ENUM_ALPHA] = {"alpha", {[VW_ALPHA_NONE] = "none", [VW_ALPHA_STRAIGHT] = "straight",
        [VW_ALPHA_PREMULTIPLIED] = "premultiplied"}},
    [VW_ENUM_UNIT_STYLE] = {"unit_style", {[VW_UNIT_ASCII] = "ascii", [VW_UNIT_OME] = "ome",
        [VW_UNIT_NGFF] = "ngff"}},
    [VW_ENUM_NIFTI_FORM] = {"nifti_form", {[VW_NIFTI_FORM_AUTO] = "auto",
        [VW_NIFTI_FORM_SFORM] = "sform", [VW_NIFTI_FORM_QFORM] = "qform"}},
    [VW_ENUM_CHANGE] = {"change", {[VW_CHANGE_NONE] = "none", [VW_CHANGE_VALUES] = "values",
        [VW_CHANGE_PLACE] = "place", [VW_CHANGE_MEANING] = "meaning"}},
};
/* clang-format on */

static bool is_enumeration(int value)
{
    return value >= 0 && value < VW_COUNT(enumerations);
}

const char *vw_enum_name(vw_enum enumeration, int value)
{
    if (enumeration == VW_ENUM_ENUM)
        return is_enumeration(value) ? enumerations[value].name : NULL;
    /* Types and interpolators have tables of their own, in which the name is one column. */
    if (enumeration == VW_ENUM_TYPE)
        return vw_type_name((vw_type)value);
    if (enumeration == VW_ENUM_INTERP)
        return vw_interpolator_of(value) ? vw_interpolator_of(value)->name : NULL;
    return is_enumeration((int)enumeration) && value >= 0 && value < MOST_NAMES
               ? enumerations[enumeration].values[value]
               : NULL;
}

const char *vw_value_kind_name(vw_value_kind kind)
{
    return vw_enum_name(VW_ENUM_VALUE_KIND, (int)kind);
}
