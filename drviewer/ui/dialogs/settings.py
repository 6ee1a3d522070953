"""The settings dialog."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace
from PySide6.QtCore import QBuffer, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSpinBox,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from drviewer.analysis import ModelError
from drviewer.analysis.calibration import load_calibration
from drviewer.clinical.grades import ICDR, SCHEMES
from drviewer.clinical.other_findings import OTHER_FINDINGS
from drviewer.clinical.outcomes import Outcome
from drviewer.clinical.policy import USUAL_PERIODS
from drviewer.intake.rules import RuleError, load_rules
from drviewer.network.checks import check_settings
from drviewer.network.errors import NetworkError
from drviewer.presentation.wording import grade_name, other_finding_name, outcome_name, period_name, scheme_name
from drviewer.records.errors import RecordsError
from drviewer.records.settings import AnySettings, ClinicSettings, WorkstationSettings
from drviewer.records.workstation import joined_server
from drviewer.translation import ENGLISH, language_name, languages, tr
from drviewer.ui import theme
from drviewer.ui.dialogs.base import Dialog
from drviewer.ui.dialogs.echo import EchoButton
from drviewer.ui.dialogs.fields import PeriodEdit, choice, lines, side_by_side, with_chooser
from drviewer.ui.session import Session

_LOGO_SIDE = 600
_USUAL_SHARE = 10


class SettingsDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, tr("Settings"))
        self._session = session
        self._stored: dict[str, Any] = asdict(session.clinic) | asdict(session.workstation)
        self._values: dict[str, Callable[[], Any]] = {}
        self.fields: dict[str, QWidget] = {}
        self.changes_server = False  # the user wants to join one, or to leave it
        self.tabs = QTabWidget()
        self.problem = theme.label(style="caution")
        self._reports()
        self._screening()
        self._due_dates()
        self._other_findings()
        self._importing()
        self._analysis()
        self._dicom()
        self._display()
        self._server()
        for name in self.fields.keys() & set(ClinicSettings.__struct_fields__):
            if not session.may("administer"):
                self.fields[name].setEnabled(False)
        layout = QVBoxLayout(self)
        for widget in (self.tabs, self.problem, self.buttons()):
            layout.addWidget(widget)
        self.resize(124 * self.fontMetrics().averageCharWidth(), 44 * self.fontMetrics().height())
        self.resize(self.size().boundedTo(self.screen().availableSize() * 0.92))

    def accept(self) -> None:
        values = {name: read() for name, read in self._values.items()}
        try:
            load_rules(values["patient_list"], values["name_pattern"])
            check_settings(*self._entered())
            if re.search(r"\s", values["patient_number_system"]):
                raise ValueError(tr("The FHIR system is an address without spaces, such as urn:oid:2.25.7."))
            if values["models"]:
                load_calibration(Path(values["models"]))
            if any(
                soonest > latest or not latest for soonest, latest in (*values["intervals"], values["oedema_interval"])
            ):
                raise ValueError(tr("An interval must end after at least a month, and not before it starts."))
            self._session.save_entered(self._stored, values)
        except (RuleError, ModelError, NetworkError, RecordsError, ValueError) as error:
            self.problem.setText(str(error))
        else:
            super().accept()

    def _reports(self) -> None:
        form = self._page(tr("Reports"), of_clinic=True)
        form.addRow(tr("Clinic"), self._text("clinic"))
        self._logo = self._stored["logo"]
        self._values["logo"] = lambda: self._logo
        self._logo_button = QPushButton(tr("Remove") if self._logo else tr("Choose…"), autoDefault=False)
        self._logo_button.clicked.connect(self._change_logo)
        form.addRow(tr("Logo"), self._logo_button)
        form.addRow(tr("Letterhead"), self._lines("letterhead"))
        form.addRow(tr("Eye clinic's address"), self._lines("eye_clinic"))
        form.addRow(tr("FHIR system of patient numbers"), self._text("patient_number_system", "urn:oid:…"))

    def _screening(self) -> None:
        form = self._page(tr("Screening"), of_clinic=True)
        form.addRow(tr("Grading scheme"), self._choice("scheme", {scheme_name(name): name for name in SCHEMES}))
        form.addRow(theme.label(tr("Visits that are graded already keep their scheme."), "muted"))
        fields: dict[str, object] = {tr("One, centred on the macula"): 1, tr("Two: macula and disc"): 2}
        form.addRow(tr("Photographs of each eye"), self._choice("fields_per_eye", fields))
        stored = self._stored["second_reading_share"]
        self.fields["second_reading"] = wanted = QCheckBox(tr("Send every diseased eye to a second reading"))
        self.fields["second_reading_share"] = share = QSpinBox(maximum=100, suffix="%")
        wanted.toggled.connect(share.setEnabled)
        share.setValue(_USUAL_SHARE if stored is None else stored)
        share.setEnabled(False)
        wanted.setChecked(stored is not None)
        self._values["second_reading_share"] = lambda: share.value() if wanted.isChecked() else None
        form.addRow(tr("Quality assurance"), wanted)
        form.addRow(tr("and of the rest"), share)
        self.fields["blind_share"] = blind = QSpinBox(maximum=100, suffix="%", value=self._stored["blind_share"])
        self._values["blind_share"] = blind.value
        form.addRow(tr("Visits read blind, at random"), blind)

    def _due_dates(self) -> None:
        form = self._page(tr("Due dates"), of_clinic=True)
        periods = {name: PeriodEdit(self._session.clinic.period(name)) for name in USUAL_PERIODS}
        self.fields |= periods
        self._values["periods"] = lambda: {
            name: field.period for name, field in periods.items() if field.period != USUAL_PERIODS[name]
        }
        for name, field in periods.items():
            form.addRow(period_name(name), field)
        form.addRow(theme.label(tr("INTERNATIONAL SCALE: NEXT VISIT, IN MONTHS"), "section"))
        titles = [*map(grade_name, ICDR.grades), tr("Oedema risk 2")]
        pairs = []
        for title, interval in zip(titles, (*self._stored["intervals"], self._stored["oedema_interval"]), strict=True):
            pairs.append([QSpinBox(maximum=60, value=months) for months in interval])
            form.addRow(title, side_by_side(pairs[-1][0], theme.label(tr("to"), wrap=False), pairs[-1][1]))
        self._values["intervals"] = lambda: tuple(tuple(box.value() for box in pair) for pair in pairs[:-1])
        self._values["oedema_interval"] = lambda: tuple(box.value() for box in pairs[-1])

    def _other_findings(self) -> None:
        form = self._page(tr("Other findings"), of_clinic=True)
        boxes = {name: QComboBox() for name in OTHER_FINDINGS}
        for name, box in boxes.items():
            for outcome in (Outcome.ROUTINE, Outcome.REFER, Outcome.URGENT):
                box.addItem(outcome_name(outcome), int(outcome))
            box.setCurrentIndex(box.findData(int(self._session.clinic.outcome_of(name))))
            form.addRow(other_finding_name(name), box)
        self.fields |= boxes
        self._values["finding_outcomes"] = lambda: {
            name: box.currentData() for name, box in boxes.items() if box.currentData() != OTHER_FINDINGS[name]
        }

    def _importing(self) -> None:
        form = self._page(tr("Importing"))
        form.addRow(tr("Watched folder"), self._path("watched_folder", tr("None"), folder=True))
        form.addRow(
            tr("Patient list"), self._path("patient_list", tr("CSV or Excel: file, patient, eye, date"), folder=False)
        )
        form.addRow(tr("Name pattern"), self._text("name_pattern", "{patient}/*_{eye}"))
        remembered = len(self._stored["sources"])
        self.fields["sources"] = forget = QCheckBox(
            tr("Forget how the names in {} folders are read").format(remembered)
        )
        forget.setEnabled(remembered > 0)
        self._values["sources"] = lambda: () if forget.isChecked() else self._stored["sources"]
        form.addRow("", forget)
        form.addRow(
            theme.label(tr("Without a list or a pattern, patients are told from folder and file names."), "muted")
        )

    def _analysis(self) -> None:
        form = self._page(tr("Analysis"))
        if self._session.database.is_shared:
            form.addRow("", self._switch("analyses", tr("Analyse the clinic's waiting photographs on this computer")))
        form.addRow(tr("Device"), self._choice("device", {tr("A GPU if there is one"): "auto", tr("The CPU"): "cpu"}))
        form.addRow(tr("Models"), self._path("models", tr("The shipped models"), folder=True))
        form.addRow(theme.label(tr("Other models apply to new photographs. Stored findings stay."), "muted"))

    def _dicom(self) -> None:
        form = self._page("DICOM", of_clinic=None)
        form.addRow(tr("Own AE title"), self._text("own_title"))
        form.addRow(theme.label(tr("ARCHIVE"), "section"))
        form.addRow(tr("AE title"), self._text("archive_title"))
        self.echo = EchoButton(self._entered)
        self.finished.connect(self.echo.stop)
        self.echo.answered.connect(self.problem.setText)
        form.addRow(
            tr("Address and port"), side_by_side(self._text("archive_host"), self._port("archive_port"), self.echo)
        )
        form.addRow("", self._switch("archive_originals", tr("Send the camera's DICOM photographs with the results")))
        form.addRow(tr("Port for C-MOVE"), self._port("retrieval_port"))
        form.addRow(theme.label(tr("CAMERAS"), "section"))
        form.addRow("", self._switch("receiving", tr("Answer the cameras that are listed here")))
        form.addRow(tr("Senders"), self._text("senders", "CAMERA@192.0.2.7, …"))
        form.addRow(tr("May see who is due"), self._text("worklist_callers", tr("Nobody")))
        form.addRow(tr("Port"), self._port("receiver_port"))
        form.addRow(theme.label("TLS", "section"))
        switches = self._switch("archive_tls", tr("With the archive")), self._switch("receiver_tls", tr("With cameras"))
        form.addRow(tr("Encrypt"), side_by_side(*switches))
        form.addRow(tr("Own certificate"), self._path("certificate", tr("None"), folder=False))
        form.addRow(tr("Its private key"), self._path("private_key", tr("In the same file"), folder=False))
        form.addRow(tr("Trusted certificates"), self._path("trusted_certificates", tr("None"), folder=False))

    def _entered(self) -> tuple[ClinicSettings, WorkstationSettings]:
        """As they would be after OK."""

        def applied(settings: AnySettings) -> AnySettings:
            fields = settings.__struct_fields__
            return replace(settings, **{name: read() for name, read in self._values.items() if name in fields})

        return applied(self._session.clinic), applied(self._session.workstation)

    def _display(self) -> None:
        form = self._page(tr("Display"))
        form.addRow(tr("Text size"), self._choice("text_size", {f"{size}%": size for size in theme.TEXT_SIZES}))
        spoken: dict[str, object] = {tr("The system's"): ""}
        for code in languages():
            name = language_name(code)
            spoken[name if code == ENGLISH else tr("{} (machine translation)").format(name)] = code
        form.addRow(tr("Language"), self._choice("language", spoken))
        form.addRow(theme.label(tr("Another language applies from the next start."), "muted"))

    def _server(self) -> None:
        database = self._session.database
        form = self._page(tr("Server"), of_clinic=None)
        is_joined = joined_server(database.directory) is not None
        where = database.title if database.is_shared else tr("On this computer")
        form.addRow(tr("Records"), theme.label(where))
        self.server = QPushButton(tr("Leave the server…") if is_joined else tr("Join a server…"), autoDefault=False)
        self.server.setEnabled(is_joined or not database.is_shared)  # an address on the command line is not kept
        self.server.clicked.connect(self._change_server)
        form.addRow("", self.server)
        if database.is_shared:
            self.fields["lock_minutes"] = minutes = QSpinBox(maximum=480)
            minutes.setSpecialValueText(tr("Never"))
            minutes.setValue(self._stored["lock_minutes"])
            self._values["lock_minutes"] = minutes.value
            form.addRow(tr("Minutes until an idle window locks"), minutes)

    def _change_server(self) -> None:
        self.changes_server = True
        self.accept()
        self.changes_server = not self.isVisible()

    def _page(self, title: str, of_clinic: bool | None = False) -> QFormLayout:
        """With None, it has settings of both the clinic and this computer."""
        page = QWidget()
        page.setEnabled(not of_clinic or self._session.may("administer"))
        scroll = QScrollArea(widgetResizable=True)
        scroll.setWidget(page)
        self.tabs.addTab(scroll, title)
        form = QFormLayout()
        layout = QVBoxLayout(page)
        if self._session.database.is_shared:
            layout.addWidget(theme.label(_whose(of_clinic), "muted"))
        layout.addLayout(form)
        layout.addStretch()
        return form

    def _choice(self, name: str, options: dict[str, object]) -> QComboBox:
        self.fields[name] = field = choice(options, self._stored[name])
        values = list(options.values())
        self._values[name] = lambda: values[field.currentIndex()]
        return field

    def _lines(self, name: str) -> QWidget:
        self.fields[name] = field = lines(self._stored[name], 4)
        self._values[name] = lambda: field.toPlainText().strip()
        return field

    def _text(self, name: str, hint: str = "") -> QLineEdit:
        self.fields[name] = field = QLineEdit(self._stored[name], placeholderText=hint)
        self._values[name] = lambda: field.text().strip()
        return field

    def _switch(self, name: str, title: str) -> QCheckBox:
        self.fields[name] = field = theme.configured(QCheckBox(title), checked=self._stored[name])
        self._values[name] = field.isChecked
        return field

    def _port(self, name: str) -> QSpinBox:
        self.fields[name] = field = QSpinBox(minimum=1, maximum=65535)
        field.setValue(self._stored[name])
        self._values[name] = field.value
        return field

    def _path(self, name: str, hint: str, folder: bool) -> QHBoxLayout:
        return with_chooser(self._text(name, hint), folder)

    def _change_logo(self) -> None:
        buffer = QBuffer()
        if not self._logo and (name := QFileDialog.getOpenFileName(self, filter="*.png *.jpg *.jpeg *.svg")[0]):
            logo = QImage(name).scaled(
                _LOGO_SIDE, _LOGO_SIDE, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
            )
            if not logo.save(buffer, "PNG"):  # type: ignore[call-overload]
                self.problem.setText(tr("{} is not a picture.").format(name))
        self._logo = bytes(buffer.data().data())
        self._logo_button.setText(tr("Remove") if self._logo else tr("Choose…"))


def _whose(of_clinic: bool | None) -> str:
    return {
        True: tr("These settings are the whole clinic's. Only an administrator can change them."),
        False: tr("These settings are this computer's own."),
        None: tr("The archive and the idle time are the whole clinic's, and the rest is this computer's own."),
    }[of_clinic]
