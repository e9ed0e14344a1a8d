"""The disk cache of cooked results. An entry's key is the hash of all its inputs and of the cooking code.

Entries are written whole or not at all, so processes can share the folder and be killed at any time.
A damaged entry fails its checksum and is a miss. A folder that cannot be used only costs time.
"""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from simwright.disk_cache import DEFAULT_CAPACITY_BYTES, DiskCache
from simwright.files import get_cache_directory


@cache
def _hash_source_code() -> bytes:
    """Hash the code that produces entries, so that a change to it invalidates them."""
    package = Path(__file__).parent.parent
    files = sorted(
        file for name in ("cooking", "meshes", "shapes") for file in (package / name).rglob("*.py")
    )
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def compute_cache_key(*parts: object) -> str:
    """Return the key of the entry that depends on `parts`, which are arrays or plain values."""
    digest = hashlib.sha256(_hash_source_code())
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype.str}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update(repr(part).encode())
    return digest.hexdigest()[:40]


class CookingCache:
    """A `DiskCache` of values that consist of JSON types and NumPy arrays."""

    def __init__(self, directory: Path | None = None, capacity_bytes: int = DEFAULT_CAPACITY_BYTES) -> None:
        self._disk_cache = DiskCache(directory or get_cache_directory() / "shapes", ".cooked", capacity_bytes)

    def get(self, key: str) -> Any:
        """Return the value of `key`, or None if the entry is absent or corrupt."""
        data = self._disk_cache.read_entry(key)
        return None if data is None else _decode_value(data)

    def put(self, key: str, value: Any) -> None:
        """Store `value` under `key`, unless it cannot be written."""
        self._disk_cache.write_entry(key, _encode_value(value))


def _encode_value(value: Any) -> bytes:
    """Return one line of JSON with a descriptor for each array, followed by the arrays' bytes."""
    array_bytes = bytearray()

    def encode_array(array: Any) -> dict[str, Any]:
        start = len(array_bytes)
        array_bytes.extend(array.tobytes())
        return {"dtype": array.dtype.str, "shape": array.shape, "span": (start, len(array_bytes))}

    return json.dumps(value, default=encode_array).encode() + b"\n" + array_bytes


def _decode_value(data: bytes) -> Any:
    text, _, array_bytes = data.partition(b"\n")

    def decode_array(entry: dict[str, Any]) -> Any:
        if "dtype" not in entry:
            return entry
        array = np.frombuffer(array_bytes[slice(*entry["span"])], entry["dtype"])
        return array.reshape(entry["shape"]).copy()

    return json.loads(text, object_hook=decode_array)
