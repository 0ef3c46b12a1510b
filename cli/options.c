#include "options.h"

#include <string.h>

static const choice remainders[] = {{"drop", false}, {"keep", true}, {0}};
static const choice tensor_forms[] = {{"fsl", 0},   {"mrtrix", 0}, {"itk", 0},
                                      {"nifti", 0}, {"none", 0},   {0}};
static const choice vector_axes[] = {{"lps", 0}, {"ras", 0}, {"image", 0}, {"fsl", 0}, {0}};
static const choice ome_versions[] = {{"0.4", 0}, {"0.5", 0}, {0}};
static const choice back_ends[] = {{"auto", 0},   {"cpu", 0},       {"cuda", 0},
                                   {"opencl", 0}, {"reference", 0}, {0}};
static const choice only_all[] = {{"all", 0}, {0}};
static const choice log_levels[] = {{"off", 0}, {"error", 0}, {"warning", 0}, {"info", 0}, {0}};
static const choice ants_interpolators[] = {{"Linear", VW_LINEAR},
                                            {"NearestNeighbor", VW_NEAREST},
                                            {"BSpline", VW_BSPLINE3},
                                            {"Gaussian", VW_GAUSSIAN},
                                            {"MultiLabel", VW_LABEL_GAUSSIAN},
                                            {"GenericLabel", VW_LABEL},
                                            {"LanczosWindowedSinc", VW_LANCZOS},
                                            {"HammingWindowedSinc", VW_HAMMING},
                                            {"CosineWindowedSinc", VW_COSINE},
                                            {"WelchWindowedSinc", VW_WELCH},
                                            {"BlackmanWindowedSinc", VW_BLACKMAN},
                                            {0}};
static const choice ants_types[] = {
    {"char", VW_INT8},     {"uchar", VW_UINT8},    {"short", VW_INT16}, {"int", VW_INT32},
    {"float", VW_FLOAT32}, {"double", VW_FLOAT64}, {"default", 0},      {0}};

