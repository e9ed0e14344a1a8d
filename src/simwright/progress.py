"""Progress and partial results of long tasks, reported to callbacks that the caller's context sets."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

type ProgressCallback = Callable[[str, int, int], None]
"""Called with a task's name, its completed step count and its total step count."""

_progress_callback: ContextVar[ProgressCallback | None] = ContextVar("progress_callback", default=None)
_status_callbacks: list[Callable[[str], None]] = []
_partial_result_receiver: ContextVar[Callable[[object], None] | None] = ContextVar("receiver", default=None)


def receive_partial_results(receiver: Callable[[object], None]) -> AbstractContextManager[object]:
    """Call `receiver` with each value passed to `publish_partial_result` inside the `with` block."""
    return _partial_result_receiver.set(receiver)


def publish_partial_result(value: object) -> None:
    """Publish one finished part of a job's result, which is reported even if the job is later stopped."""
    if receiver := _partial_result_receiver.get():
        receiver(value)


def use_progress_callback(callback: ProgressCallback) -> AbstractContextManager[object]:
    """Report the progress of all tasks inside the `with` block to `callback`."""
    return _progress_callback.set(callback)


@contextmanager
def use_status_callback(callback: Callable[[str], None]) -> Iterator[None]:
    """Pass each `report_status` inside the `with` block, from any thread, to `callback`."""
    _status_callbacks.append(callback)
    try:
        yield
    finally:
        _status_callbacks.remove(callback)


def report_status(text: str) -> None:
    """Report why the running task is delayed. An empty `text` ends the delay."""
    for callback in _status_callbacks:
        callback(text)


def track_progress[T](items: Iterable[T], task: str, total: int) -> Iterator[T]:
    """Yield `items`, reporting each as one of the `total` steps of `task`."""
    report_progress = _progress_callback.get() or (lambda *_: None)
    report_progress(task, 0, total)
    for completed_count, item in enumerate(items, 1):
        yield item
        report_progress(task, completed_count, total)
