"""Helpers that build small inline USD stages, load them and run the CLI."""

from pathlib import Path

from click.testing import CliRunner
from pxr import Sdf, Usd

import simwright
from simwright.cli.app import app

DATA_DIRECTORY = Path(__file__).parent / "data"
SI_HEADER = 'metersPerUnit = 1\nupAxis = "Z"'
RIGID_BODY_API, COLLISION_API, MASS_API = "PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"

# A right-angled wedge, 0.6 by 0.2 by 0.3: its volume is 0.018 and its centroid (0.2, 0, 0.1).
WEDGE_ATTRIBUTES = """
point3f[] points = [(0, -0.1, 0), (0.6, -0.1, 0), (0, -0.1, 0.3), (0, 0.1, 0), (0.6, 0.1, 0), (0, 0.1, 0.3)]
int[] faceVertexCounts = [3, 3, 4, 4, 4]
int[] faceVertexIndices = [0, 1, 2, 5, 4, 3, 0, 3, 4, 1, 1, 4, 5, 2, 2, 5, 3, 0]
"""


def make_prim(type_name, name, apis=(), *lines, position=None, rotation=None, scale=None, metadata=""):
    """Return a prim as USDA. `lines` are its properties and children; `rotation` is XYZ Euler degrees."""
    names = [apis] if isinstance(apis, str) else list(apis)
    schemas = f"prepend apiSchemas = {names}".replace("'", '"') if names else ""
    ops = {"translate": position, "rotateXYZ": rotation, "scale": scale}
    ops = {f"xformOp:{op}": tuple(map(float, value)) for op, value in ops.items() if value is not None}
    transform = [f"double3 {op} = {value}" for op, value in ops.items()]
    transform += [f"uniform token[] xformOpOrder = {list(ops)}".replace("'", '"')] if ops else []
    body = "\n".join([*transform, *lines])
    return f'def {type_name} "{name}" (\n{schemas}\n{metadata}\n)\n{{\n{body}\n}}\n'


def make_usda(*prims, header=SI_HEADER):
    """Return a layer as USDA text."""
    return f"#usda 1.0\n(\n{header}\n)\n" + "\n".join(prims)


def make_stage(*prims, header=SI_HEADER):
    """Return an in-memory stage with `prims`."""
    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.ImportFromString(make_usda(*prims, header=header))
    return Usd.Stage.Open(layer)


def load_prims(*prims, header=SI_HEADER):
    """Load an asset from the USDA text of `prims`."""
    return simwright.load(make_stage(*prims, header=header))


def list_noted_paths(notes, name):
    """Return the sorted paths of the notes whose type is named `name`."""
    return sorted(note.path for note in notes if note.kind.name == name)


def run_cli(*arguments):
    """Run the CLI in this process. The result has exit_code, stdout and stderr."""
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def list_corpus_assets(corpus):
    """Return the root layer file of each asset in the corpus."""
    rows = (corpus / "assets" / "SOURCES.tsv").read_text("utf-8").splitlines()[1:]
    return [corpus / "assets" / row.split("\t")[0] for row in rows]
