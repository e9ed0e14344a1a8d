"""Seeded generators of stages for `physx_predictions.py`. In theory, none of them fails."""

import math

import numpy as np

from simwright.geometry import create_axis_angle_quaternion, multiply_quaternions, rotate_vectors

IDENTITY = (1.0, 0.0, 0.0, 0.0)
GROUND = 'def Plane "Ground" (apiSchemas = ["PhysicsCollisionAPI"]) {}\n'
BODY_SCHEMAS = '"PhysicsRigidBodyAPI", "PhysicsMassAPI", "PhysxRigidBodyAPI"'
ROOT_SCHEMAS = '"PhysicsArticulationRootAPI", "PhysxArticulationAPI"'
BOX_CORNERS = [(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)]
BOX_FACES = [0, 1, 3, 2, 4, 6, 7, 5, 0, 4, 5, 1, 2, 3, 7, 6, 0, 2, 6, 4, 1, 5, 7, 3]
BOX_MESH = (
    f"point3f[] points = {BOX_CORNERS}\nint[] faceVertexCounts = {[4] * 6}\n"
    f"int[] faceVertexIndices = {BOX_FACES}\n"
)
GEOMETRY_BY_SHAPE = {
    "box": ("Cube", "double size = 1\n"),
    "sphere": ("Sphere", "double radius = 0.5\n"),
    "mesh": ("Mesh", BOX_MESH),
    "hull": ("Mesh", BOX_MESH + 'uniform token physics:approximation = "convexHull"\n'),
}


def draw_log_uniform(rng, minimum, maximum, size=None):
    return np.exp(rng.uniform(math.log(minimum), math.log(maximum), size))


def format_vector(values):
    return str(tuple(float(value) for value in values))


def format_stage(prims, step_rate=60):
    return (
        '#usda 1.0\n(\ndefaultPrim = "World"\nmetersPerUnit = 1\nupAxis = "Z"\n)\ndef Xform "World" {\n'
        'def PhysicsScene "Scene" (apiSchemas = ["PhysxSceneAPI"]) {\n'
        'uniform token physxScene:solverType = "TGS"\n'
        f"uint physxScene:timeStepsPerSecond = {step_rate}\n}}\n{''.join(prims)}}}\n"
    )


def format_pose(position, orientation, scale=(1, 1, 1)):
    return (
        f"double3 xformOp:translate = {format_vector(position)}\n"
        f"quatd xformOp:orient = {format_vector(orientation)}\n"
        f"double3 xformOp:scale = {format_vector(scale)}\n"
        'uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:orient", "xformOp:scale"]\n'
    )


def format_collider(name, size, position=(0, 0, 0), orientation=IDENTITY, shape="box"):
    type_name, geometry = GEOMETRY_BY_SHAPE[shape]
    schemas = '"PhysicsCollisionAPI", "MaterialBindingAPI"' + ', "PhysicsMeshCollisionAPI"' * (
        shape == "hull"
    )
    return (
        f'def {type_name} "{name}" (apiSchemas = [{schemas}]) {{\n{geometry}'
        f"rel material:binding:physics = </World/Material>\n{format_pose(position, orientation, size)}}}\n"
    )


def format_material(static_friction=0.5, dynamic_friction=0.5):
    return (
        'def Material "Material" (apiSchemas = ["PhysicsMaterialAPI"]) {\n'
        f"float physics:staticFriction = {static_friction}\n"
        f"float physics:dynamicFriction = {dynamic_friction}\n}}\n"
    )


def format_body(name, collider, position, mass, orientation=IDENTITY, iterations=16, velocity=(0, 0, 0)):
    return (
        f'def Xform "{name}" (apiSchemas = [{BODY_SCHEMAS}]) {{\n'
        f"float physics:mass = {mass}\nvector3f physics:velocity = {format_vector(velocity)}\n"
        f"int physxRigidBody:solverPositionIterationCount = {iterations}\n"
        f"{format_pose(position, orientation)}{collider}}}\n"
    )


def format_joint(name, type_name, parent, child, position0, orientation0=IDENTITY, axis="Y", gains=None):
    """Return a joint at the origin of `child`. `gains` are the drive's stiffness and damping per degree."""
    schemas = '(apiSchemas = ["PhysicsDriveAPI:angular"])' if gains else ""
    text = f'def Physics{type_name}Joint "{name}" {schemas} {{\nrel physics:body1 = </World/{child}>\n'
    text += f"rel physics:body0 = </World/{parent}>\n" if parent else ""
    text += f"point3f physics:localPos0 = {format_vector(position0)}\n"
    text += (
        f'quatf physics:localRot0 = {format_vector(orientation0)}\nuniform token physics:axis = "{axis}"\n'
    )
    if gains:
        text += f"float drive:angular:physics:stiffness = {gains[0]}\n"
        text += f"float drive:angular:physics:damping = {gains[1]}\n"
    return text + "}\n"


