"""The few machine operations that Numba has no Python spelling for.

None checks bounds: callers pad their arrays to a multiple of MASK_BITS or LANES.
"""

import math
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.cpython.unsafe import numbers
from numba.extending import models, register_model

# Callers do not pass the typing context that these are declared with, which mypy cannot know.
intrinsic: Any = extending.intrinsic
trailing_zeros: Any = numbers.trailing_zeros

MASK_BITS = 64
LANES = 32
RANK_LANES = 16


def compiled_as(function: Any) -> Any:
    """Decorate a function from argument types to the code that kernels inline in place of `function`."""
    options: Any = {"error_model": "numpy", "forceinline": True, "fastmath": {"contract"}, "_nrt": False}
    return extending.overload(function, jit_options=options, strict=False)


@intrinsic
def call(_: Any, address: Any, arguments: Any) -> Any:
    """Call a `callback` that returns float64. One cached kernel can then serve every measure."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        unpacked = cgutils.unpack_tuple(builder, values[1])
        function = ir.FunctionType(ir.DoubleType(), [value.type for value in unpacked])
        return builder.call(builder.inttoptr(values[0], function.as_pointer()), unpacked)

    return types.float64(address, arguments), generate


def _vector_at(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, count: int) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = ir.VectorType(context.get_value_type(array_type.dtype), count)
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def _splat(builder: Any, value: Any, count: int) -> Any:
    undefined = ir.Constant(ir.VectorType(value.type, count), ir.Undefined)
    first = builder.insert_element(undefined, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, undefined, ir.Constant(ir.VectorType(ir.IntType(32), count), None))


def _greater(builder: Any, left: Any, right: Any) -> Any:
    compare = builder.icmp_unsigned if isinstance(left.type.element, ir.IntType) else builder.fcmp_ordered
    return compare(">", left, right)


def _mask_above(builder: Any, left: Any, right: Any) -> Any:
    return builder.bitcast(_greater(builder, left, right), ir.IntType(MASK_BITS))


@intrinsic
def above(_: Any, array: Any, offset: Any, bar: Any) -> Any:
    """A uint64 whose bit i says whether array[offset + i] > bar."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chunk = builder.load(_vector_at(context, builder, array, values[0], values[1], MASK_BITS), align=1)
        return _mask_above(builder, chunk, _splat(builder, values[2], MASK_BITS))

    return types.uint64(array, types.int64, array.dtype), generate


@intrinsic
def above_each(_: Any, array: Any, offset: Any, bars: Any, bars_offset: Any) -> Any:
    """A uint64 whose bit i says whether array[offset + i] > bars[bars_offset + i]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left = builder.load(_vector_at(context, builder, array, values[0], values[1], MASK_BITS), align=1)
        right = builder.load(_vector_at(context, builder, bars, values[2], values[3], MASK_BITS), align=1)
        return _mask_above(builder, left, right)

    return types.uint64(array, types.int64, bars, types.int64), generate


@intrinsic
def count_bits(_: Any, mask: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, values: builder.ctpop(values[0])


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start loading array[offset] into the cache. An offset past the end is harmless."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(
            _vector_at(context, builder, array, values[0], values[1], 1), cgutils.voidptr_t
        )
        hint = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        read, keep_everywhere, data = map(cgutils.int32_t, (0, 3, 1))
        function = cgutils.get_or_insert_function(builder.module, hint, "llvm.prefetch.p0")
        builder.call(function, [address, read, keep_everywhere, data])

    return types.void(array, types.int64), generate


class _Lanes(types.Type):
    """LANES numbers that stay in registers."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


@intrinsic
def load_lanes(_: Any, array: Any, offset: Any) -> Any:
    """LANES values from a flat offset into a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_vector_at(context, builder, array, values[0], values[1], LANES), align=1)

    return _Lanes(array.dtype)(array, types.int64), generate


@intrinsic
def store_lanes(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _vector_at(context, builder, array, values[0], values[1], LANES), align=1)

    return types.void(array, types.int64, lanes), generate


@intrinsic
def add_scaled(_: Any, total: Any, factor: Any, lanes: Any) -> Any:
    """total + factor * lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        scaled = builder.fmul(_splat(builder, values[1], LANES), values[2], flags=["contract"])
        return builder.fadd(values[0], scaled, flags=["contract"])

    return total(total, total.dtype, lanes), generate


