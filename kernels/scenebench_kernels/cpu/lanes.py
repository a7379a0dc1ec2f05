"""Sixteen float32 values as one Numba value, with + - * and the functions below.

Numba vectorises long loops by itself, but not the short ones of a tree search. These are LLVM's
portable vectors, which it maps to whatever the processor has: SSE, AVX or NEON.
"""

# mypy: allow-untyped-calls

import operator
from collections.abc import Callable
from inspect import Signature, signature
from typing import Any

from llvmlite import ir
from numba import extending, types

WIDTH = 16

type Lanes = Any  # exists in compiled code only
Operation = Callable[..., Any]


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = LanesType()
_FLOATS = types.float32[::1]
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


@extending.register_model(LanesType)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, _VECTOR)


def _operation(result: Any, *parameters: Any, spelled: Any = None) -> Callable[..., Operation]:
    """Let compiled code call `emit(builder, ...)`, which writes LLVM code, without the builder."""

    def register(emit: Operation) -> Operation:
        def typer(*given: Any) -> Any:
            return result if tuple(map(types.unliteral, given)) == parameters else None

        def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
            arguments = [
                context.make_array(kind)(context, builder, value).data if kind == _FLOATS else value
                for kind, value in zip(parameters, values, strict=True)
            ]
            return emit(builder, *arguments)

        typer.pysig = Signature(list(signature(emit).parameters.values())[1:])  # type: ignore[attr-defined]
        extending.type_callable(spelled or emit)(lambda _: typer)
        extending.lower_builtin(spelled or emit, *parameters)(lower)
        return emit

    return register


_operation(_LANES, _LANES, _LANES, spelled=operator.add)(lambda builder, a, b: builder.fadd(a, b))
_operation(_LANES, _LANES, _LANES, spelled=operator.sub)(lambda builder, a, b: builder.fsub(a, b))
_operation(_LANES, _LANES, _LANES, spelled=operator.mul)(lambda builder, a, b: builder.fmul(a, b))


def _address(builder: Any, array: Any, start: Any) -> Any:
    return builder.bitcast(builder.gep(array, [start]), _VECTOR.as_pointer())


def _shuffle(builder: Any, lanes: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(lanes, lanes, ir.VectorType(ir.IntType(32), WIDTH)(order))


def _reduce(builder: Any, lanes: Any, combine: Operation) -> Any:
    for step in (8, 4, 2, 1):
        lanes = combine(builder, lanes, _shuffle(builder, lanes, [i ^ step for i in range(WIDTH)]))
    return builder.extract_element(lanes, ir.IntType(32)(0))


def _bits(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    flags = builder.fcmp_ordered(comparison, a, b)
    return builder.zext(builder.bitcast(flags, ir.IntType(WIDTH)), ir.IntType(64))


@_operation(_LANES, _FLOATS, types.int64)
def load(builder: Any, array: Any, start: Any) -> Any:
    return builder.load(_address(builder, array, start), align=4, typ=_VECTOR)


@_operation(types.none, _FLOATS, types.int64, _LANES)
def store(builder: Any, array: Any, start: Any, lanes: Any) -> Any:
    builder.store(lanes, _address(builder, array, start), align=4)
    return ir.IntType(8).as_pointer()(None)  # Numba's None


@_operation(_LANES, types.float32)
def spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * WIDTH)


@_operation(_LANES, _LANES, _LANES)
def minimum(builder: Any, a: Any, b: Any) -> Any:
    """Lane by lane; b where a is NaN."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_operation(_LANES, _LANES, _LANES)
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """Lane by lane; b where a is NaN."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_operation(types.float32, _LANES)
def smallest(builder: Any, lanes: Any) -> Any:
    return _reduce(builder, lanes, minimum)


@_operation(types.float32, _LANES)
def largest(builder: Any, lanes: Any) -> Any:
    return _reduce(builder, lanes, maximum)


@_operation(types.int64, _LANES, _LANES)
def below(builder: Any, a: Any, b: Any) -> Any:
    """Bit i is set where a < b in lane i."""
    return _bits(builder, "<", a, b)


@_operation(types.int64, _LANES, _LANES)
def at_most(builder: Any, a: Any, b: Any) -> Any:
    """Bit i is set where a <= b in lane i."""
    return _bits(builder, "<=", a, b)


@_operation(types.int64, types.int64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, ir.IntType(1)(0))
