"""Visual models for the tests of `prepare`. Lengths are in metres, with Z up."""

import numpy as np
import trimesh
from PIL import Image

Z_UP_TO_Y_UP = trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0))


def make_box(aabb_min, aabb_max):
    return trimesh.creation.box(bounds=[aabb_min, aabb_max])


def make_open_box(aabb_min, aabb_max, open_side, thickness=0.01):
    """Make five abutting panels. `open_side` is (axis, 0 for the lower side or 1 for the upper)."""
    panels, inner = [], np.array([aabb_min, aabb_max], float)
    for axis, side in np.ndindex(3, 2):
        if (axis, side) != open_side:
            panel = inner.copy()
            inner[side, axis] += thickness * (1 - 2 * side)
            panel[1 - side, axis] = inner[side, axis]
            panels.append(make_box(*panel))
    return trimesh.util.concatenate(panels)


def make_chest_parts():
    """Make a 0.4 × 0.3 × 0.2 m open box, with a lid of 0.02 m on top."""
    return {
        "Box": make_open_box((-0.2, -0.15, 0), (0.2, 0.15, 0.2), (2, 1)),
        "Lid": make_box((-0.2, -0.15, 0.2), (0.2, 0.15, 0.22)),
    }


def make_cabinet_parts():
    """Make a case that is open towards -Y, and a drawer with a separate handle."""
    return {
        "Case": make_open_box((-0.2, -0.2, 0), (0.2, 0.2, 0.2), (1, 0)),
        "Drawer": make_open_box((-0.187, -0.2, 0.013), (0.187, 0.18, 0.187), (2, 1)),
        "Handle": make_box((-0.05, -0.23, 0.09), (0.05, -0.2, 0.11)),
    }


def apply_texture(mesh, name, color):
    """Give `mesh` a checkered texture of the RGB `color`, mapped by its X and Y."""
    pixels = np.indices((4, 4)).sum(axis=0)[..., None] % 2 * np.array(color)
    material = trimesh.visual.material.PBRMaterial(
        name,
        baseColorTexture=Image.fromarray(pixels.astype(np.uint8)),
        metallicFactor=0.25,
        roughnessFactor=0.5,
    )
    mesh.visual = trimesh.visual.TextureVisuals(uv=mesh.vertices[:, :2] + 0.5, material=material)
    return mesh


def write_model(path, parts):
    """Write the meshes of `parts`, by name, in the format of `path`. glTF gets its own axes."""
    if path.suffix == ".usda":
        path.write_text(format_usd_model(parts))
        return path
    scene = trimesh.Scene()
    for name, mesh in parts.items():
        converted = mesh.copy().apply_transform(Z_UP_TO_Y_UP) if path.suffix == ".glb" else mesh
        scene.add_geometry(converted, node_name=name, geom_name=name)
    scene.export(path, **{"include_normals": True} if path.suffix in (".glb", ".obj") else {})
    return path


def format_usd_mesh(name, mesh, body=""):
    points = ", ".join(map(str, map(tuple, mesh.vertices.tolist())))
    return f"""def Mesh "{name}" (prepend apiSchemas = ["MaterialBindingAPI"]) {{
        point3f[] points = [{points}]
        int[] faceVertexCounts = {[3] * len(mesh.faces)}
        int[] faceVertexIndices = {mesh.faces.ravel().tolist()}
        {body}
    }}
    """


def format_usd_model(parts, metadata='metersPerUnit = 1; upAxis = "Z"'):
    binding = "rel material:binding = </Model/Paint>"
    meshes = "".join(format_usd_mesh(name, mesh, binding) for name, mesh in parts.items())
    root = f'def Xform "Model" {{\n{meshes}def Material "Paint" {{}}\n}}'
    return f'#usda 1.0\n(defaultPrim = "Model"; {metadata})\n{root}\n'
