"""Pairs of oblique images for other programs to register, and comparing what those make of them.

The moving image is a series: the scan, each voxel's index, and ones. So a resampled series shows
where the transform led each voxel, even where the scan is flat, and whether padding was mixed in.
"""

import functools
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

LPS_FROM_RAS = np.diag([-1.0, -1, 1, 1])
FRAMES = 5
BOUND = 1e-5  # of single precision, as a share of the largest value
# The programs keep positions of 100 mm in float32, and sum up to 64 of them, each good to 1e-5 mm.
VOXELS = 1e-4


def run(words, folder):
    """Runs another program, or skips the test if that is not installed."""
    words = words.split()
    if not shutil.which(words[0]):
        pytest.skip(f"{words[0]} is not installed")
    env = os.environ | {"OMP_NUM_THREADS": "1", "MRTRIX_NTHREADS": "0"}
    process = subprocess.run(words, cwd=folder, env=env, capture_output=True, check=False)
    assert process.returncode == 0, process.stderr.decode()
    return process.stdout.decode()


@functools.cache
def brain():
    """The corpus's T1 at 7 mm or, without the corpus, blobs in an ellipsoid."""
    if corpus := os.environ.get("VOXWARP_CORPUS"):
        scan = nib.load(Path(corpus) / "real/brain_mr/ch2.nii.gz").get_fdata(dtype=np.float32)
        return scan[3:178, :, 3:178].reshape(25, 7, 31, 7, 25, 7).mean((1, 3, 5))
    noise = np.random.default_rng(1).uniform(0, 200, (25, 31, 25))
    radius = np.linalg.norm(np.indices(noise.shape).T / np.array(noise.shape) - 0.5, axis=-1).T
    return ndimage.gaussian_filter(noise * (radius < 0.4), 1)


def placed(shape, degrees, spacing, centre):
    """The matrix, in RAS, of a turned grid."""
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() * spacing
    affine[:3, 3] = centre - affine[:3, :3] @ (np.array(shape) - 1) / 2
    return affine


def save(path, values, affine, qform=None, **fields):
    """A `qform` that is given is the scanner's, and the sform is then an aligned space."""
    image = nib.Nifti1Image(np.asarray(values, np.float32), affine)
    image.set_sform(affine, 1 if qform is None else 2)
    image.set_qform(affine if qform is None else qform, 1)
    for name, value in fields.items():
        image.header[name] = value
    nib.save(image, path)
    return path


def indices(shape):
    return np.moveaxis(np.indices(shape, float), 0, -1)


def waves(shape):
    """Smooth displacements of a few millimetres."""
    x, y, z = np.indices(shape)
    return np.stack([4 * np.sin(y / 5) + 2, 3 * np.cos(z / 4), 5 * np.sin(x / 6)], -1)


def as_frames(path):
    values = nib.load(path).get_fdata()
    return values.reshape(*np.atleast_3d(values).shape[:3], -1)


@dataclass
class Pair:
    """A folder with reference.nii, moving.nii, series.nii and each frame of that."""

    folder: Path
    voxwarp: object
    ndim: int = 3

    @classmethod
    def make(cls, folder, voxwarp, mirrored, ndim=3, aligned=False):
        """`mirrored` names the left-handed image. An `aligned` image has two forms that differ."""
        scan = brain() if ndim == 3 else brain()[:, :, 12:13]
        tilt = 1 if ndim == 3 else 0
        for name, degrees, spacing, centre in [
            ("reference", (8 * tilt, -5 * tilt, 12), (7, 7, 7), (3, -10, 8 * tilt)),
            ("moving", (3 * tilt, 4 * tilt, 5), (7.2, 6.6, 7.4), (8, -4, 3 * tilt)),
        ]:
            sign = -1 if name == mirrored else 1
            spacing = np.multiply(spacing, (sign, 1, 1))
            affine = placed(scan.shape, degrees, spacing, centre)
            qform = placed(scan.shape, (0, 9, -9), spacing, (20, 0, 0)) if aligned else None
            values = scan[::sign]
            save(folder / f"{name}.nii", values if ndim == 3 else values[..., 0], affine, qform)
        series = np.concatenate(
            [values[..., None], indices(values.shape) + 1, np.ones((*values.shape, 1))], -1
        )
        save(folder / "series.nii", series, affine, qform)
        for i, frame in enumerate(np.moveaxis(series, -1, 0)):
            save(folder / f"frame{i}.nii", frame if ndim == 3 else frame[..., 0], affine, qform)
        return cls(folder, voxwarp, ndim)

    def __truediv__(self, name):
        return self.folder / name

    def run(self, *commands):
        return "".join(run(words, self.folder) for words in commands)

    def resample(self, flags, image="series.nii", status=0, interp="linear"):
        """Gives the frames, or with a `status` the error."""
        if self.ndim == 2 and image == "series.nii":  # a series of NIfTI has three axes
            return np.concatenate(
                [self.resample(flags, f"frame{i}.nii") for i in range(FRAMES)], -1
            )
        words = f"resample {image} ours.nii --like reference.nii --interp {interp} {flags}"
        process = self.voxwarp(*words.split(), cwd=self.folder, status=status)
        return process.stderr if status else as_frames(self / "ours.nii")

    def inside(self, series):
        """Where a resampled series came from within the moving image's outermost voxels."""
        size = np.array(nib.load(self / "series.nii").shape[:3])
        index = series[..., 1:4] - 1
        is_within = ((index > 0.01) & (index < size - 1.01) | (size == 1)).all(-1)
        return is_within & (series[..., 4] > 1 - BOUND)

    def assert_same(self, ours, theirs, voxels=VOXELS):
        """Programs differ in what they do within a voxel of the faces, so that is left out."""
        assert ours.shape == theirs.shape
        inside = self.inside(ours) | self.inside(theirs)
        assert inside.mean() > 0.3
        np.testing.assert_allclose(ours[inside][:, 1:], theirs[inside][:, 1:], rtol=0, atol=voxels)
        self.assert_same_scan(ours[inside][:, 0], theirs[inside][:, 0], voxels - VOXELS)

    @staticmethod
    def assert_same_scan(ours, theirs, drift=0):
        """A `drift` of their positions, in voxels, adds that share of the largest value."""
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=(BOUND + drift) * brain().max())
