"""The operators behave as PyTorch's own do: under autograd, its transforms and its compiler."""

import io
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from tensors import (
    F,
    assert_all_within,
    assert_within,
    deterministic,
    near_identity,
    needs_cuda,
    on_each_device,
    seeded,
    torch,
    vt,
    with_gradients,
)
from voxwarp.torch._options import Sampling

func, forward_ad = torch.func, torch.autograd.forward_ad
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

IMAGE, MATRIX, FIELD = (2, 2, 3, 4), (2, 2, 3), (2, 2, 3, 2)

# A function, and the shapes of its arguments.
CASES = {
    "grid_sample": (
        lambda x, g: vt.grid_sample(x, g, align_corners=False),
        [(1, 2, 2, 3, 2), (1, 2, 1, 2, 3)],
    ),
    "bicubic grid_sample": (
        lambda x, g: vt.grid_sample(x, g, "bicubic", "reflection", True),
        [IMAGE, (2, 2, 2, 2)],
    ),
    "warp": (lambda *t: vt.warp(*t, boundary="constant", fill=3), [IMAGE, MATRIX, FIELD]),
    "shared cubic warp": (
        lambda *t: vt.warp(*t, (2, 4), interp="cubic", boundary="mirror", field_interp="bspline3"),
        [IMAGE, (1, 2, 3), (1, 2, 2, 2)],
    ),
    "splat": (
        lambda *t: vt.splat(*t, (2, 3), interp="keys", boundary="constant", fill=3),
        [IMAGE, MATRIX, (1, 2, 2, 2)],
    ),
    "interpolate": (lambda x: vt.interpolate(x, (4, 3), mode="bicubic"), [IMAGE]),
}
each_case = pytest.mark.parametrize("name", CASES)


def case(name, device="cpu", dtype=torch.float64, seed=0):
    seeded(seed)
    function, shapes = CASES[name]
    tensors = [
        near_identity(s[0], s[1]) if len(s) == 3 else 0.6 * torch.randn(s, dtype=torch.float64)
        for s in shapes
    ]
    return function, [each.to(device, dtype) for each in tensors]


def loss_of(function):
    return lambda *tensors: function(*tensors).sin().sum()


def flat(nested):
    return [nested] if torch.is_tensor(nested) else [t for each in nested for t in flat(each)]


# ---- Derivatives ------------------------------------------------------------------------------


@on_each_device
@each_case
def test_gradcheck_and_gradgradcheck(device, name):
    function, tensors = case(name, device)
    tensors = [each.requires_grad_() for each in tensors]
    with deterministic():
        assert torch.autograd.gradcheck(
            function,
            tensors,
            check_forward_ad=True,
            check_batched_grad=True,
            check_batched_forward_grad=True,
        )
        assert torch.autograd.gradgradcheck(
            function, tensors, check_fwd_over_rev=True, check_batched_grad=True
        )


@on_each_device
@each_case
def test_first_derivatives_under_torch_func(device, name):
    function, tensors = case(name, device)
    every = tuple(range(len(tensors)))
    expected = torch.autograd.functional.jacobian(function, tuple(tensors))
    for transform in func.jacrev, func.jacfwd:
        assert_all_within(transform(function, every)(*tensors), expected, 1e-11, transform)
    summed = func.grad(lambda *each: function(*each).sum(), every)(*tensors)
    output_axes = tuple(range(function(*tensors).ndim))
    assert_all_within(summed, [each.sum(output_axes) for each in expected], 1e-11)


@on_each_device
@each_case
def test_second_derivatives_in_any_order_with_a_reverse_pass(device, name):
    function, tensors = case(name, device)
    loss, every = loss_of(function), tuple(range(len(tensors)))
    expected = flat(torch.autograd.functional.hessian(loss, tuple(tensors)))
    reverse, forward = func.jacrev, func.jacfwd
    for outer, inner in (forward, reverse), (reverse, reverse), (reverse, forward):
        found = outer(inner(loss, every), every)(*tensors)
        assert_all_within(flat(found), expected, 1e-11, f"{outer} of {inner}")
    vectors = tuple(map(torch.randn_like, tensors))
    products = [
        product(loss, tuple(tensors), vectors)[1]
        for product in (torch.autograd.functional.hvp, torch.autograd.functional.vhp)
    ]
    assert_all_within(*products, 1e-11)


