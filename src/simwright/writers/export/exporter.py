"""Exporting an asset in the format that a file's extension names."""

import os
from pathlib import Path

from simwright.errors import InputError, OutputError
from simwright.files import AnyPath, check_output, write_output
from simwright.pipeline import Pipeline
from simwright.writers.export.results import Exported, LossList
from simwright.writers.export.trailers import PLAIN_TRAILER, XML_TRAILER

FORMAT_BY_SUFFIX = {
    ".xml": "mjcf",
    ".urdf": "urdf",
    ".usdz": "usdz",
    ".glb": "glb",
    ".obj": "obj",
}


def export_asset(asset: Pipeline, file: AnyPath, *, force: bool = False) -> Exported:
    """Write `asset` to `file`, after any side files. Raises `OutputError` or `InputError`."""
    name, path = os.fspath(file), Path(file)
    if not (file_format := FORMAT_BY_SUFFIX.get(path.suffix.lower())):
        raise OutputError(
            f"cannot write {name}: its name must end in .xml (MJCF), .urdf, .usdz, .glb or .obj"
        )
    trailer = XML_TRAILER if file_format in ("mjcf", "urdf") else PLAIN_TRAILER
    inputs = list(asset.source.list_input_files())
    check_output(file, trailer, inputs, force=force)
    if not (len(asset.model.bodies) or len(asset.model.colliders)):
        raise InputError(
            f"nothing to export: {asset.name} has no rigid body or collider. Run `simwright prepare` on it"
        )

    losses = LossList()
    content, side_files = _create_content(asset, file_format, path, losses)
    directory = Path(os.path.realpath(file)).parent if path.is_symlink() else path.parent
    side_files_by_path = {directory / relative_path: data for relative_path, data in side_files.items()}
    for side_path in side_files_by_path:
        check_output(side_path, PLAIN_TRAILER, inputs, force=force)
    for side_path, data in side_files_by_path.items():
        with write_output(side_path, PLAIN_TRAILER, inputs, force=force) as temporary_path:
            temporary_path.write_bytes(data)
    with write_output(file, trailer, inputs, force=force) as temporary_path:
        temporary_path.write_bytes(content)
    return Exported(name, file_format, list(map(str, side_files_by_path)), list(dict.fromkeys(losses)))


def _create_content(
    asset: Pipeline, file_format: str, path: Path, losses: LossList
) -> tuple[bytes, dict[str, bytes]]:
    """Return the bytes of the file at `path`, and those of each side file by its path relative to it."""
    if file_format == "usdz":
        from simwright.writers.export.usdz import create_usdz

        return create_usdz(asset, path, losses), {}
    from simwright.writers.export.scene import ExportScene

    scene = ExportScene(asset, path, losses)
    if file_format == "mjcf":
        from simwright.writers.export.mjcf import create_mjcf

        return create_mjcf(scene), scene.meshes.files
    if file_format == "urdf":
        from simwright.writers.export.urdf import create_urdf

        return create_urdf(scene), scene.meshes.files
    from simwright.writers.export.collider_meshes import create_glb, create_obj

    return (create_glb if file_format == "glb" else create_obj)(scene), {}
