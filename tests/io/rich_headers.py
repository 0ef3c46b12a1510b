"""Files whose headers say much beside their geometry."""

import nibabel as nib
import nrrd
import numpy as np

SEGMENTS = {
    "Segment0_Name": "left rib: 3",
    "Segment0_Color": "0.99 0.91 0.62",
    "Segment0_LabelValue": "1",
    "Segment0_Extent": "1 2 1 2 1 1",
    "Segment1_Name": "aorta",
    "Segment1_Layer": "1",
    "Segment1_Extent": "3 3 2 2 0 0",
    "Segmentation_ReferenceImageExtentOffset": "7 8 9",
    "Segmentation_ConversionParameters": "A|1|a&Reference image geometry|1;0;0|b&C|2|c&",
}
GRADIENTS = {
    "modality": "DWMRI",
    "DWMRI_b-value": "1000",
    "DWMRI_gradient_0000": "0 0 0",
    "DWMRI_gradient_0001": "0.6 0.8 0",
}
STATISTIC = {
    "intent_code": 4,
    "intent_p1": 3,
    "intent_p2": 17.5,
    "intent_name": b"F",
    "descrip": b"TE=30; two runs",
    "aux_file": b"hot.lut",
    "cal_min": -2.1,
    "cal_max": 8,
}
SLICE_TIMING = {"dim_info": 57, "slice_code": 3, "slice_end": 2, "slice_duration": 0.05}
EXTENSIONS = [(6, b"a comment"), (4, b"<AFNI_attributes/>"), (30, b"<LabelTable>\xff%= </>")]


def save_layers(path, fields, space="left-posterior-superior", kind="list", layers=2):
    """A NRRD of 5 x 4 x 3 voxels, with the layers on its last axis."""
    header = {
        "space": space,
        "space directions": [*np.diag([1.0, 2, 3]), [np.nan] * 3],
        "kinds": ["domain", "domain", "domain", kind],
        "encoding": "raw",
    }
    values = np.zeros((5, 4, 3, layers), "uint8")
    values[1:3, 1:3, 1, 0] = values[3, 2, 0, 1] = 1
    nrrd.write(str(path), values, header | fields)
    return path


def save_statistic(path, kind=nib.Nifti1Image, byte_order="<", shape=(5, 4, 3), extensions=()):
    """A NIfTI in MNI space with a repetition time of 2.2 s."""
    affine = np.diag([1.0, 2, 3, 1])
    header = kind.header_class(endianness=byte_order)
    image = kind(np.arange(np.prod(shape), dtype="float32").reshape(shape), affine, header)
    image.set_qform(affine, 2)
    image.set_sform(affine, 4)
    image.header.set_xyzt_units("mm", "sec")
    image.header["pixdim"][4] = 2.2
    for name, value in (STATISTIC | SLICE_TIMING).items():
        image.header[name] = value
    image.header.extensions.extend(nib.nifti1.Nifti1Extension(*each) for each in extensions)
    image.to_filename(path)
    return path
