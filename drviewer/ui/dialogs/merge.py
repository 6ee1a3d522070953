"""Merge and split patients and visits."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from drviewer.presentation.wording import eye_name, patient_title, visit_date
from drviewer.records import filing
from drviewer.records.errors import RecordsError
from drviewer.records.unchanged import as_filed
from drviewer.records.visits import patient_visits
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.dialogs.base import Dialog
from drviewer.ui.dialogs.refile import patient_choices, typed_date
from drviewer.ui.session import Session

_NUMBER = Qt.ItemDataRole.UserRole


class FilingDialog(Dialog):
    """A text to type, a list to choose from, or both."""

    def __init__(self, parent: QWidget, session: Session, title: str, explanation: str) -> None:
        super().__init__(parent, title)
        assert session.visit
        self._session = session
        self._database = session.database
        self._visit = session.visit
        self.text = QLineEdit(maxLength=100)
        self.choices = QListWidget()
        self.problem = theme.label(tr("Patient → Reverse the last filing takes this back."), "muted")
        layout = QVBoxLayout(self)
        for widget in (theme.label(explanation), self.text, self.choices, self.problem, self.buttons()):
            layout.addWidget(widget)
        self.setMinimumWidth(460)

    def accept(self) -> None:
        try:
            with as_filed(self._database, self._visit):
                visit = self._file()
        except RecordsError as error:
            self.problem.setText(str(error))
        else:
            self._session.poll()
            self._session.open_visit(visit)
            super().accept()

    def _file(self) -> int:
        """Returns the visit to show."""
        raise NotImplementedError

    def _offer(self, choices: dict[int, str]) -> None:
        self.choices.clear()
        for number, title in choices.items():
            QListWidgetItem(title, self.choices).setData(_NUMBER, number)

    def _chosen(self) -> list[int]:
        if not self.choices.selectedItems():
            raise RecordsError(tr("Choose from the list."))
        return [item.data(_NUMBER) for item in self.choices.selectedItems()]


class MergePatientsDialog(FilingDialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        assert session.visit
        explanation = tr("All visits of {} go to the patient whom you choose. Signatures stay.")
        super().__init__(parent, session, tr("Merge patients"), explanation.format(patient_title(session.visit)))
        self.text.setPlaceholderText(tr("Search"))
        self.text.textChanged.connect(self._search)
        self._search("")

    def _search(self, text: str) -> None:
        found = patient_choices(self._session, text)
        self._offer({number: title for number, (_, title) in found.items() if number != self._visit.patient_id})

    def _file(self) -> int:
        filing.merge_patients(self._database, self._visit.patient_id, self._chosen()[0], self._session.reader)
        return self._visit.id


class SplitPatientDialog(FilingDialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(
            parent, session, tr("Split the patient"), tr("This visit goes to a new patient. Signatures stay.")
        )
        self.text.setPlaceholderText(tr("The new patient's name or number"))
        self.choices.hide()

    def _file(self) -> int:
        filing.split_patient(self._database, self._visit.id, self.text.text(), self._session.reader)
        return self._visit.id


class MergeVisitsDialog(FilingDialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        explanation = tr("This visit's photographs go to the visit that you choose. If signed, it is reopened.")
        super().__init__(parent, session, tr("Merge visits"), explanation)
        self.text.hide()
        others = [each for each in patient_visits(self._database, self._visit.patient_id) if each.id != self._visit.id]
        self._others = {each.id: each for each in others}
        self._offer({each.id: f"{visit_date(each)} · {', '.join(p.name for p in each.photos)}" for each in others})

    def _file(self) -> int:
        (into,) = self._chosen()
        with as_filed(self._database, self._others[into]):
            filing.merge_visits(self._database, self._visit.id, into, self._session.reader)
        return into


class SplitVisitDialog(FilingDialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        explanation = tr("The photographs that you choose become another visit. If signed, this one is reopened.")
        super().__init__(parent, session, tr("Split the visit"), explanation)
        self.text.setPlaceholderText(tr("Its date as YYYY-MM-DD, if known"))
        self.choices.setSelectionMode(QListWidget.SelectionMode.MultiSelection)
        self._offer({photo.id: f"{eye_name(photo.eye)} · {photo.name}" for photo in self._visit.photos})

    def _file(self) -> int:
        return filing.split_visit(self._database, self._chosen(), self._session.reader, typed_date(self.text))
