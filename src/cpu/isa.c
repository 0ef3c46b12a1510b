#include "cpu/isa.h"

#include "core/error.h"

#include <stdlib.h>
#include <string.h>

/* The build defines VW_BUILT_ISAS, such as ISA(scalar) ISA(avx2), from the least to the best. */
#define ISA(name) \
    extern const vw_cpu_kernels vw_kernels_##name##_single, vw_kernels_##name##_double;
VW_BUILT_ISAS
#undef ISA

#define ISA(name) {#name, &vw_kernels_##name##_single, &vw_kernels_##name##_double},
static const vw_isa isas[] = {VW_BUILT_ISAS};

/* The first instruction set is the build's baseline, which the processor is taken to have. */
static int usable_count(void)
{
    int count = VW_COUNT(isas);
#ifdef __x86_64__
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    while (count > 1 && !(strcmp(isas[count - 1].name, "avx2") == 0 ? avx2 : avx512))
        count--;
#endif
    return count;
}

vw_status vw_isa_choose(const vw_isa **isa, vw_error *err)
{
    const int count = usable_count();
    const char *forced = getenv("VOXWARP_SIMD");
    *isa = &isas[count - 1];
    if (!forced || !*forced)
        return VW_OK;
    for (int i = 0; i < count; i++) {
        if (strcmp(forced, isas[i].name) == 0) {
            *isa = &isas[i];
            return VW_OK;
        }
    }
    if (strcmp(forced, "avx2") == 0 || strcmp(forced, "avx512") == 0 || strcmp(forced, "neon") == 0)
        return vw_fail(err, VW_EDEVICE,
                       "VOXWARP_SIMD is %s, which this processor lacks; its best is %s", forced,
                       (*isa)->name);
    return vw_fail(err, VW_EINVAL, "VOXWARP_SIMD is '%s'; it takes scalar, avx2, avx512 or neon",
                   forced);
}

/* Labels and sums are held in integers that are as wide as the kernel's reals. */
static vw_type widest_type(const vw_stage *stage)
{
    const bool sums = stage->kind == VW_STAGE_MEAN || stage->kind == VW_STAGE_SHRINK;
    if (sums && stage->window.reduction->sum_type)
        return stage->window.reduction->sum_type;
    if (sums || stage->kind == VW_STAGE_VOTE || stage->kind == VW_STAGE_UNPACK)
        return stage->source.view.type;
    return stage->kind == VW_STAGE_PACK ? stage->target.view.type : stage->real;
}

vw_cpu_kernel vw_isa_kernel(const vw_isa *isa, const vw_stage *stage)
{
    return (stage->real == VW_FLOAT64 || vw_type_size(widest_type(stage)) == 8 ? isa->in_double
                                                                               : isa->in_single)
        ->choose(stage);
}

bool vw_isa_may_skip(const vw_isa *isa, const vw_stage *piece)
{
    return vw_stage_family_of(piece) == VW_SAMPLES && piece->sample.fallback.masks &&
           !(piece->real == VW_FLOAT64 ? isa->in_double : isa->in_single)->needs_fallback(piece);
}
