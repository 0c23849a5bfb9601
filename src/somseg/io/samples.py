"""Find the two photos that scikit-learn ships."""

from importlib.metadata import distribution
from pathlib import Path

CREDIT = "Photos: china.jpg by danielbuechele and flower.jpg by vultilion, on Flickr, CC BY 2.0, from scikit-learn."


def sample_photos() -> list[Path]:
    installed = distribution("scikit-learn")  # Importing it would take a second.
    return [Path(str(installed.locate_file(f"sklearn/datasets/images/{name}.jpg"))) for name in ("china", "flower")]
