"""The examples in README.md and docs/, and the files that they name."""

import re
from pathlib import Path

import nibabel
import numpy as np
import SimpleITK as sitk
import tifffile
import voxwarp as vw
from dicom_files import VOLUME, save, segmentation, write_series

ROOT = Path(__file__).resolve().parents[2]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def command_lines(page):
    """The pipelines that run the command, each on one line, but for those that reach a host."""
    script = "".join(blocks(page, "sh")).replace("\\\n", "").replace("|\n", "|")
    lines = [line for line in script.splitlines() if not re.search(r"(https?|s3)://", line)]
    return [line for line in lines if re.search(r"(^|\|) *voxwarp ", line)]


def pages_with(language):
    return [page for page in PAGES if blocks(page, language)]


def write_inputs():
    """Into the working folder."""
    scan = vw.Image(np.ones((10, 20, 20), "i2"), (0.8, 0.8, 2.5), unit="mm")
    scans = "ct.nii.gz ct.nrrd t1.nii t1.nii.gz mni.nii mni.nii.gz atlas.nii.gz pet.nii.gz"
    Path("scans").mkdir()
    for name in *scans.split(), "head.nrrd", "labels.nrrd", "scans/a.nii.gz", "scans/b.nii.gz":
        vw.write(name, scan)
    for name in "stack.tif", "nuclei.tif", "raw.zarr":
        vw.write(name, vw.Image(np.ones((16, 16, 16), "u2"), unit="um"))
    with tifffile.TiffWriter("plate.ome.tif") as plate:
        for well in range(4):
            plate.write(np.full((8, 8), well, "u1"))
    for name in "dem.tif", "rain.tif":
        vw.write(name, np.ones((9, 9), "f4"))
        Path(name).with_suffix(".tfw").write_text("30\n0\n0\n-30\n4e5\n5e6\n")
    vw.write("sea.nrrd", vw.Image(np.ones((4, 20, 20), "f4")))
    vw.write("bold.nii", vw.Image(np.ones((2, 4, 5, 6), "f4"), layout="tzyx"))
    for name, volumes in ("dwi", 2), ("dti_tensor", 6), ("peaks", 9):
        vw.write(f"{name}.nii.gz", vw.Image(np.ones((volumes, 4, 5, 6), "f4"), layout="tzyx"))
    Path("dwi.bvec").write_text("0 1\n0 0\n0 0\n")
    vw.write("dti.nrrd", vw.Image(np.ones((4, 5, 6, 6), "f4"), layout="zyxc"))
    tensors = Path("dti.nrrd").read_bytes().replace(b"vector", b"3D-symmetric-matrix")
    Path("dti.nrrd").write_bytes(tensors)
    write_series(Path("series"))
    write_series(Path("study"), SeriesNumber=4)
    save("seg.dcm", segmentation(VOLUME[:2] > 2000, [1, 2], [0, 2.5]))

    for name in "1Warp.nii.gz", "1InverseWarp.nii.gz":
        sitk.WriteImage(sitk.Image([4, 4, 4], sitk.sitkVectorFloat32), name)
    for name in "0Affine.mat", "0GenericAffine.mat":
        sitk.WriteTransform(sitk.AffineTransform(3), name)
    frame = "Transform: TranslationTransform_double_3_3\nParameters: 1 0 0\nFixedParameters:\n"
    Path("motion.tfm").write_text("#Insight Transform File V1.0\n" + 2 * frame)

    warp = nibabel.Nifti1Image(np.zeros((4, 4, 4, 1, 3), "f4"), np.eye(4))
    warp.header.extensions.append(nibabel.nifti1.Nifti1Extension(4, b'"x_delta~y_delta~z_delta"'))
    nibabel.save(warp, "anat_WARP.nii")
    for name, program, frames in ("anat", "3dAllineate", 1), ("volreg", "3dvolreg", 2):
        np.savetxt(
            f"{name}.aff12.1D", [np.eye(3, 4).ravel()] * frames, header=f"{program} matrices"
        )
    for name in "affine.mat", "bold2t1.mat", "t1_to_mni.mat", "bold_to_t1.mat":
        np.savetxt(name, np.eye(4))
    for name in "bold.nii.gz", "aseg.mgz":
        vw.write(name, scan)
    Path("register.lta").write_text(
        "type = 1\nnxforms = 1\n1 4 4\n" + Path("affine.mat").read_text()
    )
    sitk.WriteImage(sitk.Image([4, 4, 4], sitk.sitkVectorFloat32), "warp.nii.gz")

    Path("results").mkdir()
    Path("TransformParameters.1.txt").write_text(
        '(Transform "TranslationTransform")\n(TransformParameters 1 2 3)\n'
        "(FixedImageDimension 3)\n(Size 2 2 2)\n"
    )

    np.save("salinity.npy", np.ones((2, 2, 2)))
    for name in "landmarks.csv", "floats.csv":
        Path(name).write_text("x,y,z\n1,1,1\n")
    for name in "x.txt", "y.txt", "z.txt":
        Path(name).write_text("0 2")
