"""From an object that came over the network to the records. It waits in a folder until they have their copy."""

import threading
from pathlib import Path

from pydicom import Dataset, uid

from drviewer.exports.dicom_photographs import made_of
from drviewer.files import content_digest, file_digest, written_whole
from drviewer.imaging.dicom import MANUFACTURER, identity_of, read_tags
from drviewer.intake.discovery import Discovery
from drviewer.intake.files import list_files
from drviewer.network.orders import recognise_order
from drviewer.records.database import Database
from drviewer.records.documents import DocumentKind, keep_document
from drviewer.records.errors import RecordsError, explained
from drviewer.records.photographs import is_unrecorded, take_in
from drviewer.records.received import discard, is_waiting, received_folder, waiting_name
from drviewer.records.sources import has_fingerprint, is_kept, was_deleted
from drviewer.translation import tr

PHOTOGRAPHS = (
    uid.OphthalmicPhotography8BitImageStorage,
    uid.OphthalmicPhotography16BitImageStorage,
    uid.VLPhotographicImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
)
DOCUMENTS: dict[str, DocumentKind] = {
    uid.EncapsulatedPDFStorage: "pdf",
    uid.OphthalmicTomographyImageStorage: "oct",
    uid.OphthalmicOpticalCoherenceTomographyEnFaceImageStorage: "oct",
    uid.OphthalmicOpticalCoherenceTomographyBscanVolumeAnalysisStorage: "oct",
    uid.OphthalmicThicknessMapStorage: "oct",
    uid.WideFieldOphthalmicPhotographyStereographicProjectionImageStorage: "wide field",
    uid.WideFieldOphthalmicPhotography3DCoordinatesImageStorage: "wide field",
    uid.MacularGridThicknessAndVolumeReportStorage: "data",
    uid.RawDataStorage: "data",  # several makers send their OCT like this
}
_LONGEST_TITLE = 200


class Inbox:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._folder = received_folder(database)
        self._turn = threading.Lock()  # Windows cannot replace or remove a file that another thread is reading

    def receive(self, content: bytes) -> None:
        """When it returns, the object is in the records. If it raises, the sender must keep its own."""
        with self._turn, explained(tr("An object from a camera was refused")):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            path = write_object(self._folder, content)
            try:
                if not self._file(path):
                    raise RecordsError(tr("An object from a camera was refused: it is too large, or no photograph."))
            finally:
                discard(path)

    def sweep(self) -> None:
        """Take in what came just before a crash, and remove what is left over."""
        with self._turn:
            for half_written in self._folder.glob(".*.part.dcm"):
                discard(half_written)
            for file in list_files([self._folder] if self._folder.exists() else []).files:
                self._sweep(file.path)

    def _sweep(self, path: Path) -> None:
        is_new = is_unrecorded(self._database, path) and not was_deleted(self._database, file_digest(path))
        is_needed = is_new and not self._file(path)
        if is_waiting(path) and not is_needed:
            discard(path)

    def _file(self, path: Path) -> bool:
        """Whether the file is no longer needed."""
        tags = readable_tags(path)
        if self._is_ours(tags):
            return True  # an archive is passing it on
        who = identity_of(tags)
        recognise_order(self._database, tags, who)
        if kind := DOCUMENTS.get(class_of(tags)):
            title = str(tags.get("DocumentTitle") or tags.get("SeriesDescription") or "")
            keep_document(self._database, path, who, kind, " ".join(title.split())[:_LONGEST_TITLE])
            return True
        take_in(self._database, list(Discovery(list_files([path])).sources()))
        return is_kept(self._database, path)

    def _is_ours(self, tags: Dataset) -> bool:
        """A result, or an object made of a photograph that is on record, or was until it was deleted."""
        if made := made_of(tags):
            return has_fingerprint(self._database, made) or was_deleted(self._database, made)
        return bool(tags.get("Manufacturer") == MANUFACTURER)


def write_object(folder: Path, content: bytes) -> Path:
    """Nothing that a sender wrote names the file. One that is there has these bytes, and may be open elsewhere."""
    path = folder / waiting_name(content_digest(content))
    if not path.exists():
        with written_whole(path) as partial:
            partial.write_bytes(content)
    return path


def readable_tags(path: Path) -> Dataset:
    """Empty if they are damaged. Such a file is listed as unreadable, so that somebody sees that it came."""
    try:
        tags = read_tags(path)
        identity_of(tags)
        made_of(tags)
    except Exception:  # pydicom raises many kinds of error on damaged data
        return Dataset()
    return tags


def class_of(tags: Dataset) -> str:
    return str(tags.get("SOPClassUID") or getattr(tags, "file_meta", {}).get("MediaStorageSOPClassUID", ""))
