"""Sign in to a server."""

from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QWidget

from drviewer.records.address import Address
from drviewer.records.errors import RecordsError
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.dialogs.base import Button, Dialog
from drviewer.ui.jobs.workers import Background


class SignInDialog(Dialog):
    """`attempt` runs in a thread. It raises if the server refuses, and else gives the dialog's `answer`."""

    def __init__(
        self, parent: QWidget | None, title: str, address: Address, attempt: Callable[[Address], object]
    ) -> None:
        super().__init__(parent, title)
        self.address = address
        self.answer: Any = None
        self.background = Background(1)
        self._attempt = attempt
        self.explanation = theme.label(tr("Sign in to {}.").format(address.title), "muted")
        self.user = QLineEdit(address.user)
        self.password = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self.remember = QCheckBox(tr("Keep the password in this computer's keyring"))
        self.problem = theme.label(style="caution")
        self.box = self.buttons()
        self.form = QFormLayout(self)
        self.form.addRow(self.explanation)
        self.form.addRow(tr("User name"), self.user)
        self.form.addRow(tr("Password"), self.password)
        self.form.addRow("", self.remember)
        self.form.addRow(self.problem)
        self.form.addRow(self.box)
        self.setMinimumWidth(72 * self.fontMetrics().averageCharWidth())
        (self.password if address.user else self.user).setFocus()
        self.background.failed.connect(self._refuse)

    def accept(self) -> None:
        if self.background.jobs:
            return
        if not self.user.text().strip() or not self.password.text():
            self.problem.setText(tr("Enter your user name and password."))
            return
        address = self.entered().signed_in(self.user.text().strip(), self.password.text())
        remembers = None if self.remember.isHidden() else self.remember.isChecked()
        self.problem.setText(tr("Asking the server…"))
        self.box.button(Button.Ok).setEnabled(False)
        self.background.run(lambda: (address, self._attempt(address), _keep(address, remembers)), self._succeed)

    def done(self, result: int) -> None:
        self.background.stop()
        self.password.clear()
        super().done(result)

    def entered(self) -> Address:
        return self.address

    def _succeed(self, outcome: tuple[Address, object, str]) -> None:
        self.address, self.answer, remark = outcome
        self.problem.setText(remark)
        super().accept()

    def _refuse(self, problem: str) -> None:
        self.problem.setText(problem)
        self.resize(self.width(), self.heightForWidth(self.width()))  # a server's reason can take several lines
        self.box.button(Button.Ok).setEnabled(True)
        self.password.selectAll()
        self.password.setFocus()


def _keep(address: Address, remembers: bool | None) -> str:
    """Returns why the password could not be kept. With None, the keyring stays as it is."""
    from drviewer.records.passwords import forget_password, remember_password  # slow to import

    try:
        if remembers is not None:
            (remember_password if remembers else forget_password)(address)
    except RecordsError as error:
        return str(error)
    return ""
