"""A sample of the images that a model is fitted on. One odd file costs only itself."""

from concurrent.futures import ThreadPoolExecutor

from somseg.batch.job import described
from somseg.batch.pool import run_jobs
from somseg.batch.reading import Reading
from somseg.batch.sources import Found, Source
from somseg.classes.sample import Sample
from somseg.classes.values import Profile
from somseg.core.errors import SomsegError
from somseg.core.progress import Listener
from somseg.core.scene import Scene

MOST_KINDS = 8


def sample_files(found: Found, reading: Reading, workers: int, listener: Listener) -> tuple[Sample, list[str]]:
    def read(source: Source) -> tuple[Scene, Profile] | str:
        try:
            image = reading.content(source)
            return image, Profile.of(image)
        except (SomsegError, OSError, MemoryError) as error:
            return described(error, source)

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
        self.kinds: list[tuple[Sample, list[Profile]]] = []

    def add(self, image: Scene, profile: Profile) -> None:
        kind = next((kind for kind in self.kinds if not kind[0].objection(profile)), None)
        if kind is None and len(self.kinds) < MOST_KINDS:
            self.kinds.append(kind := (Sample(), []))
        sample, profiles = kind or self.kinds[0]  # With no room for another kind, adding raises the objection.
        sample.add(image, profile)
        profiles.append(profile)

    def commonest(self) -> tuple[Sample, list[str]]:
        """The sample of the kind that most images have, and a message for each other image."""
        (sample, usual), *others = sorted(self.kinds, key=lambda kind: -len(kind[1]))
        objections = [str(sample.objection(profile)) for _, profiles in others for profile in profiles]
        if others and len(others[0][1]) == len(usual):
            raise SomsegError(objections[0])
        return sample, objections
