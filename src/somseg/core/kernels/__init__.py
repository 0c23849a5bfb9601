"""How Numba kernels are compiled and cached, and the helpers that they share."""
