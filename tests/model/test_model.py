from parser_prims import (
    assert_allclose,
    make_body,
    make_cube_collider,
    make_joint,
    make_mass_api,
    make_material,
    make_material_binding,
    make_mesh_collider,
    make_scene,
    make_typed_prim,
)
from stage_helpers import load_prims


def test_empty_stage_has_empty_tables_and_no_notes():
    model = load_prims().model
    assert (repr(model), len(model.notes)) == ("<Model: 0 bodies, 0 colliders, 0 joints>", 0)
    assert model.bodies.position.shape == model.compute_collider_poses().position.shape == (0, 3)


def test_append_model_offsets_every_index():
    def load_tagged_model(tag, gravity):
        faces = make_typed_prim("GeomSubset", "Top", make_material_binding(f"/M{tag}"), indices=[1])
        parts = make_body(
            tag,
            make_mass_api(mass=gravity),
            make_mesh_collider("Shape", make_material_binding(f"/M{tag}"), approximation="convexHull"),
            position=(gravity, 0, 0),
        )
        others = (
            make_mesh_collider(f"Wall{tag}", faces),
            make_joint("Revolute", f"J{tag}", f"/{tag}", None),
            make_cube_collider(f"X{tag}"),
        )
        return load_prims(
            make_scene(gravityMagnitude=gravity), make_material(f"M{tag}"), parts, *others
        ).model

    model = load_tagged_model("A", 1).append_model(load_tagged_model("B", 2))
    colliders = model.colliders
    assert colliders.body.tolist() == [0, -1, -1, 1, -1, -1]
    assert list(model.materials.path[colliders.material]) == ["/MA", "", "", "/MB", "", ""]
    assert list(model.materials.path[colliders.slot_materials[4]]) == ["/MB", ""]
    assert [model.recipes[i].shape for i in colliders.recipe[3:5]] == ["convex_hull", "triangle_mesh"]
    assert (model.axes.joint.tolist(), model.joints.body0.tolist(), model.joints.body1.tolist()) == (
        [0, 1],
        [0, 1],
        [-1, -1],
    )
    assert_allclose(model.authored_masses.mass[model.bodies.authored_mass], [1, 2])
    assert_allclose(model.compute_collider_poses().position[3], (2, 0, 0))
    assert_allclose(model.scene.gravity, (0, 0, -1))


def test_owning_body_is_the_nearest_body_at_or_above_a_prim_or_point_instance():
    prototype = make_body("Box", make_cube_collider())
    arrays = {"prototypes": "/A/I/Box", "protoIndices": [0], "positions": [(0, 0, 0)]}
    instancer = make_typed_prim("PointInstancer", "I", prototype, **arrays)
    model = load_prims(make_body("A", instancer), make_cube_collider("Floor")).model
    assert list(model.bodies.path) == ["/A", "/A/I[0]"]
    paths = ["/A", "/A/I", "/A/I[0]/Shape", "/A/I[7]/Visual", "/Floor", "/Ab"]
    assert model.find_owning_bodies(paths).tolist() == [0, 0, 1, 0, -1, -1]
    assert model.map_rows_to_bodies().tolist() == model.find_owning_bodies(model.store.path).tolist()
