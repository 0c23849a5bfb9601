"""Photos repeat their colours. Batch training on each distinct sample, weighted, gives the same map sooner."""

import numpy as np

from somseg.core.kernels.jit import kernel

_PROBE_SIZE = 1 << 13
_MAX_DISTINCT_SHARE = 0.97  # Repeats grow with the number of samples, so a few in the probe promise many.


def distinct_samples(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | slice]:
    """Drop the repeats from (features, N) float32 planes.

    Returns the distinct samples, how often each occurred, and the index that restores the originals.
    If a probe finds too few repeats to pay, returns the planes as they are, None and a whole slice.
    """
    probe = planes[:, :: max(planes.shape[1] // _PROBE_SIZE, 1)]
    if len(_unique_indices(np.ascontiguousarray(probe))[0]) > _MAX_DISTINCT_SHARE * probe.shape[1]:
        return planes, None, slice(None)
    first, inverse = _unique_indices(planes)
    return planes.take(first, axis=1), np.bincount(inverse).astype(np.float64), inverse


def _unique_indices(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return what `np.unique(axis=1)` gives as index and inverse, in order of appearance and without sorting."""
    first, inverse = np.empty((2, planes.shape[1]), np.intp)
    slots = np.zeros(2 << planes.shape[1].bit_length(), np.uint32)
    return first[: _hash_samples(planes.view(np.uint32), slots, first, inverse)], inverse


@kernel
def _hash_samples(bits: np.ndarray, slots: np.ndarray, first: np.ndarray, inverse: np.ndarray) -> int:
    """Fill the (N,) `first` and `inverse` from (features, N) uint32 samples, and return how many are distinct.

    `slots` is a zeroed hash table whose length is a power of two above N.
    """
    count, wrap = 0, np.uint64(len(slots) - 1)
    for i in range(bits.shape[1]):
        slot = np.uint64(0)
        for feature in range(len(bits)):
            slot = (slot ^ bits[feature, i]) * np.uint64(0x9E3779B97F4A7C15)
            slot ^= slot >> np.uint64(32)
        while slots[slot & wrap]:
            earlier, same = first[slots[slot & wrap] - 1], True
            for feature in range(len(bits)):
                same &= bits[feature, i] == bits[feature, earlier]
            if same:
                break
            slot += np.uint64(1)
        else:
            first[count] = i
            count += 1
            slots[slot & wrap] = count
        inverse[i] = slots[slot & wrap] - 1
    return count
