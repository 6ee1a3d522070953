"""Why a visit has its outcome, and what to do about it, in sentences."""

from collections.abc import Iterator

from drviewer.analysis.explanation import basis_text, other_eye_text
from drviewer.clinical.arbitration import State
from drviewer.clinical.eyes import EYES
from drviewer.clinical.oedema import REFERABLE_OEDEMA
from drviewer.clinical.outcomes import Outcome
from drviewer.clinical.periods import Period
from drviewer.clinical.referral import Result
from drviewer.clinical.verdicts import Ground, Verdict
from drviewer.presentation import wording
from drviewer.records.review import Review
from drviewer.records.values import PhotoRecord
from drviewer.records.visit import Visit
from drviewer.translation import tr


def reason(visit: Visit, result: Result) -> str:
    """The eye and the finding that decide the outcome."""
    deciding = result.deciding
    if deciding.ground == Ground.CLEAR and not deciding.grade:
        return tr("No apparent DR in the remaining eye.") if result.absent_eye else tr("No apparent DR in either eye.")
    return f"{wording.eye_name(deciding.eye)}: {ground_text(deciding, visit.photo(deciding.photo))}."


def ground_text(verdict: Verdict, photo: PhotoRecord | None) -> str:
    urgent = verdict.outcome == Outcome.URGENT
    near_fovea = verdict.oedema_risk == REFERABLE_OEDEMA
    file = photo.name if photo else tr("a photograph")
    grade = f"{wording.level_phrase(verdict.level)}, {wording.level_name(verdict.level)}"
    signs = wording.sign_names(verdict.signs)
    if signs:
        grade += f" ({signs})"
    is_english = verdict.scheme == "NHS"  # its code says so itself
    return {
        Ground.CLEAR: grade,
        Ground.GRADE: tr("{}, with exudates near the fovea").format(grade) if near_fovea and not is_english else grade,
        Ground.WAIVED: tr("{}, which the reader does not refer").format(grade),
        Ground.OEDEMA: (
            tr("maculopathy, {}").format(grade)
            if is_english
            else tr("hard exudates within one disc diameter of the fovea")
        ),
        Ground.SIGN: signs,
        Ground.SUSPICION: (
            tr("proliferative DR cannot be ruled out") if urgent else tr("moderate DR cannot be ruled out")
        ),
        Ground.DISEASE_IN_POOR: (
            tr("a poor photograph suggests proliferative DR") if urgent else tr("a poor photograph shows disease")
        ),
        Ground.READER: tr("referred by the reader"),
        Ground.OTHER_FINDING: wording.other_finding_name(verdict.finding) if verdict.finding else "",
        Ground.UNGRADABLE: tr("no photograph can be graded"),
        Ground.MACULA_NOT_SEEN: tr("the macula is not wholly and clearly seen"),
        Ground.SET_ASIDE: tr("set aside"),
        Ground.NOT_READ: tr("it came after this reading"),
        Ground.DOUBT_IN_POOR: tr("{} is not graded, and disease is suspected in it").format(file),
        Ground.WAITING: tr("{} is not analysed yet").format(file),
        Ground.UNREADABLE: tr("{} cannot be read").format(file),
        Ground.MISSING: tr("{} is missing").format(file),
        Ground.NO_PHOTOGRAPH: tr("there is no photograph"),
        Ground.SAME_EYE: tr("both eyes' photographs seem to show the same eye"),
    }[verdict.ground]


def advice(result: Result) -> str:
    if result.outcome == Outcome.RETAKE or result.interval is None:
        if result.scheme == "NHS":
            return tr("Retake the photographs, or refer for a slit-lamp examination.")
        return tr("Retake the photographs, or refer: retinopathy cannot be ruled out in both eyes.")
    soonest, latest = result.interval
    basis = result.recall.basis if result.recall else "grade"
    if basis != "grade":
        when = tr("in {}") if result.outcome == Outcome.ROUTINE else tr("within {}")
        when = when.format(wording.period_text(result.period))
    elif 0 < soonest < latest:
        when = tr("in {}–{} months").format(soonest, latest)
    else:
        when = tr("within {}").format(wording.period_text(Period(latest, "months")))
    if basis == "pregnancy":
        when = tr("{}, because of pregnancy").format(when)
    elif basis == "twice clear":
        when = tr("{}, after two clear screens").format(when)
    return {
        Outcome.ROUTINE: tr("Screen again {}."),
        Outcome.REFER: tr("Refer, to be seen {}."),
        Outcome.URGENT: tr("Refer urgently, to be seen {}."),
    }[result.outcome].format(when)


