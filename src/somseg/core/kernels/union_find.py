"""Disjoint sets, for kernels."""

import numpy as np

from somseg.core.kernels.jit import helper


@helper
def find(parent: np.ndarray, member: int) -> int:
    """Return the root of a member's set in the forest `parent`, halving the path on the way."""
    while parent[member] != member:
        parent[member] = parent[parent[member]]
        member = parent[member]
    return member
