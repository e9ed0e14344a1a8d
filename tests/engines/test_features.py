import pickle
from dataclasses import replace

import numpy as np
import pytest

from simulation_prims import (
    create_simulation,
    make_belt,
    make_box_body,
    make_fixed_base,
    make_floor,
    make_revolute_joint,
)
from simwright.arrays import to_object_array
from simwright.engines import features
from simwright.engines.features import FEATURE_TABLE, Feature, UnsupportedFeatureError
from simwright.engines.registry import load_engine
from simwright.model import tables
from simwright.model.model import Model
from simwright.model.tables import Axes, Bodies, Colliders, Couplings, Joints, Materials, SurfaceVelocities
from stage_helpers import load_prims

PATHS = to_object_array(["/Prim"])
MATERIALS = Materials(path=PATHS)
COLLIDERS = Colliders(path=PATHS)
JOINTS = Joints(path=PATHS, articulation=np.array([0]))
AXES = Axes(path=PATHS, joint=np.array([0]))
BASE_TABLES = {"materials": MATERIALS, "colliders": COLLIDERS, "joints": JOINTS, "axes": AXES}


def set_columns(table, **values):
    """Return a table of one row with `values`."""
    return replace(
        table, **{name: np.array([value], getattr(table, name).dtype) for name, value in values.items()}
    )


TABLES_BY_FEATURE = {
    Feature.SURFACE_VELOCITY: {"surface_velocities": SurfaceVelocities(path=PATHS)},
    Feature.NONUNIFORM_SURFACE_VELOCITY: {
        "surface_velocities": set_columns(SurfaceVelocities(path=PATHS), angular=(0, 0, 1))
    },
    Feature.TRIANGLE_MESH: {"colliders": set_columns(COLLIDERS, shape="triangle_mesh")},
    Feature.SDF_CONTACT: {"colliders": set_columns(COLLIDERS, shape="sdf")},
    Feature.EXACT_CYLINDER: {"colliders": set_columns(COLLIDERS, shape="cone")},
    Feature.TRIGGER: {"colliders": set_columns(COLLIDERS, trigger=True)},
    Feature.RESTITUTION: {"materials": set_columns(MATERIALS, restitution=0.5)},
    Feature.STATIC_FRICTION: {"materials": set_columns(MATERIALS, static_friction=0.9)},
    Feature.COMBINE_MODE: {"materials": set_columns(MATERIALS, friction_combine="min")},
    Feature.COMPLIANT_CONTACT: {"materials": set_columns(MATERIALS, stiffness=10)},
    Feature.PER_FACE_MATERIAL: {"colliders": replace(COLLIDERS, face_slots=to_object_array([np.arange(2)]))},
    Feature.CCD: {"bodies": set_columns(Bodies(path=PATHS), ccd=True)},
    Feature.LOCKED_AXIS: {"bodies": set_columns(Bodies(path=PATHS), locked=(1, 0, 0, 0, 0, 0))},
    Feature.STANDALONE_JOINT: {"joints": Joints(path=PATHS)},
    Feature.BREAKABLE_JOINT: {"joints": set_columns(Joints(path=PATHS), break_force=5)},
    Feature.MULTI_AXIS_ARTICULATION_JOINT: {"axes": AXES.take_rows(np.array([0, 0]))},
    Feature.JOINT_FRICTION: {"axes": set_columns(AXES, dynamic_friction=1)},
    Feature.SOFT_JOINT_LIMIT: {"axes": set_columns(AXES, limit_stiffness=1, upper=1)},
    Feature.ROTATION_LOCK_BETWEEN_DYNAMIC_BODIES: {
        "bodies": Bodies(path=PATHS),
        "joints": set_columns(Joints(path=PATHS), body0=0, body1=0),
    },
    Feature.MULTI_AXIS_STANDALONE_JOINT: {
        "joints": Joints(path=PATHS),
        "axes": AXES.take_rows(np.array([0, 0])),
    },
    Feature.JOINTED_PAIR_COLLISION: {
        "joints": set_columns(Joints(path=PATHS), body0=0, body1=1, collision=True)
    },
    Feature.VISCOUS_JOINT_FRICTION: {"axes": set_columns(AXES, viscous_friction=1)},
    Feature.DRIVE_ENVELOPE: {"axes": set_columns(AXES, actuator_velocity=1)},
    Feature.DYNAMIC_SURFACE_VELOCITY: {
        "bodies": Bodies(path=PATHS),
        "surface_velocities": set_columns(SurfaceVelocities(path=PATHS), body=0),
    },
    Feature.UNSOLVED_CONTACT: {"bodies": set_columns(Bodies(path=PATHS), solve_contact=False)},
    Feature.NON_GYROSCOPIC_BODY: {"bodies": set_columns(Bodies(path=PATHS), gyroscopic=False)},
    Feature.KINEMATIC_CONTACT_REPORT: {
        "scene": tables.Scene(report_kinematic_static=True),
        "contact_reports": tables.ContactReports(path=PATHS),
    },
    Feature.CONE_LIMIT: {
        "joints": set_columns(Joints(path=PATHS), type="spherical"),
        "axes": set_columns(AXES, upper=1),
    },
    Feature.MANY_BODIES: {"bodies": Bodies(path=np.repeat(PATHS, features._MAX_BODY_COUNT + 1))},
    Feature.MIN_DISTANCE_LIMIT: {"axes": set_columns(AXES, axis=tables.DISTANCE, lower=1)},
    Feature.SOFT_JOINT_COUPLING: {"couplings": set_columns(Couplings(path=PATHS), natural_frequency=20)},
    Feature.JOINT_SPRING: {"axes": set_columns(AXES, spring_stiffness=1)},
    Feature.TENDON: {"tendons": tables.Tendons(path=PATHS)},
    Feature.WIDE_SCENE: {
        "bodies": Bodies(path=to_object_array(["/A", "/B", "/Prim"]), position=np.diag([1.0, 60, 400]))
    },
    Feature.HULL_IMPACT: {
        "bodies": Bodies(path=PATHS),
        "colliders": set_columns(COLLIDERS, body=0, shape="convex_hull"),
    },
    Feature.THROWN_BODY_SLIDING: {
        "bodies": set_columns(Bodies(path=PATHS), velocity=(1, 0, 1)),
        "colliders": set_columns(COLLIDERS, body=0, shape="box"),
    },
    Feature.JOINT_COUPLING: {"couplings": Couplings(path=PATHS)},
}