def test_forward_mode_twice_is_right_or_refused():
    function, tensors = case("warp")
    loss = loss_of(function)
    for outer, inner in (0, 0), (0, 2), (1, 0):
        found = func.jacfwd(func.jacfwd(loss, inner), outer)(*tensors)
        assert_within(found, func.jacrev(func.jacrev(loss, inner), outer)(*tensors), 1e-11)
    with pytest.raises(NotImplementedError, match="reverse mode"):
        func.jacfwd(func.jacfwd(loss, 2), 2)(*tensors)


def test_a_third_derivative_by_the_positions_is_refused():
    function, (image, matrix, field) = case("shared cubic warp")

    def derivative(function):
        return lambda x: func.grad(function)(x).sum()

    loss = loss_of(lambda x: function(image, matrix, x))
    with pytest.raises(NotImplementedError, match="third derivatives"):
        derivative(derivative(derivative(loss)))(field)
    result = loss(field.requires_grad_())
    for _ in range(2):
        result = torch.autograd.grad(result, field, create_graph=True)[0].sum()
    with pytest.raises(NotImplementedError, match="third derivatives"):
        torch.autograd.grad(result, field)


def test_a_changed_input_is_noticed_and_a_result_may_be_changed():
    function, tensors = case("warp")
    expected = with_gradients(lambda *each: function(*each).relu(), *tensors)
    assert_all_within(with_gradients(lambda *t: function(*t).relu_(), *tensors), expected, 0)
    result = function(tensors[0], tensors[1].requires_grad_(), tensors[2])
    tensors[0].add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


@each_case
def test_checkpointing(name):
    from torch.utils.checkpoint import checkpoint

    function, tensors = case(name)
    found = with_gradients(lambda *t: checkpoint(function, *t, use_reentrant=False), *tensors)
    assert_all_within(found, with_gradients(function, *tensors), 0)


# ---- vmap, modes and subclasses ---------------------------------------------------------------


@on_each_device
@each_case
def test_vmap_over_each_argument_and_over_all(device, name):
    function, tensors = case(name, device)
    draws = [case(name, device, seed=seed)[1] for seed in range(3)]
    every = range(len(tensors))
    for mapped in [*[{index} for index in every], set(every)]:
        axes = tuple(1 if index in mapped else None for index in every)
        stacked = [torch.stack([d[i] for d in draws], 1) if axes[i] else tensors[i] for i in every]
        for each in function, func.grad(loss_of(function), tuple(every)):
            looped = [flat(each(*[d[i] if axes[i] else tensors[i] for i in every])) for d in draws]
            expected = map(torch.stack, zip(*looped, strict=True))
            assert_all_within(flat(func.vmap(each, axes)(*stacked)), expected, 1e-11, axes)


@each_case
def test_meta_tensors(name):
    function, tensors = case(name)
    found = with_gradients(function, *[each.to("meta") for each in tensors])
    for fake, real in zip(found, with_gradients(function, *tensors), strict=True):
        assert fake.is_meta and (fake.shape, fake.stride()) == (real.shape, real.stride())


def test_modes_and_subclasses_see_the_operators():
    from torch.utils._python_dispatch import TorchDispatchMode

    seen = []

    def note(self, function, types, args=(), kwargs=None):
        seen.append(str(function))
        return function(*args, **(kwargs or {}))

    class Subclass(torch.Tensor):
        pass

    function, tensors = case("warp")
    expected = with_gradients(function, *tensors)
    with type("Mode", (TorchDispatchMode,), {"__torch_dispatch__": note})():
        found = with_gradients(function, *tensors)
    assert_all_within(found, expected, 0)
    ours = [each.split(".")[1] for each in seen if each.startswith("voxwarp")]
    assert ours == ["warp", "splat", "mapping_gradient"]
    seen.clear()
    with type("Mode", (torch.overrides.TorchFunctionMode,), {"__torch_function__": note})():
        function(*tensors)
    assert "voxwarp.warp.default" in seen
    result = function(tensors[0].as_subclass(Subclass), *tensors[1:])
    assert type(result) is Subclass and torch.equal(result, expected[0])


