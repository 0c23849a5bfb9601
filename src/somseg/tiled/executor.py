"""Where tiles are worked on: local threads, or a Dask cluster."""

import logging
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from somseg.core.errors import SomsegError, require
from somseg.core.progress import Listener

CONNECT_SECONDS = 10


class ClusterError(SomsegError):
    """The cluster failed, not an input."""


@dataclass(frozen=True)
class TileExecutor:
    """Runs a function on many items: on local threads, or on the cluster that `client` is connected to."""

    threads: int = 1
    listener: Listener = field(default_factory=Listener)
    client: Any = None

    def map(self, function: Callable[[Any], Any], items: Sequence[Any], what: str) -> list[Any]:
        """Return the results in order. They are all held at once, so anything large belongs in a file."""
        self.listener.started(what, len(items))
        return (self._on_cluster if self.client else self._on_threads)(function, items)

    def _on_threads(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        def run_and_count(item: Any) -> Any:
            result = function(item)
            self.listener.advanced()
            return result

        # A failure cancels the tiles that wait, and waits for those under way, so none is written afterwards.
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(run_and_count, items))

    def _on_cluster(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        import dask
        from distributed import as_completed

        name = f"somseg-{uuid.uuid4().hex}"
        # Dask starts equal tasks by name, last first. Tiles in raster order share a TIFF's strips.
        named = {f"{name}-{len(items) - number:09}": Opaque(item) for number, item in enumerate(items)}
        shared = dask.delayed(Opaque(function), name=f"{name}-function", traverse=False)  # Sent once.
        tasks = [dask.delayed(_apply)(shared, item, dask_key_name=key) for key, item in named.items()]
        # The graph may carry an overview, or the classes of millions of regions. That is by design.
        with _cluster_errors(), dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
            futures = self.client.compute(tasks)
            try:
                for future in as_completed(futures, loop=self.client.loop):
                    if future.status in ("error", "cancelled"):
                        future.result()
                    self.listener.advanced()
                return self.client.gather(futures)
            finally:
                # Dask works on while anything holds a future, as a traceback does. Tasks under way still finish.
                for future in futures:
                    future.release()

    def executor(self) -> Executor:
        return _ClusterExecutor(self.client)


@contextmanager
def open_executor(scheduler: str | None, threads: int, listener: Listener) -> Iterator[TileExecutor]:
    """Use local threads, or connect to a cluster. somseg starts none, and listens on no port."""
    if scheduler is None:
        yield TileExecutor(threads, listener)
        return
    require("distributed", "dask", "--scheduler uses a Dask cluster")
    from distributed import Client

    for name in "distributed", "distributed.client":  # Each has its own level, and would repeat failures at length.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"Cannot reach a Dask scheduler at {scheduler}. Is `dask scheduler` running there?"
        ) from error
    with client, _cluster_errors():
        try:
            client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
        except TimeoutError as error:
            raise ClusterError(f"The scheduler has no worker. Start one with `dask worker {scheduler}`.") from error
        yield TileExecutor(sum(client.nthreads().values()), listener, client)


@contextmanager
def _cluster_errors() -> Iterator[None]:
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    try:
        yield
    except (CancelledError, CommClosedError, ClosedClientError) as error:  # The last, once it has given up retrying.
        raise ClusterError("Lost the Dask scheduler. Once it is back, the same command carries on.") from error


class Opaque:
    """Hides a value from Dask, which would search tuples and dataclasses for other tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _apply(function: Opaque, item: Opaque) -> Any:
    return function.value(item.value)


class _ClusterExecutor(Executor):
    """A cluster as a standard executor, on which a job that kills its workers costs only itself."""

    def __init__(self, client: Any) -> None:
        self._executor = client.get_executor(pure=False)

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        from distributed import KilledWorker

        outer: Future[Any] = Future()

        def pass_on(inner: Future[Any]) -> None:
            try:
                outer.set_result(inner.result())
            except KilledWorker as error:  # Dask has tried it on several workers, and it killed each.
                outer.set_result(BrokenExecutor(error))
            except Exception as error:
                outer.set_exception(error)

        self._executor.submit(_apply, Opaque(function), Opaque(*arguments)).add_done_callback(pass_on)
        return outer
