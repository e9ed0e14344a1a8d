"""A size-bounded, least-recently-used cache of byte strings, with one file per entry.

Entries are written atomically, so processes can share the directory and be killed at any time. A corrupt
or stale entry fails its checksum and is a cache miss. An unusable directory only costs time.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from simwright.errors import OutputError
from simwright.files import write_atomically

DEFAULT_CAPACITY_BYTES = 1 << 30
_MIN_FILE_BYTES = 4096  # one file system block
_CHECKSUM_BYTES = 32
_EVICTION_INTERVAL_FRACTION = 1 / 64  # of the capacity, written on average between two directory scans
_EVICTION_THRESHOLD_FRACTION = 1 - 8 * _EVICTION_INTERVAL_FRACTION  # leaves room for writes between scans
_EVICTION_TARGET_FRACTION = 0.8


class DiskCache:
    """The files `<key><suffix>` in `directory`. Eviction deletes no file with another suffix.

    A key is a valid file name, usually a hex digest. An entry may also be tied to a `fingerprint` of its
    inputs: it is then a hit only for that fingerprint, and a newer entry for the key replaces it.
    """

    def __init__(self, directory: Path, suffix: str, capacity_bytes: int = DEFAULT_CAPACITY_BYTES) -> None:
        self.directory = directory
        self.suffix = suffix
        self.capacity_bytes = capacity_bytes

    def read_entry(self, key: str, fingerprint: bytes = b"") -> bytes | None:
        """Return the data written for `key` and `fingerprint`, or None if it is absent, stale or corrupt."""
        path = self.directory / f"{key}{self.suffix}"
        try:
            with path.open("rb") as stream:
                checksum, data = stream.read(_CHECKSUM_BYTES), stream.read()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)  # the modification time records the last use
        return data if checksum == _compute_checksum(key, fingerprint, data) else None

    def write_entry(self, key: str, data: bytes, fingerprint: bytes = b"") -> None:
        """Store `data` for `key` and `fingerprint`, unless it is too large or cannot be written."""
        size_bytes = max(len(data), _MIN_FILE_BYTES)
        if size_bytes > self.capacity_bytes * _EVICTION_TARGET_FRACTION:
            return
        checksum = _compute_checksum(key, fingerprint, data)
        with (
            suppress(OutputError),
            write_atomically(self.directory / f"{key}{self.suffix}") as temporary_path,
        ):
            temporary_path.write_bytes(checksum + data)
        # The checksum serves as a uniform random number, so processes need no shared count of written bytes.
        scan_probability = size_bytes / (self.capacity_bytes * _EVICTION_INTERVAL_FRACTION)
        if int.from_bytes(checksum[:4]) / 2**32 < scan_probability:
            self.evict_entries()

    def evict_entries(self) -> None:
        """Delete the least recently used files, a killed writer's included, if the cache is nearly full."""
        entries = []
        with suppress(OSError):
            for path in self.directory.glob(f"*{self.suffix}"):
                with suppress(OSError):
                    status = path.stat()
                    entries.append((status.st_mtime, max(status.st_size, _MIN_FILE_BYTES), path))
        total_bytes = sum(size_bytes for _, size_bytes, _ in entries)
        if total_bytes <= self.capacity_bytes * _EVICTION_THRESHOLD_FRACTION:
            return
        for _, size_bytes, path in sorted(entries):
            if total_bytes <= self.capacity_bytes * _EVICTION_TARGET_FRACTION:
                break
            with suppress(OSError):
                path.unlink()
            total_bytes -= size_bytes


def _compute_checksum(key: str, fingerprint: bytes, data: bytes) -> bytes:
    digest = hashlib.sha256(ascii((key, fingerprint)).encode())
    digest.update(data)
    return digest.digest()
