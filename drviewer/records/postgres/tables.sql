-- What a server has beside the tables of schema.py.

CREATE TABLE installation (
    version integer NOT NULL,
    -- Roles belong to the whole server, and this keeps one clinic's apart from another's.
    role_prefix text NOT NULL DEFAULT 'drviewer_' || left(gen_random_uuid()::text, 8) || '_'
);

CREATE TABLE files (
    digest text COLLATE "C" PRIMARY KEY,
    content bytea NOT NULL,
    CHECK (digest = encode(sha256(content), 'hex'))
);
ALTER TABLE files ALTER content SET STORAGE EXTERNAL;  -- photographs are compressed already
CREATE INDEX photographs_by_digest ON photographs (digest);
CREATE INDEX sightings_by_workstation ON sightings (workstation, photograph);
CREATE INDEX photographs_not_kept ON photographs (id) WHERE digest IS NULL;

CREATE TABLE people (account text COLLATE "C" PRIMARY KEY, name text COLLATE "C" NOT NULL UNIQUE, role text);
CREATE TABLE people_changes (
    time timestamptz NOT NULL DEFAULT now(),
    made_by text NOT NULL DEFAULT session_user,
    account text NOT NULL,
    change text NOT NULL
);
CREATE TABLE permissions (role text, permission text, PRIMARY KEY (role, permission));
CREATE TABLE guarded_actions (action text PRIMARY KEY, permission text NOT NULL);

-- Advisory locks of class 1 are the writers' turn; 2 and 3 are those of claims.py.
CREATE VIEW being_read AS
SELECT objid::integer AS visit, coalesce(people.name, usename::text) AS reader, pid AS holder
FROM pg_locks JOIN pg_stat_activity USING (pid) LEFT JOIN people ON people.account = usename::text
WHERE locktype = 'advisory' AND classid = 3 AND granted AND datname = current_database();

-- Every release calls these two, so that one that is running learns of an upgrade.
CREATE FUNCTION begin_reading(program integer) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT version FROM drviewer.installation) > program THEN
        RAISE SQLSTATE 'DR001' USING MESSAGE = 'these records were written by a newer DR Viewer';
    END IF;
END $$;

CREATE FUNCTION begin_writing(program integer, patience text, takes_turn boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('lock_timeout', patience, true);
    IF takes_turn THEN
        -- A computer that hangs must not keep the turn from the others.
        PERFORM set_config('idle_in_transaction_session_timeout', '10s', true);
        PERFORM pg_advisory_xact_lock(1, 0);
    END IF;
    PERFORM drviewer.begin_reading(program);
END $$;
