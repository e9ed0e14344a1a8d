"""Meshes of parts that fit closely: a peg and a sleeve, threads, gears and cups. Z is their axis."""

import numpy as np

from simwright.meshes.mesh_types import Mesh

PRESSURE_ANGLE_RADIANS = np.radians(20)
CUP_WALL_METERS = 0.0015
CUP_TAPER = 0.15  # the growth of the radius with the height


def create_ring(radii, angles, heights):
    return np.column_stack(np.broadcast_arrays(radii * np.cos(angles), radii * np.sin(angles), heights))


def join_rings(rings):
    """Return the closed surface through `rings`, whose outer wall ascends. A ring of radius 0 is a cap."""
    grid = np.arange(len(rings) * len(rings[0])).reshape(len(rings), -1)
    following, above = np.roll(grid, -1, 1), np.roll(grid, -1, 0)
    quads = np.stack([grid, following, np.roll(above, -1, 1), above], axis=-1).reshape(-1, 4)
    return Mesh(np.concatenate(rings) + 0.0, quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))


def revolve_outline(outline, segment_count=48):
    angles = np.arange(segment_count) * 2 * np.pi / segment_count
    return join_rings([create_ring(radius, angles, height) for radius, height in outline])


def make_peg_mesh(radius, height):
    return revolve_outline([(0, 0), (radius, 0), (radius, height), (0, height)])


def make_sleeve_mesh(bore_radius, radius, height):
    return revolve_outline([(radius, 0), (radius, height), (bore_radius, height), (bore_radius, 0)])


def create_thread_rings(radius, pitch, turn_count, segment_count=32):
    """Return rings on a right-handed thread whose flanks are at 60 degrees to each other."""
    angles = np.arange(segment_count) * 2 * np.pi / segment_count
    heights = np.linspace(0, turn_count * pitch, 16 * turn_count + 1)[:, None]
    crest_distances = np.abs((heights / pitch - angles / (2 * np.pi)) % 1 - 0.5)
    radii = radius - np.sqrt(3) * pitch * np.clip(crest_distances - 1 / 16, 0, 5 / 16)
    return [
        create_ring(ring_radii, angles, height) for ring_radii, height in zip(radii, heights, strict=True)
    ]


def make_bolt_mesh(radius, pitch, turn_count):
    rings = create_thread_rings(radius, pitch, turn_count)
    return join_rings([rings[0] * (0, 0, 1), *rings, rings[-1] * (0, 0, 1)])


def make_nut_mesh(radius, pitch, turn_count):
    rings = create_thread_rings(radius, pitch, turn_count)
    angles = np.arctan2(rings[0][:, 1], rings[0][:, 0])
    return join_rings([create_ring(1.6 * radius, angles, z) for z in (0, turn_count * pitch)] + rings[::-1])


def make_gear_mesh(tooth_count, module, phase=0.0):
    """Return an involute gear with a backlash of a tenth of `module`, and a tooth at the angle `phase`."""
    pitch_radius = module * tooth_count / 2
    radii = pitch_radius + module * np.linspace(-1.25, 1, 8)
    pressure_angles = np.arccos((pitch_radius * np.cos(PRESSURE_ANGLE_RADIANS) / radii).clip(max=1))
    involutes = (
        np.tan(pressure_angles) - pressure_angles - np.tan(PRESSURE_ANGLE_RADIANS) + PRESSURE_ANGLE_RADIANS
    )
    half_angles = (np.pi / 2 - 0.1) / tooth_count - involutes
    angles = np.add.outer(
        np.arange(tooth_count) * 2 * np.pi / tooth_count, np.append(-half_angles, half_angles[::-1])
    )
    outline = np.tile(np.append(radii, radii[::-1]), tooth_count)
    corners = (0, 0), (outline, 0), (outline, 5 * module), (0, 5 * module)
    return join_rings([create_ring(radius, angles.ravel() + phase, z) for radius, z in corners])


def make_tapered_cup_mesh():
    """Return a cup 10 cm tall. Such cups nest at a pitch of `CUP_WALL_METERS / CUP_TAPER`."""
    wall, rim_radius = CUP_WALL_METERS, 0.025 + 0.1 * CUP_TAPER
    inner_radius = 0.025 - wall + wall * CUP_TAPER
    return revolve_outline(
        [(0, 0), (0.025, 0), (rim_radius, 0.1), (rim_radius - wall, 0.1), (inner_radius, wall), (0, wall)]
    )
