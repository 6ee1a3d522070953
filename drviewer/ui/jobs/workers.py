"""Work that must not hold up the window. Stopping only signals: threads are joined after the window has gone."""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from drviewer.analysis import Analyser, ModelError
from drviewer.error_log import log_error
from drviewer.records.database import Database
from drviewer.records.errors import RecordsError, UnreachableError
from drviewer.records.queue import AnalysisQueue
from drviewer.records.settings import WorkstationSettings
from drviewer.translation import tr

Result = TypeVar("Result")
_NICENESS = 8
_stopped: list["Background"] = []  # kept here, as a QObject must not be destroyed by its last worker


class Background(QObject):
    """Runs functions in threads, and hands their results to the window's thread."""

    failed = Signal(str)
    _finished = Signal(object, object)

    def __init__(self, threads: int, repeats: bool = False) -> None:
        """Work that `repeats` by itself says nothing of a server that is away."""
        super().__init__()
        self._repeats = repeats
        self.stopping = threading.Event()  # long jobs look at this
        self.jobs = 0
        self._pool = ThreadPoolExecutor(threads)
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def run(self, work: Callable[[], Result], then: Callable[[Result], object] | None = None) -> "Future[Result]":
        self.jobs += 1
        future = self._pool.submit(work)
        future.add_done_callback(lambda done: self._finished.emit(done, then))
        return future

    def stop(self) -> None:
        self.stopping.set()
        self._pool.shutdown(wait=False, cancel_futures=True)
        for idle in [other for other in _stopped if not other.jobs]:
            _stopped.remove(idle)
            idle.join()
        _stopped.append(self)

    def join(self) -> None:
        self._pool.shutdown()

    def _deliver(self, future: "Future[Any]", then: Callable[[Any], object] | None) -> None:
        self.jobs -= 1
        if future.cancelled() or self.stopping.is_set():
            return
        error = future.exception()
        if isinstance(error, UnreachableError) and self._repeats:
            return
        if error:
            log_error(error)
            self.failed.emit(str(error) or type(error).__name__)
        elif then:
            then(future.result())


class Lookups(Background):
    """Small reads that the window can do without if they fail. Only a server's are worth a thread."""

    def __init__(self, database: Database) -> None:
        super().__init__(1, repeats=True)
        self._database = database

    def ask(self, work: Callable[[], Result], then: Callable[[Result], object]) -> None:
        if not self._database.is_shared:
            with suppress(RecordsError):  # the session's own poll reports it
                then(work())
        elif not self._database.is_away and not self.stopping.is_set():
            self.run(work, then)


def join_workers() -> None:
    """Wait for all that were stopped."""
    while _stopped:
        _stopped.pop().join()


class AnalysisWorker(Background):
    """Loads the models, and serves the queue."""

    progressed = Signal()
    noticed = Signal(str)

    def __init__(self, database: Database) -> None:
        super().__init__(1)
        self.queue = AnalysisQueue(database)
        self.analyser: Analyser | None = None

    def start(self, settings: WorkstationSettings) -> None:
        self.run(partial(self._serve, settings))

    def stop(self) -> None:
        self.queue.stop()
        super().stop()

    def _serve(self, settings: WorkstationSettings) -> None:
        if sys.platform == "linux":  # there it applies to this thread, and to those that it starts
            os.nice(_NICENESS)
        try:
            self.analyser = Analyser(settings.models or None, settings.device, self.noticed.emit, processes=True)
        except ModelError as error:
            self.noticed.emit(tr("Nothing can be analysed. {}").format(error))
        except Exception as error:
            self._report(error)
        else:
            self.progressed.emit()
            self.queue.serve(self.analyser, self.progressed.emit, self._report)

    def _report(self, error: Exception) -> None:
        if isinstance(error, UnreachableError):  # the window says so, and fills the queue again afterwards
            return
        if isinstance(error, RecordsError):
            self.noticed.emit(str(error))
        else:
            sys.excepthook(type(error), error, error.__traceback__)
