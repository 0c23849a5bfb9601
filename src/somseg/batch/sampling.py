"""A sample of the images that a model is fitted on. One odd file costs only itself."""

from concurrent.futures import ThreadPoolExecutor

from somseg.batch.inputs import InputFile, InputListing
from somseg.batch.job import describe_error
from somseg.batch.pool import run_jobs
from somseg.batch.reading import ReadOptions
from somseg.classes.calibration import ImageStats
from somseg.classes.patches import PatchSampler
from somseg.core.errors import SomsegError
from somseg.core.progress import Listener
from somseg.core.scene import Scene

MOST_KINDS = 8


def sample_files(
    found: InputListing, reading: ReadOptions, workers: int, listener: Listener
) -> tuple[PatchSampler, list[str]]:
    def read(source: InputFile) -> tuple[Scene, ImageStats] | str:
        try:
            image = reading.content(source)
            return image, ImageStats.from_scene(image)
        except (SomsegError, OSError, MemoryError) as error:
            return describe_error(error, source)

    samples, problems = _Kinds(), [message for _, message in found.failures]
    listener.started("Sampling", len(found.sources))
    for _, result in run_jobs(read, found.sources, lambda: ThreadPoolExecutor(workers), workers + 1):
        if isinstance(result, str):
            problems.append(result)
        else:
            samples.add(*result)
        listener.advanced()
    if not samples.kinds:
        raise SomsegError(" ".join(["There is no image to fit on.", *sorted(problems)[:3]]))
    sample, misfits = samples.commonest()
    return sample, sorted(problems + misfits)


class _Kinds:
    """A stray image with other bands must not stop a folder, wherever it comes in the order."""

    def __init__(self) -> None:
        self.kinds: list[tuple[PatchSampler, list[ImageStats]]] = []

    def add(self, image: Scene, profile: ImageStats) -> None:
        kind = next((kind for kind in self.kinds if not kind[0].mismatch(profile)), None)
        if kind is None and len(self.kinds) < MOST_KINDS:
            self.kinds.append(kind := (PatchSampler(), []))
        sample, profiles = kind or self.kinds[0]  # With no room for another kind, adding raises the objection.
        sample.add(image, profile)
        profiles.append(profile)

    def commonest(self) -> tuple[PatchSampler, list[str]]:
        """The sample of the kind that most images have, and a message for each other image."""
        (sample, usual), *others = sorted(self.kinds, key=lambda kind: -len(kind[1]))
        objections = [str(sample.mismatch(profile)) for _, profiles in others for profile in profiles]
        if others and len(others[0][1]) == len(usual):
            raise SomsegError(objections[0])
        return sample, objections
