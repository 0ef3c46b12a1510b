/* SPM's deformations, y_*.nii and iy_*.nii, which hold positions in RAS. */
#include "io/transforms/ras.h"

#include <string.h>

/* The Deformations utility names the intent. Segment, Shoot and CAT12 set none, and only describe
 * the file. A description survives other programs, but those that write displacements set an
 * intent. */
static bool recognises(const vw_nifti_header *header)
{
    return strcmp(header->intent_name, VW_SPM_MAPPING) == 0 || vw_describes_spm_deformation(header);
}

const vw_transform_format vw_transform_format_spm = {.name = "a deformation of SPM",
                                                     .prefixes = {{"positions", NULL}},
                                                     .is_image = true,
                                                     .takes_images = true,
                                                     .names_path = true,
                                                     .recognises_nifti = recognises,
                                                     .read = vw_read_ras_positions};
