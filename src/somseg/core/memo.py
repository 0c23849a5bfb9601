"""`cached_property` that threads can share."""

import functools
import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        """Python 3.11 holds one lock for all instances, so threads take turns and a fork can inherit it held."""

        def __init__(self, function: object) -> None:
            super().__init__(function)
            self.lock = nullcontext()
