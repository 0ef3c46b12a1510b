"""Mappings from output points to input points."""

from __future__ import annotations

import itertools
import os
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._core import _checks
from .._core._engine import Member
from .._core._foreign import library_of
from .._core._frameworks import Array, admit, on_host, refuse_gradients
from .._core._image import Image, geometry_in, grid_of, grid_of_geometry, operand_of
from .._core._metadata import keys_of
from .._core._names import INTERPS
from .._io import _transform_files
from .._io._files import Path
from .._io._transform_files import ImageHeader, ReadOptions, TransformFile
from ._input import ImageLike, image_of, is_path

if TYPE_CHECKING:
    from .._native import Grid, Step, Steps


@dataclass(frozen=True, eq=False)
class _Matrix:
    rows: tuple[float, ...]
    is_linear: ClassVar[bool] = True

    def step(self) -> Step:
        return "matrix", self.rows

    def __str__(self) -> str:
        return "matrix"


@dataclass(frozen=True, eq=False)
class _Field:
    """A displacement field, or a B-spline's control points."""

    array: Array
    layout: str
    grid: Grid
    interp: str
    is_linear: ClassVar[bool] = False

    def step(self) -> Step:
        """The step is made anew for each call, so that a GPU's array has the caller's stream."""
        refuse_gradients(self.array, "the field")
        return "field", operand_of(self.array, self.layout, self.grid), INTERPS[self.interp]

    def snapshot(self) -> _Field:
        """A copy on the host, which later changes to the user's array do not reach."""
        array = on_host(admit(self.array, "the field"))
        return replace(self, array=array.copy(order="K") if array.flags.writeable else array)

    def __str__(self) -> str:
        return f"{self.interp} field of {' x '.join(map(str, self.grid[0]))}"


class _File:
    """A transform that the library has read. The handle is opaque, so a pickle names the file."""

    is_linear: ClassVar[bool] = False

    def __init__(
        self, file: TransformFile, options: ReadOptions, stamp: tuple[int, int] | None = None
    ) -> None:
        status = os.stat(file.path)
        found = status.st_size, status.st_mtime_ns
        self._handle, self.ndim, self.output_grid, self.input_grid = _transform_files.read(
            file, options
        )
        if stamp not in (None, found):
            raise OSError(
                f"{os.fsdecode(file.path)} has changed since the pickled Transform was read from it"
            )
        # A link keeps its own name and folder, where the files that belong to it are.
        folder, name = os.path.split(file.path)
        self._source = (
            file._replace(path=os.path.join(os.path.realpath(folder), name)),
            options,
            found,
        )

    def step(self) -> Step:
        return "file", self._handle

    def __reduce__(self) -> tuple[Any, ...]:
        return _File, self._source

    def __dask_tokenize__(self) -> tuple[Any, ...]:
        return self._source

    def __deepcopy__(self, memo: Any) -> _File:
        return self

    def __str__(self) -> str:
        return f"warp from {os.fsdecode(self._source[0].path)!r}"


@dataclass(frozen=True, eq=False)
class _Inverse:
    """The inverse of a warp."""

    warp: _Field | _File
    is_linear: ClassVar[bool] = False

    def step(self) -> Step:
        return "inverse", self.warp.step()

    def __str__(self) -> str:
        return f"inverse of the {self.warp}"


_Member: TypeAlias = _Matrix | _Field | _File | _Inverse


def _inverse_of(member: _Member, ndim: int) -> _Member:
    if isinstance(member, _Matrix):
        return _Matrix(_native.fold((("inverse", member.step()),), ndim) or ())
    return member.warp if isinstance(member, _Inverse) else _Inverse(member)


def _refuse_other_convention(image: Image) -> None:
    keys = keys_of(image._metadata.of_values)
    intent_name = keys.get("intent_name", "")
    if intent_name == "Mapping" or intent_name.lower().startswith("nreg_"):
        mark = "a field of NiftyReg or SPM, in RAS"
    elif keys.get("displacement field type", "").lower() == "modeling":
        mark = "a field of 3D Slicer that runs the other way"
    else:
        return
    raise ValueError(
        f"the header marks image as {mark}; use Transform.read on its file, or make a new Image of "
        "its array if that holds displacements in LPS"
    )


