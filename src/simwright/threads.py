"""The thread pool for work that releases the GIL, and the number of threads that it may use."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor


def get_thread_count(max_threads: int | None = None) -> int:
    """Return the usable CPU count, up to `max_threads`. Off the main thread it is 1: pools do not nest."""
    if threading.current_thread() is not threading.main_thread():
        return 1
    cpu_count = os.process_cpu_count() or 1
    return cpu_count if max_threads is None else max(1, min(cpu_count, max_threads))


def iter_parallel[T, R](
    function: Callable[[T], R], items: Iterable[T], max_threads: int | None = None
) -> Iterator[R]:
    """Yield `function(item)` for each of the independent `items`, in order, using up to `max_threads`.

    An exception, Ctrl-C or closing the iterator cancels the queued calls without waiting for the running
    ones. With one thread or one item, the calls run in the caller's thread.
    """
    items = list(items)
    thread_count = min(get_thread_count(max_threads), len(items))
    if thread_count < 2:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(thread_count)
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def map_parallel[T, R](
    function: Callable[[T], R], items: Iterable[T], max_threads: int | None = None
) -> list[R]:
    """Return the results of `iter_parallel` as a list."""
    return list(iter_parallel(function, items, max_threads))
