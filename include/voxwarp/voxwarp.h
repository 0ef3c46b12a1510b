/* voxwarp: resampling and filtering of images on SIMD CPUs, CUDA and OpenCL, with ITK's results.
 *
 * Conventions
 *   - Axes are listed x, y, z. World space is ITK's (LPS): the centre of voxel `index` lies at
 *     origin + direction * (spacing * index).
 *   - A transform maps an output point to an input point.
 *   - A call that can fail returns a status and describes the failure in `err`, which may be NULL.
 *     Nothing here prints, exits or aborts.
 *   - Option structs start with their own size, so that they can grow. Zero means default, and
 *     NULL stands for a struct of zeros:
 *         vw_resample_options options = {.struct_size = sizeof options, .interp = {VW_CUBIC}};
 *   - Every function may be called from any thread, and in the child of a fork (where a GPU that
 *     the parent had started is an error). Objects may be shared while nobody changes them. */
#ifndef VOXWARP_VOXWARP_H
#define VOXWARP_VOXWARP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define VW_API __attribute__((visibility("default")))

/* The library's version, as "major.minor.patch". */
VW_API const char *vw_version(void);

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef enum vw_status {
    VW_OK = 0,
    VW_EINVAL,    /* an argument is wrong */
    VW_ENOMEM,    /* too large for the memory of the host or device, or for a cap on it */
    VW_EIO,       /* a file cannot be opened, read or written */
    VW_EFORMAT,   /* a file is damaged, or of a kind that voxwarp does not read */
    VW_EDEVICE,   /* a device is absent, cannot do the job, or failed */
    VW_ECANCELLED /* the progress callback asked to stop */
} vw_status;

typedef struct vw_error {
    vw_status status;
    /* One line, without a newline. It names an option as `kernel_radius`, in backticks, so that a
     * front end can show its own spelling. A warning does the same. */
    char message[1020];
} vw_error;

/* ---- Names ----------------------------------------------------------------------------------- */

/* The enumerations that have names. The last four are those of io.h. */
typedef enum vw_enum {
    VW_ENUM_ENUM = 0, /* this one: "type", "interp" and so on */
    VW_ENUM_TYPE,
    VW_ENUM_INTERP,
    VW_ENUM_MEMORY,
    VW_ENUM_VALUE_KIND,
    VW_ENUM_ALIGN,
    VW_ENUM_BOUNDARY,
    VW_ENUM_DOMAIN,
    VW_ENUM_PRECISION,
    VW_ENUM_ROUNDING,
    VW_ENUM_LABEL_RULE,
    VW_ENUM_FILTER_KIND,
    VW_ENUM_GRADIENT_STENCIL,
    VW_ENUM_GRADIENT_OUTPUT,
    VW_ENUM_REDUCTION,
    VW_ENUM_ALPHA,
    VW_ENUM_UNIT_STYLE,
    VW_ENUM_NIFTI_FORM,
    VW_ENUM_CHANGE
} vw_enum;

/* A value as the command and Python spell it, such as "mirror" for VW_MIRROR, or NULL. The values
 * that have names run on from 0 or 1, without a gap. */
VW_API const char *vw_enum_name(vw_enum enumeration, int value);

/* ---- Images ---------------------------------------------------------------------------------- */

typedef enum vw_type {
    VW_UINT8 = 1,
    VW_INT8,
    VW_UINT16,
    VW_INT16,
    VW_UINT32,
    VW_INT32,
    VW_UINT64,
    VW_INT64,
    VW_FLOAT16,
    VW_FLOAT32,
    VW_FLOAT64,
    VW_BFLOAT16 /* the upper half of a float32. No file format holds it */
} vw_type;

/* Bytes in one value, or 0 for what is not a type. */
VW_API size_t vw_type_size(vw_type type);

/* "uint8" ... "bfloat16", or NULL for what is not a type. */
VW_API const char *vw_type_name(vw_type type);

/* Where the voxels lie. Entries for axes beyond `ndim` are ignored. */
typedef struct vw_grid {
    int ndim; /* 1 to 3; an axis may have length 1 */
    int64_t size[3];
    double spacing[3];      /* positive */
    double origin[3];       /* the centre of the first voxel */
    double direction[3][3]; /* [row][column]; column j is axis j. Any invertible matrix */
    double unit_mm;         /* the unit of length, in millimetres (1e-3 for um); 0 if unknown */
} vw_grid;

/* A grid of `ndim` sizes with spacing 1, origin 0 and the identity direction. */
VW_API vw_grid vw_grid_of_size(int ndim, const int64_t *size);

/* Fails unless the sizes and spacings are positive, all is finite and the direction inverts. */
VW_API vw_status vw_grid_validate(const vw_grid *grid, vw_error *err);

/* The world point at a continuous index. Entries beyond `ndim` are taken, and set, as 0. */
VW_API void vw_grid_point(const vw_grid *grid, const double index[3], double point[3]);

/* The world point midway between the grid's faces. */
VW_API void vw_grid_center(const vw_grid *grid, double point[3]);

/* Whether both are valid, have the same sizes, and lie within a hundredth of a voxel of each other.
 * Their units are taken into account if both state one. */
