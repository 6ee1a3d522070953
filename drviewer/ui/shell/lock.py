"""Lock a window on a server when nobody is using it."""

import hmac
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QWindow
from PySide6.QtWidgets import QApplication, QDialog, QWidget

from drviewer.clinical.roles import Person
from drviewer.records.address import Address
from drviewer.records.errors import UnreachableError
from drviewer.translation import tr
from drviewer.ui.dialogs.base import Button
from drviewer.ui.dialogs.sign_in import SignInDialog
from drviewer.ui.session import Session

if TYPE_CHECKING:
    from drviewer.records.postgres.database import ServerDatabase

_LOOK_MILLISECONDS = 1000
_USE = frozenset(
    getattr(QEvent.Type, name) for name in ("ShortcutOverride", "KeyPress", "MouseButtonPress", "MouseMove", "Wheel")
)


class Lock(QObject):
    """Photographs are still taken in and analysed behind it."""

    person_changed = Signal()

    def __init__(self, window: QWidget, session: Session, server: "ServerDatabase", parts: Sequence[QWidget]) -> None:
        """`parts` are those of the window that show patients."""
        super().__init__(window)
        self._window = window
        self._session = session
        self._server = server
        self._parts = parts
        self.dialog: SignInDialog | None = None
        self.last_use = time.time()  # the clock on the wall, which goes on while the computer sleeps
        self.timer = QTimer(self, interval=_LOOK_MILLISECONDS)
        self.timer.timeout.connect(self._lock_if_idle)
        self.timer.start()
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusWindowChanged.connect(self._watch)

    def note_use(self) -> None:
        self.last_use = time.time()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in _USE:
            self._lock_if_idle()  # the first key after a night's sleep comes before the timer
            self.note_use()
        return False

    def lock(self) -> None:
        if self._session.is_locked:
            return
        self._session.set_locked(True)
        if popup := QApplication.activePopupWidget():
            popup.close()
        for other in reversed(self._window.findChildren(QWidget)):
            if other.isWindow() and other.isVisible():
                other.close()
        self._show_parts(False)
        self._ask()

    def _ask(self) -> None:
        self.dialog = dialog = SignInDialog(self._window, tr("Locked"), self._server.address, self._vouch)
        dialog.remember.hide()
        dialog.box.button(Button.Cancel).setText(tr("Quit"))
        dialog.box.button(Button.Cancel).clicked.connect(self._window.close)
        dialog.finished.connect(self._answered)
        dialog.setWindowModality(Qt.WindowModality.WindowModal)
        dialog.show()

    def _watch(self, window: QWindow | None) -> None:
        """A filter on the whole application would see every event, and slow the painting."""
        if window:
            window.installEventFilter(self)

    def _lock_if_idle(self) -> None:
        minutes = self._session.clinic.lock_minutes
        if minutes and self.timer.isActive() and time.time() - self.last_use > 60 * minutes:
            self.lock()

    def _vouch(self, address: Address) -> Person | None:
        """The server decides, as a password may have been withdrawn. While it is away, whoever locked it can go on."""
        known = self._server.address
        try:
            return self._server.vouch_for(address.user, address.password)
        except UnreachableError:
            if address.user == known.user and hmac.compare_digest(address.password.encode(), known.password.encode()):
                return self._server.person
            raise

    def _answered(self, result: int) -> None:
        assert self.dialog
        dialog, self.dialog = self.dialog, None
        dialog.deleteLater()
        if result != QDialog.DialogCode.Accepted:
            QTimer.singleShot(0, self, self._ask_again)
            return
        is_another = dialog.address.user != self._server.address.user
        self._server.act_as(dialog.address.user, dialog.address.password, dialog.answer)
        if is_another:
            self.person_changed.emit()
        self.note_use()
        self._session.set_locked(False)
        self._show_parts(True)
        self._window.setFocus()

    def _ask_again(self) -> None:
        """Esc must not leave a locked window with nothing to type into."""
        if self._window.isVisible():
            self._ask()

    def _show_parts(self, shown: bool) -> None:
        for part in self._parts:
            part.setVisible(shown)
