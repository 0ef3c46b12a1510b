/* check_kernel NAME DEVICE: holds one kernel to the reference, on jobs of vw_check that run it. */
#include "families.h"

#include <string.h>

enum { JOBS = 30, MOST_FAMILIES = 20000 };

static const struct {
    const char *name;
    vw_stage_kind kind;
} kernels[] = {
    {"argmax", VW_STAGE_ARGMAX},
    {"compose", VW_STAGE_COMPOSE},
    {"convolve", VW_STAGE_CONVOLVE},
    {"derivatives", VW_STAGE_DERIVATIVES},
    {"evaluate", VW_STAGE_EVALUATE},
    {"extrapolate", VW_STAGE_EXTRAPOLATE},
    {"gather", VW_STAGE_GATHER},
    {"gaussian_fused", VW_STAGE_GAUSSIAN_FUSED},
    {"general", VW_STAGE_GENERAL},
    {"gradient", VW_STAGE_GRADIENT},
    {"jacobian", VW_STAGE_JACOBIAN},
    {"locate", VW_STAGE_LOCATE},
    {"mask", VW_STAGE_MASK},
    {"mean", VW_STAGE_MEAN},
    {"nearest", VW_STAGE_NEAREST},
    {"normalize", VW_STAGE_NORMALIZE},
    {"pack", VW_STAGE_PACK},
    {"points", VW_STAGE_POINTS},
    {"prefilter", VW_STAGE_PREFILTER_PLANES},
    {"premultiply", VW_STAGE_PREMULTIPLY},
    {"quantity", VW_STAGE_QUANTITY},
    {"rectilinear", VW_STAGE_RECTILINEAR},
    {"reorient", VW_STAGE_REORIENT},
    {"separable", VW_STAGE_SEPARABLE},
    {"shrink", VW_STAGE_SHRINK},
    {"vote", VW_STAGE_VOTE},
};

typedef struct search {
    vw_stage_kind kind;
    bool found;
} search;

static vw_status look_for_kind(void *context, const vw_stage *stage, vw_error *err)
{
    (void)err;
    search *wanted = context;
    wanted->found |= stage->kind == wanted->kind;
    return VW_OK;
}

static int check(const char *name, vw_stage_kind kind, const char *device)
{
    int jobs = 0, failures = 0;
    for (int family = 0; family < MOST_FAMILIES && jobs < JOBS; family++) {
        const int seed = family / 2 + family % 2 * VW_FIRST_FIELD_SEED;
        search wanted = {.kind = kind};
        visit_stages(seed, look_for_kind, &wanted);
        jobs += wanted.found;
        failures += wanted.found && family_fails(device, seed);
    }
    printf("%s on %s: %d of %d jobs match the reference\n", name, device, jobs - failures, jobs);
    return failures > 0 || jobs < JOBS;
}

int main(int argc, char **argv)
{
    const size_t count = sizeof kernels / sizeof *kernels;
    for (size_t i = 0; argc == 3 && i < count; i++)
        if (strcmp(argv[1], kernels[i].name) == 0)
            return check(argv[1], kernels[i].kind, argv[2]);
    printf("usage: check_kernel NAME DEVICE, where NAME is one of");
    for (size_t i = 0; i < count; i++)
        printf(" %s", kernels[i].name);
    puts("");
    return 2;
}