VW_API bool vw_grids_match(const vw_grid *grid, const vw_grid *other);

/* Everything about an image but its voxels. */
typedef struct vw_image_info {
    vw_grid grid;
    vw_type type;
    int64_t components; /* values in a voxel (RGBA, a vector); 0 means 1 */
    int64_t frames;     /* time points; 0 means 1 */
    double time_step;   /* seconds between frames; 0 if unknown */
    double time_origin; /* seconds */
} vw_image_info;

/* Validates `info` and gives the bytes that its voxels take when packed. VW_ENOMEM if that
 * overflows. */
VW_API vw_status vw_image_bytes(const vw_image_info *info, int64_t *bytes, vw_error *err);

/* Indices into vw_buffer.stride and, but for VW_COMPONENT, into a vw_box. */
enum { VW_X, VW_Y, VW_Z, VW_FRAME, VW_COMPONENT };

typedef enum vw_memory {
    VW_MEMORY_HOST = 0,
    VW_MEMORY_CUDA,
    VW_MEMORY_OPENCL,
    /* None: `data` is a vw_source, which is asked for boxes in any order, and the buffer's other
     * members are unused. This is for images too large to hold: the mask and the fields of
     * vw_plan_stream, the input and the mask of vw_sample, and the fields of vw_transform_points.
     */
    VW_MEMORY_SOURCE
} vw_memory;

/* The caller's own memory, which voxwarp neither owns nor keeps. Values are in the machine's byte
 * order. Strides may be negative and, for input, zero; but if all five are zero, the values are
 * packed, as by vw_buffer_packed. On a GPU the address and the strides must be multiples of the
 * size of a value. */
typedef struct vw_buffer {
    vw_memory memory;
    void *data;        /* a host pointer, a CUDA pointer (primary context), or a cl_mem */
    int64_t offset;    /* bytes from `data` to the first value */
    int64_t stride[5]; /* bytes to the next value along VW_X ... VW_COMPONENT */
    void *queue; /* the CUDA stream (NULL: the default one), or an in-order cl_command_queue */
} vw_buffer;

/* Host memory holding the image without gaps: components fastest, then x, y, z and frames. */
VW_API vw_buffer vw_buffer_packed(void *data, const vw_image_info *info);

typedef struct vw_image {
    vw_image_info info;
    vw_buffer buffer;
} vw_image;

/* Gives `image` uninitialised, packed host memory for `info`. Release it with vw_image_free. */
VW_API vw_status vw_image_alloc(const vw_image_info *info, vw_image *image, vw_error *err);

/* Releases what vw_image_alloc or vw_read allocated. Accepts NULL and a zeroed image. */
VW_API void vw_image_free(vw_image *image);

/* A block of voxels and frames, with all their components. Absent axes have start 0, size 1. */
typedef struct vw_box {
    int64_t start[4];
    int64_t size[4];
} vw_box;

/* The box that is the whole image. */
VW_API vw_box vw_box_of_image(const vw_image_info *info);

/* ---- What the values are --------------------------------------------------------------------- */

typedef enum vw_value_kind {
    VW_VALUES_UNKNOWN = 0,
    VW_VALUES_PLAIN,  /* amounts, between which it makes sense to interpolate */
    VW_VALUES_LABELS, /* names of classes or objects, or a mask */
    VW_VALUES_CT      /* Hounsfield units */
} vw_value_kind;

/* "plain", "labels" or "ct", or NULL for anything else. */
VW_API const char *vw_value_kind_name(vw_value_kind kind);

/* Decides what an image's values are. `stated` is what its header says, if anything, and the voxels
 * decide the rest; docs/defaults.md gives the rules. The answer depends on nothing else.
 *
 * The image may lie anywhere. Of a grey one, as a rule only a few rows are read. A source is asked
 * for boxes in rising order, with gaps, and may be asked to start again. */
VW_API vw_status vw_classify_values(const vw_image *image, vw_value_kind stated,
                                    vw_value_kind *kind, vw_error *err);

/* ---- Interpolators --------------------------------------------------------------------------- */

typedef enum vw_interp {
    VW_NEAREST = 1, /* ties go up; copies bits */
    VW_LINEAR,
    VW_CUBIC, /* the interpolating cubic B-spline */
    /* Interpolating B-splines by order. Order 1 is linear, but under VW_FILL its taps mirror. */
    VW_BSPLINE0,
    VW_BSPLINE1,
    VW_BSPLINE2,
    VW_BSPLINE3,
    VW_BSPLINE4,
    VW_BSPLINE5,
    /* The sinc under these windows, with weights that sum to 1. */
    VW_LANCZOS,
    VW_HAMMING,
    VW_COSINE,
    VW_WELCH,
    VW_BLACKMAN,
    VW_GAUSSIAN, /* its integral over each voxel. It smooths even at whole indices */
    /* The value whose voxels have the most weight; see vw_label_rule. For all axes alike. */
    VW_LABEL,          /* with linear weights */
    VW_LABEL_GAUSSIAN, /* with those of VW_GAUSSIAN */
    VW_KEYS,           /* cubic convolution, as in OpenCV and PyTorch. It needs no prefilter */
    /* The mean over the output voxel's extent along each of the input's axes, as OpenCV's
     * INTER_AREA. At points it is VW_LINEAR. */
    VW_AREA
} vw_interp;