def draw_solver_settings(rng, iteration_counts=(4, 8, 16, 16, 32, 64)):
    """Return a step rate in Hz and a position iteration count."""
    return int(rng.choice([50, 60, 60, 60, 120, 240])), int(rng.choice(iteration_counts))


def generate_drop(rng):
    """A part is dropped on a table, which may be tilted, or thrown at a wall."""
    step_rate, iterations = int(rng.choice([30, 60, 60, 60, 120])), int(rng.choice([4, 16, 32]))
    thickness, shape = draw_log_uniform(rng, 0.002, 0.06), rng.choice(["box", "sphere", "hull"])
    size = draw_log_uniform(rng, 0.008, 0.08) * (np.ones(3) if shape == "sphere" else rng.uniform(1, 2, 3))
    orientation = create_axis_angle_quaternion((0, 0, 1), rng.uniform(0, math.pi))
    if rng.random() < 0.3:
        orientation = multiply_quaternions(orientation, create_axis_angle_quaternion((1, 0, 0), rng.random()))
    is_thrown, distance = rng.random() < 0.3, draw_log_uniform(rng, 0.2, 3)
    tilt = math.pi / 2 if is_thrown else rng.choice([0, 0, rng.uniform(0, 0.3)])
    normal = create_axis_angle_quaternion((0, 1, 0), tilt)
    obstacle_shape = rng.choice(["box", "box", "hull", "mesh"])
    position = (distance, 0, 0) if is_thrown else (0, 0, distance)
    velocity = (-distance / rng.uniform(0.1, 0.5), 0, 1) if is_thrown else (0, 0, 0)
    collider = format_collider("Shape", size, shape=shape)
    prims = [
        format_material(),
        format_collider("Obstacle", (8, 8, thickness), (0, 0, 0), normal, obstacle_shape),
        format_body(
            "Part", collider, position, draw_log_uniform(rng, 0.01, 1), orientation, iterations, velocity
        ),
    ]
    return format_stage(prims, step_rate)


def _format_links(rng, lengths, masses, orientations, iterations, joint_type, axes, gains, parent=""):
    """Return a serial chain from (0, 0, 3). Each link extends along its own X axis."""
    prims, position, previous = [], np.array([0, 0, 3.0]), np.array(IDENTITY)
    anchor, aspect_ratio = (0, 0, 0) if parent else position, rng.uniform(0.15, 0.4)
    for index, (length, mass, orientation) in enumerate(zip(lengths, masses, orientations, strict=True)):
        size = np.array([0.7, aspect_ratio, aspect_ratio]) * length
        name, collider = f"L{index:02}", format_collider("Shape", size, (length / 2, 0, 0))
        rotation = multiply_quaternions(previous * (1, -1, -1, -1), orientation)
        prims.append(format_body(name, collider, position, mass, orientation, iterations))
        prims.append(
            format_joint(f"J{index:02}", joint_type, parent, name, anchor, rotation, axes[index], gains)
        )
        position = position + rotate_vectors(orientation, (length, 0, 0))
        parent, previous, anchor = name, orientation, (length, 0, 0)
    return prims


def _draw_arm(rng, is_planar):
    """Return the lengths, masses, orientations, joint axes and gains of an arm with stiff drives."""
    link_count = int(rng.integers(2, 8))
    lengths = draw_log_uniform(rng, 0.1, 0.35) * rng.uniform(0.6, 1.4, link_count)
    masses = draw_log_uniform(rng, 0.3, 8) * rng.uniform(0.6, 1) ** np.arange(link_count)
    masses[-1] *= rng.choice([1, 1, draw_log_uniform(rng, 1, 10)])
    pitches = np.cumsum(rng.uniform(-0.6, 0.6, link_count))
    yaws = np.cumsum(rng.uniform(-0.6, 0.6, link_count)) * (not is_planar)
    orientations = [
        multiply_quaternions(
            create_axis_angle_quaternion((0, 0, 1), yaw), create_axis_angle_quaternion((0, 1, 0), pitch)
        )
        for yaw, pitch in zip(yaws, pitches, strict=True)
    ]
    stiffness = draw_log_uniform(rng, 1e4, 1e7)
    gains = stiffness, stiffness * draw_log_uniform(rng, 1e-3, 0.1)
    return lengths, masses, orientations, rng.choice(list("Y" if is_planar else "XYYYZ"), link_count), gains