# The tests of collision filters in tests/simulation build the groups.
@pytest.mark.parametrize(
    "feature", [feature for feature in Feature if feature != Feature.MANY_COLLISION_GROUPS]
)
def test_a_feature_is_found_only_in_a_model_that_uses_it(feature):
    find_prims = FEATURE_TABLE[feature].find_prims
    assert not len(find_prims(Model())) and not len(find_prims(Model(**BASE_TABLES)))
    assert find_prims(Model(**BASE_TABLES | TABLES_BY_FEATURE[feature])).tolist() == ["/Prim"]


def test_a_plain_articulation_uses_no_feature():
    prims = make_floor(), make_fixed_base(), make_box_body("Arm", (0, 0, 1))
    model = load_prims(*prims, make_revolute_joint("J", "Base", "Arm")).model
    assert [feature for feature, spec in FEATURE_TABLE.items() if len(spec.find_prims(model))] == []


def test_an_unsupported_feature_is_refused_with_its_prim(monkeypatch):
    adapter = load_engine("rapier")
    monkeypatch.setattr(adapter, "features", adapter.features - {Feature.SURFACE_VELOCITY})
    message = "/Belt: the rapier engine cannot simulate a surface velocity"
    with pytest.raises(UnsupportedFeatureError, match=message) as caught:
        create_simulation(make_belt("Belt", (1, 0, 0)), engine="rapier")
    assert pickle.loads(pickle.dumps(caught.value)).path == "/Belt"
