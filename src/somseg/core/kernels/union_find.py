"""Disjoint sets, for kernels."""

import numpy as np

from somseg.core.kernels.jit import helper


@helper
def find(owner: np.ndarray, member: int) -> int:
    """The head of a member's set. `owner` points each member towards its head; paths halve on the way."""
    while owner[member] != member:
        owner[member] = owner[owner[member]]
        member = owner[member]
    return member
