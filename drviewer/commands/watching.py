"""`drviewer import --watch`: take in and analyse whatever comes, until stopped."""

import signal
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from drviewer.analysis import Analyser
from drviewer.commands.terminal import say
from drviewer.intake.discovery import Discovery
from drviewer.intake.watcher import Watcher
from drviewer.records.database import Database
from drviewer.records.errors import RecordsError
from drviewer.records.photographs import retry_files, take_in_chunks, unrecorded_files
from drviewer.records.queue import AnalysisQueue

_TURN_SECONDS = 0.5
_LOOK_SECONDS = 2  # between looks at the folders; a file that stands still for so long is complete


class Watch:
    def __init__(
        self, database: Database, analyser: Analyser, folders: Sequence[Path], discover: Callable[..., Discovery]
    ) -> None:
        self._database = database
        self._analyser = analyser
        self._watchers = [Watcher(folder) for folder in folders]
        self._discover = discover
        self._queue = AnalysisQueue(database)
        self._next_look = 0.0
        self._said = ""

    def run(self) -> NoReturn:
        """It outlasts a server that is away, or a disk that is full."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # as a service manager stops it
        watching = f"watching; device: {self._analyser.engine.device_name}"
        self._queue.resume_rechecks()
        self._say_once(watching)
        while True:
            try:
                self._turn()
                self._say_once(watching)
            except RecordsError as error:
                self._say_once(str(error))
            time.sleep(_TURN_SECONDS)

    def _turn(self) -> None:
        self._look_if_due()
        self._queue.resume()
        for _ in self._queue.drain(self._analyser):
            self._look_if_due()

    def _look_if_due(self) -> None:
        if time.monotonic() < self._next_look:
            return
        for watcher in self._watchers:
            if files := unrecorded_files(self._database, watcher.look()):
                discovery = self._discover(watcher.listing(), watched=str(watcher.folder))
                for _ in take_in_chunks(self._database, discovery.sources(files)):
                    self._queue.resume()
            watcher.taken()
        retry_files(self._database)
        self._next_look = time.monotonic() + _LOOK_SECONDS

    def _say_once(self, text: str) -> None:
        """A service's messages go to a log, so they name no file and no patient."""
        if text != self._said:
            self._said = text
            say(text)