def header_of(image: ImageLike, name: str) -> ImageHeader:
    if isinstance(image, Image):
        return grid_of(image), image._metadata.of_grid
    if library := library_of(image):
        return grid_of_geometry(geometry_in(library, image, name)), ""
    if not is_path(image):
        raise TypeError(f"{name} must be an image or a file's name, not {type(image).__name__}")
    return _transform_files.header_of_file(image, name)


class Transform:
    """Maps a point of the output to a point of the input, in world space, as in ITK.

    It never changes, so threads may share it. It can be pickled.
    """

    # The grids that its file states. The first is the output's, unless another is asked for.
    _output_grid: Grid | None = None
    _input_grid: Grid | None = None

    def __init__(self, matrix: ArrayLike) -> None:
        given = _checks.numbers(matrix, "matrix")
        ndim = given.shape[1] - 1 if given.ndim == 2 else 0
        rows = _checks.affine_rows(given, ndim) if 1 <= ndim <= 3 else None
        if rows is None:
            raise ValueError(
                f"matrix must be [M | t] in 1 to 3 dimensions, such as 3 x 4 or 4 x 4, "
                f"not of the shape {given.shape}"
            )
        self._become([_Matrix(tuple(itertools.chain(*rows)))], ndim)

    def _become(self, members: Sequence[_Member], ndim: int) -> None:
        """Has the library check the members, and keeps one matrix if they are all linear."""
        rows = _native.fold(tuple([member.step() for member in members]), ndim)
        self._members = tuple(members) if rows is None else (_Matrix(rows),)
        self._ndim = ndim

    @classmethod
    def _of(cls, members: Sequence[_Member], ndim: int) -> Transform:
        transform = cls.__new__(cls)
        transform._become(members, ndim)
        return transform

    def _between(self, output_grid: Grid | None, input_grid: Grid | None) -> Transform:
        """Sets the grids of a transform that has just been made."""
        self._output_grid, self._input_grid = output_grid, input_grid
        return self

    @classmethod
    def _of_file(cls, file: TransformFile, options: ReadOptions) -> Transform:
        member = _File(file, options)
        return cls._of([member], member.ndim)._between(member.output_grid, member.input_grid)

    @classmethod
    def _of_vectors(cls, given: ImageLike, interp: str) -> Transform:
        if (library := library_of(given)) and not library.has_lps_vectors:
            raise TypeError(
                f"image is {library.title}, whose vectors may be in RAS, in LPS or in voxels; use "
                "Transform.read on its file, or pass Image(image) if they are lengths in LPS"
            )
        if not (image := image_of(given)):
            raise TypeError(
                f"image must be a voxwarp.Image, not {type(given).__name__}; "
                "use Image(array, spacing, origin, layout='zyxc')"
            )
        _refuse_other_convention(image)
        field = _Field(admit(image.array, "image"), image.layout, grid_of(image), interp)
        return cls._of([field], image.ndim)

    @classmethod
    def from_matrix(cls, matrix: ArrayLike) -> Transform:
        """`p -> M @ p + t`, from [M | t] with or without a last row of 0, ..., 0, 1."""
        return cls(matrix)

    @classmethod
    def from_field(cls, image: ImageLike, interp: str = "linear") -> Transform:
        """`p -> p + d(p)`, where `d` is a displacement field, and 0 outside it.

        Args:
            image: On any grid, with the components x, y and z: lengths along the world's axes. Its
                array is not copied, and may be on a GPU.
            interp: Of the field: "linear" or "nearest".
        """
        _checks.choice(interp, "interp", dict.fromkeys(["linear", "nearest"]))
        return cls._of_vectors(image, interp)

    @classmethod
    def from_bspline(cls, image: ImageLike, order: int = 3) -> Transform:
        """ITK's BSplineTransform, of order 1 to 3. The voxels of `image` are its control points,
        and hold vectors as for `from_field`."""
        if _checks.integer(order, "order") not in (1, 2, 3):
            raise ValueError(f"order must be 1, 2 or 3, not {order}")
        return cls._of_vectors(image, f"bspline{order:d}")

    @classmethod
    def from_chain(cls, transforms: Sequence[TransformLike]) -> Transform:
        """Transforms, files and matrices as one. The first acts on the output point first."""
        chain = chain_of(transforms, "transforms")
        if not chain:
            raise ValueError("transforms is empty")
        joined = cls._of([member for each in chain for member in each._members], chain[0].ndim)
        return joined._between(chain[0]._output_grid, chain[-1]._input_grid)

    @classmethod
    def read(
        cls,
        path: Path,
        *,
        format: str | None = None,
        moving: ImageLike | None = None,
        reference: ImageLike | None = None,
        layout: str | None = None,
        nifti_form: str = "auto",
        allow_outside_data: bool = False,
    ) -> Transform:
        """Reads what a registration wrote: a matrix, a spline or a field.

        If the file holds a warp, a pickle holds only its name, and unpickling reads it again.

        Args:
            path: It may be written as for the command: "fsl:a.mat,moving=b.nii,reference=c.nii".
            format: That prefix, for a file that does not say whose it is.
            moving, reference: The images that were registered, or their files. FSL's and AFNI's
                transforms hold only for their grids.
            layout, nifti_form, allow_outside_data: For a field's file, as in `voxwarp.read`.
        """
        file = _transform_files.parse(path, "path")
        if not isinstance(format, str | None):
            raise TypeError(f"format must be a prefix, such as 'fsl', not {type(format).__name__}")
        for name, value in {"format": format, "moving": moving, "reference": reference}.items():
            if value is not None and getattr(file, name):
                raise ValueError(f"{name} is given twice: in path, and as an argument")
        file = file._replace(
            format=file.format if format is None else format,
            moving=file.moving if moving is None else header_of(moving, "moving"),
            reference=file.reference if reference is None else header_of(reference, "reference"),
        )
        return cls._of_file(file, ReadOptions(layout, nifti_form, allow_outside_data))

    @property
    def ndim(self) -> int:
        return self._ndim

    @property
    def is_linear(self) -> bool:
        return all(member.is_linear for member in self._members)

    @property
    def matrix(self) -> NDArray[np.float64]:
        """A copy of the homogeneous matrix of a linear transform."""
        match self._members:
            case [_Matrix(rows)]:
                return np.reshape([*rows, *[0.0] * self.ndim, 1.0], (self.ndim + 1, -1))
        raise ValueError(f"{self!r} is not linear, so it has no matrix")

    def inverse(self) -> Transform:
        """That of a warp is solved for at each point where it is used, to a hundredth of the warp's
        voxel; `compose` makes a field of it once. A warp that folds is an error that says where."""
        members = [_inverse_of(each, self.ndim) for each in reversed(self._members)]
        return self._of(members, self.ndim)._between(self._input_grid, self._output_grid)

    def write(self, path: Path) -> None:
        """Saves a linear transform as ITK's .mat, .tfm or .txt."""
        if not self.is_linear:
            raise ValueError(f"{self!r} is not linear; write the field that compose makes of it")
        _transform_files.write(path, steps_of([self]), self.ndim)

    def __call__(self, points: ArrayLike) -> NDArray[np.float64]:
        """Maps world points, of the shape (..., ndim) with x first."""
        mapped = np.array(_checks.numbers(points, "points"), order="C")
        if mapped.shape[-1:] != (self.ndim,):
            raise ValueError(f"points must have the shape (..., {self.ndim}), not {mapped.shape}")
        _native.map_points(steps_of([self]), self.ndim, mapped)
        return mapped

    def _description(self) -> tuple[Hashable, None]:
        """For `_repeats`, whose recordings must not keep a field alive."""
        return self._members if self.is_linear else None, None

    def __repr__(self) -> str:
        if self.is_linear:
            return f"voxwarp.Transform.from_matrix({self.matrix[:-1].tolist()})"
        return f"<voxwarp.Transform in {self.ndim}D: {', then '.join(map(str, self._members))}>"


