"""python -m benchmarks DATA [NAME ...]"""

import argparse
from importlib import import_module
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

NAMES = [
    "floors",
    "papers",
    "merge",
    "formats",
    "folders",
    "classes",
    "claims",
    "huge",
    "viewer",
    "features",
    "by_hand",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure somseg beside its peers.")
    parser.add_argument("data", type=Path, help="the data folder that docs/figures.md describes")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(NAMES)}; all by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"unknown benchmark: {', '.join(unknown)}")
    cv2.setNumThreads(1)
    for name in arguments.names or NAMES:
        module = import_module(f"benchmarks.{name}")
        with threadpool_limits(1):  # After the import, so that it covers the peers' libraries.
            module.run(arguments.data)
