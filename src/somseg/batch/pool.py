"""Run jobs on every core, a few at a time, so that memory does not grow with their number."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from typing import Any, TypeVar

Job = TypeVar("Job")


def process_pool(workers: int, prepare: Callable[[], None] | None = None) -> Executor:
    """Return a pool of processes, each of which first calls `prepare`."""
    if sys.platform == "win32":
        workers = min(workers, 61)  # Windows can wait on no more.
    # Spawned, not forked: image libraries keep threads, which a fork would lose along with their locks.
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _initialise_worker, (prepare,))


def run_jobs(
    function: Callable[[Job], Any], jobs: Iterable[Job], new_pool: Callable[[], Executor], at_once: int
) -> Iterator[tuple[Job, Any]]:
    """Yield each job with its result, as they finish. One that kills its process gets a `BrokenExecutor` as result."""
    waiting, suspects = deque(jobs), deque[Job]()
    while waiting or suspects:
        pool, running = new_pool(), dict[Future[Any], Job]()
        # After a crash, the jobs that were under way run alone, to find out which one caused it.
        queue, limit = (suspects, 1) if suspects else (waiting, at_once)
        try:
            while queue or running:
                while queue and len(running) < limit:
                    running[pool.submit(function, queue[0])] = queue[0]
                    queue.popleft()
                done = wait(running, return_when=FIRST_COMPLETED).done
                for future in [future for future in running if future in done]:
                    result = future.result()
                    yield running.pop(future), result
        except BrokenExecutor as error:
            if limit == 1:
                yield from ((job, error) for job in running.values())
            else:
                suspects.extend(running.values())
        finally:
            pool.shutdown(cancel_futures=True)


def _initialise_worker(prepare: Callable[[], None] | None) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    import cv2

    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if prepare:
        prepare()

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
