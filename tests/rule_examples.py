"""Build loadable assets from the example fragments on the rules' manual pages."""

import re

from simwright import PrimBatch, Store
from stage_helpers import COLLISION_API, RIGID_BODY_API, SI_HEADER, WEDGE_ATTRIBUTES, make_prim

# A box of 0.4 m, open at the top, with walls and a floor of 0.02 m.
_RING_HALF_WIDTHS_AND_HEIGHTS = [(0.2, 0), (0.2, 0.4), (0.18, 0.4), (0.18, 0.02)]
_POINTS = [
    (x * half_width, y * half_width, z)
    for half_width, z in _RING_HALF_WIDTHS_AND_HEIGHTS
    for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))
]
_WALL_INDICES = [
    i
    for ring in (0, 4, 8)
    for corner in range(4)
    for i in (ring + corner, ring + (corner + 1) % 4, ring + 4 + (corner + 1) % 4, ring + 4 + corner)
]
OPEN_BOX_ATTRIBUTES = f"""
point3f[] points = {_POINTS}
int[] faceVertexCounts = {[4] * 14}
int[] faceVertexIndices = {[3, 2, 1, 0, *_WALL_INDICES, 12, 13, 14, 15]}
"""
SHEET_ATTRIBUTES = """
point3f[] points = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
int[] faceVertexCounts = [4]
int[] faceVertexIndices = [0, 1, 2, 3]
"""


def _make_nested_collider():
    return 'def Xform "X" {\n' * 70 + make_prim("Cube", "Shape", COLLISION_API) + "}\n" * 70


def _make_chain():
    links = [make_prim("Xform", f"L{i}", RIGID_BODY_API) for i in range(300)]
    relationships = "rel physics:body0 = </Rope/L{}>\nrel physics:body1 = </Rope/L{}>"
    return "".join(
        links
        + [
            make_prim("PhysicsSphericalJoint", f"J{i}", (), relationships.format(i, i + 1))
            for i in range(299)
        ]
    )


# The USD text that replaces each placeholder comment in an example.
EXPANSION_BY_COMMENT = {
    "the points and faces of a wedge": WEDGE_ATTRIBUTES,
    "the points and faces of an open box": OPEN_BOX_ATTRIBUTES,
    "the points and faces of a sheet": SHEET_ATTRIBUTES,
    "a collider below 70 nested Xforms": _make_nested_collider(),
    "a chain of 300 links with ball joints": _make_chain(),
}
REFERENCED_LAYERS = {
    "mug_cm.usda": '#usda 1.0\n(defaultPrim = "Mug"; metersPerUnit = 0.01)\ndef Xform "Mug" {}\n'
}


def create_example_asset(directory, fragment):
    """Return the store that `fragment` builds, or write it and its referenced layers to `directory`."""
    if "PrimBatch" in fragment:
        namespace = {"PrimBatch": PrimBatch, "store": Store()}
        exec(fragment, namespace)
        return namespace["store"]
    text = re.sub(r"# (.*)", lambda match: EXPANSION_BY_COMMENT.get(match[1], ""), fragment)
    header = "" if text.startswith("(") else f"(\n{SI_HEADER}\n)\n"
    directory.mkdir()
    for name, content in REFERENCED_LAYERS.items():
        (directory / name).write_text(content)
    (directory / "example.usda").write_text(f"#usda 1.0\n{header}{text}\n")
    return directory / "example.usda"
