"""Files are written whole or not at all."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_PREFIX = ".partial-"


def partial_name(suffix: str = "") -> str:
    """Return a new name for an unfinished file, of the kind that the next run sweeps away."""
    return f"{PARTIAL_PREFIX}{uuid.uuid4().hex[:16]}{suffix}"


@contextmanager
def atomic_path(path: Path, keep_existing: bool = False) -> Iterator[Path]:
    """Yield a hidden path beside `path`, with the same suffix, that takes its place if the block succeeds.

    It may be made a folder. `keep_existing` is for work that two workers may both finish.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(partial_name(path.suffix))
    try:
        yield partial
        try:
            partial.replace(path)
        except OSError:
            if not (keep_existing and path.exists()):
                raise
    finally:
        remove(partial)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it exists. A link is deleted, and never followed."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def set_aside(path: Path) -> Path:
    """Give a folder a name that marks it as unfinished, since removing it may be cut short."""
    return path.replace(path.with_name(partial_name()))


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(content)