def generate_articulated_arm(rng):
    """A fixed-base articulation of 2 to 7 links holds a random pose with stiff drives."""
    step_rate, iterations = draw_solver_settings(rng, (4, 8, 16, 32, 32, 64))
    lengths, masses, orientations, axes, gains = _draw_arm(rng, is_planar=False)
    root = (
        f'def PhysicsFixedJoint "Root" (apiSchemas = [{ROOT_SCHEMAS}]) {{\n'
        "rel physics:body1 = </World/Base>\npoint3f physics:localPos0 = (0, 0, 3)\n"
        "bool physxArticulation:enabledSelfCollisions = 0\n"
        f"int physxArticulation:solverPositionIterationCount = {iterations}\n}}\n"
    )
    base = format_body("Base", format_collider("Shape", (0.02, 0.02, 0.02)), (0, 0, 3), 1)
    links = _format_links(rng, lengths, masses, orientations, 16, "Revolute", axes, gains, "Base")
    return format_stage([format_material(), base, root, *links], step_rate)


def generate_loose_chain(rng):
    """Outside any articulation: a hanging chain with an end load, or a planar arm with stiff drives."""
    step_rate, iterations = draw_solver_settings(rng)
    if rng.random() < 0.4:
        lengths, masses, orientations, axes, gains = _draw_arm(rng, is_planar=True)
        links = _format_links(rng, lengths, masses, orientations, iterations, "Revolute", axes, gains)
    else:
        link_count = int(rng.integers(2, 25))
        lengths = np.full(link_count, draw_log_uniform(rng, 0.04, 0.2))
        masses = draw_log_uniform(rng, 0.02, 1) * rng.uniform(0.7, 1.4, link_count)
        masses[-1] *= draw_log_uniform(rng, 1, 300)
        orientations = [create_axis_angle_quaternion((0, 1, 0), math.pi / 2)] * link_count
        links = _format_links(rng, lengths, masses, orientations, iterations, "Spherical", "X" * 25, None)
    return format_stage([format_material(), *links], step_rate)


def _format_stack(rng, sizes, masses):
    step_rate, iterations = draw_solver_settings(rng)
    shape, offset_fraction = rng.choice(["box", "box", "hull"]), rng.choice([0, 0.01, 0.03])
    support = GROUND if rng.random() < 0.5 else format_collider("Ground", (20, 20, 1), (0, 0, -0.5))
    prims, heights = [format_material(), support], np.cumsum(sizes[:, 2]) - sizes[:, 2] / 2
    for index, (size, mass, height) in enumerate(zip(sizes, masses, heights, strict=True)):
        position = (*(rng.uniform(-1, 1, 2) * offset_fraction * sizes[:, :2].min()), height)
        collider = format_collider("Shape", size, shape=shape)
        prims.append(format_body(f"B{index:02}", collider, position, mass, iterations=iterations))
    return format_stage(prims, step_rate)


def generate_tall_stack(rng):
    """A column of 3 to 40 boxes of similar mass."""
    count = int(draw_log_uniform(rng, 3, 41))
    size = draw_log_uniform(rng, 0.04, 0.5) * np.array([1, rng.uniform(1, 1.5), rng.uniform(0.4, 1.2)])
    masses = draw_log_uniform(rng, 0.1, 20) * rng.uniform(0.8, 1.25, count)
    return _format_stack(rng, np.tile(size, (count, 1)), masses)


def generate_heavy_on_light(rng):
    """A box rests on one to three boxes that are 3 to 3,000 times lighter."""
    count = int(rng.choice([2, 2, 3, 4]))
    size = draw_log_uniform(rng, 0.05, 0.5) * np.array([1, rng.uniform(1, 1.5), rng.uniform(0.3, 1.2)])
    sizes, masses = np.tile(size, (count, 1)), np.full(count, draw_log_uniform(rng, 0.05, 5))
    sizes[-1] *= rng.uniform(0.8, 2)
    masses[-1] *= draw_log_uniform(rng, 3, 3000)
    return _format_stack(rng, sizes, masses)


def generate_ramp(rng):
    """A box rests on a ramp whose slope is 50 to 100% of its static friction coefficient."""
    step_rate, iterations = draw_solver_settings(rng)
    static_friction = rng.uniform(0.2, 0.9)
    dynamic_friction = static_friction * min(rng.uniform(0.3, 1.1), 1)
    tilt = create_axis_angle_quaternion((0, 1, 0), math.atan(static_friction * rng.uniform(0.5, 1)))
    size = draw_log_uniform(rng, 0.05, 0.5) * np.array([1, rng.uniform(1, 1.6), rng.uniform(0.1, 0.8)])
    yaw = create_axis_angle_quaternion((0, 0, 1), rng.choice([0, math.pi / 2, rng.uniform(0, math.pi)]))
    position, collider = rotate_vectors(tilt, (0, 0, size[2] / 2)), format_collider("Shape", size)
    mass, orientation = draw_log_uniform(rng, 0.1, 20), multiply_quaternions(tilt, yaw)
    prims = [
        format_material(static_friction, dynamic_friction),
        format_collider("Ramp", (20, 4, 0.2), rotate_vectors(tilt, (0, 0, -0.1)), tilt),
        format_body("Box", collider, position, mass, orientation, iterations),
    ]
    return format_stage(prims, step_rate)
