#include "io/diffusion/keys.h"
#include "io/diffusion/axes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_VOLUMES = 10000 }; /* the keys number them in four digits */

typedef struct gradient {
    double vector[3];
    int64_t covers; /* how many volumes it is for, or 0 if it has not been found */
} gradient;

int64_t vw_volume_of_key(const char *name, const char *start)
{
    if (strncmp(name, start, strlen(start)) != 0)
        return -1;
    const char *cursor = name + strlen(start);
    int64_t volume;
    return vw_scan_integer(&cursor, &volume) && !*cursor ? volume : -1;
}

/* Returns false unless every volume gets one. */
static bool list_gradients(const vw_text *fields, int64_t volumes, gradient *gradients)
{
    for (vw_pair key = {0}; vw_pairs_next(fields, &key);) {
        const int64_t volume = vw_volume_of_key(key.name, VW_GRADIENT_KEY);
        if (volume >= volumes ||
            (volume >= 0 && !vw_parse_numbers(key.value, 3, gradients[volume].vector)))
            return false;
        if (volume >= 0)
            gradients[volume].covers = 1;
    }
    for (vw_pair key = {0}; vw_pairs_next(fields, &key);) {
        const int64_t volume = vw_volume_of_key(key.name, VW_REPEATS_KEY);
        const char *cursor = key.value;
        if (volume >= 0 &&
            (volume >= volumes || !gradients[volume].covers ||
             !vw_scan_integer(&cursor, &gradients[volume].covers) || gradients[volume].covers < 1))
            return false;
    }
    for (int64_t i = 1; i < volumes; i++) {
        if (gradients[i].covers)
            continue;
        if (gradients[i - 1].covers < 2)
            return false;
        gradients[i] = gradients[i - 1];
        gradients[i].covers--;
    }
    return gradients[0].covers > 0;
}

/* The stated b-value is that of the longest gradient, and the others' go by their squares. */
static void tabulate(const gradient *gradients, int64_t volumes, double b_value,
                     const vw_affine *frame, vw_bvec *bvec)
{
    double longest = 0;
    for (int64_t i = 0; i < volumes; i++)
        longest = fmax(longest, vw_length_of(gradients[i].vector));
    for (int64_t i = 0; i < volumes; i++) {
        const double share = longest > 0 ? vw_length_of(gradients[i].vector) / longest : 0;
        vw_text_append(&bvec->b_values, &(double){b_value * share * share}, sizeof(double));
        double direction[3];
        vw_affine_apply(frame, gradients[i].vector, direction);
        const double length = vw_length_of(direction);
        for (int a = 0; length > 0 && a < 3; a++)
            direction[a] /= length;
        vw_text_append(&bvec->directions, direction, sizeof direction);
    }
}

static bool describes_gradients(const char *name)
{
    return vw_name_is(name, "modality|nrrd_kind|" VW_FRAME_KEY "|" VW_B_VALUE_KEY) ||
           vw_volume_of_key(name, VW_GRADIENT_KEY) >= 0 ||
           vw_volume_of_key(name, VW_REPEATS_KEY) >= 0;
}

vw_status vw_keys_to_bvec(vw_text *fields, int64_t volumes, vw_bvec *bvec, vw_error *err)
{
    const char *stated = vw_pairs_find(fields, VW_B_VALUE_KEY);
    double b_value;
    vw_affine frame;
    if (!stated || !vw_parse_numbers(stated, 1, &b_value) || volumes > MOST_VOLUMES ||
        !vw_axes_parse(vw_pairs_find(fields, VW_FRAME_KEY), 3, &frame))
        return VW_OK;
    gradient *gradients = calloc((size_t)volumes, sizeof *gradients);
    if (!gradients)
        return vw_fail_memory(err);
    if (list_gradients(fields, volumes, gradients)) {
        tabulate(gradients, volumes, b_value, &frame, bvec);
        vw_pairs_remove(fields, describes_gradients);
    }
    free(gradients);
    return bvec->directions.out_of_memory || bvec->b_values.out_of_memory ? vw_fail_memory(err)
                                                                          : VW_OK;
}
