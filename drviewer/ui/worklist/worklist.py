"""The left of the window: the visits, and the open visit's photographs."""

import datetime
import html
from bisect import bisect_left, insort
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QTableView,
    QVBoxLayout,
    QWidget,
)

from drviewer.clinical.arbitration import State
from drviewer.clinical.grades import GradingScheme
from drviewer.clinical.verdicts import Ground
from drviewer.files import printable
from drviewer.presentation.wording import level_name
from drviewer.records.values import PhotoRecord
from drviewer.records.visit import Visit
from drviewer.records.visits import load_visit
from drviewer.records.worklist import UNSIGNED, Filter, Row, arrival, drawn_urgency, urgency
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.jobs.workers import Lookups
from drviewer.ui.session import Session
from drviewer.ui.worklist.rows import RowDelegate, RowModel
from drviewer.ui.worklist.thumbnails import Thumbnails


class Worklist(QWidget):
    looked_ahead = Signal()  # a server has said which photographs come next

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._ordered: list[Row] = []
        self._order: Callable[[Row], tuple[float, ...]] = urgency
        self._visited: set[int] = set()
        self._coming: tuple[Row | None, list[PhotoRecord]] = (None, [])
        self._open: int | None = None
        self._lookups = Lookups(session.database)
        self.thumbnails = Thumbnails(session)
        self.model = RowModel()
        self.search = QLineEdit(placeholderText=tr("Search patients or dates"), clearButtonEnabled=True)
        self.state = _choices({
            tr("All"): frozenset(State),
            tr("To read"): UNSIGNED,
            tr("Signed"): frozenset(State) - UNSIGNED,
            tr("Disputed"): frozenset([State.DISPUTED]),
            tr("Look again"): frozenset([State.LOOK_AGAIN]),
        })  # fmt: skip
        self._scheme = session.clinic.grading
        self.grade = _choices(_grade_filters(self._scheme))
        self.period = _choices(
            {tr("Date"): None, tr("Today"): 0, tr("7 days"): 6, tr("30 days"): 29, tr("A year"): 365}
        )
        self.table = theme.configured(
            QTableView(), objectName="worklist", focusPolicy=Qt.FocusPolicy.NoFocus, showGrid=False
        )
        self._delegate = RowDelegate(session, self.model, self.thumbnails)
        self.table.setModel(self.model)
        self.table.setItemDelegate(self._delegate)
        self.table.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self._size_rows()
        self.table.horizontalHeader().hide()
        self.table.verticalHeader().hide()
        self._count = theme.label(style="muted", wrap=False)
        self.photographs = theme.configured(
            QListWidget(), objectName="photographs", focusPolicy=Qt.FocusPolicy.NoFocus, iconSize=QSize(32, 32)
        )
        self.photographs.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._lay_out()
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._open_first)
        for choice in (self.state, self.grade, self.period):
            choice.currentIndexChanged.connect(self._filter)
        self.table.pressed.connect(self._open_row)
        self.photographs.itemPressed.connect(lambda item: session.choose_photo(item.data(Qt.ItemDataRole.UserRole)))
        session.rows_changed.connect(self._sort)
        session.rows_replaced.connect(self._replace)
        session.changed.connect(self._follow)
        self.thumbnails.loaded.connect(self._follow)

    def step(self, step: int) -> None:
        if rows := self.model.rows:
            place = self._place()
            self._session.open_visit(rows[0 if place is None else max(0, min(len(rows) - 1, place + step))].id)

    def next_to_read(self) -> Row | None:
        """The most urgent visit that awaits this reader, and that nobody else is reading.

        One that was passed over comes after the rest.
        """
        session = self._session
        wanted = (State.SIGNED,) if session.second_reading else UNSIGNED
        current = session.visit and session.visit.id
        passed_over = None
        for row in self.model.rows if session.second_reading else self.model.rows[: self._first_signed()]:
            if row.state in wanted and row.id != current and row.id not in session.marks.others:
                if row.id not in self._visited:
                    return row
                passed_over = passed_over or row
        return passed_over

    def coming_photos(self) -> list[PhotoRecord]:
        """The photographs that the next visit will open with."""
        row = self.next_to_read()
        if row != self._coming[0]:
            self._coming = row, []
            if row:
                load = partial(load_visit, self._session.database, row.id, whole=False)
                self._lookups.ask(load, partial(self._keep_coming, row))
        return self._coming[1]

    def stop(self) -> None:
        self._lookups.stop()
        self.thumbnails.lookups.stop()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.FontChange:
            self._size_rows()
        super().changeEvent(event)

    def _keep_coming(self, row: Row, visit: Visit) -> None:
        if row == self._coming[0]:
            self._coming = row, [photo for photo in visit.photos if photo.id in row.thumbnails]
            if self._session.database.is_shared:
                self.looked_ahead.emit()

    def _size_rows(self) -> None:
        self.table.verticalHeader().setDefaultSectionSize(3 * self.fontMetrics().height() + 16)

    def _lay_out(self) -> None:
        choices = QHBoxLayout()
        head = QVBoxLayout()
        layout = QVBoxLayout(self)
        for choice in (self.state, self.grade, self.period):
            choices.addWidget(choice, 1)
        head.setContentsMargins(8, 8, 8, 6)
        head.setSpacing(6)
        head.addWidget(self.search)
        head.addLayout(choices)
        head.addWidget(self._count)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(head)
        layout.addWidget(self.table, 1)
        layout.addWidget(self.photographs)

    def _sort(self) -> None:
        if self._scheme is not self._session.clinic.grading:
            self._scheme = self._session.clinic.grading
            _offer(self.grade, _grade_filters(self._scheme))
        self._order = arrival if self._session.listing.is_blind else self._urgency
        self._ordered = sorted(filter(self._is_listed, self._session.rows.values()), key=self._order)
        self.grade.setEnabled(not self._session.listing.is_blind)
        self._filter()

    def _urgency(self, row: Row) -> tuple[float, ...]:
        return drawn_urgency(row) if self._session.listing.is_drawn(row) else urgency(row)

    def _replace(self, rows: list[tuple[Row | None, Row | None]]) -> None:
        for before, after in rows:
            if before:
                place = bisect_left(self._ordered, self._order(before), key=self._order)
                if self._ordered[place : place + 1] == [before]:
                    del self._ordered[place]
            if after and self._is_listed(after):
                insort(self._ordered, after, key=self._order)
        self._filter()

    def _is_listed(self, row: Row) -> bool:
        return not self._session.second_reading or self._session.listing.is_for_second_reading(row)

    def _filter(self) -> None:
        days = self.period.currentData()
        since = "" if days is None else (datetime.date.today() - datetime.timedelta(days)).isoformat()
        grades = self.grade.currentData() if self.grade.isEnabled() else None
        chosen = Filter(self.search.text(), self.state.currentData(), grades, since, self._scheme.name)
        self.model.replace(chosen.apply(self._ordered, self._session.listing.is_drawn))
        waiting = sum(row.state in UNSIGNED for row in self.model.rows[: self._first_signed()])
        count = tr("{:,} for a second reading") if self._session.second_reading else tr("{:,} listed, {:,} to read")
        loading = "" if self._session.has_all_rows else tr("; loading the signed visits…")
        self._count.setText(count.format(len(self.model.rows), waiting) + loading)

    def _first_signed(self) -> int:
        """In either order, what is unsigned or disputed comes before the rest."""
        return bisect_left(self.model.rows, True, key=lambda row: row.state >= State.SIGNED)

    def _follow(self) -> None:
        session = self._session
        if session.visit and session.visit.id != self._open:
            self._open = session.visit.id
            self._visited.add(self._open)
            if (place := self._place()) is not None:
                self.table.scrollTo(self.model.index(place))
        self.table.viewport().update()
        photos = session.visit.photos if session.visit else ()
        while self.photographs.count() != len(photos):
            if self.photographs.count() < len(photos):
                self.photographs.addItem(QListWidgetItem())
            else:
                self.photographs.takeItem(0)
        for place, photo in enumerate(photos):
            item = self.photographs.item(place)
            text = self._describe(photo)
            item.setText(text.replace("\n", "\u2028"))
            item.setIcon(QIcon(self.thumbnails.get(photo.id)))
            item.setToolTip(
                f"<p>{html.escape(printable(str(photo.path)))}<br>{html.escape(text.partition(chr(10))[2])}</p>"
            )
            item.setData(Qt.ItemDataRole.UserRole, photo.id)
            if photo is session.photo:
                self.photographs.setCurrentRow(place)
        self.photographs.setVisible(bool(photos))
        self.photographs.setFixedHeight(min(len(photos), 4) * max(0, self.photographs.sizeHintForRow(0)) + 4)

    def _describe(self, photo: PhotoRecord) -> str:
        review = self._session.review
        assert review is not None
        verdict = review.verdict(photo)
        problem = photo.findings.message if photo.findings and not review.correction(photo).ungradable else None
        if photo.availability == "waiting":
            result = tr("Not analysed yet")
        elif not self._session.reveals(photo):
            result = tr("Grade this photograph")
        elif verdict.ground == Ground.SET_ASIDE:
            result = tr("Set aside")
        elif photo.trouble == "missing":
            result = tr("Its file is missing")
        else:
            result = (problem if verdict.grade is None else None) or level_name(verdict.level)
        name = photo.name.replace("\n", " ")
        return f"{photo.eye or '?'} · {name}\n{result}"

    def _place(self) -> int | None:
        current = self._session.visit and self._session.visit.id
        return next((place for place, row in enumerate(self.model.rows) if row.id == current), None)

    def _open_row(self, index: QModelIndex) -> None:
        self.window().setFocus()
        self._session.open_visit(self.model.rows[index.row()].id)

    def _open_first(self) -> None:
        if self.model.rows:
            self._open_row(self.model.index(0))


def _choices(options: dict[str, object]) -> QComboBox:
    box = theme.configured(QComboBox(), focusPolicy=Qt.FocusPolicy.TabFocus, minimumContentsLength=4)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    _offer(box, options)
    return box


def _offer(box: QComboBox, options: dict[str, object]) -> None:
    box.clear()
    for text, value in options.items():
        box.addItem(text, value)
    box.view().setMinimumWidth(box.view().sizeHintForColumn(0) + 30)


def _grade_filters(scheme: GradingScheme) -> dict[str, object]:
    title = "R{}" if scheme.by_signs else tr("Grade {}")
    return {
        tr("Grade"): None,
        **{title.format(grade): frozenset([grade]) for grade in scheme.grades},
        f"{title.format(scheme.referable)}+": frozenset(scheme.grades[scheme.referable :]),
        tr("No grade"): frozenset([None]),
    }
