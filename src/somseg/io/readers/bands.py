"""The user's choice of bands."""

from collections.abc import Sequence

import numpy as np

from somseg.core.errors import OptionError, SomsegError, check_whole


def check_bands(bands: object) -> None:
    if bands is None:
        return
    if isinstance(bands, str | bytes) or not isinstance(bands, Sequence | np.ndarray) or len(bands) == 0:
        raise OptionError(f"bands must be a list of band numbers or names, such as [4, 3, 2], not {bands!r}.")
    for band in bands:
        if not isinstance(band, str):
            check_whole("A band", band, 1)


def band_indices(bands: Sequence[int | str], count: int, names: tuple[str, ...] | None, image: str) -> list[int]:
    """Indices from 0. A name in another case matches too, if none matches exactly."""
    indices = []
    for band in bands:
        if isinstance(band, str):
            found = [i for i, name in enumerate(names or ()) if name == band]
            found = found or [i for i, name in enumerate(names or ()) if name.casefold() == band.casefold()]
        else:
            found = [int(band) - 1] if band <= count else []
        if len(found) != 1:
            known = f"1 to {count}" if count > 1 else "only 1"
            known += f" ({', '.join(map(repr, names))})" if names else ", with no names"
            problem = "more than one band" if found else "no band"
            raise SomsegError(f"{image} has {problem} {band!r}. Its bands are {known}.")
        indices += found
    return indices