TransformLike: TypeAlias = Transform | Path | ArrayLike


class Ends(NamedTuple):
    """The images at the ends of a chain, whose grids some programs' transforms need."""

    input: ImageHeader | None = None
    output: ImageHeader | None = None

    def of_member(self, index: int, count: int) -> Ends:
        return Ends(self.input if index == count - 1 else None, self.output if index == 0 else None)

    def file_named(self, text: Path, name: str) -> TransformFile:
        return _transform_files.parse(text, name)._replace(input=self.input, output=self.output)


NO_ENDS = Ends()


def _as_transform(given: Any, name: str, ends: Ends) -> Transform:
    if isinstance(given, Transform):
        return given
    if is_path(given):
        return Transform._of_file(ends.file_named(given, name), ReadOptions())
    is_image = isinstance(given, Image) or library_of(given)
    if isinstance(given, list | tuple) or (hasattr(given, "shape") and not is_image):
        return Transform(given)
    advice = "; see Transform.from_field" if is_image else ""
    raise TypeError(
        f"{name} must be a Transform, a file's name, a matrix or a list of those, "
        f"not {type(given).__name__}{advice}"
    )


def chain_of(
    given: Any, name: str, ndim: int | None = None, ends: Ends = NO_ENDS
) -> list[Transform]:
    """One transform or several, all in `ndim` dimensions, or else in those of the first."""
    if given is None:
        return []
    refuse_gradients(given, name)
    is_list = isinstance(given, list | tuple) and not (given and _is_row(given[0]))
    listed = given if is_list else [given]
    chain = [
        _as_transform(each, name, ends.of_member(i, len(listed))) for i, each in enumerate(listed)
    ]
    for each in chain:
        if each.ndim != (wanted := ndim or chain[0].ndim):
            other = "the image" if ndim else "the first"
            raise ValueError(f"{name} has a member in {each.ndim}D, but {other} is in {wanted}D")
    return chain


