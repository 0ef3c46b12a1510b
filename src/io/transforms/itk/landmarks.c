/* ITK's kernel transforms, which are splines through pairs of landmarks. */
#include "io/transforms/itk/itk.h"

#include <inttypes.h>
#include <stdlib.h>
#include <voxwarp/fields.h>

/* The files hold neither a stiffness nor Poisson's ratio, so ITK reads them as 0 and 0.25. */
static const struct {
    const char *name;
    vw_spline_kernel kernel;
    double alpha;
} classes[] = {
    {"ThinPlateSplineKernelTransform", VW_THIN_PLATE, 0},
    {"ThinPlateR2LogRSplineKernelTransform", VW_THIN_PLATE_R2LOGR, 0},
    {"VolumeSplineKernelTransform", VW_VOLUME_SPLINE, 0},
    {"ElasticBodySplineKernelTransform", VW_ELASTIC_BODY, 12 * (1 - 0.25) - 1},
    {"ElasticBodyReciprocalSplineKernelTransform", VW_ELASTIC_BODY_RECIPROCAL, 8 * (1 - 0.25) - 1},
};

static int class_of(const vw_entry *entry)
{
    for (int i = 0; i < VW_COUNT(classes); i++)
        if (vw_entry_is(entry, classes[i].name))
            return i;
    return -1;
}

bool vw_entry_has_landmarks(const vw_entry *entry)
{
    return class_of(entry) >= 0;
}

static vw_status check_counts(const vw_entry *entry, vw_error *err)
{
    const int64_t numbers = entry->parameters.count;
    if (numbers == 0 || numbers % entry->ndim != 0 || numbers / entry->ndim > VW_MAX_LANDMARKS)
        return vw_fail(err, VW_EFORMAT,
                       "the %s has %" PRId64 " Parameters, but needs %d for each of up to %d "
                       "landmarks",
                       entry->class_name, numbers, entry->ndim, VW_MAX_LANDMARKS);
    return entry->fixed.count == numbers ? VW_OK
                                         : vw_entry_fail_count(entry, &entry->fixed, numbers, err);
}

/* The parameters are the sources, and the fixed parameters their targets. */
vw_status vw_entry_append_landmarks(const vw_entry *entry, vw_transform *transform, vw_error *err)
{
    VW_TRY(check_counts(entry, err));
    VW_TRY(vw_entry_check_finite(entry, err));
    const int64_t numbers = entry->parameters.count;
    double *sources = malloc(2 * (size_t)numbers * sizeof *sources);
    if (!sources)
        return vw_fail_memory(err);
    double *targets = sources + numbers;
    for (int64_t i = 0; i < numbers; i++) {
        sources[i] = vw_number(&entry->parameters, i);
        targets[i] = vw_number(&entry->fixed, i);
    }
    const int row = class_of(entry);
    const vw_landmark_options options = {sizeof options, .kernel = classes[row].kernel,
                                         .alpha = classes[row].alpha};
    const vw_status status = vw_transform_append_landmarks(transform, sources, targets,
                                                           numbers / entry->ndim, &options, err);
    free(sources);
    return status;
}
