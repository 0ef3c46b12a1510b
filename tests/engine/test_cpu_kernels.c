/* Holds the SIMD path that $VOXWARP_SIMD names to the reference, on few enough jobs of vw_check for
 * a sanitizer or an emulator, but on each of its kernels. It does without cmocka, so that it can be
 * built for another processor. */
#include "cpu/isa.h"
#include "families.h"

enum {
    USUAL_FAMILIES = 57, /* every filter, and every interpolator, aligned and oblique */
    ALL_FAMILIES = 1000, /* of the rest, only those that bring a rare kernel are run */
    BATCH_FAMILIES = 60,
    FIELD_FAMILIES = 42,
    RUNS_PER_KERNEL = 2,
    MAX_KERNELS = 256,
    EXIT_SKIPPED = 77
};

static const vw_isa *isa;

static struct {
    vw_cpu_kernel kernel;
    int runs;
} tally[MAX_KERNELS];

static vw_status note_stage(void *is_rare, const vw_stage *stage, vw_error *err)
{
    (void)err;
    const vw_cpu_kernel kernel = vw_isa_kernel(isa, stage);
    int i = 0;
    while (tally[i].runs && tally[i].kernel.run != kernel.run)
        i++;
    tally[i].kernel = kernel;
    *(bool *)is_rare |= ++tally[i].runs <= RUNS_PER_KERNEL;
    return VW_OK;
}

int main(void)
{
    if (vw_isa_choose(&isa, &family_error) != VW_OK) {
        puts(family_error.message);
        return EXIT_SKIPPED;
    }
    int jobs = 0, failures = 0;
    for (int seed = 0; seed < ALL_FAMILIES; seed++) {
        bool is_rare = false;
        visit_stages(seed, note_stage, &is_rare);
        if (!is_rare && seed >= USUAL_FAMILIES)
            continue;
        failures += family_fails("cpu", seed);
        jobs++;
    }
    for (int family = 0; family < BATCH_FAMILIES; family++, jobs++)
        failures += family_fails("cpu", VW_FIRST_BATCH_SEED + family);
    for (int family = 0; family < FIELD_FAMILIES; family++, jobs++)
        failures += family_fails("cpu", VW_FIRST_FIELD_SEED + family);
    printf("%s: %d mismatches in %d jobs\n", isa->name, failures, jobs);
    return failures > 0;
}
