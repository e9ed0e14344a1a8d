"""Opening a model as a draft, in its stated or assumed units, and judging its size."""

import os
from contextlib import AbstractContextManager

import numpy as np

from simwright.arrays import Floats
from simwright.contract.table import COLLISION_API, RIGID_BODY_API
from simwright.diagnostics.stage import MISSING_PART_TYPES
from simwright.errors import InputError
from simwright.files import AnyPath
from simwright.meshes.length_units import METERS_PER_LENGTH_UNIT
from simwright.meshes.visual_model import create_basis_matrix
from simwright.preparing.options import PropOptions
from simwright.readers.mesh_files import is_gltf_file, is_mesh_file, read_visual_model
from simwright.readers.populate import populate_store
from simwright.readers.stage import open_source
from simwright.store.store import Store
from simwright.writers.prop_draft import (
    PropDraft,
    check_prop_target,
    write_overlay_prop,
    write_standalone_prop,
)

_MIN_TYPICAL_SIZE_METERS = 0.005
_MAX_TYPICAL_SIZE_METERS = 5.0
_SUGGESTED_UNITS = ("m", "cm", "mm", "in")


def open_draft(
    model: AnyPath, output: AnyPath, options: PropOptions, assumptions: list[str]
) -> tuple[AbstractContextManager[PropDraft], float]:
    """Return the context in which the prop is authored, and the model's unit in metres.

    A unit or an up axis that neither the file nor `options` states is appended to `assumptions`.
    """
    if is_mesh_file(model):
        if options.variants:
            raise InputError(f"{os.fspath(model)} has no variants: only a USD file does")
        check_prop_target(output, model, force=options.force)
        if not is_gltf_file(model):
            assumptions += ["The file is in metres (--units)."] * (options.units is None)
            assumptions += ["The file's up axis is Z (--up)."] * (options.up is None)
        visual_model = read_visual_model(model, options.units or "m", options.up)
        context = write_standalone_prop(visual_model, model, output, force=options.force)
        return context, METERS_PER_LENGTH_UNIT[options.units or "m"]

    source = open_source(model, dict(options.variants))
    _validate_visual_only(source.name, populate_store(source))
    if not options.units and source.get_stage_metadata("metersPerUnit") is None:
        assumptions.append("The file has no metersPerUnit, so it is in centimetres (--units).")
    if not options.up and source.get_stage_metadata("upAxis") is None:
        assumptions.append("The file has no upAxis, so Y is up (--up).")
    meters_per_unit = METERS_PER_LENGTH_UNIT[options.units] if options.units else source.units.meters_per_unit
    basis = create_basis_matrix(meters_per_unit, options.up or source.units.up_axis)
    return write_overlay_prop(source, basis, output, force=options.force), meters_per_unit


def _validate_visual_only(name: str, store: Store) -> None:
    missing_codes = {note_type.code for note_type in MISSING_PART_TYPES}
    for note in store.notes:
        if note.code in missing_codes:
            raise InputError(f"{name} is incomplete, at {note.path}: {note.message}")
    if len(paths := store.path[store.has_schema(COLLISION_API) | store.has_schema(RIGID_BODY_API)]):
        raise InputError(
            f"{name} already has physics, on {min(paths)}. To refit its colliders, run "
            "`simwright cook --fit TOLERANCE --bake LAYER`"
        )


def diagnose_implausible_size(size: Floats, meters_per_unit: float) -> str | None:
    """Return a warning if the AABB `size`, in metres, is unusual for a prop. It suggests other units."""
    length = float(np.max(size))
    if _MIN_TYPICAL_SIZE_METERS <= length <= _MAX_TYPICAL_SIZE_METERS:
        return None
    lengths = {unit: length / meters_per_unit * METERS_PER_LENGTH_UNIT[unit] for unit in _SUGGESTED_UNITS}
    suggestions = [
        f"{value:.3g} m with --units {unit}"
        for unit, value in lengths.items()
        if _MIN_TYPICAL_SIZE_METERS <= value <= _MAX_TYPICAL_SIZE_METERS
    ]
    advice = f"It would be {', or '.join(suggestions)}" if suggestions else "Check its --units"
    return f"It is {length:.3g} m long, an implausible size for a prop. {advice}."
