#include "gpu/compile/variant.h"

#include "core/error.h"
#include "plan/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DECLARE_SOURCE(PROGRAM, file) extern const char vw_##file##_source[];
VW_EACH_PROGRAM(DECLARE_SOURCE)

typedef struct macro {
    const char *name;
    int value;
} macro;

#define NAMED(constant)     \
    {                       \
#constant, constant \
    }

/* The kernels cannot include the public header. */
static const macro constants[] = {
    NAMED(VW_UINT8),
    NAMED(VW_INT8),
    NAMED(VW_UINT16),
    NAMED(VW_INT16),
    NAMED(VW_UINT32),
    NAMED(VW_INT32),
    NAMED(VW_UINT64),
    NAMED(VW_INT64),
    NAMED(VW_FLOAT16),
    NAMED(VW_FLOAT32),
    NAMED(VW_FLOAT64),
    NAMED(VW_BFLOAT16),
    NAMED(VW_FLOAT_PAIR),
    NAMED(VW_ROUND_HALF_AWAY),
    NAMED(VW_CLAMP),
    NAMED(VW_MIRROR),
    NAMED(VW_REFLECT),
    NAMED(VW_WRAP),
    NAMED(VW_CONSTANT),
    NAMED(VW_X),
    NAMED(VW_Y),
    NAMED(VW_Z),
    NAMED(VW_FRAME),
    NAMED(VW_COMPONENT),
    NAMED(VW_ROUND_NEAREST),
    NAMED(VW_IN_WORLD),
    NAMED(VW_ON_AXES),
    NAMED(VW_HALF_OR_ZERO),
    NAMED(VW_TIES_TO_NEAREST),
    NAMED(VW_TIES_TO_SMALLEST),
    NAMED(VW_SOBEL),
    NAMED(VW_SOBEL121),
    NAMED(VW_CENTRAL),
    NAMED(VW_REDUCE_MEAN),
    NAMED(VW_REDUCE_MIN),
    NAMED(VW_DISPLACEMENTS_FIELD),
    NAMED(VW_GRID_TO_FACES),
    NAMED(VW_GRID_TO_CENTERS),
    NAMED(VW_FIELD_NEAREST),
    NAMED(VW_FIELD_UNDEFINED),
    NAMED(VW_THIN_PLATE_R2LOGR),
    NAMED(VW_VOLUME_SPLINE),
    NAMED(VW_ELASTIC_BODY),
    NAMED(VW_ELASTIC_BODY_RECIPROCAL),
    NAMED(VW_DISPLACEMENT),
    NAMED(VW_LOG_JACOBIAN),
    NAMED(VW_JACOBIAN_MATRIX),
    NAMED(VW_BY_ROTATION),
};

#define NAMED_SHAPE(shape, weight, derivative) {#shape, shape},
static const macro shapes[] = {VW_EACH_KERNEL(NAMED_SHAPE)};

static void define_all(FILE *text, const macro *macros, int count)
{
    for (int i = 0; i < count; i++)
        fprintf(text, "#define %s %d\n", macros[i].name, macros[i].value);
}

/* A form is all ints, so a flat list initialises it. */
static void define_form(FILE *text, const char *name, const void *form, size_t size)
{
    fprintf(text, "#define %s {", name);
    for (size_t at = 0; at < size; at += sizeof(int)) {
        int member;
        memcpy(&member, (const char *)form + at, sizeof member);
        fprintf(text, "%d, ", member);
    }
    fputs("}\n", text);
}

bool vw_variant_has_double(const vw_variant *v)
{
    for (int role = 0; role < VW_ROLE_COUNT; role++)
        if (v->form.type[role] == VW_FLOAT64)
            return true;
    const bool copies =
        v->source_type == v->target_type && (v->votes || v->taps[0] * v->taps[1] * v->taps[2] == 1);
    const bool meets_float64 = v->source_type == VW_FLOAT64 || v->target_type == VW_FLOAT64;
    return !v->in_pairs && (v->real_is_double || v->displacements || v->in_world || v->locates ||
                            v->points_type == VW_FLOAT64 || (meets_float64 && !copies));
}

