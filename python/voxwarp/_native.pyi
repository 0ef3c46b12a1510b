"""The C library. Axes are listed x, y, z, and matrices are flat, row by row."""

from collections.abc import Callable
from typing import Any, TypeAlias

_Floats: TypeAlias = tuple[float, ...]
_Ints: TypeAlias = tuple[int, ...]

# size, spacing, origin, direction, the unit in millimetres
Grid: TypeAlias = tuple[_Ints, _Floats, _Floats, _Floats, float]

# address, vw_type, shape, strides in bytes, vw_memory, queue
Memory: TypeAlias = tuple[int, int, _Ints, _Ints, int, int]

# memory; its axes for x, y, z, frames and components, or -1; an offset in bytes; a grid
Operand: TypeAlias = tuple[Memory, _Ints, int, Grid | None]

# ("matrix", rows), ("translate", shift), ("rotate", degrees, the grid to turn),
# ("field", operand, vw_interp) or ("file", a handle from read_transform)
Step: TypeAlias = tuple[Any, ...]
Steps: TypeAlias = tuple[Step, ...]

# grid, vw_type, components, frames, time step, time origin, metadata
Header: TypeAlias = tuple[Grid, int, int, int, float, float, str]

# the input, its mask, the Settings, and a transform
Input: TypeAlias = tuple[Operand, Operand | None, tuple[Any, ...], Steps | None]

# whether points are in the world; then the float64 nodes of each axis of a rectilinear grid
Coordinates: TypeAlias = tuple[bool, *tuple[bytes, ...]]

# the points, the values, whether those have a gradient, and whether to wait for a GPU
Query: TypeAlias = tuple[Operand, Operand, bool, bool]

# a piece of a larger image, and the index of its first voxel along x, y, z and the frames
Part: TypeAlias = tuple[Operand, _Ints]

def run(
    operation: int,
    source: Input,
    target: Operand,
    index_matrix: _Floats | None,
    frame_matrices: bytes | None,
    wait: bool,
    /,
) -> tuple[bool, str | None]:
    """Tells whether the output missed the input, and why a GPU was given up if one was."""

def filter(chosen: tuple[Any, ...], source: Input, target: Operand, wait: bool, /) -> str | None:
    """Tells why a GPU was given up, if one was."""

def filtered_grid(chosen: tuple[Any, ...], grid: Grid, /) -> Grid: ...
def plan(
    chosen: tuple[Any, ...] | None,
    source: Input,
    target: Operand,
    index_matrix: _Floats | None,
    frame_matrices: bytes | None,
    input_range: _Floats | None,
    /,
) -> object:
    """A handle to a filter or else a resampling. Of the operands, only the types and shapes count.
    The caller keeps the fields alive and unchanged."""

def input_boxes(plan: object, boxes: bytes, /) -> bytes:
    """For int64 rows that are each a vw_box of the output, those that they need of the input. Each
    of these begins with the number of the row that needs it."""

def run_part(plan: object, inputs: tuple[Part, ...], output: Part, /) -> str | None:
    """Tells why a GPU was given up, if one was."""

def sample(source: Input, coordinates: Coordinates, query: Query, /) -> str | None:
    """Tells why a GPU was given up, if one was."""

def create_sampler(source: Input, coordinates: Coordinates, /) -> tuple[object, str, str | None]:
    """A handle, its device, and why a GPU was given up if one was."""

def ask_sampler(handle: object, query: Query, /) -> None: ...
def derive_grid(
    grid: Grid,
    like: Grid | None,
    orient: str | None,
    direction: _Floats | None,
    spacing: _Floats | None,
    size: _Ints | None,
    scale: _Floats | None,
    align: int,
    fit: bool,
    steps: Steps | None,
    origin: _Floats | None,
    reorder: str | None = None,
    /,
) -> Grid: ...
def classify(
    image: Operand,
    stated: int,
    fetch: Callable[[_Ints, _Ints], tuple[object, Operand]] = ...,
    chunk: _Ints = ...,
    /,
) -> int:
    """The vw_value_kind. `fetch` stands in for the image's memory: given the start and the size of
    a box along x, y, z and frames, it gives an array of just that, and the array as an operand."""

def find_range(given: Input, /) -> tuple[float, float]: ...
def tiff_describe(
    description: bytes, pixel: tuple[float, float], unit_mm: float, size: tuple[int, ...], /
) -> tuple[Grid, float, float, str, str]: ...
def external_format(
    path: bytes, is_output: bool = False, format: str | None = None, /
) -> str | None:
    """The name of a format that the library recognises, but cannot decode or encode."""

def url_without_secrets(path: bytes, /) -> bytes | None:
    """None if it is no URL."""

def read(
    path: bytes,
    layout: str | None,
    nifti_form: int,
    allow_outside_data: bool,
    apply_palette: bool,
    raw_size: _Ints | None,
    raw_type: int,
    raw_components: int,
    threads: int,
    allocate: Callable[[Header], Operand | None],
    tiff_series: str | None = None,
    /,
) -> str:
    """Reads into what `allocate` gives, if anything. Returns the warnings, a line each."""

def describe_interp(code: int, /) -> tuple[str | None, int]:
    """Its name, or None past the last, and its vw_interp_trait values."""

def unit_sizes(name: str, /) -> tuple[float, float]:
    """In millimetres and in seconds; 0 where it is no such unit."""

def unit_name(unit_mm: float, style: int, /) -> str | None: ...
def check_same_crs(metadata: str, like: str, /) -> None: ...
def stated(metadata: str, /) -> tuple[int, bool, bool, bytes, float | None]:
    """What a header states, as `_metadata.Stated` lists it."""

def write(
    path: bytes,
    source: Operand,
    time_step: float,
    time_origin: float,
    metadata: tuple[str, str, int],
    values_alpha_and_nodata: tuple[int, int, float | None],
    compress: bool,
    keep_dicom_tags: bool,
    layout: str | None,
    threads: int,
    format: str | None,
    external: Callable[[str], object] = ...,
    /,
) -> str:
    """Returns the warnings, a line each.

    With `external` it only checks the header, and gives that function the metadata that hold.
    """

def fold(steps: Steps, ndim: int, /) -> _Floats | None:
    """Checks the steps, and gives the rows of their [M | t] if they are linear."""

def map_points(steps: Steps, ndim: int, points: Any, /) -> None:
    """In place, in a contiguous array of float64."""

def read_transform(
    path: bytes, layout: str | None, nifti_form: int, allow_outside_data: bool, /
) -> tuple[object, int, str]:
    """A handle, the transform's dimensions, and the warnings."""

def read_frame_matrices(path: bytes, /) -> tuple[int, bytes]:
    """The dimensions, and the rows of each [M | t] as float64."""

def describe_device(index: int, /) -> tuple[str, str, bool, bool, int, str] | None:
    """id, name, is_gpu, has_double, memory, and why it is absent. None past the last."""

def address_of(array: Any, /) -> int: ...
def release_memory() -> None: ...
def type_size(code: int, /) -> int: ...
def version() -> str: ...
