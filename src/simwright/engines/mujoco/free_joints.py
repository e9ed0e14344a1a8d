"""Adding free joints to a compiled MjModel.

MuJoCo's compiler solves a system over all DOFs for each moving body, which takes quadratic time. Bodies
without joints are therefore compiled as static, and their joints are appended to the model's binary form.
"""

from functools import cache
from typing import Any

import mujoco
import numpy as np
from mujoco.introspect import structs

from simwright.arrays import Array

_FIELDS = structs.STRUCTS["mjModel"].fields
_SIZE_NAMES = [field.name for field in _FIELDS if getattr(field.type, "name", "") == "mjtSize"]
_ARRAY_SIZE_NAMES = {field.name: field.array_extent[0] for field in _FIELDS if field.array_extent}
_HEADER_BYTES = 20  # of an MJB file. The sizes follow, then the options, then the arrays
_ARRAY_ALIGNMENT_BYTES = 64  # in memory
_NAME_MAP_LOAD_MULTIPLE = 2

_EXTENDED_SIZE_NAMES = "nq", "nv", "njnt", "ntree", "nM", "nB", "nC", "nD"
_INDEX_ARRAYS = {  # by the size of what they index
    "nq": ("jnt_qposadr",),
    "nv": ("jnt_dofadr", "dof_parentid", "tree_dofadr", "M_colind", "D_colind", "body_dofadr"),
    "njnt": ("dof_jntid", "body_jntadr"),
    "ntree": ("dof_treeid", "body_treeid"),
    "nbody": ("jnt_bodyid", "dof_bodyid", "tree_bodyadr", "body_weldid"),
    "nM": ("dof_Madr", "mapM2M"),
    "nC": ("M_rowadr", "mapM2D"),
    "nD": ("D_rowadr", "mapD2M"),
}
_BODY_ARRAYS = "body_weldid", "body_jntnum", "body_jntadr", "body_dofnum", "body_dofadr", "body_treeid"


def add_free_joints(model: Any, count: int) -> Any:
    """Return an MjModel in which each of the last `count` bodies, children of the world, has a free joint.

    Their frames must be their principal inertial frames.
    """
    if not count:
        return model
    template, bodies = _compile_template(), slice(model.nbody - count, None)
    added = {
        name: np.repeat(getattr(template, name)[None, int(name in _BODY_ARRAYS) :], count, axis=0)
        for name, size_name in _ARRAY_SIZE_NAMES.items()
        if size_name in _EXTENDED_SIZE_NAMES or name in _BODY_ARRAYS
    }
    for size_name, names in _INDEX_ARRAYS.items():
        start, stride = (
            (bodies.start - 1, 1)
            if size_name == "nbody"
            else (getattr(model, size_name), getattr(template, size_name))
        )
        for name in names:
            added[name] += (added[name] >= 0) * (start + stride * np.arange(count))[:, None]
    added["qpos0"] = added["qpos_spring"] = np.hstack([model.body_pos[bodies], model.body_quat[bodies]])
    added["dof_M0"] = np.hstack([model.body_mass[bodies, None].repeat(3, axis=1), model.body_inertia[bodies]])
    added["dof_simplenum"] = np.arange(template.nv * count, 0, -1)
    added["name_jntadr"][:] = model.name_bodyadr[-1]  # an empty name
    added["names_map"] = np.full(_NAME_MAP_LOAD_MULTIPLE * count, -1)
    inverse_weights = (1 / added["dof_M0"]).reshape(-1, 2, 3).mean(axis=2)
    added["dof_invweight0"] = inverse_weights.repeat(3, axis=1)

    # The B matrix lists the DOFs of each body. Its first row is the world's, which has all of them.
    new_dofs = model.nv + np.arange(template.nv * count)
    columns = np.concatenate([model.B_colind[: model.nv], new_dofs, model.B_colind[model.nv :], new_dofs])
    model.B_colind, added["B_colind"] = np.split(columns, [model.nB])
    model.B_rownnz[0], model.B_rownnz[bodies] = model.nv + len(new_dofs), template.nv
    model.B_rowadr = np.cumsum(model.B_rownnz) - model.B_rownnz

    model.body_invweight0[bodies] = inverse_weights
    model.stat.meaninertia = np.append(model.dof_M0, added["dof_M0"]).mean()
    for name in _BODY_ARRAYS:
        getattr(model, name)[bodies] = added.pop(name).ravel()
    size_changes = {name: count * getattr(template, name) for name in _EXTENDED_SIZE_NAMES}
    return _extend_model(model, added, size_changes | {"nnames_map": len(added["names_map"])})


@cache
def _compile_template() -> Any:
    return mujoco.MjModel.from_xml_string(
        '<mujoco><worldbody><body><freejoint/><geom size="1"/></body></worldbody></mujoco>'
    )


def _extend_model(model: Any, added: dict[str, Array], size_changes: dict[str, int]) -> Any:
    """Return a copy of an MjModel, with the values of `added` at the ends of its arrays."""
    binary = np.empty(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, binary)
    parts, array_bytes, buffer_bytes = [], 0, 0
    for name in _ARRAY_SIZE_NAMES:
        array = getattr(model, name)
        parts.append(array if isinstance(array, bytes) else array.tobytes())
        array_bytes += len(parts[-1])
        if name in added:
            parts[-1] += added[name].astype(array.dtype).tobytes()
        buffer_bytes += -buffer_bytes % _ARRAY_ALIGNMENT_BYTES + len(parts[-1])
    sizes = binary[_HEADER_BYTES:][: 8 * len(_SIZE_NAMES)].view(np.int64)
    sizes += [size_changes.get(name, 0) for name in _SIZE_NAMES]
    sizes[_SIZE_NAMES.index("nbuffer")] = buffer_bytes + _ARRAY_ALIGNMENT_BYTES - 1
    content = b"".join([binary[: len(binary) - array_bytes].tobytes(), *parts])
    return mujoco.MjModel.from_binary_path("model.mjb", {"model.mjb": content})
