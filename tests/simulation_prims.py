"""Prims for simulation tests, in metres with Z up, and a function that simulates them."""

from simwright.simulation.simulation import Simulation
from stage_helpers import COLLISION_API, MASS_API, RIGID_BODY_API, SI_HEADER, load_prims, make_prim

GRAVITY_METERS_PER_SECOND_SQUARED = 9.81
KINEMATIC_ENABLED = "bool physics:kinematicEnabled = true"
PHYSX_RIGID_BODY_API = "PhysxRigidBodyAPI"
NO_ANGULAR_DAMPING = "float physxRigidBody:angularDamping = 0"
GRAVITY_DISABLED = "bool physxRigidBody:disableGravity = true"


def create_simulation(*prims, header=SI_HEADER, **options):
    """Create a simulation of `prims`, by default with no ground plane."""
    asset = load_prims(*prims, header=header)
    options = {"ground": False} | options
    return Simulation(asset.model, asset.shapes, asset.masses, source=asset.source, **options)


def record_trajectory(simulation, seconds):
    """Run for `seconds`, and return the trajectory, with a frame for each step."""
    simulation.record(simulation.step_rate)
    simulation.run(seconds)
    return simulation.trajectory()


def format_vector(values):
    return str(tuple(map(float, values)))


def make_material(name, friction=0.5, static=None, restitution=0.0, *lines):
    return make_prim(
        "Material",
        name,
        ["PhysicsMaterialAPI", "PhysxMaterialAPI"],
        f"float physics:dynamicFriction = {friction}",
        f"float physics:staticFriction = {friction if static is None else static}",
        f"float physics:restitution = {restitution}",
        *lines,
    )


def format_material_binding(name):
    return f"rel material:binding:physics = </{name}>"


def make_box_collider(name, size, *lines, apis=(), **transform):
    """A box collider with no body of its own."""
    apis = [COLLISION_API, "MaterialBindingAPI", *apis]
    return make_prim("Cube", name, apis, "double size = 1", *lines, scale=size, **transform)


def make_floor(*lines, name="Floor", **transform):
    """A slab whose top is at 0."""
    slab = make_box_collider("Slab", (100, 100, 1), *lines, position=(0, 0, -0.5))
    return make_prim("Xform", name, (), slab, **transform)


def make_body(name, *lines, mass=1.0, apis=(), **transform):
    apis = [RIGID_BODY_API, MASS_API, PHYSX_RIGID_BODY_API, "MaterialBindingAPI", *apis]
    return make_prim("Xform", name, apis, f"float physics:mass = {mass}", *lines, **transform)


def make_box_body(name, position, *lines, size=(0.2, 0.2, 0.2), **options):
    return make_body(name, *lines, make_box_collider("Shape", size), position=position, **options)


def make_sphere_body(name, position, *lines, radius=0.1, **options):
    return make_body(
        name,
        *lines,
        make_prim("Sphere", "Shape", COLLISION_API, f"double radius = {radius}"),
        position=position,
        **options,
    )


def format_velocity(linear=(0, 0, 0), angular_degrees=(0, 0, 0)):
    return (
        f"vector3f physics:velocity = {format_vector(linear)}\n"
        f"vector3f physics:angularVelocity = {format_vector(angular_degrees)}"
    )


def format_translation_samples(time_code, end_position):
    """Format a translation from the origin at time code 0 to `end_position` at `time_code`."""
    end = format_vector(end_position)
    samples = f"double3 xformOp:translate.timeSamples = {{0: (0, 0, 0), {time_code}: {end}}}"
    return f'{samples}\nuniform token[] xformOpOrder = ["xformOp:translate"]'


def format_surface_velocity(linear=(0, 0, 0), angular_degrees=(0, 0, 0)):
    return (
        f"vector3f physxSurfaceVelocity:surfaceVelocity = {format_vector(linear)}\n"
        f"vector3f physxSurfaceVelocity:surfaceAngularVelocity = {format_vector(angular_degrees)}"
    )


def make_belt(name, linear, *lines, angular_degrees=(0, 0, 0), size=(40, 4, 0.1), shape=None, **transform):
    """A kinematic belt whose top is at its own 0."""
    shape = shape or make_box_collider("Shape", size, position=(0, 0, -size[2] / 2))
    return make_body(
        name,
        KINEMATIC_ENABLED,
        format_surface_velocity(linear, angular_degrees),
        *lines,
        shape,
        apis=["PhysxSurfaceVelocityAPI"],
        **transform,
    )


def make_mesh_collider(name, points, faces, *lines, apis=(), **transform):
    return make_prim(
        "Mesh",
        name,
        [COLLISION_API, "MaterialBindingAPI", *apis],
        f"point3f[] points = [{', '.join(map(format_vector, points))}]",
        f"int[] faceVertexCounts = {[len(face) for face in faces]}",
        f"int[] faceVertexIndices = {[int(index) for face in faces for index in face]}",
        *lines,
        **transform,
    )


def make_quad_strip(name, count, length, *lines, **options):
    """A flat row of quads along X from -1, 2 wide, facing up."""
    points = [(-1 + length * i / count, y, 0) for i in range(count + 1) for y in (-1, 1)]
    return make_mesh_collider(
        name, points, [(2 * i, 2 * i + 2, 2 * i + 3, 2 * i + 1) for i in range(count)], *lines, **options
    )


def make_joint(
    kind, name, body0, body1, *lines, position0=(0, 0, 0), position1=(0, 0, 0), axis=None, apis=()
):
    """A joint of the type `Physics<kind>Joint` between prims at the root; None is the world."""
    body_lines = [f"rel physics:body{side} = </{body}>" for side, body in enumerate((body0, body1)) if body]
    frames = [
        f"point3f physics:localPos{side} = {format_vector(position)}"
        for side, position in enumerate((position0, position1))
    ]
    axis_lines = [f'uniform token physics:axis = "{axis}"'] if axis else []
    kind = kind if kind.startswith("Physx") else f"Physics{kind}Joint"
    return make_prim(kind, name, apis, *body_lines, *frames, *axis_lines, *lines)


def make_revolute_joint(name, body0, body1, *lines, axis="Y", **options):
    return make_joint("Revolute", name, body0, body1, *lines, axis=axis, **options)


def make_prismatic_joint(name, body0, body1, *lines, axis="Z", **options):
    return make_joint("Prismatic", name, body0, body1, *lines, axis=axis, **options)


def format_float_attributes(prefix, **values):
    """Float attributes that share a prefix."""
    return "\n".join(f"float {prefix}:{name} = {value}" for name, value in values.items())


def make_fixed_base(articulated=True):
    """A body called Base, fixed to the world at the origin: the root of an articulation, or not."""
    root_apis = ["PhysicsArticulationRootAPI"] if articulated else []
    inertia = "float3 physics:diagonalInertia = (1, 1, 1)"
    return make_body("Base", inertia, mass=10) + make_joint("Fixed", "Root", None, "Base", apis=root_apis)
