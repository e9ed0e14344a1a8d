"""Greedy merging of parts, starting with the pair whose combined hull adds the least volume."""

import heapq
from collections.abc import Callable, Iterator

import numpy as np

from simwright.arrays import Array, Floats
from simwright.cooking.decomposition.approximate_hull import ApproximateHull, compute_approximate_hull
from simwright.cooking.decomposition.quickhull import MAX_VERTEX_COUNT, allocate_workspace, run_quickhull
from simwright.cooking.kernels.jit import kernel, to_int64
from simwright.cooking.kernels.vectors import load_vector, store_vector

_OPPOSITE_BOUND_ROWS = np.array([3, 4, 5, 0, 1, 2])
_PROXY_VERTEX_COUNT = 32  # of the simplified hulls from which merge costs are computed
_SNAPPING_ERROR_FRACTION = 2e-5  # of a hull's volume
_INITIAL_PAIR_DISTANCE_DIAGONALS = 0.005  # between AABBs; it doubles when no pair is left


# Whether to merge two hulls, given the volume that this adds and the vertices of each.
type MergePredicate = Callable[[float, Floats, Floats], bool]


def merge_hulls(
    hulls: list[ApproximateHull],
    max_hulls: int,
    accept_merge: MergePredicate,
    relaxed_predicates: Iterator[MergePredicate],
) -> list[list[int]]:
    """Return groups of indices into `hulls`.

    Every pair that passes `accept_merge` is merged. Then `relaxed_predicates` are applied in order until at
    most `max_hulls` groups remain, or none is left.
    """
    queue = _MergeQueue(hulls)
    queue.merge_pairs(accept_merge, 1)
    while len(queue.groups) > max_hulls and (predicate := next(relaxed_predicates, None)):
        queue.requeue_pairs()
        queue.merge_pairs(predicate, max_hulls)
    return list(queue.groups.values())


class _MergeQueue:
    """Groups of hulls, and a priority queue of the merge costs of nearby pairs.

    If two groups are rejected, so are all groups that contain them, until `requeue_pairs`.
    """

    def __init__(self, hulls: list[ApproximateHull]) -> None:
        capacity = 2 * len(hulls)
        self.groups: dict[int, list[int]] = {}
        self._heap: list[tuple[float, int, int]] = []
        self._vertices: list[Floats] = []
        self._rejected: list[set[int]] = []  # for each group, the groups that it cannot merge with
        self._proxies = np.empty((capacity, _PROXY_VERTEX_COUNT, 3))
        self._proxy_counts, self._proxy_volumes = np.empty(capacity, np.int64), np.empty(capacity)
        self._aabbs = np.empty((6, capacity))  # aabb_min and -aabb_max
        self._pair_distance = _INITIAL_PAIR_DISTANCE_DIAGONALS
        self._workspace = np.empty((2 * _PROXY_VERTEX_COUNT, 3)), *allocate_workspace(2 * _PROXY_VERTEX_COUNT)
        for index, hull in enumerate(hulls):
            self._add_group(hull, [index], set())

    def merge_pairs(self, accept_merge: MergePredicate, min_group_count: int) -> None:
        """Merge accepted pairs, cheapest first, down to `min_group_count`."""
        while self._heap and len(self.groups) > min_group_count:
            cost, i, j = heapq.heappop(self._heap)
            if i not in self.groups or j not in self.groups:
                continue
            if accept_merge(cost, self._vertices[i], self._vertices[j]):
                self._aabbs[:, i] = self._aabbs[:, j] = np.inf
                hull = compute_approximate_hull(np.concatenate([self._vertices[i], self._vertices[j]]))
                rejected = self._rejected[i] | self._rejected[j]
                self._add_group(hull, self.groups.pop(i) + self.groups.pop(j), rejected)
            else:
                self._rejected[i].add(j)
                self._rejected[j].add(i)

    def requeue_pairs(self) -> None:
        """Queue the rejected pairs again or, if no two groups are near, more distant pairs."""
        for index in self.groups:
            self._rejected[index].clear()
        while not self._heap:
            for index in self.groups:
                self._push_pairs(index)
            self._pair_distance *= 1 if self._heap else 2

    def _add_group(self, hull: ApproximateHull, group: list[int], rejected: set[int]) -> None:
        index = len(self._vertices)
        self.groups[index] = group
        self._vertices.append(hull.vertices)
        self._rejected.append(rejected & self.groups.keys())
        for other_index in self._rejected[index]:
            self._rejected[other_index].add(index)
        is_detailed = len(hull.vertices) > _PROXY_VERTEX_COUNT
        proxy = compute_approximate_hull(hull.vertices, _PROXY_VERTEX_COUNT) if is_detailed else hull
        if proxy.max_omitted_distance:
            proxy = compute_approximate_hull(proxy.vertices)  # for its exact volume
        self._proxies[index, : len(proxy.vertices)] = proxy.vertices
        self._proxy_counts[index], self._proxy_volumes[index] = len(proxy.vertices), proxy.volume
        self._aabbs[:, index] = np.concatenate([hull.vertices, -hull.vertices], axis=1).min(axis=0)
        self._push_pairs(index)

    def _push_pairs(self, index: int) -> None:
        gaps = self._aabbs[:, :index] + self._aabbs[_OPPOSITE_BOUND_ROWS, index, None]
        near_indices = (gaps.max(axis=0) <= self._pair_distance).nonzero()[0].tolist()
        others = np.array([other for other in near_indices if other not in self._rejected[index]], np.int64)
        volumes = np.empty(len(others))
        _compute_joint_volumes(self._proxies, self._proxy_counts, index, others, *self._workspace, volumes)
        costs = (
            (1 - _SNAPPING_ERROR_FRACTION) * volumes
            - self._proxy_volumes[others]
            - self._proxy_volumes[index]
        )
        for cost, other_index in zip(costs.tolist(), others.tolist(), strict=True):
            heapq.heappush(self._heap, (cost, index, other_index))


@kernel
def _compute_joint_volumes(
    proxies: Array,
    counts: Array,
    index: int,
    others: Array,
    points: Array,
    next_points: Array,
    faces: Array,
    planes: Array,
    volumes: Array,
) -> None:
    """Write the volume of the joint hull of the proxy `index` and each of the proxies `others`."""
    for pair in range(len(others)):
        point_count = to_int64(0)
        for proxy in (index, others[pair]):
            for i in range(counts[proxy]):
                store_vector(points, point_count, load_vector(proxies[proxy], i))
                point_count += 1
        volumes[pair] = run_quickhull(
            points, point_count, to_int64(MAX_VERTEX_COUNT), next_points, faces, planes
        )[1]
