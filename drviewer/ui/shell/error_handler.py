"""What happens to an exception that nothing expected."""

import sys
import threading
from pathlib import Path

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication

from drviewer import error_log
from drviewer.records.errors import RecordsError, UnreachableError
from drviewer.translation import tr
from drviewer.ui.dialogs.base import complain

_QUIET_MILLISECONDS = 60_000  # before the same error is told again


class ErrorHandler(QObject):
    """Logs each from any thread, and tells the user in the window's."""

    _arose = Signal(str)

    def __init__(self, directory: Path) -> None:
        super().__init__()
        self._log = directory / error_log.NAME
        self._told: set[str] = set()
        self._arose.connect(self._tell, Qt.ConnectionType.QueuedConnection)

    def install(self) -> None:
        sys.excepthook = lambda _, error, __: self.report(error)
        # Our workers hand their errors to the hook above. What ends a library's own thread is nothing to act on.
        threading.excepthook = lambda thrown: error_log.log_error(thrown.exc_value or thrown.exc_type())

    def report(self, error: BaseException) -> None:
        if isinstance(error, UnreachableError) and QApplication.activeWindow():  # its window says so already
            return
        text = tr(
            "Something unexpected went wrong ({}), and the last action may not have been done. What was saved before "
            "is safe.\n\nIf it happens again, report it with {}, which holds no patient data."
        ).format(type(error).__name__, self._log)
        text = str(error) if isinstance(error, RecordsError) else text
        if text not in self._told:  # a fault in painting or polling comes again at once
            self._told.add(text)
            error_log.log_error(error)
            self._arose.emit(text)

    def _tell(self, text: str) -> None:
        complain(QApplication.activeWindow(), text)
        QTimer.singleShot(_QUIET_MILLISECONDS, self, lambda: self._told.discard(text))
