"""The entry point. Commands import what they need when they run, so that --help is instant."""

import atexit
import gc
import os
import sys

import typer

from somseg.cli import classes, evaluate, segment, view
from somseg.cli.messages import print_error
from somseg.core.errors import OptionError, SomsegError, is_out_of_memory
from somseg.core.version import __version__

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (
    segment.demo,
    segment.segment,
    segment.foreground,
    classes.fit,
    classes.classify,
    classes.edit,
    evaluate.evaluate,
    view.view,
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"somseg {__version__}")
        raise typer.Exit


@app.callback()
def _somseg(version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True)) -> None:
    """Segment images with no training set."""


def main() -> None:
    """Run the command. Its exit status is 0 if all is done, 1 if some input failed, and 2 for wrong usage."""
    # somseg spreads its own work over the cores; more threads below it would only compete.
    for name in "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM":
        os.environ.setdefault(name, "1")
    gc.set_threshold(100_000)  # Imports make many objects and little garbage.
    atexit.register(gc.freeze)  # Nor is it worth collecting on the way out.
    try:
        app(prog_name="somseg")
    except SomsegError as error:
        print_error(error)
        sys.exit(2 if isinstance(error, OptionError) else 1)
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        print_error(f"{error.strerror or error}{where}. Put that right, and the same command carries on.")
        sys.exit(1)
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        print_error("there is not enough memory. Try fewer --workers.")
        sys.exit(1)
