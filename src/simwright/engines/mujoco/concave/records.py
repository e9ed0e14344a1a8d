"""The records that the concave narrow phase reads, in metres and in each shape's own frame."""

import numpy as np

PLANE, CAPSULE, CYLINDER, POLYTOPE, FIELD, TRIANGLE_MESH = range(6)  # a sphere is a capsule of length 0
MAX_FIELD_VALUE = 32767  # the stored value at the edge of a field's narrow band

_VECTOR = "f8", 3

SHAPE = np.dtype(
    [
        ("kind", "i8"),
        ("center", *_VECTOR),  # of a box that bounds it; a convex shape's centroid
        ("half_extents", *_VECTOR),
        # Convex shapes. `points` has rows of (x, y, z), and `planes` of (normal, offset).
        *((name, "f8") for name in ("radius", "half_length")),
        *((name, "i8") for name in ("points", "point_count", "planes", "plane_count")),
        ("face_point_count", "i8"),  # of a polytope; they follow its vertices in `points`
        # Concave shapes. `neighbors` holds indices into `vertices`.
        *((name, "i8") for name in ("vertices", "neighbors")),
        *((name, "i8") for name in ("edges", "edge_nodes", "edge_node_count")),
        *((name, "i8") for name in ("triangles", "triangle_nodes", "triangle_node_count")),
        ("is_double_sided", "?"),
        # Fields: the arrays of a `DistanceField`, with bricks of 5 x 5 x 5, and the map to its grid.
        *((name, "i8") for name in ("brick_table", "brick_values", "seeds", "seed_spacing")),
        ("brick_counts", "i8", 3),
        ("seed_counts", "i8", 3),
        ("grid_scale", *_VECTOR),
        ("grid_offset", *_VECTOR),
        ("band_cells", "f8"),
        ("cell_size", "f8"),  # the longest edge of a scaled cell; 0 for other shapes
        ("cell_aspect", "f8"),  # its shortest edge over its longest
    ],
    align=True,
)

# The shape of a geom, and its pose in its MuJoCo body.
INSTANCE = np.dtype([("shape", "i8"), ("position", *_VECTOR), ("orientation", "f8", 4)])

# A BVH node. Nodes are stored depth first, and `next` is the first node after the subtree.
NODE = np.dtype(
    [("center", *_VECTOR), ("half_extents", *_VECTOR), *((name, "i4") for name in ("start", "stop", "next"))],
    align=True,
)

MAX_LEAF_ELEMENT_COUNT = 24

VERTEX = np.dtype(
    [
        ("position", *_VECTOR),
        ("normal", *_VECTOR),
        ("min_cosine", "f8"),  # between `normal` and the direction of a contact
        ("neighbor_start", "i4"),
        ("neighbor_stop", "i4"),
        # The result of the last distance query, which the vertex's edges share.
        ("query_id", "i8"),  # negated while only `point` is set
        ("point", *_VECTOR),
        ("distance", "f8"),
        ("gradient", *_VECTOR),
    ]
)

EDGE = np.dtype(
    [
        ("vertices", "i4", 2),  # equal for an isolated vertex
        ("tangents", "f8", 6),  # perpendicular to it, into each of its two faces
        ("normal", *_VECTOR),  # the mean of those faces' normals; zero if both sides collide
    ]
)

TRIANGLE = np.dtype([("vertices", "i4", 3), ("is_convex_edge", "u1", 3)], align=True)

# A possible contact, in the target's frame. `point` is on the source, and `normal` points out of the target.
CANDIDATE = np.dtype(
    [
        ("point", *_VECTOR),
        ("normal", *_VECTOR),
        ("gap", "f8"),
        ("final_gap", "f8"),  # at the end of the step, at the current velocity
        ("moment", *_VECTOR),
        ("scores", "f8", 2),
    ]
)
MAX_CANDIDATE_COUNT = 8192

# A part of an edge, from the end of the previous part to `fraction`, where the target was sampled.
INTERVAL = np.dtype([("fraction", "f8"), ("distance", "f8"), ("gradient", *_VECTOR)])
MAX_INTERVAL_COUNT = 48

# The working memory of the narrow phase. A query tests one source against one target, in the target's frame.
QUERY = np.dtype(
    [
        *((name, "i8") for name in ("shapes", "instances", "candidates", "intervals")),  # addresses
        *((name, "i8") for name in ("id", "candidate_count")),
        ("position", *_VECTOR),  # of the source
        ("orientation", "f8", 4),
        ("translation", *_VECTOR),  # of the source's point at the origin, in one step
        ("rotation", *_VECTOR),  # of the source in one step, as a rotation vector
        ("rest_offset", "f8"),  # of the pair; gaps exclude it
        ("margin", "f8"),  # the maximum final gap of a candidate
    ]
)
