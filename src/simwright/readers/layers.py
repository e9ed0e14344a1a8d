"""Opening a USD layer, and diagnosing a file that cannot be read."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pxr import Sdf, Tf

from simwright.errors import InputError
from simwright.files import AnyPath
from simwright.readers.file_types import MESH_FILE_SUFFIXES, URL_PATTERN, USD_FILE_SUFFIXES
from simwright.readers.stage_limits import validate_nesting_depth

_HEADER_BYTES = 4096
_DAMAGED_CAUSE = "it is damaged or cut short"
_CAUSES_BY_HEADER_PATTERN = {
    rb"^version https://git-lfs": "it is a Git LFS pointer, not the file itself. Run `git lfs pull`",
    rb"<robot[\s>]": "it is a URDF file. Convert it to USD with urdf-usd-converter",
    rb"<mujoco[\s>]": "it is an MJCF file. Convert it to USD with mujoco-usd-converter",
    rb"^\xef\xbb\xbf#usda": "USD refuses its byte-order mark. Save it as UTF-8 without one",
    rb"^(\xff\xfe|\xfe\xff)": "it is saved as UTF-16. Save it as UTF-8",
    rb"^\s+#usda": "there is white space before `#usda`, which must come first",
    rb"^#usda[^\n]*\r[^\n]": "its lines end in CR alone, which USD refuses. Save it with LF or CRLF",
    rb"^$": "it is empty",
}


@contextmanager
def suppress_usd_diagnostics() -> Iterator[None]:
    """Keep OpenUSD's warnings and statuses off standard error. The relevant ones are reported as notes."""
    with Tf.DiagnosticTrap() as trap:
        try:
            yield
        finally:
            trap.ClearWarnings()
            trap.ClearStatuses()


def diagnose_unreadable_file(file: str) -> str | None:
    """Return why `file` is unreadable as USD and as a mesh, if its path or header shows that."""
    if URL_PATTERN.match(file):
        return "it is a remote address, and only local files are read. Download it first"
    if re.search("[\ud800-\udfff]", file):
        return "its name is not UTF-8, or the locale is not. Rename it, or set PYTHONUTF8=1"
    if Path(file).is_dir():
        return "it is a directory"
    try:
        header = _read_header(file)
    except OSError as error:
        return (error.strerror or str(error)).lower()
    causes = (cause for pattern, cause in _CAUSES_BY_HEADER_PATTERN.items() if re.search(pattern, header))
    return next(causes, None)


def _read_header(file: str) -> bytes:
    with Path(file).open("rb") as stream:
        return stream.read(_HEADER_BYTES)


def _diagnose_usd_format(file: str) -> str | None:
    """Return why the readable `file` is not USD, if its suffix, header or encoding shows that."""
    suffix = Path(file).suffix.lower()
    if suffix in MESH_FILE_SUFFIXES:
        return "it is a mesh, not a USD file. `simwright cook MESH --bake prop.usda` makes a prop of it"
    if suffix not in USD_FILE_SUFFIXES:
        return f"it is not a USD file ({', '.join(USD_FILE_SUFFIXES)})"
    header = _read_header(file)
    if header.startswith(b"#usda"):
        return _diagnose_encoding(Path(file).read_bytes())
    return None if header.startswith((b"PXR-USDC", b"PK")) else "it does not hold USD data"


def _diagnose_encoding(data: bytes) -> str | None:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line_number, byte = data.count(b"\n", 0, error.start) + 1, data[error.start]
        return f"it is not UTF-8 (line {line_number} has the byte 0x{byte:02X}). Save it as UTF-8"
    return None


def decode_diagnostic(get_text: Callable[[], str]) -> str:
    """Return `get_text()`, the text of an OpenUSD error, with any bytes that are not UTF-8 replaced."""
    try:
        return get_text()
    except UnicodeDecodeError as error:
        return error.object.decode(errors="replace")


def get_error_commentary(error: Tf.ErrorException) -> str:
    """Return the message of the first diagnostic in `error`."""
    return decode_diagnostic(lambda: error.args[0].commentary)


def open_layer(file: AnyPath) -> Sdf.Layer:
    """Open the layer in `file`, reloaded if the file has changed. Raises `InputError`."""
    name = os.fspath(file)
    layer = open_or_diagnose_layer(name)
    if isinstance(layer, str):
        raise InputError(f"cannot read {name}: {layer}")
    return layer


def open_or_diagnose_layer(name: str) -> Sdf.Layer | str:
    """Return the layer in the file `name`, or the reason why it cannot be read."""
    detail = _DAMAGED_CAUSE
    try:
        validate_nesting_depth(name)
        with suppress_usd_diagnostics():
            if Path(name).is_file() and (layer := Sdf.Layer.FindOrOpen(str(Path(name).absolute()))):
                reload_layer(layer)
                return layer
    except Tf.ErrorException as error:
        detail = _describe_parse_error(name, error)
    except UnicodeError:
        detail += ", or is not UTF-8"
    except OSError:
        pass  # diagnose_unreadable_file gets the same error, and reports it
    return diagnose_unreadable_file(name) or _diagnose_usd_format(name) or detail


def _describe_parse_error(file: str, error: Tf.ErrorException) -> str:
    """Summarize `error`. OpenUSD gives the line number and the kind of failure only as text."""
    text = get_error_commentary(error).replace(os.path.abspath(file), Path(file).name)  # noqa: PTH100
    text, cause = " ".join(text.split()), _DAMAGED_CAUSE
    if " at '" in text:  # only the text parser quotes its input
        is_utf8 = "\ufffd" not in text
        cause = "it has a syntax error, or is cut short" if is_utf8 else "it has text that is not UTF-8"
    text = re.sub(r"parse error matching .*?(?= at ')", "unexpected text", text)
    return f"{cause}: " + re.sub(r"^.*?:(\d+):\d+:", r"line \1:", text)


def reload_layer(layer: Sdf.Layer) -> None:
    """Reload an unedited `layer`. USD shares open layers within a process, so its file may be newer."""
    if not layer.anonymous and not layer.dirty:
        layer.Reload()
