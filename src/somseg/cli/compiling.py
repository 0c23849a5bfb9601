"""Saying why a first run is slow."""

import multiprocessing
import threading
from collections.abc import Callable
from functools import cache

from numba.core import event

from somseg.cli.messages import print_error

_announced = threading.Lock()


class _Announcer(event.Listener):
    def on_start(self, _: event.Event) -> None:
        if _announced.acquire(blocking=False):
            print_error("compiling for this machine, which takes a few seconds. Later runs start at once.")

    def on_end(self, _: event.Event) -> None: ...


@cache
def announce_compiling() -> None:
    """Say so, once, when Numba compiles a kernel that its cache lacks."""
    event.register("numba:compile", _Announcer())


def announcer_for_workers() -> Callable[[], None] | None:
    """Return what worker processes should call first, or None if compiling has been announced already."""
    return None if _announced.locked() else _announce_in_first_worker


def _announce_in_first_worker() -> None:
    if multiprocessing.current_process().name.endswith("-1"):  # They all compile the same kernels.
        announce_compiling()
