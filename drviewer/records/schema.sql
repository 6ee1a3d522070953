CREATE TABLE patients (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    label TEXT NOT NULL,
    scope TEXT NOT NULL,  -- tells namesakes apart
    name TEXT,
    assigned INTEGER NOT NULL,  -- 0 for the stand-in that holds a photograph of nobody known
    UNIQUE (label, scope)
);
CREATE TABLE visits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    patient INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    date TEXT NOT NULL,  -- ISO 8601, or empty
    absent_eye TEXT,
    first_signature INTEGER,  -- those in force
    second_signature INTEGER,
    revision INTEGER NOT NULL DEFAULT 0,
    digest BLOB,  -- the worklist's row, kept up to date by every change
    UNIQUE (patient, date)
);
CREATE INDEX visits_by_revision ON visits (revision);
CREATE TABLE photographs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    path BLOB NOT NULL,
    frame INTEGER NOT NULL,
    stamp TEXT NOT NULL,  -- the file's size and time
    fingerprint TEXT NOT NULL,
    eye TEXT,
    filed_by_hand INTEGER NOT NULL DEFAULT 0,
    ever_signed INTEGER NOT NULL DEFAULT 0,
    summary BLOB  -- the findings without lesions and heatmaps; null until analysed
);
CREATE INDEX photographs_by_visit ON photographs (visit);
CREATE INDEX photographs_by_path ON photographs (path);
CREATE INDEX photographs_by_fingerprint ON photographs (fingerprint);
CREATE INDEX photographs_waiting ON photographs (id) WHERE summary IS NULL;
CREATE TABLE analyses (
    photograph INTEGER PRIMARY KEY REFERENCES photographs ON DELETE CASCADE,
    thumbnail BLOB,
    findings BLOB NOT NULL
);
CREATE TABLE corrections (
    photograph INTEGER NOT NULL REFERENCES photographs ON DELETE CASCADE,
    reading INTEGER NOT NULL,  -- 1, or 2 for the second reader
    correction BLOB NOT NULL,
    PRIMARY KEY (photograph, reading)
);
CREATE TABLE signatures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    signature BLOB NOT NULL
);
CREATE INDEX signatures_by_visit ON signatures (visit);
CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    visit INTEGER REFERENCES visits ON DELETE CASCADE,
    time TEXT NOT NULL,
    reader TEXT NOT NULL,
    reading INTEGER NOT NULL,
    event TEXT NOT NULL
);
CREATE INDEX audit_by_visit ON audit (visit);
-- So that a watched folder does not bring a deleted patient back.
CREATE TABLE deleted (fingerprint TEXT PRIMARY KEY);
CREATE TABLE readers (name TEXT PRIMARY KEY COLLATE NOCASE, salt BLOB NOT NULL, pin_hash BLOB);
CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE clock (revision INTEGER NOT NULL, last_removal INTEGER NOT NULL);
INSERT INTO clock VALUES (0, 0);

CREATE TRIGGER signatures_stand BEFORE UPDATE ON signatures
BEGIN SELECT RAISE(ABORT, 'a signature cannot be changed'); END;
CREATE TRIGGER audit_stands BEFORE UPDATE OF time, reader, event ON audit
BEGIN SELECT RAISE(ABORT, 'the audit trail cannot be changed'); END;
CREATE TRIGGER visit_removed AFTER DELETE ON visits
BEGIN UPDATE clock SET revision = revision + 1, last_removal = revision + 1; END;