typedef enum vw_interp_trait {
    VW_INTERP_BLENDS = 1,       /* it makes values that the input lacks */
    VW_INTERP_VOTES = 2,        /* it is a vote on labels */
    VW_INTERP_TAKES_RADIUS = 4, /* these three are the options that shape its kernel */
    VW_INTERP_TAKES_SIGMA = 8,  /* with `kernel_alpha` */
    VW_INTERP_TAKES_A = 16
} vw_interp_trait;

/* Its vw_interp_trait values, joined by `|`. */
VW_API unsigned vw_interp_traits(vw_interp interp);

/* ---- Transforms ------------------------------------------------------------------------------ */

/* A chain of mappings from output points to input points, in the input's unit of length. The
 * member appended first acts on the output point first. Neighbouring linear members fold into one
 * matrix. */
typedef struct vw_transform vw_transform;

/* The identity in `ndim` dimensions. */
VW_API vw_status vw_transform_create(int ndim, vw_transform **transform, vw_error *err);
VW_API void vw_transform_free(vw_transform *transform);

/* Appends p -> M p + t, given as the `ndim` rows of [M | t]. M must be invertible. */
VW_API vw_status vw_transform_append_matrix(vw_transform *transform, const double *rows,
                                            vw_error *err);

/* Appends what turns the image's content about `centre`: right-handed, about x, then y, then z.
 * In 2D there is one angle. Quarter turns are exact. */
VW_API vw_status vw_transform_append_rotation(vw_transform *transform, const double *degrees,
                                              const double *centre, vw_error *err);

/* The same about the centre of `grid`, with the `count` angles that a user has given. That is one
 * in 2D, and in 3D three, or a single 0. */
VW_API vw_status vw_transform_append_grid_rotation(vw_transform *transform, const vw_grid *grid,
                                                   const double *degrees, int count, vw_error *err);

/* Appends what moves the image's content by `shift`. */
VW_API vw_status vw_transform_append_translation(vw_transform *transform, const double *shift,
                                                 vw_error *err);

/* Appends every member of `other`, which may be freed afterwards. */
VW_API vw_status vw_transform_append(vw_transform *transform, const vw_transform *other,
                                     vw_error *err);

/* Appends the inverse of `other`. That of a field is solved for at each point where it is used, to
 * well within a hundredth of the field's voxel, so it is fastest to make a field of it (fields.h)
 * if it is used many times. Fails, and says where, if a field folds. */
VW_API vw_status vw_transform_append_inverse(vw_transform *transform, const vw_transform *other,
                                             vw_error *err);

/* What a field's vectors are beyond where it holds. */
typedef enum vw_field_outside {
    VW_FIELD_ZERO = 0,
    VW_FIELD_NEAREST,  /* the voxels or control points on its faces carry on without end */
    VW_FIELD_UNDEFINED /* NaN, which leads outside the input */
} vw_field_outside;

typedef struct vw_field_options {
    size_t struct_size;
    /* VW_LINEAR (the default) or VW_NEAREST, for a displacement field, which holds as far as its
     * outer faces. With VW_BSPLINE1 to VW_BSPLINE3 the voxels are the control points of ITK's
     * BSplineTransform, which holds where all its taps exist. */
    vw_interp interp;
    const double *bulk; /* rows of [M | t] that make it p -> M p + t + d(p), as in old ITK files */
    bool half_open;     /* a B-spline does not hold on its upper faces, as in those files */
    /* Called, on any thread, once no transform or plan uses the voxels. Not after a failure. */
    void (*release)(void *context);
    void *release_context;
    vw_field_outside outside;
    /* Each slice along the last axis is a field of its own. A point takes the nearest slice,
     * however far it is, and the other options hold for the other axes. */
    bool stacked;
    bool reserved[3]; /* false. A later member must not lie in what was padding */
} vw_field_options;

enum { VW_MAX_FIELDS = 32 }; /* in one chain */

/* Appends p -> p + d(p), where d is 0 outside the field. That is one frame, on any grid, with a
 * component for each axis: lengths along the world's axes, in the grid's unit. A vector that is not
 * finite leads outside the input.
 *
 * The voxels are not copied, and may be on a GPU. They must stay, unchanged, as long as a transform
 * or plan that was made from them is used. In a job of single precision, a GPU needs no double
 * precision for a field of floats, even of float64. */
VW_API vw_status vw_transform_append_field(vw_transform *transform, const vw_image *field,
                                           const vw_field_options *options, vw_error *err);

/* Appends the step to an input whose voxels lie unevenly, as the slices of a scan may: from a world
 * point to where the input's even `grid` has it. `nodes` has, for each axis that is not NULL, the
 * rising distances of the voxels from the grid's origin. Between two voxels the index is linear in
 * the distance, and beyond the ends the grid's spacing holds. It counts as a field. */
VW_API vw_status vw_transform_append_rectilinear(vw_transform *transform, const vw_grid *grid,
                                                 const double *const nodes[3], vw_error *err);

VW_API int vw_transform_ndim(const vw_transform *transform);

