"""A numba type for 16 floats in vector registers. LLVM maps it to AVX2, AVX-512 or NEON.

An address here is a pointer divided by four, so that offsets count floats. Nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

LANES = 16
intrinsic: Any = extending.intrinsic  # its stubs keep the typing context, which callers do not pass
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _Lanes()
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _pointer(builder: Any, address: Any, kind: Any) -> Any:
    return builder.inttoptr(builder.shl(address, address.type(2)), kind.as_pointer())


def _repeated(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic
def load(_: Any, address: Any) -> Any:
    return _lanes(types.int64), lambda _, b, __, args: b.load(_pointer(b, args[0], _VECTOR), align=4)


@intrinsic
def integer(_: Any, address: Any) -> Any:
    """The int32 at an address."""
    return types.int32(types.int64), lambda _, b, __, args: b.load(_pointer(b, args[0], ir.IntType(32)))


@intrinsic
def broadcast(_: Any, address: Any) -> Any:
    """The one float at an address, in every lane."""
    return _lanes(types.int64), lambda _, b, __, args: _repeated(
        b, b.load(_pointer(b, args[0], ir.FloatType()))
    )


@intrinsic
def filled(_: Any, value: Any) -> Any:
    return _lanes(types.float32), lambda _, b, __, args: _repeated(b, args[0])


@intrinsic
def store(_: Any, address: Any, value: Any) -> Any:
    def code(context: Any, builder: Any, _: Any, args: Any) -> Any:
        builder.store(args[1], _pointer(builder, args[0], _VECTOR), align=4)
        return context.get_dummy_value()

    return types.none(types.int64, _lanes), code


@intrinsic
def at_least(_: Any, value: Any, floor: Any) -> Any:
    """NaN stays NaN."""
    return _lanes(_lanes, _lanes), lambda _, b, __, args: b.select(b.fcmp_ordered("<", *args), *args[::-1])


def _define(operation: Callable, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanes(a, b), lambda _, builder, __, args: getattr(builder, instruction)(
            *args, flags=["contract"]
        )

    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _lanes else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
