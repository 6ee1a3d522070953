"""Send the visits of the outbox to the archive by DICOM's C-STORE."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from pydicom import uid
from pynetdicom import Association, build_context
from pynetdicom.presentation import PresentationContext
from pynetdicom.status import code_to_category

from drviewer.error_log import log_error
from drviewer.exports.dicom_photographs import PHOTOGRAPH_CLASSES, PLAIN
from drviewer.exports.dicom_results import RESULT_CLASSES, Part, parts_of
from drviewer.exports.dicom_sources import DicomExportError, Study, check_photographs, plan_studies
from drviewer.network.connections import PLAIN_SYNTAXES, Peer, archive_of, broken_off, call, offers
from drviewer.network.errors import NetworkError
from drviewer.network.likeness import likeness
from drviewer.network.line import Line
from drviewer.network.query import FIND, studies_with_id
from drviewer.records import outbox
from drviewer.records.database import Database
from drviewer.records.outbox import Sending
from drviewer.records.registrations import Registration, registrations_of
from drviewer.records.settings import load_clinic
from drviewer.records.visit import Visit
from drviewer.records.visits import load_visit
from drviewer.translation import tr

_DUPLICATE = 0x0111  # it has this object already


class Sent(NamedTuple):
    visit: int
    without: list[str]  # the kinds of object that the archive does not accept


class _WithdrawnError(Exception):
    """The user has taken the visit out of the outbox, or another worker has it."""


def send_due(database: Database, line: Line) -> list[Sent]:
    """Try each visit whose time has come. One that fails stays in the outbox, with the cause."""
    sent = []
    while not line.stopping.is_set() and (sending := outbox.claim_next(database)):
        try:
            sent.append(_send(database, line, sending))
        except _WithdrawnError:
            continue
        except NetworkError as error:
            if line.stopping.is_set():
                outbox.put_back(database, sending)
            else:
                outbox.postpone(database, sending, str(error))
        except DicomExportError as error:
            outbox.hold(database, sending, str(error))
        except Exception as error:  # one visit's fault must not stop the others, nor pass unseen
            log_error(error)
            outbox.postpone(database, sending, str(error) or type(error).__name__)
    return sent


def _send(database: Database, line: Line, sending: Sending) -> Sent:
    clinic = load_clinic(database)
    archive = archive_of(clinic)
    visit = load_visit(database, sending.visit)
    _require_standing(database, sending, visit)
    checked = check_photographs(database, visit)  # its faults come out even if the archive is away
    with call(line, archive, _contexts(checked.studies if clinic.archive_originals else [])) as association:
        accepted = {(each.abstract_syntax, each.transfer_syntax[0]) for each in association.accepted_contexts}
        # pynetdicom converts between the two plain encodings.
        accepted |= {(kind, PLAIN) for kind, syntax in accepted if syntax in PLAIN_SYNTAXES}

        def accepts(kind: str, syntax: str) -> bool:
            return (kind, syntax) in accepted

        _require_standing(database, sending, outbox.claimed_visit(database, sending))  # connecting can be slow
        studies = plan_studies(database, visit, checked, accepts)
        parts = parts_of(visit, studies, clinic, sending.seed, accepts)
        if not any(part.is_accepted for part in parts):
            raise NetworkError(tr("{} answers, but accepts none of what was offered.").format(archive))
        if offers(association, FIND):
            for ours in _sent_as(database, visit, studies):
                _refuse_another_s_id(ours, association, archive)
        _deliver(database, sending, visit, association, archive, [part for part in parts if part.is_accepted])
    without = list(dict.fromkeys(part.kind.name.removesuffix(" Storage") for part in parts if not part.is_accepted))
    outbox.finish(database, sending, archive.title, without)
    return Sent(visit.id, without)


def _require_standing(database: Database, sending: Sending, visit: Visit | None) -> None:
    if visit is None:
        raise _WithdrawnError
    if not outbox.still_stands(database, sending, visit):
        raise DicomExportError(
            tr("The visit has changed, or was restored, since it was sent. Open it, and send it again.")
        )


def _deliver(
    database: Database, sending: Sending, visit: Visit, association: Association, archive: Peer, parts: Sequence[Part]
) -> None:
    """The user works on meanwhile, so the records are asked again around each object."""

    def check() -> None:
        _require_standing(database, sending, outbox.claimed_visit(database, sending))

    stored = list(sending.stored)
    lacking = [part for part in parts if f"{archive} {part.instance}" not in stored]
    try:
        for instance in _store(association, archive, lacking, check):
            stored.append(f"{archive} {instance}")
            outbox.note_progress(database, sending, stored)
        check()
    except Exception:
        if added := len(stored) - len(sending.stored):
            outbox.note_part(database, sending, visit, archive.title, len(parts) - len(lacking) + added, len(parts))
        raise


def _contexts(originals: Sequence[Study]) -> list[PresentationContext]:
    sources = [source.tags for study in originals for source in study.sources]
    kinds = dict.fromkeys((*RESULT_CLASSES, *PHOTOGRAPH_CLASSES, *(tags.SOPClassUID for tags in sources), FIND))
    encoded = {(kind, uid.JPEGBaseline8Bit) for kind in PHOTOGRAPH_CLASSES}
    encoded |= {(tags.SOPClassUID, tags.file_meta.get("TransferSyntaxUID", PLAIN)) for tags in sources}
    return [*(build_context(kind, PLAIN_SYNTAXES) for kind in kinds), *(build_context(*form) for form in encoded)]


def _sent_as(database: Database, visit: Visit, studies: Sequence[Study]) -> list[list[Registration]]:
    """For each ID that the objects bear, what the records know under it."""
    known = registrations_of(database, visit.patient_id)
    if studies[0].is_made:
        return [known[:1]]
    ids = {str(study.tags.PatientID or "").strip() for study in studies} & {each.id for each in known}
    return [[each for each in known if each.id == patient_id] for patient_id in sorted(ids)]


def _refuse_another_s_id(ours: Sequence[Registration], association: Association, archive: Peer) -> None:
    """A number that was typed may be somebody else's in the archive. One that may not be searched is trusted."""
    try:
        theirs = studies_with_id(association, archive, ours[0].id)
    except NetworkError:
        if association.is_established:
            return
        raise
    if theirs and all(likeness(each, tags) == "other" for each in ours for tags in theirs):
        text = tr("The archive has the ID {} with another name or birth date. Nothing was sent.")
        raise DicomExportError(text.format(ours[0].id))


def _store(association: Association, archive: Peer, parts: Iterable[Part], check: Callable[[], None]) -> Iterator[str]:
    """Gives the number of each object that is stored. One that is refused does not keep the others back."""
    refusals = []
    for part in parts:
        check()
        built = part.build()
        check()  # building can take seconds
        status = association.send_c_store(built).get("Status")
        if status is None:
            raise broken_off(archive)
        if status == _DUPLICATE or code_to_category(status) in ("Success", "Warning"):
            yield part.instance
        else:
            refusals.append(f"{part.kind.name} ({status:04X})")
    if refusals:
        raise NetworkError(tr("{} did not store: {}").format(archive, ", ".join(dict.fromkeys(refusals))))
