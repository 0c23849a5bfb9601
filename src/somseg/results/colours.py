"""The colour that shows each label."""

from colorsys import hsv_to_rgb

import numpy as np

# Okabe and Ito's set comes first: people with any colour vision can tell these apart.
_FIRST = ["e69f00", "56b4e9", "009e73", "f0e442", "0072b2", "d55e00", "cc79a7"]
_REST = [hsv_to_rgb(i * 0.618034 % 1, (0.8, 0.5, 0.95)[i % 3], (0.9, 0.65)[i % 2]) for i in range(248)]
_CYCLE = np.array([*(list(bytes.fromhex(code)) for code in _FIRST), *np.multiply(_REST, 255)]).astype(np.uint8)


def label_colours(count: int) -> np.ndarray:
    """Return a (count + 1, 3) uint8 table: black for label 0, then a cycle of 255 colours."""
    return np.concatenate([np.zeros((1, 3), np.uint8), _CYCLE[np.arange(count) % len(_CYCLE)]])


def hex_code(colour: np.ndarray) -> str:
    return "#" + bytes(colour).hex()
