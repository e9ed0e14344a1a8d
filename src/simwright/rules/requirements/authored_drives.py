"""Joint drives as authored in the store, for the requirements on driven joints."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats, Ints
from simwright.contract.lookup import ANGULAR_INSTANCES
from simwright.contract.table import D6_AXES, SINGLE_DOF_INSTANCES
from simwright.rules import prims
from simwright.rules.rule import Report
from simwright.store.store import Store

REVOLUTE_JOINT_TYPE = "PhysicsRevoluteJoint"
PRISMATIC_JOINT_TYPE = "PhysicsPrismaticJoint"
_JOINT_TYPE_BY_AXIS = {"angular": REVOLUTE_JOINT_TYPE, "linear": PRISMATIC_JOINT_TYPE}


class AuthoredDrives(NamedTuple):
    """The `rows` of the joints that have PhysicsDriveAPI on `axis`, a DOF of their joint type."""

    store: Store
    axis: str
    rows: Ints

    @property
    def is_angular(self) -> bool:
        return self.axis in ANGULAR_INSTANCES

    def format_attribute_name(self, key: str) -> str:
        """Return the full name of the drive attribute `key`, such as "stiffness"."""
        return f"drive:{self.axis}:physics:{key}"

    def read_values(self, key: str, default: float = 0.0) -> Floats:
        """Return the drive attribute `key` of each joint in stage units, or `default` if unauthored."""
        column = prims.read_dense_column(self.store, self.format_attribute_name(key), default)
        return np.asarray(column[self.rows])

    def has_gains(self) -> Bools:
        return np.asarray((self.read_values("stiffness") != 0) | (self.read_values("damping") != 0))


def iter_authored_drives(store: Store) -> Iterator[AuthoredDrives]:
    """Yield the drives of enabled joints, grouped by axis."""
    is_enabled = prims.compute_enabled_joint_mask(store)
    is_multi_dof = ~store.is_type(REVOLUTE_JOINT_TYPE, PRISMATIC_JOINT_TYPE)
    for axis in (*SINGLE_DOF_INSTANCES, *D6_AXES):
        has_axis = store.is_type(_JOINT_TYPE_BY_AXIS[axis]) if axis in _JOINT_TYPE_BY_AXIS else is_multi_dof
        rows = np.flatnonzero(store.has_schema(f"PhysicsDriveAPI:{axis}") & is_enabled & has_axis)
        if len(rows):
            yield AuthoredDrives(store, axis, rows)


def compute_driven_joint_mask(store: Store) -> Bools:
    """Return the mask of joints with a drive on any axis."""
    return store.create_row_mask(
        [row for drive in iter_authored_drives(store) for row in drive.rows.tolist()]
    )


def compute_movable_joint_mask(store: Store) -> Bools:
    """Return the mask of joints that are enabled, not excluded from articulations and not fixed."""
    return prims.compute_articulation_joint_mask(store) & ~store.is_type("PhysicsFixedJoint")


def report_invalid_max_force(report: Report, drive: AuthoredDrives, mask: Bools) -> None:
    """Report the drives in `mask` whose maxForce is not finite and positive."""
    max_force = drive.read_values("maxForce", np.inf)
    is_invalid = mask & ~(np.isfinite(max_force) & (max_force > 0))
    report(
        drive.rows[is_invalid],
        "{attribute} is {authored}, but a real motor has a finite, positive force limit.",
        attribute=drive.format_attribute_name("maxForce"),
        authored=max_force[is_invalid],
    )
