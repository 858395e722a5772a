"""Numba intrinsics that process 64 bytes at a time, as the bits of one uint64 word.

They can be called only from kernels. They emit LLVM's generic vector instructions, which compile
for any processor. Bit i of a word corresponds to byte i of the 64-byte window. With
NUMBA_BOUNDSCHECK=1, they check bounds as array indexing does.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

WORD_BITS = 64

# Typed as Any because callers omit the typing context, the first parameter, which numba supplies.
intrinsic: Any = extending.intrinsic

_BYTE_VECTOR = ir.VectorType(ir.IntType(8), WORD_BITS)
_BIT_VECTOR = ir.VectorType(ir.IntType(1), WORD_BITS)
_BYTE_ARRAY = types.Array(types.uint8, 1, "C")


def force_inline[Function](kernel: Function) -> Function:
    """Inline a kernel into its callers, since a call costs more than processing one word.

    This also disables reference counting in the kernel, so it cannot allocate arrays.
    """
    kernel.targetoptions.update(forceinline=True, _nrt=False)  # type: ignore[attr-defined]
    return kernel


def _emit_window_pointer(context: Any, builder: Any, array: Any, offset: Any) -> Any:
    """Return a vector pointer to `array[offset : offset + 64]`."""
    array_struct = context.make_array(_BYTE_ARRAY)(context, builder, array)
    if context.enable_boundscheck:
        for index in (offset, builder.add(offset, offset.type(WORD_BITS - 1))):
            cgutils.do_boundscheck(context, builder, index, array_struct.nitems, 0)
    return builder.bitcast(builder.gep(array_struct.data, [offset]), _BYTE_VECTOR.as_pointer())


def _emit_broadcast(builder: Any, byte: Any) -> Any:
    index_type = ir.IntType(32)
    vector = builder.insert_element(_BYTE_VECTOR(None), byte, index_type(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(index_type, WORD_BITS)(None))


@intrinsic
def match_bytes(_typing_context: Any, text: Any, offset: Any, mask: Any, value: Any) -> Any:
    """Return the word whose bit i is set if `text[offset + i] & mask == value`."""

    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        text, offset, mask, value = arguments
        window = builder.load(_emit_window_pointer(context, builder, text, offset), align=1)
        masked = builder.and_(window, _emit_broadcast(builder, mask))
        matches = builder.icmp_unsigned("==", masked, _emit_broadcast(builder, value))
        return builder.bitcast(matches, ir.IntType(WORD_BITS))

    return types.uint64(_BYTE_ARRAY, types.int64, types.uint8, types.uint8), generate_code


@intrinsic
def copy_bytes(
    _typing_context: Any, source: Any, source_offset: Any, target: Any, target_offset: Any
) -> Any:
    """Copy 64 bytes from `source[source_offset:]` to `target[target_offset:]`."""

    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        window = builder.load(_emit_window_pointer(context, builder, *arguments[:2]), align=1)
        builder.store(window, _emit_window_pointer(context, builder, *arguments[2:]), align=1)
        return context.get_dummy_value()

    return types.none(_BYTE_ARRAY, types.int64, _BYTE_ARRAY, types.int64), generate_code


@intrinsic
def unpack_base_bits(
    _typing_context: Any, bases: Any, offset: Any, low_bits: Any, high_bits: Any, mask: Any
) -> Any:
    """Set `bases[offset + i]` to `low_bits[i] + 2 * high_bits[i]`, for each set bit i of `mask`."""

    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer = _emit_window_pointer(context, builder, *arguments[:2])
        *planes, mask = (builder.bitcast(word, _BIT_VECTOR) for word in arguments[2:])
        low, high = (builder.zext(plane, _BYTE_VECTOR) for plane in planes)
        codes = builder.add(low, builder.add(high, high))
        builder.store(builder.select(mask, codes, builder.load(pointer, align=1)), pointer, align=1)
        return context.get_dummy_value()

    return types.none(_BYTE_ARRAY, types.int64, *[types.uint64] * 3), generate_code


@intrinsic
def count_bits(_typing_context: Any, word: Any) -> Any:
    """Return the number of set bits (the population count)."""
    return (
        types.int64(types.uint64),
        lambda _context, builder, _signature, arguments: builder.ctpop(*arguments),
    )


@intrinsic
def count_trailing_zeros(_typing_context: Any, word: Any) -> Any:
    """Return the index of the lowest set bit, or 64 if `word` is 0."""
    return (
        types.int64(types.uint64),
        lambda _context, builder, _signature, arguments: builder.cttz(
            *arguments, cgutils.false_bit
        ),
    )


@intrinsic
def reverse_bits(_typing_context: Any, word: Any) -> Any:
    """Return `word` with its 64 bits in reverse order."""
    return (
        types.uint64(types.uint64),
        lambda _context, builder, _signature, arguments: builder.bitreverse(*arguments),
    )


@intrinsic
def make_low_mask(_typing_context: Any, bit_count: Any) -> Any:
    """Return the word whose lowest `min(bit_count, 64)` bits are set."""

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        (bit_count,) = arguments
        all_ones = bit_count.type(-1)
        is_partial = builder.icmp_unsigned("<", bit_count, bit_count.type(WORD_BITS))
        return builder.select(is_partial, builder.not_(builder.shl(all_ones, bit_count)), all_ones)

    return types.uint64(types.int64), generate_code
