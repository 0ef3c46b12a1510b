"""A linear transform for each frame."""

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.usefixtures("on_the_cpu")

RANDOM = np.random.default_rng(0)
SERIES = vw.Image(RANDOM.random((3, 7, 8, 9)), (2, 2, 3), (-8, -7, -9), layout="tzyx")
TARGET = vw.Image(np.empty((9, 10, 11)), (1.7, 1.8, 2.1), (-9, -8, -7))
FIELD = vw.Image(
    RANDOM.uniform(-2, 2, (*TARGET.array.shape, 3)), TARGET.spacing, TARGET.origin, layout="zyxc"
)
WARP = vw.Transform.from_field(FIELD)


def motions(frames, ndim=3):
    matrices = np.tile(np.eye(ndim + 1), (frames, 1, 1))
    matrices[:, :ndim] += np.random.default_rng(1).uniform(-0.1, 0.1, (frames, ndim, ndim + 1))
    return matrices


@pytest.mark.parametrize("interp", ["linear", "cubic"])
@pytest.mark.parametrize("layout", ["tzyx", "xyzt", "tczyx", "czyxt", "tzyxc", "tyx", "cyxt"])
def test_it_equals_a_loop_over_the_frames(layout, interp):
    sizes = {"t": 3, "c": 4, "z": 7, "y": 8, "x": 9}
    series = vw.Image(np.random.default_rng(2).random([sizes[a] for a in layout]), layout=layout)
    matrices, static = motions(3, series.ndim), [WARP] if series.ndim == 3 else []
    found = vw.resample(series, transform=static, frame_transforms=matrices, interp=interp)
    for index, matrix in enumerate(matrices):
        before, after = (each.array.take(index, layout.index("t")) for each in (series, found))
        frame = vw.Image(before, layout=layout.replace("t", ""))
        expected = vw.resample(frame, transform=[*static, matrix], interp=interp).array
        assert_allclose(after, expected, rtol=0, atol=1e-11)
        alone = vw.resample(frame, transform=static, frame_transforms=[matrix], interp=interp)
        assert_allclose(alone.array, expected, rtol=0, atol=1e-11)


def test_it_equals_fmripreps_recipe():
    """The grid goes through the static chain once, then through each frame's motion in voxels."""
    ndimage = pytest.importorskip("scipy.ndimage")
    to_bold, world_from_index = motions(4)[3], np.diag([*SERIES.spacing, 1])
    world_from_index[:3, 3] = SERIES.origin
    index_from_world = np.linalg.inv(world_from_index)
    points = (
        np.moveaxis(np.indices(TARGET.array.shape)[::-1], 0, -1) * TARGET.spacing + TARGET.origin
    )
    warped = np.concatenate([points + FIELD.array, np.ones_like(points[..., :1])], axis=-1)
    indices = warped @ (index_from_world @ to_bold).T
    found = vw.resample(
        SERIES,
        like=TARGET,
        transform=[WARP, to_bold],
        frame_transforms=motions(3),
        interp="cubic",
        boundary="constant",
    )
    for frame, motion, result in zip(SERIES.array, motions(3), found.array, strict=True):
        moved = indices @ (index_from_world @ motion @ world_from_index).T
        expected = ndimage.map_coordinates(
            frame, np.moveaxis(moved, -1, 0)[2::-1], order=3, mode="grid-constant"
        )
        assert_allclose(result, expected, rtol=0, atol=1e-7)  # SciPy pads by only 12 voxels


def test_files_arrays_and_lists_mean_the_same(tmp_path):
    matrices = motions(3)
    np.save(tmp_path / "motion.npy", matrices)
    entries = [
        "Transform: AffineTransform_double_3_3\n"
        f"Parameters: {' '.join(map(str, [*each[:3, :3].flat, *each[:3, 3]]))}\n"
        "FixedParameters: 0 0 0\n"
        for each in matrices
    ]
    (tmp_path / "motion.tfm").write_text("#Insight Transform File V1.0\n" + "".join(entries))
    expected = vw.resample(SERIES, frame_transforms=matrices).array
    for given in (
        tmp_path / "motion.npy",
        str(tmp_path / "motion.tfm"),
        matrices[:, :3],
        np.asfortranarray(matrices),
        matrices.tolist(),
        [vw.Transform(each) for each in matrices],
    ):
        assert_array_equal(vw.resample(SERIES, frame_transforms=given).array, expected)


@pytest.mark.parametrize(
    ("given", "error", "words"),
    [
        (motions(2), ValueError, "3 frames, but there are 2"),
        (motions(0), ValueError, "3 frames, but there are 0"),
        ([], ValueError, "frame_transforms must have the shape"),
        (motions(3, ndim=2), ValueError, "frame_transforms must have the shape"),
        (np.eye(4), ValueError, "frame_transforms must have the shape"),
        (motions(3).transpose(0, 2, 1), ValueError, "last row"),
        (motions(3)[:, :3] * [[[1]], [[0]], [[1]]], ValueError, "frame 1.*singular"),
        ([WARP] * 3, ValueError, "not linear"),
        (WARP, TypeError, "frame_transforms"),
        ("absent.tfm", FileNotFoundError, "absent.tfm"),
    ],
)
def test_wrong_arguments_name_themselves(given, error, words):
    with pytest.raises(error, match=words):
        vw.resample(SERIES, frame_transforms=given)
