"""Keep folders' names out of the outputs, which get passed on."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

_ANY_FOLDER = r"""(?<![^\s'"(=:])(?:[A-Za-z]:)?[/\\]+(?:[^\s/\\'"]+[/\\]+)+"""


def strip_paths(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings with each path cut down to its file's name."""
    paths = {key: Path(value) for key in ("mask", "weights") if (value := settings.get(key))}
    return {**settings, **{key: path.name for key, path in paths.items()}}


def without_folders(message: str, paths: Iterable[Path]) -> str:
    """Remove from a message the folders above `paths`, which may hold spaces, and above any other absolute path."""
    spellings = (Path(spell(path)) for path in paths for spell in (str, os.path.abspath, os.path.realpath))
    folders = {f"{folder}{os.sep}" for path in spellings for folder in path.parents if folder.name}
    for folder in sorted((folder for folder in folders if folder in message), key=len, reverse=True):
        message = re.sub(rf"(?<![\w/\\]){re.escape(folder)}", "", message)
    return re.sub(_ANY_FOLDER, "", message)
