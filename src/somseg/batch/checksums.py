"""Make short texts that tell whether files are still the same. None gives away where a file lies."""

import hashlib
import json
import os
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_SAMPLES, _SAMPLE_BYTES = 64, 1 << 14


def files_in(path: Path) -> list[Path]:
    """Return the file itself, or the files of a folder such as a Zarr store."""
    return sorted(member for member in path.rglob("*") if member.is_file()) if path.is_dir() else [path]


def checksum(path: Path) -> str:
    """Return the size and CRC of every byte of a file or a folder."""
    size = crc = 0
    for member in files_in(path):
        with member.open("rb", buffering=0) as file:
            while block := file.read(1 << 18):
                size, crc = size + len(block), zlib.crc32(block, crc)
    return f"{size}-{crc:x}"


def fingerprint(path: Path, plane: int | None) -> str:
    """Identify an image's plane even after a move or a copy, from about a megabyte spread over its file."""
    files, total, crc = files_in(path), 0, 0
    for member in files[:: len(files) // _SAMPLES + 1]:
        with member.open("rb", buffering=0) as file:
            total += (size := file.seek(0, os.SEEK_END))
            for start in range(0, size, max(size // _SAMPLES, _SAMPLE_BYTES)):
                file.seek(start)
                crc = zlib.crc32(file.read(_SAMPLE_BYTES), crc)
    return f"{total}-{crc:x}-{plane or 1}"


def location(path: Path, plane: int | None) -> str:
    """Identify an image's plane even after an edit, by a hash of where its file lies."""
    return cache_key([os.path.realpath(path), plane or 1], [])[:32]


def cache_key(settings: Any, paths: Iterable[Path]) -> str:
    """Return a hash that changes when a setting or a file does, but not when their folder is moved.

    The change time catches edits that keep the size and the date.
    """
    statuses = ((file.name, file.stat()) for path in paths for file in files_in(path))
    stamps = [(name, status.st_size, status.st_mtime_ns, status.st_ctime_ns) for name, status in statuses]
    return hashlib.sha256(json.dumps([settings, stamps], sort_keys=True, default=str).encode()).hexdigest()


def last_change(path: Path) -> int:
    """Return when a file or a folder's contents last changed, in nanoseconds, even if the date was set back."""
    statuses = map(Path.stat, files_in(path))
    return max((max(status.st_mtime_ns, status.st_ctime_ns) for status in statuses), default=0)