void vw_variant_define(const vw_variant *v, FILE *text)
{
    const macro settings[] = {
        {"VW_SOURCE_TYPE", v->source_type},
        {"VW_SOURCE_SIZE", (int)vw_type_size(v->source_type)},
        {"VW_TARGET_TYPE", v->target_type},
        {"VW_TARGET_SIZE", (int)vw_type_size(v->target_type)},
        {"VW_REAL_IS_DOUBLE", v->real_is_double},
        {"VW_HAS_DOUBLE", vw_variant_has_double(v)},
        {"VW_IN_PAIRS", v->in_pairs},
        {"VW_DIAGONAL", v->diagonal},
        {"VW_ROUNDING", v->rounding},
        {"VW_TAPS_X", v->taps[VW_X]},
        {"VW_TAPS_Y", v->taps[VW_Y]},
        {"VW_TAPS_Z", v->taps[VW_Z]},
        {"VW_SHAPE_X", v->shape[VW_X]},
        {"VW_SHAPE_Y", v->shape[VW_Y]},
        {"VW_SHAPE_Z", v->shape[VW_Z]},
        {"VW_PASS_AXIS", v->pass_axis},
        {"VW_SWEEPS", v->sweeps},
        {"VW_VOTES", v->votes},
        {"VW_LABEL_RULE", v->label_rule},
        {"VW_SCORE_TYPE", v->score_type},
        {"VW_STENCIL", v->stencil},
        {"VW_REDUCE", v->reduce},
        {"VW_VOXEL_TYPE", v->voxel_type},
        {"VW_SUMS_ARE_WHOLE", v->sum_type && vw_is_integer(v->sum_type)},
        {"VW_SUMS_ARE_SMALL", v->sums_are_small},
        {"VW_MEANS_BYTES", v->means_bytes},
        {"VW_SUM_SIZE", (int)vw_type_size(v->sum_type)},
        {"VW_PARTS", v->parts ? v->parts : 1},
        {"VW_READS_SUMS", v->reads_sums},
        {"VW_CONSTANT_COUNTS", v->constant_counts},
        {"VW_CLIPS", v->clips},
        {"VW_DISPLACEMENTS", v->displacements},
        {"VW_LOCATES", v->locates},
        {"VW_THREADS_X", v->threads[VW_X]},
        {"VW_THREADS_Y", v->threads[VW_Y]},
        {"VW_THREADS_Z", v->threads[VW_Z]},
        {"VW_LAYER_THREADS", v->layer_threads ? v->layer_threads : 1},
        {"VW_REGISTERS", v->registers},
        {"VW_RUN", v->run},
        {"VW_RUN_ROWS", v->run_rows},
        {"VW_RUN_AXIS", v->run_axis},
        {"VW_ROW_ORDER", v->row_order},
        {"VW_RUN_ORDER", v->run_order},
        {"VW_POINTS_TYPE", v->points_type},
        {"VW_POINTS_SIZE", v->points_type ? (int)vw_type_size(v->points_type) : 4},
        {"VW_NORMALIZE_MODE", v->mode},
        {"VW_DERIVATIVE_AXES", v->derivative_axes},
        {"VW_TEXTURE_AXES", v->texture_axes},
        {"VW_CHANNELS", v->channels ? v->channels : 1},
        {"VW_SOURCE_QUADS", v->source_quads},
        {"VW_TARGET_QUADS", v->target_quads},
        {"VW_POINT_AXES", v->point_axes},
        {"VW_REPEATS", v->repeats},
        {"VW_LONG_INDICES", v->long_indices},
        {"VW_USUAL_BITS", v->usual_bits},
        {"VW_COMPONENTS", v->components},
        {"VW_UNIT_STRIDE", v->unit_stride},
        {"VW_ALIGNED_ROWS", v->aligned_rows},
        {"VW_FIRST_PLANE_ONLY", v->first_plane_only},
        {"VW_MOSTLY_OUTSIDE", v->mostly_outside},
        {"VW_HOLDS_ONLY_INSIDE", v->holds_only_inside},
        {"VW_HAS_BORDER", v->has_border},
        {"VW_FINITE", v->finite},
        {"VW_CELLS", v->cells},
        {"VW_PAIRED", v->paired},
        {"VW_SUMS_MATRIX", v->sums_matrix},
        {"VW_TRANSPOSES", v->transposes},
        {"VW_QUANTITY", v->quantity},
    };
    define_all(text, constants, VW_COUNT(constants));
    define_all(text, shapes, VW_COUNT(shapes));
    define_all(text, settings, VW_COUNT(settings));
    define_form(text, "VW_FORM", &v->form, sizeof v->form);
    define_form(text, "VW_FIELD_FORM", &v->field_form, sizeof v->field_form);
    define_form(text, "VW_REORIENT_FORM", &v->reorient_form, sizeof v->reorient_form);
}

char *vw_variant_source(const vw_variant *variant)
{
#define LIST_SOURCE(PROGRAM, file) [VW_PROGRAM_##PROGRAM] = vw_##file##_source,
    static const char *const programs[] = {VW_EACH_PROGRAM(LIST_SOURCE)};
    char *source = NULL;
    size_t length;
    FILE *text = open_memstream(&source, &length);
    if (!text)
        return NULL;
    vw_variant_define(variant, text);
    fputs(programs[variant->program], text);
    const bool failed = ferror(text);
    if (fclose(text) != 0 || failed) {
        free(source);
        return NULL;
    }
    return source;
}
