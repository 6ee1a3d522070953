"""Choose letters, see them, and save or print them."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QListWidget, QPushButton, QRadioButton, QVBoxLayout, QWidget

from drviewer.exports import letters
from drviewer.exports.files import make_letter
from drviewer.exports.letters import Order
from drviewer.presentation.letter_templates import RESULT_LETTERS, LetterError
from drviewer.presentation.wording import letter_name, patient_title
from drviewer.records.errors import RecordsError
from drviewer.records.worklist import Row
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.dialogs.base import Button, Dialog
from drviewer.ui.dialogs.fields import DayEdit
from drviewer.ui.dialogs.templates import TemplatesDialog
from drviewer.ui.session import Session


class LettersDialog(Dialog):
    saved = Signal(object)  # orders
    printed = Signal(object)

    def __init__(self, parent: QWidget, session: Session, invitations: list[Order] | None = None) -> None:
        super().__init__(parent, tr("Letters"))
        self._session = session
        self._invitations = invitations
        visit = session.visit
        self._visit = visit.id if visit and visit.is_signed and visit.assigned else None
        self.orders: list[Order] = []
        self.this_visit = theme.configured(QRadioButton(tr("This visit")), enabled=self._visit is not None)
        self.whole_day = QRadioButton(tr("All that were signed on"))
        (self.this_visit if self._visit else self.whole_day).setChecked(True)
        self.day = DayEdit()
        self.kinds = {kind: theme.configured(QCheckBox(letter_name(kind)), checked=True) for kind in RESULT_LETTERS}
        self.list = QListWidget()
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.status = theme.label(style="muted")
        self.preview = theme.label(style="caution")
        titles = {"templates": tr("Templates…"), "save": tr("Save as PDF…"), "print": tr("Print…")}
        self.button = {name: QPushButton(title, autoDefault=False) for name, title in titles.items()}
        self.button["templates"].setEnabled(session.may("administer"))
        self.button["templates"].clicked.connect(self._edit_templates)
        self.button["save"].clicked.connect(lambda: self.saved.emit(self.orders))
        self.button["print"].clicked.connect(lambda: self.printed.emit(self.orders))
        self._lay_out()
        for signal in (self.this_visit.toggled, self.day.dateChanged, *(box.toggled for box in self.kinds.values())):
            signal.connect(self._fill)
        self.list.currentRowChanged.connect(self._show)
        self._fill()

    def _lay_out(self) -> None:
        left = QVBoxLayout()
        if self._invitations is None:
            day = QHBoxLayout()
            day.addWidget(self.whole_day)
            day.addWidget(self.day, 1)
            left.addWidget(self.this_visit)
            left.addLayout(day)
            for box in self.kinds.values():
                left.addWidget(box)
        left.addWidget(self.list, 1)
        left.addWidget(self.status)
        actions = QHBoxLayout()
        for widget in (*self.button.values(), self.buttons(Button.Close)):
            actions.addWidget(widget)
        left.addLayout(actions)
        height = round(0.85 * self.screen().availableSize().height())
        self.preview.setFixedSize(round(height / 2**0.5), height)
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        layout = QHBoxLayout(self)
        layout.addLayout(left, 1)
        layout.addWidget(self.preview)

    def _fill(self, *_: object) -> None:
        rows = self._session.rows
        ready, waiting = self._visits()
        kinds = [kind for kind, box in self.kinds.items() if box.isChecked()]
        self.orders = list(letters.orders_for(ready, kinds)) if self._invitations is None else self._invitations
        self.day.setEnabled(self.whole_day.isChecked())
        self.list.clear()
        self.list.addItems([f"{patient_title(rows[each.visit])} · {letter_name(each.kind)}" for each in self.orders])
        self.list.setCurrentRow(0)
        status = tr("Letters: {:,}.").format(len(self.orders))
        if waiting:
            status += " " + tr("Visits that wait for a second reading, a settlement or a patient: {:,}.").format(
                waiting
            )
        self.status.setText(status)
        for name in ("save", "print"):
            self.button[name].setEnabled(bool(self.orders))

    def _visits(self) -> tuple[list[Row], int]:
        """Those that get letters, and how many must wait."""
        session = self._session
        if self._invitations is not None:
            return [], 0
        if self._visit and self.this_visit.isChecked():
            return [session.rows[self._visit]], 0
        signed = letters.signed_on(session.rows.values(), self.day.day)
        ready = [row for row in signed if not letters.must_wait(row, session.clinic)]
        return sorted(ready, key=lambda row: (-row.outcome, row.patient)), len(signed) - len(ready)

    def _show(self, place: int) -> None:
        self.preview.clear()
        if not 0 <= place < len(self.orders):
            return
        ratio = self.devicePixelRatioF()
        try:
            page = make_letter(self._session.database, self.orders[place]).first_page(
                round(ratio * self.preview.height())
            )
        except (LetterError, RecordsError) as error:
            self.preview.setText(str(error))
        else:
            page.setDevicePixelRatio(ratio)
            self.preview.setPixmap(QPixmap.fromImage(page))

    def _edit_templates(self) -> None:
        TemplatesDialog(self, self._session).exec()
        self._show(self.list.currentRow())
