"""Where tiles are worked on: Dask's local threads, or a cluster."""

import logging
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from somseg.core.errors import SomsegError
from somseg.core.extras import require
from somseg.core.progress import Listener

CONNECT_SECONDS = 10
_TASKS_A_THREAD = 16  # In one batch. Batches bound the results that are held, and the graph's size.


class ClusterError(SomsegError):
    """The cluster failed, not an input."""


@dataclass(frozen=True)
class Engine:
    threads: int
    listener: Listener
    client: Any = None

    def map(self, function: Callable[[Any], Any], items: Sequence[Any], what: str) -> Iterator[Any]:
        """The results, in order."""
        import dask

        self.listener.started(what, len(items))
        name, size = f"somseg-{uuid.uuid4().hex}", _TASKS_A_THREAD * self.threads
        shared = dask.delayed(_Opaque(function), name=f"{name}-function", traverse=False)  # Sent once a batch.
        options = {"scheduler": self.client} if self.client else {"scheduler": "threads", "num_workers": self.threads}
        for start in range(0, len(items), size):
            batch = enumerate(items[start : start + size], start)
            tasks = [dask.delayed(_apply)(shared, _Opaque(item), dask_key_name=f"{name}-{i:09}") for i, item in batch]
            # A batch may carry an overview, or the classes of millions of regions. That is by design.
            quiet = {"distributed.admin.large-graph-warning-threshold": "1GB"} if self.client else {}
            with _cluster_errors(self.client), dask.config.set(quiet):
                results = dask.compute(*tasks, **options)
            for result in results:
                self.listener.advanced()
                yield result

    def executor(self) -> Executor:
        return _ClusterExecutor(self.client)


@contextmanager
def engine(scheduler: str | None, threads: int, listener: Listener) -> Iterator[Engine]:
    """somseg only connects to a cluster. It starts none, and listens on no port."""
    if scheduler is None:
        yield Engine(threads, listener)
        return
    require("distributed", "dask", "--scheduler uses a Dask cluster")
    from distributed import Client

    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # It would repeat each failure, with a traceback.
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"Cannot reach a Dask scheduler at {scheduler}. Is `dask scheduler` running there?"
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
        except TimeoutError as error:
            raise ClusterError(f"The scheduler has no worker. Start one with `dask worker {scheduler}`.") from error
        with _cluster_errors(client):
            yield Engine(sum(client.nthreads().values()), listener, client)


@contextmanager
def _cluster_errors(client: Any) -> Iterator[None]:
    if client is None:
        yield
        return
    from distributed.comm import CommClosedError

    try:
        yield
    except (CancelledError, CommClosedError) as error:
        raise ClusterError("Lost the Dask scheduler. Once it is back, the same command carries on.") from error


class _Opaque:
    """Dask looks inside tuples and dataclasses for other tasks. There are none."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _apply(function: _Opaque, item: _Opaque) -> Any:
    return function.value(item.value)


class _ClusterExecutor(Executor):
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

        self._executor.submit(_apply, _Opaque(function), _Opaque(*arguments)).add_done_callback(pass_on)
        return outer
