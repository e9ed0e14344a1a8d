"""Stages of any size for the load benchmark, in the layouts that real scenes have."""

import random

from pxr import Gf, Sdf

Types = Sdf.ValueTypeNames
BODY_APIS = ("PhysicsRigidBodyAPI", "PhysicsMassAPI")
COLLIDER_APIS = ("PhysicsCollisionAPI",)
BLOCK_BODY_COUNT = 10_000  # bodies; a larger stage repeats its first block, which is much quicker to write


def define_prim(parent, name, kind, apis=(), values=(), targets=()):
    prim = Sdf.PrimSpec(parent, name, Sdf.SpecifierDef, kind)
    if apis:
        prim.SetInfo("apiSchemas", Sdf.TokenListOp.Create(prependedItems=list(apis)))
    operations = [name for name, _, _ in values if name.startswith("xformOp:")]
    order = [("xformOpOrder", Types.TokenArray, operations)] if operations else []
    for attribute, kind, value in [*values, *order]:
        Sdf.AttributeSpec(prim, attribute, kind).default = value
    for relationship, target in targets:
        Sdf.RelationshipSpec(prim, relationship, custom=False).targetPathList.explicitItems = [target.path]
    return prim


def sample_transform_ops(rng, is_rotated=False):
    values = [("xformOp:translate", Types.Double3, tuple(rng.uniform(-50, 50) for _ in range(3)))]
    orientation = Gf.Quatf(*(rng.gauss(0, 1) for _ in range(4))).GetNormalized()
    return [*values, ("xformOp:orient", Types.Quatf, orientation)] if is_rotated else values


def define_body(parent, index, rng, is_rotated=False):
    mass = ("physics:mass", Types.Float, rng.uniform(0.5, 20))
    return define_prim(
        parent, f"Body{index}", "Xform", BODY_APIS, [mass, *sample_transform_ops(rng, is_rotated)]
    )


def define_collider(parent, rng, index=0):
    kind, size = [("Cube", "size"), ("Sphere", "radius"), ("Capsule", "radius")][index]
    values = [(size, Types.Double, rng.uniform(0.1, 0.4)), *(sample_transform_ops(rng) if index else [])]
    return define_prim(parent, f"Shape{index}", kind, COLLIDER_APIS, values)


def define_revolute_joint(parent, index, first, second):
    values = [
        ("physics:axis", Types.Token, "Z"),
        ("physics:localPos0", Types.Point3f, (0, 0, 0.5)),
        ("physics:lowerLimit", Types.Float, -90.0),
        ("physics:upperLimit", Types.Float, 90.0),
    ]
    body_targets = [("physics:body0", first), ("physics:body1", second)]
    define_prim(parent, f"Joint{index}", "PhysicsRevoluteJoint", (), values, body_targets)


def iter_shelf_parents(world, count, rng):
    """Yield a parent for each body: a shelf of 10, in a rack of 10 shelves, in an aisle of 10 racks."""
    groups = [world] * 4
    for index in range(count):
        for level, size in enumerate((1000, 100, 10), 1):
            if index % size == 0:
                groups[level] = define_prim(
                    groups[level - 1], f"Group{index}", "Xform", (), sample_transform_ops(rng)
                )
        yield index, groups[-1]


def define_flat(world, count, rng):
    for index in range(count):
        define_collider(define_body(world, index, rng), rng)


def define_nested(world, count, rng):
    for index, shelf in iter_shelf_parents(world, count, rng):
        define_collider(define_body(shelf, index, rng), rng)


def define_instanced(world, count, rng):
    source = Sdf.PrimSpec(world.layer, "Source", Sdf.SpecifierClass, "Xform")
    mesh = [
        ("points", Types.Point3fArray, [(0, 0, 0), (0.2, 0, 0), (0, 0.2, 0), (0, 0, 0.2)]),
        ("faceVertexCounts", Types.IntArray, [3] * 4),
        ("faceVertexIndices", Types.IntArray, [0, 2, 1, 0, 1, 3, 1, 2, 3, 2, 0, 3]),
        ("physics:approximation", Types.Token, "convexHull"),
    ]
    define_prim(source, "Shape", "Mesh", (*COLLIDER_APIS, "PhysicsMeshCollisionAPI"), mesh)
    for index in range(count):
        copy = define_body(world, index, rng)
        copy.referenceList.Prepend(Sdf.Reference(primPath=source.path))
        copy.instanceable = True


def define_jointed(world, count, rng):
    """Define articulations of ten links."""
    previous = None
    for index in range(count):
        if index % 10 == 0:
            chain = define_prim(world, f"Chain{index}", "Xform", ["PhysicsArticulationRootAPI"])
        link = define_body(chain, index, rng)
        define_collider(link, rng)
        if index % 10:
            define_revolute_joint(chain, index, previous, link)
        previous = link


def define_warehouse(world, count, rng):
    """Define nested groups, one to three colliders a body, and a joint on every tenth."""
    previous = None
    for index, shelf in iter_shelf_parents(world, count, rng):
        item = define_body(shelf, index, rng, is_rotated=True)
        for part in range(rng.randint(1, 3)):
            define_collider(item, rng, part)
        if index % 10 == 9:
            define_revolute_joint(shelf, index, previous, item)
        previous = item


LAYOUTS = {
    layout.__name__.removeprefix("define_"): layout
    for layout in (define_flat, define_nested, define_instanced, define_jointed, define_warehouse)
}


def write_stage(layout, count, path):
    layer = Sdf.Layer.CreateAnonymous()
    with Sdf.ChangeBlock():
        layer.pseudoRoot.SetInfo("metersPerUnit", 1.0)
        layer.pseudoRoot.SetInfo("upAxis", "Z")
        layer.defaultPrim = "World"
        world = define_prim(layer.pseudoRoot, "World", "Xform")
        define_prim(world, "Scene", "PhysicsScene")
        block = define_prim(world, "Block0", "Xform")
        LAYOUTS[layout](block, min(count, BLOCK_BODY_COUNT), random.Random(0))
        for index in range(1, count // BLOCK_BODY_COUNT):
            Sdf.CopySpec(layer, block.path, layer, f"/World/Block{index}")
    layer.Export(str(path))
    return str(path)


def write_copies(asset, count, path):
    layer = Sdf.Layer.CreateAnonymous()
    for index in range(count):
        define_prim(layer.pseudoRoot, f"Copy{index}", "Xform").referenceList.Prepend(
            Sdf.Reference(str(asset.resolve()))
        )
    layer.Export(str(path))
    return str(path)
