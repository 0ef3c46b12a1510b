"""Small oblique images of either handedness, for the transforms of FSL and FreeSurfer."""

import itertools

import nibabel as nib
import numpy as np
import pytest
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage
from scipy.spatial.transform import Rotation

LPS = np.diag([-1.0, -1, 1, 1])

# The signs of the moving image's first axis and of the reference's.
both_hands = pytest.mark.parametrize("hands", list(itertools.product([1, -1], repeat=2)), ids=str)


def turn(*degrees):
    return Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()


def head(shape, spacing, degrees, centre, seed):
    linear = turn(*degrees) * spacing
    affine = from_matvec(linear, centre - linear @ (np.array(shape) - 1) / 2)
    voxels = np.random.default_rng(seed).uniform(10, 100, shape).astype("f4")
    image = nib.Nifti1Image(voxels, affine.astype("f4"))
    image.set_qform(image.affine, 1)
    return image


def save_pair(hands=(1, -1)):
    """Writes moving.nii and reference.nii into the working folder."""
    head((14, 15, 13), (2.2 * hands[0], 2, 2.5), (10, -7, 20), (5, -8, 3), 1).to_filename(
        "moving.nii"
    )
    head((13, 12, 11), (2 * hands[1], 2.25, 2.5), (-6, 12, 5), (-2, 4, 9), 2).to_filename(
        "reference.nii"
    )
    return nib.load("moving.nii"), nib.load("reference.nii")


def give_other_qforms(*images):
    """Saves them as after a coregistration, so that ITK takes a qform that is not the sform."""
    for i, image in enumerate(images):
        copy = nib.Nifti1Image(image.get_fdata(dtype="f4").copy(), image.affine)
        copy.set_qform(from_matvec(turn(4, 9 * i, -7), (3, i, -2)) @ image.affine, 1)
        copy.set_sform(image.affine, 2)
        copy.to_filename(image.get_filename())


def indices(shape):
    return np.moveaxis(np.indices(shape[:3], float), 0, -1)


def waves(shape):
    """Smooth displacements, of about a voxel."""
    x, y, z = np.indices(shape[:3])
    return np.stack([2 * np.sin(y / 3), 1.5 * np.cos(z / 2), np.sin((x + y) / 4)], -1)


def moving_indices(transform, moving, reference):
    """Where voxwarp's transform leads each voxel of the reference."""
    points = transform(apply_affine(LPS @ reference.affine, indices(reference.shape)))
    return apply_affine(np.linalg.inv(LPS @ moving.affine), points)


def assert_resampled(path, moving, expected_indices, atol=0.02):
    """Compares a linear result with SciPy's, where the indices lie between the voxels' centres."""
    inside = ((expected_indices >= 0) & (expected_indices <= np.array(moving.shape) - 1)).all(-1)
    expected = ndimage.map_coordinates(moving.get_fdata(), expected_indices[inside].T, order=1)
    assert inside.mean() > 0.3
    np.testing.assert_allclose(nib.load(path).get_fdata()[inside], expected, atol=atol)


# A text as people's editors and shells save it.
SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
}
