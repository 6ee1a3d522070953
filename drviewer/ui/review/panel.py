"""The right of the window: the outcome and its reason, the model's findings, the values in force, and signing."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QScrollArea, QVBoxLayout, QWidget

from drviewer.clinical.arbitration import State
from drviewer.clinical.eyes import EYES, Eye
from drviewer.clinical.referral import Result
from drviewer.clinical.verdicts import Ground
from drviewer.presentation import reasons, wording
from drviewer.presentation.server import being_read_text
from drviewer.records.review import Review
from drviewer.records.signatures import obstacle_to_signing
from drviewer.records.values import NO_CORRECTION
from drviewer.records.visit import Visit
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.review.editor import Editor
from drviewer.ui.review.model_panel import ModelPanel, cautions
from drviewer.ui.review.reader_panel import ReaderPanel
from drviewer.ui.session import Session

_LONGEST_TITLE = 120


class Panel(QWidget):
    def __init__(self, session: Session, editor: Editor) -> None:
        super().__init__()
        self._session = session
        self.patient = theme.label(style="title")
        self.standing = theme.label(style="muted")
        self.documents = theme.configured(QPushButton(), focusPolicy=Qt.FocusPolicy.NoFocus)
        self.outcome = theme.label(style="title")
        self.reason = theme.label(style="reason")
        self.advice = theme.label()
        self.progression = theme.label(style="reason")
        self.remedy = theme.label(style="muted")
        self.notes = theme.label(style="caution")
        self.model = ModelPanel(session)
        self.reader = ReaderPanel(session, editor)
        self.sign = theme.configured(QPushButton(), objectName="primary", focusPolicy=Qt.FocusPolicy.NoFocus)
        self._card = theme.configured(QWidget(), objectName="outcome")
        self._shown: int | None = None  # the visit
        self._lay_out()
        session.changed.connect(self.refresh)

    def refresh(self) -> None:
        session = self._session
        visit = session.visit
        review = session.review
        self.setVisible(visit is not None)
        if visit is None or review is None:
            return
        if visit.id != self._shown:
            self._shown = visit.id
            self._scroll.verticalScrollBar().setValue(0)
        self.patient.setText(wording.patient_title(visit)[:_LONGEST_TITLE])
        self.standing.setText(self._standing(visit))
        self.documents.setText(tr("Documents and scans: {}").format(len(session.documents)))
        self.documents.setVisible(bool(session.documents))
        self._show_outcome(visit, review.result)
        self._show_course(visit, review.result)
        theme.show_text(self.notes, "\n".join(f"⚠ {note}" for note in dict.fromkeys(self._notes(visit, review))))
        for part in (self.model, self.reader):
            part.setVisible(session.photo is not None)
            if session.photo:
                part.refresh(review, session.photo)
        self.sign.setText(f"{self._next_step(visit, review)}  ⏎")
        self.sign.setEnabled(visit.state != State.ANALYSING and not session.trouble)

    def _lay_out(self) -> None:
        card = QVBoxLayout(self._card)
        card.setContentsMargins(11, 6, 8, 7)
        card.setSpacing(2)
        for label in (self.outcome, self.reason, self.advice, self.progression, self.remedy):
            card.addWidget(label)
        content = QWidget()
        scrolled = QVBoxLayout(content)
        scrolled.setContentsMargins(0, 0, 0, 0)
        scrolled.addWidget(self._card)  # large text on a small screen must not squeeze it
        scrolled.addWidget(self.notes)
        scrolled.addWidget(self.documents)
        scrolled.addWidget(self.model)
        scrolled.addStretch()
        self._scroll = scroll = theme.configured(
            QScrollArea(), widgetResizable=True, focusPolicy=Qt.FocusPolicy.NoFocus
        )
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll.setWidget(content)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(12, 8, 12, 10)
        layout.setSpacing(4)
        for widget in (self.patient, self.standing, scroll, self.reader, self.sign):
            layout.addWidget(widget, int(widget is scroll))

    def _next_step(self, visit: Visit, review: Review) -> str:
        session = self._session
        if not session.is_open:
            return tr("Next patient")
        obstacle = obstacle_to_signing(visit, session.reading, session.reader, session.shown)
        if obstacle and obstacle.lack == "showing":
            return tr("Next photograph")
        if obstacle and obstacle.lack == "signs":
            return tr("Tick the signs before signing")
        if obstacle and obstacle.lack in ("agreement", "regrading"):
            return tr("Grade before signing")
        corrected = any(review.correction(photo) != NO_CORRECTION for photo in visit.photos)
        return tr("Sign") if corrected or session.is_blind else tr("Agree and sign")

    def _standing(self, visit: Visit) -> str:
        session = self._session
        parts = [wording.visit_date(visit) if visit.assigned else tr("No patient assigned (F2)")]
        if session.is_open and session.reading > 1:
            parts.append(wording.reading_name(session.reading))
        elif visit.state != State.SIGNED:
            parts.append(wording.state_name(visit.state))
        if session.review and (signature := session.review.signature):
            parts.append(tr("signed by {}, {}").format(signature.reader, f"{signature.time:%Y-%m-%d %H:%M}"))
        if not session.is_blind and not session.is_open:
            if visit.due:
                parts.append(tr("due {}").format(visit.due))
            if visit.is_sent_on and visit.policy.second_reading_share is not None:
                parts.append(tr("awaits a second reading"))
            if visit.is_referral:
                parts.append(tr("referral: {}").format(wording.stage_name(visit.stage).lower()))
        return " · ".join(parts)

    def _show_course(self, visit: Visit, result: Result) -> None:
        session = self._session
        worse = reasons.progression_text(visit, result) if session.reveals_all and not session.second_reading else ""
        theme.show_text(self.progression, f"▲ {worse}" if worse else "")
        remedy = _remedy(result.deciding.ground) if session.is_open and session.reveals_all else None
        theme.show_text(self.remedy, remedy or "")

    def _show_outcome(self, visit: Visit, result: Result) -> None:
        waiting = result.deciding.ground == Ground.WAITING
        if waiting or not self._session.reveals_all:
            colour = theme.MUTED
            title = tr("No outcome yet")
            reason = ""
            lines = [tr("Waiting for the analysis.") if waiting else tr("Grade each photograph.")]
            if not waiting and not self._session.listing.is_blind:
                lines.append(tr("A few visits are read blind, to measure the model fairly."))
        else:
            colour = wording.OUTCOME_COLOURS[result.outcome]
            title = wording.outcome_name(result.outcome)
            reason = reasons.reason(visit, result)
            lines = [reasons.advice(result), " · ".join(_eye_summary(visit, result, eye) for eye in EYES)]
        self.outcome.setText(title)
        theme.show_text(self.reason, reason)
        self.advice.setText("\n".join(lines))
        tint = f"#24{colour[1:]}"  # Qt puts the alpha first
        sheet = f"#outcome {{ background: {tint}; border-left: 3px solid {colour}; }} #title {{ color: {colour}; }}"
        if sheet != self._card.styleSheet():
            self._card.setStyleSheet(sheet)

    def _notes(self, visit: Visit, review: Review) -> Iterator[str]:
        """All that a reader should know before signing, whichever photograph is active."""
        session = self._session
        if reader := session.marks.others.get(visit.id):
            yield being_read_text(reader)
        if not session.is_blind:
            if note := reasons.standing_note(visit):
                yield note
            for editor in visit.editors(session.reading) if session.is_open else ():
                if editor != session.reader:
                    yield tr("{} has unsigned changes, which are not shown (H).").format(editor)
        active = session.photo
        said_below = set(cautions(session, review, active)) if active and session.reveals(active) else set()
        for photo in visit.photos:
            if photo is not active and session.reveals(photo):
                repeated = said_below if active and photo.eye == active.eye else set()
                texts = (text for text in cautions(session, review, photo) if text not in repeated)
                yield from (f"{photo.eye or photo.name}: {text}" for text in texts)


def _remedy(ground: Ground) -> str | None:
    return {
        Ground.MACULA_NOT_SEEN: tr("If you do see all of the macula, set the oedema risk (M)."),
        Ground.NO_PHOTOGRAPH: tr("If the eye is absent, say so in the Patient menu."),
        Ground.SAME_EYE: tr("Correct the eye (F2), or confirm that both are as labelled (Y)."),
        Ground.UNREADABLE: tr("It is tried again when its file changes. S sets it aside."),
        Ground.MISSING: tr("It is taken up again when its file is back. S sets it aside."),
        Ground.DOUBT_IN_POOR: tr("Only a grade for that photograph can clear it."),
    }.get(ground)


def _eye_summary(visit: Visit, result: Result, eye: Eye) -> str:
    level = result.level(eye)
    if level.grade is not None:
        summary = f"{eye} {wording.level_phrase(level)}"
        return tr("{}, macula not seen").format(summary) if level.maculopathy is None else summary
    if result.absent_eye == eye:
        return tr("{} absent").format(eye)
    photographed = any(photo.eye == eye for photo in visit.photos)
    return (tr("{} not graded") if photographed else tr("{} missing")).format(eye)
