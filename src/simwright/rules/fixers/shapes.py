"""Fixers that need cooked shapes: the collision approximation and the computed mass."""

from collections.abc import Iterator

from simwright.arrays import Bools, take_or_default
from simwright.contract.table import MASS_API, MESH_COLLISION_API
from simwright.diagnostics.bodies import MASS_ON_OTHER_PRIM
from simwright.diagnostics.notes import Note
from simwright.diagnostics.shapes import DEFAULT_DENSITY
from simwright.diagnostics.stage import MISSING_PART_TYPES, NOT_FINITE, WRONG_TYPE
from simwright.formatting import format_value, round_significant
from simwright.pipeline import Pipeline
from simwright.rules import prims
from simwright.rules.fixers.fix import Fix
from simwright.rules.fixers.robots import iter_frame_mass_fixes
from simwright.rules.mistakes.colliders import check_cavity_filled
from simwright.rules.mistakes.scale_and_mass import check_implausible_density, check_implausible_size
from simwright.rules.mistakes.spelling import check_misspelt_attribute, check_misspelt_schema
from simwright.rules.rule import get_note_type
from simwright.store.store import Store
from simwright.writers.opinions import Opinions, PropertyOpinion

_DECOMPOSITION_API = "PhysxConvexDecompositionCollisionAPI"
_OTHER_COOKING_APIS = (
    "PhysxConvexHullCollisionAPI",
    "PhysxTriangleMeshCollisionAPI",
    "PhysxTriangleMeshSimplificationCollisionAPI",
)
_MIN_CONVEX_VOLUME_FRACTION = 0.97  # of its hull's volume, from which a mesh counts as convex
_UNRELIABLE_MASS_CODES = {
    note_type.code
    for note_type in (
        *(*MISSING_PART_TYPES, WRONG_TYPE, NOT_FINITE, MASS_ON_OTHER_PRIM),
        *map(get_note_type, (check_misspelt_schema, check_misspelt_attribute)),
        *map(get_note_type, (check_implausible_size, check_implausible_density)),
    )
}
"""With one of these findings on the stage or in a body, the computed mass is not the intended one."""


def set_approximation(asset: Pipeline, notes: list[Note], all_notes: list[Note]) -> Iterator[Fix]:
    """Sets `physics:approximation` to `convexDecomposition` if a hull would fill in a container, or if a
    triangle mesh collider is concave. A convex mesh is set to `convexHull`, which it collides as anyway.
    """
    from simwright.shapes.cook import cook_shapes
    from simwright.shapes.recipes import create_placeholder_shape

    model, store = asset.model, asset.model.store
    hulls, cavity_code = cook_shapes(model, quick=True).cooked, get_note_type(check_cavity_filled).code
    is_convex: dict[int, bool] = {}  # by recipe
    notes_by_owner: dict[str, list[Note]] = {}
    concave_owners: set[str] = set()
    for note in notes:
        row = model.colliders.index.get(note.path)
        if row is None or not (hull := hulls[recipe := model.colliders.recipe[row]]):
            continue
        if note.code == cavity_code and (note.severity == "info" or note.authored != "container"):
            continue
        if recipe not in is_convex:
            mesh_volume = abs(create_placeholder_shape(model.recipes[recipe]).moments.volume)
            fills_hull = mesh_volume >= _MIN_CONVEX_VOLUME_FRACTION * hull.moments.volume
            is_convex[recipe] = fills_hull and not hull.cavity
        notes_by_owner.setdefault(model.colliders.owner[row], []).append(note)
        if not is_convex[recipe]:
            concave_owners.add(model.colliders.owner[row])
    for owner, owner_notes in notes_by_owner.items():
        token = "convexDecomposition" if owner in concave_owners else "convexHull"
        properties = (PropertyOpinion("physics:approximation", "token", token, is_uniform=True),)
        if owner in concave_owners:
            applied_schemas = store.signatures[store.signature[store.index[owner]]].schemas
            stale_schemas = tuple(schema for schema in _OTHER_COOKING_APIS if schema in applied_schemas)
            edit = Opinions((MESH_COLLISION_API, _DECOMPOSITION_API), stale_schemas, properties)
        else:
            edit = Opinions((MESH_COLLISION_API,), properties=properties)
        yield from (Fix(note, f"set physics:approximation to {token}", {owner: edit}) for note in owner_notes)


def author_mass(asset: Pipeline, notes: list[Note], all_notes: list[Note]) -> Iterator[Fix]:
    """Authors the `physics:mass` that the simulator computes from the colliders, so the motion is unchanged.
    A robot's massless frame gets 0.01 g. Any other body is skipped if it has no colliders, or if another
    finding makes its mass or the scale suspect.
    """
    yield from iter_frame_mass_fixes(asset, notes)
    suspect_paths = [
        note.path for note in all_notes if note.code in _UNRELIABLE_MASS_CODES and note.severity != "info"
    ]
    if "/" in suspect_paths:
        return
    store, bodies, masses = asset.model.store, asset.model.bodies, asset.masses
    body_rows = prims.find_authored_bodies(store)
    is_suspect = store.create_row_mask(take_or_default(body_rows, store.find_rows(suspect_paths), -1))
    is_suspect |= store.create_row_mask(body_rows[_has_ignored_mass(store)])
    is_computed = (masses.origin == "colliders") | (bodies.motion != "dynamic")
    default_density_paths = {note.path for note in all_notes if note.code == DEFAULT_DENSITY.code}
    masses_by_path: dict[str, set[float]] = {}  # a prototype has one mass per scale of its point instances
    for path, mass in zip(bodies.path[is_computed].tolist(), masses.mass[is_computed].tolist(), strict=True):
        prototype_path = prims.resolve_prototype_path(store, path)
        masses_by_path.setdefault(prototype_path, set()).add(round_significant(mass, 6))
    for note in notes:
        body_row = body_rows[store.index[note.path]]
        path = store.path[body_row]
        if not is_suspect[body_row] and len(masses_by_path.get(path, ())) == 1:
            (mass,) = masses_by_path[path]
            opinion = PropertyOpinion("physics:mass", "float", mass / store.units.kilograms_per_unit)
            caveat = " (at water's density: replace it if known)" if path in default_density_paths else ""
            description = f"authored its computed mass, {format_value(mass)} kg{caveat}"
            yield Fix(note, description, {path: Opinions((MASS_API,), properties=(opinion,))})


def _has_ignored_mass(store: Store) -> Bools:
    """Return the mask of prims with a negative physics:mass, or a mass or density without PhysicsMassAPI."""
    mass = prims.read_dense_column(store, "physics:mass", 0.0)
    is_authored = mass + prims.read_dense_column(store, "physics:density", 0.0) > 0
    is_ignored: Bools = (mass < 0) | (is_authored & ~store.has_schema(MASS_API) & ~store.is_type("Material"))
    return is_ignored
