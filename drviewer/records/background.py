"""Load what stands behind visits: their patients' details, what was measured and done, and earlier results."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from sqlalchemy import BindParameter, bindparam, select

from drviewer.clinical.arbitration import counted_readings
from drviewer.clinical.details import Details
from drviewer.clinical.follow_up import Step
from drviewer.records import stored
from drviewer.records.schema import aliases, measurements, readings, signatures, steps, visits
from drviewer.records.visit import EarlierVisit

NUMBERS: BindParameter[list[int]] = bindparam("numbers", expanding=True)
_CHOSEN = visits.alias("chosen")
_PATIENTS = select(_CHOSEN.c.patient).where(_CHOSEN.c.id.in_(NUMBERS))
_ALIASES = (
    select(*aliases.c["patient", "details"])
    .where(aliases.c.patient.in_(_PATIENTS))
    .order_by(aliases.c.merges.desc(), aliases.c.label, aliases.c.scope)
)
_MEASUREMENTS = select(measurements).where(measurements.c.visit.in_(NUMBERS)).order_by(measurements.c.id)
_STEPS = select(steps).where(steps.c.visit.in_(NUMBERS)).order_by(steps.c.id)
_DATED = (
    select(*visits.c["id", "patient", "date"], readings.c.reading, signatures.c.signature)
    .outerjoin(readings, readings.c.visit == visits.c.id)
    .outerjoin(signatures, signatures.c.id == readings.c.signature)
    .where(visits.c.patient.in_(_PATIENTS), visits.c.date != "")
    .order_by(visits.c.date, visits.c.id)
)


def grouped(rows: Iterable[Any], key: str) -> dict[int, list[Any]]:
    groups = defaultdict(list)
    for row in rows:
        groups[getattr(row, key)].append(row)
    return groups


class Background:
    """Of some rows of visits, each with its patient's `details`."""

    QUERIES = (_ALIASES, _DATED, _MEASUREMENTS, _STEPS)  # by the visits' numbers

    def __init__(self, answers: Sequence[Sequence[Any]]) -> None:
        known_as, dated, measured, done = answers
        self._aliases = grouped(known_as, "patient")
        self._dated = grouped(dated, "patient")
        self._measurements = grouped(measured, "visit")
        self._steps = grouped(done, "visit")

    def details(self, visit: Any) -> Details:
        return msgspec.convert(self.entered(visit), Details)

    def entered(self, visit: Any) -> dict[str, Any]:
        """As they are stored, with None for what was cleared."""
        measured = [row for row in self._measurements[visit.id] if row.patient == visit.patient]
        layers = [*self._aliases[visit.patient], visit, *measured]
        return {name: value for row in layers for name, value in dict(row.details or {}).items()}

    def steps(self, visit: Any) -> tuple[Step, ...]:
        fields = ({name: getattr(row, name) for name in Step.__struct_fields__} for row in self._steps[visit.id])
        return tuple(msgspec.convert(each, Step) for each in fields)

    def last_visit(self, visit: Any) -> EarlierVisit | None:
        before = [row for row in self._dated[visit.patient] if row.date < visit.date]
        earlier = [row for row in before if row.signature]
        if not earlier:
            return None
        last = earlier[-1]
        signed = {row.reading: row.signature for row in earlier if row.id == last.id}
        try:
            results = [stored.unpack_signature(signed[reading]).result for reading in counted_readings(signed)]
        except ValueError:  # that visit says that it is damaged, and this one must still open
            return None
        worst = max(results, key=lambda result: result.severity)
        return EarlierVisit(last.id, datetime.date.fromisoformat(last.date), worst, last.id == before[-1].id)
