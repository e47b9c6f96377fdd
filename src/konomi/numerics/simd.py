"""Lanes: WIDTH numbers that compiled code treats as one, with a fast `exp` and `log`.

LLVM vectorises short loops poorly, and never across a call to `exp`. Naming the vectors keeps
them in registers. LLVM splits them to fit whichever processor runs the code.

Lanes have the precision of the array that they came from. A plain number adopts it.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from konomi.numerics.compiled import inner

WIDTH = 16
# Far below anything that counts, and far above slow subnormal numbers.
EXP_FLOOR, SINGLE_EXP_FLOOR = -300.0, -45.0

Lanes = Any  # exists only in compiled code

_FUSE = ("contract",)  # allows fused multiply-add, but no reordering
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.121944400546905827679e-4  # the first is exact in few bits


class _Precision(NamedTuple):
    scalar: Any
    element: Any
    exp_floor: float
    exp_terms: int
    log_terms: int


class _LanesType(types.Type):
    def __init__(self, precision: _Precision) -> None:
        super().__init__(name=f"Lanes({precision.scalar})")
        self.precision = precision
        self.vector = ir.VectorType(precision.element, WIDTH)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.vector)


_LANES_OF = {
    precision.scalar: _LanesType(precision)
    for precision in (
        _Precision(types.float64, ir.DoubleType(), EXP_FLOOR, 13, 11),
        _Precision(types.float32, ir.FloatType(), SINGLE_EXP_FLOOR, 7, 4),
    )
}


def _widen(context: Any, builder: Any, value: Any, numba_type: Any, lanes: _LanesType) -> Any:
    if numba_type == lanes:
        return value
    number = context.cast(builder, value, numba_type, lanes.precision.scalar)
    first = builder.insert_element(lanes.vector(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _lanes_among(*operands: Any) -> Any:
    return next((operand for operand in operands if isinstance(operand, _LanesType)), None)


def _lanewise(emit: Callable[..., Any], returns: Any = None) -> Any:
    """An operation on two Lanes, of which either may be a plain number."""

    def typer(typing: Any, left: Any, right: Any) -> Any:
        lanes = _lanes_among(left, right)

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pairs = zip(args, signature.args, strict=True)
            return emit(builder, *(_widen(context, builder, *pair, lanes) for pair in pairs))

        return (returns or lanes)(left, right), generate

    return intrinsic(typer)


def _define(instruction: str, *operators: Any) -> None:
    operation = _lanewise(lambda ir, a, b: getattr(ir, instruction)(a, b, flags=_FUSE))

    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba compares the signatures
        return (lambda left, right: operation(left, right)) if _lanes_among(left, right) else None

    for symbol in operators:
        overload(symbol)(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv, operator.itruediv)


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _any_above(builder: Any, a: Any, b: Any) -> Any:
    mask = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", mask, mask.type(0))


maximum = _lanewise(_maximum)
above = _lanewise(lambda ir, a, b: ir.uitofp(ir.fcmp_ordered(">", a, b), a.type))  # 1 or 0
any_above = _lanewise(_any_above, types.boolean)


@intrinsic
def filled(typing: Any, number: Any) -> Any:
    """The same number in every lane."""
    lanes = _LANES_OF[number]
    return lanes(number), lambda context, builder, _, args: _widen(
        context, builder, args[0], number, lanes
    )


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, half = args[0], WIDTH // 2
        while half:
            moved = ir.VectorType(ir.IntType(32), WIDTH)([lane ^ half for lane in range(WIDTH)])
            value, half = (
                builder.fadd(value, builder.shuffle_vector(value, value, moved)),
                half // 2,
            )
        return builder.extract_element(value, ir.IntType(32)(0))

    return lanes.precision.scalar(lanes), generate


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    offset = context.cast(builder, args[1], signature.args[1], types.intp)
    vector = _LANES_OF[signature.args[0].dtype].vector
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """WIDTH numbers from a flat offset in an array. Bounds are not checked."""
    lanes = _LANES_OF[array.dtype]

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4, typ=lanes.vector)

    return (lanes(array, offset), generate) if array.layout == "C" else None


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    fits = array.layout == "C" and lanes == _LANES_OF[array.dtype]
    return (types.void(array, offset, lanes), generate) if fits else None


class _Arithmetic:
    """What `exp` and `log` both need, in one precision."""

    def __init__(self, builder: Any, lanes: _LanesType) -> None:
        self.builder, self.floats = builder, lanes.vector
        self.numpy_type = np.dtype(lanes.precision.scalar.name)
        self.bits = ir.VectorType(ir.IntType(8 * self.numpy_type.itemsize), WIDTH)
        self.mantissa = np.finfo(self.numpy_type).nmant
        self.exponent_shift = self.bits([self.mantissa] * WIDTH)

    def constant(self, value: float) -> Any:
        return self.floats([value] * WIDTH)

    def scaled_plus(self, x: Any, factor: Any, addend: Any) -> Any:
        return self.builder.fadd(self.builder.fmul(x, factor, flags=_FUSE), addend, flags=_FUSE)

    def polynomial(self, x: Any, coefficients: list[float]) -> Any:
        value = self.constant(coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            value = self.scaled_plus(value, x, self.constant(coefficient))
        return value


@intrinsic
def exp(typing: Any, lanes: Any) -> Any:
    """e to the x, to about two units in the last place. It must not overflow."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        do, terms = _Arithmetic(builder, lanes), range(lanes.precision.exp_terms)
        x = _maximum(builder, do.constant(lanes.precision.exp_floor), args[0])
        rounder = do.constant(1.5 * 2**do.mantissa)  # leaves the nearest integer in the low bits
        rounded = do.scaled_plus(x, do.constant(1 / math.log(2)), rounder)
        twos = builder.fsub(rounded, rounder)
        for part in (_LN2_HIGH, _LN2_LOW):
            x = do.scaled_plus(twos, do.constant(-part), x)
        series = builder.bitcast(do.polynomial(x, [1 / math.factorial(n) for n in terms]), do.bits)
        exponent = builder.shl(builder.bitcast(rounded, do.bits), do.exponent_shift)
        return builder.bitcast(builder.add(series, exponent), do.floats)

    return lanes(lanes), generate


