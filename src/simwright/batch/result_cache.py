"""Job results cached between runs, each with a fingerprint of all its inputs."""

import hashlib
import os
import pickle
import site
import sys
import sysconfig
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from simwright import version
from simwright.batch.discovery import canonicalize_path, make_absolute_path
from simwright.disk_cache import DiskCache
from simwright.files import AnyPath, get_cache_directory

_READ_BLOCK_BYTES = 1 << 16
_ENVIRONMENT_PREFIXES = ("PXR_", "USD", "SDF_", "PCP_", "AR_", "TF_", "PLUG_", "NUMBA_", "NPY_", "OPENBLAS_")


def hash_values(*values: object) -> bytes:
    """Return the SHA-256 digest of the `ascii` representation of `values`."""
    return hashlib.sha256(ascii(values).encode()).digest()


class FileHasher:
    """Hashes file contents. Each file is read once per run, before any job reads it."""

    def __init__(self) -> None:
        self._hashes: dict[str, tuple[int, bytes | None]] = {}

    def compute_fingerprint(self, files: Iterable[str]) -> bytes | None:
        """Hash the names and contents of `files`. Return None if one exists but is unreadable."""
        hashes = [(file, self._hash_file(file)) for file in files]
        return hash_values(hashes) if all(content is not None for _, content in hashes) else None

    def is_unmodified(self, files: Iterable[str]) -> bool:
        """Return whether the `stat` of each of `files` is the same as when it was hashed."""
        return all(self._hashes[file][0] == _hash_file_status(file) for file in files)

    def _hash_file(self, file: str) -> bytes | None:
        if file not in self._hashes:
            self._hashes[file] = _hash_file_status(file), _hash_file_content(file)
        return self._hashes[file][1]


class FileStatusHasher(FileHasher):
    """Hashes files by inode, size and times, as Git does, without reading them."""

    def _hash_file(self, file: str) -> bytes | None:
        if file not in self._hashes:
            status = _hash_file_status(file)
            self._hashes[file] = status, hash_values(status)
        return self._hashes[file][1]


def _hash_file_status(file: str) -> int:
    with suppress(OSError, ValueError):
        status = Path(file).stat()
        return hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return 0


def _hash_file_content(file: str) -> bytes | None:
    path, digest = Path(file), hashlib.sha256()
    with suppress(OSError, ValueError):
        if not path.is_file():  # reading a pipe would never end
            return None if path.exists() else b""
        with path.open("rb", buffering=0) as stream:
            while block := stream.read(_READ_BLOCK_BYTES):
                digest.update(block)
        return digest.digest()
    return None


def compute_code_fingerprint(files: Iterable[AnyPath]) -> bytes | None:
    """Hash the code that a job runs, and the other `files` that it reads.

    That is simwright itself, the versions of all that is installed, the settings that OpenUSD takes from the
    environment, and any imported module that is not installed, such as one that defines a job. It is None
    while PXR_PLUGINPATH_NAME is set: the inputs of OpenUSD's plugins, such as resolvers, are unknown.
    """
    if os.environ.get("PXR_PLUGINPATH_NAME"):
        return None
    package = Path(version.__file__).parent
    site_directories = (*site.getsitepackages(), site.getusersitepackages())
    installed = (sysconfig.get_path("stdlib"), *site_directories, str(package))
    module_files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    user_files = {file for file in module_files if isinstance(file, str) and not file.startswith(installed)}
    user_files -= {getattr(sys.modules["__main__"], "__file__", "")}
    package_files = [*sorted(package.rglob("*.py")), *sorted(package.glob("report/view/bundle/*"))]
    source_files = [*package_files, *sorted(user_files), *files]
    # A package that is installed again at the same version gets a new metadata directory.
    distributions = (str(info) for directory in sys.path for info in Path(directory).glob("*.dist-info"))
    versions = sorted((distribution, _hash_file_status(distribution)) for distribution in distributions)
    environment = sorted(item for item in os.environ.items() if item[0].startswith(_ENVIRONMENT_PREFIXES))
    content_hashes = [_hash_file_content(os.fspath(file)) for file in source_files]
    return hash_values(version.__version__, sys.version, versions, environment, content_hashes)


class ResultCache:
    """The latest pickled result of each asset for one `key`. A `code_fingerprint` of None disables it."""

    def __init__(
        self,
        key: str,
        code_fingerprint: bytes | None,
        is_fresh: bool,
        is_reusable: Callable[[Any], bool] | None = None,
    ) -> None:
        self._key, self._code_fingerprint = key, code_fingerprint
        self._is_fresh, self._is_reusable = is_fresh, is_reusable
        self._disk_cache = DiskCache(get_cache_directory() / "results", ".result")

    def load_result(self, asset: str, fingerprint: bytes | None) -> bytes | None:
        """Return the result stored for `asset` with the input `fingerprint`, or None."""
        if fingerprint is None or self._code_fingerprint is None or self._is_fresh:
            return None
        result = self._disk_cache.read_entry(self._compute_key(asset), self._code_fingerprint + fingerprint)
        if result is not None and self._is_reusable and not self._is_reusable(pickle.loads(result)):
            return None
        return result

    def store_result(self, asset: str, fingerprint: bytes, result: bytes) -> None:
        """Store `result`, replacing the previous result of `asset`."""
        if self._code_fingerprint is not None:
            key = self._compute_key(asset)
            self._disk_cache.write_entry(key, result, self._code_fingerprint + fingerprint)

    def _compute_key(self, asset: str) -> str:
        return hash_values(self._key, asset, make_absolute_path(asset), canonicalize_path(asset)).hex()
