"""voxwarp.sitk against SimpleITK."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from itk_objects import LINEAR, pixels, place
from numpy.testing import assert_allclose, assert_array_equal
from strategies import TYPES, error_bound, generators, seeded, shapes, values

itk = pytest.importorskip("SimpleITK")
sitk = pytest.importorskip("voxwarp.sitk")
pytestmark = pytest.mark.filterwarnings("ignore:the output misses")

ORDERS = {itk.sitkNearestNeighbor: 0, itk.sitkLinear: 1} | {
    getattr(itk, f"sitkBSpline{kind}{n}"): n for n in range(1, 6) for kind in ("", "ResamplerOrder")
}
ORDERS |= {itk.sitkGaussian: 1, itk.sitkLanczosWindowedSinc: 1}  # held to linear's error bound
PIXELS = [
    "UInt8",
    "Int8",
    "UInt16",
    "Int16",
    "UInt32",
    "Int32",
    "UInt64",
    "Int64",
    "Float32",
    "Float64",
]


def assert_same_grid(found, expected):
    for question in (
        "GetSize",
        "GetSpacing",
        "GetOrigin",
        "GetDirection",
        "GetPixelID",
        "GetNumberOfComponentsPerPixel",
    ):
        assert getattr(found, question)() == getattr(expected, question)()


# ITK reads out of bounds with a B-spline on an axis of fewer than four voxels.
@seeded
@given(
    shapes(2, 3, shortest=4),
    st.sampled_from(TYPES),
    st.sampled_from([None, *PIXELS]),
    st.sampled_from([0, 0, 3]),
    st.sampled_from(sorted(ORDERS)),
    st.sampled_from(["own", "reference", "size", "filter"]),
    generators,
)
def test_resample(shape, dtype, pixel, components, interpolator, form, random):
    voxels = values(random, (*shape, components) if components else shape, dtype)
    image = place(itk.GetImageFromArray(voxels, isVector=components > 0), random)
    reference = place(itk.Image(random.integers(1, 20, len(shape)).tolist(), itk.sitkUInt8), random)
    transform = LINEAR[random.choice(list(LINEAR))](len(shape), random)
    prefix = "sitkVector" if components else "sitk"

    def resample(module, pixel_type):
        tail = (transform, interpolator, 7, pixel_type)
        if form == "own":
            return module.Resample(image, *tail)
        if form == "reference":
            return module.Resample(image, reference, *tail)
        if form == "size":
            grid = reference.GetOrigin(), reference.GetSpacing(), reference.GetDirection()
            return module.Resample(image, reference.GetSize(), *tail[:2], *grid, *tail[2:])
        resampler = module.ResampleImageFilter()
        resampler.SetReferenceImage(reference)
        resampler.SetTransform(transform)
        resampler.SetInterpolator(interpolator)
        resampler.SetDefaultPixelValue(7)
        resampler.SetOutputPixelType(pixel_type)
        return resampler.Execute(image)

    pixel_type = getattr(itk, prefix + pixel) if pixel else itk.sitkUnknown
    found = resample(sitk, pixel_type)
    assert_same_grid(found, resample(itk, pixel_type))
    found, exact = pixels(found), pixels(resample(itk, getattr(itk, prefix + "Float64")))
    # ITK's own prefilter is good to about 1e-9, and picks taps by positions in float32.
    allowed = max(error_bound(dtype, found.dtype, ORDERS[interpolator]), 100 * 1e-7)
    least, most = exact - allowed, exact + allowed
    if found.dtype.kind != "f":
        limits = np.iinfo(found.dtype)
        least, most = (np.trunc(each).clip(limits.min, limits.max) for each in (least, most))
    elif found.dtype == "f4":
        least, most = least.astype("f4"), most.astype("f4")
    # Within 2^-16 of a tie voxwarp snaps and ITK does not, which is about one voxel in 10,000.
    assert np.count_nonzero((found < least) | (found > most)) <= max(components, 1) * (
        found.size > 500
    )


@pytest.fixture
def image():
    return place(
        itk.GetImageFromArray(values(np.random.default_rng(0), (5, 6, 7), "i2")),
        np.random.default_rng(0),
    )


def test_keywords_and_defaults(image):
    reference = itk.Image(4, 4, 4, itk.sitkUInt8)
    common = {"outputPixelType": itk.sitkFloat64, "defaultPixelValue": 3}
    for keywords in (
        {},
        {"referenceImage": reference},
        {"size": (4, 5, 6), "outputSpacing": (0.7,) * 3},
    ):
        found, expected = (module.Resample(image, **keywords, **common) for module in (sitk, itk))
        assert_same_grid(found, expected)
        assert_allclose(pixels(found), pixels(expected), atol=1e-9)


def test_a_transform_may_come_before_a_grid_that_is_named(image):
    move = itk.TranslationTransform(3, (0.3, 0, 0))
    for grid in ({"referenceImage": image[1:4]}, {"size": [4, 5, 6]}):
        found, expected = (
            each.Resample(image, move, itk.sitkNearestNeighbor, **grid) for each in (sitk, itk)
        )
        assert_array_equal(pixels(found), pixels(expected))


@pytest.mark.parametrize("cores", [1, 4])
def test_a_large_output_and_an_empty_one(image, cores, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(cores))
    job = (
        image,
        (128, 100, 90),
        itk.Transform(),
        itk.sitkNearestNeighbor,
        (-3.01, -3.02, -3.03),
        (0.1013,) * 3,
    )
    found, expected = sitk.Resample(*job), itk.Resample(*job)
    assert_same_grid(found, expected)
    assert np.mean(pixels(found) != pixels(expected)) < 1e-3 < np.mean(pixels(found) != 0)
    assert sitk.ResampleImageFilter().Execute(image).GetSize() == (0, 0, 0)


def test_the_result_outlives_the_input_and_the_input_is_untouched(image):
    before = pixels(image)
    found = sitk.Resample(image, interpolator=itk.sitkBSpline)
    assert_array_equal(pixels(image), before)
    image[0, 0, 0] = 1234
    assert_array_equal(pixels(found), before)


def test_a_default_value_is_cast_as_in_itk(image):
    job = (
        itk.Cast(image, itk.sitkUInt8),
        itk.TranslationTransform(3, (3, 0, 0)),
        itk.sitkNearestNeighbor,
    )
    assert_array_equal(pixels(sitk.Resample(*job, 2.7)), pixels(itk.Resample(*job, 2.7)))
    with pytest.warns(UserWarning, match="becomes 44"):
        assert 44 in pixels(sitk.Resample(*job, 300))


def test_every_other_name_is_simpleitks():
    assert sitk.ReadImage is itk.ReadImage
    assert sitk.__version__ == itk.__version__
    assert {"sitkLinear", "Resample"} <= set(sitk.__all__)


def test_a_grid_that_misses_the_input_draws_a_warning(image):
    with pytest.warns(UserWarning, match="misses"):
        sitk.Resample(image, itk.TranslationTransform(3, (500, 0, 0)))


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"interpolator": 99}, RuntimeError, "interpolator"),
        ({"transform": itk.BSplineTransform(3, 0)}, RuntimeError, "order 0"),
        ({"transform": itk.DisplacementFieldTransform(3)}, RuntimeError, "no field"),
        ({"transform": itk.ScaleTransform(3, (1, 0, 1))}, RuntimeError, "singular"),
        ({"transform": itk.Euler2DTransform()}, RuntimeError, "transform"),
        ({"transform": np.eye(4)}, TypeError, "transform"),
        ({"size": (2.5, 2, 2)}, TypeError, "size"),
        ({"size": (2, 2, 2), "outputSpacing": (1, 0, 1)}, ValueError, "outputSpacing"),
        ({"outputPixelType": itk.sitkComplexFloat32}, ValueError, "outputPixelType"),
        ({"referenceImage": itk.Image(2, 2, itk.sitkUInt8)}, ValueError, "referenceImage"),
    ],
)
def test_what_cannot_be_done_names_itself(image, keywords, error, words):
    with pytest.raises(error, match=words):
        sitk.Resample(image, **keywords)
