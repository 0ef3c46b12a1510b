"""Random SimpleITK images and transforms, which all lie around the same few millimetres."""

import numpy as np
import pytest
import voxwarp as vw

itk = pytest.importorskip("SimpleITK")


def place(image, random):
    ndim = image.GetDimension()
    image.SetSpacing(random.uniform(0.5, 2, ndim))
    image.SetOrigin(random.uniform(-3, 0, ndim))
    if random.integers(2):
        image.SetDirection((np.eye(ndim) + random.uniform(-0.3, 0.3, (ndim, ndim))).ravel())
    return image


def pixels(image):
    return itk.GetArrayFromImage(image)


def as_voxwarp(image):
    array = pixels(image)
    layout = "zyxc"[3 - image.GetDimension() :][: array.ndim]
    return vw.Image(
        array, image.GetSpacing(), image.GetOrigin(), image.GetDirection(), layout=layout
    )


def nudged(in_2d, in_3d):
    """Makes the class's transform, with every parameter off the identity's."""

    def make(ndim, random):
        transform = (in_2d if ndim == 2 else in_3d)()
        start = np.array(transform.GetParameters())
        transform.SetFixedParameters(
            [*random.uniform(0, 5, ndim), 0][: transform.GetNumberOfFixedParameters()]
        )
        transform.SetParameters(start + random.uniform(-0.15, 0.15, len(start)))
        return transform

    return make


def of_kind(kind):
    """Plain `Transform` objects, since some kinds have no class."""
    return nudged(lambda: itk.Transform(2, kind), lambda: itk.Transform(3, kind))


def composite(*makers):
    return lambda ndim, random: itk.CompositeTransform([make(ndim, random) for make in makers])


def vectors(ndim, random):
    shape = (*random.integers(5, 9, ndim), ndim)
    return place(itk.GetImageFromArray(random.uniform(-2, 2, shape), isVector=True), random)


def field(ndim, random):
    return itk.DisplacementFieldTransform(vectors(ndim, random))


def nearest_field(ndim, random):
    transform = field(ndim, random)
    transform.SetInterpolator(itk.sitkNearestNeighbor)
    return transform


def smoothed_field(ndim, random):
    transform = field(ndim, random)
    transform.SetSmoothingGaussianOnUpdate()
    return transform


def bspline_of(control_points, order):
    axes = range(control_points.GetDimension())
    return itk.BSplineTransform(
        [itk.VectorIndexSelectionCast(control_points, a) for a in axes], order
    )


def bspline(order):
    return lambda ndim, random: bspline_of(vectors(ndim, random), order)


def nearest_in_composite(ndim, random):
    """SimpleITK keeps the interpolator only of the member that a composite starts from."""
    transform = itk.CompositeTransform(nearest_field(ndim, random))
    transform.AddTransform(field(ndim, random))
    transform.GetParameters()  # as an optimiser does
    return transform


euler = nudged(itk.Euler2DTransform, itk.Euler3DTransform)
affine = of_kind(itk.sitkAffine)
LINEAR = {
    "identity": lambda ndim, random: itk.Transform(),
    "translation": of_kind(itk.sitkTranslation),
    "scale": of_kind(itk.sitkScale),
    "logarithmic scale": of_kind(itk.sitkScaleLogarithmic),
    "euler": euler,
    "similarity": nudged(itk.Similarity2DTransform, itk.Similarity3DTransform),
    "affine": affine,
    "linear composite": composite(euler, affine),
    "empty composite": lambda ndim, random: itk.CompositeTransform(ndim),
}
ONLY_3D = {
    name: nudged(None, getattr(itk, f"{name}Transform"))
    for name in (
        "Versor",
        "VersorRigid3D",
        "ScaleVersor3D",
        "ScaleSkewVersor3D",
        "ComposeScaleSkewVersor3D",
    )
}
WARPS = {
    "field": field,
    "nearest field": nearest_field,
    "smoothed field": smoothed_field,
    **{f"bspline {order}": bspline(order) for order in (1, 2, 3)},
    "composite": composite(affine, field, euler, bspline(3)),
    "nested composite": composite(
        composite(field, affine), composite(bspline(2), composite(euler, field))
    ),
    "nearest in composite": nearest_in_composite,
}
