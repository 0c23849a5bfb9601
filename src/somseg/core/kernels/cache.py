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
        helpers = {each.py_func for each in function.__globals__.values() if isinstance(each, Dispatcher)}
        imported = {Path(each.__code__.co_filename) for each in helpers}
        stamp = _stamp(source.parent, *sorted(path for path in imported if path.parent != source.parent))
        self._cache_file = _Files(Path(self.cache_path), f"{source.stem}.{function.__name__}", stamp)

    def load_overload(self, signature: Any, target: Any) -> Any:
        """Numba would first import all that compiling needs, SciPy too. That takes longer than segmenting a photo."""
        return self._load_overload(signature, target)


class _Files:
    def __init__(self, folder: Path, name: str, stamp: bytes) -> None:
        self._folder, self._name, self._stamp = folder, name, stamp

    def load(self, key: Any) -> Any:
        saved = self._current(self._path(key))
        return pickle.loads(saved) if saved else None

    def save(self, key: Any, data: Any) -> None:
        content = dumps(data)
        with suppress(OSError):  # A full disk costs the next run time, and this one nothing.
            write_bytes(self._path(key), self._seal(content) + content)

    def _current(self, path: Path) -> bytes | None:
        try:
            saved = path.read_bytes()
        except OSError:
            return None
        return saved[32:] if saved[:32] == self._seal(saved[32:]) else None

    def _seal(self, content: bytes) -> bytes:
        """A file that is stale, or was cut short by a crash, fails to match it."""
        return hashlib.sha256(self._stamp + content).digest()

    def _path(self, key: Any) -> Path:
        digest = hashlib.sha256(f"{key!r} {sys.version}".encode()).hexdigest()[:16]
        return self._folder / f"{self._name}.{digest}.nbc"


@cache
def _stamp(folder: Path, *imported: Path) -> bytes:
    digest = hashlib.sha256(numba.__version__.encode())
    for path in [*_SHARED, *imported, *sorted(folder.glob("*.py"))]:
        digest.update(path.read_bytes())
    return digest.digest()
