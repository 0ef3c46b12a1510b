"""A tiny study with its registration, written by ITK."""

import numpy as np
import SimpleITK as sitk
from scans import turn_about


def image_about_zero(voxels, spacing, degrees):
    """An image that is turned about z, with its centre near the world's origin."""
    ndim = len(spacing)
    image = sitk.GetImageFromArray(voxels, isVector=voxels.ndim > ndim)
    direction = turn_about(2, degrees)[:ndim, :ndim]
    image.SetSpacing(spacing)
    image.SetDirection(direction.ravel())
    image.SetOrigin(0.123 - direction @ (np.multiply(image.GetSize(), spacing) / 2))
    return image


def series_of(frames):
    """2.2 s apart, from 5 s on."""
    return sitk.JoinSeries(frames, 5, 2.2)


def frame_motion(frame):
    return sitk.Euler3DTransform((0, 0, 0), 0.03 * frame, 0, -0.02 * frame, (0.2 * frame, 0.1, 0))


def write_list(path, transforms):
    lines = ["#Insight Transform File V1.0"]
    for each in transforms:
        lines += [
            f"Transform: {each.GetName()}_double_3_3",
            f"Parameters: {' '.join(map(repr, each.GetParameters()))}",
            f"FixedParameters: {' '.join(map(repr, each.GetFixedParameters()))}",
        ]
    path.write_text("\n".join(lines) + "\n")


def write_study(folder):
    """Noise on grids that all differ, so that no mistake cancels. mni.nii reaches beyond t1.nii."""
    rng = np.random.default_rng(7)

    def scan(shape=(9, 11, 12), spacing=(1, 1.5, 2)):
        return image_about_zero(rng.uniform(-50, 100, shape).astype("float32"), spacing, 10)

    def plane():
        return scan((11, 12), (1, 1.5))

    def warp(shape, spacing):
        return image_about_zero(rng.uniform(-1, 1, shape).astype("float32"), spacing, -5)

    images = {
        "t1.nii": scan(),
        "mni.nii": image_about_zero(np.zeros((10, 12, 11), "uint8"), (1.3, 1.4, 1.9), -20),
        "atlas.nii": image_about_zero(rng.integers(1, 5, (9, 11, 12), "int32"), (1, 1.5, 2), 10),
        "bold.nii": series_of([scan() for _ in range(3)]),
        "channels.nii": sitk.Compose(scan(), scan()),
        "1Warp.nii.gz": warp((5, 6, 4, 3), (3, 3, 3)),
        "1InverseWarp.nii.gz": warp((5, 6, 4, 3), (3, 3, 3)),
        "plane.nii": plane(),
        "planes.nii": series_of([plane() for _ in range(4)]),
        "plane_ref.nii": image_about_zero(np.zeros((12, 11), "uint8"), (1.3, 1.4), -20),
        "plane_warp.nii.gz": warp((6, 4, 2), (3, 3)),
    }
    for name, image in images.items():
        sitk.WriteImage(image, folder / name)

    matrix = turn_about(0, 8) @ np.diag([1.1, 0.9, 1.05])
    affine = sitk.AffineTransform(matrix.ravel(), (0.31, -0.42, 0.27), (1, 2, -1))
    spline = sitk.BSplineTransformInitializer(images["mni.nii"], (2, 1, 2))
    spline.SetParameters(rng.uniform(-2, 2, spline.GetNumberOfParameters()))
    field = sitk.DisplacementFieldTransform(
        sitk.Cast(images["1Warp.nii.gz"], sitk.sitkVectorFloat64)
    )
    transforms = {
        "0Affine.mat": affine,
        "rigid.txt": sitk.Euler3DTransform((1, 0, 1), 0.1, -0.05, 0.2, (0.3, 0.4, 0.2)),
        "spline.tfm": spline,
        "composite.h5": sitk.CompositeTransform([affine, field]),
        "plane.mat": sitk.Euler2DTransform((1, 0), 0.2, (0.3, 0.4)),
    }
    for name, transform in transforms.items():
        sitk.WriteTransform(transform, folder / name)
    write_list(folder / "motion.tfm", [frame_motion(frame) for frame in range(3)])


def itk_transform(path):
    """What a transform file or a displacement field holds."""
    if str(path).endswith((".nii.gz", ".nrrd")):
        return sitk.DisplacementFieldTransform(sitk.ReadImage(path, sitk.sitkVectorFloat64))
    return sitk.ReadTransform(path)


def itk_resample(image, like, chain, interpolator=sitk.sitkLinear, **options):
    """ITK's voxels, in double. The first of the chain acts on the output point first."""
    transform = sitk.CompositeTransform(like.GetDimension())
    for member in reversed(chain):
        transform.AddTransform(member)
    image = sitk.Cast(image, sitk.sitkFloat64)
    return sitk.GetArrayFromImage(sitk.Resample(image, like, transform, interpolator, **options))


def voxels_of(path):
    return sitk.GetArrayFromImage(sitk.ReadImage(path))
