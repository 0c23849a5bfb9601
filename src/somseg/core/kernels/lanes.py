"""Sixteen float32 values that a kernel treats as one number.

LLVM maps them onto whatever vector registers the processor has. Its own vectoriser gives up on
the short loops that dominate somseg (a histogram, a layer of a small network), and cannot keep a
running best in registers. `+ - * /` work lane by lane, and a scalar operand fills all lanes.
Nothing here checks bounds: `load` and `store` touch sixteen elements along the last axis.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)


def round_up(count: int, multiple: int = LANES) -> int:
    """Round up to a whole number of lanes."""
    return -(-count // multiple) * multiple


def aligned_empty(shape: tuple[int, ...]) -> np.ndarray:
    """Allocate a float32 array that starts on a cache line. A load that straddles two costs double."""
    size = math.prod(shape)
    buffer = np.empty(size + LANES, np.float32)
    return buffer[-buffer.ctypes.data // 4 % LANES :][:size].reshape(shape)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _broadcast(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Emit code that copies a scalar to every lane; a value that is already lanes is returned as it is."""
    if kind == _lanes:
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _lane_by_lane(build: Callable[..., Any], *kinds: Any, returns: Any = _lanes) -> Any:
    """Return the (signature, code generator) of an intrinsic that applies `build` to its broadcast arguments."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return build(builder, *(_broadcast(context, builder, *pair) for pair in pairs))

    return returns(*kinds), generate


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Emit a vector pointer to `array[index]`, from an intrinsic's first two arguments."""
    array_type, index_type = signature.args[:2]
    if isinstance(index_type, types.BaseTuple):
        parts = zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    else:
        parts = zip([values[1]], [index_type], strict=True)
    indices = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    array = context.make_array(array_type)(context, builder, values[0])
    element = cgutils.get_item_pointer(context, builder, array_type, array, indices)
    vector = ir.VectorType(context.get_data_type(array_type.dtype), LANES)
    return builder.bitcast(element, vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Read from a C-contiguous array of float32 or unsigned integers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = builder.load(_pointer(context, builder, signature, values), align=1)
        return value if array.dtype == types.float32 else builder.uitofp(value, _FLOATS)

    return (_lanes(array, index), generate) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write to a C-contiguous array of float32 or, rounding towards zero, of integers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _broadcast(context, builder, value, values[2])
        if array.dtype != types.float32:
            integers = ir.VectorType(ir.IntType(array.dtype.bitwidth), LANES)
            lanes = builder.trunc(builder.fptosi(lanes, _INTS), integers)
        builder.store(lanes, _pointer(context, builder, signature, values), align=1)

    return (types.void(array, index, value), generate) if array.layout == "C" else None


def _unary_intrinsic(name: str) -> Callable[..., Any]:
    def build(builder: Any, value: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, [value])

    return build


def _where_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _sum_lanes(builder: Any, value: Any) -> Any:
    width = LANES
    while width > 1:
        width //= 2
        half = ir.VectorType(ir.IntType(32), width)
        low, high = (half(list(range(start, start + width))) for start in (0, width))
        value = builder.fadd(*(builder.shuffle_vector(value, value, part) for part in (low, high)))
    return builder.extract_element(value, ir.IntType(32)(0))


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Copy a scalar to every lane."""
    return _lane_by_lane(lambda builder, lanes: lanes, value)


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Take `then` in the lanes where a < b, and `otherwise` in the rest."""
    return _lane_by_lane(_where_less, a, b, then, otherwise)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    return _lane_by_lane(lambda builder, x, y: _where_less(builder, x, y, x, y), a, b)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return _lane_by_lane(lambda builder, x, y: _where_less(builder, y, x, x, y), a, b)


@intrinsic
def sqrt(_: Any, value: Any) -> Any:
    return _lane_by_lane(_unary_intrinsic("sqrt"), value)


@intrinsic
def absolute(_: Any, value: Any) -> Any:
    return _lane_by_lane(_unary_intrinsic("fabs"), value)


@intrinsic
def fast_log2(_: Any, value: Any) -> Any:
    """Estimate log2 of positive numbers from their bits: exact at powers of two and straight between them."""

    def build(builder: Any, lanes: Any) -> Any:
        bits = builder.sub(builder.bitcast(lanes, _INTS), _INTS([127 << 23] * LANES))
        return builder.fmul(builder.sitofp(bits, _FLOATS), _FLOATS([2.0**-23] * LANES))

    return _lane_by_lane(build, value)


@intrinsic
def lane_sum(_: Any, value: Any) -> Any:
    """Add up the lanes, and return a scalar."""
    return _lane_by_lane(_sum_lanes, value, returns=types.float32)


def shuffle(sources: list[int]) -> Any:
    """Make a function for kernels that fills lane i from lane `sources[i]`."""

    @intrinsic
    def shuffled(_: Any, value: Any) -> Any:
        return _lane_by_lane(lambda builder, lanes: builder.shuffle_vector(lanes, lanes, _INTS(sources)), value)

    return shuffled


def _define_operator(instruction: str, *operators: Callable[..., Any]) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lane_by_lane(lambda builder, x, y: getattr(builder, instruction)(x, y, flags=["contract"]), a, b)

    def choose(a, b):  # type: ignore[no-untyped-def]  # Numba wants the lambda's exact signature.
        return (lambda a, b: apply(a, b)) if _lanes in (a, b) else None

    for function in operators:
        overload(function, jit_options={"forceinline": True})(choose)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv)