def grades(result: Result) -> str:
    return ", ".join(f"{eye} {wording.level_phrase(result.level(eye))}" for eye in EYES)


def last_visit_text(visit: Visit) -> str:
    last = visit.last_visit
    return tr("Last visit, {}: {}.").format(last.date, grades(last.result)) if last else ""


def progression_text(visit: Visit, result: Result) -> str:
    """Empty unless an eye is worse than at the last visit."""
    last = visit.last_visit
    if last is None or not (eyes := visit.progressed_eyes(result)):
        return ""
    changes = []
    for eye in eyes:
        before = last.result.level(eye)
        now = result.level(eye)
        if before.scheme == now.scheme and before.code != now.code and before.lowest <= now.lowest:
            changes.append(f"{eye} {wording.level_phrase(before)} → {now.code}")
        else:
            changes.append(tr("{} has new maculopathy").format(eye))
    return tr("Worse than on {}: {}.").format(last.date, "; ".join(changes))


def basis(review: Review, photo: PhotoRecord) -> str:
    """What the grade in force rests on, where that is the model's and the outlined lesions do not show it."""
    said = review.correction(photo)
    verdict = review.verdict(photo)
    findings = photo.findings
    if said.grade is not None or said.signs or verdict.grade is None or not findings or findings.grade is None:
        return ""
    return basis_text(findings.grade, [(lesion.kind, lesion.quadrant) for lesion in review.counted_lesions(photo)])


def standing_note(visit: Visit) -> str | None:
    """What a reader of this visit's result must know about its signatures."""
    if visit.disputed:
        readings = [_as_signed(review) for _, review in sorted(visit.signed.items())]
        return tr("Disputed. {}. The worse outcome holds until it is settled.").format(". ".join(readings))
    if visit.state == State.LOOK_AGAIN:
        signed = wording.outcome_name(visit.in_force[visit.last_word].result.outcome)
        return tr("It was signed as {} under earlier rules, and needs another look.").format(signed)
    return None


def _as_signed(review: Review) -> str:
    assert review.signature is not None
    result = review.signature.result
    findings = map(wording.other_finding_name, review.result.referring_findings())
    said = ", ".join([wording.outcome_name(result.outcome), grades(result), *findings])
    if not review.as_signed:
        said = tr("{} ({} by today's rules)").format(said, wording.outcome_name(review.result.outcome))
    return f"{review.signature.reader}: {said}"


def warnings(visit: Visit, review: Review) -> Iterator[str]:
    """What is wrong with the photographs, whether or not it decides the outcome."""
    for photo in visit.photos:
        for text in photo_warnings(review, photo):
            yield f"{photo.name}: {text}"


def photo_warnings(review: Review, photo: PhotoRecord) -> Iterator[str]:
    correction = review.correction(photo)
    findings = photo.findings
    if review.verdict(photo).ground == Ground.NOT_READ:
        yield tr("It came after this reading was signed.")
    elif correction.set_aside:
        yield tr("Set aside. {}.").format(wording.set_aside_reason_name(correction.set_aside))
    elif correction.ungradable:
        why = wording.ungradable_reason_name(correction.ungradable_reason) if correction.ungradable_reason else None
        yield tr("Ungradable. {}.").format(why) if why else tr("Ungradable.")
    elif findings and findings.message and correction.grade is None:
        yield wording.sentence(findings.message)
    if photo.trouble == "missing":
        yield tr("Its file is missing.")
    if findings and review.looks_like_the_other_eye(photo):
        yield other_eye_text(photo.eye, findings.apparent_eye)
