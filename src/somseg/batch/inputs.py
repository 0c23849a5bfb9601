"""Find the images that a command's inputs stand for, and give each a name of its own for its outputs."""

import os
import re
import stat
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from somseg.batch.folder import owned_names
from somseg.io.decoding import IMAGE_SUFFIXES, reader_of, source_files

PathLike = str | os.PathLike[str]

_SYSTEM_FILE = re.compile(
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
    """Names one image file of a run."""

    path: Path
    name: str  # Within its input folder; what tables call it.
    stem: str  # What its outputs are called.


@dataclass
class InputListing:
    """Lists the images that were found, and the inputs that failed or were passed over."""

    sources: list[InputFile] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)  # Name and message.
    skipped: list[tuple[str, str]] = field(default_factory=list)  # Name and reason, of files that are not read.
    inputs: list[Path] = field(default_factory=list)  # As given.


def as_tuple(given: Any) -> tuple[Any, ...]:
    """Return one name or path, or several, as a tuple without repeats."""
    return (given,) if isinstance(given, str | os.PathLike) else tuple(dict.fromkeys(given))


def find_inputs(inputs: Sequence[PathLike], leave_out: Sequence[Path | None] = ()) -> InputListing:
    """List files, and the images in folders at any depth, in order of name. `leave_out` is for masks and the like."""
    listing = InputListing(inputs=[Path(os.path.abspath(path)) for path in inputs])  # noqa: PTH100
    left_out, named = {Path(os.path.realpath(path)) for path in leave_out if path}, dict[Path, str]()
    for given in dict.fromkeys(listing.inputs):
        if not os.path.isdir(given) or given.suffix.lower() == ".zarr":  # noqa: PTH112  Never raises.
            named.setdefault(given, given.name)
            continue
        if not (paths := list(_walk(given, given, left_out, set(), listing))):
            listing.failures.append((given.name, f"There are no images in {given}."))
        for path in paths:
            named.setdefault(path, path.relative_to(given).as_posix())
    images = _drop_ome_parts(_drop_duplicates(_disambiguate(named), listing))
    sources = _assign_stems(_disambiguate({path: named[path] for path in images}))
    listing.sources = sorted(sources, key=lambda source: source.name)
    return listing


def _walk(folder: Path, top: Path, left_out: set[Path], ancestors: set[Path], listing: InputListing) -> Iterator[Path]:
    """Yield the files under a folder that are named like images, and note the others in `listing`."""
    real = folder.resolve()
    if real in ancestors:  # A link that loops.
        return
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        name = folder.relative_to(top.parent).as_posix()
        listing.failures.append((name, f"Cannot list {folder}: {error.strerror}."))
        return
    outputs = owned_names(folder)
    for path in entries:
        name, suffix, hidden = path.name, path.suffix.lower(), path.name.startswith(".")
        if name in outputs or _SYSTEM_FILE.fullmatch(name) or (hidden and suffix not in IMAGE_SUFFIXES):
            continue
        if left_out and Path(os.path.realpath(path)) in left_out:
            continue
        if hidden:
            listing.skipped.append((path.relative_to(top).as_posix(), "hidden"))
        elif suffix != ".zarr" and os.path.isdir(path):  # noqa: PTH112
            yield from _walk(path, top, left_out, ancestors | {real}, listing)
        elif suffix in IMAGE_SUFFIXES:
            yield path
        elif not _SIDECAR.fullmatch(name):
            reason = "not a format that somseg reads" if os.path.exists(path) else "a broken link"  # noqa: PTH110
            listing.skipped.append((path.relative_to(top).as_posix(), reason))


def _drop_duplicates(names: dict[Path, str], listing: InputListing) -> list[Path]:
    """Return one path for each file that can be opened, not a link if there is a choice. Note the rest in `listing`."""
    paths_of = defaultdict(list)
    for path, name in names.items():
        try:
            status = path.stat()
        except OSError as error:
            cause = f"cannot be opened: {error.strerror}"
            if isinstance(error, FileNotFoundError):
                cause = "is a broken link" if path.is_symlink() else "does not exist"
            listing.failures.append((name, f"{path} {cause}."))
            continue
        if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
            paths_of[status.st_dev, status.st_ino or path, status.st_size, status.st_mtime_ns].append(path)
        else:  # Opening a pipe would wait for ever.
            listing.failures.append((name, f"{path} is a pipe or a device. Save the image as a file."))
    for paths in paths_of.values():
        if len(paths) > 1:
            paths.sort(key=lambda path: (sum(part.is_symlink() for part in (path, *path.parents)), path))
            listing.skipped += [(names[path], f"the same file as {names[paths[0]]}") for path in paths[1:]]
    return sorted(paths[0] for paths in paths_of.values())


def _drop_ome_parts(paths: list[Path]) -> list[Path]:
    """Keep only the first file of an OME-TIFF in several files, since any of them gives the whole image."""
    covered = set[str]()
    tiffs = {path: os.path.realpath(path) for path in paths if reader_of(path) == "tiff"}
    for path, real in tiffs.items():
        if real not in covered and len(tiffs) > 1:
            covered |= {os.path.realpath(file) for file in source_files(path) if file != path} - {real}
    return [path for path in paths if tiffs.get(path) not in covered]


def _disambiguate(named: dict[Path, str]) -> dict[Path, str]:
    """Where names clash, add as few of the folders above as tell them apart."""
    names = dict(named)
    while True:
        namesakes = defaultdict(list)
        for path, name in names.items():
            namesakes[_fold_name(name)].append(path)
        groups = (paths for paths in namesakes.values() if len(paths) > 1)
        clashing = [path for paths in groups if len(set(map(_below_root, paths))) > 1 for path in paths]
        if not clashing:
            return names
        names |= {path: "/".join(path.parts[1:][-names[path].count("/") - 2 :]) for path in clashing}


def _below_root(path: Path) -> str:
    return _fold_name("/".join(path.parts[1:]))


def _assign_stems(names: dict[Path, str]) -> list[InputFile]:
    """Name each image's outputs: by its name less the suffix, unless that would clash."""
    stems = {path: name.removesuffix(path.suffix) for path, name in names.items()}
    clashes, taken, sources = Counter(map(_fold_name, stems.values())), set[str](), []
    for path in sorted(names):
        stem = wanted = stems[path] if clashes[_fold_name(stems[path])] == 1 else names[path]
        copies = 1
        while _fold_name(stem) in taken:
            copies += 1
            stem = f"{wanted}~{copies}"
        taken.add(_fold_name(stem))
        sources.append(InputFile(path, names[path], stem))
    return sources


def _fold_name(name: str) -> str:
    """Return a name as file systems that ignore case and accents' encoding see it."""
    return unicodedata.normalize("NFC", name).casefold()
