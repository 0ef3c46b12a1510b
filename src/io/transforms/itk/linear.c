/* Every linear class is p -> M (p - centre) + centre + translation. They differ in the parts that
 * their parameters hold, which a table spells out with a letter for each. */
#include "io/transforms/itk/itk.h"

#include "core/affine.h"

#include <math.h>
#include <string.h>

enum {
    MATRIX = 'M',     /* row by row */
    ANGLES = 'a',     /* one in 2D; about x, y and z in 3D */
    VERSOR = 'v',     /* x, y and z of a unit quaternion */
    QUATERNION = 'q', /* x, y, z and w, which ITK does not normalise */
    SCALE = 's',      /* one for all axes */
    SCALES = 'S',
    LOG_SCALES = 'L',
    UPPER_SKEWS = 'k', /* the entries above the diagonal */
    SKEWS = 'K',       /* all those off it */
    CENTRE = 'c',      /* a class without this part has its centre in the fixed parameters */
    TRANSLATION = 't',
    PADDING = '-' /* a number for each axis, which means nothing */
};

typedef struct linear_class {
    const char *names, *parts;
    int ndim;  /* 0 for either */
    bool adds; /* M = rotation + (scale - I) + skew, and not rotation * scale * (I + skew) */
} linear_class;

static const linear_class classes[] = {
    {"IdentityTransform", "", 0, false},
    {"TranslationTransform", "t", 0, false},
    {"AffineTransform|MatrixOffsetTransformBase|ScalableAffineTransform", "Mt", 0, false},
    {"CenteredAffineTransform", "Mct", 0, false},
    {"FixedCenterOfRotationAffineTransform", "Mt-", 0, false},
    {"ScaleTransform", "S", 0, false},
    {"ScaleLogarithmicTransform", "L", 0, false},
    {"Euler2DTransform|Rigid2DTransform", "at", 2, false},
    {"CenteredRigid2DTransform", "act", 2, false},
    {"Similarity2DTransform", "sat", 2, false},
    {"CenteredSimilarity2DTransform", "sact", 2, false},
    {"Rigid3DTransform", "Mt", 3, false},
    {"Euler3DTransform", "at", 3, false},
    {"CenteredEuler3DTransform", "act", 3, false},
    {"QuaternionRigidTransform", "qt", 3, false},
    {"VersorTransform", "v", 3, false},
    {"VersorRigid3DTransform", "vt", 3, false},
    {"Similarity3DTransform", "vts", 3, false},
    {"ScaleVersor3DTransform", "vtS", 3, true},
    {"ScaleSkewVersor3DTransform", "vtSK", 3, true},
    {"ComposeScaleSkewVersor3DTransform", "vtSk", 3, false},
};

static const linear_class *class_of(const vw_entry *entry)
{
    for (int i = 0; i < VW_COUNT(classes); i++)
        if (vw_entry_is(entry, classes[i].names) &&
            (!classes[i].ndim || classes[i].ndim == entry->ndim))
            return &classes[i];
    return NULL;
}

bool vw_entry_is_linear(const vw_entry *entry)
{
    return class_of(entry) != NULL;
}

static int length_of(char part, int ndim)
{
    switch (part) {
    case MATRIX: return ndim * ndim;
    case ANGLES: return ndim == 2 ? 1 : 3;
    case QUATERNION: return 4;
    case SCALE: return 1;
    case SKEWS: return 6;
    default: return ndim;
    }
}

static vw_status check_counts(const vw_entry *entry, const char *parts, vw_error *err)
{
    int count = 0;
    for (const char *part = parts; *part; part++)
        count += length_of(*part, entry->ndim);
    if (entry->parameters.count != count)
        return vw_entry_fail_count(entry, &entry->parameters, count, err);

    const int64_t fixed = entry->fixed.count;
    const bool only_shifts = !parts[0] || parts[0] == TRANSLATION;
    if (fixed == entry->ndim || (fixed == 0 && (only_shifts || strchr(parts, CENTRE))) ||
        (fixed == 4 && entry->ndim == 3 && parts[0] == ANGLES)) /* the fourth is ComputeZYX */
        return VW_OK;
    if (fixed > 0)
        return vw_entry_fail_count(entry, &entry->fixed, entry->ndim, err);
    return vw_fail(err, VW_EFORMAT,
                   "the %s lacks its FixedParameters, the centre that it turns about; if the file "
                   "is whole and that is the origin, add \"FixedParameters: 0 0%s\"",
                   entry->class_name, entry->ndim == 3 ? " 0" : "");
}

vw_affine vw_rotation_about(int axis, double radians)
{
    const int u = (axis + 1) % 3, v = (axis + 2) % 3;
    vw_affine rotation = vw_affine_identity();
    rotation.matrix[u][u] = rotation.matrix[v][v] = cos(radians);
    rotation.matrix[v][u] = sin(radians);
    rotation.matrix[u][v] = -sin(radians);
    return rotation;
}

static vw_affine product(vw_affine left, vw_affine middle, vw_affine right)
{
    left = vw_affine_compose(&left, &middle);
    return vw_affine_compose(&left, &right);
}