/* Whether the chain is linear. If so, and `rows` is not NULL, gives the rows of its [M | t]. */
VW_API bool vw_transform_matrix(const vw_transform *transform, double *rows);

/* ---- Output grids ---------------------------------------------------------------------------- */

/* What stays in place when a grid's size or spacing changes. */
typedef enum vw_align {
    VW_ALIGN_FACES = 0, /* the outer faces; with a given spacing, the centre */
    VW_ALIGN_CENTERS,   /* the centres of the two end voxels */
    VW_ALIGN_ORIGIN     /* the centre of the first voxel */
} vw_align;

/* Changes to a grid, applied in this order. Per-axis entries refer to the new axes, and one that
 * is 0 leaves its axis alone. A size with the axis's own spacing pads or crops by whole voxels. */
typedef struct vw_grid_options {
    size_t struct_size;
    const vw_grid *like;     /* start from this grid instead of the input's */
    const char *orient;      /* "LPS", "RAS", ...: axes that point to those sides, covering it */
    const double *direction; /* ndim x ndim, row by row */
    double spacing[3];       /* in the starting grid's unit */
    int64_t size[3];
    double scale[3]; /* multiplies the size; excludes `size` and `spacing` */
    vw_align align;
    bool fit; /* grow or shrink to hold the whole input under a linear `transform` */
    const vw_transform *transform; /* used by `fit` and `crop_to` alone */
    const double *origin;          /* ndim coordinates; excludes `fit` */
    /* In place of `orient`: only swaps and flips the axes, to point as nearly as they can to those
     * sides. An oblique grid stays oblique, and keeps its voxels. */
    const char *reorder;
    /* Before `spacing`: cuts the grid down to the whole voxels that a mask reaches, or comes within
     * `margin` of. The mask counts where it is neither 0 nor NaN. It may have any grid and lie in
     * any memory, or be a source, which `run` then reads once. It is in the space of `like`, or
     * else in the input's, where it moves with the content. It excludes `fit` and `origin`. */
    const vw_image *crop_to;
    double margin[3]; /* in the starting grid's unit */
    const struct vw_run_options *run;
    int64_t pad[3]; /* before `origin`: voxels to add at both ends */
} vw_grid_options;

VW_API vw_status vw_grid_derive(const vw_grid *input, const vw_grid_options *options,
                                vw_grid *output, vw_error *err);

/* ---- Resampling ------------------------------------------------------------------------------ */

typedef enum vw_boundary {
    VW_FILL = 1, /* ITK's rule: outside -0.5 <= x < n - 0.5 the result is the fill value */
    /* The others extend the image a b c without end, and interpolate that: */
    VW_CLAMP,    /* a a | a b c | c c */
    VW_MIRROR,   /* c b | a b c | b a */
    VW_REFLECT,  /* b a | a b c | c b */
    VW_WRAP,     /* b c | a b c | a b */
    VW_CONSTANT, /* f f | a b c | f f, with the fill value */
    VW_CROP      /* for smoothing: only the voxels inside count */
} vw_boundary;

/* The positions along an axis that are inside. With one of these, the boundary only says what taps
 * find beyond the image. The default is VW_DOMAIN_FACES under VW_FILL, and else has no end. */
typedef enum vw_domain {
    VW_DOMAIN_FACES = 1, /* -0.5 <= x < n - 0.5; outside, the result is the fill value */
    VW_DOMAIN_CENTERS,   /* the same with 0 <= x <= n - 1, as in SciPy's mode "constant" */
    VW_DOMAIN_REPEATED   /* that range again and again, as in SciPy's mode "wrap" */
} vw_domain;

/* The largest error, as a share of the input's largest magnitude, before conversion to the output
 * type. The default is VW_SINGLE between floats of up to 32 bits and integers of up to 16. */
typedef enum vw_precision {
    VW_SINGLE = 1, /* 1e-5; 1e-4 for B-splines of order 4 and 5 */
    VW_DOUBLE,     /* 1e-11 */
    /* 5e-2: a GPU's texture unit interpolates, linearly or with the cubic. The cubic's error grows
     * with its coefficients, and an image that swings fully from one voxel to the next passes the
     * bound. */
    VW_TEXTURE
} vw_precision;

/* How a value becomes an integer. All saturate, and turn NaN into 0. */
typedef enum vw_rounding {
    VW_ROUND_NEAREST = 0, /* halves go up */
    VW_ROUND_TRUNCATE,    /* toward zero, unless within a tenth of the error bound of an integer */
    VW_ROUND_HALF_AWAY    /* to nearest; halves go away from zero, as in SciPy */
} vw_rounding;

