"""One image, from its file to its staged outputs and record."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from somseg.batch.huge import Tiling
from somseg.batch.inputs import InputFile
from somseg.batch.outputs import FULL_DISK, Outputs
from somseg.batch.reading import ReadOptions
from somseg.batch.records import Record, Records
from somseg.batch.tasks import Task
from somseg.core.atomic import remove, set_aside
from somseg.core.errors import SomsegError, is_out_of_memory
from somseg.core.parallel import using_workers
from somseg.io.scenes import release
from somseg.tiled.engine import ClusterError, TileExecutor
from somseg.tiled.plan import tile_side

Job = tuple[InputFile, str]  # With the key that its record is to have.


@dataclass(frozen=True)
class Worker:
    """It writes only under `staged` and `tiles`, so one that outlives its run cannot harm the results."""

    task: Task
    reading: ReadOptions
    staged: Records
    tiles: Path
    threads: int = 1

    def __call__(self, job: Job) -> Record | str:
        """Do an image in memory. Returns its record, or what went wrong; only a full disk or a lost cluster raises."""
        return self._recorded(
            job, lambda outputs: self.task.run(self.reading.content(job[0], tiled=False), outputs, self.threads)
        )

    def tiled(self, job: Job, side: int | None, engine: TileExecutor) -> Record | str:
        """The same, tile by tile. Finished tiles stay until `remove_tiles`."""
        source, key = job

        def run(outputs: Outputs) -> None:
            scene = self.reading.content(source, tiled=True)
            chosen = tile_side(side, scene)
            folder = self._tiles_of(source) / f"{key[:32]}-{chosen}"
            for stale in set(folder.parent.glob("*")) - {folder}:
                remove(set_aside(stale))
            self.task.run_tiled(Tiling(scene, chosen, engine, folder), outputs)

        try:
            return self._recorded(job, run)
        finally:
            release()

    def remove_tiles(self, source: InputFile) -> None:
        done = set_aside(self._tiles_of(source))
        with ThreadPoolExecutor(self.threads) as pool:
            list(pool.map(remove, list(done.glob("*/*"))))
        remove(done)

    def _tiles_of(self, source: InputFile) -> Path:
        return self.tiles / self.staged.path(source.stem).stem

    def _recorded(self, job: Job, run: Callable[[Outputs], None]) -> Record | str:
        source, key = job
        try:
            outputs = Outputs(self.staged.output, source)
            with using_workers(self.threads):
                run(outputs)
            return self.staged.write(key, outputs)
        except Exception as error:  # One image must not cost the others.
            if stops_the_run(error):
                raise
            return describe_error(error, source)


def stops_the_run(error: Exception) -> bool:
    """Whether the next image would fare no better."""
    return isinstance(error, ClusterError) or (isinstance(error, OSError) and error.errno in FULL_DISK)


def describe_error(error: BaseException, source: InputFile) -> str:
    """One line that names the file."""
    if is_out_of_memory(error):
        text = "there is not enough memory for it. Try fewer --workers."
    elif isinstance(error, OSError) and error.strerror:
        text = f"{error.strerror}." if not error.filename else f"{error.strerror} ({Path(str(error.filename)).name})."
        return f"{source.path}: {text}"
    elif isinstance(error, SomsegError | OSError):
        text = str(error)
    else:
        text = f"{type(error).__name__}: {error}"
    text = " ".join(text.splitlines())
    return text if source.path.name in text else f"{source.path}: {text}"
