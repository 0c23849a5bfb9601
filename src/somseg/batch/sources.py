"""The images that a command's inputs stand for, each with a name of its own for its outputs."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from somseg.batch.folder import owned_names
from somseg.files.decoding import IMAGE_SUFFIXES

_LITTER = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
# Images that somseg cannot read. They are not litter, so the user hears that they were passed over.
_FOREIGN = {".arw", ".cr2", ".cr3", ".czi", ".dcm", ".dng", ".exr", ".jxl", ".lif", ".nd2", ".nef", ".psd", ".raf"}


@dataclass(frozen=True, slots=True)
class Source:
    path: Path
    name: str  # Within its input folder; what tables call it.
    stem: str  # What its outputs are called.


@dataclass
class Found:
    sources: list[Source] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)  # Name and message.
    foreign: list[Path] = field(default_factory=list)


def find_sources(inputs: Sequence[str | os.PathLike[str]], leave_out: Sequence[Path | None] = ()) -> Found:
    """Files, and the images in folders at any depth, in order of name. `leave_out` is for masks and the like."""
    found, named = Found(), dict[Path, str]()
    skipped = {path.resolve() for path in leave_out if path}
    for given in map(Path, inputs):
        if not given.is_dir() or given.suffix.lower() == ".zarr":
            named.setdefault(Path(os.path.abspath(given)), given.name)  # noqa: PTH100  Links keep their own names.
            continue
        paths = list(_walk(given, skipped, set(), found))
        if not paths:
            found.failures.append((str(given), f"There are no images in {given}."))
        for path in paths:
            named.setdefault(Path(os.path.abspath(path)), path.relative_to(given).as_posix())  # noqa: PTH100
    found.sources = sorted(_distinct(named), key=lambda source: source.name)
    return found


def _walk(folder: Path, skipped: set[Path], above: set[Path], found: Found) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:  # A link that loops.
        return
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        found.failures.append((str(folder), f"Cannot list {folder}: {error.strerror}."))
        return
    outputs = owned_names(folder)
    for path in entries:
        if path.name.startswith(".") or path.name in _LITTER | outputs or real / path.name in skipped:
            continue
        if path.suffix.lower() in IMAGE_SUFFIXES and (path.suffix.lower() == ".zarr" or not path.is_dir()):
            yield path
        elif path.is_dir():
            yield from _walk(path, skipped, above | {real}, found)
        elif path.suffix.lower() in _FOREIGN:
            found.foreign.append(path)


def _distinct(named: dict[Path, str]) -> list[Source]:
    """Where names clash, the folders above tell them apart; where only stems do, the suffix stays."""
    names = dict(named)
    clashes = Counter(map(_folded, names.values()))
    if twins := [path for path, name in names.items() if clashes[_folded(name)] > 1]:
        top = os.path.commonpath([path.parent for path in twins])
        names |= {path: path.relative_to(top).as_posix() for path in twins}
    stems = {path: name.removesuffix(path.suffix) for path, name in names.items()}
    clashes, taken, sources = Counter(map(_folded, stems.values())), set[str](), []
    for path in sorted(names):
        stem = wanted = stems[path] if clashes[_folded(stems[path])] == 1 else names[path]
        copies = 1
        while _folded(stem) in taken:
            copies += 1
            stem = f"{wanted}~{copies}"
        taken.add(_folded(stem))
        sources.append(Source(path, names[path], stem))
    return sources


def _folded(name: str) -> str:
    """As file systems that ignore case and accents' encoding see it."""
    return unicodedata.normalize("NFC", name).casefold()