/* Who wins a vote. The default is VW_TIES_TO_NEAREST. */
typedef enum vw_label_rule {
    /* The largest label that has half of the weight, or else 0, as in nnU-Net before
     * batchgenerators' `seg_tiebreak`. Only for VW_LABEL, without antialiasing or missing data. */
    VW_HALF_OR_ZERO = 1,
    VW_TIES_TO_NEAREST, /* the most weight; of equals, the nearest voxel's, or else the smallest */
    VW_TIES_TO_SMALLEST /* as in ITK. Thin structures lose their ties to the background */
} vw_label_rule;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it reads, and grows, by subject */
typedef struct vw_resample_options {
    size_t struct_size;
    const vw_transform *transform; /* default: the identity. Not kept */
    /* By input axis. An entry of 0 takes the first one's value, so {VW_CUBIC} sets all three. */
    vw_interp interp[3];     /* default: VW_LINEAR */
    vw_boundary boundary[3]; /* default: VW_FILL */
    double fill;             /* the output type must be able to hold it */
    vw_precision precision;
    vw_rounding rounding;
    bool no_prefilter; /* take the voxels as B-spline coefficients, which smooths */
    vw_domain domain[3];
    /* Takes the place of the transform and of both grids' geometry: the `ndim` rows of [M | t],
     * where input index = M * output index + t. M may be singular. */
    const double *index_matrix;

    int kernel_radius;      /* of a windowed sinc, in voxels. Default: 3 */
    double kernel_sigma[3]; /* of a Gaussian, in input voxels. Default: 0.8, and 1 for labels */
    double kernel_alpha;    /* the sigmas at which that is cut. Default: 4 */
    bool unnormalized;      /* leave a sinc's weights as they are, as ITK does */
    /* Widens the kernel, unless it is VW_NEAREST, along each input axis by the voxels that an
     * output voxel spans there. A warp counts with the scale that it has on the whole, which takes
     * a look at its fields. */
    bool antialias;
    bool extrapolate; /* outside, the result is the nearest voxel instead of the fill value */
    /* Limits interpolated values to the range of the input's finite ones (and of the constant of
     * VW_CONSTANT). Giving that range, least first, saves a pass; a run on a part needs it. */
    bool clip;
    const double *input_range;
    bool has_constant; /* VW_CONSTANT extends the image with `constant`, not with `fill` */
    double constant;

    /* For each of the input's frames, the `ndim` rows of a world-space [M | t] that acts after the
     * transform: motion correction. Not kept. */
    const double *frame_matrices;
    int64_t frame_matrix_count;

    /* Missing data: the values that equal `nodata` (which may be NaN), those where `mask` is 0, and
     * with either of these, all that are not finite. They have no effect on a result. An output is
     * missing where less than `min_weight` (default: 0.5) of its linear weights are valid. It is
     * then NaN or, in an integer type, `nodata` or else `fill`. VW_NEAREST takes the nearest valid
     * voxel, and a vote counts the valid share of its own weights. */
    bool has_nodata, has_min_weight;
    double nodata, min_weight;
    /* Of any type and the input's size, with one component or all, and one frame or all. It lies
     * where the input does, and its voxels must stay as long as a plan that was made with it. */
    const vw_image *mask;

    /* For sampling at points, which are otherwise continuous indices. */
    bool world; /* they are world points, and go through `transform`, which must be linear */
    /* They are coordinates on a rectilinear grid. Each axis has a node for each voxel, strictly
     * rising or falling; beyond its first and last is outside. Takes VW_NEAREST (ties go to the
     * smaller coordinate), VW_LINEAR or VW_LABEL, under VW_FILL or VW_CLAMP. Not kept. */
    const double *axes[3];
    /* After the values come, for each in turn, its derivatives along x, y and z, per unit of the
     * points' coordinates. At a kink they are those toward the next index. Outside they are 0, and
     * where the value is missing, NaN. The type must be a float. */
    bool gradient;

    /* The components are the scores of classes, and the output has one: the number, from 0, of the
     * class whose interpolated score is highest. The first of equals wins, as does the first NaN.
     * Takes VW_NEAREST and VW_LINEAR, with each output axis along an input axis. The output's type
     * is an integer, by default the smallest unsigned one that will do. */
    bool argmax;
    vw_type score_type; /* VW_FLOAT16 or VW_BFLOAT16, to round to before comparing; or 0 */
    vw_label_rule label_rule;
    int reserved; /* 0 */

    /* If this is known, what is left at zero becomes what suits such values:
     *   interp  VW_LABEL for labels. Else VW_LINEAR, which onto a grid is antialiased along each
     *           axis of which an output voxel spans more than 2 voxels.
     *   fill    Unless `has_fill`. With missing data or `axes`, the outside is missing too. Else,
     *           or if that takes a fill value, it is air (-1000, saturated) for a CT scan. */
    vw_value_kind values;
    bool has_fill;
    bool is_color; /* the components are one colour, of up to 64 bits, which a vote takes whole */
    /* So they are, and the last is a straight alpha, by which the others are weighted. Where the
     * result is transparent, they are 0. Takes no gradient and no textures. Here and in a vote, a
     * colour is missing if all of it equals `nodata`, or if any of it is masked or not finite. */
    bool has_alpha;
    /* `nodata` is what the input's header states, and so what the output's will. Missing results on
     * a grid are then `nodata` in a float type too. Outside a CT scan there is still air, and its
     * padding counts as data if the output's type cannot hold it. */
    bool nodata_is_stated;
    double kernel_a; /* of VW_KEYS: from -2 to below 0. Default: -0.75. Catmull-Rom has -0.5 */
    /* Turns vectors or tensors with the image, on a grid. See fields.h. Not kept. */
    const struct vw_reorientation *reorientation;
} vw_resample_options;

