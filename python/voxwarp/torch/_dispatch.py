"""What makes a kernel and its derivatives an operator of PyTorch, with a short way for eager calls.

torch.library.custom_op is not enough: its derivatives work neither in forward mode nor under
torch.func, and each call costs more than a small warp. So an operator here has its own kernel for
the dispatcher's Autograd key, as those written in C++ do. This is the one file that leans on
PyTorch's internals for that.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from ._options import SAMPLING_SCHEMA, Sampling

Result = TypeVar("Result")

_C: Any = torch._C
_LIBRARY = torch.library.Library("voxwarp", "DEF")
_TAGS = torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout
_SAMPLING_LENGTH = len(Sampling._fields)


def _keys(*names: str) -> int:
    bits = 0
    for name in names:
        bits |= _C.DispatchKeySet(getattr(_C.DispatchKey, name)).raw_repr()
    return bits


# Any other key, on a tensor or on the thread, belongs to something that must see the call: a mode,
# a subclass, a tracer, vmap, a lazy negation or a device without memory.
_SPECIAL_KEYS = ~_keys(
    "CPU",
    "CUDA",
    "AutogradCPU",
    "AutogradCUDA",
    "AutocastCPU",
    "AutocastCUDA",
    "ADInplaceOrView",
    "BackendSelect",
)


def _is_plain(tensors: Sequence[Tensor | None]) -> bool:
    keys = _C._dispatch_tls_local_include_set().raw_repr()
    for each in tensors:
        if each is not None:
            keys |= _C._dispatch_keys(each).raw_repr()
    return not (keys & _SPECIAL_KEYS or _C._has_torch_function(tensors))


def _may_need_derivatives(tensors: Sequence[Tensor | None]) -> bool:
    if torch.is_grad_enabled():
        for each in tensors:
            if each is not None and each.requires_grad:
                return True
    return forward_ad._current_level >= 0


def is_constant(tensor: Tensor) -> bool:
    """Whether it holds its values itself, and nothing follows what is done with them."""
    return (
        not torch.compiler.is_dynamo_compiling()
        and _is_plain((tensor,))
        and not _may_need_derivatives((tensor,))
    )


def will_use_gradient(ctx: Any, tensors: Sequence[Tensor | None], index: int) -> bool:
    """Whether the running backward pass asks for that input's gradient. `needs_input_grad` says
    only whether some pass might."""
    node, _ = ctx.next_functions[sum(each is not None for each in tensors[:index])]
    try:
        return node is not None and _C._will_engine_execute_node(node)
    except RuntimeError:  # the answer for a leaf that torch.autograd.grad was asked about
        return True


def _packed(flat: Sequence[Any]) -> tuple[Any, ...]:
    """The dispatcher's arguments as a kernel takes them."""
    options = [tuple(each) if type(each) is list else each for each in flat[-_SAMPLING_LENGTH:]]
    return *flat[:-_SAMPLING_LENGTH], Sampling._make(options)


