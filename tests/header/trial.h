/* A random image, points in and around it, and the values that the library finds there. */
#ifndef VW_TESTS_HEADER_TRIAL_H
#define VW_TESTS_HEADER_TRIAL_H

#include "../engine/support.h"

#include <voxwarp/sample.h>

#include "forms.h"

enum { POINTS = 160 };

typedef struct trial {
    int form, ndim, interp, seed;
    int channels;
    int64_t count, bytes; /* of voxels */
    vw_voxels voxels;     /* packed, and with nothing around them for a stray read to find */
    vw_mask mask;
    float points[POINTS][3];
    double expected[POINTS][4];
    double tolerance;
} trial;

/* Seeds 0 to 5 give all axes one boundary each. Later ones mix them. */
trial *trial_make(int form, int ndim, int interp, int seed);
void trial_free(trial *t);

/* Fails the test unless `found` holds the expected value for every point. */
void trial_check(const trial *t, const vw_rgba *found);

#endif
