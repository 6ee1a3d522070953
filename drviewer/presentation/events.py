"""The audit trail in words."""

from collections.abc import Callable, Iterator
from typing import Any

from drviewer.clinical.oedema import REFERABLE_OEDEMA
from drviewer.clinical.outcomes import Outcome
from drviewer.clinical.periods import Period
from drviewer.presentation import wording
from drviewer.presentation.details import detail_name
from drviewer.records.audit import Event
from drviewer.translation import tr


def event_text(event: Event) -> str:
    details = event.details
    match event.action:
        case "corrected":
            return f"{details['file']}: {'; '.join(_changes(details))}"
        case "signed":
            what = tr("the amendment") if details["amended"] else _reading(event.reading)
            outcome = wording.outcome_name(Outcome(details["outcome"]))
            text = tr("signed {}: {}; OD grade {}, OS grade {}").format(what, outcome, *map(_text, details["grades"]))
            return tr("{}; due {}").format(text, details["due"]) if "due" in details else text
        case "details":
            return tr("entered details: {}").format("; ".join(map(detail_name, details["names"])))
        case "step":
            stage = tr("Reopened") if details["stage"] == "open" else wording.stage_name(details["stage"])
            return ". ".join(filter(None, (tr("follow-up: {}, {}").format(stage, details["day"]), details["note"])))
        case "sent" if details.get("without"):
            return tr("sent to the archive {}, which does not accept {}").format(
                details["archive"], ", ".join(details["without"])
            )
        case "letter":
            return tr("made a letter: {}").format(wording.letter_name(details["kind"]))
        case "amending":
            return tr("opened {} for changes: {}").format(_reading(event.reading), details["reason"])
        case "reopened":
            causes = {"added": tr("{} was added"), "back": tr("{} is back"), "refiled": tr("a photograph was refiled")}
            return tr("reopened: {}").format(causes[details["cause"]].format(details["file"]))
        case "refiled":
            where = _change(*details["dates"]) if details["dates"] else tr("to another patient")
            return tr("photograph {} refiled: {}, eye {}").format(details["number"], where, _change(*details["eyes"]))
    sentences = {
        "discarded": tr("discarded the amendment"),
        "other patient": tr("the visit was moved from another patient"),
        "reversed": tr("reversed the last filing by hand"),
        "twin": tr("{file} is the same picture as {of}"),
        "moved": tr("photograph {number} is now at {path}"),
        "missing": tr("{file} is missing"),
        "back": tr("{file} can be read again"),
        "sent": tr("sent to the archive {archive}"),
        "sent in part": tr("sent {count} of {total} objects to the archive {archive}, and then stopped"),
        "retrieved": tr("retrieved from the archive {archive}"),
        "document given": tr("filed a document under this patient"),
        "document disowned": tr("took a document away from this patient"),
        "deleted document": tr("deleted a document"),
        "deleted patient": tr("deleted a patient"),
        "camera": tr("changed a camera's settings"),
        "opened": tr("opened the visit"),
        "text": "{text}",
    }
    return sentences[event.action].format_map({name: _text(value) for name, value in details.items()})


def _reading(reading: int) -> str:
    return (tr("the review"), tr("the second reading"), tr("the third reading"))[reading - 1]


def _changes(details: dict[str, Any]) -> Iterator[str]:
    is_english = details.get("scheme") == "NHS"
    fields: dict[str, tuple[str, Callable[[Any], str]]] = {
        "grade": (tr("grade"), "R{}".format if is_english else _text),
        "oedema_risk": (tr("maculopathy"), _maculopathy) if is_english else (tr("oedema risk"), _text),
        "signs": (tr("signs"), wording.sign_names),
        "recall": (tr("due in"), lambda chosen: wording.period_text(Period(*chosen["period"]))),
        "referral": (tr("referral"), lambda outcome: wording.outcome_name(Outcome(outcome))),
        "ungradable": (tr("ungradable"), lambda yes: tr("yes") if yes else tr("no")),
        "ungradable_reason": (tr("reason"), wording.ungradable_reason_name),
        "other_findings": (tr("other findings"), lambda names: ", ".join(map(wording.other_finding_name, names))),
        "set_aside": (tr("set aside"), wording.set_aside_reason_name),
        "confirmed_eye": (tr("confirmed eye"), _text),
        "absent_eye": (tr("absent eye"), _text),
        "comment": (tr("comment"), _text),
    }
    for name, values in details["fields"].items():
        title, describe = fields[name]
        yield f"{title} {_change(*(None if value is None else describe(value) for value in values))}"
    for marks in details["marks"]:
        yield tr("lesion {}").format(_change(*(mark and _mark(mark) for mark in marks)))


def _maculopathy(oedema_risk: int) -> str:
    return "M1" if oedema_risk == REFERABLE_OEDEMA else "M0"


def _mark(mark: dict[str, Any]) -> str:
    place = ", ".join(f"{number:.0f}" for number in mark["box"])
    return (tr("rejected {} at {}") if mark["rejected"] else tr("accepted {} at {}")).format(mark["kind"], place)


def _change(before: object, after: object) -> str:
    return f"{_text(before)} → {_text(after)}"


def _text(value: object) -> str:
    return "–" if value in (None, "") else str(value)
