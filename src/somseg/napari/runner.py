"""Run work off the interface thread, with a progress bar and a Cancel button."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from qtpy.QtCore import QTimer, Signal
from qtpy.QtWidgets import QHBoxLayout, QProgressBar, QPushButton, QWidget

from somseg.core.progress import Listener
from somseg.napari.controls import fill, text
from somseg.napari.host import notify


class Cancelled(BaseException):
    """Stops a job. It is not an `Exception`, so that a batch does not take it for one image's failure."""


@dataclass(eq=False)
class Job(Listener):
    """Holds one piece of work and its progress. `work` runs on a thread, and `done` gets its result."""

    work: Callable[["Job"], Any]
    done: Callable[[Any], None]
    wanted: bool = True
    total: int = 0
    count: int = 0
    result: Any = None
    error: Exception | None = None
    finished: threading.Event = field(default_factory=threading.Event)

    def started(self, what: str, total: int) -> None:
        self.total, self.count = total, 0
        self._raise_if_cancelled()

    def advanced(self) -> None:
        self.count += 1
        self._raise_if_cancelled()

    def _raise_if_cancelled(self) -> None:
        if not self.wanted:
            raise Cancelled

    def run(self) -> None:
        try:
            self.result = self.work(self)
        except Cancelled:
            pass
        except Exception as error:
            self.error = error
        finally:
            self.finished.set()


def _cancel_jobs(jobs: list[Job], *_: Any) -> None:
    for job in jobs:
        job.wanted = False


class Runner(QWidget):
    """Runs one job at a time. A new one takes the place of any other, whose result is never delivered."""

    stopped = Signal()  # The newest job failed or was cancelled.
    progressed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._running: Job | None = None
        self._waiting: Job | None = None
        self._label, self._bar, self.cancel_button = text(), QProgressBar(), QPushButton("Cancel")
        self._bar.setTextVisible(False)
        self.cancel_button.clicked.connect(self.cancel)
        fill(QHBoxLayout(self), self._label, self._bar, self.cancel_button).setContentsMargins(0, 0, 0, 0)
        # Polled, so that a thread never calls into a widget that has been closed.
        self._timer = QTimer(self, interval=10)
        self._timer.timeout.connect(self._poll)
        self._newest: list[Job] = []
        self.destroyed.connect(partial(_cancel_jobs, self._newest))
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(True)  # Or the buttons would jump at every stroke.
        self.setSizePolicy(policy)
        self.hide()

    @property
    def busy(self) -> bool:
        return self._running is not None

    def start(self, what: str, work: Callable[[Job], Any], done: Callable[[Any], None]) -> None:
        """Run `work` in the background under the title `what`, then call `done` on the interface thread."""
        self.drop()
        self._waiting = Job(work, done)
        self._newest[:] = [self._waiting]
        self._label.setText(what)
        self._bar.setRange(0, 0)
        self.show()
        self._poll()

    def drop(self) -> None:
        """Abandon the jobs quietly. One that is under way runs on unseen until its next report of progress."""
        if self._running:
            self._running.wanted = False
        self._waiting = None
        self._newest.clear()
        self.hide()

    def cancel(self) -> None:
        self.drop()
        self.stopped.emit()

    def _poll(self) -> None:
        """Show the running job's progress or, once it has ended, start the next or deliver its result."""
        job = self._running
        if job and not job.finished.is_set():
            if job.wanted and job.total and (self._bar.maximum(), self._bar.value()) != (job.total, job.count):
                self._bar.setRange(0, job.total)
                self._bar.setValue(job.count)
                self.progressed.emit()
            return
        self._running, self._waiting = self._waiting, None
        if self._running:
            threading.Thread(target=self._running.run, daemon=True).start()
            self._timer.start()
            return
        self._timer.stop()
        self._newest.clear()
        self.hide()
        if job and job.wanted and job.error:
            self.stopped.emit()
            notify(job.error)
        elif job and job.wanted:
            job.done(job.result)
