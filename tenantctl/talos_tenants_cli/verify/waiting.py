"""Asking again until a deadline, and asking many nodes at once."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
_AT_ONCE = 16


def attempts(seconds: float) -> Iterator[None]:
    """Yields at once, and again after growing pauses until the time is up."""
    deadline, pause = time.monotonic() + seconds, 0.1
    yield
    while (left := deadline - time.monotonic()) > 0:
        time.sleep(min(pause, left))
        pause = min(pause * 2, 2)
        yield


def lasting_faults(items: Sequence[T], fault_of: Callable[[T], str | None], seconds: float) -> dict[T, str]:
    """The items that had a fault on every try, each with its last."""
    faults = dict.fromkeys(items, "")
    threads = ThreadPoolExecutor(_AT_ONCE)
    try:
        for _ in attempts(seconds):
            found = zip(faults, threads.map(fault_of, faults), strict=True)
            if not (faults := {item: fault for item, fault in found if fault}):
                break
    finally:
        # An interruption must reach the clean-up without waiting for the queue.
        threads.shutdown(wait=False, cancel_futures=True)
    return faults
