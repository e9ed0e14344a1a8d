"""An MJCF file as a `Description`. MuJoCo parses and compiles it, and the model is read from the result."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np

from simwright.errors import InputError
from simwright.files import AnyPath
from simwright.interchange.description import Description, FileFormat
from simwright.interchange.mjcf_colliders import read_colliders
from simwright.interchange.mjcf_constraints import read_constraints
from simwright.interchange.mjcf_context import MjcfContext
from simwright.interchange.mjcf_drives import read_actuators, read_tendons
from simwright.interchange.mjcf_keyframes import read_keyframes
from simwright.interchange.mjcf_tree import read_tree
from simwright.model.model import Model
from simwright.model.tables import Scene
from simwright.shapes.cook import cook_shapes
from simwright.shapes.mass_properties import compute_mass_properties

_SOLVER_OPTIONS = (
    *("integrator", "solver", "cone", "impratio", "iterations", "noslip_iterations", "tolerance"),
    *("disableflags", "enableflags"),
)
_MODEL_TABLES = (
    *("bodies", "authored_masses", "colliders", "materials", "groups", "filtered_pairs"),
    *("joints", "axes", "couplings", "tendons", "keyframes", "articulations"),
)


@contextmanager
def report_mujoco_errors(prefix: str, error_type: type[Exception] = InputError) -> Iterator[None]:
    """Raise a parser or compiler error from the block as `error_type`, on one line after `prefix`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (ValueError, mujoco.FatalError) as error:
        raise error_type(f"{prefix}: {' '.join(str(error).removeprefix('Error: ').split())}") from error


def read_mjcf(file: AnyPath) -> Description:
    """Read an MJCF file, with its includes and meshes. Raises `InputError`."""
    name = os.fspath(file)
    with report_mujoco_errors(f"cannot read {name}"):
        if name.endswith(".xml"):
            spec = mujoco.MjSpec.from_file(name)
        else:  # MuJoCo selects its parser by the extension
            spec = mujoco.MjSpec.from_string(Path(name).read_text("utf-8"))
            spec.modelfiledir = f"{Path(name).parent}{os.sep}"
        spec.compiler.fusestatic = False
        compiled = spec.compile()
    return describe_compiled_model(name, "mjcf", MjcfContext(compiled))


def describe_compiled_model(name: str, file_format: FileFormat, context: MjcfContext) -> Description:
    """Convert the compiled model of `context`, which was read from the file `name`."""
    compiled = context.compiled
    read_tree(context)
    recipes = read_colliders(context)
    read_constraints(context)
    read_tendons(context)
    read_actuators(context)
    read_keyframes(context)
    _record_omissions(context)

    gravity = compiled.opt.gravity * (not compiled.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_GRAVITY)
    scene = Scene(gravity=tuple(gravity.tolist()), step_rate=max(round(1 / compiled.opt.timestep), 1))
    model = Model(scene=scene, recipes=recipes)
    model = replace(
        model, **{table: context.build_table(table, getattr(model, table)) for table in _MODEL_TABLES}
    )
    shapes = cook_shapes(model, asset_name=name)
    masses = compute_mass_properties(model, shapes)
    settings = context.native_settings | {"/": {key: getattr(compiled.opt, key) for key in _SOLVER_OPTIONS}}
    omissions = tuple(context.omissions)
    return Description(
        name, file_format, model, shapes, masses, omissions=omissions, native_settings=settings
    )


def _record_omissions(context: MjcfContext) -> None:
    compiled = context.compiled
    is_present_by_feature = {
        "flexes": compiled.nflex,
        "plugins": compiled.nplugin,
        "fluid forces": compiled.opt.density or compiled.opt.viscosity,
        "explicit contact pairs": compiled.npair,
        "nonlinear springs and dampers": np.any(compiled.jnt_stiffnesspoly)
        or np.any(compiled.dof_dampingpoly),
    }
    for feature, is_present in is_present_by_feature.items():
        if is_present:
            context.omit("/", f"its {feature} are not compared")
