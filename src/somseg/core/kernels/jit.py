"""The one place that sets Numba's options.

Kernels are serial and release the GIL; `parallel` runs them on threads. They allocate nothing:
callers pass outputs and scratch space in. That lets us switch off Numba's reference counting,
which costs an atomic operation whenever an array is passed on, and much of the compile time.

A kernel may use `lanes`, the helpers that its file imports, and constants from its own folder: the cache watches those.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numba import njit

from somseg.core.kernels.cache import KernelCache

# No "reassoc" or "nnan": sums keep their order, and infinity stays usable as a sentinel.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract", "nsz"}, "error_model": "numpy", "_nrt": False}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls."""
    compiled = njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # Neither the install nor the user's cache folder can be written.
        compiled._cache = KernelCache(function)
    return compiled


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call; it is inlined into them."""
    return njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


# glibc hands freed memory back to the system until it has seen one large block freed, as in any program
# that has used a large array. Until then each call faults its scratch space in again, a third of its time.
np.empty(30 << 20, np.uint8)
