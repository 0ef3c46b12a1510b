"""Putting an Image on another grid."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Unpack

from numpy.typing import ArrayLike

from .. import _native
from .._core import _checks, _engine, _missing, _repeats
from .._core._engine import Job, Side
from .._core._foreign import library_of
from .._core._frameworks import Admit, Array, framework_of, refuse_gradients
from .._core._image import (
    Image,
    Lengths,
    direction_of,
    grid_of,
    roles_of_layout,
    side_of_layout,
)
from .._core._metadata import Change
from .._core._names import ALIGNMENTS
from .._core._repeats import repeatable
from .._core._settings import Fill, Names, Nodata, settings
from .._io._files import FileOptions, take_read_options
from . import _turning, _values
from ._input import ImageLike, Input, image_of, is_npy, is_path
from ._transform import (
    Ends,
    TransformLike,
    caller_holds_warps,
    chain_of,
    frame_matrices,
    header_of,
    is_self_contained,
    members_of,
)

if TYPE_CHECKING:
    from .._native import Grid, Step, Steps


@dataclass(frozen=True)
class _Move:
    """A translation or a rotation of the content."""

    given: Step
    is_linear: ClassVar[bool] = True

    def step(self) -> Step:
        return self.given


def content_moves(grid: Grid, translate: Lengths | None, rotate: ArrayLike | None) -> list[_Move]:
    ndim, moves = len(grid[0]), []
    if translate is not None:
        shift = _checks.per_axis(translate, "translate", ndim, _checks.length_in(grid[4]))
        moves.append(_Move(("translate", shift)))
    if rotate is not None:
        degrees = _checks.numbers(rotate, "rotate").ravel()
        moves.append(_Move(("rotate", tuple(degrees.tolist()), grid)))
    return moves


def _positions(
    grid: Grid, moves: bool, transform: Any, translate: Lengths | None, rotate: ArrayLike | None
) -> tuple[None, Steps | None] | None:
    """For the replay of a call that `moves` the content, or of one that does not."""
    if not is_self_contained(transform):
        return None
    chain = chain_of(transform, "transform", len(grid[0]))
    members = *members_of(chain), *content_moves(grid, translate, rotate)
    if bool(members) != moves or not caller_holds_warps(transform, members):
        return None
    return None, tuple([member.step() for member in members]) or None


def grid_changes(
    ndim: int,
    unit_mm: float,
    spacing: Lengths | None = None,
    size: int | Sequence[int] | None = None,
    scale: float | Sequence[float] | None = None,
    align: str = "faces",
    origin: Lengths | None = None,
    direction: ArrayLike | None = None,
    orient: str | None = None,
    reorder: str | None = None,
    pad: int | Sequence[int] | None = None,
    margin: Lengths | None = None,
) -> dict[str, Any]:
    """Checks a user's changes to a grid, and names them as `_native.derive_grid` takes them."""

    def listed(value: Any, name: str, read: Any) -> Any:
        return None if value is None else _checks.per_axis(value, name, ndim, read)

    return {
        "orient": orient,
        "reorder": reorder,
        "direction": None if direction is None else direction_of(direction, ndim),
        "spacing": listed(spacing, "spacing", _checks.length_in(unit_mm, _checks.not_negative)),
        "size": listed(size, "size", _checks.count),
        "scale": listed(scale, "scale", _checks.positive),
        "align": _checks.choice(align, "align", ALIGNMENTS),
        "margin": listed(margin, "margin", _checks.length_in(unit_mm, _checks.not_negative)),
        "pad": listed(pad, "pad", _checks.integer),
        "origin": listed(origin, "origin", _checks.length_in(unit_mm)),
    }


def _crop_mask(given: Any, image: Image, like: Grid | None) -> tuple[Array, Side]:
    """Its voxels and their place. A bare array lies on the grid that is being cropped, with its
    axes in the order of the image's."""
    placed = image_of(given)
    voxels = _missing.admit_mask(placed.array if placed else given, "crop_to")
    if placed and not is_npy(given):
        return voxels, side_of_layout(placed.layout, grid_of(placed))
    grid = like or grid_of(image)
    layout = image.layout.replace("c", "").replace("t", "")
    shape = tuple([grid[0]["xyz".index(axis)] for axis in layout])
    if tuple(voxels.shape) != shape:
        raise ValueError(
            f"crop_to has the shape {tuple(voxels.shape)}, not {shape}; a mask on another grid "
            "must be an image"
        )
    return voxels, side_of_layout(layout, grid)


