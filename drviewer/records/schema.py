"""The tables. A change here needs a revision in `migrations/versions`, and a new `REVISION`."""

from sqlalchemy import (
    DDL,
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    UniqueConstraint,
    event,
    false,
    text,
)
from sqlalchemy import Text as AnyText

REVISION = 7

# A server must sort and compare text as SQLite does, whatever its own language.
Text = AnyText().with_variant(AnyText(collation="C"), "postgresql")

metadata = MetaData()


def _table(name: str, *parts: Column | Index | UniqueConstraint) -> Table:
    """With a number that is never given out twice."""
    return Table(name, metadata, Column("id", Integer, primary_key=True), *parts, sqlite_autoincrement=True)


def _owner(name: str, table: str, primary_key: bool = False, nullable: bool = False) -> Column:
    key = ForeignKey(f"{table}.id", ondelete="CASCADE")
    return Column(name, Integer, key, primary_key=primary_key, nullable=nullable)


def _flag(name: str) -> Column:
    return Column(name, Boolean, nullable=False, server_default=false())


def _details() -> Column:
    """What is known of a patient, by the names of `Details`. A null in it stands for a value that was cleared."""
    return Column("details", JSON(none_as_null=True))


def _of_visit_and_patient(name: str, *columns: Column) -> Table:
    """Rows that follow their visit, but count only while it is this patient's. So they outlast a wrong filing."""
    patient = Column("patient", Integer, nullable=False)
    return _table(name, _owner("visit", "visits"), patient, *columns, Index(f"{name}_by_visit", "visit"))


def _settings(name: str) -> Table:
    return Table(name, metadata, Column("name", Text, primary_key=True), Column("value", LargeBinary, nullable=False))