@intrinsic
def larger(_: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(_greater(builder, *values), *values)

    return left(left, right), generate


@intrinsic
def add_lanes(_: Any, left: Any, right: Any) -> Any:
    """For whole numbers."""
    return left(left, right), lambda context, builder, signature, values: builder.add(*values)


@intrinsic
def same_lanes(_: Any, value: Any) -> Any:
    return _Lanes(value)(value), lambda context, builder, signature, values: _splat(builder, values[0], LANES)


@intrinsic
def split_bytes(_: Any, words: Any) -> Any:
    """The high and the low byte of 16-bit lanes, each as a high byte."""
    both = types.UniTuple(words, 2)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask, shift = (ir.Constant(values[0].type, [number] * LANES) for number in (0xFF00, 8))
        return context.make_tuple(
            builder, both, [builder.and_(values[0], mask), builder.shl(values[0], shift)]
        )

    return both(words), generate


@intrinsic
def high_product(_: Any, lanes: Any, factor: Any) -> Any:
    """(lanes * factor) >> 16, for 16-bit lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = ir.VectorType(ir.IntType(32), LANES)
        left, right = builder.zext(values[0], wide), builder.zext(_splat(builder, values[1], LANES), wide)
        return builder.trunc(builder.lshr(builder.mul(left, right), wide([16] * LANES)), values[0].type)

    return lanes(lanes, types.uint16), generate


@intrinsic
def count_better(_: Any, keys: Any, rows: Any, offset: Any, key: Any, row: Any) -> Any:
    """How many of RANK_LANES entries have a higher key, or the same key and a lower row."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        others, other_rows = (
            builder.load(_vector_at(context, builder, array, value, values[2], RANK_LANES), align=1)
            for array, value in zip((keys, rows), values, strict=False)
        )
        own, own_row = (_splat(builder, value, RANK_LANES) for value in values[3:])
        tied = builder.and_(
            builder.fcmp_ordered("==", others, own), builder.icmp_signed("<", other_rows, own_row)
        )
        better = builder.bitcast(builder.or_(_greater(builder, others, own), tied), ir.IntType(RANK_LANES))
        return builder.ctpop(builder.zext(better, ir.IntType(64)))

    return types.int64(keys, rows, types.int64, keys.dtype, rows.dtype), generate


@intrinsic
def best_product(_: Any, left: Any, right: Any) -> Any:
    """The greatest product of two lanes that is neither 0 nor NaN, or -inf; and the first lane that has it."""
    both = types.Tuple([left.dtype, types.int64])

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        products = builder.fmul(*values)
        counts = builder.fcmp_ordered("!=", products, products.type(None))
        best = products = builder.select(counts, products, products.type([-math.inf] * LANES))
        for step in (2**n for n in range(LANES.bit_length() - 1)):
            swapped = ir.VectorType(ir.IntType(32), LANES)([lane ^ step for lane in range(LANES)])
            other = builder.shuffle_vector(best, best, swapped)
            best = builder.select(_greater(builder, best, other), best, other)
        holders = builder.bitcast(builder.fcmp_ordered("==", products, best), ir.IntType(LANES))
        first = builder.zext(builder.cttz(holders, cgutils.false_bit), ir.IntType(64))
        return context.make_tuple(builder, both, [builder.extract_element(best, cgutils.int32_t(0)), first])

    return both(left, right), generate


@intrinsic
def from_halves(_: Any, halves: Any, like: Any) -> Any:
    """Finite float16 bits as float32. LLVM's own conversion needs a library that Numba lacks on some CPUs."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole, real = ir.VectorType(ir.IntType(32), LANES), values[1].type
        bits = builder.zext(values[0], whole)
        size = builder.and_(bits, whole([0x7FFF] * LANES))
        normal = builder.add(builder.shl(size, whole([13] * LANES)), whole([112 << 23] * LANES))
        tiny = builder.fmul(builder.sitofp(size, real), real([2.0**-24] * LANES))
        is_tiny = builder.icmp_signed("<", size, whole([0x400] * LANES))
        sign = builder.shl(builder.xor(bits, size), whole([16] * LANES))
        wide = builder.select(is_tiny, builder.bitcast(tiny, whole), normal)
        return builder.bitcast(builder.or_(wide, sign), real)

    return like(halves, like), generate


@intrinsic(prefer_literal=True)
def load_repeated(_: Any, array: Any, offset: Any, count: Any, like: Any) -> Any:
    """A constant `count` of values from a flat offset, over and over."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        vector = ir.VectorType(ir.FloatType(), count.literal_value)
        some = builder.load(builder.bitcast(start, vector.as_pointer()), align=1)
        places = [lane % count.literal_value for lane in range(LANES)]
        return builder.shuffle_vector(some, some, ir.VectorType(ir.IntType(32), LANES)(places))

    return like(array, offset, count, like), generate


@intrinsic
def multiply_lanes(_: Any, left: Any, right: Any) -> Any:
    return left(left, right), lambda context, builder, signature, values: builder.fmul(*values)
