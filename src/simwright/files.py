"""Atomic file output that never overwrites an input or a file that the user wrote or edited."""

import hashlib
import os
import re
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol
from urllib.parse import quote, unquote

from simwright.errors import OutputError

AnyPath = str | os.PathLike[str]

_TRAILER_PATTERN = re.compile(rb"\n(?:#|<!--) simwright ([!-~ ]+) sha256:([0-9a-f]{64})(?: -->)?\n\Z")
_MAX_TRAILER_BYTES = 1 << 14
_HASH_BLOCK_BYTES = 1 << 20


def validate_output_path(path: AnyPath, inputs: Iterable[AnyPath]) -> None:
    """Raise `OutputError` if `path` is one of the `inputs`, under any name, or is not a regular file."""
    target = Path(path if os.path.exists(path) else os.path.realpath(path))  # noqa: PTH110
    if not os.path.exists(target):  # noqa: PTH110 (unlike Path.exists, it never raises)
        return
    if not target.is_file():
        raise OutputError(f"cannot write {path}: it is {'a directory' if target.is_dir() else 'not a file'}")
    if any(os.path.exists(file) and target.samefile(file) for file in inputs):  # noqa: PTH110
        raise OutputError(f"will not overwrite {path}: the asset is read from it. Choose another name")


@contextmanager
def write_atomically(path: AnyPath, inputs: Iterable[AnyPath] = ()) -> Iterator[Path]:
    """Yield a temporary path, beside `path` and with its extension, that replaces it when the block ends."""
    validate_output_path(path, inputs)
    target = Path(os.path.realpath(path))  # write through a symlink, instead of replacing it
    temporary_path = target.with_name(f".{uuid.uuid4().hex}.partial{Path(path).suffix.lower()}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary_path
        with suppress(OSError):  # the target is new, or the file system has no permissions
            shutil.copymode(target, temporary_path)
        temporary_path.replace(target)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def write_text_atomically(path: AnyPath, text: str, inputs: Iterable[AnyPath] = ()) -> None:
    """Write UTF-8 text atomically, over any file. For a path that the user chose, use `write_output`."""
    with write_atomically(path, inputs) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


class OutputFormat(Protocol):
    """Recognizes, from its content alone, a file that simwright wrote and that nobody edited since."""

    def diagnose_conflict(self, file: Path) -> str | None:
        """Return why a new output must not replace the existing `file`, or None if it may."""

    def mark_file(self, file: Path) -> None:
        """Add to a newly written `file` the marker that `diagnose_conflict` checks."""


@dataclass(frozen=True)
class ChecksumTrailer:
    """A final line that holds the output's label and the SHA-256 of every byte before the digest.

    It is a comment in a text format. In a binary USD file it follows the sections, so readers ignore it.
    Any change to the bytes is an edit, even an appended comment.
    """

    label: str | None  # such as "fix of ./cell.usda". Must match to overwrite; None matches any
    comment_start: str = "#"
    comment_end: str = ""

    def diagnose_conflict(self, file: Path) -> str | None:
        """Return why a new output must not replace the existing `file`, or None if it may."""
        with file.open("rb") as stream:
            offset = stream.seek(max(0, file.stat().st_size - _MAX_TRAILER_BYTES))
            match = _TRAILER_PATTERN.search(stream.read())
        if not match:
            return "it has no simwright checksum, so simwright did not write it or it was edited since"
        if _hash_prefix(file, offset + match.start(2)) != match[2].decode():
            return "it was edited after simwright wrote it"
        label = unquote(match[1].decode())
        return None if self.label in (None, label) else f"it holds another output of simwright ({label})"

    def mark_file(self, file: Path) -> None:
        """Append the trailer to `file`."""
        label = quote(self.label or "output", safe="/ ")
        with file.open("ab") as stream:
            stream.write(f"\n{self.comment_start} simwright {label} sha256:".encode())
            stream.flush()
            stream.write(f"{_hash_prefix(file, stream.tell())}{self.comment_end}\n".encode())


def _hash_prefix(file: Path, byte_count: int) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        for offset in range(0, byte_count, _HASH_BLOCK_BYTES):
            digest.update(stream.read(min(_HASH_BLOCK_BYTES, byte_count - offset)))
    return digest.hexdigest()


def check_output(
    path: AnyPath, output_format: OutputFormat, inputs: Iterable[AnyPath] = (), *, force: bool = False
) -> None:
    """Raise `OutputError` if writing to `path` would lose data. Call it before any long work.

    `force` allows a file that `output_format` does not recognize, but neither one of the `inputs` nor a
    read-only file. An empty file may always be overwritten.
    """
    target = Path(os.path.realpath(path))
    validate_output_path(path, inputs)
    try:
        status = target.stat()
        conflict = output_format.diagnose_conflict(target) if status.st_size and not force else None
    except FileNotFoundError:
        return
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error
    if conflict:
        raise OutputError(
            f"will not overwrite {path}: {conflict}. Choose another name, or replace it with --force "
            "(force=True in Python)"
        )
    if not status.st_mode & stat.S_IWUSR or not os.access(target, os.W_OK):
        raise OutputError(
            f"will not overwrite {path}: it is read-only. Make it writable, or choose another name"
        )


@contextmanager
def write_output(
    path: AnyPath, output_format: OutputFormat, inputs: Iterable[AnyPath] = (), *, force: bool = False
) -> Iterator[Path]:
    """Combine `check_output` and `write_atomically`, for a path that the user chose."""
    check_output(path, output_format, inputs, force=force)
    with write_atomically(path) as temporary_path:
        yield temporary_path
        output_format.mark_file(temporary_path)
        check_output(path, output_format, force=force)  # it may have been edited in the meantime


def get_cache_directory() -> Path:
    """Return the cache directory: `SIMWRIGHT_CACHE`, or else the platform's user cache directory."""
    import platformdirs

    return Path(os.environ.get("SIMWRIGHT_CACHE") or platformdirs.user_cache_dir("simwright"))
