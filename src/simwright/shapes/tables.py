"""The results of cooking a model and of computing its mass properties."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from simwright.arrays import Floats, Ints, Objects
from simwright.cooking.moments import Moments
from simwright.diagnostics.cooking_notes import CookingNote
from simwright.diagnostics.notes import NoteCollection
from simwright.meshes.mesh_types import Box, Hull, Mesh, Spheres
from simwright.shapes.fields import cook_field_surface, cook_sdf_hulls, load_or_cook_field

if TYPE_CHECKING:
    from simwright.cooking.sdf_field import DistanceField


@dataclass(frozen=True, eq=False)
class Shape:
    """One cooked recipe, unscaled. Its geometry is whichever of the first four fields are set.

    An SDF has three forms, of which a caller requests the one that it needs: the triangles in `mesh`,
    `cook_hulls()` and `cook_field()`. The last two are cooked on first use and then reused.
    """

    hulls: tuple[Hull, ...] = ()  # a convex hull or a decomposition; for an SDF, only in `with_hulls`
    mesh: Mesh | None = None  # a triangle, simplified or SDF mesh
    spheres: Spheres | None = None  # a bounding sphere or a sphere fill
    box: Box | None = None  # a bounding box
    faces: Ints | None = None  # for a triangle mesh, the source polygon of each triangle
    moments: Moments = field(kw_only=True)  # for the mass properties: the shape's or the source mesh's
    volume_ratio: float = 1.0  # the volume of the pieces over `moments.volume`
    cavity: str = ""  # the kind of mesh cavity that it fills: "container", "hole", "channel" or ""
    cavity_fraction: float = 0.0  # that cavity's fraction of the shape's volume
    field_parameters: dict[str, Any] | None = None  # for an SDF, the keyword arguments of `cooking.sdf`
    is_placeholder: bool = False  # cooking was skipped for speed, so this is the source mesh
    notes: tuple[CookingNote, ...] = ()
    seconds: float = 0.0  # the cooking time
    cached: bool = False  # read from the disk cache

    @property
    def pieces(self) -> int:
        """The number of hulls, spheres, boxes or meshes."""
        return len(self.spheres.radii) if self.spheres else len(self.hulls) or 1

    def cook_hulls(self) -> tuple[Hull, ...]:
        """Return the shape's convex hulls. An SDF's mesh is decomposed on the first call."""
        return self.with_hulls.hulls

    def cook_field(self) -> DistanceField | None:
        """Return an SDF's field at full resolution, cooked on the first call, or None for another shape."""
        return self._field

    @cached_property
    def with_hulls(self) -> Shape:
        """For an SDF, a copy whose `hulls` are the decomposition of `mesh`. Otherwise the shape itself."""
        if self.hulls or not (self.mesh and self.field_parameters):
            return self
        hulls, seconds, cached = cook_sdf_hulls(self.mesh, self.field_parameters["resolution"])
        return replace(self, hulls=hulls, seconds=self.seconds + seconds, cached=cached)

    @cached_property
    def _field(self) -> DistanceField | None:
        if not (self.mesh and self.field_parameters):
            return None
        return load_or_cook_field(self.mesh, self.field_parameters)

    @cached_property
    def field_surface(self) -> Mesh | None:
        """The zero isosurface of an SDF that is not empty. It is cooked on first use."""
        if not (self.mesh and self.field_parameters):
            return None
        return cook_field_surface(self.mesh, self.field_parameters)


@dataclass(frozen=True, eq=False)
class Shapes:
    """The cooked shapes of a model: one for each of `model.recipes`, or None if it could not be cooked."""

    cooked: list[Shape | None]
    notes: NoteCollection = field(default_factory=NoteCollection)
    asset_name: str = ""  # the file name that errors start with


@dataclass(frozen=True, eq=False)
class Masses:
    """Mass properties in SI units, with a row for each of `model.bodies` unless said otherwise."""

    mass: Floats
    center: Floats  # (n, 3) in the body's frame
    inertia: Floats  # (n, 3) principal moments about the centre
    axes: Floats  # (n, 4) from the principal axes to the body's
    origin: Objects  # of the mass: "authored", "colliders" or "default" (B54)
    collider_mass: Floats  # for each collider: its contribution to its body's mass
    collider_volume: Floats  # for each collider
    collider_density: Floats  # for each collider: as authored or defaulted, before a body's mass overrides it
    collider_origin: Objects  # for each collider: "mass", "density", "body density", "material" or "default"
    notes: NoteCollection = field(default_factory=NoteCollection)