@pytest.mark.skipif(
    not Path("/sys/kernel/mm/transparent_hugepage").exists(), reason="there are no huge pages"
)
def test_a_large_result_on_the_cpu_asks_for_huge_pages():
    result = vt.interpolate(torch.ones(1, 1, 2, 2), (4096, 4096))
    middle = result.data_ptr() + result.nbytes // 2
    regions = re.findall(
        r"^(\w+)-(\w+) .*?^VmFlags:(.*?)$", Path("/proc/self/smaps").read_text(), re.M | re.S
    )
    (flags,) = [flags for low, high, flags in regions if int(low, 16) <= middle < int(high, 16)]
    assert "hg" in flags.split()


def test_lazy_negation_inference_mode_and_parameters():
    image = torch.randn(1, 1, 5)
    assert torch.equal(vt.warp(torch.complex(image, image).conj().imag), -image)
    with torch.inference_mode():
        assert torch.equal(vt.warp(image + 1), image + 1)
    assert vt.warp(torch.nn.Parameter(image)).requires_grad


@on_each_device
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32], ids=str)
def test_autocast_gives_pytorchs_types(device, dtype):
    seeded(0)
    image, grid = torch.randn(1, 2, 4, 4, 4).to(device, dtype), torch.rand(1, 3, 3, 3, 3).to(device)
    calls = [
        lambda m, x: m.grid_sample(x, grid, align_corners=False),
        lambda m, x: m.grid_sample(x, grid.bfloat16(), align_corners=False),
        *[lambda m, x, e=e: m.interpolate(x, 3, mode=e) for e in ("nearest", "trilinear", "area")],
    ]
    for call in calls:
        with torch.autocast(device, torch.bfloat16):
            found, expected = call(vt, image), call(F, image)
            assert with_gradients(lambda x, call=call: call(vt, x), image)[1].dtype == dtype
        assert found.dtype == expected.dtype
        assert_within(found, expected, 8e-3 if found.dtype == torch.bfloat16 else 1e-5)
    matrix = near_identity(1, 3).float().to(device)
    with torch.autocast(device, torch.bfloat16):
        inside = vt.warp(image, matrix)
    assert torch.equal(inside, vt.warp(image, matrix))


# ---- The compiler -----------------------------------------------------------------------------


@on_each_device
@pytest.mark.parametrize("name", ["warp", "splat", "mapping_gradient", "resize", "resize_gradient"])
def test_opcheck(device, name):
    image, *mapping = [each.requires_grad_() for each in case("warp", device)[1]]
    positions = *mapping, None, None, "displacements"
    if name.startswith("resize"):
        arguments = image, (5, 3), image.dtype, True, "faces", True, None
    elif name == "mapping_gradient":
        arguments = image, torch.randn_like(image).requires_grad_(), *positions, False, True
    else:
        arguments = image, *positions, (5, 3), image.dtype
    operator = getattr(torch.ops.voxwarp, name).default
    outcome = torch.library.opcheck(operator, (*arguments, *Sampling("linear")))
    assert set(outcome.values()) == {"SUCCESS"}


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.fill = -0.6, 0.5

    def forward(self, image, matrix, field):
        how = {"interp": ["keys", "linear"], "kernel_a": self.a, "fill": self.fill}
        moved = vt.warp(image * 2, matrix, field, image.shape[2:], **how)
        spread = vt.splat(moved, matrix, field, boundary="mirror", field_interp="bspline3")
        larger = vt.interpolate(spread, scale_factor=2, mode="bilinear")
        smaller = vt.interpolate(larger.to(memory_format=torch.channels_last), scale_factor=0.75)
        grid = vt.interpolate(field, image.shape[2:], mode="bicubic").permute(0, 2, 3, 1)
        return vt.grid_sample(smaller, grid, align_corners=True) + 1


def network_inputs(items, height, width, device):
    seeded(items)
    image, field = (
        torch.randn(items, 3, height, width),
        torch.randn(items, 2, height - 2, width - 2),
    )
    return [each.to(device, torch.float64) for each in (image, near_identity(items, 2), field)]


