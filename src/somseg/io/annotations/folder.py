"""Tell which files in a folder of strokes, masks or truth belong to which image."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from somseg.core.errors import OptionError, SomsegError
from somseg.io.annotations.vectors import VECTOR_SUFFIXES
from somseg.io.decoding import IMAGE_SUFFIXES

SUFFIXES = IMAGE_SUFFIXES | VECTOR_SUFFIXES | {".mat"}
_SIDECARS = r"aux\.xml|prj|ovr|msk|wld|(tf|pg|jg|bp|gf|j2|png|tiff?|jpe?g)w"
_IGNORED_NAMES = re.compile(rf"\..*|__MACOSX|@eaDir|thumbs\.db|desktop\.ini|.*\.({_SIDECARS})", re.IGNORECASE)


class AnnotationFolder:
    """Finds an image's files: NAME.ext or STEM.ext, or else STEM_1.ext, STEM-2.ext and so on, or a folder STEM.

    `images` maps the images' names, which are their paths within their input folder, to their files.
    """

    def __init__(self, folder: Path, images: dict[str, Path]) -> None:
        if not folder.is_dir():
            raise OptionError(f"{folder} is not a folder.")
        self._folder, self._names, self._stems = folder, list(images), {_stem(name) for name in images}
        self._files: dict[Path, str] = {}  # Each with its stem.
        self._exact: dict[str, list[Path]] = defaultdict(list)
        self._numbered: dict[str, list[Path]] = defaultdict(list)
        # labelme saves its files beside the images.
        image_paths = {path.parent.resolve() / path.name for path in images.values()}
        real = folder.resolve()
        for path in _walk(folder, frozenset()):
            if real / (relative := path.relative_to(folder)) not in image_paths:
                self._files[path] = stem = _stem(relative.as_posix())
                for key in {stem, _without_ome(stem)}:
                    self._exact[key].append(path)
                self._numbered[str(PurePosixPath(stem).parent)].append(path)
                if numbered := re.fullmatch(r"(.+)[-_]\d", stem):
                    self._numbered[numbered[1]].append(path)

    def files_for(self, name: str, layers: bool = True) -> list[Path]:
        """List the image's files, if any. Without `layers`, numbered files and folders do not count."""
        candidates = list(self._candidates(name, layers))
        if readable := _first_readable(candidates):
            return readable
        if unreadable := [
            path for files in candidates for path in files if path.suffix.lower() not in (".txt", ".csv")
        ]:
            raise SomsegError(f"Cannot read {unreadable[0]} as an annotation. Export it as PNG, TIFF or GeoJSON.")
        return []

    def labels_for(self, name: str) -> list[Path]:
        """List the files of an image that must have some."""
        if not (files := self.files_for(name)):
            raise SomsegError(f"There are no labels for {name} in {self._folder}.")
        return files

    def unused(self, layers: bool = True) -> list[Path]:
        """List the files that belong to no image, or cannot be read."""
        used = {path for name in self._names for path in _first_readable(self._candidates(name, layers))}
        return [path for path in self._files if path not in used]

    def _candidates(self, name: str, layers: bool) -> Iterator[list[Path]]:
        """Yield the groups of files that could be an image's, likeliest first."""
        stem = _stem(name)
        stems = [stem, *({_without_ome(stem)} - self._stems)]  # QuPath calls slide.ome.tif slide.
        for key in normalize("NFC", name), *stems:
            yield self._exclude_other_images(self._exact.get(key, []), stem)
        for key in stems if layers else ():
            yield self._exclude_other_images(self._numbered.get(key, []), stem)

    def _exclude_other_images(self, files: list[Path], stem: str) -> list[Path]:
        """Drop other images' files: leaf_2.png is no layer of leaf.jpg if there is a leaf_2.jpg."""
        return [path for path in files if self._files[path] == stem or self._files[path] not in self._stems]


def warn_unused(paths: Iterable[Path]) -> None:
    """Tell the user, through `logging`, of files that were not used."""
    if names := [str(path) for path in paths]:
        more = f" and {len(names) - 20} more" * (len(names) > 20)
        warn(f"Not used, being named after no image or of no known kind: {', '.join(names[:20])}{more}.")


def warn(message: str) -> None:
    """Log a warning as one line, in which a file's name cannot send the terminal commands."""
    logging.getLogger("somseg").warning("somseg: %s", "".join(c if c.isprintable() else "?" for c in message))


def _first_readable(groups: Iterable[list[Path]]) -> list[Path]:
    """Return the files of a known format in the first group that has any."""
    return next(filter(None, ([path for path in files if path.suffix.lower() in SUFFIXES] for files in groups)), [])


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Yield the files and Zarr stores below a folder, in order. `above` holds the real paths of its parents."""
    if (real := folder.resolve()) not in above:  # A link may loop.
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            is_folder = entry.is_dir() and not entry.name.lower().endswith(".zarr")
            if not _IGNORED_NAMES.fullmatch(entry.name):
                yield from _walk(Path(entry), above | {real}) if is_folder else [Path(entry)]


def _stem(name: str) -> str:
    """Return a name without its suffix, in one spelling, since file systems differ in how they store accents."""
    return normalize("NFC", name.removesuffix(PurePosixPath(name).suffix))


def _without_ome(stem: str) -> str:
    return stem[:-4] if stem.lower().endswith(".ome") else stem
