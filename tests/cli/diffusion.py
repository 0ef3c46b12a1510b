"""Tiny diffusion scans and tensor images on oblique grids, made without voxwarp."""

import shutil
import subprocess

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

RAS = np.diag([-1.0, -1, 1])
UPPER, LOWER = np.triu_indices(3), np.tril_indices(3)
SIZE = 7, 6, 5
MOTION = Rotation.from_rotvec([0.3, -0.5, 0.4]).as_matrix()  # from output points to input points
TURN = MOTION.T  # of the content
BVEC = np.vstack([np.zeros(3), Rotation.random(9, random_state=3).apply([1, 0, 0])])
BVAL = np.array([0] + [1000] * 9)


def program(name, *words):
    """Runs a real program, and gives what it prints."""
    if not shutil.which(name):
        pytest.skip(f"put {name} on PATH to compare with it")
    done = subprocess.run([name, *map(str, words)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def axes_of(seed, hand):
    tilt = Rotation.from_rotvec(np.random.default_rng(seed).uniform(-0.4, 0.4, 3))
    return tilt.as_matrix() * [1, hand, 1]


def place(axes, size, spacing):
    """The steps and the origin, in LPS, of a grid whose centre is near the world's origin."""
    steps = axes * spacing
    return steps, 0.123 - steps @ (np.subtract(size[:3], 1) / 2)


def save_nifti(path, voxels, axes, intent=None, spacing=(2, 2.5, 3)):
    affine = np.eye(4)
    affine[:3] = RAS @ np.column_stack(place(axes, voxels.shape, spacing))
    image = nib.Nifti1Image(voxels, affine)
    image.set_qform(affine, 1)
    image.set_sform(affine, 1)
    if intent:
        image.header.set_intent(intent)
    nib.save(image, path)


def save_nrrd(path, voxels, axes, kind, fields=()):
    """In RAS. The voxels have their components last, and the file has them first."""
    steps, origin = place(axes, voxels.shape, (2, 2.5, 3))
    header = {
        "space": "right-anterior-superior",
        "space directions": np.vstack([[np.nan] * 3, (RAS @ steps).T]),
        "space origin": RAS @ origin,
        "kinds": [kind, "space", "space", "space"],
    }
    nrrd.write(path, np.moveaxis(voxels, -1, 0), header | dict(fields))


def save_study(hands):
    """Writes like.nii and motion.mat. Gives the axes of an input, and those of like.nii."""
    axes = axes_of(1, hands[0]), axes_of(2, hands[1])
    save_nifti("like.nii", np.zeros((5, 4, 4), "uint8"), axes[1], spacing=(1.7, 1.9, 1.6))
    sitk.WriteTransform(sitk.AffineTransform(MOTION.ravel(), (0, 0, 0)), "motion.mat")
    return axes


def some_tensors(size=SIZE):
    """Each voxel has its own, with eigenvalues like a brain's."""
    rng = np.random.default_rng(5)
    vectors = Rotation.random(np.prod(size), random_state=4).as_matrix().reshape(*size, 3, 3)
    values = rng.uniform(0.8, 1.2, (*size, 1, 3)) * [1.7e-3, 0.7e-3, 0.3e-3]
    return unpacked(packed(vectors * values @ vectors.swapaxes(-1, -2), UPPER), UPPER)


def packed(tensors, order):
    return tensors[..., order[0], order[1]]


def unpacked(components, order):
    tensors = np.zeros((*components.shape[:-1], 3, 3))
    tensors[..., order[0], order[1]] = tensors[..., order[1], order[0]] = components
    return tensors


def turned(matrix, tensors):
    return matrix @ tensors @ matrix.T


def signal_of(tensors, directions=BVEC):
    return 100 * np.exp(-BVAL * np.einsum("vi,...ij,vj->...v", directions, tensors, directions))


def save_series(stem, axes):
    save_nifti(f"{stem}.nii.gz", signal_of(some_tensors()).astype("float32"), axes)
    np.savetxt(f"{stem}.bvec", BVEC.T)
    np.savetxt(f"{stem}.bval", BVAL[None], "%d")


def save_as_itk(path, source, keys=()):
    """A NIfTI file's tensors as components in ITK's order, with no mark but these keys."""
    affine = RAS @ nib.load(source).affine[:3]
    spacing = np.linalg.norm(affine[:, :3], axis=0)
    values = packed(unpacked(voxels(source), LOWER), UPPER).transpose(2, 1, 0, 3)
    image = sitk.GetImageFromArray(values)
    image.SetSpacing(spacing)
    image.SetOrigin(affine[:, 3])
    image.SetDirection((affine[:, :3] / spacing).ravel())
    for key in dict(keys).items():
        image.SetMetaData(*key)
    sitk.WriteImage(image, path)


def voxels(path):
    return nib.load(path).get_fdata().squeeze()


def nifti_in_world(path):
    """The tensors of a NIfTI file, in LPS."""
    image = nib.load(path)
    assert image.header.get_intent()[0] == "symmetric matrix"
    steps = RAS @ image.affine[:3, :3]
    return turned(steps / np.linalg.norm(steps, axis=0), unpacked(voxels(path), LOWER))