static vw_affine rotation_of_angles(const vw_entry *entry, const double *radians)
{
    if (entry->ndim == 2)
        return vw_rotation_about(VW_Z, radians[0]);
    const vw_affine x = vw_rotation_about(VW_X, radians[0]),
                    y = vw_rotation_about(VW_Y, radians[1]),
                    z = vw_rotation_about(VW_Z, radians[2]);
    const bool compute_zyx = entry->fixed.count == 4 && vw_number(&entry->fixed, 3) != 0;
    return compute_zyx ? product(z, y, x) : product(z, x, y);
}

static vw_affine rotation_of_quaternion(double x, double y, double z, double w)
{
    return (vw_affine){
        .matrix = {{w * w + x * x - y * y - z * z, 2 * (x * y - z * w), 2 * (x * z + y * w)},
                   {2 * (x * y + z * w), w * w - x * x + y * y - z * z, 2 * (y * z - x * w)},
                   {2 * (x * z - y * w), 2 * (y * z + x * w), w * w - x * x - y * y + z * z}}};
}

static vw_affine rotation_of_versor(const vw_entry *entry, const double *v)
{
    /* ITK pulls a versor that nearly reaches length 1 back inside, except in VersorTransform. */
    const double margin = vw_entry_is(entry, "VersorTransform") ? 0 : 1e-10;
    const double length = sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
    const double divisor = length >= 1 - margin ? length + margin * length : 1;
    const double sine = length / divisor;
    return rotation_of_quaternion(v[0] / divisor, v[1] / divisor, v[2] / divisor,
                                  sqrt(1 - sine * sine));
}

/* The three factors start as the identity. */
typedef struct pieces {
    vw_affine rotation, scale, skew;
    double centre[3], translation[3];
} pieces;

static void take_part(const vw_entry *entry, char part, const double *values, pieces *taken)
{
    const int ndim = entry->ndim;
    switch (part) {
    case MATRIX:
        for (int i = 0; i < ndim * ndim; i++)
            taken->rotation.matrix[i / ndim][i % ndim] = values[i];
        break;
    case ANGLES: taken->rotation = rotation_of_angles(entry, values); break;
    case VERSOR: taken->rotation = rotation_of_versor(entry, values); break;
    case QUATERNION:
        taken->rotation = rotation_of_quaternion(values[0], values[1], values[2], values[3]);
        break;
    case SCALE:
    case SCALES:
    case LOG_SCALES:
        for (int a = 0; a < ndim; a++)
            taken->scale.matrix[a][a] =
                part == LOG_SCALES ? exp(values[a]) : values[part == SCALE ? 0 : a];
        break;
    case UPPER_SKEWS:
    case SKEWS:
        for (int r = 0; r < 3; r++)
            for (int c = 0; c < 3; c++)
                if (c > r || (c < r && part == SKEWS))
                    taken->skew.matrix[r][c] = *values++;
        break;
    case CENTRE: memcpy(taken->centre, values, (size_t)ndim * sizeof *values); break;
    case TRANSLATION: memcpy(taken->translation, values, (size_t)ndim * sizeof *values); break;
    default: break;
    }
}

static pieces take_parts(const vw_entry *entry, const char *parts)
{
    const vw_affine identity = vw_affine_identity();
    pieces taken = {.rotation = identity, .scale = identity, .skew = identity};
    for (int a = 0; a < entry->ndim && a < entry->fixed.count; a++)
        taken.centre[a] = vw_number(&entry->fixed, a);
    for (int next = 0; *parts; parts++) {
        double values[3 * 3] = {0};
        for (int i = 0; i < length_of(*parts, entry->ndim); i++)
            values[i] = vw_number(&entry->parameters, next++);
        take_part(entry, *parts, values, &taken);
    }
    return taken;
}

static vw_affine sum(const pieces *taken)
{
    vw_affine map = taken->rotation;
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++)
            map.matrix[r][c] += r == c ? taken->scale.matrix[r][c] - 1 : taken->skew.matrix[r][c];
    return map;
}

vw_status vw_entry_rows(const vw_entry *entry, double *rows, vw_error *err)
{
    const linear_class *kind = class_of(entry);
    VW_TRY(check_counts(entry, kind->parts, err));
    VW_TRY(vw_entry_check_finite(entry, err));
    const pieces taken = take_parts(entry, kind->parts);
    const vw_affine map =
        kind->adds ? sum(&taken) : product(taken.rotation, taken.scale, taken.skew);
    const int ndim = entry->ndim;
    for (int r = 0; r < ndim; r++) {
        double *row = rows + r * (ndim + 1);
        row[ndim] = taken.translation[r] + taken.centre[r];
        for (int c = 0; c < ndim; c++) {
            row[c] = map.matrix[r][c];
            row[ndim] -= row[c] * taken.centre[c];
        }
    }
    return vw_check_rows(ndim, rows, err);
}

vw_entry vw_entry_of_rows(int ndim, const double *rows, double parameters[VW_MOST_ROW_VALUES])
{
    static const double centre[3];
    for (int r = 0; r < ndim; r++) {
        for (int c = 0; c < ndim; c++)
            parameters[r * ndim + c] = rows[r * (ndim + 1) + c];
        parameters[ndim * ndim + r] = rows[r * (ndim + 1) + ndim];
    }
    return (vw_entry){.class_name = "AffineTransform",
                      .ndim = ndim,
                      .parameters = {parameters, VW_FLOAT64, ndim * (ndim + 1)},
                      .fixed = {(void *)centre, VW_FLOAT64, ndim}};
}
