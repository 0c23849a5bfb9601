"""One image, from its file to its staged outputs and record."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from somseg.batch.inputs import InputFile
from somseg.batch.outputs import FULL_DISK, Outputs
from somseg.batch.reading import ReadOptions
from somseg.batch.records import Record, Records
from somseg.batch.tasks import Task, Tiling
from somseg.core.atomic import remove, set_aside
from somseg.core.errors import SomsegError, is_out_of_memory
from somseg.core.parallel import using_workers
from somseg.io.scenes import release
from somseg.tiled.executor import ClusterError, TileExecutor

Job = tuple[InputFile, str]  # With the key that its record is to have.


@dataclass(frozen=True)
class Worker:
    """Runs a task on one image at a time.

    It writes only under `staged` and `tiles`, so one that outlives its run cannot harm the results.
    """

    task: Task
    reading: ReadOptions
    staged: Records
    tiles: Path
    threads: int = 1

    def __call__(self, job: Job) -> Record | str:
        """Do an image in memory. Returns its record, or what went wrong; only a full disk or a lost cluster raises."""
        return self._run(job, None)

    def tiled(self, job: Job, side: int | None, executor: TileExecutor) -> Record | str:
        """Do an image tile by tile. Finished tiles stay until `remove_tiles`."""
        try:
            return self._run(job, Tiling(side, executor, self._tiles_of(job[0]), job[1][:32]))
        finally:
            release()

    def remove_tiles(self, source: InputFile) -> None:
        done = set_aside(self._tiles_of(source))
        with ThreadPoolExecutor(self.threads) as pool:
            list(pool.map(remove, list(done.glob("*/*"))))
        remove(done)

    def _tiles_of(self, source: InputFile) -> Path:
        return self.tiles / self.staged.path(source.stem).stem

    def _run(self, job: Job, tiling: Tiling | None) -> Record | str:
        source, key = job
        try:
            outputs = Outputs(self.staged.output, source, tiling.executor if tiling else TileExecutor())
            with using_workers(self.threads):
                self.task.run(self.reading.content(source, tiled=bool(tiling)), outputs, tiling)
            return self.staged.write(key, outputs)
        except Exception as error:  # One image must not cost the others.
            if stops_the_run(error):
                raise
            return describe_error(error, source)


def stops_the_run(error: Exception) -> bool:
    """Tell whether the next image would fare no better."""
    return isinstance(error, ClusterError) or (isinstance(error, OSError) and error.errno in FULL_DISK)


def describe_error(error: BaseException, source: InputFile) -> str:
    """Describe an error in one line that names the file."""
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
