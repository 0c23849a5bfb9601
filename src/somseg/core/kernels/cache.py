"""Where compiled kernels are kept between runs.

Numba's own cache numbers a function's files through a shared index. Two processes that compile at
once can take the same number for different argument types, and later runs then load the wrong code.
It also notices changes only in the function's own file. This one has a file for each signature, no
index, and watches every file that a kernel may draw on.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.core.serialize import dumps

from somseg.core.atomic import write_bytes

_SHARED = [Path(__file__).with_name(name) for name in ("jit.py", "lanes.py")]


class KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source = Path(function.__code__.co_filename)
        helpers = {value.py_func for value in function.__globals__.values() if isinstance(value, Dispatcher)}
        imported = {Path(value.__code__.co_filename) for value in helpers}
        digest = _source_digest(source.parent, *sorted(path for path in imported if path.parent != source.parent))
        self._cache_file = _CacheFiles(Path(self.cache_path), f"{source.stem}.{function.__name__}", digest)

    def load_overload(self, signature: Any, target: Any) -> Any:
        """Load a kernel. Numba would first import all that compiling needs, which is slower than segmenting a photo."""
        return self._load_overload(signature, target)


class _CacheFiles:
    """One file for each signature of a kernel: a checksum, then the pickled machine code."""

    def __init__(self, folder: Path, name: str, sources: bytes) -> None:
        self._folder, self._name, self._source_digest = folder, name, sources

    def load(self, key: Any) -> Any:
        saved = self._read_if_valid(self._path(key))
        return pickle.loads(saved) if saved else None

    def save(self, key: Any, data: Any) -> None:
        content = dumps(data)
        with suppress(OSError):  # A full disk costs the next run time, and this one nothing.
            write_bytes(self._path(key), self._checksum(content) + content)

    def _read_if_valid(self, path: Path) -> bytes | None:
        try:
            saved = path.read_bytes()
        except OSError:
            return None
        return saved[32:] if saved[:32] == self._checksum(saved[32:]) else None

    def _checksum(self, content: bytes) -> bytes:
        """Hash the content with the sources, so that a file that is stale or cut short fails to match."""
        return hashlib.sha256(self._source_digest + content).digest()

    def _path(self, key: Any) -> Path:
        digest = hashlib.sha256(f"{key!r} {sys.version}".encode()).hexdigest()[:16]
        return self._folder / f"{self._name}.{digest}.nbc"


@cache
def _source_digest(folder: Path, *imported: Path) -> bytes:
    """Hash Numba's version and every source file that the kernels in a folder may draw on."""
    digest = hashlib.sha256(numba.__version__.encode())
    for path in [*_SHARED, *imported, *sorted(folder.glob("*.py"))]:
        digest.update(path.read_bytes())
    return digest.digest()
