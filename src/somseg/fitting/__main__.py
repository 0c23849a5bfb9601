"""python -m somseg.fitting merge|foreground IMAGES TRUTH -o weights.npz"""

import argparse
import sys
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from somseg.core.errors import SomsegError
from somseg.fitting.examples import read_examples
from somseg.fitting.foreground import cases_of, fit_salience_weights
from somseg.fitting.merge import fit_merge_weights


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m somseg.fitting", description="Fit weights to labelled photos.")
    parser.add_argument("what", choices=["merge", "foreground"])
    parser.add_argument("images", type=Path, help="a folder of photos")
    parser.add_argument("truth", type=Path, help="a folder of label images or Berkeley .mat files, named alike")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the .npz file to write")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", type=float, default=1, help="scales the time that merge trains for")
    arguments = parser.parse_args()
    threadpool_limits(1)  # Sums in BLAS depend on its number of threads.
    try:
        arguments.output.parent.mkdir(parents=True, exist_ok=True)
        examples = read_examples(arguments.images, arguments.truth)
        if arguments.what == "merge":
            fit_merge_weights(examples, arguments.seed, arguments.effort, print).save(arguments.output)
        else:
            rng = np.random.default_rng(arguments.seed)
            fit_salience_weights([cases_of(example, rng) for example in examples], rng).save(arguments.output)
    except (SomsegError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