/* Fails if an option is set that would have no effect: one of a kernel that no axis has, or
 * `min_weight` without missing data. The operations ignore those, but from a user they are slips.
 */
VW_API vw_status vw_refuse_unused_options(const vw_resample_options *options, vw_error *err);

/* ---- Running --------------------------------------------------------------------------------- */

/* Hears the share of the job that is done, on the calling thread. Returns false to cancel. */
typedef bool (*vw_progress_fn)(void *context, double done);

/* What a run did. Set `struct_size`; the run fills in the rest. */
typedef struct vw_report {
    size_t struct_size;
    char device[32];       /* as vw_run_options.device takes it */
    char device_name[128]; /* the CPU's instruction set and threads, or the GPU's name */
    char path[128];        /* the engine, kernel and precision */
    char note[256];        /* why "auto" passed over or gave up a GPU; else empty */
    bool fell_back;        /* it gave one up, and the CPU finished the job */
    bool misses_input;     /* the output lies clear of the input, and is all fill */
    int64_t tiles;
    double start_seconds;  /* starting the device, and compiling or loading its kernels */
    double read_seconds;   /* in the source */
    double work_seconds;   /* computing, with any transfers */
    double write_seconds;  /* in the sink */
    int64_t scratch_bytes; /* that went through scratch files */
    int64_t saturated;     /* see vw_run_options.count_saturated */
} vw_report;

typedef struct vw_run_options {
    size_t struct_size;
    /* "auto", "cpu", "cuda[:N]", "opencl[:N]", or "reference" for the slow, plain implementation
     * that the others are checked against. Default: $VOXWARP_DEVICE, else "auto". Only "auto"
     * ever chooses or falls back. Buffers on a GPU are processed there. */
    const char *device;
    int threads; /* default: vw_get_num_threads, of threads.h */
    /* Bytes of host memory for the run's own buffers. Default: half of what the machine, the
     * process's cgroup or its ulimit allows. */
    int64_t max_memory;
    int64_t max_device_memory; /* the same on a GPU. Default: most of what is free */
    vw_progress_fn progress;
    void *progress_context;
    vw_report *report;
    bool wait;          /* return only when an output on a GPU is complete */
    bool whole_process; /* `max_memory` counts all that the process has resident */
    /* How many runs like this are to come, for "auto" to spread a GPU's start over. */
    int64_t repeats;
    int64_t reserved_memory; /* bytes of `max_memory` that the caller needs for something else */
    /* Reports how many values lay beyond the range of the output's type, if that is narrower than
     * the input's and the output is on the host. It takes a pass over the input and, only where
     * that goes beyond the range, as long again as the job. */
    bool count_saturated;
    bool reserved[7]; /* false. A later member must not lie in what was padding */
} vw_run_options;

/* Gives the least and the greatest of the image's finite values that are not missing, as `missing`
 * defines that (NULL: none are). The first is the greater if there is none. The image and any mask
 * may lie anywhere, or be sources, which are read once and in order. */
VW_API vw_status vw_find_range(const vw_image *image, const vw_resample_options *missing,
                               const vw_run_options *run, double range[2], vw_error *err);

/* Fills the voxels of `output`, on its own grid and in its own type, by sampling `input`. The two
 * must agree in axes, frames and (but for `argmax`) components, and the stretches of memory that
 * they span must not overlap. Work on a buffer that is on a GPU is queued behind what its queue
 * holds, and if the output is there, may still be running on return. After a failure the output's
 * voxels are unspecified. */
VW_API vw_status vw_resample(const vw_image *input, const vw_image *output,
                             const vw_resample_options *options, const vw_run_options *run,
                             vw_error *err);

/* Interpolates `input` at `points`: a float32 or float64 image of one frame, whose components are
 * x, y and z. `values` has the size of `points`, and the frames and components of `input`, with
 * those of any gradient after them. A point that is NaN or infinite takes the fill value. Buffers
 * are as for vw_resample. An input too large for the caps is taken in parts, if all the buffers are
 * on the host. */
VW_API vw_status vw_sample(const vw_image *input, const vw_image *points, const vw_image *values,
                           const vw_resample_options *options, const vw_run_options *run,
                           vw_error *err);

/* Fills `output`, of the input's size, with the coefficients of the B-splines that the options
 * name. An axis with another interpolator is left as it is. Under VW_CLAMP and VW_CONSTANT, the
 * coefficients also vary for some way beyond the image, so only the other boundaries let
 * `no_prefilter` give the same results from them near the edge. */
VW_API vw_status vw_spline_coefficients(const vw_image *input, const vw_image *output,
                                        const vw_resample_options *options,
                                        const vw_run_options *run, vw_error *err);

/* ---- Filters --------------------------------------------------------------------------------- */

typedef enum vw_filter_kind {
    VW_FILTER_GRADIENT = 1,
    VW_FILTER_MEAN,     /* of a window, at a cost that does not grow with it. Exact for integers */
    VW_FILTER_GAUSSIAN, /* sampled, with a radius of floor(4 sigma + 0.5) voxels, as in SciPy */
    VW_FILTER_SHRINK    /* one voxel for each block, with the geometry of ITK's BinShrink */
} vw_filter_kind;