class Operator(Generic[Result]):
    """Its arguments are some tensors, other values, and last a Sampling. The first axis of each
    tensor and result has the items, though a tensor of positions may have one for all."""

    def __init__(
        self, name: str, arguments: str, results: str, kernel: Callable[..., Result]
    ) -> None:
        self.kernel, self.tensor_count = kernel, arguments.count("Tensor")
        _LIBRARY.define(f"{name}({arguments}, {SAMPLING_SCHEMA}) -> {results}", tags=_TAGS)
        self.overload = getattr(torch.ops.voxwarp, name).default
        self.record: Callable[..., Result] = self._make_function(name)
        for device in ("CPU", "CUDA"):
            _LIBRARY.impl(name, lambda *flat: kernel(*_packed(flat)), device)
        _LIBRARY.impl(name, self._autograd, "Autograd", with_keyset=True)
        torch.library.register_fake(self.overload, lambda *flat: self.fake(*_packed(flat)))
        torch.library.register_vmap(self.overload, self._vmap)

    def __call__(self, *args: Any) -> Result:
        tensors = args[: self.tensor_count]
        if torch.compiler.is_dynamo_compiling() or not _is_plain(tensors):
            return self.overload(*args[:-1], *args[-1])  # type: ignore[no-any-return]
        result = self.kernel(*args)
        if not _may_need_derivatives(tensors):
            return result
        # A GPU is already at work while autograd records the call.
        return self.record(*tensors, (lambda: result, args[self.tensor_count :]))

    # ---- What each operator defines ---------------------------------------------------------

    def fake(self, *args: Any) -> Any:
        """Results like the kernel's, without values."""
        raise NotImplementedError

    def save(self, ctx: Any, tensors: Sequence[Any]) -> None:
        ctx.save_for_backward(*tensors)

    def backward(self, ctx: Any, *gradients: Any) -> Sequence[Tensor | None]:
        """The gradients by the tensors. `ctx.settings` has the other arguments."""
        raise NotImplementedError

    def jvp(self, tensors: Sequence[Any], tangents: Sequence[Any], *settings: Any) -> Any:
        """The tangents of the results."""
        raise NotImplementedError

    # ---- Derivatives ------------------------------------------------------------------------

    def _make_function(self, name: str) -> Callable[..., Any]:
        """Gives what records a call for autograd. That takes the tensors and then, as one since
        autograd looks into each argument, what gives the call's result and its other arguments."""
        count = self.tensor_count

        def forward(ctx: Any, *args: Any) -> Any:
            tensors, (compute, settings) = args[:count], args[count]
            ctx.settings = settings
            ctx.set_materialize_grads(False)
            ctx.save_for_forward(*tensors)
            self.save(ctx, tensors)
            return compute()

        def backward(ctx: Any, *gradients: Any) -> tuple[Tensor | None, ...]:
            is_zero = gradients[0] is None and gradients[-1] is None
            return (None,) * (count + 1) if is_zero else (*self.backward(ctx, *gradients), None)

        def jvp(ctx: Any, *tangents: Any) -> Any:
            # PyTorch turns forward mode off here, which would hide this from an outer jvp.
            with forward_ad._set_fwd_grad_enabled(True):
                tensors = [
                    None if each is None else forward_ad.unpack_dual(each, level=0).primal
                    for each in ctx.saved_tensors
                ]
                return self.jvp(tensors, tangents[:count], *ctx.settings)

        methods = {each.__name__: staticmethod(each) for each in (forward, backward, jvp)}
        function = type(name.title().replace("_", ""), (torch.autograd.Function,), methods)
        # Function.apply only adds the rules of torch.func, which the dispatcher has applied.
        return super(torch.autograd.Function, function).apply  # type: ignore[misc,no-any-return]

    def _autograd(self, keys: Any, *flat: Any) -> Any:
        def compute() -> Any:
            with _C._AutoDispatchBelowAutograd():
                return self.overload.redispatch(keys & _C._after_autograd_keyset, *flat)

        tensors = flat[: self.tensor_count]
        if not (_may_need_derivatives(tensors) or _C._are_functorch_transforms_active()):
            return compute()
        reverse_mode, forward_mode = torch.is_grad_enabled(), _C._is_fwd_grad_enabled()

        def compute_for_outer_transforms() -> Any:
            with (
                torch.set_grad_enabled(reverse_mode),
                forward_ad._set_fwd_grad_enabled(forward_mode),
            ):
                return compute()

        with enable_single_level_autograd_function():
            settings = _packed(flat)[self.tensor_count :]
            return self.record(*tensors, (compute_for_outer_transforms, settings))

    # ---- vmap -------------------------------------------------------------------------------

    def _vmap(self, info: Any, axes: Sequence[int | None], *flat: Any) -> tuple[Any, Any]:
        """Joins the mapped axis with the items."""
        count, length = self.tensor_count, info.batch_size
        tensors: list[Any] = [
            each if each is None else each.unsqueeze(0) if axis is None else each.movedim(axis, 0)
            for each, axis in zip(flat[:count], axes[:count], strict=True)
        ]
        items = tensors[0].shape[1]

        def joined(tensor: Tensor | None) -> Tensor | None:
            if tensor is None:
                return None
            # One matrix for all may lie on the host while the rest do not.
            if tensor.device != tensors[0].device and tensor.shape[:2] == (1, 1):
                return tensor[0]
            return tensor.expand(length, items, *tensor.shape[2:]).flatten(0, 1)

        results = self.overload(*map(joined, tensors), *flat[count:])
        if isinstance(results, Tensor):
            return results.unflatten(0, (length, items)), 0
        return tuple(each.unflatten(0, (length, items)) for each in results), (0,) * len(results)
