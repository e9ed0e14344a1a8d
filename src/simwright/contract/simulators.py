"""The simulators that read USD physics, as the bits of a mask."""

PHYSX = 1
MUJOCO = 2
NEWTON = 4
ALL_SIMULATORS = PHYSX | MUJOCO | NEWTON
SIMULATOR_NAMES = {PHYSX: "PhysX", MUJOCO: "MuJoCo", NEWTON: "Newton"}


def list_simulator_names(mask: int) -> list[str]:
    """Return the names of the simulators whose bits are set in `mask`."""
    return [name for bit, name in SIMULATOR_NAMES.items() if mask & bit]
