"""SimpleITK reads back the PNG files that voxwarp writes."""

import numpy as np
import pytest
import voxwarp as vw
from volumes import Volume, assert_same, noise, read_with_itk

pytestmark = pytest.mark.usefixtures("libpng")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.png"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_itk_reads_back(read, path, dtype, channels):
    array = noise((11, 13, channels), dtype)
    vw.write(path, vw.Image(array, (0.7, 2e-5), layout="yxc"))
    expected = Volume(array[None, None], np.array([[0.7, 0, 0], [0, 2e-5, 0]]))
    if channels != 2:  # SimpleITK reads no grey with alpha
        assert_same(read_with_itk(path), expected)
    assert_same(read(path), expected)


@pytest.mark.parametrize(
    ("keywords", "lost"),
    [
        ({"origin": 1}, "the origin;"),
        ({"direction": [0, 1, 1, 0]}, "the direction"),
        ({"unit": "um"}, "the unit"),
    ],
)
def test_lost_geometry_draws_a_warning(path, keywords, lost):
    with pytest.warns(match=f"a.png: PNG cannot hold {lost}"):
        vw.write(path, vw.Image(np.zeros((2, 3), "uint8"), **keywords))


@pytest.mark.parametrize(
    ("layout", "dtype", "words"),
    [("zyx", "uint8", "one slice"), ("yxc", "uint8", "4 components"), ("yxc", "int16", "`type`")],
)
def test_what_a_png_cannot_hold(path, layout, dtype, words):
    array = np.zeros((2, 3, 5 if dtype == "uint8" else 1), dtype)
    with pytest.raises(ValueError, match=words):
        vw.write(path, vw.Image(array, layout=layout))
    assert not path.exists()