def input_of(image: ImageLike, admit: Admit = _missing.voxels_of, **reading: Any) -> Input:
    if not (isinstance(image, Image) or is_path(image) or library_of(image)):
        raise TypeError(
            f"image must be a voxwarp.Image, not {type(image).__name__}; "
            "for a bare array, see Image, affine and resize"
        )
    return Input(image, None, admit, "image", reading)


def resample_job(
    source: Input,
    *,
    like: ImageLike | None,
    spacing: Lengths | None,
    size: int | Sequence[int] | None,
    scale: float | Sequence[float] | None,
    align: str,
    origin: Lengths | None,
    direction: ArrayLike | None,
    orient: str | None,
    reorder: str | None,
    fit: bool,
    crop_to: ImageLike | Array | None,
    margin: Lengths | None,
    pad: int | Sequence[int] | None,
    transform: TransformLike | Sequence[TransformLike] | None,
    frame_transforms: TransformLike | Sequence[TransformLike] | None,
    translate: Lengths | None,
    rotate: ArrayLike | None,
    interp: Names | None,
    antialias: bool | None,
    boundary: Names,
    fill: Fill,
    device: str | None,
    nodata: Nodata,
    tensors: str | None,
    vectors: bool,
    vector_axes: str | None,
    options: Mapping[str, Any],
) -> Job:
    said = _turning.Said.checked(tensors, vectors, vector_axes)
    _turning.group_frames(source, said)
    image, grid, ndim = source.image, source.side.grid, source.ndim
    assert image and grid
    own_header = grid, image._metadata.of_grid
    ends = Ends(own_header, None if like is None else header_of(like, "like"))
    refuse_gradients(fit, "fit")
    moves = content_moves(grid, translate, rotate)
    chain = chain_of(transform, "transform", ndim, ends._replace(input=None) if moves else ends)
    members = *members_of(chain), *moves
    start, of_grid = ends.output or (chain[0]._output_grid if chain else None, own_header[1])
    unit_mm = (start and start[4]) or grid[4]
    follows_content = fit or crop_to is not None
    if (
        follows_content
        or not is_self_contained(transform)
        or not caller_holds_warps(transform, members)
    ):
        _repeats.abandon()
    _repeats.note_positions(functools.partial(_positions, grid, bool(members)))

    changes = {"like": start, "fit": fit} | grid_changes(
        ndim, unit_mm, spacing, size, scale, align, origin, direction, orient, reorder, pad, margin
    )
    steps = tuple([member.step() for member in members]) if follows_content else None
    if crop_to is None:
        target = _native.derive_grid(grid, changes, steps)
    else:
        voxels, side = _crop_mask(crop_to, image, start)
        memory = framework_of(voxels).memory(voxels)
        region = _engine.layer(memory, side, _engine.batch_roles(memory, side), {})
        target = _native.derive_grid(grid, changes, steps, region)
    how = settings(
        ndim,
        interp,
        boundary,
        fill,
        device,
        options,
        x_first=True,
        antialias=antialias,
        nodata=nodata,
    )
    _values.apply_palette(source, options, not how.keeps_values)
    image = source.image or image
    shape = list(source.array.shape)
    for axis, length in zip(source.side.spatial, target[0], strict=True):
        shape[axis] = length
    target_side = side_of_layout(image.layout, target)
    job = Job(
        _engine.RESAMPLE,
        how,
        source.side,
        target_side,
        tuple(shape),
        members=(*members, *source.unevenness),
    )
    if frame_transforms is not None:
        source.refuse_uneven("frame_transforms")
        last = ends._replace(output=None) if members else ends
        job.frame_matrices = frame_matrices(frame_transforms, ndim, last).tobytes()
        job.roles = roles_of_layout(image.layout)
    change = Change.PLACE if members or frame_transforms is not None else Change.VALUES
    if like is not None and change != Change.PLACE:
        _native.check_same_crs(image._metadata.of_grid, of_grid)
    job.metadata = image._metadata._replace(of_grid=of_grid).after(change)
    _turning.turn(job, source, members, said)
    return _values.describe_job(job, source, options, interp is None, not how.keeps_values)


