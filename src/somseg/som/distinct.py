"""Photos repeat their colours. Batch training on each distinct sample, weighted, gives the same map sooner."""

import numpy as np

from somseg.core.kernels.jit import kernel

_PROBE = 1 << 13
_WORTHWHILE = 0.97  # Repeats grow with the number of samples, so a few in the probe promise many.


def distinct(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | slice]:
    """Planes without repeats, how often each sample occurred, and the index that restores the originals."""
    probe = planes[:, :: max(planes.shape[1] // _PROBE, 1)]
    if len(_first_and_inverse(np.ascontiguousarray(probe))[0]) > _WORTHWHILE * probe.shape[1]:
        return planes, None, slice(None)
    first, inverse = _first_and_inverse(planes)
    return planes.take(first, axis=1), np.bincount(inverse).astype(np.float64), inverse


def _first_and_inverse(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    first, inverse = np.empty((2, planes.shape[1]), np.intp)
    slots = np.zeros(2 << planes.shape[1].bit_length(), np.uint32)
    return first[: _hash_samples(planes.view(np.uint32), slots, first, inverse)], inverse


@kernel
def _hash_samples(bits: np.ndarray, slots: np.ndarray, first: np.ndarray, inverse: np.ndarray) -> int:
    count, wrap = 0, np.uint64(len(slots) - 1)
    for i in range(bits.shape[1]):
        slot = np.uint64(0)
        for feature in range(len(bits)):
            slot = (slot ^ bits[feature, i]) * np.uint64(0x9E3779B97F4A7C15)
            slot ^= slot >> np.uint64(32)
        while slots[slot & wrap]:
            seen, same = first[slots[slot & wrap] - 1], True
            for feature in range(len(bits)):
                same &= bits[feature, i] == bits[feature, seen]
            if same:
                break
            slot += np.uint64(1)
        else:
            first[count] = i
            count += 1
            slots[slot & wrap] = count
        inverse[i] = slots[slot & wrap] - 1
    return count
