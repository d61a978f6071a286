"""A vector of 16 floats for numba kernels, which cannot vectorise a running sum or a search on their own.

It is LLVM's generic vector type, so it compiles to whatever the CPU has: AVX-512, AVX2, NEON or scalars.
Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

# Callers leave out the first parameter, which numba's own annotations do not know.
intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic

LANES = 16
_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)


Vector = Any  # For annotations: a vector exists only inside a kernel.


class _VectorType(types.Type):
    """The numba type of the values that the functions below exchange."""


_vector = _VectorType("llama_index_lda.Vector")
register_model(_VectorType)(lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, _FLOATS))


def padded(length: int) -> int:
    """Round up to whole vectors."""
    return -(-length // LANES) * LANES


def aligned_zeros(length: int, dtype: Any) -> np.ndarray:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = length * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Of the vector at `args[0].flat[args[1]]`."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    element = context.get_data_type(signature.args[0].dtype)
    return builder.bitcast(builder.gep(data, [args[1]]), ir.VectorType(element, LANES).as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """`array.flat[start : start + LANES]`, from float32 or from counts below 2**31."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = builder.load(_address(context, builder, signature, args), align=1)
        return (
            values if array.dtype == types.float32 else builder.sitofp(builder.zext(values, _INTS), _FLOATS)
        )

    return _vector(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, start: Any, values: Any) -> Any:
    """`array.flat[start : start + LANES] = values`, into float32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=1)

    return types.void(array, types.intp, _vector), emit


@intrinsic
def prefetch(_: Any, array: Any, start: Any) -> Any:
    """Ask for the cache line of `array.flat[start]` ahead of its use."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        prototype = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # To read, keep close, as data.

    return types.void(array, types.intp), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """`value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_FLOATS(None), args[0], _INT(0))
        return builder.shuffle_vector(first, first, _INTS(None))

    return _vector(types.float32), emit


@intrinsic
def lane(_: Any, values: Any, index: Any) -> Any:
    """`values[index]`."""
    return types.float32(_vector, types.intp), lambda _, builder, __, args: builder.extract_element(*args)


def _define(operation: Any, emit: Any) -> None:
    """Give an operator its lane-by-lane meaning on two vectors."""
    type_callable(operation)(lambda _: lambda left, right: _vector if left == right == _vector else None)
    lower_builtin(operation, _vector, _vector)(lambda _, builder, __, args: emit(builder, *args))


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))


@intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then if left < right else otherwise`, without a branch, for floats that are not negative."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = (builder.bitcast(value, _INT) for value in args[:2])  # They order alike, and compare faster.
        chosen = builder.select(builder.icmp_signed("<", *bits), *args[2:])
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.intp(types.float32, types.float32, types.intp, types.intp), emit


@intrinsic
def count_less(_: Any, left: Any, right: Any) -> Any:
    """The number of lanes where `left < right`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *args), ir.IntType(LANES))
        return builder.ctpop(builder.zext(bits, cgutils.intp_t))

    return types.intp(_vector, _vector), emit


@intrinsic
def cumsum(_: Any, values: Any) -> Any:
    """The running sum across the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        for shift in (1, 2, 4, 8):
            # Shifting zeros in would become `vexpandps`, which stalls on AMD's Zen.
            rotated = builder.shuffle_vector(sums, sums, _INTS([(i - shift) % LANES for i in range(LANES)]))
            kept = builder.fmul(
                rotated, _FLOATS([float(i >= shift) for i in range(LANES)]), flags=["contract"]
            )
            sums = builder.fadd(sums, kept, flags=["contract"])
        return sums

    return _vector(_vector), emit
