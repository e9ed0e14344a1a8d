"""Rules for bodies that interpenetrate in their initial pose."""

from collections.abc import Iterator

import numpy as np

from simwright import limits
from simwright.arrays import Bools, Ints, group_indices_by_key, take_or_default
from simwright.formatting import round_significant
from simwright.model.collider_masks import compute_dynamic_collider_mask, compute_solid_collider_mask
from simwright.model.table_base import find_unique_rows
from simwright.pipeline import Pipeline
from simwright.rules.penetration import find_penetrations
from simwright.rules.rule import Report, declare_requirement, declare_rule

_MIN_COINCIDENT_BODY_COUNT = 10
_COINCIDENCE_PROBE_COUNT = 8  # colliders of a group that are tested against all the others
_COINCIDENCE_DECIMALS = 6  # of a position in metres
_CONVEX_MESH_SHAPES = ("convex_hull", "bounding_sphere", "bounding_box")


@declare_requirement(
    "BA.002",
    "non-adjacent-collision-meshes-do-not-clash",
    "error",
    "shrink or move one of the colliders, or filter the pair",
    needs="cooked",
)
def check_non_adjacent_collision_meshes_do_not_clash(asset: Pipeline, report: Report) -> None:
    """Articulation links that share no joint do not overlap in their initial pose.

    The solver would push them apart in the first steps. Penetration is measured on the cooked shapes, with a
    tolerance of 1 mm. Filtered pairs are skipped. If the articulation's self-collision is off, it is only a
    warning.

    ```diff
     def Xform "Robot" (apiSchemas = ["PhysicsArticulationRootAPI"]) {
         def Cube "Base" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {}
         def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
         def Sphere "Hand" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {
    -        double3 xformOp:translate = (0, 0, 1.5)
    +        double3 xformOp:translate = (0, 0, 2)
             uniform token[] xformOpOrder = ["xformOp:translate"]
         }
         def PhysicsRevoluteJoint "Elbow" {
             rel physics:body0 = </Robot/Base>
             rel physics:body1 = </Robot/Arm>
         }
         def PhysicsRevoluteJoint "Wrist" {
             rel physics:body0 = </Robot/Arm>
             rel physics:body1 = </Robot/Hand>
         }
     }
    ```
    """
    model, bodies = asset.model, asset.model.bodies
    articulations = take_or_default(bodies.articulation, model.colliders.body, -1)
    depths = find_penetrations(
        asset, articulations >= 0, lambda row, rows: articulations[rows] == articulations[row]
    )
    for (other_path, path), depth in depths.items():
        has_self_collision = model.articulations.self_collision[bodies.articulation[bodies.index[other_path]]]
        report(
            path,
            "This link starts {depth} m inside {other}, with which it shares no joint, {outcome}.",
            severity="error" if has_self_collision else "warning",
            depth=round_significant(depth, 3),
            other=other_path,
            outcome="so they will be thrown apart" if has_self_collision else "but self-collision is off",
        )


@declare_rule(
    "SW416",
    "starts-overlapping",
    "warning",
    "move the body clear, or filter the pair",
    needs="cooked",
    default=False,
)
def check_starts_overlapping(asset: Pipeline, report: Report) -> None:
    """A dynamic body initially overlaps another body or a static collider.

    The solver ejects it in the first steps. Penetration is measured on the cooked shapes, with a tolerance of
    1 mm. Planes, static triangle meshes, jointed pairs and filtered pairs are skipped. BA.002 covers the
    links of one articulation.

    ```diff
     def Cube "Table" (apiSchemas = ["PhysicsCollisionAPI"]) {}
     def Sphere "Ball" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {
    -    double3 xformOp:translate = (0, 0, 1.5)
    +    double3 xformOp:translate = (0, 0, 2)
         uniform token[] xformOpOrder = ["xformOp:translate"]
     }
    ```
    """
    bodies, colliders = asset.model.bodies, asset.model.colliders
    is_dynamic = take_or_default(bodies.motion == "dynamic", colliders.body, False)
    articulations = take_or_default(bodies.articulation, colliders.body, -1)
    dynamic_paths = set(bodies.path[bodies.motion == "dynamic"])
    is_convex = is_dynamic | ~np.isin(colliders.shape, ("triangle_mesh", "simplified_mesh", "sdf"))

    def is_pair_checked(row: int, other_rows: Ints) -> Bools:
        is_separate = (articulations[row] < 0) | (articulations[other_rows] != articulations[row])
        return np.asarray((is_dynamic[row] | is_dynamic[other_rows]) & is_separate)

    for pair, depth in find_penetrations(asset, is_convex, is_pair_checked).items():
        other_path, path = sorted(pair, key=dynamic_paths.__contains__)
        message = "This body starts {depth} m inside {other}, so it will be thrown clear."
        report(path, message, depth=round_significant(depth, 3), other=other_path)