patients = _table(
    "patients",
    Column("label", Text, nullable=False),
    Column("scope", Text, nullable=False),  # tells namesakes apart
    Column("name", Text),
    Column("assigned", Boolean, nullable=False),  # false for the stand-in that holds a photograph of nobody known
    _details(),
    UniqueConstraint("label", "scope"),
)
# Other labels and scopes by which files name a patient.
aliases = Table(
    "aliases",
    metadata,
    Column("label", Text, primary_key=True),
    Column("scope", Text, primary_key=True),
    _owner("patient", "patients"),
    _details(),  # of a patient who was merged in, so that they leave again with the alias
    Column("merges", Integer, nullable=False, server_default="0"),  # since it became one; the oldest word yields
    _flag("gave_name"),  # the patient had none before
    Index("aliases_by_patient", "patient"),
)
_IS_NOT_DONE = text("NOT done")
visits = _table(
    "visits",
    _owner("patient", "patients"),
    Column("date", Text, nullable=False),  # ISO 8601, or empty
    Column("filed_as", Text, nullable=False, server_default=""),
    Column("occasion", Text, nullable=False),  # what else parts it from the patient's other visits
    Column("revision", Integer, nullable=False, server_default="0"),
    Column("digest", LargeBinary),  # a cache of the worklist's row
    _flag("done"),  # it waits for no reader, so a window may load its row last
    Index("visits_not_done", "id", sqlite_where=_IS_NOT_DONE, postgresql_where=_IS_NOT_DONE),
    Index("visits_by_patient", "patient", "date"),
    Index("visits_by_revision", "revision"),
)
_IS_PENDING = text("pending IS NOT NULL")
_IS_TROUBLED = text("trouble IS NOT NULL")
photographs = _table(
    "photographs",
    _owner("visit", "visits"),
    Column("path", LargeBinary, nullable=False),
    Column("page", Integer, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("digest", Text),  # of its copy in the store
    Column("instance", Text),  # DICOM's number for it; null for other formats
    Column("eye", Text),
    _flag("filed_by_hand"),
    _flag("ever_signed"),
    Column("summary", LargeBinary),  # the findings without lesions and heatmaps
    Column("pending", Text),  # the job that it waits for
    Column("trouble", Text),  # "unreadable", or "missing" since it was analysed
    Column(
        "blind_grade", Integer
    ),  # the first that a reader gave without having seen the model's; -1 if they saw it first
    Index("photographs_by_visit", "visit"),
    Index("photographs_by_path", "path"),
    Index("photographs_by_instance", "instance"),
    Index("photographs_by_fingerprint", "fingerprint"),
    Index("photographs_pending", "pending", sqlite_where=_IS_PENDING, postgresql_where=_IS_PENDING),
    Index("photographs_troubled", "trouble", sqlite_where=_IS_TROUBLED, postgresql_where=_IS_TROUBLED),
)
# Each file in which a photograph has been met: its source, and that source's copies and twins.
sightings = Table(
    "sightings",
    metadata,
    _owner("photograph", "photographs", primary_key=True),
    Column("path", LargeBinary, primary_key=True),
    Column("stamp", Text, nullable=False),  # the file's size and time
    Column("fingerprint", Text, nullable=False),
    Column("digest", Text),
    Column("claim", Text),  # the entry of a patient list that named it
    Column("workstation", Text, nullable=False, server_default=""),  # whose path it is; empty without a server
    *(Index(f"sightings_by_{column}", column) for column in ("path", "fingerprint", "digest", "claim")),
)
analyses = Table(
    "analyses",
    metadata,
    _owner("photograph", "photographs", primary_key=True),
    Column("thumbnail", LargeBinary),
    Column("details", LargeBinary, nullable=False),  # lesions, regions and heatmaps
)
cameras = _table("cameras", Column("camera", LargeBinary, nullable=False))
traces = Table(
    "traces",
    metadata,
    _owner("photograph", "photographs", primary_key=True),
    _owner("camera", "cameras"),
    Column("trace", LargeBinary, nullable=False),
    Index("traces_by_camera", "camera", "photograph"),
)
corrections = Table(
    "corrections",
    metadata,
    _owner("photograph", "photographs", primary_key=True),
    Column("reading", Integer, primary_key=True),
    Column("reader", Text, primary_key=True),  # empty for what was last signed, from which any reader starts
    Column("correction", LargeBinary, nullable=False),
)
signatures = _table(
    "signatures",
    _owner("visit", "visits"),
    Column("signature", LargeBinary, nullable=False),
    Column("original", LargeBinary),  # as an earlier release wrote it
    Column("signer", Text),  # as a server knew them
    Index("signatures_by_visit", "visit"),
)
readings = Table(
    "readings",
    metadata,
    _owner("visit", "visits", primary_key=True),
    Column("reading", Integer, primary_key=True),
    Column("signature", Integer),  # the one in force
    _flag("amending"),
    _flag("outdated"),  # the photographs have changed, so the amendment cannot be discarded
)
# Later rows overrule earlier ones.
measurements = _of_visit_and_patient("measurements", Column("details", JSON, nullable=False))
# What became of a referral or a recall.
steps = _of_visit_and_patient(
    "steps",
    Column("stage", Text, nullable=False),
    Column("day", Text, nullable=False),
    Column("outcome", Integer, nullable=False),
    Column("photos", JSON, nullable=False),
)
# How visits were filed before a change by hand.
filings = Table(
    "filings",
    metadata,
    _owner("visit", "visits", primary_key=True),
    Column("change", Integer, primary_key=True),
    Column("note", JSON, nullable=False),
)
# Aliases that a filing by hand took away. They are not in its note, so that they go with either patient.
former_aliases = _table(
    "former_aliases",
    _owner("visit", "visits"),  # that has their photographs now
    _owner("patient", "patients"),
    Column("alias", JSON, nullable=False),
    Column("name", Text),  # that the patient lost with it
)
audit = _table(
    "audit",
    _owner("visit", "visits", nullable=True),
    Column("time", Text, nullable=False),
    Column("reader", Text, nullable=False),
    Column("reading", Integer, nullable=False),
    Column("photograph", Integer),  # so that an entry follows a photograph that is refiled
    Column("action", Text, nullable=False),
    Column("details", JSON, nullable=False),
    Column("account", Text),  # by which a server knew whoever wrote it
    Index("audit_by_visit", "visit"),
    Index("audit_by_photograph", "photograph"),
)
# DICOM objects that are kept and not graded. Each belongs to whichever patient its label and scope name now.
documents = _table(
    "documents",
    Column("digest", Text, nullable=False),  # of its copy in the store
    Column("instance", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("label", Text, nullable=False),  # empty if it names nobody
    Column("scope", Text, nullable=False),
    Column("written_id", Text, nullable=False),  # this and the name stay as they came, however it is filed
    Column("name", Text),
    Column("date", Text, nullable=False),
    Column("eye", Text),
    UniqueConstraint("digest"),
    Index("documents_by_instance", "instance"),
    Index("documents_by_label", "label"),
)
# Visits that a user has sent to the archive, until it has them.
outbox = _table(
    "outbox",
    _owner("visit", "visits"),
    Column("reader", Text, nullable=False),
    Column("basis", Text, nullable=False),  # a hash of the patient and the signatures that were sent
    Column("seed", Text, nullable=False),  # of its objects' numbers, so that a second try makes no duplicates
    Column("stored", JSON, nullable=False),  # those that have arrived, each as its archive and its number
    Column("tries", Integer, nullable=False),
    Column("due", BigInteger),  # the next try, in seconds since 1970; null while it needs a person
    Column("claim", Text),  # of the worker who has it until then
    Column("problem", Text, nullable=False),
    Index("outbox_by_visit", "visit"),
)
# So that a folder does not bring back what was deleted: photographs' fingerprints, and documents' digests.
deleted = Table("deleted", metadata, Column("fingerprint", Text, primary_key=True))
readers = Table(
    "readers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("salt", LargeBinary, nullable=False),
    Column("pin_hash", LargeBinary),
)
clinic_settings = _settings("settings")
workstation_settings = _settings("workstation_settings")
# Visits that have gone, so that a window need not load all the others again.
removals = Table(
    "removals", metadata, Column("revision", Integer, primary_key=True), Column("visit", Integer, primary_key=True)
)

# One row. Every change takes the next revision, and windows ask for what is newer than they have.
clock = Table(
    "clock",
    metadata,
    *(
        Column(name, Integer, nullable=False, server_default="0")
        for name in ("revision", "last_removal", "last_settings", "last_restore")
    ),
)

OF_VISIT_AND_PATIENT = (measurements, steps)
LEFT_TO_AN_HEIR = (audit, signatures, outbox, *OF_VISIT_AND_PATIENT)  # by a visit that loses its last photograph

for _target, _trigger in (
    (signatures, "signatures_stand BEFORE UPDATE OF signature, original"),
    (audit, "audit_stands BEFORE UPDATE OF time, reader, reading, action, details"),
):
    _statement = f"CREATE TRIGGER {_trigger} ON {_target.name} BEGIN SELECT RAISE(ABORT, 'it cannot be changed'); END"
    event.listen(_target, "after_create", DDL(_statement).execute_if(dialect="sqlite"))
