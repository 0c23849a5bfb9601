"""Outputs get passed on, so they name files but not the folders above them."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

_ANY_FOLDER = r"""(?<![^\s'"(=:])(?:[A-Za-z]:)?[/\\]+(?:[^\s/\\'"]+[/\\]+)+"""


def strip_paths(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings, with only the names of the files among them."""
    paths = {key: Path(value) for key in ("mask", "weights") if (value := settings.get(key))}
    return {**settings, **{key: path.name for key, path in paths.items()}}


def without_folders(message: str, paths: Iterable[Path]) -> str:
    """The message, less the folders above `paths`, which may hold spaces, and above any other absolute path."""
    spellings = (Path(spell(path)) for path in paths for spell in (str, os.path.abspath, os.path.realpath))
    folders = {f"{folder}{os.sep}" for path in spellings for folder in path.parents if folder.name}
    for folder in sorted((each for each in folders if each in message), key=len, reverse=True):
        message = re.sub(rf"(?<![\w/\\]){re.escape(folder)}", "", message)
    return re.sub(_ANY_FOLDER, "", message)