@declare_rule(
    "SW430",
    "coincident-bodies",
    "warning",
    "give each body its own position, or filter them from each other",
    needs="hulls",
)
def check_coincident_bodies(asset: Pipeline, report: Report) -> None:
    """Ten or more dynamic bodies start at one position, and collide with each other.

    They are thrown apart in the first steps, and the cost grows with the square of their count. Usually they
    are copies whose transforms are missing. Bodies that are filtered from each other, such as cloned
    environments, are skipped, and so are jointed pairs and links of one articulation. If bounding boxes
    that share a point make more than 100,000 colliding pairs, it is an error, and `simwright run` refuses
    the scene. SW416 finds any single overlap.

    ```diff
     def PointInstancer "Parts" {
         rel prototypes = </Parts/Part>
         int[] protoIndices = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0]
    -    point3f[] positions = [(0, 0, 0), (0, 0, 0), (0, 0, 0), (0, 0, 0), (0, 0, 0),
    -                           (0, 0, 0), (0, 0, 0), (0, 0, 0), (0, 0, 0), (0, 0, 0)]
    +    point3f[] positions = [(0, 0, 0), (3, 0, 0), (6, 0, 0), (9, 0, 0), (12, 0, 0),
    +                           (0, 3, 0), (3, 3, 0), (6, 3, 0), (9, 3, 0), (12, 3, 0)]
         def Cube "Part" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {}
     }
    ```
    """
    model = asset.model
    if np.count_nonzero(model.bodies.motion == "dynamic") < _MIN_COINCIDENT_BODY_COUNT:
        return
    from simwright.shapes import clusters as clustering

    is_colliding = clustering.create_collision_predicate(model)
    is_reported = np.zeros(len(model.bodies), bool)
    clusters = clustering.find_clusters(model, asset.shapes)
    pair_counts = clustering.estimate_pair_counts(clusters, is_colliding)
    if pair_counts.sum() > limits.MAX_CLUSTER_PAIRS.max_count:
        for index in np.flatnonzero(pair_counts):
            bodies = clusters[index].dynamic_bodies
            is_reported[bodies] = True
            report(
                model.bodies.path[bodies[0]],
                "{bodies} start at one position. The scene has about {pairs} colliding pairs in such "
                "clusters, which is too many to simulate.",
                severity="error",
                bodies=clustering.format_bodies(model, bodies),
                pairs=f"{pair_counts.sum():,}",
            )

    for colliders in _group_coincident_colliders(asset):
        rows = colliders[~is_reported[model.colliders.body[colliders]]].tolist()
        for probe in rows[:: 1 + len(rows) // _COINCIDENCE_PROBE_COUNT]:
            colliding_rows = [row for row in rows if row == probe or is_colliding(probe, row)]
            bodies = np.unique(model.colliders.body[colliding_rows])
            if len(bodies) >= _MIN_COINCIDENT_BODY_COUNT:
                is_reported[bodies] = True
                message = "{bodies} start at one position and collide, so they will be thrown apart."
                report(model.bodies.path[bodies[0]], message, bodies=clustering.format_bodies(model, bodies))
                break


def _group_coincident_colliders(asset: Pipeline) -> Iterator[Ints]:
    """Return groups of dynamic colliders that certainly overlap, because their centroids coincide.

    A concave collider may not contain its centroid, so it is grouped only with copies in the same pose.
    """
    from simwright.shapes.inertia import compute_unit_density_properties

    model, colliders = asset.model, asset.model.colliders
    mass_properties = compute_unit_density_properties(model, asset.shapes)
    is_checked = compute_dynamic_collider_mask(model) & compute_solid_collider_mask(model)
    rows = np.flatnonzero(is_checked & (mass_properties.mass > 0))
    centroids = model.get_body_poses(colliders.body).transform_points(mass_properties.center)
    is_concave = (colliders.recipe >= 0) & ~np.isin(colliders.shape, _CONVEX_MESH_SHAPES)
    orientations = model.compute_collider_poses().orientation
    geometry = np.column_stack([colliders.recipe + 1, colliders.scale, orientations])
    keys = np.column_stack([centroids, geometry * is_concave[:, None]])[rows].round(_COINCIDENCE_DECIMALS)
    group_indices = find_unique_rows(list(keys.T))[1]
    is_large = np.bincount(group_indices)[group_indices] >= _MIN_COINCIDENT_BODY_COUNT
    rows = rows[is_large]
    return (rows[indices] for _, indices in group_indices_by_key(group_indices[is_large]))
