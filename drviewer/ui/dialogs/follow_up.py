"""Who is due, who is overdue, and which referrals are open."""

import datetime
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QFormLayout,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QPushButton,
    QTabBar,
    QTableView,
    QVBoxLayout,
    QWidget,
)

from drviewer.clinical.follow_up import Stage, needs_note
from drviewer.presentation import follow_up
from drviewer.presentation.wording import OUTCOME_COLOURS, patient_title
from drviewer.records import recalls
from drviewer.records.errors import RecordsError
from drviewer.records.recalls import Entry, ListName
from drviewer.records.steps import note_step
from drviewer.records.unchanged import as_listed
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.dialogs.base import Button, Dialog
from drviewer.ui.dialogs.fields import DayEdit
from drviewer.ui.session import Session

Index = QModelIndex | QPersistentModelIndex
_OUTCOME_COLUMN = 2
_MEASURED_ROWS = 20  # for the columns' widths
_RECALL_ACTIONS = ("invite", "sent", "left")
_ACTIONS: dict[ListName, tuple[str, ...]] = {
    "referrals": ("sent", "seen", "closed", "open"),
    "overdue": _RECALL_ACTIONS,
    "due": _RECALL_ACTIONS,
    "later": _RECALL_ACTIONS,
    "closed": ("open",),
}


class EntryModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self.name: ListName = "referrals"
        self._headings = follow_up.headings()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.entries)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self._headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        is_heading = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self._headings[section] if is_heading else None

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        entry = self.entries[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return follow_up.cells(entry, self.name, datetime.date.today())[index.column()]
        if role == Qt.ItemDataRole.ForegroundRole and index.column() == _OUTCOME_COLUMN:
            return QColor(OUTCOME_COLOURS[entry.follow_up.outcome])
        if role == Qt.ItemDataRole.BackgroundRole and recalls.needs_action(entry, datetime.date.today()):
            return QColor(theme.ALARM).darker(260)
        return None


class FollowUpDialog(Dialog):
    invited = Signal(object)  # entries
    saved = Signal(object)

    def __init__(self, parent: QWidget, session: Session, has_reader: Callable[[], bool]) -> None:
        super().__init__(parent, tr("Recalls and referrals"))
        self._session = session
        self._has_reader = has_reader
        self._names = list(follow_up.list_titles())
        self.tabs = QTabBar(expanding=False)
        for title in follow_up.list_titles().values():
            self.tabs.addTab(title)
        self.search = QLineEdit(placeholderText=tr("Search patients"), clearButtonEnabled=True)
        self.model = EntryModel()
        self.table = self._table()
        self.status = theme.label(style="muted")
        self.problem = theme.label(style="caution")
        titles = {
            "visit": tr("Open the visit"),
            "invite": tr("Invitations…"),
            "sent": tr("Referral sent…"),
            "seen": tr("Seen…"),
            "closed": tr("Close the referral…"),
            "left": tr("Stop recalling…"),
            "open": tr("Reopen…"),
        }
        self.button = {name: QPushButton(title, autoDefault=False) for name, title in titles.items()}
        self.button["visit"].clicked.connect(self._open_visit)
        self.button["invite"].clicked.connect(lambda: self.invited.emit(self.selected))
        for stage in ("sent", "seen", "closed", "left", "open"):
            self.button[stage].clicked.connect(partial(self._note, stage))
        self._lay_out()
        self.table.activated.connect(self._open_visit)
        self.table.selectionModel().selectionChanged.connect(self._offer)
        for signal in (self.tabs.currentChanged, self.search.textChanged, session.rows_changed, session.rows_replaced):
            signal.connect(self._fill)
        self._fill()
        self.table.setFocus()

    @property
    def selected(self) -> list[Entry]:
        spans = self.table.selectionModel().selection().toList()
        places = {place for span in spans for place in range(span.top(), span.bottom() + 1)}
        return [self.model.entries[place] for place in sorted(places)]

    def _table(self) -> QTableView:
        table = theme.configured(QTableView(), showGrid=False, wordWrap=False, tabKeyNavigation=False)
        table.setModel(self.model)
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 12)
        header = theme.configured(table.horizontalHeader(), highlightSections=False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setResizeContentsPrecision(_MEASURED_ROWS)
        return table

    def _lay_out(self) -> None:
        top = QHBoxLayout()
        top.addWidget(self.tabs, 3)
        top.addWidget(self.search, 1)
        actions = QHBoxLayout()
        for button in self.button.values():
            actions.addWidget(button)
        save = QPushButton(tr("Save as CSV…"), autoDefault=False)
        save.clicked.connect(lambda: self.saved.emit(self.model.entries))
        actions.addStretch(1)
        actions.addWidget(save)
        actions.addWidget(self.buttons(Button.Close))
        layout = QVBoxLayout(self)
        layout.addLayout(top)
        layout.addWidget(self.table, 1)
        layout.addWidget(self.status)
        layout.addWidget(self.problem)
        layout.addLayout(actions)
        self.problem.hide()
        self.resize(self.screen().availableSize() * 0.85)

    def _fill(self, *_: object) -> None:
        session = self._session
        name = self._names[self.tabs.currentIndex()]
        kept = {entry.row.id for entry in self.selected} if name == self.model.name else set()
        entries = recalls.listed(name, session.rows.values(), session.clinic, datetime.date.today())
        shown = [entry for entry in entries if entry.row.signer or not session.listing.withholds(entry.row)]
        status = tr("{:,} listed").format(len(shown))
        if hidden := len(entries) - len(shown):
            status += " · " + tr("{:,} more are reopened, and hidden until they are graded and signed").format(hidden)
        if text := self.search.text().casefold().strip():
            shown = [entry for entry in shown if text in patient_title(entry.row).casefold()]
        self.status.setText(status)
        self.model.beginResetModel()
        self.model.name = name
        self.model.entries = shown
        self.model.endResetModel()
        for column in range(1, self.model.columnCount()):
            self.table.resizeColumnToContents(column)
            self.table.setColumnWidth(column, self.table.columnWidth(column) + 24)
        selection = QItemSelection()
        for place in (place for place, entry in enumerate(shown if kept else ()) if entry.row.id in kept):
            selection.select(self.model.index(place, 0), self.model.index(place, self.model.columnCount() - 1))
        self.table.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.Select)
        self._offer()

    def _offer(self) -> None:
        for name, button in self.button.items():
            button.setVisible(name == "visit" or name in _ACTIONS[self.model.name])
            button.setEnabled(self.table.selectionModel().hasSelection())

    def _open_visit(self) -> None:
        if entries := self.selected:
            self._session.open_visit(entries[0].row.id)
            self.accept()

    def _note(self, stage: Stage, *_: object) -> None:
        session = self._session
        entries = self.selected
        if not self._has_reader():
            return
        question = StepDialog(self, self.button[stage].text().rstrip("…"), stage, entries)
        if not question.exec():
            return
        refusals = []
        for entry in entries:
            try:
                with as_listed(session.database, entry.row):
                    note_step(
                        session.database, entry.row.id, entry.follow_up.outcome, stage, session.reader, *question.answer
                    )
            except RecordsError as error:
                refusals.append(f"{patient_title(entry.row)}: {error}")
        theme.show_text(self.problem, "\n".join(refusals[:3]))
        session.poll()


class StepDialog(Dialog):
    def __init__(self, parent: QWidget, title: str, stage: Stage, entries: list[Entry]) -> None:
        super().__init__(parent, title)
        self.answer = datetime.date.today(), ""
        self._needs_note = any(needs_note(entry.follow_up.stage, stage) for entry in entries)
        self.day = DayEdit()
        self.note = QLineEdit(maxLength=500)
        self.problem = theme.label(style="caution")
        who = patient_title(entries[0].row) if len(entries) == 1 else tr("{:,} patients").format(len(entries))
        form = QFormLayout(self)
        form.addRow(theme.label(who, "title"))
        form.addRow(tr("Date"), self.day)
        form.addRow(tr("Reason") if self._needs_note else tr("Note"), self.note)
        form.addRow(self.problem)
        form.addRow(self.buttons())
        self.setMinimumWidth(420)
        self.note.setFocus()

    def accept(self) -> None:
        if self._needs_note and not self.note.text().strip():
            self.problem.setText(tr("Give a reason."))
        else:
            self.answer = self.day.day, self.note.text()
            super().accept()
