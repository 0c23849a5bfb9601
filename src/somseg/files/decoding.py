"""From a file to an `Image`: pick the reader, and apply what the file says."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from somseg.core.errors import SomsegError, is_out_of_memory
from somseg.core.image import Image
from somseg.files.readers.bands import band_indices
from somseg.files.readers.gdal_masks import MaskFile
from somseg.files.readers.limits import Unreadable
from somseg.files.readers.meaning import Meaning, interpret
from somseg.files.readers.orientation import upright
from somseg.files.readers.places import declared_nodata, read_place, sidecars
from somseg.files.readers.stored import Stored

if TYPE_CHECKING:
    import PIL.Image

# Each is a module of `readers`, imported on first use, with `read(path, plane) -> Stored`.
_SUFFIXES = {
    "photos": ".jpg .jpeg .jpe .jfif .mpo .png .apng .webp .gif .bmp .avif",
    "tiff": ".tif .tiff .btf .tf8 .svs .qptiff",
    "jpeg2000": ".jp2 .j2k .j2c .jpf .jpx",
    "heic": ".heic .heif .hif",
    "pnm": ".pbm .pgm .ppm .pnm",
    "npy": ".npy",
    "ome_zarr": ".zarr",
}


_READERS = {suffix: reader for reader, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


IMAGE_SUFFIXES: frozenset[str] = frozenset(_READERS)


def from_pillow(pil_image: "PIL.Image.Image", name: str = "The image") -> Image:
    """A PIL image's current frame, with its orientation, profile and transparency applied as for a file."""
    from somseg.files.readers.photos import stored_from

    with blaming(name):
        return finished(stored_from(pil_image), name)


def reader_of(path: Path) -> str | None:
    return _READERS.get(path.suffix.lower())


def files_behind(path: Path) -> list[Path]:
    """Every file that an image is read from."""
    files = [path, *sidecars(path)]
    if reader_of(path) == "tiff":
        from somseg.files.readers.tiff_metadata import companions

        with suppress(Exception):  # Reading it will say what is wrong.
            files += companions(path)
    return files


def read_whole(path: Path, name: str, plane: int | None = None, bands: Sequence[int | str] | None = None) -> Image:
    stored, beside = read_stored(path, plane), sidecars(path)
    stored = replace(stored, place=read_place(path, stored.geo_driver, beside))
    return finished(stored, name, bands, declared_nodata(beside))


def read_stored(path: Path, plane: int | None) -> Stored:
    if path.is_dir() and reader_of(path) != "ome_zarr":
        raise Unreadable("it is a folder, not an image file")
    if path.stat().st_size == 0 and path.is_file():
        raise Unreadable("the file is empty")
    if (reader := reader_of(path)) is None:
        raise Unreadable(f"its name does not end in an image suffix ({' '.join(sorted(IMAGE_SUFFIXES))})")
    stored = import_module(f"somseg.files.readers.{reader}").read(path, plane)
    height, width = stored.samples.shape[:2]
    return MaskFile(path, (height, width)).applied(stored, slice(0, height), slice(0, width))


def finished(
    stored: Stored,
    name: str,
    bands: Sequence[int | str] | None = None,
    nodata: float | None = None,
) -> Image:
    """A whole image or a window of one. `nodata` overrides the file's own."""
    meaning = stored.meaning if nodata is None else replace(stored.meaning, nodata=nodata)
    meaning, chosen, names = _choose_bands(stored, meaning, bands, name)
    pixels, valid = interpret(stored.samples, meaning, chosen)
    image = Image.from_array(pixels, name, bands_last=True).masked(valid).masked(stored.valid)
    image = replace(image, place=stored.place, pixel_size=stored.pixel_size, band_names=names, position=stored.position)
    return upright(image, stored.orientation)


def _choose_bands(
    stored: Stored, meaning: Meaning, bands: Sequence[int | str] | None, name: str
) -> tuple[Meaning, list[int] | None, tuple[str, ...] | None]:
    """The meaning to read by, and the indices and names of the bands. Alpha that is asked for is a band like any."""
    opaque = replace(meaning, alpha=None, premultiplied=False)
    count = opaque.band_count(stored.samples.shape[2])
    alpha = count if meaning.alpha is None else opaque.band_count(meaning.alpha)
    given = stored.band_names if stored.band_names and len(stored.band_names) == count else ()
    names = tuple(each or f"band {i}" for i, each in enumerate(given, 1)) if any(given) else None
    chosen = [i for i in range(count) if i != alpha] if bands is None else band_indices(bands, count, names, name)
    kept = tuple(names[i] for i in chosen) if names and any(given[:alpha] + given[alpha + 1 :]) else None
    if alpha in chosen:
        return opaque, chosen, kept
    return meaning, None if bands is None else [i - (i > alpha) for i in chosen], kept


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Decoders raise almost any type of error on a damaged file. Turn each into one line that names the file."""
    try:
        yield
    except SomsegError:
        raise
    except Exception as error:
        if is_out_of_memory(error):
            cause = "there is not enough memory"
        elif isinstance(error, OSError) and error.strerror:
            cause = error.strerror
        elif isinstance(error, Unreadable | ImportError):
            cause = str(error)
        else:
            cause = f"it is damaged or of an unsupported kind ({str(error).strip() or type(error).__name__})"
        raise SomsegError(f"Cannot read {name}: {' '.join(cause.split())}.") from error
