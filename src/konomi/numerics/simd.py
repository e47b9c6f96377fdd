"""Lanes: WIDTH numbers that compiled code treats as one, with a fast `exp` and `log`.

LLVM vectorises short loops poorly, and never across a call to `exp`. Naming the vectors keeps
them in registers. LLVM splits them to fit whichever processor runs the code.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from konomi.core.arrays import Floats
from konomi.numerics.compiled import inner

WIDTH = 16

Lanes = Any  # exists only in compiled code

_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(64), WIDTH)
_FUSE = ("contract",)  # allows fused multiply-add, but no reordering


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_LANES = _LanesType()


def _widen(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _LANES:
        return value
    number = context.cast(builder, value, numba_type, types.float64)
    first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _lanewise(emit: Callable[..., Any], returns: Any = _LANES) -> Any:
    """An operation on two Lanes, of which either may be a plain number."""

    def typer(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pairs = zip(args, signature.args, strict=True)
            return emit(builder, *(_widen(context, builder, *pair) for pair in pairs))

        return returns(left, right), generate

    return intrinsic(typer)


def _define(instruction: str, *operators: Any) -> None:
    operation = _lanewise(lambda ir, a, b: getattr(ir, instruction)(a, b, flags=_FUSE))

    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba compares the signatures
        return (lambda left, right: operation(left, right)) if _LANES in (left, right) else None

    for symbol in operators:
        overload(symbol)(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv, operator.itruediv)


def _any_above(builder: Any, a: Any, b: Any) -> Any:
    mask = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", mask, mask.type(0))


maximum = _lanewise(lambda ir, a, b: ir.select(ir.fcmp_ordered(">", a, b), a, b))
any_above = _lanewise(_any_above, types.boolean)


@intrinsic
def filled(typing: Any, number: Any) -> Any:
    """The same number in every lane."""
    return _LANES(number), lambda context, builder, _, args: _widen(
        context, builder, args[0], number
    )


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    offset = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [offset]), _FLOATS.as_pointer())


def _is_contiguous(array: Any) -> bool:
    return bool(array.layout == "C" and array.dtype == types.float64)


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """WIDTH numbers from a flat offset in an array. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8, typ=_FLOATS)

    return (_LANES(array, offset), generate) if _is_contiguous(array) else None


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=8)

    return (types.void(array, offset, lanes), generate) if _is_contiguous(array) else None


def _splat(vector_type: Any, value: float) -> Any:
    return vector_type([value] * WIDTH)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    value = _splat(_FLOATS, coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        product = builder.fmul(value, x, flags=_FUSE)
        value = builder.fadd(product, _splat(_FLOATS, coefficient), flags=_FUSE)
    return value


EXP_FLOOR = -300.0  # far below anything that counts, and far above slow subnormal numbers
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest integer in the low bits
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


def _reduced_exp(builder: Any, rounded: Any, rest: Any) -> Any:
    series = _polynomial(builder, rest, [1 / math.factorial(n) for n in range(13)])
    exponent = builder.shl(builder.bitcast(rounded, _BITS), _splat(_BITS, 52))
    return builder.bitcast(builder.add(builder.bitcast(series, _BITS), exponent), _FLOATS)


_exp_of_parts = _lanewise(_reduced_exp)


@inner
def exp(x: Lanes) -> Lanes:
    """e to the x for x up to 700, to about two units in the last place."""
    x = maximum(EXP_FLOOR, x)
    rounded = x * (1 / math.log(2)) + _ROUNDER
    twos = rounded - _ROUNDER
    return _exp_of_parts(rounded, x - twos * _LN2_HIGH - twos * _LN2_LOW)


@intrinsic
def log(typing: Any, lanes: Any) -> Any:
    """The logarithm of positive, normal numbers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], _BITS)
        twos = builder.ashr(builder.sub(bits, _splat(_BITS, _SQRT_HALF_BITS)), _splat(_BITS, 52))
        near_one = builder.bitcast(builder.sub(bits, builder.shl(twos, _splat(_BITS, 52))), _FLOATS)
        one = _splat(_FLOATS, 1.0)
        ratio = builder.fdiv(builder.fsub(near_one, one), builder.fadd(near_one, one))
        atanh = _polynomial(builder, builder.fmul(ratio, ratio), [2 / n for n in range(1, 22, 2)])
        whole = builder.fmul(builder.sitofp(twos, _FLOATS), _splat(_FLOATS, math.log(2)))
        return builder.fadd(whole, builder.fmul(ratio, atanh))

    return _LANES(lanes), generate


def padded(count: int) -> int:
    """The next multiple of WIDTH."""
    return -(-count // WIDTH) * WIDTH


@inner
def aligned_zeros(size: int) -> Floats:
    """Zeros that start on a cache line, so that no load or store straddles two."""
    space = np.zeros(size + 8)
    skip = (8 - np.intp(space.ctypes.data) // 8 % 8) % 8
    return space[skip : skip + size]
