"""The modality worklist: the patients who are due or overdue, each as a photograph to be taken today."""

import datetime
import threading
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from pydicom import Dataset
from pynetdicom import evt

from drviewer.exports.dicom_patient import UTF8, dataset, made_uid, patient_tags, person_name, sex_code
from drviewer.network.connections import caller_of
from drviewer.network.matching import Matcher, name_matcher, range_matcher, text_matcher
from drviewer.network.orders import accession_number
from drviewer.records import recalls
from drviewer.records.database import Database
from drviewer.records.registrations import Registration, numbering_key, registrations
from drviewer.records.settings import load_policy
from drviewer.records.worklist import Row, changes_since

MOST_ANSWERS = 500  # a camera's list holds no more, and a name or an ID finds the others
_PENDING = 0xFF00
_CANCELLED = 0xFE00
_DESCRIPTION = "Diabetic eye screening"
_MATCHERS = {
    "PatientName": name_matcher,
    "PatientBirthDate": range_matcher,
    "ScheduledProcedureStepStartDate": range_matcher,
}


class Order(NamedTuple):
    registration: Registration
    visit: int  # that set the recall
    key: str

    @property
    def accession(self) -> str:
        return accession_number(self.key, self.visit, self.registration)


# What a camera may search by, beside the step's own keys.
_SEARCHED = {
    "PatientID": lambda order: order.registration.id,
    "PatientName": lambda order: order.registration.name,
    "PatientBirthDate": lambda order: order.registration.born,
    "PatientSex": lambda order: sex_code(order.registration),
    "AccessionNumber": lambda order: order.accession,
    "RequestedProcedureID": lambda order: order.accession,
}


class ModalityWorklist:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._rows: dict[int, Row] = {}
        self._revision = -1
        self._day: datetime.date | None = None
        self._orders: list[Order] = []

    def answer(self, event: evt.Event) -> Iterator[tuple[int, Dataset | None]]:
        for found in self.find(event.identifier, caller_of(event).title, datetime.date.today()):
            if event.is_cancelled:
                yield _CANCELLED, None
                return
            yield _PENDING, found

    def find(self, query: Dataset, station: str, today: datetime.date) -> Iterator[Dataset]:
        """Those whose due date is nearest come first, as they are the likeliest to walk in."""
        asked = next(iter(query.get("ScheduledProcedureStepSequence") or []), Dataset())
        step = {"Modality": "OP", "ScheduledProcedureStepStartDate": f"{today:%Y%m%d}"}
        if asked.get("Modality") == "XC":  # some fundus cameras call themselves that
            step["Modality"] = "XC"
        if not all(match(step[keyword]) for keyword, match in _matchers(asked, step).items()):
            return
        named = str(asked.get("ScheduledStationAETitle") or "*")
        step["ScheduledStationAETitle"] = station if {"*", "?"} & set(named) else named  # any camera may take them
        matchers = _matchers(query, _SEARCHED).items()
        orders = (o for o in self._due(today) if all(match(_SEARCHED[keyword](o)) for keyword, match in matchers))
        for order in islice(orders, MOST_ANSWERS):
            found = _asked_for(query, self._item(order, step))
            if character_set := _character_set(found, query):
                found.SpecificCharacterSet = character_set
            yield found

    def _due(self, today: datetime.date) -> list[Order]:
        """Worked out again only when the records or the day have changed."""
        with self._lock:
            changes = changes_since(self._database, self._revision)
            if (changes.revision, today) != (self._revision, self._day):
                changes.apply_to(self._rows)
                entries = recalls.awaited(self._rows.values(), load_policy(self._database), today)
                known = registrations(self._database, [entry.row.patient_id for entry in entries])
                key = numbering_key(self._database)
                rows = (entry.row for entry in entries if entry.row.patient_id in known)
                self._orders = [Order(known[row.patient_id][0], row.id, key) for row in rows]
                self._revision, self._day = changes.revision, today
            return self._orders

    def _item(self, order: Order, step: dict[str, str]) -> Dataset:
        item = patient_tags(self._database, order.registration)
        item.PatientName = item.PatientName or person_name(item.PatientID)  # a worklist must give one
        accession = order.accession
        scheduled = dataset(
            **step,
            ScheduledProcedureStepStartTime="000000",
            ScheduledProcedureStepID=accession,
            ScheduledProcedureStepDescription=_DESCRIPTION,
        )
        item.StudyInstanceUID = made_uid(order.key, accession, step["ScheduledProcedureStepStartDate"])
        item.AccessionNumber = item.RequestedProcedureID = accession
        item.RequestedProcedureDescription = _DESCRIPTION
        item.ScheduledProcedureStepSequence = [scheduled]
        return item


def _matchers(query: Dataset, keywords: Iterable[str]) -> dict[str, Matcher]:
    keys = {keyword: str(query.get(keyword) or "").strip() for keyword in keywords}
    return {keyword: _MATCHERS.get(keyword, text_matcher)(key) for keyword, key in keys.items() if key.strip("*^")}


def _asked_for(query: Dataset, item: Dataset) -> Dataset:
    """Only the keys of the query, each empty if it is unknown. A sequence with no keys asks for all of its own."""
    found = Dataset()
    for key in query:
        if key.keyword == "SpecificCharacterSet" or key.tag.is_private or not key.tag.element:
            continue
        if key.tag not in item:
            found.add_new(key.tag, key.VR, None)
        elif key.VR == "SQ" and key.value and len(key.value[0]):
            found.add_new(key.tag, "SQ", [_asked_for(key.value[0], each) for each in item[key.tag].value])
        else:
            found.add(item[key.tag])
    return found


def _character_set(found: Dataset, query: Dataset) -> str | None:
    """The plainest that holds the text, as older cameras know no UTF-8."""
    text = "".join(str(element.value) for element in found if element.VR != "SQ")
    if query.get("SpecificCharacterSet") == UTF8 or any(ord(character) > 0xFF for character in text):
        return UTF8
    return None if text.isascii() else "ISO_IR 100"
