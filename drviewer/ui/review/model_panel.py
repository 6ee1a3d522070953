"""What the models say of the active photograph."""

from collections import Counter
from collections.abc import Iterator

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from drviewer.analysis import Findings
from drviewer.analysis.explanation import basis_text, check_text, doubt_text, other_eye_text
from drviewer.clinical.grades import GradingScheme
from drviewer.clinical.levels import Level
from drviewer.presentation.cameras import state_text
from drviewer.presentation.drawing import LESION_COLOURS, draw_box
from drviewer.presentation.odds import headline, headline_grades, odds_text
from drviewer.presentation.wording import oedema_name, sentence
from drviewer.records.marks import MarkedLesion
from drviewer.records.review import Review
from drviewer.records.values import PhotoRecord
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.session import Session

_ROWS = 1 + len(LESION_COLOURS)
_CENTRE = Qt.AlignmentFlag.AlignCenter


class ProbabilityBars(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.findings: Findings | None = None
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(1, 2 * self.fontMetrics().height() + 22)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.findings or self.findings.grade is None or not self.findings.grade_probabilities:
            return
        named = headline_grades(self.findings.grade, self.findings.grade_probabilities)
        line = self.fontMetrics().height()
        width = self.width() / len(self.findings.grade_probabilities)
        floor = self.height() - line - 2
        with QPainter(self) as painter:
            for grade, probability in enumerate(self.findings.grade_probabilities):
                chosen = grade in named
                height = max(2, probability * (floor - line))
                painter.fillRect(
                    QRectF(grade * width + 5, floor - height, width - 10, height),
                    QColor(theme.ACCENT if chosen else "#4a5461"),
                )
                painter.setPen(QColor(theme.TEXT if chosen else theme.MUTED))
                painter.drawText(
                    QRectF(grade * width, floor - height - line, width, line), _CENTRE, f"{probability:.0%}"
                )
                painter.drawText(QRectF(grade * width, floor + 2, width, line), _CENTRE, str(grade))


class QuadrantCounts(QWidget):
    """The lesions that count, by kind and by quadrant. Its colours are the canvas's legend."""

    def __init__(self) -> None:
        super().__init__()
        self.lesions: list[MarkedLesion] = []
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setToolTip(tr("Quadrants around the fovea: superior or inferior, temporal or nasal"))

    def sizeHint(self) -> QSize:
        return QSize(1, _ROWS * (self.fontMetrics().height() + 1))

    def paintEvent(self, event: QPaintEvent) -> None:
        lesions = self.lesions
        counts = Counter((x.kind, x.quadrant) for x in lesions) + Counter((x.kind, "all") for x in lesions)
        columns = {
            "superotemporal": tr("ST"),
            "superonasal": tr("SN"),
            "inferotemporal": tr("IT"),
            "inferonasal": tr("IN"),
        }
        columns = (columns if any(x.quadrant for x in lesions) else {}) | {"all": tr("All")}
        line = self.height() / _ROWS
        width = self.width() / 6
        with QPainter(self) as painter:
            for row, (kind, colour) in enumerate(LESION_COLOURS.items(), 1):
                painter.setPen(QColor(colour))
                draw_box(painter, QRectF(1, (row + 0.5) * line - 4, 8, 8), kind)
                painter.setPen(QColor(theme.TEXT))
                painter.drawText(QRectF(16, row * line, width, line), Qt.AlignmentFlag.AlignVCenter, kind)
                for column, quadrant in enumerate(columns, 1):
                    painter.drawText(
                        QRectF(column * width, row * line, width, line), _CENTRE, str(counts[kind, quadrant] or "·")
                    )
            painter.setPen(QColor(theme.MUTED))
            for column, title in enumerate(columns.values(), 1):
                painter.drawText(QRectF(column * width, 0, width, line), _CENTRE, title)


class ModelPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.heading = theme.label(style="section")
        self.grade = theme.label(style="title")
        self.details = theme.label()
        self.cautions = theme.label(style="caution")
        self.bars = ProbabilityBars()
        self.counts = QuadrantCounts()
        self.limits = theme.label(style="muted")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(5)
        for widget in (self.heading, self.grade, self.bars, self.cautions, self.details, self.counts, self.limits):
            layout.addWidget(widget)

    def refresh(self, review: Review, photo: PhotoRecord) -> None:
        revealed = self._session.reveals(photo)
        findings = photo.findings if revealed else None
        graded = findings is not None and findings.grade is not None
        self.heading.setText(tr("MODEL · {}").format(photo.eye or tr("eye unknown")))
        self.grade.setText(_title(findings) if revealed else tr("Hidden"))
        details = _details(findings, self._session.scheme) if revealed else [tr("Grade this photograph to see it.")]
        theme.show_text(self.details, "\n".join(details))
        warnings = cautions(self._session, review, photo) if findings else ()
        theme.show_text(self.cautions, "\n".join(f"⚠ {text}" for text in warnings))
        limits = [tr("New vessels, IRMA and beading are not outlined.")] if graded else []
        if findings and findings.low_resolution:
            limits.append(tr("Too few pixels to show microaneurysms."))
        if findings and (camera := self._session.camera_of(photo)):
            limits.append(tr("Camera {}: {}.").format(camera.title, state_text(camera)))
        theme.show_text(self.limits, " ".join(limits))
        self.bars.findings = findings
        self.bars.setVisible(graded)
        self.counts.lesions = [lesion for lesion in self._session.lesions.of(photo) if lesion.counts]
        self.counts.setVisible(bool(self.counts.lesions))
        self.update()


def cautions(session: Session, review: Review, photo: PhotoRecord) -> Iterator[str]:
    """Why to look twice at a photograph. The model's doubts end with the reader's grade."""
    for doubt in review.doubts(photo):
        yield f"{doubt_text(doubt)} {check_text(doubt)}"
    if photo.findings and review.looks_like_the_other_eye(photo):
        check = tr("Check the eye: correct it (F2) or confirm it (Y).")
        yield f"{other_eye_text(photo.eye, photo.findings.apparent_eye)} {check}"
    if session.has_twin(photo):
        yield tr("This very picture is on record more than once. Check whose it is (F2).")


def _title(findings: Findings | None) -> str:
    if findings is None:
        return tr("Not analysed yet")
    if findings.grade is None:
        return tr("Cannot be read") if findings.status == "error" else tr("Ungradable")
    return headline(findings.grade, findings.grade_probabilities or ())


def _details(findings: Findings | None, scheme: GradingScheme) -> Iterator[str]:
    if findings is None:
        return
    if findings.grade is None:
        yield sentence(findings.message or "")
        if findings.suspicion:
            yield tr("Disease is suspected all the same.")
        if findings.lesions:
            yield sentence(findings.reason or "")
    else:
        referral = tr("Urgent") if findings.urgent else tr("Referable") if findings.referable else tr("Not referable")
        basis = basis_text(findings.grade, [(lesion.kind, lesion.quadrant) for lesion in findings.lesions])
        odds = odds_text(findings.grade, findings.grade_probabilities or ())
        yield " ".join(filter(None, (f"{referral}.", odds, basis)))
        yield sentence(findings.reason or "")
        if scheme.by_signs:
            least, greatest = scheme.suggestions[findings.grade]
            suggested = Level(scheme.name, greatest, least if least < greatest else None)
            yield tr("This is the international scale. It suggests {}.").format(suggested.retinopathy)
        yield tr("Oedema risk: {}.").format(oedema_name(findings.oedema_risk))
