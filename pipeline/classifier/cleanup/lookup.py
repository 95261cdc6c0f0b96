"""A hash table that compiled code can read: HTML names, emoji shortcodes and common words.

Keys are written as in a text: `&amp;`, `<span`, `:tada:`, `service`. A slot holds the top 40 bits of its key's hash
above a value of 24 bits. For a word the value is its cost; for the others, the place and size of the replacement.
`python -m ops.models.cleanup_table` writes the file.
"""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.classifier import storage
from pipeline.classifier.cleanup.characters import peek
from pipeline.columnar.byte_ops import copy, mix
from pipeline.columnar.compiled import helper, kernel
from pipeline.columnar.spans import Bytes, read_only

BUNDLED = Path(__file__).with_name("lookup.safetensors")
KIND = storage.Kind("clean-up table", format=1)
MISSING = -1
EMPTY_HASH = np.uint64(0xCBF29CE484222325)
_PRIME, _VALUE_BITS, _VALUE = np.uint64(0x100000001B3), np.uint64(24), np.uint64(0xFFFFFF)
_SIZE_BITS = 6


class Lookup(NamedTuple):
    slots: NDArray[np.uint64]  # a power of two of them, at most half in use; 0 is an empty one
    replacements: Bytes


@helper
def hash_step(value: np.uint64, byte: int) -> np.uint64:
    """FNV-1a: the hash of a key that is one byte longer."""
    return (value ^ np.uint64(byte)) * _PRIME


@helper
def hash_of(data: Bytes, start: int, end: int, set_bits: int) -> np.uint64:
    """The hash of `data[start:end]`, read with `set_bits` set in each byte."""
    value = EMPTY_HASH
    for at in range(start, end):
        value = hash_step(value, peek(data, at, end) | set_bits)
    return value


@helper
def _slot_of(slots: NDArray[np.uint64], mixed: np.uint64) -> np.uint64:
    """Where the key is, or would go (linear probing)."""
    mask = np.uint64(len(slots) - 1)
    slot = mixed & mask
    while slots[slot] and (slots[slot] ^ mixed) >> _VALUE_BITS:
        slot = slot + np.uint64(1) & mask
    return slot


@helper
def find(table: Lookup, key_hash: np.uint64) -> int:
    """The key's value, or MISSING."""
    entry = table.slots[_slot_of(table.slots, mix(key_hash))]
    return int(np.int64(entry & _VALUE)) if entry else MISSING


@helper
def put_replacement(out: Bytes, at: int, table: Lookup, value: int) -> int:
    start = value >> _SIZE_BITS
    return copy(out, at, table.replacements, start, start + (value & (1 << _SIZE_BITS) - 1))


@kernel
def _insert(slots: NDArray[np.uint64], key: Bytes, value: int) -> None:
    mixed = mix(hash_of(key, 0, len(key), 0))
    slots[_slot_of(slots, mixed)] = mixed & ~_VALUE | np.uint64(value)


def build(replacements: Mapping[str, str], costs: Mapping[str, int]) -> Lookup:
    values, joined = dict(costs), b""
    for key, replacement in replacements.items():
        values[key] = len(joined) << _SIZE_BITS | len(replacement.encode())
        joined += replacement.encode()
    slots = np.zeros(1 << (2 * len(values)).bit_length(), np.uint64)
    for key, value in values.items():
        _insert(slots, read_only(key.encode()), value)
    return Lookup(slots, read_only(joined))


@functools.cache
def bundled() -> Lookup:
    return Lookup(**storage.read(BUNDLED, KIND)[1])
