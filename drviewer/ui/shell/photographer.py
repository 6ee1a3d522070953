"""The photographer's screen: is the newest photograph good, and what is still missing? It shows no grade."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from drviewer.analysis import Analyser
from drviewer.analysis.glance import Glance, glance_at, glance_of
from drviewer.clinical import capture
from drviewer.clinical.outcomes import Outcome
from drviewer.imaging.display import Adjustment
from drviewer.imaging.problems import Problem, UnreadableError
from drviewer.presentation import wording
from drviewer.presentation.capture import fault_text, view_name
from drviewer.records.errors import UnreachableError
from drviewer.records.sources import read_photo
from drviewer.records.values import PhotoRecord
from drviewer.records.visit import Visit
from drviewer.records.visits import newest_photo, sound_visits
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.jobs.workers import AnalysisWorker, Background
from drviewer.ui.session import Session
from drviewer.ui.viewer.canvas import Canvas
from drviewer.ui.viewer.images import DisplayImage, DisplayImages

_GOOD = wording.OUTCOME_COLOURS[Outcome.ROUTINE]
_BAD = wording.OUTCOME_COLOURS[Outcome.URGENT]
Key = tuple[int, str]  # a photograph, and its fingerprint: a half-written file is replaced


class PhotographerView(QWidget):
    looked = Signal()
    photographed = Signal()
    closed = Signal()

    def __init__(self, parent: QWidget, session: Session, analysis: AnalysisWorker) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle(tr("Photographer's view"))
        self.setWindowModality(Qt.WindowModality.WindowModal)  # Enter here must not sign behind it
        self._session = session
        self._analysis = analysis
        self._glances: dict[Key, Glance | None] = {}  # None while it is being looked at
        self._newest: int | None = None
        self._colour = theme.MUTED
        self._background = Background(1)
        self._images = DisplayImages()
        self.canvas = Canvas(lambda *_: None)
        self.patient, self.verdict, self.why, self.missing = (theme.label() for _ in range(4))
        self._views = theme.label()
        side = QVBoxLayout()
        side.setContentsMargins(28, 24, 28, 16)
        side.setSpacing(14)
        for label in (self.patient, self.verdict, self.why):
            side.addWidget(label)
        side.addStretch()
        for label in (self.missing, self._views, theme.label(tr("Esc closes this view."), "muted")):
            side.addWidget(label)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.canvas, 3)
        layout.addLayout(side, 2)
        for signal in (session.rows_changed, session.rows_replaced, analysis.progressed, self._images.loaded):
            signal.connect(self.refresh)
        session.troubled.connect(self.refresh)
        self._background.failed.connect(self.why.setText)
        self.refresh()

    @property
    def is_looking(self) -> bool:
        return self._background.jobs > 0

    def refresh(self, *_: object) -> None:
        if self._background.stopping.is_set():
            return
        database = self._session.database
        try:
            photo = newest_photo(database)
            visit = sound_visits(database, [photo.visit]).get(photo.visit) if photo else None
        except UnreachableError:
            self._say(tr("No server"), _BAD, tr("New photographs are taken in when the server is back."))
            return
        if photo is None or visit is None:
            self._say(tr("Waiting"), theme.MUTED, tr("Photographs from the watched folder or the camera appear here."))
            for label in (self.patient, self.missing, self._views):
                label.clear()
            self.canvas.show_picture(None, "")
            return
        if photo.id != self._newest:
            self._newest = photo.id
            self.photographed.emit()
        self._glances = {key: self._glances[key] for key in map(_key, visit.photos) if key in self._glances}
        newest = self._glance(photo)
        self.patient.setText(f"{wording.patient_title(visit)} · {wording.visit_date(visit)}")
        self._show_verdict(newest, visit)
        self._show_missing(visit)
        adjustment = Adjustment()
        self._images.want([photo], adjustment)
        picture = self._images.get(photo, adjustment)
        caption = wording.eye_name(newest.shot.eye if newest else photo.eye)
        self.canvas.show_picture(picture if isinstance(picture, DisplayImage) else None, caption)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Escape, Qt.Key.Key_F11):
            self.close()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._style()

    def closeEvent(self, event: QCloseEvent) -> None:
        self._background.stop()
        self._images.background.stop()
        self.closed.emit()

    def _glance(self, photo: PhotoRecord) -> Glance | None:
        if photo.trouble == "missing":
            return Glance(capture.Shot(photo.eye), Problem("changed"))
        if photo.findings and photo.availability != "waiting":
            return glance_of(photo.findings, photo.filed_eye)
        if _key(photo) not in self._glances and (analyser := self._analysis.analyser):
            self._glances[_key(photo)] = None
            self._background.run(partial(_look, analyser, photo), partial(self._keep, photo))
        return self._glances.get(_key(photo))

    def _keep(self, photo: PhotoRecord, glance: Glance) -> None:
        self._glances[_key(photo)] = glance
        self.refresh()
        self.looked.emit()

    def _show_verdict(self, glance: Glance | None, visit: Visit) -> None:
        if glance is None:
            self._say(tr("Checking…"), theme.MUTED, "")
        elif fault := capture.fault_of(glance.shot, visit.policy):
            self._say(tr("Retake"), _BAD, fault_text(fault, glance))
        else:
            self._say(tr("Good"), _GOOD, "")

    def _show_missing(self, visit: Visit) -> None:
        review = visit.standing
        glances = [self._glance(photo) for photo in visit.photos if not review.correction(photo).set_aside]
        good = capture.good_views([each.shot for each in glances if each], visit.policy)
        needed = capture.needed_views(visit.policy, review.result.absent_eye)
        missing = [view_name(*view) for view in needed if view not in good]
        self.missing.setText("\n".join([tr("Still missing:"), *missing]) if missing else tr("Nothing is missing."))
        self._views.setText("\n".join(f"✓ {view_name(*view)}" for view in needed if view in good))

    def _say(self, verdict: str, colour: str, why: str) -> None:
        self.verdict.setText(verdict)
        self.why.setText(why)
        if colour != self._colour:
            self._colour = colour
            self._style()

    def _style(self) -> None:
        """Large enough to be read from the camera."""
        unit = self.height() / 34
        for label, size, colour in (
            (self.patient, 1.2, theme.TEXT),
            (self.verdict, 3.4, self._colour),
            (self.why, 1.1, theme.TEXT),
            (self.missing, 1.3, theme.TEXT),
            (self._views, 1.0, _GOOD),
        ):
            label.setStyleSheet(f"font-size: {round(size * unit)}px; color: {colour};")


def _key(photo: PhotoRecord) -> Key:
    return photo.id, photo.fingerprint


def _look(analyser: Analyser, photo: PhotoRecord) -> Glance:
    try:
        return glance_at(analyser, read_photo(photo), photo.filed_eye)
    except UnreadableError as error:
        return Glance(capture.Shot(photo.filed_eye), error.problem)
