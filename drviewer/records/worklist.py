"""The worklist's rows. Each is kept with its visit as a cache, and is built anew if it cannot be read."""

import datetime
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from msgspec import Struct
from sqlalchemy import bindparam, select, update

from drviewer.clinical.arbitration import State
from drviewer.clinical.eyes import EYES
from drviewer.clinical.follow_up import Stage, is_referral
from drviewer.clinical.grades import SchemeName
from drviewer.clinical.levels import Level
from drviewer.clinical.outcomes import Outcome
from drviewer.clinical.policy import Policy
from drviewer.clinical.verdicts import Ground
from drviewer.imaging.problems import Problem
from drviewer.records import stored
from drviewer.records.clock import ADVANCE
from drviewer.records.database import Database
from drviewer.records.errors import RecordsError, decoding
from drviewer.records.schema import clock, patients, removals, visits
from drviewer.records.visit import Visit
from drviewer.records.visits import CHUNK, load_visit, sound_visits
from drviewer.records.work import Work, work_on
from drviewer.translation import tr

UNSIGNED = frozenset((State.ANALYSING, State.TO_READ, State.REOPENED, State.LOOK_AGAIN))

_PAGE = 5000  # rows
_CLOCK = select(clock)
_DIGESTS = select(*visits.c["id", "digest"])
_CHANGED = _DIGESTS.where(visits.c.revision > bindparam("since")).order_by(visits.c.revision, visits.c.id)
_REMOVED = select(removals.c.visit).where(removals.c.revision > bindparam("since"))
_NOT_DONE = _DIGESTS.where(~visits.c.done)
_DONE = _DIGESTS.where(visits.c.done, visits.c.id < bindparam("below")).order_by(visits.c.id.desc()).limit(_PAGE)
_SAVE = update(visits).where(visits.c.id == bindparam("visit"))
_SAVE_AS_NEWEST = _SAVE.values(revision=select(clock.c.revision).scalar_subquery())


class FollowUp(Struct, frozen=True, array_like=True, gc=False):
    """Of the signed result."""

    outcome: Outcome
    day: datetime.date  # of the visit, or if it has none, of its signature
    due: datetime.date
    stage: Stage
    since: datetime.date  # when it reached that stage

    @property
    def is_referral(self) -> bool:
        return is_referral(self.outcome, self.stage)


