"""Find the probable cause of a body's divergence in the model."""

import numpy as np

from simwright.model.model import Model
from simwright.shapes.tables import Masses


def diagnose_divergence(model: Model, masses: Masses, body: int) -> str:
    """Return, as a clause, the first common cause that applies to a row of `model.bodies`."""
    joints, axes, forces = model.joints, model.axes, model.forces
    mass, inertia = masses.mass[body], masses.inertia[body]
    for row in np.flatnonzero(forces.body == body):
        max_load = 1e5 * (1 if forces.acceleration[row] else mass)
        if np.abs([forces.force[row], forces.torque[row]]).max() > max_load:
            return f"the force {forces.path[row]} is far too strong for its {mass:g} kg"
    if not 1e-9 < mass < 1e12 or not 1e-15 < inertia.max() < 1e15:
        return f"its mass ({mass:g} kg) or its inertia ({inertia.max():g} kg m²) is too extreme"
    if (speed := np.abs([model.bodies.velocity[body], model.bodies.angular_velocity[body]]).max()) > 1e4:
        return (
            f"its initial velocity, {speed:.3g} m/s or rad/s, exceeds 1e4; "
            "check physics:velocity, physics:angularVelocity and metersPerUnit"
        )
    if (gravity := np.abs(model.scene.gravity).max()) > 1e4:
        return f"gravity, {gravity:.3g} m/s², exceeds 1e4; check physics:gravityMagnitude and metersPerUnit"
    frame0, frame1 = model.compute_joint_frames()
    for row in np.flatnonzero((joints.body0 == body) | (joints.body1 == body)):
        axis_mask = axes.joint == row
        gap = np.linalg.norm(frame0.position[row] - frame1.position[row])
        if gap > 0.01 and axes.angular[axis_mask].all() and joints.type[row] not in ("gear", "rack"):
            return f"the frames of the joint {joints.path[row]} start {gap:.3g} m apart"
        joint_masses = masses.mass[[side for side in (joints.body0[row], joints.body1[row]) if side >= 0]]
        if joint_masses.max() > 1000 * joint_masses.min():
            return (
                f"the joint {joints.path[row]} joins {joint_masses.min():g} kg to {joint_masses.max():g} kg"
            )
        if (axes.driven & axis_mask & (axes.stiffness > 1e8 * inertia.max())).any():
            return f"the drive of {joints.path[row]} is far too stiff: angular gains are authored per degree"
    return "its contact and joint constraints cannot all be satisfied"