def is_self_contained(given: Any) -> bool:
    """Whether transforms neither take a grid from the call that they are given to, nor give one."""
    return not any(
        is_path(each) or (isinstance(each, Transform) and each._output_grid)
        for each in (given if isinstance(given, list | tuple) else [given])
    )


def _is_row(item: Any) -> bool:
    """Tells a matrix that is written as a list from a list of transforms."""
    if isinstance(item, list | tuple):
        return bool(item) and (isinstance(item[0], Real) or getattr(item[0], "shape", None) == ())
    return hasattr(item, "shape") and len(item.shape) == 1


def members_of(chain: Sequence[Transform]) -> tuple[Member, ...]:
    return tuple([member for transform in chain for member in transform._members])


def fields_of(members: Sequence[Member]) -> list[Array]:
    """The users' arrays that the members read."""
    warps = [each.warp if isinstance(each, _Inverse) else each for each in members]
    return [each.array for each in warps if isinstance(each, _Field)]


def caller_holds_warps(given: Any, members: Sequence[Member]) -> bool:
    """Whether the steps of these members outlast them, and keep no warp alive themselves."""
    warps = [member for member in members if not member.is_linear]
    return not warps or (
        len(fields_of(warps)) == len(warps)
        and all(
            isinstance(each, Transform | np.ndarray)
            for each in (given if isinstance(given, list | tuple) else [given])
        )
    )


def _snapshot_of(member: Member) -> Member:
    if isinstance(member, _Inverse) and isinstance(member.warp, _Field):
        return _Inverse(member.warp.snapshot())
    return member.snapshot() if isinstance(member, _Field) else member


def snapshot(members: Sequence[Member]) -> tuple[Member, ...]:
    """Copies the members' fields, for a job that runs later or in another process."""
    return tuple([_snapshot_of(each) for each in members])


def steps_of(chain: Sequence[Transform]) -> Steps:
    """The steps point into the fields, so the caller must keep `chain` while it uses them."""
    return tuple([member.step() for member in members_of(chain)])


def frame_matrices(given: Any, ndim: int, ends: Ends) -> NDArray[np.float64]:
    """The rows of [M | t] for each frame, from a file, an array or a list of transforms."""
    name = "frame_transforms"
    if is_path(given):
        matrices = _transform_files.read_frame_matrices(ends.file_named(given, name))
    elif isinstance(given, list | tuple):
        own = ends._replace(output=ends.output or ends.input)
        listed = [_as_transform(each, name, own) if is_path(each) else each for each in given]
        matrices = np.array([each.matrix for each in chain_of(listed, name, ndim)])
    else:
        matrices = _checks.numbers(given, name)
    if matrices.shape[1:] not in ((ndim, ndim + 1), (ndim + 1, ndim + 1)):
        raise ValueError(
            f"{name} must have the shape (frames, {ndim + 1}, {ndim + 1}) for an image in {ndim}D, "
            f"not {matrices.shape}"
        )
    if (matrices[:, ndim:] != np.eye(ndim + 1)[ndim]).any():
        raise ValueError(f"the last row of each of {name} must be {[0] * ndim + [1]}")
    return matrices[:, :ndim]
