"""Errors about the user's input, and the checks that raise them."""

from collections.abc import Collection
from importlib.util import find_spec
from numbers import Integral, Real


class SomsegError(ValueError):
    """The base of every error about your input. It is a `ValueError`, and its message names the cause.

    Examples
    --------
    >>> try:
    ...     somseg.segment(photo, n_regions=0)
    ... except somseg.SomsegError as error:
    ...     print(error)
    n_regions must be a whole number of at least 1, not 0.
    """


class OptionError(SomsegError):
    """A setting is wrong whatever the image."""


def is_out_of_memory(error: BaseException) -> bool:
    """Tell whether an error means that memory ran out. OpenCV raises its own, with the code StsNoMem."""
    return isinstance(error, MemoryError) or (type(error).__module__ == "cv2" and "(-4:" in str(error))


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise OptionError(f"Unknown {name} {value!r}. Choose from: {', '.join(choices)}.")


def check_whole(name: str, value: object, least: int, most: int | None = None) -> None:
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if least <= number and (most is None or number <= most):
            return
    span = f"of at least {least}" if most is None else f"from {least} to {most}"
    raise OptionError(f"{name} must be a whole number {span}, not {value!r}.")


def check_number(name: str, value: object, least: float, most: float) -> None:
    if not isinstance(value, Real) or isinstance(value, bool) or not least <= float(value) <= most:
        raise OptionError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}.")


def check_flag(name: str, value: object) -> None:
    if value not in (True, False):
        raise OptionError(f"{name} must be True or False, not {value!r}.")


def require(module: str, extra: str, reason: str) -> None:
    """Raise an error that says how to install `extra` if `module` is missing. `reason` starts its message."""
    if find_spec(module) is None:
        raise SomsegError(
            f'{reason}, which needs the {extra} extra. In somseg\'s folder, run: pip install ".[{extra}]"'
        )
