#include "io/transforms/foreign.h"

#include "io/formats/nifti/nifti.h"

#include <string.h>

static vw_status refuse(const char *what, const char *advice, vw_error *err)
{
    return vw_fail(err, VW_EFORMAT, "this seems to be %s, which voxwarp does not apply; %s", what,
                   advice);
}

static const char from_elastix[] =
    "make a displacement field of it with transformix -def all -tp FILE -out FOLDER";
static const char from_freesurfer[] = "convert it with lta_convert --inlta FILE --outitk itk.txt";
static const char from_afni[] = "give its 12 numbers with --matrix; for a series, save them as "
                                "n x 4 x 4 in .npy for --frame-transforms";
static const char from_fnirt[] =
    "convert it with wb_command -convert-warpfield -from-fnirt FILE MOVING -to-itk itk.nii.gz";

/* By words that come early in the file. */
static const struct {
    const char *words, *what, *advice;
} kinds[] = {
    {"(Transform ", "an elastix parameter file", from_elastix},
    {"(TransformParameters ", "an elastix parameter file", from_elastix},
    {"(NumberOfParameters ", "an elastix parameter file", from_elastix},
    {"TransformParameters = [", "an elastix parameter file", from_elastix},
    {"nxforms", "a FreeSurfer .lta transform", from_freesurfer},
    {"MNI Transform File", "an MNI .xfm transform",
     "convert it with lta_convert --inmni FILE --src MOVING --trg FIXED --outitk itk.txt"},
    {"3dAllineate", "an AFNI .1D matrix", from_afni},
    {"3dvolreg", "an AFNI .1D matrix", from_afni},
    {"MAT-file", "a MATLAB 5 or later file",
     "ITK's .mat files are version 4: save them with -v4, or format=\"4\" in SciPy"},
    {"version https://git-lfs", "a Git LFS pointer", "fetch the file with git lfs pull"},
};

/* How many numbers a text holds beside its comments, or 0 if it holds anything else. */
static int count_numbers(const char *text)
{
    int count = 0;
    for (double number; *(text = vw_skip_spaces(text));) {
        if (*text == '#')
            text += strcspn(text, "\r\n");
        else if (vw_scan_number(&text, &number))
            count++;
        else
            return 0;
    }
    return count;
}

vw_status vw_refuse_transform_file(const char *head, int64_t count, vw_error *err)
{
    if (count == 0)
        return vw_fail(err, VW_EFORMAT, "the file is empty; copy or download it again");
    char text[VW_HEAD_BYTES] = {0};
    memcpy(text, head, (size_t)vw_min(count, sizeof text - 1));
    for (int i = 0; i < VW_COUNT(kinds); i++)
        if (strstr(text, kinds[i].words))
            return refuse(kinds[i].what, kinds[i].advice, err);
    const int numbers = count_numbers(text);
    if (numbers == 4 * 4)
        return refuse("an FSL FLIRT matrix or another bare 4 x 4 matrix",
                      "convert FSL's with c3d_affine_tool -ref FIXED -src MOVING FILE -fsl2ras "
                      "-oitk itk.txt, or give one that maps output to input in LPS with --matrix",
                      err);
    if (numbers == 3 * 4)
        return refuse("an AFNI .1D matrix or another bare 3 x 4 matrix",
                      "if it maps output to input in LPS, as AFNI's do, give it with --matrix",
                      err);
    return vw_fail(err, VW_EFORMAT,
                   "this is no transform that voxwarp reads; name an ITK transform (.tfm, .txt, "
                   ".mat or .h5), or a displacement field in NIfTI, NRRD, MetaImage or npy");
}

vw_status vw_refuse_class(const vw_entry *entry, vw_error *err)
{
    const char *name = entry->class_name;
    if (vw_entry_is(entry, "CompositeTransform"))
        return vw_fail(err, VW_EFORMAT, "a CompositeTransform must be the file's first entry");
    const char *what = "a class";
    const char *advice = "make a displacement field of it with the program that wrote it";
    if (strstr(name, "Inverse") || strstr(name, "Kernel")) {
        what = strstr(name, "Kernel") ? "a thin-plate or other kernel spline"
                                      : "a warp that 3D Slicer inverts as it goes";
        advice = "convert it to a displacement field in 3D Slicer's Transforms module";
    } else if (strstr(name, "Velocity") || strstr(name, "Exponential")) {
        what = "a velocity field";
        advice = "use the displacement field that the registration wrote, or integrate it with "
                 "ANTSIntegrateVelocityField";
    }
    return vw_fail(err, VW_EFORMAT, "the %dD %s is %s, which voxwarp does not apply; %s",
                   entry->ndim, name, what, advice);
}

/* These two use ITK's layout and intent for values that mean something else. */
vw_status vw_check_field_signature(const char *head, int64_t count, vw_error *err)
{
    enum { NAME_IN_NIFTI_1 = 328, NAME_IN_NIFTI_2 = 508, NAME_BYTES = 16 };
    const int version = vw_nifti_version(head, count);
    const int start = version == 1 ? NAME_IN_NIFTI_1 : NAME_IN_NIFTI_2;
    if (!version || count < start + NAME_BYTES)
        return VW_OK;
    const char *intent_name = head + start;
    if (strncmp(intent_name, "NREG_", strlen("NREG_")) == 0)
        return refuse("a NiftyReg transform",
                      "make displacements of it with reg_transform -disp, and save those with "
                      "intent code 1006 (RAS) and no intent name",
                      err);
    if (strncmp(intent_name, "Mapping", NAME_BYTES) == 0)
        return refuse("an SPM deformation, which holds positions",
                      "subtract each voxel's own position, and save that with intent code 1006 "
                      "(RAS) and no intent name",
                      err);
    return VW_OK;
}

vw_status vw_check_field_intent(const vw_image_info *info, int intent_code, vw_error *err)
{
    enum { FNIRT_FIELD = 2006, FNIRT_LAST = 2009, TOPUP_FIRST = 2016, TOPUP_LAST = 2018 };
    if (intent_code == FNIRT_FIELD)
        return refuse("an FSL FNIRT field", from_fnirt, err);
    if (intent_code > FNIRT_FIELD && intent_code <= FNIRT_LAST)
        return refuse("a file of FSL FNIRT coefficients",
                      "make a field of it with fnirtfileutils --withaff, and convert that with "
                      "wb_command -convert-warpfield -from-fnirt FIELD MOVING -to-itk itk.nii.gz",
                      err);
    if (intent_code >= TOPUP_FIRST && intent_code <= TOPUP_LAST)
        return refuse("a result of FSL's topup",
                      "write fields with topup --dfout, and convert those with wb_command "
                      "-convert-warpfield -from-fnirt FIELD MOVING -to-itk itk.nii.gz",
                      err);
    if (info->components == 1 && info->frames == 3)
        return refuse("a field in FSL's layout (three volumes, where ITK's have vectors)",
                      from_fnirt, err);
    if (info->components > 1 && intent_code != VW_VECTOR_INTENT &&
        intent_code != VW_RAS_DISPLACEMENT_INTENT)
        return vw_fail(err, VW_EFORMAT,
                       "the intent code is %d, so what the vectors mean is unknown; if they are "
                       "displacements, set it to 1007 (LPS, as ITK and ANTs write) or 1006 (RAS)",
                       intent_code);
    return VW_OK;
}
