"""Fill a server with copies of a few visits, far quicker than the program could file them."""

import datetime

import simplejpeg
from msgspec.structs import replace

from drviewer.records import stored
from drviewer.records.worklist import changes_since
from tests.benchmarks.programme import GRADES, TODAY, renumbered
from tests.clinic import add_visit, sign
from tests.pictures import healthy
from tests.server import plain_connection

FIRST_COPY = 1000
_PHOTOGRAPHS = """
    WITH made AS (
        SELECT 2 * visits.id + model.id %% 2 AS id, visits.id AS visit, model.id AS model, visits.done,
            CASE WHEN visits.done THEN %(small)s ELSE files.content END || int4send(2 * visits.id + model.id %% 2)
                AS content
        FROM visits
        JOIN photographs AS model ON model.visit = visits.filed_as::integer
        JOIN files ON files.digest = model.digest
        WHERE visits.id >= %(first)s
    ), hashed AS (SELECT *, encode(sha256(content), 'hex') AS digest FROM made),
    kept AS (INSERT INTO files SELECT digest, content FROM hashed),
    filed AS (
        INSERT INTO photographs (id, visit, path, page, fingerprint, digest, eye, ever_signed, summary)
        SELECT hashed.id, hashed.visit, path, 0, left(hashed.digest, 32), hashed.digest, eye, done, summary
        FROM hashed JOIN photographs ON photographs.id = hashed.model
    ), seen AS (
        INSERT INTO sightings (photograph, path, stamp, fingerprint, digest)
        SELECT id, int4send(id), '', left(digest, 32), digest FROM hashed
    )
    INSERT INTO analyses SELECT id, %(small)s, details FROM hashed JOIN analyses ON photograph = hashed.model
"""


def fill(database, photographs, waiting):
    """The last `waiting` visits are unsigned. Half the patients come twice."""
    signed = [sign(database, add_visit(database, f"Signed {n}", grade)) for n, grade in enumerate(GRADES)]
    unsigned = [add_visit(database, f"Unsigned {n}", grade) for n, grade in enumerate(GRADES)]
    model_rows = {row.id: row for row in changes_since(database).rows}
    count = photographs // 2
    people = 2 * count // 3
    tables = {
        "patients (id, label, scope, assigned)": [(FIRST_COPY + n, f"P{n}", "", True) for n in range(people)],
        "visits (id, patient, date, occasion, filed_as, revision, done, digest)": (visits := []),
        "signatures (id, visit, signature)": (signatures := []),
        "readings (visit, reading, signature)": (readings := []),
    }
    for n in range(count):
        is_done = n < count - waiting
        model = (signed if is_done else unsigned)[n % len(GRADES)]
        visit, patient = FIRST_COPY + n, n % people
        day = TODAY - datetime.timedelta(1 + 700 * (count - n) // count)
        numbers = {photo.id: 2 * visit + photo.id % 2 for photo in model.photos}
        row = replace(model_rows[model.id], id=visit, patient_id=FIRST_COPY + patient, patient=f"P{patient}")
        row = replace(row, date=str(day), thumbnails=tuple(numbers.values()))
        visits.append((visit, row.patient_id, row.date, "", str(model.id), 1, is_done, stored.seal(row)))
        if is_done:
            signatures.append((visit, visit, stored.pack_signature(renumbered(model.in_force[1], numbers, day))))
            readings.append((visit, 1, visit))
    with plain_connection(database.address) as connection:
        for table, rows in tables.items():
            with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        connection.execute(_PHOTOGRAPHS, {"small": simplejpeg.encode_jpeg(healthy(24), 30), "first": FIRST_COPY})
    database.count_on_from(dict.fromkeys(("patients", "visits", "photographs", "signatures"), 3 * (FIRST_COPY + count)))
