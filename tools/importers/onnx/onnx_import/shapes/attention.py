"""Shape rules for ONNX Runtime's attention ops, and for the caches that they carry from one token to the next."""

from typing import Optional

from ..bounds import between, greatest, lowest
from ..calls import Call
from .common import Rule, like_input, reshaped
from ..tensors import FLOAT32, Partial, Shape


def _type_of(call: Call, *indices: int) -> list[Partial]:
    return [Partial(call.input(index).dtype, call.input(index).shape) for index in indices]


def _value_width(call: Call) -> int:
    """Of an op that projects its input to queries, keys and values with one matrix."""
    widths = call.get("qkv_hidden_sizes")
    return int(widths[2]) if widths else call.input(1).shape[1] // 3


def _self_attention(call: Call, dtype: int, past_index: int) -> list[Partial]:
    batch, length, _ = call.input(0).shape
    heads, width, past = call.required("num_heads"), _value_width(call), call.optional(past_index)
    total = (past.shape[3] if past else 0) + (0 if past and call.get("past_present_share_buffer") else length)
    return [Partial(dtype, (batch, length, width)), Partial(dtype, (2, batch, heads, total, width // heads))]


def _by_head(shape: Shape, heads: int) -> tuple[int, int]:
    """The length and the head size of keys or values, whose heads may be apart already or packed with others."""
    if len(shape) == 4:
        return shape[2], shape[3]
    return shape[1], shape[4] if len(shape) == 5 else shape[2] // heads


def _multi_head(call: Call, past_index: int, shares: bool) -> list[Partial]:
    query, key, value = call.input(0), call.optional(1), call.optional(2)
    heads, (batch, length) = call.required("num_heads"), query.shape[:2]
    packed = 3 if not key and len(query.shape) == 3 else 1  # all three side by side in the last axis
    added, key_size = _by_head((key or query).shape, heads * packed)
    value_size = _by_head(value.shape, heads)[1] if value else key_size
    past = call.optional(past_index)
    total = added if not past else past.shape[2] if shares else past.shape[2] + added
    scored = between(0, total) if past and shares else total  # only the part of a shared buffer that is in use
    return [Partial(query.dtype, (batch, length, heads * value_size)),
            Partial(query.dtype, (batch, heads, total, key_size)),
            Partial(query.dtype, (batch, heads, total, value_size)),
            # The scores have a type of their own, so beside a narrower query only a declaration can tell it.
            Partial(FLOAT32 if query.dtype == FLOAT32 else 0, (batch, heads, length, scored))]


def _grouped_output(call: Call) -> tuple[Partial, int]:
    """The output and the head size, where several heads of the query share one of the keys and values."""
    query, heads = call.input(0), call.required("num_heads")
    size = query.shape[-1] // (heads if call.optional(1) else heads + 2 * call.required("kv_num_heads"))
    return Partial(query.dtype, (*query.shape[:-1], heads * size)), size


def _group_query(call: Call) -> list[Partial]:
    """The new cache is as long as the old one if that has room for total_sequence_length, and else grows to that."""
    (output, size), query = _grouped_output(call), call.input(0)
    batch, length, _ = query.shape
    past = call.optional(3)
    room = past.shape[2] if past else 0
    most = room + (call.optional(1) or query).shape[1]
    total: Optional[int] = None
    if call.has_sizes(6):
        total, = call.sizes("", 6)
    caches = []
    for old in past, call.optional(4):
        dtype, before, after = (old.dtype, old.shape[:2], old.shape[3]) if old else (
            query.dtype, (batch, call.required("kv_num_heads")), size)
        caches.append(Partial(dtype, (*before, None if total is None else greatest(room, total), after),
                              at_most=(*before, between(lowest(room), most) if past else most, after)))
    scored = total if total is not None else between(0, most) if past else most
    return [output, *caches, Partial(query.dtype, (batch, call.required("num_heads"), length, scored))]


def _decoder(call: Call) -> list[Partial]:
    """Flags that are inputs say at run time whether the new cache is the old one, the new keys, or both."""
    (length, batch, hidden), heads, old = call.input(0).shape, call.required("num_heads"), call.optional(6)
    most = greatest((old.shape[2] if old else 0) + length, call.input(1).shape[0])
    cache = Partial(call.input(0).dtype, (batch, heads, between(0, most), hidden // heads), varies=True)
    return [*like_input(call), cache, cache]


def _packed_multi_head(call: Call) -> list[Partial]:
    shape = call.input(0).shape
    return reshaped(call, (shape[0], shape[1] * shape[3] if len(shape) == 4 else call.input(2).shape[1]))


def _ordered(call: Call) -> list[Partial]:
    widths = call.get("qkv_hidden_sizes")
    return reshaped(call, (*call.input(0).shape[:2], widths[2] if widths else call.input(0).shape[2]))


def _linear(call: Call) -> list[Partial]:
    query, past = call.input(0), call.optional(3)
    (batch, length, width), heads, shared = query.shape, call.required("q_num_heads"), call.required("kv_num_heads")
    value_size = call.input(2).shape[2] // shared
    return [Partial(query.dtype, (batch, length, max(heads, shared) * value_size)),
            Partial((past or query).dtype, (batch, shared, width // heads, value_size))]


def _causal_convolution(call: Call) -> list[Partial]:
    return like_input(call) + reshaped(call, (*call.input(0).shape[:-1], call.input(1).shape[-1] - 1))


RULES: dict[str, Rule] = {
    "Attention": lambda call: _self_attention(call, call.input(0).dtype, 4),
    "DecoderMaskedSelfAttention": lambda call: _self_attention(call, call.input(0).dtype, 4),
    "QAttention": lambda call: _self_attention(call, call.input(2).dtype, 8),
    "MultiHeadAttention": lambda call: _multi_head(call, 6, bool(call.optional(8))),
    "DecoderMaskedMultiHeadAttention": lambda call: _multi_head(call, 5, bool(call.get("past_present_share_buffer"))),
    "GroupQueryAttention": _group_query, "DecoderAttention": _decoder, "QOrderedAttention": _ordered,
    "SparseAttention": lambda call: [_grouped_output(call)[0], *_type_of(call, 3, 4)],
    "PagedAttention": lambda call: [_grouped_output(call)[0], *_type_of(call, 3, 4)],
    "PackedAttention": lambda call: reshaped(call, (call.input(0).shape[0], _value_width(call))),
    "PackedMultiHeadAttention": _packed_multi_head,
}
ALSO_STANDARD: dict[str, Rule] = {"LinearAttention": _linear, "CausalConvWithState": _causal_convolution}
