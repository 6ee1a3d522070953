"""The people who may sign in to the clinic's server."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QTreeWidget, QVBoxLayout, QWidget

from drviewer.clinical.roles import ROLES, Person
from drviewer.presentation.server import role_name
from drviewer.records.errors import RecordsError
from drviewer.records.postgres import people
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.dialogs.base import Button, Dialog, action_button, confirm, fill_table
from drviewer.ui.dialogs.fields import choice

if TYPE_CHECKING:
    from drviewer.records.postgres.database import ServerDatabase


class PeopleDialog(Dialog):
    def __init__(self, parent: QWidget, server: "ServerDatabase") -> None:
        super().__init__(parent, tr("People"))
        self._server = server
        self._people: list[Person] = []
        self.table = QTreeWidget()
        self.problem = theme.label(style="caution")
        buttons = self.buttons(Button.Close)
        self.add = action_button(buttons, tr("Add…"), lambda: self._ask(NewPersonDialog(self, server)))
        self.role = action_button(buttons, tr("Change the role…"), partial(self._ask_about, RoleDialog))
        self.password = action_button(buttons, tr("New password…"), partial(self._ask_about, PasswordDialog))
        self.remove = action_button(buttons, tr("Remove…"), self._remove)
        layout = QVBoxLayout(self)
        for widget in (self.table, self.problem, buttons):
            layout.addWidget(widget)
        self.resize(680, 400)
        self._fill()

    @property
    def _chosen(self) -> Person:
        return self._people[self.table.currentIndex().row()]

    def _fill(self) -> None:
        self._people = people.list_people(self._server)
        rows = [[person.name, person.account, role_name(person.role)] for person in self._people]
        fill_table(self.table, [tr("Name"), tr("User name"), tr("Role")], rows)
        self.table.setCurrentIndex(self.table.model().index(0, 0))
        for button in (self.role, self.password, self.remove):
            button.setEnabled(bool(rows))

    def _ask(self, dialog: Dialog) -> None:
        if dialog.exec():
            self._fill()

    def _ask_about(self, dialog: Callable[[QWidget, "ServerDatabase", Person], Dialog], *_: object) -> None:
        self._ask(dialog(self, self._server, self._chosen))

    def _remove(self) -> None:
        question = tr("Stop {} from signing in? Their signatures stay.").format(self._chosen.name)
        try:
            if confirm(self, question, tr("Remove")):
                people.give_role(self._server, self._chosen.account, None)
                self._fill()
        except RecordsError as error:
            self.problem.setText(str(error))


class _Form(Dialog):
    def __init__(self, parent: QWidget, title: str, fields: dict[str, QWidget], save: Callable[[], None]) -> None:
        super().__init__(parent, title)
        self._save = save
        self.problem = theme.label(style="caution")
        form = QFormLayout(self)
        for name, field in fields.items():
            form.addRow(name, field)
        form.addRow(self.problem)
        form.addRow(self.buttons())
        self.setMinimumWidth(64 * self.fontMetrics().averageCharWidth())

    def accept(self) -> None:
        try:
            self._save()
        except RecordsError as error:
            self.problem.setText(str(error))
        else:
            super().accept()


class NewPassword:
    """It is typed twice."""

    def __init__(self) -> None:
        self.first, self.second = (QLineEdit(echoMode=QLineEdit.EchoMode.Password) for _ in range(2))
        self.fields: dict[str, QWidget] = {tr("Password"): self.first, tr("Once more"): self.second}

    def text(self) -> str:
        if self.first.text() != self.second.text():
            raise RecordsError(tr("The two passwords differ."))
        return self.first.text()


class NewPersonDialog(_Form):
    def __init__(self, parent: QWidget, server: "ServerDatabase") -> None:
        name = QLineEdit(placeholderText=tr("As their signatures will show it"), maxLength=100)
        user = QLineEdit()
        role = _roles(None)
        password = NewPassword()

        def save() -> None:
            people.add_person(server, user.text().strip(), name.text(), role.currentData(), password.text())

        fields = {tr("Name"): name, tr("User name"): user, tr("Role"): role, **password.fields}
        super().__init__(parent, tr("Add a person"), fields, save)
        self.name, self.user, self.role, self.password = name, user, role, password


class RoleDialog(_Form):
    def __init__(self, parent: QWidget, server: "ServerDatabase", person: Person) -> None:
        role = _roles(person)

        def save() -> None:
            people.give_role(server, person.account, role.currentData())

        super().__init__(parent, person.name, {tr("Role"): role}, save)


class PasswordDialog(_Form):
    def __init__(self, parent: QWidget, server: "ServerDatabase", person: Person) -> None:
        password = NewPassword()

        def save() -> None:
            people.set_password(server, person.account, password.text())

        super().__init__(parent, tr("New password for {}").format(person.name), password.fields, save)


def _roles(person: Person | None) -> QComboBox:
    return choice({role_name(role): role for role in ROLES}, person and person.role)