@on_each_device
def test_inductor_compiles_one_graph_for_all_sizes(device):
    torch.compiler.reset()
    # Inductor would first spend most of a minute on trying the processor's instruction sets.
    scalar = {"cpp.vec_isa_ok": False}
    compiled = torch.compile(Network(), fullgraph=True, dynamic=True, options=scalar)
    for stance, shape in ("default", (5, 9, 12)), ("fail_on_recompile", (4, 13, 10)):
        tensors = network_inputs(*shape, device)
        with torch.compiler.set_stance(stance):
            found = with_gradients(compiled, *tensors)
        assert_all_within(found, with_gradients(Network(), *tensors), 1e-11)


@each_case
def test_compiled_transforms(name):
    torch.compiler.reset()
    function, tensors = case(name)
    gradient = func.grad(loss_of(function), tuple(range(len(tensors))))
    compiled = torch.compile(gradient, fullgraph=True, backend="aot_eager")
    assert_all_within(compiled(*tensors), gradient(*tensors), 1e-11)


@on_each_device
@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_is_saved_and_takes_other_sizes(device, strict):
    free = {axis: torch.export.Dim.AUTO for axis in (0, 2, 3)}
    program = torch.export.export(
        Network(),
        tuple(network_inputs(5, 9, 12, device)),
        dynamic_shapes=(free, {0: free[0]}, free),
        strict=strict,
    )
    torch.export.save(program, stored := io.BytesIO())
    loaded, tensors = torch.export.load(stored).module(), network_inputs(4, 13, 10, device)
    assert_all_within(with_gradients(loaded, *tensors), with_gradients(Network(), *tensors), 1e-11)


# ---- Streams and graphs -----------------------------------------------------------------------


@needs_cuda
@each_case
@pytest.mark.parametrize("is_deterministic", [False, True])
def test_a_cuda_graph_follows_its_inputs(name, is_deterministic, request):
    request.addfinalizer(lambda: torch.use_deterministic_algorithms(False))
    torch.use_deterministic_algorithms(is_deterministic)
    function, tensors = case(name, "cuda", torch.float32)
    weights = torch.randn_like(function(*tensors))
    with_gradients(function, *tensors, weights=weights)  # which compiles the kernels
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        found = with_gradients(function, *tensors, weights=weights)
    for seed in 1, 2:
        for each, new in zip(tensors, case(name, seed=seed)[1], strict=True):
            each.copy_(new)
        graph.replay()
        assert_all_within(found, with_gradients(function, *tensors, weights=weights), 1e-5)


@needs_cuda
@each_case
def test_work_is_queued_on_the_current_stream_without_waiting(name):
    function, tensors = case(name, "cuda", torch.float32)
    weights, stream = torch.randn_like(function(*tensors)), torch.cuda.Stream()
    expected = with_gradients(function, *tensors, weights=weights)
    late = [torch.zeros_like(each) for each in tensors]
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        with_gradients(function, *late, weights=weights)  # which fills the stream's pool of memory
        torch.cuda._sleep(10**9)
        for each, source in zip(late, tensors, strict=True):
            each.copy_(source)
        found = with_gradients(function, *late, weights=weights)
        assert not stream.query()
    stream.synchronize()
    assert_all_within(found, expected, 1e-5)


@needs_cuda
def test_inductors_cuda_graphs():
    torch.compiler.reset()
    compiled = torch.compile(Network(), fullgraph=True, mode="reduce-overhead")
    for step in range(4):
        tensors = [each + step / 10 for each in network_inputs(2, 9, 12, "cuda")]
        torch.compiler.cudagraph_mark_step_begin()
        found = with_gradients(compiled, *tensors)
        assert_all_within(found, with_gradients(Network(), *tensors), 1e-11)


# ---- Processes --------------------------------------------------------------------------------


def enlarged(items):
    return vt.interpolate(torch.stack(items), scale_factor=2, mode="trilinear")


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_data_loaders_workers(start):
    images = torch.randn(2, 1, 40, 40, 40)
    expected = enlarged(list(images))  # which starts the library's threads before the fork
    loader = torch.utils.data.DataLoader(
        images, collate_fn=enlarged, num_workers=1, multiprocessing_context=start, timeout=120
    )
    assert torch.equal(torch.cat(list(loader)), expected)


def test_the_package_itself_does_not_import_torch():
    code = "import sys, voxwarp; voxwarp.resize([1.0, 2.0], 3); print('torch' in sys.modules)"
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "VOXWARP_DEVICE": "cpu"}
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == "False\n"
