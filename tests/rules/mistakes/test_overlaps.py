import pytest

from rule_examples import OPEN_BOX_ATTRIBUTES
from stage_helpers import COLLISION_API, RIGID_BODY_API, load_prims, make_prim


def load_robot(approximation, *filters):
    """Load an articulation with a ball inside the cavity of a bin, two joints away from it."""
    token = f'uniform token physics:approximation = "{approximation}"'
    joints = [
        make_prim(
            "PhysicsRevoluteJoint",
            child,
            (),
            f"rel physics:body0 = </R/{parent}>",
            f"rel physics:body1 = </R/{child}>",
        )
        for parent, child in (("Bin", "Arm"), ("Arm", "Ball"))
    ]
    apis = [RIGID_BODY_API, COLLISION_API, "PhysicsFilteredPairsAPI"]
    links = [
        make_prim(
            "Mesh",
            "Bin",
            [RIGID_BODY_API, COLLISION_API, "PhysicsMeshCollisionAPI"],
            OPEN_BOX_ATTRIBUTES,
            token,
        ),
        make_prim("Xform", "Arm", RIGID_BODY_API),
        make_prim("Sphere", "Ball", apis, "double radius = 0.1", *filters, position=(0, 0, 0.35)),
    ]
    return load_prims(
        make_prim(
            "Xform", "R", "PhysicsArticulationRootAPI", *links, make_prim("Scope", "Joints", (), *joints)
        )
    )


def test_link_penetration_uses_the_cooked_shapes():
    (finding,) = load_robot("convexHull").check(select="BA.002")
    assert float(finding.message.split()[3]) == pytest.approx(0.15, abs=0.003)
    assert not load_robot("convexDecomposition").check(select="BA.002")


def test_a_filtered_pair_may_overlap():
    assert not load_robot("convexHull", "rel physics:filteredPairs = </R/Bin>").check(select="BA.002")
