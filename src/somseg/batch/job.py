"""One image, from its file to its record."""

import errno
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from somseg.batch.folder import STATE, owned_names
from somseg.batch.huge import Tiling
from somseg.batch.outputs import PREVIEWS, Outputs
from somseg.batch.reading import Reading
from somseg.batch.records import Records
from somseg.batch.sources import Source
from somseg.batch.tasks import Task
from somseg.core.atomic import remove, set_aside
from somseg.core.errors import SomsegError, is_out_of_memory
from somseg.core.parallel import using_workers
from somseg.files.scenes import release
from somseg.tiled.engine import ClusterError, Engine
from somseg.tiled.plan import tile_side

# Everything that each kind of task may have written for an image: folders, with their suffixes.
_RASTERS = (".png", ".tif")
_WRITTEN: dict[str, dict[str, tuple[str, ...]]] = {
    "results": {
        "labels": (*_RASTERS, ".zarr"),
        **dict.fromkeys(("means", "explain", "boundaries", "confidence"), _RASTERS),
        **dict.fromkeys(("overlays", f"{PREVIEWS}/images", f"{PREVIEWS}/overlays", f"{PREVIEWS}/patches"), (".jpg",)),
        "geojson": (".geojson",),
        "coco": (".json",),
        "svg": (".svg",),
    },
    "foreground": dict.fromkeys(("foreground", "cutouts"), _RASTERS),
}
FULL_DISK = {errno.ENOSPC, errno.EDQUOT}
Job = tuple[Source, str]  # With the key that its record is to have.


@dataclass(frozen=True)
class Worker:
    task: Task
    reading: Reading
    output: Path
    threads: int = 1

    @property
    def records(self) -> Records:
        return Records(self.output, self.task.kind)

    def __call__(self, job: Job) -> str | None:
        """Do an image in memory. Returns what went wrong; only a full disk or a lost cluster raises."""
        return self._recorded(job, lambda outputs: self.task.run(self.reading.read(job[0]), outputs, self.threads))

    def tiled(self, job: Job, side: int | None, engine: Engine) -> str | None:
        """The same, tile by tile. Finished tiles are kept until the image is done."""
        source, key = job
        tiles = self.output / STATE / "tiles" / self.records.path(source.stem).stem

        def run(outputs: Outputs) -> None:
            scene = self.reading.scene(source)
            chosen = tile_side(side, scene)
            folder = tiles / f"{key[:32]}-{chosen}"
            for stale in set(tiles.glob("*")) - {folder}:
                remove(set_aside(stale))
            self.task.run_tiled(Tiling(scene, chosen, engine, folder), outputs)

        try:
            problem = self._recorded(job, run)
        finally:
            release()
        if not problem:
            done = set_aside(tiles)
            with ThreadPoolExecutor(self.threads) as pool:
                list(pool.map(remove, list(done.glob("*/*"))))
            remove(done)
        return problem

    def _recorded(self, job: Job, run: Callable[[Outputs], None]) -> str | None:
        source, key = job
        try:
            self.forget(source.stem)
            outputs = Outputs(self.output, source)
            with using_workers(self.threads):
                run(outputs)
            self.records.write(source, key, outputs.files, outputs.tables, outputs.summary)
        except Exception as error:  # One image must not cost the others.
            if isinstance(error, ClusterError) or (isinstance(error, OSError) and error.errno in FULL_DISK):
                raise
            return described(error, source)
        return None

    def forget(self, stem: str) -> None:
        """Remove an image's outputs, so that none from other settings is left beside the new ones."""
        remove(self.records.path(stem))
        owned = owned_names(self.output)
        for folder, suffixes in _WRITTEN[self.task.kind].items():
            for suffix in suffixes if folder.split("/")[0] in owned else ():
                remove(self.output / folder / f"{stem}{suffix}")
        if "masks" in owned and self.task.kind == "results":
            for path in (self.output / "masks" / stem).glob("[0-9]*.*"):
                if path.is_file():
                    path.unlink()


def described(error: BaseException, source: Source) -> str:
    """One line that names the file."""
    if is_out_of_memory(error):
        text = "there is not enough memory for it. Try fewer --workers."
    elif isinstance(error, SomsegError | OSError):
        text = str(error)
    else:
        text = f"{type(error).__name__}: {error}"
    text = " ".join(text.splitlines())
    return text if source.path.name in text else f"{source.path}: {text}"
