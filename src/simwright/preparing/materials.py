"""The named materials of a prop. Their values are typical ones, for a solid part on a dry surface."""

from simwright.errors import create_unknown_name_error
from simwright.writers.prop_physics import PhysicsMaterial

DEFAULT_MATERIAL = PhysicsMaterial(1000.0, 0.5, 0.5, 0.0)  # what a simulator assumes
MATERIALS = {
    "aluminium": PhysicsMaterial(2700.0, 0.5, 0.4, 0.1),
    "brass": PhysicsMaterial(8500.0, 0.5, 0.4, 0.1),
    "cardboard": PhysicsMaterial(150.0, 0.6, 0.5, 0.0),
    "ceramic": PhysicsMaterial(2400.0, 0.5, 0.4, 0.1),
    "concrete": PhysicsMaterial(2300.0, 0.8, 0.7, 0.0),
    "foam": PhysicsMaterial(40.0, 0.8, 0.7, 0.1),
    "glass": PhysicsMaterial(2500.0, 0.5, 0.4, 0.1),
    "plastic": PhysicsMaterial(1050.0, 0.4, 0.35, 0.1),
    "rubber": PhysicsMaterial(1100.0, 1.0, 0.8, 0.5),
    "steel": PhysicsMaterial(7850.0, 0.5, 0.4, 0.1),
    "stone": PhysicsMaterial(2700.0, 0.7, 0.6, 0.0),
    "wood": PhysicsMaterial(600.0, 0.5, 0.4, 0.1),
}


def get_material(name: str | None) -> PhysicsMaterial:
    """Return the material called `name`, or the default for None. Raises `InputError`."""
    if name is None:
        return DEFAULT_MATERIAL
    if (key := str(name).lower().replace("aluminum", "aluminium")) not in MATERIALS:
        raise create_unknown_name_error("material", str(name), MATERIALS)
    return MATERIALS[key]