class Row(Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    id: int
    patient_id: int
    patient: str
    name: str
    assigned: bool
    date: str
    occasion: str
    state: State
    outcome: Outcome
    ground: Ground
    levels: tuple[Level, Level]  # right, left
    grade: int | None
    score: float
    doubtful: bool
    problem: Problem | None
    signer: str  # of the first reading in force
    first_readers: tuple[str, ...]  # all who ever signed another reading than the second
    thumbnails: tuple[int, ...]  # photographs
    photographs: int
    ungradable: int
    compared: int  # photographs that both the signer and the model graded
    same_grade: int
    same_referral: int
    follow_up: FollowUp | None
    sent_on: bool  # to a second reading, which is not yet signed
    work: tuple[Work, ...]
    signed_days: tuple[datetime.date, ...]  # of the signatures in force

    @property
    def grades(self) -> tuple[int | None, int | None]:
        return self.levels[0].grade, self.levels[1].grade

    def awaits_second_reading(self, policy: Policy) -> bool:
        return self.sent_on and policy.second_reading_share is not None

    @property
    def scheme(self) -> SchemeName:
        return self.levels[0].scheme


@dataclass(frozen=True)
class Changes:
    revision: int
    rows: list[Row]
    afresh: bool  # the rows replace all earlier ones
    settings: bool
    restored: bool  # numbers now stand for other visits and photographs
    removed: Sequence[int] = ()  # visits; one that is back is among the rows too

    def apply_to(self, rows: dict[int, Row]) -> None:
        if self.afresh:
            rows.clear()
        for visit in self.removed:
            rows.pop(visit, None)
        rows.update((row.id, row) for row in self.rows)


@dataclass(frozen=True)
class Filter:
    text: str = ""
    states: frozenset[State] = frozenset(State)
    grades: frozenset[int | None] | None = None
    since: str = ""  # ISO 8601
    scheme: SchemeName = "ICDR"  # of `grades`

    def apply(self, rows: Iterable[Row], is_hidden: Callable[[Row], bool] = lambda _: False) -> list[Row]:
        """A visit whose grade is hidden passes for any grade."""
        text = self.text.casefold().strip()
        listed = list(rows)
        if self.since or self.states != frozenset(State):
            listed = [row for row in listed if row.state in self.states and row.date >= self.since]
        if self.grades is not None:
            listed = [row for row in listed if self._has_grade(row) or is_hidden(row)]
        return [row for row in listed if text in f"{row.patient} {row.name} {row.date}".casefold()] if text else listed

    def _has_grade(self, row: Row) -> bool:
        return row.grade in (self.grades or ()) and (row.grade is None or row.scheme == self.scheme)


def urgency(row: Row) -> tuple[float, ...]:
    """What awaits a reader comes first, by risk: outcome, then grade, then the model's score."""
    if row.state == State.ANALYSING:
        return 1, row.id
    return 2 if row.state >= State.SIGNED else 0, -row.outcome, -(row.grade or 0), -row.score, row.id


def drawn_urgency(row: Row) -> tuple[float, ...]:
    """For a visit that is read blind by lot: next after the urgent ones, as it may be one of them."""
    return urgency(row) if row.state == State.ANALYSING else (0, 0.5 - Outcome.URGENT, row.id)


def arrival(row: Row) -> tuple[float, ...]:
    """For blind reading, where the order must give nothing away."""
    return row.state >= State.SIGNED, row.id


def changes_since(database: Database, since: int = -1) -> Changes:
    with decoding(tr("The worklist cannot be read")):
        (now,), digests, removed = database.gather([_CLOCK, _CHANGED, _REMOVED], {"since": since})
        went_back = now.revision < since  # a server has been restored from its own backup
        afresh = now.last_removal > since or went_back
        if afresh and since >= 0:
            (now,), digests = database.gather([_CLOCK, _CHANGED], {"since": -1})
    rows = _unsealed(database, digests)
    gone = [row.visit for row in removed]
    settings, restored = (went_back or last > since for last in (now.last_settings, now.last_restore))
    return Changes(now.revision, rows, afresh, settings, restored, gone)


def waiting_rows(database: Database) -> Changes:
    """What waits for a reader. `done_rows` gives the rest, which may be a hundred times as many."""
    with decoding(tr("The worklist cannot be read")):
        (now,), digests = database.gather([_CLOCK, _NOT_DONE], {})
    return Changes(now.revision, _unsealed(database, digests), afresh=True, settings=True, restored=False)


def done_rows(database: Database, below: int) -> list[Row]:
    """A page of them, from the highest number down."""
    (digests,) = database.gather([_DONE], {"below": below})
    return _unsealed(database, digests)


def refresh(database: Database, visit: int) -> None:
    """End every change to a visit with this, in the change's transaction."""
    with database.writing() as connection:
        row = _row(load_visit(database, visit, whole=False))
        connection.execute(ADVANCE)
        connection.execute(_SAVE_AS_NEWEST, {"visit": visit, **_cached(row)})


def _cached(row: Row) -> dict[str, object]:
    return {"digest": stored.seal(row), "done": row.state >= State.SIGNED}


def _unsealed(database: Database, digests: Iterable[Any]) -> list[Row]:
    rows = []
    stale = []
    for number, digest in digests:
        try:
            rows.append(stored.unseal(digest, Row))
        except (ValueError, TypeError):
            stale.append(number)
    for start in range(0, len(stale), CHUNK):
        rows += _rebuild(database, stale[start : start + CHUNK])
    return rows


def _rebuild(database: Database, numbers: Sequence[int]) -> list[Row]:
    sound = sound_visits(database, numbers)
    loaded = list(sound.values())
    rows = list(map(_row, loaded))
    unchanged = _SAVE.where(visits.c.revision == bindparam("seen"))
    digests = [
        {"visit": visit.id, "seen": visit.revision, **_cached(row)} for visit, row in zip(loaded, rows, strict=True)
    ]
    if digests:
        with suppress(RecordsError), database.writing() as connection:  # a full disk must not hide the worklist
            connection.execute(unchanged, digests)
    return rows + [row for number in numbers if number not in sound for row in _damaged_row(database, number)]


def _row(visit: Visit) -> Row:
    review = visit.standing
    result = review.result
    analysed = [photo for photo in visit.photos if photo.findings]
    findings = [photo.findings for photo in visit.photos if photo.findings]
    problems = [each.problem for each in sorted(findings, key=lambda each: each.status != "error") if each.problem]
    signed = (
        [(p, result.verdict(p.id)) for p in review.signature.photos] if visit.is_signed and review.signature else []
    )
    graded = [(photo, verdict) for photo, verdict in signed if None not in (photo.model_grade, verdict.grade)]
    suggestions = visit.policy.grading.suggestions
    of_each_eye = [photo.id for eye in EYES for photo in [p for p in analysed if p.eye == eye][:1]]
    return Row(
        id=visit.id,
        patient_id=visit.patient_id,
        patient=visit.patient,
        name=visit.name or "",
        assigned=visit.assigned,
        date=visit.date.isoformat() if visit.date else "",
        occasion=visit.occasion,
        state=visit.state,
        outcome=result.outcome,
        ground=result.deciding.ground,
        levels=result.levels,
        grade=result.grade(),
        score=max((each.referable_score or 0.0 for each in findings), default=0.0),
        doubtful=any(map(review.doubts, analysed)) or any(map(review.looks_like_the_other_eye, analysed)),
        problem=problems[0] if problems else None,
        signer=visit.signers.get(1, ""),
        first_readers=tuple(reader for reading, reader in visit.history if reading != 2),
        thumbnails=tuple(of_each_eye or [photo.id for photo in analysed[:1]]),
        photographs=len(analysed),
        ungradable=sum(review.verdict(photo).grade is None for photo in analysed),
        compared=len(graded),
        same_grade=sum(verdict.grade in suggestions[photo.model_grade or 0] for photo, verdict in graded),
        same_referral=sum(photo.model_referable == verdict.refers for photo, verdict in graded),
        follow_up=_follow_up(visit),
        sent_on=visit.is_sent_on,
        work=tuple(work_on(visit)),
        signed_days=tuple(signature.time.date() for signature in visit.in_force.values()),
    )


def _follow_up(visit: Visit) -> FollowUp | None:
    if (review := visit.followed) is None:
        return None
    day = visit.day
    return FollowUp(
        review.result.outcome, day, visit.due_date(review), visit.stage, visit.step.day if visit.step else day
    )


def _damaged_row(database: Database, visit: int) -> list[Row]:
    """One damaged visit stays in sight, and does not hide the others."""
    statement = select(*visits.c["patient", "date"], patients.c.label).join(patients).where(visits.c.id == visit)
    with database.reading() as connection:
        found = connection.execute(statement).all()
    return [
        Row(
            id=visit,
            patient_id=each.patient,
            patient=str(each.label),
            name="",
            assigned=True,
            date=str(each.date),
            occasion="",
            state=State.TO_READ,
            outcome=Outcome.RETAKE,
            ground=Ground.UNREADABLE,
            levels=(Level(), Level()),
            grade=None,
            score=0.0,
            doubtful=True,
            problem=Problem("damaged record"),
            signer="",
            first_readers=(),
            thumbnails=(),
            photographs=0,
            ungradable=0,
            compared=0,
            same_grade=0,
            same_referral=0,
            follow_up=None,
            sent_on=False,
            work=(),
            signed_days=(),
        )
        for each in found
    ]
