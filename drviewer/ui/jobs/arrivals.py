"""Bring photographs into the records: opened by hand, or from the watched folder."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from drviewer.intake.discovery import Discovery, Source
from drviewer.intake.files import Listing, list_files, passed_over_text
from drviewer.intake.naming import Remembered
from drviewer.intake.rules import load_rules
from drviewer.intake.watcher import GLIMPSES_TO_A_LOOK, Watcher
from drviewer.records.errors import UnreachableError
from drviewer.records.photographs import retry_files, take_in_chunks, unrecorded_files
from drviewer.records.settings import remember_source
from drviewer.records.visits import load_photo, load_photos
from drviewer.translation import tr
from drviewer.ui.jobs.workers import Background
from drviewer.ui.session import Session

_WATCH_MILLISECONDS = 2000
_RETRY_MILLISECONDS = 5000
_MANY_FILES = 500
_HEAD_START_SECONDS = 5


class Arrivals(QObject):
    arrived = Signal()
    doubted = Signal(object, object)  # the paths that were opened, and their families of names
    _first_found = Signal(int)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._database = session.database
        self.background = Background(1)
        self.watching = Background(1, repeats=True)  # a slow share must not hold up a folder that is opened by hand
        self._cancellations: dict[tuple[Path, ...], threading.Event] = {}  # by what was opened
        self._interrupted: list[tuple[Sequence[Path], threading.Event]] = []  # by a server that was away
        self._told_of_doubt = False
        self._is_eager = False
        self._watcher: Watcher | None = None
        self._watched_was_there = True
        self.watch_timer = QTimer(self, interval=_WATCH_MILLISECONDS)
        self.watch_timer.timeout.connect(self._watch)
        self.retry_timer = QTimer(self, interval=_RETRY_MILLISECONDS)
        self.retry_timer.timeout.connect(self._retry)
        self.background.failed.connect(session.noticed)
        self.watching.failed.connect(session.noticed)
        self._first_found.connect(self._show)
        session.reconnected.connect(self._retry)

    def start(self) -> None:
        self.watch_timer.start()
        self.retry_timer.start()

    def watch_eagerly(self, eager: bool) -> None:
        """While a photographer waits for each picture."""
        self._is_eager = eager
        self.watch_timer.setInterval(_WATCH_MILLISECONDS // (GLIMPSES_TO_A_LOOK if eager else 1))

    def open(self, paths: Sequence[Path], shows_first: bool = True) -> None:
        cancelled = self._cancellations.setdefault(tuple(paths), threading.Event())

        def work() -> str:
            try:
                return take()
            except UnreachableError:
                self._interrupted.append((paths, cancelled))
                return tr("The rest of the photographs will be taken in when the server is back.")

        def take() -> str:
            discovery = self._discover(list_files(paths, self.background.stopping.is_set))
            if discovery.questions:
                self.doubted.emit(paths, discovery.questions)
            is_large = len(discovery.listing.files) > _MANY_FILES
            found = self._take(discovery.sources(), cancelled, shows_first, is_large)
            nothing = "" if found else tr("No photographs were found in {}. ").format(", ".join(map(str, paths)))
            return (nothing + passed_over_text(discovery.listing.passed_over)).strip()

        self.background.run(work, self._say)

    def accept_reading(self, paths: Sequence[Path], sources: Iterable[Remembered]) -> None:
        """What was taken in meanwhile is refiled, and is not analysed again."""
        with self._session.reporting():
            for source in sources:
                remember_source(self._database, source)
        self._cancellations.pop(tuple(paths), threading.Event()).set()
        self.open(paths)

    def cancel(self) -> None:
        while self._cancellations:
            self._cancellations.popitem()[1].set()

    def stop(self) -> None:
        self.watch_timer.stop()
        self.retry_timer.stop()
        self.background.stop()
        self.watching.stop()

    def _discover(self, listing: Listing) -> Discovery:
        settings = self._session.workstation
        rules = load_rules(settings.patient_list, settings.name_pattern)
        return Discovery(listing, rules, settings.sources, settings.watched_folder)

    def _take(
        self,
        sources: Iterable[Source],
        cancelled: threading.Event | None = None,
        shows_first: bool = False,
        is_large: bool = False,
    ) -> bool:
        """Returns whether there were any."""
        found = False
        for photos in take_in_chunks(self._database, sources):
            if shows_first and not found:
                self._first_found.emit(load_photo(self._database, photos[0], whole=False).visit)
            self.arrived.emit()
            if is_large and not found:
                self._await_result(photos[0])
            found = True
            if self.background.stopping.is_set() or (cancelled and cancelled.is_set()):
                break
        return found

    def _await_result(self, photo: int) -> None:
        """Copying thousands of files would take the cores from the first patient's analysis."""
        deadline = time.monotonic() + _HEAD_START_SECONDS
        while time.monotonic() < deadline and not self.background.stopping.wait(0.05):
            if not any(each.pending for each in load_photos(self._database, [photo], whole=False)):
                return

    def _say(self, text: str) -> None:
        if text:
            self._session.noticed.emit(text)

    def _show(self, visit: int) -> None:
        self._session.poll()
        self._session.open_visit(visit)

    def _retry(self) -> None:
        while self._interrupted and not self._session.trouble:
            paths, cancelled = self._interrupted.pop(0)
            if not cancelled.is_set():
                self.open(paths, shows_first=False)
        # `arrived` also queues what another program has filed.
        self._unless_busy(partial(retry_files, self._database), lambda _: self.arrived.emit())

    def _watch(self) -> None:
        if folder := self._session.workstation.watched_folder:
            if self._watcher is None or self._watcher.folder != Path(folder):
                self._watcher = Watcher(Path(folder))
            self._unless_busy(partial(self._look, self._watcher), self._report_watch)

    def _unless_busy(self, work: Callable[[], bool], then: Callable[[bool], object]) -> None:
        if self.watching.jobs < 2 and not self._session.trouble:  # one of each kind, however the timers fall
            self.watching.run(work, then)

    def _look(self, watcher: Watcher) -> bool:
        if files := unrecorded_files(self._database, watcher.look(self._is_eager)):
            discovery = self._discover(watcher.listing())
            self._take(discovery.sources(files))
            if discovery.questions and not self._told_of_doubt:
                self._told_of_doubt = True
                text = tr(
                    "Photographs in the watched folder are unassigned. Open that folder once, to confirm its names."
                )
                self._session.noticed.emit(text)
        watcher.taken()
        return watcher.folder.is_dir()

    def _report_watch(self, there: bool) -> None:
        if self._watched_was_there and not there:
            self._session.noticed.emit(tr("The watched folder cannot be reached."))
        self._watched_was_there = there
