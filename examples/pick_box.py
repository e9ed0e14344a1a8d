"""A SCARA arm picks a box, and puts it down on the other side of the table.

python pick_box.py [ANIMATION.usd]
"""

import sys
from pathlib import Path

import numpy as np

import simwright

ARM_JOINTS = ["Shoulder", "Elbow", "Lift", "Wrist"]
FINGER_JOINTS = ["LeftGrip", "RightGrip"]
LINK_LENGTH_METERS = 0.3
HOME_HEIGHT_METERS = 0.21  # of the tool frame
FINGER_STROKE_METERS = 0.03
DESTINATION_METERS = (0.3, -0.35, 0.025)


def solve_inverse_kinematics(x, y, z):
    """Return the positions of `ARM_JOINTS` that put the tool frame at a point, without turning it."""
    elbow = 2 * np.arccos(np.hypot(x, y) / (2 * LINK_LENGTH_METERS))
    shoulder = np.arctan2(y, x) - elbow / 2
    return np.array([shoulder, elbow, z - HOME_HEIGHT_METERS, -shoulder - elbow])


def move_tool(simulation, point, seconds=1.0):
    start = np.array([simulation.joint_state(joint).position for joint in ARM_JOINTS])
    travel = solve_inverse_kinematics(*point) - start
    for phase in np.linspace(0, np.pi, round(seconds / simulation.dt)):
        simulation.set_joint_targets(start + travel * (1 - np.cos(phase)) / 2, joints=ARM_JOINTS)
        simulation.step()
    simulation.run(0.2)


def move_fingers(simulation, stroke):
    simulation.set_joint_targets([-stroke, stroke], joints=FINGER_JOINTS)
    simulation.run(0.3)


def main(animation=None):
    asset = simwright.load(Path(__file__).with_suffix(".usda"))
    simulation = asset.simulation()
    simulation.record()
    source, clearance = simulation.pose("Box").position, np.array([0, 0, 0.15])

    move_tool(simulation, source + clearance)
    move_tool(simulation, source)
    move_fingers(simulation, FINGER_STROKE_METERS)
    move_tool(simulation, source + clearance)
    offset = simulation.pose("Box").position - simulation.pose("ToolFrame").position
    grip_force = simulation.joint_efforts(["RightGrip"])[0]
    print(f"held {1000 * np.linalg.norm(offset):.1f} mm from the tool frame, with {grip_force:.1f} N")

    move_tool(simulation, DESTINATION_METERS + clearance)
    move_tool(simulation, DESTINATION_METERS)
    move_fingers(simulation, 0)
    move_tool(simulation, DESTINATION_METERS + clearance)
    error = np.linalg.norm(simulation.pose("Box").position - DESTINATION_METERS)
    print(f"placed {1000 * error:.1f} mm from its destination")
    if animation:
        asset.save_animation(simulation.trajectory(), animation)


if __name__ == "__main__":
    main(*sys.argv[1:2])
