"""One image, from its file to its record."""

import errno
from dataclasses import dataclass
from pathlib import Path

from somseg.batch.folder import owned_names, remove
from somseg.batch.outputs import PREVIEWS, Outputs
from somseg.batch.reading import Reading
from somseg.batch.records import Records
from somseg.batch.sources import Source
from somseg.batch.tasks import Task
from somseg.core.errors import SomsegError
from somseg.core.parallel import using_workers

# Everything that each kind of task may have written for an image: folders, with their suffixes.
_RASTERS = (".png", ".tif")
_WRITTEN: dict[str, dict[str, tuple[str, ...]]] = {
    "results": {
        **dict.fromkeys(("labels", "means", "explain", "boundaries", "confidence"), _RASTERS),
        **dict.fromkeys(("overlays", f"{PREVIEWS}/images", f"{PREVIEWS}/overlays", f"{PREVIEWS}/patches"), (".jpg",)),
        "geojson": (".geojson",),
        "coco": (".json",),
        "svg": (".svg",),
    },
    "foreground": dict.fromkeys(("foreground", "cutouts"), _RASTERS),
}
FULL_DISK = {errno.ENOSPC, errno.EDQUOT}


@dataclass(frozen=True)
class Worker:
    task: Task
    reading: Reading
    output: Path
    threads: int = 1

    @property
    def records(self) -> Records:
        return Records(self.output, self.task.kind)

    def __call__(self, job: tuple[Source, str]) -> str | None:
        """Do a source, and record it under a key. Returns what went wrong; only a full disk raises."""
        source, key = job
        try:
            self.forget(source.stem)
            outputs = Outputs(self.output, source.stem, source.path.suffix)
            with using_workers(self.threads):
                self.task.run(self.reading.read(source), outputs, self.threads)
            self.records.write(source, key, outputs.files, outputs.tables, outputs.summary)
        except Exception as error:  # One image must not cost the others.
            if isinstance(error, OSError) and error.errno in FULL_DISK:
                raise
            return described(error, source)
        return None

    def forget(self, stem: str) -> None:
        """Remove an image's outputs, so that none from other settings is left beside the new ones."""
        remove(self.records.path(stem))
        owned = owned_names(self.output)
        for folder, suffixes in _WRITTEN[self.task.kind].items():
            for suffix in suffixes if folder.split("/")[0] in owned else ():
                (self.output / folder / f"{stem}{suffix}").unlink(missing_ok=True)
        if "masks" in owned and self.task.kind == "results":
            for path in (self.output / "masks" / stem).glob("[0-9]*.*"):
                if path.is_file():
                    path.unlink()


def described(error: BaseException, source: Source) -> str:
    """One line that names the file."""
    if isinstance(error, MemoryError):
        text = "there is not enough memory for it. Try fewer --workers."
    elif isinstance(error, SomsegError | OSError):
        text = str(error)
    else:
        text = f"{type(error).__name__}: {error}"
    text = " ".join(text.splitlines())
    return text if source.path.name in text else f"{source.path}: {text}"
