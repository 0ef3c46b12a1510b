"""Putting an Image on another grid."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

from numpy.typing import ArrayLike

from . import _checks, _engine, _missing, _native
from ._files import Path, read_header
from ._frameworks import Array
from ._image import Image, Lengths, direction_of, grid_of, image_on, roles_of_layout, side_of_layout
from ._metadata import Change
from ._settings import ALIGNMENTS, InterpOptions, Names, settings
from ._transform import TransformLike, chain_of, frame_matrices, steps_of

if TYPE_CHECKING:
    from ._native import Grid, Step, Steps


def _content_moves(grid: Grid, translate: Lengths | None, rotate: ArrayLike | None) -> Steps:
    ndim = len(grid[0])
    steps: list[Step] = []
    if translate is not None:
        steps.append(
            (
                "translate",
                _checks.per_axis(translate, "translate", ndim, _checks.length_in(grid[4])),
            )
        )
    if rotate is not None:
        degrees = _checks.numbers(rotate, "rotate").ravel()
        if len(degrees) != ndim * (ndim - 1) // 2:
            raise ValueError("rotate takes one angle in 2D, and three in 3D: about x, y and z")
        steps.append(("rotate", tuple(degrees.tolist()), grid))
    return tuple(steps)


def _grid_and_metadata(like: Image | Path) -> tuple[Grid, str]:
    if isinstance(like, Image):
        return grid_of(like), like._metadata.of_grid
    header = read_header(like, "like")
    return header[0], header[-1]


def resample(
    image: Image,
    *,
    like: Image | Path | None = None,
    spacing: Lengths | None = None,
    size: int | Sequence[int] | None = None,
    scale: float | Sequence[float] | None = None,
    align: str = "faces",
    origin: Lengths | None = None,
    direction: ArrayLike | None = None,
    orient: str | None = None,
    fit: bool = False,
    transform: TransformLike | Sequence[TransformLike] | None = None,
    frame_transforms: TransformLike | Sequence[TransformLike] | None = None,
    translate: Lengths | None = None,
    rotate: ArrayLike | None = None,
    interp: Names = "linear",
    antialias: bool = False,
    boundary: Names = "fill",
    fill: float = 0,
    dtype: Any = None,
    out: Array | None = None,
    device: str | None = None,
    nodata: float | None = None,
    mask: Image | Array | None = None,
    **options: Unpack[InterpOptions],
) -> Image:
    """Puts an image on a new grid, or moves its content. Axes are listed x, y, z.

    The result has the image's layout, and its array is of the same kind and on the same device.
    Lengths are in the image's unit, or are text that names one, such as "0.5um".

    Args:
        like: An Image or a file whose grid to start from. Default: the image's own.
        spacing, size, scale: Change that grid, keeping in place what `align` names: its outer
            "faces", its end voxels' "centers", or its "origin".
        origin, direction: Replace the grid's.
        orient: The sides that the axes are to point to, such as "LPS" or "RAS".
        fit: Grows or shrinks the grid to hold the whole transformed image.
        transform: From output points to input points: a Transform, a file or a matrix. Of a list
            of those, the first acts first.
        frame_transforms: One linear transform for each frame, which acts after all the rest: a
            file, an array of the shape (frames, 4, 4), or a list.
        rotate: Turns the content about the image's centre: degrees about x, y and z; one in 2D.
        translate: Moves the content, after `rotate` has turned it.
        mask: 0 where voxels are missing: an Image on the same grid, or a bare array.

    The rest is as for `affine`.
    """
    if not isinstance(image, Image):
        raise TypeError(
            f"image must be a voxwarp.Image, not {type(image).__name__}; "
            "for a bare array, see Image, affine and resize"
        )
    if orient is not None and not isinstance(orient, str):
        raise TypeError(f"orient must be text such as 'LPS', not {orient!r}")
    array, source, ndim = _missing.voxels_of(image.array, "image"), grid_of(image), image.ndim
    start, of_grid = (None, image._metadata.of_grid) if like is None else _grid_and_metadata(like)
    unit_mm = (start and start[4]) or source[4]
    chain = chain_of(transform, "transform", ndim)
    steps = steps_of(chain) + _content_moves(source, translate, rotate)

    def listed(value: Any, name: str, read: Any) -> Any:
        return None if value is None else _checks.per_axis(value, name, ndim, read)

    target = _native.derive_grid(
        source,
        start,
        orient,
        None if direction is None else direction_of(direction, ndim),
        listed(spacing, "spacing", _checks.length_in(unit_mm, _checks.positive)),
        listed(size, "size", _checks.count),
        listed(scale, "scale", _checks.positive),
        _checks.choice(align, "align", ALIGNMENTS),
        fit,
        steps,
        listed(origin, "origin", _checks.length_in(unit_mm)),
    )
    sizes = dict(zip(image.layout, array.shape, strict=True)) | dict(
        zip("xyz", target[0], strict=False)
    )
    job = _engine.Job(
        _engine.RESAMPLE,
        settings(
            ndim,
            interp,
            boundary,
            fill,
            device,
            options,
            x_first=True,
            antialias=antialias,
            nodata=nodata,
        ),
        side_of_layout(image.layout, source),
        side_of_layout(image.layout, target),
        tuple(sizes.values()),
        steps=steps,
    )
    if frame_transforms is not None:
        job.frame_matrices = frame_matrices(frame_transforms, ndim).tobytes()
        job.roles = roles_of_layout(image.layout)
    result = _missing.run(job, image.array, array, _missing.in_layout(mask, image), dtype, out)
    moved = bool(steps) or frame_transforms is not None
    metadata = image._metadata._replace(of_grid=of_grid).after(
        Change.PLACE if moved else Change.VALUES
    )
    return image_on(target, result, image.layout, (image.time_step, image.time_origin), metadata)
