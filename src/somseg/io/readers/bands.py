"""Find the bands that the user chose."""

from collections.abc import Sequence
from dataclasses import replace

from somseg.core.errors import SomsegError
from somseg.io.readers.encoding import PixelEncoding, RawImage


def choose_bands(
    raw: RawImage, encoding: PixelEncoding, bands: Sequence[int | str] | None, name: str
) -> tuple[PixelEncoding, list[int] | None, tuple[str, ...] | None]:
    """Return the encoding to read by, the bands' indices (None for all), and their names if they have any.

    Alpha that is asked for is a band like any other, and then masks nothing.
    """
    opaque = replace(encoding, alpha=None, premultiplied=False)
    count = opaque.band_count(raw.samples.shape[2])
    alpha = count if encoding.alpha is None else opaque.band_count(encoding.alpha)
    given = raw.band_names if raw.band_names and len(raw.band_names) == count else ()
    names = tuple(label or f"band {i}" for i, label in enumerate(given, 1)) if any(given) else None
    chosen = [i for i in range(count) if i != alpha] if bands is None else _band_indices(bands, count, names, name)
    kept = tuple(names[i] for i in chosen) if names and any(given[:alpha] + given[alpha + 1 :]) else None
    if alpha in chosen:
        return opaque, chosen, kept
    return encoding, None if bands is None else [i - (i > alpha) for i in chosen], kept


def _band_indices(bands: Sequence[int | str], count: int, names: tuple[str, ...] | None, image: str) -> list[int]:
    """Turn band numbers and names into indices from 0. A name in another case matches if none does exactly."""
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
