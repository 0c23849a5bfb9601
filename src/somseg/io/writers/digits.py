"""Print numbers from inside kernels."""

import numpy as np

from somseg.core.kernels.jit import helper


@helper
def write_number(number: int, decimals: int, out: np.ndarray, at: int) -> int:
    """Print number / 10 ** decimals into uint8 `out` from `at`, with no trailing zeros, and return where it ends."""
    out[at] = ord("-")
    at += number < 0
    rest, ten, digits = np.uint64(abs(number)), np.uint64(10), 1
    while decimals and rest % ten == 0:
        rest, decimals = rest // ten, decimals - 1
    higher = rest // ten
    while higher or digits <= decimals:
        higher, digits = higher // ten, digits + 1
    end = at + digits + (decimals > 0)
    for position in range(end - 1, at - 1, -1):
        if decimals and position == end - 1 - decimals:
            out[np.uint64(position)] = ord(".")
        else:
            out[np.uint64(position)], rest = ord("0") + rest % ten, rest // ten
    return end
