"""Run one task for each recipe, on several threads and with progress."""

from collections.abc import Callable, Sequence

from simwright.progress import track_progress
from simwright.threads import iter_parallel

_MAX_THREAD_COUNT = 8


def map_with_progress[T, R](
    function: Callable[[T], R], items: Sequence[T], label: str, slow_count: int
) -> list[R]:
    """Return `function(item)` for each item, in order, with one thread for each of `slow_count` slow items.

    A single slow item runs on the calling thread, where its cooker can use several threads itself.
    """
    if not items:
        return []
    results = iter_parallel(function, items, min(slow_count, _MAX_THREAD_COUNT))
    return list(track_progress(results, label, len(items)))
