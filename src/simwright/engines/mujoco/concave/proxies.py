"""The proxy geoms of one compiled scene."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simwright.arrays import Array, Bools, Floats, Ints
from simwright.engines.mujoco.concave import records
from simwright.engines.mujoco.concave.collision_table import PROXY_TYPE
from simwright.engines.mujoco.concave.narrow_phase import COLLISION_FUNCTIONS as COLLISION_FUNCTIONS
from simwright.engines.mujoco.concave.rays import MISS_DISTANCE, cast_shape_rays
from simwright.engines.mujoco.concave.shapes import ShapeFactory
from simwright.engines.mujoco.pieces import Piece
from simwright.geometry import Pose, rotate_vectors


class ConcaveColliders:
    """The shapes of a model that has concave colliders, for the geoms of a `GeomTable`.

    Args:
        pieces: The piece of each geom.
        poses: For each geom, the pose of its shape in its slot.
        proxy_mask: The geoms that collide through this package.
    """

    def __init__(self, pieces: Sequence[Piece], poses: Pose, proxy_mask: Bools) -> None:
        factory, distinct_pieces = ShapeFactory(), {id(piece): piece for piece in pieces}
        shapes = [
            factory.create_shape(piece.geometry, piece.material_slot) for piece in distinct_pieces.values()
        ]
        indices = {key: index for index, key in enumerate(distinct_pieces)}
        shape_indices = [indices[id(piece)] for piece in pieces]
        self._shapes, self._proxy_mask = shapes, proxy_mask
        self._shape_records = np.zeros(len(shapes), records.SHAPE)
        for shape, record in zip(shapes, self._shape_records, strict=True):
            shape.write_record(record)
        self._templates = np.zeros(len(shape_indices), records.INSTANCE)
        self._templates["shape"] = shape_indices
        self._templates["position"], self._templates["orientation"] = poses
        self._arrays: dict[str, Array] = {
            "shapes": self._shape_records,
            "candidates": np.zeros(records.MAX_CANDIDATE_COUNT, records.CANDIDATE),
            "intervals": np.zeros(records.MAX_INTERVAL_COUNT, records.INTERVAL),
        }
        self._query = np.zeros(1, records.QUERY)

    def bind_model(self, model: Any, geom_rows: Ints) -> int:
        """Give the proxies of an MjModel `PROXY_TYPE`, and return the address of the QUERY record.

        `geom_rows` has each MuJoCo geom's row of the `GeomTable`. This replaces the previous binding.
        """
        model.geom_type[self._proxy_mask[geom_rows]] = PROXY_TYPE
        self._arrays["instances"] = instances = self._templates[geom_rows]
        self._concave_geoms = np.flatnonzero(self._shape_records["kind"][instances["shape"]] >= records.FIELD)
        for name, array in self._arrays.items():
            self._query[name] = array.ctypes.data
        return int(self._query.ctypes.data)

    def cast_ray(self, model: Any, data: Any, origin: Floats, direction: Floats) -> tuple[float, int, Floats]:
        """Return the distance, the geom and the normal of a ray's first hit. A miss has distance -1."""
        geoms = self._concave_geoms
        geoms = geoms[(model.geom_contype[geoms] | model.geom_conaffinity[geoms]) != 0]  # of active slots
        bodies, instances = model.geom_bodyid[geoms], self._arrays["instances"][geoms]
        poses = Pose(data.xpos[bodies], data.xquat[bodies]) @ Pose(
            instances["position"], instances["orientation"]
        )
        inverses, hits = poses.compute_inverse(), np.empty((len(geoms), 4))
        cast_shape_rays(
            self._shape_records.ctypes.data + records.SHAPE.itemsize * instances["shape"],
            np.ascontiguousarray(inverses.transform_points(origin)),
            np.ascontiguousarray(rotate_vectors(inverses.orientation, direction)),
            hits,
        )
        if hits[:, 0].min(initial=MISS_DISTANCE) == MISS_DISTANCE:
            return -1.0, -1, direction
        row = hits[:, 0].argmin()
        return float(hits[row, 0]), int(geoms[row]), rotate_vectors(poses.orientation[row], hits[row, 1:])
