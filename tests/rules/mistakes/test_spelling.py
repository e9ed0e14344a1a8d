import pytest
from pxr import Plug, Tf, Usd

from simwright.rules.mistakes.spelling import suggest_attribute_name, suggest_schema_name
from simwright.store.store import PrimSignature
from stage_helpers import COLLISION_API, MASS_API, RIGID_BODY_API, load_prims, make_prim

BODY_SIGNATURE = PrimSignature("Sphere", (RIGID_BODY_API, COLLISION_API, MASS_API, "PhysxSurfaceVelocityAPI"))
JOINT_SIGNATURE = PrimSignature("PhysicsRevoluteJoint", ("PhysicsDriveAPI:angular", "PhysxLimitAPI:X"))
MATERIAL_SIGNATURE = PrimSignature("Material", ("PhysicsMaterialAPI",))


@pytest.mark.parametrize(
    "misspelling, expected",
    [
        ("PhysicsRigidbodyAPI", RIGID_BODY_API),
        ("RigidBodyAPI", RIGID_BODY_API),
        ("UsdPhysicsRigidBodyAPI", RIGID_BODY_API),
        ("PhysicsRigidBody", RIGID_BODY_API),
        ("PhysicsColisionAPI", COLLISION_API),
        ("PhysicsColliderAPI", COLLISION_API),
        ("PhysxMassAPI", MASS_API),
        ("PhysXSurfaceVelocityAPI", "PhysxSurfaceVelocityAPI"),
        ("PhysicsSurfaceVelocityAPI", "PhysxSurfaceVelocityAPI"),
        ("PhysicsDriveAPI:Angular", "PhysicsDriveAPI:angular"),
        ("PhysicsDriveAPI", "PhysicsDriveAPI:angular"),
        ("PhysicsLimitAPI:rotx", "PhysicsLimitAPI:rotX"),
    ],
)
def test_the_intended_api_is_suggested(misspelling, expected):
    assert suggest_schema_name(misspelling, api=True) == expected


def test_the_intended_type_is_suggested():
    misspelling = ["DistancePhysicsJoint", "RevoluteJoint", "PhysicsRevoluteJont", "mesh"]
    expected = ["PhysicsDistanceJoint", "PhysicsRevoluteJoint", "PhysicsRevoluteJoint", "Mesh"]
    assert [suggest_schema_name(name, api=False) for name in misspelling] == expected


@pytest.mark.parametrize(
    "signature, misspelling, expected",
    [
        (BODY_SIGNATURE, "physics:mas", "physics:mass"),
        (BODY_SIGNATURE, "physics:Mass", "physics:mass"),
        (BODY_SIGNATURE, "phyiscs:mass", "physics:mass"),
        (BODY_SIGNATURE, "physx:mass", "physics:mass"),
        (BODY_SIGNATURE, "mass", "physics:mass"),
        (BODY_SIGNATURE, "Radius", "radius"),
        (BODY_SIGNATURE, "physics:centreOfMass", "physics:centerOfMass"),
        (BODY_SIGNATURE, "physics:center_of_mass", "physics:centerOfMass"),
        (BODY_SIGNATURE, "physics:kinematic", "physics:kinematicEnabled"),
        (BODY_SIGNATURE, "physics:aproximation", "physics:approximation"),
        (BODY_SIGNATURE, "physics:linearDamping", "physxRigidBody:linearDamping"),
        (BODY_SIGNATURE, "physxSurfaceVelocity:surfaceVelocty", "physxSurfaceVelocity:surfaceVelocity"),
        (BODY_SIGNATURE, "physxSurfaceVelocity:velocity", "physxSurfaceVelocity:surfaceVelocity"),
        (BODY_SIGNATURE, "physicsSurfaceVelocity:surfaceVelocity", "physxSurfaceVelocity:surfaceVelocity"),
        (BODY_SIGNATURE, "material:binding:physic", "material:binding:physics"),
        (JOINT_SIGNATURE, "drive:angular:stiffness", "drive:angular:physics:stiffness"),
        (JOINT_SIGNATURE, "drive:angular:physics:stifness", "drive:angular:physics:stiffness"),
        (MATERIAL_SIGNATURE, "physics:friction", "physics:staticFriction"),
    ],
)
def test_the_intended_attribute_is_suggested(signature, misspelling, expected):
    assert suggest_attribute_name(misspelling, signature) == expected


def test_no_openusd_name_is_reported_as_misspelt():
    registry, names = Usd.SchemaRegistry(), []
    for schema_type in Plug.Registry.GetAllDerivedTypes(Tf.Type.FindByName("UsdSchemaBase")):
        if name := registry.GetSchemaTypeName(schema_type):
            names.append(name)
            if not registry.IsMultipleApplyAPISchema(schema_type):
                assert not suggest_schema_name(name, api=name.endswith("API"))
            if definition := registry.FindConcretePrimDefinition(name):
                property_names = definition.GetPropertyNames()
                assert not [
                    property_name
                    for property_name in property_names
                    if suggest_attribute_name(property_name, PrimSignature(name, BODY_SIGNATURE.schemas))
                ]
    assert len(names) > 80


def test_names_of_other_tools_are_not_reported():
    apis = ["MjcCollisionAPI", "NewtonSDFCollisionAPI", "PhysxCookedDataAPI:convexHull", "PhysxLimitAPI:X"]
    assert not [name for name in apis if suggest_schema_name(name, api=True)]
    names = ["physxLimit:X:damping", "physxJoint:enableProjection", "physics:JointEquivalentInertia"]
    names += [
        "mjc:damping",
        "urdf:limit:velocity",
        "physxScene:gpuMaxSoftBodyContacts",
        "userProperties:mass",
    ]
    assert not [
        name
        for name in names
        for signature in (BODY_SIGNATURE, JOINT_SIGNATURE)
        if suggest_attribute_name(name, signature)
    ]


def test_a_custom_copy_of_an_authored_attribute_is_not_reported():
    assert not load_prims(
        make_prim("Cube", "Box", MASS_API, "float mass = 2", "float physics:mass = 2")
    ).check(select="SW402")