/* clang-format off */
const option option_table[OPTION_COUNT] = {
    [OPT_LIKE] = {"--like", "REF", GROUP_GRID, VALUE_FILE,
        .help = "Start from this image's grid. Only its header is read"},
    [OPT_CROP_TO] = {"--crop-to", "MASK", GROUP_GRID, VALUE_FILE,
        .help = "Keep the box of whole voxels in which this image, on any grid, is not 0. It is in "
                "the space of --like, or else moves with the input"},
    [OPT_MARGIN] = {"--margin", "LENGTH", GROUP_GRID, VALUE_LENGTH, .list_length = 3,
        .not_negative = true,
        .help = "Keep this much more on each side of that box, as far as the grid goes"},
    [OPT_SPACING] = {"--spacing", "S", GROUP_GRID, VALUE_LENGTH, .list_length = 3,
        .not_negative = true,
        .help = "The voxel size, such as 1 or 0.8,0.8,2.5 or 0.5um. 0 leaves an axis alone"},
    [OPT_SIZE] = {"--size", "N", GROUP_GRID, VALUE_WHOLE, .list_length = 3, .positive = true,
        .help = "The number of voxels, between the same outer faces. With the input's own "
                "--spacing, it pads or crops"},
    [OPT_SCALE] = {"--scale", "F", GROUP_GRID, VALUE_NUMBER, .list_length = 3, .positive = true,
        .help = "Multiply the number of voxels"},
    [OPT_ALIGN] = {"--align", "A", GROUP_GRID, VALUE_CHOICE, .names = VW_ENUM_ALIGN,
        .help = "What a change of size or spacing keeps in place: the outer faces (default), the "
                "end voxels' centres, or the first voxel's"},
    [OPT_ORIGIN] = {"--origin", "X,Y,Z", GROUP_GRID, VALUE_LENGTH, .list_length = 3,
        .help = "The centre of the first voxel, in LPS space"},
    [OPT_DIRECTION] = {"--direction", "D", GROUP_GRID, VALUE_NUMBER, .list_length = 9,
        .help = "The matrix whose columns are the axes, row by row"},
    [OPT_ORIENT] = {"--orient", "SIDES", GROUP_GRID, VALUE_TEXT,
        .help = "Axes that point to these sides, such as LPS or RAS, covering the input. It "
                "reslices an oblique image"},
    [OPT_REORDER] = {"--reorder", "SIDES", GROUP_GRID, VALUE_TEXT,
        .help = "Only swap and flip the axes, to point most nearly to these sides. It changes no "
                "voxel"},
    [OPT_FIT] = {"--fit", NULL, GROUP_GRID, VALUE_NONE,
        .help = "Grow or shrink to hold the whole transformed input"},
    [OPT_PAD] = {"--pad", "N", GROUP_GRID, VALUE_WHOLE, .list_length = 3,
        .help = "Add this many voxels at both ends of each axis"},

    [OPT_INDEX] = {"--index", NULL, GROUP_POINTS, VALUE_NONE,
        .help = "The points are continuous indices, from 0"},
    [OPT_AXES] = {"--axes", "X,Y,Z", GROUP_POINTS, VALUE_FILE,
        .help = "The points lie on a rectilinear grid, whose nodes are in these .npy or text "
                "files"},
    [OPT_GRADIENT] = {"--gradient", NULL, GROUP_POINTS, VALUE_NONE,
        .help = "Append the derivatives, per unit of the points' coordinates"},
    [OPT_RAS] = {"--ras", NULL, GROUP_POINTS, VALUE_NONE,
        .help = "The points are in RAS, though their file does not say so. So are the results"},
    [OPT_POINTS_LIKE] = {"--like", "REF", GROUP_POINTS, VALUE_FILE,
        .help = "The image that the points belong to. It places indices, and gives the transforms "
                "their unit and their output's grid"},

    [OPT_LOG] = {"--log", NULL, GROUP_JACOBIAN, VALUE_NONE,
        .help = "Write the determinant's natural logarithm, which is nan where a warp folds"},

    [OPT_OVERLAY] = {"--overlay", "IMAGE", GROUP_OVERLAY, VALUE_FILE,
        .help = "Draw this image, on any grid, in magenta over IN in green, so that they are grey "
                "where they agree. Labels are outlined. --labels and --no-labels then describe it"},

    [OPT_OPERATOR] = {"--operator", "NAME", GROUP_GRADIENT, VALUE_CHOICE,
        .names = VW_ENUM_GRADIENT_STENCIL,
        .help = "ITK's Sobel operator (default), SciPy's, or central differences"},
    [OPT_GRADIENT_OUTPUT] = {"--output", "WHAT", GROUP_GRADIENT, VALUE_CHOICE,
        .names = VW_ENUM_GRADIENT_OUTPUT,
        .help = "The components x, y and z (default), their magnitude, or all of those"},
    [OPT_PHYSICAL] = {"--physical", NULL, GROUP_GRADIENT, VALUE_NONE,
        .help = "Give the change per unit of length, along the axes of LPS space"},

    [OPT_MEAN] = {"--mean", "WINDOW", GROUP_SMOOTH, VALUE_WHOLE, .list_length = 3, .positive = true,
        .help = "Average a window of this many voxels along each axis"},
    [OPT_GAUSSIAN] = {"--gaussian", "SIGMA", GROUP_SMOOTH, VALUE_LENGTH, .list_length = 3,
        .known_as = "--sigma",
        .help = "A Gaussian with this sigma, such as 2 or 1,1,0 or 0.5um. 0 leaves an axis alone"},

    [OPT_FACTOR] = {"--factor", "F", GROUP_SHRINK, VALUE_WHOLE, .list_length = 3, .positive = true,
        .help = "The voxels in a block along each axis"},
    [OPT_REDUCE] = {"--reduce", "HOW", GROUP_SHRINK, VALUE_CHOICE, .names = VW_ENUM_REDUCTION,
        .help = "What a block becomes. Default: the mode for labels, and else the mean"},
    [OPT_REMAINDER] = {"--remainder", "R", GROUP_SHRINK, VALUE_CHOICE, .choices = remainders,
        .help = "What becomes of the partial blocks at the far edges. Default: drop"},

    [OPT_FILTER_BOUNDARY] = {"--boundary", "NAME", GROUP_FILTER, VALUE_CHOICE,
        .names = VW_ENUM_BOUNDARY, .except = "fill", .list_length = 3,
        .help = "What lies outside the input, for all axes or for each. Default: crop (nothing) "
                "for a mean, and else clamp. Only smoothing takes crop and constant"},
    [OPT_FILTER_FILL] = {"--fill", "VALUE", GROUP_FILTER, VALUE_FILL,
        .help = "The boundary's constant, and a missing integer without --nodata: a number, or min "
                "for the input's least. Default: missing under missing data, air for CT, else 0"},
    [OPT_FILTER_PRECISION] = {"--precision", "P", GROUP_FILTER, VALUE_CHOICE,
        .names = VW_ENUM_PRECISION, .except = "texture",
        .help = "Errors within 1e-5 or 1e-11 of the largest value. Default: as the types need"},

    [OPT_TRANSFORM] = {"--transform", "FILE", GROUP_TRANSFORM, VALUE_FILE, .short_name = "-t",
        .help = "A registration's result. A file that does not say whose it is takes a prefix, and "
                "may name its images: fsl:a.mat,moving=b.nii,reference=c.nii"},
    [OPT_INVERSE] = {"--inverse", "FILE", GROUP_TRANSFORM, VALUE_FILE,
        .help = "The inverse of such a transform"},
    [OPT_MATRIX] = {"--matrix", "ROWS", GROUP_TRANSFORM, VALUE_NUMBER, .list_length = 16,
        .help = "The rows of [M | t], which takes an output point p to the input point M p + t"},
    [OPT_ROTATE] = {"--rotate", "X,Y,Z", GROUP_TRANSFORM, VALUE_NUMBER, .list_length = 3,
        .help = "Turn the content about the input's centre: degrees, right-handed, x first. One "
                "angle in 2D"},
    [OPT_TRANSLATE] = {"--translate", "X,Y,Z", GROUP_TRANSFORM, VALUE_LENGTH, .list_length = 3,
        .help = "Move the content"},
    [OPT_FRAME_TRANSFORMS] = {"--frame-transforms", "FILE", GROUP_TRANSFORM, VALUE_FILE,
        .help = "One linear transform for each frame, which moves its content before all others: "
                "an ITK list, a .npy array of n x 4 x 4, AFNI's matrices, or fsl: and mcflirt's folder. Not repeatable"},

    [OPT_INTERP] = {"--interp", "NAME", GROUP_INTERPOLATION, VALUE_CHOICE, .names = VW_ENUM_INTERP,
        .list_length = 3,
        .help = "One for all axes or one for each. Default: label for labels, and else linear, "
                "which resample antialiases where it shrinks more than 2 times"},
    [OPT_KERNEL_RADIUS] = {"--kernel-radius", "N", GROUP_INTERPOLATION, VALUE_WHOLE,
        .positive = true,
        .help = "Of a windowed sinc (lanczos to blackman), in voxels, up to 128. Default: 3"},
    [OPT_KERNEL_SIGMA] = {"--kernel-sigma", "S", GROUP_INTERPOLATION, VALUE_NUMBER,
        .list_length = 3, .positive = true,
        .help = "Of a Gaussian, in input voxels. Default: 0.8, and 1 for labels"},
    [OPT_KERNEL_ALPHA] = {"--kernel-alpha", "A", GROUP_INTERPOLATION, VALUE_NUMBER,
        .positive = true,
        .help = "The sigmas at which a Gaussian is cut. Default: 4"},
    [OPT_KERNEL_A] = {"--kernel-a", "A", GROUP_INTERPOLATION, VALUE_NUMBER,
        .help = "Of keys. Default: -0.75, as in OpenCV and PyTorch. Catmull-Rom has -0.5"},
    [OPT_NO_PREFILTER] = {"--no-prefilter", NULL, GROUP_INTERPOLATION, VALUE_NONE,
        .help = "Take the voxels as B-spline coefficients, which smooths"},
    [OPT_ANTIALIAS] = {"--antialias", NULL, GROUP_INTERPOLATION, VALUE_NONE,
        .help = "Widen the kernel by the factor by which an axis shrinks"},
    [OPT_CLIP] = {"--clip", NULL, GROUP_INTERPOLATION, VALUE_NONE,
        .help = "Keep interpolated values within the input's range"},
    [OPT_ARGMAX] = {"--argmax", NULL, GROUP_INTERPOLATION, VALUE_NONE,
        .help = "The components are the scores of classes. Write the number of the highest"},
    [OPT_BOUNDARY] = {"--boundary", "NAME", GROUP_INTERPOLATION, VALUE_CHOICE,
        .names = VW_ENUM_BOUNDARY, .except = "crop", .list_length = 3,
        .help = "What lies outside the input, for all axes or for each. Default: fill"},
    [OPT_FILL] = {"--fill", "VALUE", GROUP_INTERPOLATION, VALUE_FILL,
        .help = "The value outside: a number, nan, inf, or min for the input's least. Default: "
                "missing under missing data, nan for sample, air (-1000) for CT, else 0"},
    [OPT_EXTRAPOLATE] = {"--extrapolate", NULL, GROUP_INTERPOLATION, VALUE_NONE,
        .help = "Outside, take the nearest voxel instead of the fill value"},
    [OPT_PRECISION] = {"--precision", "P", GROUP_INTERPOLATION, VALUE_CHOICE,
        .names = VW_ENUM_PRECISION,
        .help = "Errors within 1e-5, 1e-11 or, from a GPU's texture unit, 5e-2 of the largest "
                "value. Default: single or double, as the types need"},

    [OPT_LABELS] = {"--labels", NULL, GROUP_VALUES, VALUE_NONE,
        .help = "They are labels, so they are voted on and not blended, in a pyramid too"},
    [OPT_NO_LABELS] = {"--no-labels", NULL, GROUP_VALUES, VALUE_NONE,
        .help = "They are not labels. A palette is applied"},
    [OPT_TIES] = {"--ties", "RULE", GROUP_VALUES, VALUE_CHOICE,
        .names = VW_ENUM_LABEL_RULE, .except = "half-or-zero",
        .help = "Of labels that tie in a vote or a mode, the nearest voxel's wins (default), or the "
                "smallest, as in ITK"},
    [OPT_ALPHA] = {"--alpha", NULL, GROUP_VALUES, VALUE_NONE,
        .help = "The last component is a straight alpha, by which the colours are weighted"},
    [OPT_NO_ALPHA] = {"--no-alpha", NULL, GROUP_VALUES, VALUE_NONE,
        .help = "It is not, and each component goes alone"},

    [OPT_TENSORS] = {"--tensors", "FORM", GROUP_TURNING, VALUE_CHOICE, .choices = tensor_forms,
        .help = "The components or volumes are tensors, stored in this way. With none, those that "
                "the header marks stay as they are"},
    [OPT_VECTORS] = {"--vectors", NULL, GROUP_TURNING, VALUE_NONE,
        .help = "The components are vectors, along the header's measurement frame or else LPS"},
    [OPT_VECTOR_AXES] = {"--vector-axes", "AXES", GROUP_TURNING, VALUE_CHOICE,
        .choices = vector_axes,
        .help = "The components or volumes are vectors along these axes. MRtrix's are ras"},

    [OPT_NODATA] = {"--nodata", "VALUE", GROUP_MISSING, VALUE_NODATA,
        .help = "Voxels of this value, which may be nan, are missing. Default: what the header "
                "states, which none overrides"},
    [OPT_MASK] = {"--mask", "FILE", GROUP_MISSING, VALUE_FILE,
        .help = "Voxels are missing where this image, on the input's grid, is 0"},
    [OPT_MIN_WEIGHT] = {"--min-weight", "W", GROUP_MISSING, VALUE_NUMBER,
        .help = "A result is missing where less than this share of its linear weights, or of a "
                "filter's, is valid. Default: 0.5"},

    [OPT_TYPE] = {"--type", "T", GROUP_OUTPUT, VALUE_CHOICE,
        .names = VW_ENUM_TYPE, .except = "bfloat16",
        .help = "The voxel type. Default: the input's, or a float for fields, derivatives and sample"},
    [OPT_ROUNDING] = {"--rounding", "R", GROUP_OUTPUT, VALUE_CHOICE, .names = VW_ENUM_ROUNDING,
        .help = "How a value becomes an integer. Default: nearest"},
    [OPT_COMPRESS] = {"--compress", NULL, GROUP_OUTPUT, VALUE_NONE,
        .help = "Compress NRRD, MetaImage or TIFF data. For NIfTI, name the file .nii.gz"},
    [OPT_FORMAT] = {"--format", "EXT", GROUP_OUTPUT, VALUE_TEXT,
        .help = "The format, such as nii.gz, for --out-dir or an OUT whose name does not tell. "
                "Default: raw voxels for -, and nrrd for /dev/stdout or a pipe"},

    [OPT_OUT_DIR] = {"--out-dir", "DIR", GROUP_COHORT, VALUE_FOLDER,
        .help = "Take every operand as an input, and write each result to this folder under its "
                "input's name. If one fails, the rest go on"},

    [OPT_CHUNKS] = {"--chunks", "N", GROUP_ZARR, VALUE_WHOLE, .list_length = 3, .positive = true,
        .help = "The voxels in a chunk along each axis. Default: 128,128,64, and in 2D 1024"},
    [OPT_SHARDS] = {"--shards", "N", GROUP_ZARR, VALUE_WHOLE, .list_length = 3,
        .help = "The voxels in a file of several chunks, along each axis. Default: 0, for none"},
    [OPT_LEVELS] = {"--levels", "N", GROUP_ZARR, VALUE_WHOLE, .positive = true,
        .help = "Of the pyramid, counting the image itself. Default: 1, and for an image's labels "
                "its own count"},
    [OPT_OME_VERSION] = {"--ome-version", "V", GROUP_ZARR, VALUE_CHOICE, .choices = ome_versions,
        .help = "Of OME-Zarr. 0.4 is stored as Zarr 2, which has no shards. Default: 0.5"},
    [OPT_DROP_LABELS] = {"--drop-labels", NULL, GROUP_ZARR, VALUE_NONE,
        .help = "Leave the labels/ of IN behind. Otherwise they follow their image"},
    [OPT_SCHEDULER] = {"--scheduler", "ADDRESS", GROUP_ZARR, VALUE_TEXT,
        .help = "Run the job on this Dask cluster, whose workers share the files"},

    [OPT_LAYOUT] = {"--layout", "AXES", GROUP_FILES, VALUE_TEXT,
        .help = "The axes of a .npy or plain Zarr array, slowest first, such as xyz or tczyx. "
                "Default: tzyxc, less those absent"},
    [OPT_NIFTI_FORM] = {"--nifti-form", "FORM", GROUP_FILES, VALUE_CHOICE,
        .names = VW_ENUM_NIFTI_FORM,
        .help = "Which geometry of a NIfTI input to believe. Default: ITK's choice"},
    [OPT_DICOM_SERIES] = {"--dicom-series", "N", GROUP_FILES, VALUE_TEXT,
        .help = "Which series of IN, a DICOM folder, to read: its number or UID"},
    [OPT_TIFF_SERIES] = {"--tiff-series", "N", GROUP_FILES, VALUE_TEXT,
        .help = "Which image of IN, a TIFF of several, to read: its number, from 0, or its name"},
    [OPT_LEVEL] = {"--level", "N", GROUP_FILES, VALUE_WHOLE,
        .help = "Which level of IN, an OME-Zarr pyramid, to read. Default: 0, the finest"},
    [OPT_RAW_SIZE] = {"--raw-size", "X,Y,Z", GROUP_FILES, VALUE_WHOLE,
        .list_length = 3, .positive = true,
        .help = "The size of an input without a header, one number for each axis"},
    [OPT_RAW_TYPE] = {"--raw-type", "T", GROUP_FILES, VALUE_CHOICE,
        .names = VW_ENUM_TYPE, .except = "bfloat16",
        .help = "Its voxel type"},
    [OPT_RAW_COMPONENTS] = {"--raw-components", "N", GROUP_FILES, VALUE_WHOLE, .positive = true,
        .help = "Its values in a voxel. Default: 1"},

    [OPT_JSON] = {"--json", NULL, GROUP_JSON, VALUE_NONE,
        .help = "Print JSON, for programs to read"},

    [OPT_SEED] = {"--seed", "N", GROUP_CHECK, VALUE_WHOLE,
        .help = "Picks the random jobs: from 500000 only fields, from 1000000 only batches. Default: 0"},
    [OPT_JOBS] = {"--jobs", "N", GROUP_CHECK, VALUE_WHOLE, .positive = true,
        .help = "How many to run on each device. Default: 600, or as many as 90 seconds allow"},

    [OPT_ANTS_INPUT] = {"--input", "FILE", GROUP_ANTS, VALUE_FILE, .short_name = "-i",
        .help = "The image to resample"},
    [OPT_ANTS_REFERENCE] = {"--reference-image", "FILE", GROUP_ANTS, VALUE_FILE, .short_name = "-r",
        .help = "The image whose grid the output takes"},
    [OPT_ANTS_OUTPUT] = {"--output", "FILE", GROUP_ANTS, VALUE_TERM, .short_name = "-o",
        .help = "The resampled image. DisplacementField[FILE] or [FILE,1] writes the transforms as "
                "one field instead, Linear[FILE] as one matrix, and Linear[FILE,1] as its inverse"},
    [OPT_ANTS_TRANSFORM] = {"--transform", "FILE", GROUP_ANTS, VALUE_TERM, .short_name = "-t",
        .help = "A transform, [FILE,1] for its inverse, or identity. Repeatable; "
                "the last one moves the content first"},
    [OPT_ANTS_DIMENSIONS] = {"--dimensionality", "N", GROUP_ANTS, VALUE_WHOLE, .short_name = "-d",
        .positive = true,
        .help = "The axes of space: 2 or 3 (default)"},
    [OPT_ANTS_IMAGE_KIND] = {"--input-image-type", "KIND", GROUP_ANTS, VALUE_TEXT,
        .short_name = "-e",
        .help = "0 or scalar (default), 1 or vector, 2 or tensor, 3 or time-series, 4 or "
                "multichannel, 6 or physical-vector"},
    [OPT_ANTS_TIME_INDEX] = {"--time-index", "N", GROUP_ANTS, VALUE_WHOLE,
        .help = "Take only this frame of a time series, counting from 0"},
    [OPT_ANTS_INTERP] = {"--interpolation", "NAME", GROUP_ANTS, VALUE_TERM, .short_name = "-n",
        .choices = ants_interpolators, .any_case = true,
        .help = "Default: Linear. With parameters: BSpline[ORDER], Gaussian[SIGMA,ALPHA] and "
                "MultiLabel[SIGMA], where SIGMA is a length such as 1 or 1x1x2"},
    [OPT_ANTS_FILL] = {"--default-value", "VALUE", GROUP_ANTS, VALUE_VOXEL, .short_name = "-f",
        .help = "The value outside the input, or the eigenvalues of tensors there. Default: 0"},
    [OPT_ANTS_TYPE] = {"--output-data-type", "T", GROUP_ANTS, VALUE_CHOICE, .short_name = "-u",
        .choices = ants_types, .any_case = true,
        .help = "The voxel type. Integers are truncated, and saturate"},
    [OPT_ANTS_FLOAT] = {"--float", NULL, GROUP_ANTS, VALUE_NONE,
        .help = "Compute in single precision, and write float by default"},
    [OPT_ANTS_STATIC_CAST] = {"--static-cast-for-R", NULL, GROUP_ANTS, VALUE_NONE,
        .short_name = "-z",
        .help = "Has no effect"},

    [OPT_ELASTIX_PARAMETERS] = {"-tp", "FILE", GROUP_ELASTIX, VALUE_FILE,
        .help = "The registration's last TransformParameters file"},
    [OPT_ELASTIX_OUT] = {"-out", "DIR", GROUP_ELASTIX, VALUE_FOLDER,
        .help = "The folder for all outputs, which must exist"},
    [OPT_ELASTIX_IN] = {"-in", "FILE", GROUP_ELASTIX, VALUE_FILE,
        .help = "The image to resample into result"},
    [OPT_ELASTIX_DEF] = {"-def", "all|FILE", GROUP_ELASTIX, VALUE_FILE,
        .help = "Write deformationField, or map a list of points or a .vtk mesh into "
                "outputpoints"},
    [OPT_ELASTIX_IPP] = {"-ipp", "FILE", GROUP_ELASTIX, VALUE_FILE,
        .help = "The old name of -def"},
    [OPT_ELASTIX_JAC] = {"-jac", "WHERE", GROUP_ELASTIX, VALUE_CHOICE, .choices = only_all,
        .help = "Write the determinant of the derivative as spatialJacobian"},
    [OPT_ELASTIX_JACMAT] = {"-jacmat", "WHERE", GROUP_ELASTIX, VALUE_CHOICE, .choices = only_all,
        .help = "Write the derivative as fullSpatialJacobian"},
    [OPT_ELASTIX_THREADS] = {"-threads", "N", GROUP_ELASTIX, VALUE_WHOLE, .positive = true,
        .help = "The same as --threads"},
    [OPT_ELASTIX_LOG_LEVEL] = {"-loglevel", "LEVEL", GROUP_ELASTIX, VALUE_CHOICE,
        .choices = log_levels, .help = "With off, transformix.log is not written"},
    [OPT_ELASTIX_PRIORITY] = {"-priority", "NAME", GROUP_ELASTIX, VALUE_TEXT,
        .help = "Has no effect, as in transformix on any system but Windows"},

    [OPT_DEVICE] = {"--device", "D[:N]", GROUP_COMMON, VALUE_DEVICE, .choices = back_ends,
        .help = "Where to compute. Default: $VOXWARP_DEVICE, else auto"},
    [OPT_THREADS] = {"--threads", "N", GROUP_COMMON, VALUE_WHOLE, .positive = true,
        .help = "Default: $VOXWARP_THREADS, else $OMP_NUM_THREADS, else one for each core"},
    [OPT_MAX_MEMORY] = {"--max-memory", "SIZE", GROUP_COMMON, VALUE_BYTES,
        .help = "A cap on the command's memory, such as 512M. Default: half of what there is"},
    [OPT_MAX_DEVICE_MEMORY] = {"--max-device-memory", "SIZE", GROUP_COMMON, VALUE_BYTES,
        .help = "The same on a GPU. Default: what is free"},
    [OPT_ALLOW_OUTSIDE_DATA] = {"--allow-outside-data", NULL, GROUP_COMMON, VALUE_NONE,
        .help = "Let a detached header name data files outside its own folder"},
    [OPT_KEEP_DICOM_TAGS] = {"--keep-dicom-tags", NULL, GROUP_COMMON, VALUE_NONE,
        .help = "Pass on DICOM tags in the input's header, which may identify the patient"},
    [OPT_VERBOSE] = {"--verbose", NULL, GROUP_COMMON, VALUE_NONE, .short_name = "-v",
        .help = "Say which device and path ran, and the time of each stage"},
    [OPT_QUIET] = {"--quiet", NULL, GROUP_COMMON, VALUE_NONE, .short_name = "-q",
        .help = "No warnings and no progress bar"},
    [OPT_HELP] = {"--help", NULL, GROUP_COMMON, VALUE_NONE, .short_name = "-h",
        .help = "Show this help"},
    [OPT_VERSION] = {"--version", NULL, GROUP_COMMON, VALUE_NONE,
        .help = "Show the version and the libraries in use"},
};
/* clang-format on */

