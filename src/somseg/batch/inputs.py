"""The images that a command's inputs stand for, each with a name of its own for its outputs."""

import os
import re
import stat
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from somseg.batch.folder import owned_names
from somseg.io.decoding import IMAGE_SUFFIXES, files_behind, reader_of

_LITTER = re.compile(
    r"\.(_|partial-).*|~\$.*|.*~|__MACOSX|@eaDir|\$RECYCLE\.BIN|System Volume Information|lost\+found"
    r"|(eh)?thumbs\.db|desktop\.ini|Icon\r",
    re.IGNORECASE,
)
# World files, then what GIS programs, photo editors and Bio-Formats keep beside an image.
_SIDECAR = re.compile(
    r".*\.((tf|tiff?|jg|jpe?g|pg|png|j2|jp2|bp|bmp|gf|gif|wp|webp)w|wld"
    r"|prj|aux|aux\.xml|tiff?\.xml|ovr|msk|rrd|qml|xmp|aae|thm|companion\.ome)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class InputFile:
    path: Path
    name: str  # Within its input folder; what tables call it.
    stem: str  # What its outputs are called.


@dataclass
class InputListing:
    sources: list[InputFile] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)  # Name and message.
    skipped: list[tuple[str, str]] = field(default_factory=list)  # Name and reason, of files that are not read.
    inputs: list[Path] = field(default_factory=list)  # As given.


def find_inputs(inputs: Sequence[str | os.PathLike[str]], leave_out: Sequence[Path | None] = ()) -> InputListing:
    """Files, and the images in folders at any depth, in order of name. `leave_out` is for masks and the like."""
    found, named = InputListing(inputs=[Path(os.path.abspath(each)) for each in inputs]), dict[Path, str]()  # noqa: PTH100
    left_out = {Path(os.path.realpath(path)) for path in leave_out if path}
    for given in dict.fromkeys(found.inputs):
        if not os.path.isdir(given) or given.suffix.lower() == ".zarr":  # noqa: PTH112  Never raises.
            named.setdefault(given, given.name)
            continue
        if not (paths := list(_walk(given, given, left_out, set(), found))):
            found.failures.append((given.name, f"There are no images in {given}."))
        for path in paths:
            named.setdefault(path, path.relative_to(given).as_posix())
    names = _told_apart(named)
    images = _one_file_an_image(_each_file_once(names, found))
    found.sources = sorted(_with_stems(_told_apart({path: named[path] for path in images})), key=lambda each: each.name)
    return found


def _walk(folder: Path, top: Path, left_out: set[Path], above: set[Path], found: InputListing) -> Iterator[Path]:
    """The files that are named like images. The others go into `found`."""
    real = folder.resolve()
    if real in above:  # A link that loops.
        return
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        found.failures.append((folder.relative_to(top.parent).as_posix(), f"Cannot list {folder}: {error.strerror}."))
        return
    outputs = owned_names(folder)
    for path in entries:
        name, suffix, hidden = path.name, path.suffix.lower(), path.name.startswith(".")
        if name in outputs or _LITTER.fullmatch(name) or (hidden and suffix not in IMAGE_SUFFIXES):
            continue
        if left_out and Path(os.path.realpath(path)) in left_out:
            continue
        if hidden:
            found.skipped.append((path.relative_to(top).as_posix(), "hidden"))
        elif suffix != ".zarr" and os.path.isdir(path):  # noqa: PTH112
            yield from _walk(path, top, left_out, above | {real}, found)
        elif suffix in IMAGE_SUFFIXES:
            yield path
        elif not _SIDECAR.fullmatch(name):
            reason = "not a format that somseg reads" if os.path.exists(path) else "a broken link"  # noqa: PTH110
            found.skipped.append((path.relative_to(top).as_posix(), reason))


def _each_file_once(names: dict[Path, str], found: InputListing) -> list[Path]:
    """One path for each file that can be opened, and not a link if there is a choice. The rest go into `found`."""
    paths_of = defaultdict(list)
    for path, name in names.items():
        try:
            status = path.stat()
        except OSError as error:
            cause = f"cannot be opened: {error.strerror}"
            if isinstance(error, FileNotFoundError):
                cause = "is a broken link" if path.is_symlink() else "does not exist"
            found.failures.append((name, f"{path} {cause}."))
            continue
        if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
            paths_of[status.st_dev, status.st_ino or path, status.st_size, status.st_mtime_ns].append(path)
        else:  # Opening a pipe would wait for ever.
            found.failures.append((name, f"{path} is a pipe or a device. Save the image as a file."))
    for paths in paths_of.values():
        if len(paths) > 1:
            paths.sort(key=lambda path: (sum(each.is_symlink() for each in (path, *path.parents)), path))
            found.skipped += [(names[path], f"the same file as {names[paths[0]]}") for path in paths[1:]]
    return sorted(paths[0] for paths in paths_of.values())


def _one_file_an_image(paths: list[Path]) -> list[Path]:
    """Any file of an OME-TIFF in several files gives the whole image, so the first stands for the others."""
    covered = set[str]()
    tiffs = {path: os.path.realpath(path) for path in paths if reader_of(path) == "tiff"}
    for path, real in tiffs.items():
        if real not in covered and len(tiffs) > 1:
            covered |= {os.path.realpath(each) for each in files_behind(path) if each != path} - {real}
    return [path for path in paths if tiffs.get(path) not in covered]


def _told_apart(named: dict[Path, str]) -> dict[Path, str]:
    """Where names clash, as few of the folders above as tell them apart are added."""
    names = dict(named)
    while True:
        namesakes = defaultdict(list)
        for path, name in names.items():
            namesakes[_folded(name)].append(path)
        groups = (paths for paths in namesakes.values() if len(paths) > 1)
        clashing = [path for paths in groups if len({_below_root(each) for each in paths}) > 1 for path in paths]
        if not clashing:
            return names
        names |= {path: "/".join(path.parts[1:][-names[path].count("/") - 2 :]) for path in clashing}


def _below_root(path: Path) -> str:
    return _folded("/".join(path.parts[1:]))


def _with_stems(names: dict[Path, str]) -> list[InputFile]:
    """Where stems clash, the suffix stays."""
    stems = {path: name.removesuffix(path.suffix) for path, name in names.items()}
    clashes, taken, sources = Counter(map(_folded, stems.values())), set[str](), []
    for path in sorted(names):
        stem = wanted = stems[path] if clashes[_folded(stems[path])] == 1 else names[path]
        copies = 1
        while _folded(stem) in taken:
            copies += 1
            stem = f"{wanted}~{copies}"
        taken.add(_folded(stem))
        sources.append(InputFile(path, names[path], stem))
    return sources


def _folded(name: str) -> str:
    """As file systems that ignore case and accents' encoding see it."""
    return unicodedata.normalize("NFC", name).casefold()
