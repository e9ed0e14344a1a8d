"""Scenes with many bodies at one position."""

import numpy as np

from stage_helpers import COLLISION_API, RIGID_BODY_API, load_prims, make_prim


def create_boxes(positions, *lines, apis=()):
    """Return dynamic cubes of 0.1 m, named B0, B1 and so on."""
    return [
        make_prim(
            "Cube",
            f"B{index}",
            (RIGID_BODY_API, COLLISION_API, *apis),
            "double size = 0.1",
            *lines,
            position=position,
        )
        for index, position in enumerate(positions)
    ]


def load_heap(count, jitter_meters=0.0):
    """Return an asset whose cubes all start within `jitter_meters` of one position."""
    offsets = np.random.default_rng(0).uniform(-jitter_meters, jitter_meters, (count, 3))
    return load_prims(*create_boxes(np.add(offsets, (0, 0, 0.05))))


def load_clones(count):
    """Return an asset whose cubes start at one position, each in its own inverted collision group."""
    groups = [
        make_prim(
            "PhysicsCollisionGroup",
            f"G{index}",
            (),
            f"rel collection:colliders:includes = </B{index}>",
            f"rel physics:filteredGroups = </G{index}>",
            "bool physics:invertFilteredGroups = true",
        )
        for index in range(count)
    ]
    return load_prims(*create_boxes([(0, 0, 0.05)] * count), *groups)
