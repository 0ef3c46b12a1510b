/* The table of every flag. Parsing, help and suggestions all come from it, so a flag means the same
 * in every command. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <voxwarp/voxwarp.h>

/* In the order that help lists them. */
typedef enum option_id {
    OPT_LIKE,
    OPT_CROP_TO,
    OPT_MARGIN,
    OPT_SPACING,
    OPT_SIZE,
    OPT_SCALE,
    OPT_ALIGN,
    OPT_ORIGIN,
    OPT_DIRECTION,
    OPT_ORIENT,
    OPT_REORDER,
    OPT_FIT,
    OPT_PAD,
    OPT_INDEX,
    OPT_AXES,
    OPT_GRADIENT,
    OPT_RAS,
    OPT_POINTS_LIKE,
    OPT_LOG,
    OPT_OVERLAY,
    OPT_OPERATOR,
    OPT_GRADIENT_OUTPUT,
    OPT_PHYSICAL,
    OPT_MEAN,
    OPT_GAUSSIAN,
    OPT_FACTOR,
    OPT_REDUCE,
    OPT_REMAINDER,
    OPT_FILTER_BOUNDARY,
    OPT_FILTER_FILL,
    OPT_FILTER_PRECISION,
    OPT_TRANSFORM,
    OPT_INVERSE,
    OPT_MATRIX,
    OPT_ROTATE,
    OPT_TRANSLATE,
    OPT_FRAME_TRANSFORMS,
    OPT_INTERP,
    OPT_KERNEL_RADIUS,
    OPT_KERNEL_SIGMA,
    OPT_KERNEL_ALPHA,
    OPT_KERNEL_A,
    OPT_NO_PREFILTER,
    OPT_ANTIALIAS,
    OPT_CLIP,
    OPT_ARGMAX,
    OPT_BOUNDARY,
    OPT_FILL,
    OPT_EXTRAPOLATE,
    OPT_PRECISION,
    OPT_LABELS,
    OPT_NO_LABELS,
    OPT_TIES,
    OPT_ALPHA,
    OPT_NO_ALPHA,
    OPT_TENSORS,
    OPT_VECTORS,
    OPT_VECTOR_AXES,
    OPT_NODATA,
    OPT_MASK,
    OPT_MIN_WEIGHT,
    OPT_TYPE,
    OPT_ROUNDING,
    OPT_COMPRESS,
    OPT_FORMAT,
    OPT_OUT_DIR,
    OPT_CHUNKS,
    OPT_SHARDS,
    OPT_LEVELS,
    OPT_OME_VERSION,
    OPT_DROP_LABELS,
    OPT_SCHEDULER,
    OPT_LAYOUT,
    OPT_NIFTI_FORM,
    OPT_DICOM_SERIES,
    OPT_TIFF_SERIES,
    OPT_LEVEL,
    OPT_RAW_SIZE,
    OPT_RAW_TYPE,
    OPT_RAW_COMPONENTS,
    OPT_JSON,
    OPT_SEED,
    OPT_JOBS,
    OPT_ANTS_INPUT,
    OPT_ANTS_REFERENCE,
    OPT_ANTS_OUTPUT,
    OPT_ANTS_TRANSFORM,
    OPT_ANTS_DIMENSIONS,
    OPT_ANTS_IMAGE_KIND,
    OPT_ANTS_TIME_INDEX,
    OPT_ANTS_INTERP,
    OPT_ANTS_FILL,
    OPT_ANTS_TYPE,
    OPT_ANTS_FLOAT,
    OPT_ANTS_STATIC_CAST,
    OPT_ELASTIX_PARAMETERS,
    OPT_ELASTIX_OUT,
    OPT_ELASTIX_IN,
    OPT_ELASTIX_DEF,
    OPT_ELASTIX_IPP,
    OPT_ELASTIX_JAC,
    OPT_ELASTIX_JACMAT,
    OPT_ELASTIX_THREADS,
    OPT_ELASTIX_LOG_LEVEL,
    OPT_ELASTIX_PRIORITY,
    OPT_DEVICE,
    OPT_THREADS,
    OPT_MAX_MEMORY,
    OPT_MAX_DEVICE_MEMORY,
    OPT_ALLOW_OUTSIDE_DATA,
    OPT_KEEP_DICOM_TAGS,
    OPT_VERBOSE,
    OPT_QUIET,
    OPT_HELP,
    OPT_VERSION,
    OPTION_COUNT
} option_id;

/* A command takes flags a group at a time, and help gives each group a heading. */
typedef enum option_group {
    GROUP_GRID = 1 << 0,
    GROUP_TRANSFORM = 1 << 1,
    GROUP_INTERPOLATION = 1 << 2,
    GROUP_OUTPUT = 1 << 3,
    GROUP_FILES = 1 << 4,
    GROUP_JSON = 1 << 5,
    GROUP_CHECK = 1 << 6,
    GROUP_ANTS = 1 << 7,     /* ANTs' flags, whose names and syntax are its own */
    GROUP_ELASTIX = 1 << 28, /* transformix's flags, whose names have one dash */
    GROUP_POINTS = 1 << 8,
    GROUP_MISSING = 1 << 9,
    GROUP_GRADIENT = 1 << 10,
    GROUP_SMOOTH = 1 << 11,
    GROUP_SHRINK = 1 << 12,
    GROUP_FILTER = 1 << 13,
    GROUP_ZARR = 1 << 14,
    GROUP_VALUES = 1 << 15,
    GROUP_COHORT = 1 << 16,
    GROUP_OVERLAY = 1 << 24,
    GROUP_JACOBIAN = 1 << 25,
    GROUP_TURNING = 1 << 17,
    GROUP_COMMON = 1 << 18
} option_group;

const char *group_heading(option_group group);

typedef enum value_kind {
    VALUE_NONE, /* a switch */
    VALUE_TEXT,
    VALUE_FILE,
    VALUE_FOLDER,
    VALUE_TERM,   /* ANTs' Name[a,b], perhaps spread over several words */
    VALUE_DEVICE, /* one of `choices`, perhaps with ":N" */
    VALUE_CHOICE,
    VALUE_WHOLE,  /* 0 or more */
    VALUE_BYTES,  /* 512M */
    VALUE_NUMBER, /* finite */
    VALUE_VOXEL,  /* a number, nan or inf */
    VALUE_NODATA, /* a VALUE_VOXEL, or "none", which sets `whole` to 1 */
    VALUE_FILL,   /* a VALUE_VOXEL, or "min", which sets `whole` to 1 */
    VALUE_LENGTH  /* a number, perhaps with a unit */
} value_kind;

typedef struct choice {
    const char *name;
    int value;
} choice;

enum { MAX_LIST_LENGTH = 16 };

typedef struct option {
    const char *name;        /* "--spacing" */
    const char *placeholder; /* for the value, in help */
    option_group group;
    value_kind kind;
    const char *help;
    const char *short_name; /* "-v", or NULL */
    const char *known_as;   /* what other tools call it, which draws a suggestion; or NULL */
    vw_enum names;          /* the library's enumeration whose names it takes */
    const char *except;     /* one of those names that it does not take */
    const choice *choices;  /* or else names of the command's own, which end with NULL */
    int list_length;        /* the most entries in a comma-separated list; 0 if it is no list */
    bool positive, not_negative;
    bool any_case; /* of the choices' letters */
} option;

extern const option option_table[OPTION_COUNT];

/* Entry `index` of the names that a flag takes. One past the last, its name is NULL. */
choice option_choice(const option *flag, int index);

#endif
