"""Optional dependencies."""

from importlib.util import find_spec

from somseg.core.errors import SomsegError


def require(module: str, extra: str, reason: str) -> None:
    """Raise an error that says how to install `extra` if `module` is missing. `reason` starts its message."""
    if find_spec(module) is None:
        raise SomsegError(
            f'{reason}, which needs the {extra} extra. In somseg\'s folder, run: pip install ".[{extra}]"'
        )