/* The Sobel operators take v[i + 1] - v[i - 1], weighted across that axis and not normalised. */
typedef enum vw_gradient_stencil {
    VW_SOBEL = 0, /* ITK's: 1-3-6 in 3D, and 1-2-1 in 2D */
    VW_SOBEL121,  /* SciPy's: 1-2-1 along each other axis */
    VW_CENTRAL    /* (v[i + 1] - v[i - 1]) / 2 */
} vw_gradient_stencil;

/* The components that a gradient makes of each of the input's, in turn. */
typedef enum vw_gradient_output {
    VW_OUTPUT_VECTOR = 0, /* one for each axis */
    VW_OUTPUT_MAGNITUDE,
    VW_OUTPUT_BOTH /* the vector, and then its magnitude */
} vw_gradient_output;

typedef enum vw_reduction {
    VW_REDUCE_MEAN = 0,
    VW_REDUCE_MIN, /* these two are NaN if a value is */
    VW_REDUCE_MAX,
    /* The commonest value. Of equals, the first that is met from the block's middle voxel on, in
     * the order x, y, z and round again. */
    VW_REDUCE_MODE
} vw_reduction;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it reads, and grows, by subject */
typedef struct vw_filter_options {
    size_t struct_size;
    vw_filter_kind kind; /* it has no default */

    /* The gradient. Its default type is float32, or float64 for float64. */
    vw_gradient_stencil stencil;
    vw_gradient_output output;
    bool physical;          /* normalised, per unit of length, and along the world's axes */
    const int *vector_axes; /* the axis of each of the vector's components. Default: x, y, z */

    /* The mean's window, or the factors to shrink by. An entry of 0 takes the first one's value. An
     * even window has one more voxel before its centre than after. */
    int64_t window[3];
    double sigma[3]; /* of the Gaussian, in the grid's unit. 0 leaves its axis alone */
    vw_reduction reduce;
    bool keep_remainder; /* shrinking makes voxels of the partial blocks too */

    /* Default: VW_CROP for the mean, and else VW_CLAMP. The gradient takes that to VW_WRAP, and
     * shrinking takes none. */
    vw_boundary boundary[3];

    /* These are as for resampling. The gradient takes no missing data, and for the others the
     * share that `min_weight` bounds is that of their own weights. */
    double fill;
    vw_precision precision;
    vw_rounding rounding;
    bool has_nodata, has_min_weight;
    double nodata, min_weight;
    const vw_image *mask;
    const double *input_range;          /* lets a run on a part truncate as one on the whole does */
    vw_label_rule label_rule;           /* VW_TIES_TO_SMALLEST changes the mode's ties */
    vw_value_kind values;               /* chooses the fill value alone */
    bool has_fill, is_color, has_alpha; /* the gradient, min and max take each component apart */
    bool nodata_is_stated;
    bool reserved[4]; /* false. A later member must not lie in what was padding */
    /* The Gaussian's taps on each side of its centre. An entry of 0 stands for four sigmas. */
    int64_t radius[3];
} vw_filter_options;

/* Fills `output`, which has the size, components and frames that vw_plan_filter would give it, and
 * any type. Buffers are as for vw_resample. */
VW_API vw_status vw_filter(const vw_image *input, const vw_image *output,
                           const vw_filter_options *options, const vw_run_options *run,
                           vw_error *err);

/* ---- Samplers -------------------------------------------------------------------------------- */

/* An image that has been prefiltered and put on a device once, to be sampled many times. */
typedef struct vw_sampler vw_sampler;

/* Takes what it needs of `input` and `options`, and keeps neither. `run` chooses the device, which
 * for an input on a GPU is that one. The default precision is the one for the input's type, and
 * `gradient` is left to each call. */
VW_API vw_status vw_sampler_create(const vw_image *input, const vw_resample_options *options,
                                   const vw_run_options *run, vw_sampler **sampler, vw_error *err);
VW_API void vw_sampler_free(vw_sampler *sampler);

/* vw_sample, on the sampler's device. Many threads may call it at once. The buffers lie on the host
 * or on that device. */
VW_API vw_status vw_sampler_sample(const vw_sampler *sampler, const vw_image *points,
                                   const vw_image *values, bool gradient, const vw_run_options *run,
                                   vw_error *err);

/* Maps `count` output points, of `ndim` coordinates each, to input points. The two arrays may be
 * the same. Fields are taken in their own unit, and sampled as `run` says. Its report and progress
 * are those of each sampling in turn. */
VW_API vw_status vw_transform_points(const vw_transform *transform, const double *points,
                                     double *mapped, int64_t count, const vw_run_options *run,
                                     vw_error *err);

/* ---- Plans ----------------------------------------------------------------------------------- */

/* A validated job without its voxels. It can be run many times, by many threads at once. */
typedef struct vw_plan vw_plan;

/* Plans vw_resample. An `output_type` of 0 keeps the input's. */
VW_API vw_status vw_plan_resample(const vw_image_info *input, const vw_grid *output_grid,
                                  vw_type output_type, const vw_resample_options *options,
                                  vw_plan **plan, vw_error *err);

