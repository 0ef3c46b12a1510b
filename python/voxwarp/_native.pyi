"""The C library. Axes are listed x, y, z, and matrices are flat, row by row."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

from ._core._settings import Settings
from ._io._transform_files import TransformFile

_Floats: TypeAlias = tuple[float, ...]
_Ints: TypeAlias = tuple[int, ...]

# size, spacing, origin, direction, the unit in millimetres
Grid: TypeAlias = tuple[_Ints, _Floats, _Floats, _Floats, float]

# address, vw_type, shape, strides in bytes, vw_memory, queue
Memory: TypeAlias = tuple[int, int, _Ints, _Ints, int, int]

# address, queue
Place: TypeAlias = tuple[int, int]

# memory; its axes for x, y, z, frames and components, or -1; an offset in bytes; a grid
Operand: TypeAlias = tuple[Memory, _Ints, int, Grid | None]

# ("matrix", rows), ("translate", shift), ("rotate", degrees, the grid to turn),
# ("field", operand, vw_interp), ("file", a handle from read_transform) or ("inverse", a step)
Step: TypeAlias = tuple[Any, ...]
Steps: TypeAlias = tuple[Step, ...]

# grid, vw_type, components, frames, time step, time origin, metadata
Info: TypeAlias = tuple[Grid, int, int, int]  # with the type, the components and the frames
Header: TypeAlias = tuple[Grid, int, int, int, float, float, str]

# The keys are the names in a table of native/. None leaves an option at its default.
Options: TypeAlias = dict[str, Any]

# the input, its mask, the settings, and a transform
Input: TypeAlias = tuple[Operand, Operand | None, Settings, Steps | None]

# the operation's name, its input, its output, an index matrix, and a matrix for each frame
GridJob: TypeAlias = tuple[str, Input, Operand, _Floats | None, bytes | None]

# whether points are in the world; then the float64 nodes of each axis of a rectilinear grid
Coordinates: TypeAlias = tuple[bool, *tuple[bytes, ...]]

# the points, the values, whether those have a gradient, and whether to wait for a GPU
Query: TypeAlias = tuple[Operand, Operand, bool, bool]

# a piece of a larger image, and the index of its first voxel along x, y, z and the frames
Part: TypeAlias = tuple[Operand, _Ints]

# 0 to 4: vw_warp_batch, vw_splat_batch, vw_mapping_gradient, vw_resize_batch, vw_resize_gradient
BatchFunction: TypeAlias = int

# vw_field_kind, field_interp, z_first, and whether a field's vectors lie along its last axis
FieldForm: TypeAlias = tuple[int, int, bool, bool]

# vw_align, as_pytorch
ScalingForm: TypeAlias = tuple[int, bool]

class BatchRunner(Protocol):
    def __call__(
        self,
        function: BatchFunction,
        sampling: Any,
        first: Any,
        second: Any,
        form: FieldForm | ScalingForm,
        index_matrix_or_factors: _Floats | None,
        /,
        *tensors: Any,
    ) -> None:
        """Takes PyTorch's own tensors. After the two that every function has come the matrix and
        the field, their tangents, and the gradients by them. Any of those may be None."""

def advise_huge_pages(address: int, size: int, /) -> None: ...
def enumerations() -> dict[str, dict[str, int]]: ...
def job_options() -> dict[str, tuple[str, str | None, int]]:
    """For each, its kind, the enumeration of a choice, and its length if it takes a tuple."""

def grid_call(job: GridJob, wait: bool, /) -> object: ...
def points_call(source: Input, coordinates: Coordinates, query: Query, /) -> object: ...
def sampler_call(sampler: object, query: Query, /) -> object: ...
def run(
    call: object,
    places: tuple[Place | None, ...] | None = None,
    index_matrix: _Floats | None = None,
    steps: Steps | None = None,
    /,
) -> tuple[bool, str | None]:
    """Tells whether the output missed the input, and why a GPU was given up if one was.

    For this run, the other arguments replace the call's own: where its input, mask, points and
    output lie, its index matrix, and its linear transform."""

def batch_options(settings: Settings, /) -> object:
    """A handle to the checked options."""

def batch_runner(
    type_code: Callable[[Any], int],
    library_options: Callable[[Any, int], object],
    other_device: Callable[[Any, Any], Exception],
    new_scratch: Callable[[Any, int], Any],
    current_stream: Callable[[int], int],
    thread_count: Callable[[], int],
    is_deterministic: Callable[[], bool],
    /,
) -> BatchRunner:
    """Binds a runner to the functions through which it reaches PyTorch."""

def plan(job: GridJob, input_range: _Floats | None, /) -> object:
    """A handle to a filter or else a resampling. Of the operands, only the types and shapes count.
    The caller keeps the fields alive and unchanged."""

def input_boxes(plan: object, boxes: bytes, /) -> bytes:
    """For int64 rows that are each a vw_box of the output, those that they need of the input. Each
    of these begins with the number of the row that needs it."""

def run_part(plan: object, inputs: tuple[Part, ...], output: Part, /) -> tuple[str | None, int]:
    """Tells why a GPU was given up, if one was."""

def create_sampler(source: Input, coordinates: Coordinates, /) -> tuple[object, str, str | None]:
    """A handle, its device, and why a GPU was given up if one was."""

def derive_grid(
    grid: Grid, options: Options, steps: Steps | None = None, crop_to: Operand | None = None, /
) -> Grid: ...
def shrunk_grid(grid: Grid, factors: _Ints, keep_remainder: bool, /) -> Grid: ...
def grids_match(grid: Grid, other: Grid, /) -> bool: ...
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
def arrange_slices(paths: list[bytes], /) -> tuple[list[str], tuple[int, int, int], str]:
    """The paths in order, the numbers of frames, slices and channels, and any warnings."""

def blank_metadata(grid: Grid, frames: int, /) -> str:
    """The text of a header that says nothing, but has the stamp of this grid."""

def tiff_describe(
    description: bytes, pixel: tuple[float, float], unit_mm: float, size: tuple[int, ...], /
) -> tuple[Grid, float, float, str, str]: ...
def external_format(
    path: bytes, is_output: bool = False, format: str | None = None, /
) -> str | None:
    """The name of a format that the library recognises, but cannot decode or encode."""

def url_without_secrets(path: bytes, /) -> bytes | None:
    """None if it is no URL."""

def read(path: bytes, options: Options, allocate: Callable[[Header], Operand | None], /) -> str:
    """Reads into what `allocate` gives, if anything. Returns the warnings, a line each."""

def interp_traits(code: int, /) -> tuple[bool, bool]:
    """Whether it blends, and whether it votes."""

def unit_sizes(name: str, /) -> tuple[float, float]:
    """In millimetres and in seconds; 0 where it is no such unit."""

def unit_name(unit_mm: float, style: int, /) -> str | None: ...
def states_directions(metadata: str, /) -> bool:
    """Whether a header has tensors, diffusion gradients or a measurement frame."""

def frames_per_value(input: Info, said: tuple[str | None, bool, str | None], /) -> int: ...
def choose_turning(
    metadata: str,
    input: Info,
    said: tuple[str | None, bool, str | None],
    output: Grid,
    steps: Steps | None,
    frame_matrices: bytes | None,
    /,
) -> tuple[dict[str, Any], str, int]:
    """The job's settings for a reorientation, the turned header, and the output's usual type."""

def check_same_crs(metadata: str, like: str, /) -> None: ...
def stated(metadata: str, /) -> tuple[int, bool, bool, bytes, float | None]:
    """What a header states, as `_metadata.Stated` lists it."""

def write(
    path: bytes, source: Operand, options: Options, external: Callable[[str], object] = ..., /
) -> str:
    """Returns the warnings, a line each.

    With `external` it only checks the header, and gives that function the metadata that hold.
    """

def fold(steps: Steps, ndim: int, /) -> _Floats | None:
    """Checks the steps, and gives the rows of their [M | t] if they are linear."""

def map_points(steps: Steps, ndim: int, points: Any, /) -> None:
    """In place, in a contiguous array of float64."""

def field_call(steps: Steps, quantity: str, target: Operand, settings: Settings, /) -> object:
    """A call that fills the target with the "displacement", "jacobian" or "log_jacobian"."""

def write_transform(path: bytes, steps: Steps, ndim: int, /) -> None: ...
def parse_transform_file(
    text: bytes, /
) -> tuple[bytes, str | None, int | None, bytes | None, bytes | None]:
    """The path, the prefix, the frame, and the moving and reference images' paths."""

def read_transform(
    file: TransformFile, options: Options, /
) -> tuple[object, int, Grid | None, Grid | None, str]:
    """A handle, the transform's dimensions, its own output and input grids, and the warnings."""

def read_frame_matrices(file: TransformFile, options: Options, /) -> tuple[int, bytes, str]:
    """The dimensions, the rows of each [M | t] as float64, and the warnings."""

def describe_device(index: int, /) -> tuple[str, str, bool, bool, int, str] | None:
    """id, name, is_gpu, has_double, memory, and why it is absent. None past the last."""

def dlpack_layout(capsule: object, /) -> tuple[int, tuple[int, ...]]:
    """The address, and the strides in values. The capsule stays unused."""

def address_of(array: Any, /) -> int: ...
def release_memory() -> None: ...
def get_num_threads() -> int: ...
def set_num_threads(threads: int, /) -> None: ...
def type_size(code: int, /) -> int: ...
def version() -> str: ...
