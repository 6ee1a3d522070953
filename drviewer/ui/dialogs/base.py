"""What dialogs have in common."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QMessageBox,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from drviewer.files import unused_name
from drviewer.translation import tr
from drviewer.ui import theme

Button = QDialogButtonBox.StandardButton


class Dialog(QDialog):
    def __init__(self, parent: QWidget | None, title: str) -> None:
        super().__init__(parent)
        theme.configured(self, windowTitle=title)

    def buttons(self, which: Button = Button.Ok | Button.Cancel) -> QDialogButtonBox:
        box = QDialogButtonBox(which)
        box.accepted.connect(self.accept)
        box.rejected.connect(self.reject)
        for button in box.buttons():
            button.setIcon(QIcon())
        return box

    def exec(self) -> int:
        try:
            return super().exec()
        finally:
            self.deleteLater()


def fill_table(table: QTreeWidget, headings: list[str], rows: Sequence[list[str]]) -> None:
    table.clear()
    table.setRootIsDecorated(False)
    table.setHeaderLabels(headings)
    table.addTopLevelItems([QTreeWidgetItem(row) for row in rows])
    for column in range(len(headings)):
        table.resizeColumnToContents(column)
    for column in range(len(headings) - 1):  # the last fills the rest
        table.setColumnWidth(column, table.columnWidth(column) + 16)


def action_button(box: QDialogButtonBox, title: str, run: Callable[[], object]) -> QPushButton:
    """One that leaves the dialog open."""
    button = box.addButton(title, QDialogButtonBox.ButtonRole.ActionRole)
    button.setAutoDefault(False)
    button.clicked.connect(run)
    return button


def ask_file(parent: QWidget, suggestion: str) -> Path | None:
    suffix = Path(suggestion).suffix
    name, _ = QFileDialog.getSaveFileName(parent, tr("Save"), str(Path.home() / suggestion), f"*{suffix}")
    if not name:
        return None
    # The dialog asked about overwriting only the name that was typed.
    return Path(name) if name.lower().endswith(suffix) else unused_name(Path(name + suffix))


def confirm(parent: QWidget | None, question: str, verb: str) -> bool:
    box = _box(parent, question, QMessageBox.StandardButton.Cancel)
    yes = box.addButton(verb, QMessageBox.ButtonRole.DestructiveRole)
    box.setDefaultButton(QMessageBox.StandardButton.Cancel)
    box.exec()
    return box.clickedButton() is yes


def complain(parent: QWidget | None, problem: str) -> None:
    _box(parent, problem, QMessageBox.StandardButton.Close).exec()


def _box(parent: QWidget | None, text: str, buttons: QMessageBox.StandardButton) -> QMessageBox:
    box = QMessageBox(QMessageBox.Icon.Warning, "DR Viewer", text, buttons, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    return box
