"""The narrow phase for SDF and triangle mesh colliders. Only a scene that has one imports it.

A concave collider is a proxy geom, so MuJoCo's broad phase, filters and sleep apply to it. For each pair, the
convex vertices and edges of one shape, the source, are tested against the distance function of the other, the
target. The resulting candidates are reduced to a small manifold.
"""
