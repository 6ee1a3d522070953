"""Correct whose photograph this is, of which eye, and from when."""

import datetime
from pathlib import PurePath

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QListWidget, QListWidgetItem, QWidget

from drviewer.clinical.eyes import EYES
from drviewer.presentation.wording import eye_name
from drviewer.records.errors import RecordsError
from drviewer.records.filing import refile
from drviewer.records.patients import find_patients
from drviewer.records.unchanged import as_filed
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.dialogs.base import Dialog
from drviewer.ui.session import Session

_CHOICE = Qt.ItemDataRole.UserRole


class RefileDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, tr("Correct patient, date or eye"))
        assert session.visit and session.photo
        self._session = session
        self._visit = session.visit
        self._photo = session.photo
        self.patient = theme.configured(
            QLineEdit(), placeholderText=tr("Search, or type a new patient"), maxLength=100, minimumWidth=360
        )
        self.matches = theme.configured(QListWidget(), maximumHeight=130)
        self.date = QLineEdit(
            self._visit.date.isoformat() if self._visit.date else "", placeholderText=tr("YYYY-MM-DD")
        )
        self.eye = QComboBox()
        for eye in (*EYES, None):
            self.eye.addItem(eye_name(eye), eye)
        self.eye.setCurrentIndex((*EYES, None).index(self._photo.eye))
        self.whole_visit = QCheckBox(tr("Patient and date for all photographs of this visit"))
        self.problem = theme.label(tr("A signed visit that this changes is reopened."), "muted")
        form = QFormLayout(self)
        for title, field in (
            (tr("Eye"), self.eye),
            (tr("Patient"), self.patient),
            ("", self.matches),
            (tr("Date"), self.date),
            ("", self.whole_visit),
        ):
            form.addRow(title, field)
        form.addRow(self.problem)
        form.addRow(self.buttons())
        self.patient.textChanged.connect(self._search)
        self._search("")

    def accept(self) -> None:
        session = self._session
        database = self._session.database
        patient = self.matches.currentItem().data(_CHOICE)
        try:
            date = typed_date(self.date)
            others = self._visit.photos if self.whole_visit.isChecked() else ()
            eyes = {photo.id: photo.filed_eye for photo in others} | {self._photo.id: self.eye.currentData()}
            with as_filed(database, self._visit):
                visit = refile(database, eyes, session.reader, patient, date)
        except RecordsError as error:
            self.problem.setText(str(error))
        else:
            session.poll()
            session.open_visit(visit, self._photo.id)
            super().accept()

    def _search(self, text: str) -> None:
        """A likeness is only offered: the first choice is the patient of exactly that name, or a new one."""
        text = text.strip()
        choices: list[tuple[str, int | str]] = [(tr("Keep {}").format(self._visit.patient), self._visit.patient_id)]
        if text:
            found = patient_choices(self._session, text)
            choices = [(title, number) for number, (_, title) in found.items()]
            exact = sum(label.casefold() == text.casefold() for label, _ in found.values())
            choices.insert(1 if exact == 1 else 0, (tr("New patient: {}").format(text), text))
        self.matches.clear()
        for title, choice in choices:
            QListWidgetItem(title, self.matches).setData(_CHOICE, choice)
        self.matches.setCurrentRow(0)


def patient_choices(session: Session, text: str) -> dict[int, tuple[str, str]]:
    """The label of each patient who fits `text`, and a line that tells them from namesakes."""
    found = find_patients(session.database, text.strip())
    return {n: (label, f"{label} · {name or PurePath(scope).parent.name or scope}") for n, label, name, scope in found}


def typed_date(field: QLineEdit) -> datetime.date | None:
    try:
        return datetime.date.fromisoformat(field.text().strip()) if field.text().strip() else None
    except ValueError as error:
        raise RecordsError(tr("Write the date as 2026-03-25.")) from error