/* Plans vw_filter. An `output_type` of 0 takes the filter's default. */
VW_API vw_status vw_plan_filter(const vw_image_info *input, vw_type output_type,
                                const vw_filter_options *options, vw_plan **plan, vw_error *err);
VW_API void vw_plan_free(vw_plan *plan);

/* The image that the plan makes. Valid as long as the plan is. */
VW_API const vw_image_info *vw_plan_output(const vw_plan *plan);

/* True if the output grid lies clear of the input, so that every voxel is the fill value. */
VW_API bool vw_plan_misses_input(const vw_plan *plan);

/* False if no voxel of the output can depend on the fill value. */
VW_API bool vw_plan_uses_fill(const vw_plan *plan);

enum { VW_MAX_BOXES = 8 };

/* The disjoint input boxes that a box of the output needs: none if it is all fill, and more than
 * one only where it wraps around. */
VW_API vw_status vw_plan_input_boxes(const vw_plan *plan, const vw_box *output,
                                     vw_box boxes[VW_MAX_BOXES], int *count, vw_error *err);

/* Runs the plan between two whole images, as vw_resample does. */
VW_API vw_status vw_plan_run(const vw_plan *plan, const vw_buffer *input, const vw_buffer *output,
                             const vw_run_options *run, vw_error *err);

/* A piece of a larger image. The buffer's first value is the box's first. */
typedef struct vw_part {
    vw_box box;
    vw_buffer buffer;
} vw_part;

/* Makes one part of the output from disjoint parts of the input, which must cover what
 * vw_plan_input_boxes names. Input on a GPU must come as a single part. */
VW_API vw_status vw_plan_run_part(const vw_plan *plan, const vw_part *inputs, int input_count,
                                  const vw_part *output, const vw_run_options *run, vw_error *err);

/* Hands over the voxels of one box, in host memory with any strides, on the calling thread. */
typedef vw_status (*vw_box_fn)(void *context, const vw_part *part, vw_error *err);

/* Where a streamed run gets its input. */
typedef struct vw_source {
    size_t struct_size;
    vw_box_fn read; /* fills the part's buffer */
    void *context;
    bool sequential; /* it cannot seek: each box continues the last in (frame, z, y, x) order */
    bool rewinds;    /* but it can start again, as `clip` may need it to */
    /* It decodes whole chunks of this size, however little of one is asked for. 0 means 1. */
    int64_t chunk[3];
} vw_source;

/* Where a streamed run puts its output. Each voxel arrives once. */
typedef struct vw_sink {
    size_t struct_size;
    vw_box_fn write; /* consumes the part's buffer */
    void *context;
    bool sequential; /* it cannot seek: each box continues the last in (frame, z, y, x) order */
    /* Each box is made of whole chunks of this size, if the cap has room for one. 0 means 1. */
    int64_t chunk[3];
    const vw_box *box; /* the part of the output to make. Default: all of it */
} vw_sink;

/* Runs the plan from a source to a sink, in tiles that keep within `max_memory`. Where the tiles
 * would suit an end's order or chunks too badly, its voxels go through a scratch file, in $TMPDIR
 * or else /var/tmp. */
VW_API vw_status vw_plan_stream(const vw_plan *plan, const vw_source *source, const vw_sink *sink,
                                const vw_run_options *run, vw_error *err);

/* ---- Devices --------------------------------------------------------------------------------- */

typedef struct vw_device_info {
    size_t struct_size;
    char id[32];      /* what vw_run_options.device takes; a bare "cuda" or "opencl" if absent */
    char name[128];   /* empty if absent */
    char absent[256]; /* why this back end cannot be used; empty for a usable device */
    bool is_gpu;
    bool has_double;
    int64_t memory; /* bytes */
} vw_device_info;

/* Describes entry `index` of the list of devices, which starts with the CPU and has one entry for
 * each absent back end. Set `struct_size` first. Returns false past the end. Loads the drivers. */
VW_API bool vw_device_describe(int index, vw_device_info *info);

/* Frees the GPU scratch and pinned memory that finished runs keep for the next one. */
VW_API void vw_device_release_memory(void);

/* One job of vw_check. */
typedef struct vw_check_result {
    size_t struct_size;
    int index, count;     /* this job's number, from 0, and how many there are */
    const char *job;      /* a line that describes it */
    const char *device;   /* the device that ran it */
    const char *mismatch; /* what went wrong, or NULL if it passed */
    double error_share;   /* the largest error in a float output, as a share of what is allowed */
} vw_check_result;

typedef struct vw_check_options {
    size_t struct_size;
    const char *device; /* as in vw_run_options, but "auto" is not a device to check */
    int threads;
    uint64_t seed;
    int jobs;                                                     /* default: 600 */
    bool (*report)(void *context, const vw_check_result *result); /* returns false to cancel */
    void *report_context;
} vw_check_options;

/* Runs seeded random jobs of every operation on a device and counts, in `mismatches`, those that
 * differ from the reference by more than their precision allows. */
VW_API vw_status vw_check(const vw_check_options *options, int *mismatches, vw_error *err);

#ifdef __cplusplus
}
#endif

#endif
