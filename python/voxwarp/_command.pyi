"""The command as a module: cli/extension.c."""

from typing import TypeAlias

from _typeshed import WriteableBuffer

_Ints: TypeAlias = tuple[int, ...]
_Floats: TypeAlias = tuple[float, ...]

# ndim, size, spacing, origin, direction, unit_mm, type, components, frames, time_step and
# time_origin, with room for three axes.
Info: TypeAlias = tuple[int, _Ints, _Floats, _Floats, _Floats, float, int, int, int, float, float]
Header: TypeAlias = tuple[Info, str]  # and the metadata as text
# A box as four starts and four sizes, the address of its first voxel, and its strides along xyztc.
Part: TypeAlias = tuple[_Ints, int, _Ints]
# layout, tiff_series, allow_outside_data, apply_palette, nifti_form and raw.
ReadOptions: TypeAlias = tuple[str | None, str | None, int, int, int, Info | None]

def run(argv: list[bytes], /) -> int:
    """Returns the exit status. It takes over the process's signals, so call it once."""

def interrupted() -> bool: ...
def warn(line: bytes, /) -> None: ...
def show_progress(label: str, done: float, /) -> None:
    """0 starts a new bar."""

def read_file(
    path: bytes, options: ReadOptions, box: _Ints = ..., values: WriteableBuffer = ..., /
) -> Header:
    """Opens a file that the library reads, and packs the voxels of any box into `values`."""
