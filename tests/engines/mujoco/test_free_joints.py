"""Appended free joints give the model that MuJoCo's own compiler gives."""

import mujoco
import numpy as np
import pytest
from mujoco.introspect import structs
from pytest import approx

from simwright.engines.mujoco.free_joints import add_free_joints

UNUSED_ARRAY_PREFIXES = "name", "dof_length"
PENDULUM = """<body><joint/><geom size="0.1" pos="1 0 0"/>
<body><joint type="ball"/><geom size="0.2" pos="0 1 0"/></body></body>"""


def compile_model(seed, count, other_bodies, has_joints):
    rng = np.random.default_rng(seed)
    spec = mujoco.MjSpec.from_string(f"<mujoco><worldbody>{other_bodies}</worldbody></mujoco>")
    for _ in range(count):
        body = spec.worldbody.add_body(
            pos=rng.normal(size=3),
            quat=rng.normal(size=4),
            mass=rng.uniform(0.1, 9),
            inertia=rng.uniform(1, 2, 3),
            ipos=(0, 0, 0),
            explicitinertial=True,
        )
        body.add_geom(size=(0.1, 0, 0), pos=rng.normal(size=3))
        if has_joints:
            body.add_freejoint()
    return spec.compile()


@pytest.mark.parametrize("other_bodies", ["", PENDULUM], ids=["alone", "after a pendulum"])
@pytest.mark.parametrize("count", [1, 7])
def test_every_array_equals_the_compiled_one(count, other_bodies):
    expected = compile_model(count, count, other_bodies, True)
    actual = add_free_joints(compile_model(count, count, other_bodies, False), count)
    for field in structs.STRUCTS["mjModel"].fields:
        if field.array_extent and not field.name.startswith(UNUSED_ARRAY_PREFIXES):
            assert getattr(actual, field.name) == approx(getattr(expected, field.name)), field.name
