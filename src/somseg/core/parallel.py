"""Fixed blocks of work on a thread pool. Blocks never depend on the number of threads, so results do not."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from somseg.core.errors import check_whole

Item = TypeVar("Item")
Result = TypeVar("Result")

BLOCK_PIXELS = 1 << 16  # A few float planes of this size stay in the cache.
THREADED_PIXELS = 1 << 19  # Below this, starting threads costs more than they save.

# NumPy parses an .npy header with `ast`, which Python 3.11 cannot do in two threads at once.
NPY_LOCK = threading.Lock()

# A new thread starts from the default, so work inside a block is never spread again.
_workers: ContextVar[int] = ContextVar("workers", default=1)


def worker_count(workers: int | None) -> int:
    """Return the number of threads that `workers` stands for; None is every core that the process may use."""
    if workers is not None:
        check_whole("workers", workers, 1)
        return int(workers)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def using_workers(workers: int | None) -> Iterator[None]:
    """Let `parallel_map` use so many threads within the block."""
    token = _workers.set(worker_count(workers))
    try:
        yield
    finally:
        _workers.reset(token)


def current_workers() -> int:
    return _workers.get()


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item], pixels: int) -> list[Result]:
    """Apply a function to each item, on threads if the `pixels` that they touch in all are worth it."""
    workers = min(_workers.get(), len(items))
    if workers < 2 or pixels < THREADED_PIXELS:
        return [function(item) for item in items]
    # A pool for each call leaves no threads behind for a fork to lose.
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(function, items))


def map_row_blocks(
    function: Callable[[slice], Result], shape: Sequence[int], least_rows: int = 1, block: int = BLOCK_PIXELS
) -> list[Result]:
    """Apply a function to each strip of an image's rows, of about `block` pixels, and return the results in order."""
    height, width = shape[:2]
    step = max(block // width, least_rows)
    strips = [slice(top, min(top + step, height)) for top in range(0, height, step)]
    return parallel_map(function, strips, height * width)
