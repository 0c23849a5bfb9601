"""Colour image segmentation with self-organising maps and no training set."""

import lazy_loader

# The public names are listed in __init__.pyi, which type checkers read in place of this file. Each is imported on
# first use, so that `somseg --help` needs no Numba and `segment` no scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
