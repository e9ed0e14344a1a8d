"""`prepare`: make a prop of a visual model."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from simwright.arrays import Floats
from simwright.cooking.moments import Moments, combine_moments
from simwright.errors import InputError
from simwright.files import AnyPath
from simwright.formatting import format_millimeters
from simwright.meshes.triangle_mesh import transform_mesh
from simwright.pipeline import Pipeline
from simwright.preparing.bodies import BodyParts, create_body_prims, split_bodies
from simwright.preparing.colliders import BodyColliders, compute_body_moments, fit_body
from simwright.preparing.grasp import find_grasp_lines
from simwright.preparing.inputs import diagnose_implausible_size, open_draft
from simwright.preparing.joints import infer_joint
from simwright.preparing.materials import get_material
from simwright.preparing.options import JointRequest, PropOptions
from simwright.preparing.rest_pose import find_rest_matrix
from simwright.preparing.results import PreparedBody, PreparedJoint, PreparedProp
from simwright.readers.populate import populate_store
from simwright.readers.stage import open_source
from simwright.rules.runner import check_asset
from simwright.shapes.fit import parse_tolerance
from simwright.shapes.tasks import map_with_progress
from simwright.writers import prop_physics
from simwright.writers.mesh_stage import validate_mass
from simwright.writers.prop_draft import PropDraft
from simwright.writers.prop_physics import JointGeometry, JointType


def prepare(
    input: AnyPath,
    output: AnyPath,
    *,
    mass: float | None = None,
    material: str | None = None,
    units: str | None = None,
    up: str | None = None,
    static: bool = False,
    fit: str | float | None = None,
    max_pieces: int | None = None,
    allow_sdf: bool = True,
    revolute: str | Iterable[str] = (),
    prismatic: str | Iterable[str] = (),
    variants: Mapping[str, str] | None = None,
    force: bool = False,
) -> PreparedProp:
    """Make a prop of a visual model, in metres and Z-up. The model is never modified.

    Args:
        input: The path of a USD file without physics, or of a GLB, glTF, OBJ, STL or PLY file.
        output: The path of the USD layer to write. Textures go into a directory beside it.
        mass: The total mass, in kilograms. By default, that of a solid of `material`.
        material: A name, such as "wood" or "steel", that sets the density, friction and restitution.
        units: The model's unit of length: "m", "cm", "mm" or "in". By default, its own or else "m".
        up: The model's up axis, "Y" or "Z". By default, its own or else "Z". If given, the prop stays upright
            even if it cannot stand.
        static: Whether the base never moves.
        fit: The colliders' tolerance, in metres or as text such as "2mm". By default, 1% of a body's size.
        max_pieces: The maximum number of convex pieces in a body.
        allow_sdf: Whether `fit` may choose a signed distance field.
        revolute: The parts that rotate, each as in "Lid,axis=x,pivot=+y-z,limits=0:110" (degrees).
        prismatic: The parts that slide, each as in "Drawer+Handle,axis=-y,limits=0:0.3" (metres).
        variants: The variant to select in each named variant set of a USD model.
        force: Overwrite an existing `output` even if it is not an unedited prop of this model.

    Raises:
        InputError: The model cannot be read, or an argument is invalid.
        OutputError: `output` cannot be written, or must not be overwritten.
    """
    options = create_prop_options(
        mass=mass, material=material, units=units, up=up, static=static, fit=fit, max_pieces=max_pieces,
        allow_sdf=allow_sdf, revolute=revolute, prismatic=prismatic, variants=variants, force=force,
    )  # fmt: skip
    return write_prop(input, output, options)


def create_prop_options(
    *,
    material: str | None = None,
    up: str | None = None,
    static: bool = False,
    fit: str | float | None = None,
    revolute: str | Iterable[str] = (),
    prismatic: str | Iterable[str] = (),
    variants: Mapping[str, str] | None = None,
    **plain_options: Any,
) -> PropOptions:
    """Parse and validate the keyword arguments of `prepare`. Raises `InputError`."""
    texts: dict[JointType, str | Iterable[str]] = {"revolute": revolute, "prismatic": prismatic}
    joints = (
        JointRequest.from_text(joint_type, text)
        for joint_type, items in texts.items()
        for text in ([items] if isinstance(items, str) else items or ())
    )
    return PropOptions(
        get_material(material),
        material,
        up=up and str(up).upper(),
        is_static=static,
        tolerance=None if fit is None else parse_tolerance(fit),
        joints=tuple(joints),
        variants=tuple((variants or {}).items()),
        **plain_options,
    )


def write_prop(
    model: AnyPath, output: AnyPath, options: PropOptions, base_colliders: BodyColliders | None = None
) -> PreparedProp:
    """Implement `prepare`. `base_colliders` replace the fit of a model without joints."""
    if not isinstance(model, str | os.PathLike) or not isinstance(output, str | os.PathLike):
        raise InputError("prepare takes the path of a model and the path of its output")
    assumptions: list[str] = []
    context, meters_per_unit = open_draft(model, output, options, assumptions)
    with context as draft:
        try:
            builder = _PropBuilder(draft, options, assumptions, base_colliders)
            bodies, joints, grasp_lines = builder.author_physics()
        except InputError as error:
            raise type(error)(f"{os.fspath(model)}: {error}") from error
    size = np.ptp(np.concatenate([body.mesh.vertices for body in builder.bodies]), axis=0)
    warnings = filter(None, [diagnose_implausible_size(size, meters_per_unit), *draft.warnings])
    source = open_source(output, {})
    findings = check_asset(Pipeline(populate_store(source), source), profile="prop")
    return PreparedProp(
        os.fspath(model),
        os.fspath(output),
        tuple(size.tolist()),
        options.is_static,
        bodies,
        joints,
        grasp_lines,
        tuple(assumptions),
        tuple(dict.fromkeys(warnings)),
        findings,
    )


class _PropBuilder:
    """Computes the physics of a draft and authors it, recording each assumption and warning."""

    def __init__(
        self,
        draft: PropDraft,
        options: PropOptions,
        assumptions: list[str],
        base_colliders: BodyColliders | None,
    ) -> None:
        self.draft, self.options, self.assumptions = draft, options, assumptions
        self.bodies = split_bodies(draft, options.joints)
        self.joints = [self._infer_joint(body, body.request) for body in self.bodies if body.request]
        self.colliders = [base_colliders] if base_colliders else self._fit_bodies()
        self.moments = [
            self._compute_moments(*pair) for pair in zip(self.bodies, self.colliders, strict=True)
        ]

    def author_physics(self) -> tuple[tuple[PreparedBody, ...], tuple[PreparedJoint, ...], tuple[str, ...]]:
        """Author everything, and return the bodies, the joints and the paths of the grasp lines."""
        draft, options, density = self.draft, self.options, self._choose_density()
        paths = create_body_prims(draft, self.bodies)
        material = prop_physics.define_physics_material(draft, options.material._replace(density=density))
        bodies, joints = [], []
        for path, body, colliders, moments in zip(
            paths, self.bodies, self.colliders, self.moments, strict=True
        ):
            mass, is_static = density * moments.volume, options.is_static and body.request is None
            validate_mass(mass)
            prop_physics.apply_rigid_body(draft, path, mass, moments, is_static=is_static)
            prop_physics.define_colliders(draft, path, body.mesh, colliders.shapes, material)
            shapes = tuple(recipe.shape for _, recipe, _ in colliders.shapes)
            bodies.append(
                PreparedBody(path, mass, shapes, colliders.piece_count, colliders.error, colliders.tolerance)
            )
        for path, body, joint in zip(paths[1:], self.bodies[1:], self.joints, strict=True):
            joint_path = prop_physics.define_joint(draft, paths[body.parent], path, joint)
            axis, pivot = tuple(joint.axis.tolist()), tuple(joint.pivot.tolist())
            joints.append(
                PreparedJoint(joint_path, joint.type, paths[body.parent], path, axis, pivot, joint.limits)
            )
        if options.is_static:
            return tuple(bodies), tuple(joints), ()
        if joints:
            prop_physics.apply_articulation_root(draft, paths[0])
        self.assumptions.append("It is dynamic (--static).")
        return tuple(bodies), tuple(joints), self._author_pose_and_grasp_lines(paths[0])

    def _infer_joint(self, body: BodyParts, request: JointRequest) -> JointGeometry:
        path, parent = body.part_paths[0], self.bodies[body.parent]
        origin, parent_origin = (
            self.draft.compute_world_matrix(prim)[3, :3] for prim in (path, path.rpartition("/")[0])
        )
        joint, free_fraction = infer_joint(
            request, body.mesh, parent.mesh, origin, not np.allclose(origin, parent_origin)
        )
        given_values: dict[str, object] = {
            "direction": request.axis_sign or not joint.limits,
            "limits": request.limits,
        }
        given_values |= {"pivot": request.pivot} if request.type == "revolute" else {}
        if names := [name for name, value in given_values.items() if not value]:
            self.assumptions.append(
                f"The joint of {body.name} has an inferred {', '.join(names)} (--{request.type})."
            )
        if free_fraction < 1:
            self.draft.warnings.append(
                f"{body.name} passes through {parent.name} after {free_fraction:.0%} of its range. "
                "Check the joint's axis, pivot and limits."
            )
        return joint

    def _fit_bodies(self) -> list[BodyColliders]:
        fits = map_with_progress(
            lambda body: fit_body(body, self.options), self.bodies, "Fitting", len(self.bodies)
        )
        if self.options.tolerance is None:
            self.assumptions.append("The colliders' tolerance follows from its size (--fit).")
        for body, fit in zip(self.bodies, fits, strict=True):
            if fit.error > fit.tolerance:
                self.draft.warnings.append(
                    f"The colliders of {body.name} are off by {format_millimeters(fit.error)}, more than the "
                    f"tolerance of {format_millimeters(fit.tolerance)}. See --max-pieces and --fit."
                )
        return fits

    def _compute_moments(self, body: BodyParts, colliders: BodyColliders) -> Moments:
        moments, is_enclosed = compute_body_moments(body, colliders)
        if not is_enclosed:
            self.draft.warnings.append(
                f"{body.name} encloses no volume, so its mass is distributed as its colliders."
            )
        return moments

    def _choose_density(self) -> float:
        """Return the density, in kg/m³, that all bodies share."""
        options, material = self.options, self.options.material
        if options.material_name is None:
            self.assumptions.append(
                f"Its friction is {material.static_friction:g}, and it does not bounce (--material)."
            )
        if options.mass is not None:
            return options.mass / sum(moments.volume for moments in self.moments)
        substance = options.material_name or "and as dense as water"
        self.assumptions.append(f"It is solid {substance}, {material.density:,g} kg/m³ (--mass).")
        return material.density

    def _author_pose_and_grasp_lines(self, base_path: str) -> tuple[str, ...]:
        meshes = [colliders.create_mesh() for colliders in self.colliders]
        points = np.concatenate([mesh.vertices for mesh in meshes])
        center: Floats = combine_moments(*map(np.array, zip(*self.moments, strict=True))).center
        rest_matrix = find_rest_matrix(points, center)
        is_laid_down = rest_matrix is not None and self.options.up is None
        matrix = rest_matrix if rest_matrix is not None and is_laid_down else np.eye(4)
        if rest_matrix is not None:
            outcome = (
                "so its root prim lays it on a stable face (--up)" if is_laid_down else "and will fall over"
            )
            self.draft.warnings.append(f"It cannot stand as modelled, {outcome}.")
        lines = find_grasp_lines(
            transform_mesh(meshes[0], matrix),
            center @ matrix[:3, :3] + matrix[3, :3],
            float(points[:, 2].min()),
        )
        if not lines:
            self.draft.warnings.append(
                "No horizontal line meets it from both sides, so it has no grasp line."
            )
        self.draft.append_transform(self.draft.root, matrix, "restPose")
        return tuple(
            prop_physics.define_grasp_line(self.draft, base_path, f"grasp_identifier_{number:02}", line)
            for number, line in enumerate(lines, 1)
        )
