"""`preview --overlay`: where the second image falls, and in what colours."""

import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_array_equal
from PIL import Image
from scans import Scan, turn_about

MIDDLE = 256


@pytest.fixture
def draw(voxwarp):
    def run(words):
        assert voxwarp("preview", "in.nrrd", "out.png", *words.split()).stderr == ""
        with Image.open("out.png") as picture:
            return np.asarray(picture.convert("RGB")).astype(int)

    return run


def blob(ndim, origin=0, **place):
    offsets = np.indices((16,) * ndim) - 7.5
    squares = sum((each / (3 + axis)) ** 2 for axis, each in enumerate(offsets))
    return Scan(np.exp(-squares).astype("float32"), origin=origin, **place)


def square(label=1):
    labels = np.zeros((16, 16), "uint8")
    labels[4:12, 4:12] = label
    return labels


@pytest.mark.parametrize("ndim", [2, 3])
def test_images_are_grey_where_they_agree_and_fringed_where_not(draw, ndim):
    blob(ndim).save("in.nrrd")
    blob(ndim, origin=np.eye(ndim)[0] * 2).save("moved.nrrd")
    red, green, blue = draw("--overlay moved.nrrd")[MIDDLE, :512].T
    assert_array_equal(red, blue)
    assert (green - red)[:MIDDLE].max() > 50
    assert (red - green)[MIDDLE:].max() > 50
    shift = ",".join(["-2", "0", "0"][:ndim])
    assert np.abs(draw(f"--overlay moved.nrrd --translate {shift}") - draw("")).max() <= 1


@pytest.mark.parametrize("cap", ["", "--max-memory 1400K"])
def test_the_overlay_goes_through_a_warp_from_any_grid_and_unit(draw, cap):
    turn = turn_about(2, 25) * [1, -1, 1]
    blob(3, direction=turn, unit="mm").save("in.nrrd")
    blob(3, origin=(3000, 0, -1000), spacing=1000, direction=turn, unit="um").save("moved.nrrd")
    field = sitk.GetImageFromArray(np.broadcast_to([3.0, 0, -1], (20, 20, 20, 3)))
    field.SetSpacing((4, 4, 4))
    field.SetOrigin((-40, -40, -40))
    sitk.WriteImage(field, "warp.nii")
    assert np.abs(draw(f"--overlay moved.nrrd -t warp.nii {cap}") - draw("")).max() <= 1


def test_segments_are_outlined_and_tinted_in_their_own_colours(draw):
    Scan(np.zeros((16, 16), "float32")).save("in.nrrd")
    layers = sitk.GetImageFromArray(np.stack([square(7), np.roll(square(7), 4, 0)], -1), True)
    for layer, colour in enumerate(["1 0 0.2", "0 1 0"]):
        for key, value in ("Color", colour), ("LabelValue", "7"), ("Layer", str(layer)):
            layers[f"Segment{layer}_{key}"] = value
    sitk.WriteImage(layers, "layers.seg.nrrd")
    column = draw("--overlay layers.seg.nrrd")[:, MIDDLE]
    expected = [(0, 0, 0), (255, 0, 51), (51, 0, 10), (0, 255, 0), (0, 51, 0)]
    assert_array_equal(column[[127, 128, 129, 256, 450]], expected)


def test_a_palette_colours_labels_or_is_applied(draw):
    Scan(np.zeros((16, 16), "float32")).save("in.nrrd")
    labels = Image.fromarray(square(2), "P")
    labels.putpalette([0, 0, 0, 1, 1, 1, 30, 60, 240])
    labels.save("labels.png")
    assert_array_equal(draw("--overlay labels.png")[128, MIDDLE], (30, 60, 240))
    assert_array_equal(draw("--overlay labels.png --no-labels")[MIDDLE, MIDDLE], (110, 0, 110))


def test_an_overlay_that_is_elsewhere_draws_a_warning(voxwarp):
    blob(2).save("in.nrrd")
    Scan(square(), origin=100).save("far.nrrd")
    said = voxwarp("preview", "in.nrrd", "out.png", "--overlay", "far.nrrd").stderr
    assert "nothing of far.nrrd lies in the slices" in said


def test_mistakes(refusal):
    blob(3).save("in.nrrd")
    Image.fromarray(square()).save("flat.png")
    assert "--overlay" in refusal("preview in.nrrd out.png --translate 1", 2)
    assert "flat.png: this is 2D" in refusal("preview in.nrrd out.png --overlay flat.png", 1)
    assert "also an input" in refusal("preview in.nrrd flat.png --overlay flat.png", 2)