@repeatable("transform", "translate", "rotate")
def resample(
    image: ImageLike,
    *,
    like: ImageLike | None = None,
    spacing: Lengths | None = None,
    size: int | Sequence[int] | None = None,
    scale: float | Sequence[float] | None = None,
    align: str = "faces",
    origin: Lengths | None = None,
    direction: ArrayLike | None = None,
    orient: str | None = None,
    reorder: str | None = None,
    fit: bool = False,
    crop_to: ImageLike | Array | None = None,
    margin: Lengths | None = None,
    pad: int | Sequence[int] | None = None,
    transform: TransformLike | Sequence[TransformLike] | None = None,
    frame_transforms: TransformLike | Sequence[TransformLike] | None = None,
    translate: Lengths | None = None,
    rotate: ArrayLike | None = None,
    interp: Names | None = None,
    antialias: bool | None = None,
    boundary: Names = "fill",
    fill: Fill = None,
    dtype: Any = None,
    out: Array | None = None,
    device: str | None = None,
    nodata: Nodata = None,
    mask: ImageLike | Array | None = None,
    tensors: str | None = None,
    vectors: bool = False,
    vector_axes: str | None = None,
    **options: Unpack[FileOptions],
) -> Any:
    """Puts an image on a new grid, or moves its content. Axes are listed x, y, z.

    The result has the image's layout, and its array is of the same kind and on the same device;
    that of a Dask array is lazy. A file gives an Image, and an image of SimpleITK, ITK, nibabel,
    MONAI or TorchIO gives one of that library.
    Lengths are in the image's unit, or are text that names one, such as "0.5um".

    Args:
        like: An image or a file whose grid to start from. Default: that of the first transform,
            if its file states one, and else the image's own.
        spacing, size, scale: Change that grid, keeping in place what `align` names: its outer
            "faces", its end voxels' "centers", or its "origin". A spacing of 0 leaves its axis
            alone.
        crop_to: Before those, keeps the box of whole voxels in which this mask is not 0, and
            `margin` more on each side, as far as the grid goes. It is an image on any grid, or a
            bare array. It is in the space of `like`, or else moves with the image's content.
        pad: Last, adds this many voxels at both ends of each axis.
        origin, direction: Replace the grid's.
        orient: The sides that the axes are to point to, such as "LPS" or "RAS". It reslices an
            oblique image.
        reorder: The same by swapping and flipping axes alone, which changes no voxel.
        fit: Grows or shrinks the grid to hold the whole transformed image.
        transform: From output points to input points: a Transform, a file or a matrix. Of a list
            of those, the first acts first.
        frame_transforms: One linear transform for each frame, which acts after all the rest: a
            file, an array of the shape (frames, 4, 4), or a list.
        rotate: Turns the content about the image's centre: degrees about x, y and z; one in 2D.
        translate: Moves the content, after `rotate` has turned it.
        interp: Default: "label" for labels, which the header or the voxels show, unless `labels`
            says otherwise. Else "linear", antialiased along each axis that shrinks more than 2
            times, unless `antialias` is False.
        fill: Default: -1000 (air) for a CT scan, and else as for `affine`.
        mask: 0 where voxels are missing: an image on the same grid, or a bare array.
        tensors: The components or frames are tensors, stored as "fsl", "mrtrix", "itk" or "nifti"
            does, and turn with the image. So do those that a header marks, unless this is "none".
        vectors: The components are vectors that turn, along the header's axes or else LPS.
        vector_axes: The components or frames are such vectors, along "lps", "ras", "image" or
            "fsl".

    A file's name may come with the options of `read`. The rest is as for `affine`.
    """
    source = input_of(image, **take_read_options(options))
    job = resample_job(
        source,
        like=like,
        spacing=spacing,
        size=size,
        scale=scale,
        align=align,
        origin=origin,
        direction=direction,
        orient=orient,
        reorder=reorder,
        fit=fit,
        crop_to=crop_to,
        margin=margin,
        pad=pad,
        transform=transform,
        frame_transforms=frame_transforms,
        translate=translate,
        rotate=rotate,
        interp=interp,
        antialias=antialias,
        boundary=boundary,
        fill=fill,
        device=device,
        nodata=nodata,
        tensors=tensors,
        vectors=vectors,
        vector_axes=vector_axes,
        options=options,
    )
    return source.run(job, mask, dtype, out)
