"""Storage commitment. A camera may delete what is committed, so each copy is read back first."""

import threading
from collections.abc import Callable, Mapping

from pydicom import Dataset
from pynetdicom import Association, build_context, build_role, evt

from drviewer.error_log import log_error
from drviewer.exports.dicom_patient import dataset
from drviewer.imaging.dicom import count_pages
from drviewer.imaging.dicom_file import parse_dicom
from drviewer.imaging.reading import read_photograph
from drviewer.network.callers import Caller
from drviewer.network.connections import PLAIN_SYNTAXES, Peer, call, caller_of
from drviewer.network.errors import NetworkError
from drviewer.network.inbox import DOCUMENTS, class_of, readable_tags
from drviewer.network.line import Line
from drviewer.records.database import Database
from drviewer.records.errors import RecordsError
from drviewer.records.sources import copies_of
from drviewer.translation import tr

COMMITMENT = "1.2.840.10008.1.20.1"
_INSTANCE = "1.2.840.10008.1.20.1.1"
_REQUEST = 1
_ALL_COMMITTED, _SOME_FAILED = 1, 2
_SUCCESS = 0x0000
_PROCESSING_FAILURE = 0x0110
_NO_SUCH_INSTANCE = 0x0112
_INVALID_ARGUMENT = 0x0115
_CLASS_CONFLICT = 0x0119
_NO_SUCH_ACTION = 0x0123
_UNDEFINED_LENGTH = 0xFFFFFFFF
_CONTENTS = ("EncapsulatedDocument", "PixelData")
_SETTLING_SECONDS = 0.5  # for the answer to the request to go first, and for a camera that hangs up to do so
PAUSE_SECONDS = (0, 5, 30, 120, 600)  # before each try to call a camera back


class Commitments:
    def __init__(
        self, database: Database, line: Line, ports: Mapping[Caller, int | None], noticed: Callable[[str], object]
    ) -> None:
        self._database = database
        self._line = line
        self._ports = ports
        self._noticed = noticed
        self._reports: list[threading.Thread] = []

    def accept(self, event: evt.Event) -> tuple[int, None]:
        if event.action_type != _REQUEST:
            return _NO_SUCH_ACTION, None
        request = event.action_information
        if not request.get("TransactionUID") or not request.get("ReferencedSOPSequence"):
            return _INVALID_ARGUMENT, None
        answered = threading.Event()
        event.assoc.bind(evt.EVT_PDU_SENT, lambda _: answered.set())
        thread = threading.Thread(target=self._report, args=(event.assoc, caller_of(event), request, answered))
        thread.start()
        self._reports = [*filter(threading.Thread.is_alive, self._reports), thread]
        return _SUCCESS, None

    def join(self) -> None:
        for thread in self._reports:
            thread.join()

    def _report(self, asking: Association, caller: Caller, request: Dataset, answered: threading.Event) -> None:
        while asking.is_established and not answered.wait(_SETTLING_SECONDS):
            pass
        try:
            if port := self._ports[caller]:
                self._call_back(Peer(*caller, port, self._line.settings.receiver_tls), request)
            elif not self._line.stopping.wait(_SETTLING_SECONDS) and not self._deliver(asking, request):
                text = tr("{} hung up before its storage commitment. Add its port under Senders, as in {}@{}:104.")
                raise NetworkError(text.format(caller.title, *caller))
        except (NetworkError, RecordsError) as error:
            log_error(error)
            self._noticed(str(error))

    def _call_back(self, camera: Peer, request: Dataset) -> None:
        contexts = [build_context(COMMITMENT, PLAIN_SYNTAXES)]
        cause = ""
        for pause in PAUSE_SECONDS:
            if self._line.stopping.wait(pause):
                return
            try:
                with call(self._line, camera, contexts, [build_role(COMMITMENT, scp_role=True)]) as association:
                    if self._deliver(association, request):
                        return
            except NetworkError as error:
                cause = str(error)
        raise NetworkError(tr("{} did not get its storage commitment. {}").format(camera.title, cause).strip())

    def _deliver(self, association: Association, request: Dataset) -> bool:
        report = commitment_report(self._database, request)
        kind = _SOME_FAILED if "FailedSOPSequence" in report else _ALL_COMMITTED
        try:
            status, _ = association.send_n_event_report(report, kind, COMMITMENT, _INSTANCE)
        except RuntimeError:  # the connection has ended
            return False
        return "Status" in status


def commitment_report(database: Database, request: Dataset) -> Dataset:
    report = dataset(TransactionUID=request.TransactionUID)
    for asked in request.ReferencedSOPSequence:
        kind = str(asked.get("ReferencedSOPClassUID") or "")
        instance = str(asked.get("ReferencedSOPInstanceUID") or "")
        item = dataset(ReferencedSOPClassUID=kind, ReferencedSOPInstanceUID=instance)
        if reason := _failure(database, kind, instance):
            item.FailureReason = reason
        report.setdefault("FailedSOPSequence" if reason else "ReferencedSOPSequence", []).value.append(item)
    return report


def _failure(database: Database, kind: str, instance: str) -> int | None:
    """Cameras reuse numbers, so a whole copy makes up only for earlier tries at the very same bytes."""
    faults = {digest: _fault(database, digest, kind) for digest in (copies_of(database, instance) if instance else ())}
    whole = [digest for digest, fault in faults.items() if fault is None]
    damaged = [digest for digest, fault in faults.items() if fault == _PROCESSING_FAILURE]
    if not all(any(_begins(database, part, each) for each in whole) for part in damaged):
        return _PROCESSING_FAILURE
    if whole:
        return None
    return _CLASS_CONFLICT if faults else _NO_SUCH_INSTANCE


def _begins(database: Database, part: str, whole: str) -> bool:
    start = database.store.get(part)
    return start is not None and (database.store.get(whole) or b"").startswith(start)


def _fault(database: Database, digest: str, kind: str) -> int | None:
    path = database.store.fetch(digest)
    if database.store.get(digest) is None or not (tags := readable_tags(path)):
        return _PROCESSING_FAILURE
    if class_of(tags) != kind:
        return _CLASS_CONFLICT
    try:
        if kind in DOCUMENTS:
            return None if _is_whole(parse_dicom(path, with_pixels=True), kind) else _PROCESSING_FAILURE
        read_photograph(path, count_pages(tags) - 1)
    except Exception:  # pydicom raises many kinds of error on damaged data
        return _PROCESSING_FAILURE
    return None


def _is_whole(document: Dataset, kind: str) -> bool:
    """pydicom reads a file that was cut short without a word."""
    *_, last = document.elements()
    is_cut = last.is_raw and last.length not in (_UNDEFINED_LENGTH, len(last.value or b""))  # type: ignore[union-attr]
    has_content = DOCUMENTS[kind] == "data" or any(key in document for key in _CONTENTS)
    return has_content and not is_cut