@intrinsic
def log(typing: Any, lanes: Any) -> Any:
    """The logarithm of positive, normal numbers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        do, terms = _Arithmetic(builder, lanes), range(lanes.precision.log_terms)
        bits, one = builder.bitcast(args[0], do.bits), do.constant(1.0)
        root_half = builder.bitcast(do.constant(math.sqrt(0.5)), do.bits)
        twos = builder.ashr(builder.sub(bits, root_half), do.exponent_shift)
        near_one = builder.sub(bits, builder.shl(twos, do.exponent_shift))
        near_one = builder.bitcast(near_one, do.floats)
        ratio = builder.fdiv(builder.fsub(near_one, one), builder.fadd(near_one, one))
        atanh = do.polynomial(builder.fmul(ratio, ratio), [2 / (2 * n + 1) for n in terms])
        whole = builder.fmul(builder.sitofp(twos, do.floats), do.constant(math.log(2)))
        return builder.fadd(whole, builder.fmul(ratio, atanh))

    return lanes(lanes), generate


def padded(count: int) -> int:
    """The next multiple of WIDTH."""
    return -(-count // WIDTH) * WIDTH


@inner
def aligned_zeros(size: int, dtype: Any = np.float64) -> Any:
    """Zeros that start on a cache line, so that no load or store straddles two."""
    space = np.zeros(size + 16, dtype)
    skip = (64 - np.intp(space.ctypes.data) % 64) % 64 // space.itemsize
    return space[skip : skip + size]


def aligned(shape: tuple[int, ...]) -> Any:
    """The same in single precision, for code that is not compiled."""
    return cast(Any, aligned_zeros).py_func(math.prod(shape), np.float32).reshape(shape)
