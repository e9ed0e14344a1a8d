"""The image files that a mesh file's materials name."""

import os
from pathlib import Path, PureWindowsPath

from simwright.errors import InputError
from simwright.meshes.visual_model import Image

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tga", ".tif", ".tiff", ".exr", ".hdr", ".avif")


def read_image_file(directory: Path, name: str) -> Image:
    """Read the image that a file in `directory` names. Raises `InputError`.

    An image outside `directory` is referred to and not read, so that a foreign file cannot copy a private
    one into a prop. A path from another machine is looked up by its file name.
    """
    path = Path(*PureWindowsPath(name).parts) if "\\" in name else Path(name)
    if path.suffix.lower() not in _IMAGE_SUFFIXES:
        raise InputError(f"the texture {name} is not in an image format that USD reads")
    candidates = directory / path, directory / path.name, directory / "textures" / path.name
    if not (file := next(filter(os.path.isfile, candidates), None)):
        raise InputError(f"the texture {name} is missing")
    if not file.resolve().is_relative_to(directory.resolve()):
        return Image(file.name, file.resolve())
    try:
        return Image(file.name, file.read_bytes())
    except OSError as error:
        raise InputError(f"the texture {name} is unreadable ({error.strerror})") from error
