import numpy as np

import simwright
from parser_prims import (
    assert_allclose,
    list_note_names,
    make_api,
    make_body,
    make_kinematic_body,
    make_xform,
)
from simwright import PrimBatch, Store
from stage_helpers import RIGID_BODY_API, load_prims

FORCE = "PhysxForceAPI"


def test_b45_from_usd_a_force_is_an_acceleration_at_the_centre_of_mass():
    model = load_prims(make_body("A", make_api(FORCE, force=(1, 2, 3)))).model
    table = model.forces
    assert_allclose([table.force[0], table.torque[0]], [(1, 2, 3), (0, 0, 0)])
    assert table.acceleration[0] and np.isnan(table.point).all()
    assert list_note_names(model.notes) == {}


def test_b45_a_force_below_the_body_acts_at_its_prim_and_along_its_axes():
    transform = {"position": (100, 0, 0), "rotation": (0, 0, 90)}
    values = {"force": (100, 0, 0), "torque": (1e4, 0, 0), "mode": "force"}
    local = make_xform("Local", make_api(FORCE, **values), **transform)
    world = make_xform("World", make_api(FORCE, worldFrameEnabled=True, **values), **transform)
    table = load_prims(
        make_body("A", local, world), header="metersPerUnit = 0.01\nkilogramsPerUnit = 2"
    ).model.forces
    assert_allclose(table.point, [(1, 0, 0)] * 2)
    assert_allclose([table.force, table.torque], [[(0, 2, 0), (2, 0, 0)]] * 2)


def test_b45_a_force_needs_a_dynamic_body():
    force_api = make_api(FORCE, force=(1, 0, 0))
    model = load_prims(
        make_kinematic_body("A", force_api),
        make_xform("B", force_api),
        make_body("C", make_api(FORCE, forceEnabled=False)),
    ).model
    assert len(model.forces) == 0
    assert list_note_names(model.notes) == {"force-without-dynamic-body": ["/A", "/B"]}


def test_b45_in_a_store_an_absent_flag_is_off_and_an_absent_torque_copies_the_force():
    store = Store()
    PrimBatch("/Off").define("Xform").apply(RIGID_BODY_API).apply(FORCE, force=(1, 2, 3)).write(store)
    PrimBatch("/On").define("Xform").apply(RIGID_BODY_API).apply(
        FORCE, force=(1, 2, 3), force_enabled=True
    ).write(store)
    model = simwright.load(store).model
    assert (list(model.forces.path), model.forces.acceleration[0]) == (["/On"], False)
    assert_allclose(model.forces.torque, [(1, 2, 3)])
    assert "physxForce:torque" in {note.attribute for note in model.notes if note.path == "/On"}
