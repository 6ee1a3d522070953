"""The doctor's corrections, with undo."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from drviewer.clinical.arbitration import Reading
from drviewer.clinical.eyes import Eye
from drviewer.clinical.lesions import LESION_KINDS, LesionKind
from drviewer.clinical.oedema import OEDEMA_RISKS
from drviewer.clinical.opinions import ChosenRecall, ModelOpinion
from drviewer.clinical.outcomes import Outcome
from drviewer.clinical.periods import Period
from drviewer.clinical.revision import revised
from drviewer.clinical.signs import SIGNS
from drviewer.imaging.frame import Box
from drviewer.records.corrections import Change, correct
from drviewer.records.errors import RecordsError
from drviewer.records.marks import marked_lesions
from drviewer.records.values import NO_CORRECTION, Correction, Mark, PhotoRecord
from drviewer.records.visits import load_photo
from drviewer.translation import tr
from drviewer.ui.session import Session

_NEW_LESION = 0.08  # disc diameters
_USUAL_DISC = 200  # pixels, where none was measured
Value = TypeVar("Value")


class _Edit(NamedTuple):
    photo: PhotoRecord
    reading: Reading
    before: Correction
    after: Correction


class Editor:
    def __init__(self, session: Session, has_reader: Callable[[], bool]) -> None:
        """`has_reader` asks who is reading, if that is not known: every edit is one reader's own."""
        self._session = session
        self._has_reader = has_reader
        self._done: list[_Edit] = []
        self._undone: list[_Edit] = []
        self._kind: LesionKind = "MA"  # of the next lesion to be added
        session.restored.connect(self.forget)

    @property
    def said(self) -> Correction:
        session = self._session
        return session.review.correction(session.photo) if session.review and session.photo else NO_CORRECTION

    def set(self, photo: PhotoRecord | None = None, **fields: object) -> None:
        """Of the active photograph, unless another is given."""
        if photo := photo or self._session.photo:
            self._revise(photo, lambda _: fields)

    def edit(self, photo: PhotoRecord, change: Change) -> None:
        session = self._session
        session.keep_photo()
        with session.reporting():
            if self._has_reader():
                before, after = correct(session.database, photo, session.reading, session.reader, change)
                if before != after:
                    self._done.append(_Edit(photo, session.reading, before, after))
                    self._undone.clear()

    def cycle_oedema(self) -> None:
        self.set(oedema_risk=_after(self.said.oedema_risk, [None, *OEDEMA_RISKS]))

    def cycle_referral(self) -> None:
        self.set(referral=_after(self.said.referral, [None, Outcome.REFER, Outcome.URGENT, Outcome.ROUTINE]))

    def toggle_finding(self, finding: str) -> None:
        if photo := self._session.photo:
            self._revise(photo, lambda said: {"other_findings": tuple(sorted({*said.other_findings} ^ {finding}))})

    def toggle_sign(self, photo: PhotoRecord, sign: str) -> None:
        self._revise(photo, lambda said: {"signs": tuple(name for name in SIGNS if name in {*said.signs} ^ {sign})})

    def choose_recall(self, period: Period | None) -> None:
        """For the whole visit. None leaves it to the rules."""
        session = self._session
        if not self._has_reader() or not (visit := session.visit) or not (review := session.review):
            return
        by_rule = visit.period_by_rule(review)
        chosen = ChosenRecall(period, by_rule, review.result.outcome) if period and period != by_rule else None
        first, *others = [p for p in visit.photos if review.correction(p).recall] or [session.photo or visit.photos[0]]
        for photo in others:
            self.set(photo, recall=None)
        self.set(first, recall=chosen)

    def confirm_eyes(self) -> None:
        """Say that each photograph is of the eye that it is filed as."""
        for photo in self._session.visit.photos if self._session.visit and self._has_reader() else ():
            if photo.eye and photo.availability == "ready":
                self.set(photo, confirmed_eye=photo.eye)

    def toggle_absent(self, eye: Eye) -> None:
        session = self._session
        if not self._has_reader() or not (visit := session.visit) or not (review := session.review):
            return
        noted = [photo for photo in visit.photos if review.correction(photo).absent_eye]
        for photo in noted:
            self.set(photo, absent_eye=None)
        if any(review.correction(photo).absent_eye == eye for photo in noted):
            return
        kept = [photo for photo in visit.photos if not review.correction(photo).set_aside]
        if any(photo.eye == eye for photo in kept) or not kept:
            raise RecordsError(tr("This eye has a photograph. Correct its eye, or set it aside, first."))
        self.set(kept[0], absent_eye=eye)

    def add_lesion(self, x: float, y: float) -> None:
        findings = self._session.photo.findings if self._session.photo else None
        if findings and 0 < x < (findings.width or 0) and 0 < y < (findings.height or 0) and self._has_reader():
            side = _NEW_LESION * (findings.disc_diameter or _USUAL_DISC)
            self._session.lesion = number = min([0, *self.said.marks]) - 1
            self._mark(number, Mark(self._kind, Box(x - side / 2, y - side / 2, side, side)))

    def change_lesion(self, rejected: bool = False, kind: LesionKind | None = None, box: Box | None = None) -> None:
        """With no argument, accept the selected lesion as it is."""
        if lesion := self._session.lesions.selected:
            mark = Mark(kind or lesion.kind, box or lesion.box, rejected)
            self._mark(lesion.id, None if rejected and lesion.standing == "added" else mark)

    def reject_all(self) -> None:
        """In one step, which one undo takes back. What the reader added goes too."""
        findings = self._session.photo.findings if self._session.photo else None

        def change(correction: Correction) -> Correction:
            judged = (x for x in marked_lesions(findings, correction) if x.standing not in ("added", "faint", "dust"))
            return replace(correction, marks={x.id: Mark(x.kind, x.box, rejected=True) for x in judged})

        self._session.lesion = None
        self._edit_active(change)

    def cycle_kind(self) -> None:
        if lesion := self._session.lesions.selected:
            self._kind = _after(lesion.kind, LESION_KINDS)
            self.change_lesion(kind=self._kind)

    def nudge_lesion(self, across: int, down: int, resize: bool) -> None:
        if lesion := self._session.lesions.selected:
            x, y, width, height = lesion.box
            step = max(1.0, min(width, height) / 5)
            dx = across * step
            dy = down * step
            resized = Box(x, y, max(2, width + dx), max(2, height + dy))
            self.change_lesion(box=resized if resize else Box(x + dx, y + dy, width, height))

    @property
    def can_undo(self) -> bool:
        return bool(self._done)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def undo(self) -> None:
        self._reverse(self._done, self._undone)

    def redo(self) -> None:
        self._reverse(self._undone, self._done)

    def forget(self) -> None:
        """After signing and restoring, and for another reader or reading."""
        self._done.clear()
        self._undone.clear()

    def _revise(self, photo: PhotoRecord, changes: Callable[[Correction], dict[str, object]]) -> None:
        model = photo.findings.opinion if photo.findings else ModelOpinion()
        scheme = self._session.scheme
        self.edit(photo, lambda said: revised(said, model, scheme, **changes(said)))

    def _edit_active(self, change: Change) -> None:
        if self._session.photo:
            self.edit(self._session.photo, change)

    def _mark(self, number: int, mark: Mark | None) -> None:
        def change(correction: Correction) -> Correction:
            marks = {other: kept for other, kept in correction.marks.items() if other != number}
            return replace(correction, marks=marks | ({number: mark} if mark else {}))

        self._edit_active(change)
        lesion = self._session.lesions.selected
        if lesion and lesion.confirmed and lesion.overruled:
            self._session.noticed.emit(tr("This mark does not count, as your grade or oedema risk rules it out."))

    def _reverse(self, source: list[_Edit], target: list[_Edit]) -> None:
        session = self._session
        session.leaving.emit()
        session.poll()  # another window may have restored a backup
        if not source:
            return
        edit = source.pop()

        def restore(current: Correction) -> Correction:
            if current != edit.after:
                raise RecordsError(tr("That edit has since been changed in another window."))
            return edit.before

        with session.reporting():
            correct(session.database, edit.photo, edit.reading, session.reader, restore)
            target.append(edit._replace(before=edit.after, after=edit.before))
            # What is undone must be seen.
            visit = load_photo(session.database, edit.photo.id, whole=False).visit
            if session.visit is None or visit != session.visit.id:
                session.open_visit(visit, edit.photo.id)
            session.choose_photo(edit.photo.id)


def _after(value: Value, values: Sequence[Value]) -> Value:
    return values[(values.index(value) + 1) % len(values)]