const char *group_heading(option_group group)
{
    switch (group) {
    case GROUP_GRID: return "Output grid (the input's or REF's, changed by these)";
    case GROUP_POINTS: return "Points (in LPS world space, but for these)";
    case GROUP_TRANSFORM: return "Transforms (repeatable; the last one moves the content first)";
    case GROUP_JACOBIAN: return "Determinant";
    case GROUP_OVERLAY: return "A second image";
    case GROUP_GRADIENT: return "Gradient";
    case GROUP_SMOOTH: return "Smoothing (one of these)";
    case GROUP_SHRINK: return "Blocks";
    case GROUP_FILTER: return "Arithmetic";
    case GROUP_INTERPOLATION: return "Interpolation";
    case GROUP_MISSING: return "Missing data (which has no effect on a result)";
    case GROUP_TURNING:
        return "Values that turn with the image (by default, tensors that the header marks)";
    case GROUP_VALUES: return "The input's values (by default, what its header or its voxels say)";
    case GROUP_OUTPUT: return "Output";
    case GROUP_COHORT: return "Many inputs in one process";
    case GROUP_ZARR: return "Output to .zarr (where IN is a store, its own layout is the default)";
    case GROUP_FILES: return "Files";
    case GROUP_COMMON: return "Common flags";
    default: return "Flags";
    }
}

choice option_choice(const option *flag, int index)
{
    if (!flag->names)
        return flag->choices ? flag->choices[index] : (choice){0};
    for (int value = vw_enum_name(flag->names, 0) ? 0 : 1;; value++) {
        const char *name = vw_enum_name(flag->names, value);
        const bool is_left_out = name && flag->except && strcmp(name, flag->except) == 0;
        if (!name || (!is_left_out && index-- == 0))
            return (choice){name, value};
    }
}
