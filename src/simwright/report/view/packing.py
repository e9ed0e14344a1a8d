"""Serialize the page's data as one base64 string, so that no text from an asset can be parsed as markup.

The string is deflated JSON, a zero byte, then the NumPy arrays. `web/src/data.js` reads it.
"""

import json
import zlib
from base64 import b64encode
from typing import Any

import numpy as np

from simwright.arrays import Array, Floats

_NARROW_DTYPES = {"f8": "f4", "i8": "i4"}


def pack_page_data(data: Any) -> str:
    """Pack JSON `data`. NumPy arrays in it are flattened, narrowed to 32 bits and deduplicated."""
    offsets: dict[bytes, int] = {}
    total_bytes = 0

    def encode_array(values: Array | np.generic) -> Any:
        nonlocal total_bytes
        if isinstance(values, np.generic):
            return values.item()
        dtype = _NARROW_DTYPES.get(values.dtype.str[1:], values.dtype.str[1:])
        with np.errstate(over="ignore"):
            column = np.ascontiguousarray(values, f"<{dtype}").reshape(-1, 1)
        byte_planes = column.view(np.uint8).T.tobytes()  # byte-shuffled data deflates better
        if byte_planes not in offsets:
            offsets[byte_planes], total_bytes = total_bytes, total_bytes + len(byte_planes)
        return {"$array": [dtype, offsets[byte_planes], len(column)]}

    text = json.dumps(data, default=encode_array, separators=(",", ":"), allow_nan=False)
    return b64encode(zlib.compress(b"".join([text.encode(), b"\0", *offsets]), 3)).decode()


def quantize_floats(values: Floats, bit_count: int, magnitude: Floats | float | None = None) -> Floats:
    """Round `values` to `bit_count` leading bits of `magnitude` (default: their own), to deflate better."""
    _, exponent = np.frexp(values if magnitude is None else magnitude)
    return np.asarray(np.ldexp(np.round(np.ldexp(values, bit_count - exponent)), exponent - bit_count))
