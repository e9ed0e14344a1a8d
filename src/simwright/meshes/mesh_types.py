"""The geometry types that the cookers return. Lengths are in the units of the input points."""

from dataclasses import dataclass

from simwright.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Mesh:
    """A triangle mesh."""

    vertices: Floats  # (n, 3)
    triangles: Ints  # (m, 3), counter-clockwise seen from outside


@dataclass(frozen=True, eq=False)
class Hull(Mesh):
    """A closed convex mesh with a positive volume, every vertex of which is used."""


@dataclass(frozen=True, eq=False)
class Spheres:
    """One sphere or many."""

    centers: Floats  # (n, 3)
    radii: Floats  # (n,)


@dataclass(frozen=True, eq=False)
class Box:
    """An oriented box."""

    center: Floats  # (3,)
    orientation: Floats  # (4,) as w, x, y, z
    half_extents: Floats  # (3,)
