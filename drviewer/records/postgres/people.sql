-- People and their roles. Each function fixes its search path, so that a temporary table cannot stand in for ours.

CREATE FUNCTION is_owner() RETURNS boolean LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (SELECT pg_has_role(session_user, nspowner, 'MEMBER') FROM pg_namespace WHERE nspname = 'drviewer');
END $$;

CREATE FUNCTION own_name() RETURNS text LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (SELECT name FROM people WHERE account = session_user::text);
END $$;

CREATE FUNCTION may(wanted text) RETURNS boolean LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN is_owner() OR EXISTS (
        SELECT FROM people JOIN permissions USING (role) WHERE account = session_user::text AND permission = wanted
    );
END $$;

CREATE FUNCTION require(allowed boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF allowed IS NOT TRUE THEN
        RAISE insufficient_privilege USING MESSAGE = 'your role does not allow this';
    END IF;
END $$;

-- What each permission lets a role do. Those with none are everybody's.
CREATE VIEW privileges (permission, privilege) AS VALUES
    (NULL, 'USAGE ON SCHEMA drviewer'),
    (NULL, 'USAGE ON ALL SEQUENCES IN SCHEMA drviewer'),
    (NULL, 'SELECT ON installation, people, permissions, guarded_actions, being_read, settings, deleted'),
    (NULL, 'SELECT, INSERT, UPDATE, DELETE ON patients, aliases, former_aliases, visits, filings, readings'),
    (NULL, 'SELECT, INSERT, UPDATE, DELETE ON photographs, sightings, files, analyses, traces'),
    (NULL, 'SELECT, INSERT, UPDATE ON cameras'),
    (NULL, 'SELECT, INSERT, UPDATE (label, scope) ON documents'),
    (NULL, 'SELECT, INSERT, UPDATE (visit, patient) ON measurements'),
    (NULL, 'SELECT, INSERT, UPDATE (visit) ON audit'),
    (NULL, 'SELECT, INSERT ON removals'),
    (NULL, 'SELECT, UPDATE ON clock'),
    -- Filing a photograph takes these along with it.
    (NULL, 'SELECT, UPDATE (visit) ON signatures, outbox'),
    (NULL, 'SELECT, UPDATE (visit, patient) ON steps'),
    (NULL, 'SELECT, UPDATE (correction), DELETE ON corrections'),
    ('grade', 'INSERT ON corrections, signatures'),
    ('follow up', 'INSERT ON steps'),
    ('follow up', 'INSERT, UPDATE, DELETE ON outbox'),
    ('administer', 'INSERT, DELETE ON settings'),
    ('administer', 'INSERT ON deleted'),
    ('administer', 'DELETE ON documents, measurements, steps'),
    ('administer', 'SELECT ON readers, people_changes');

-- A role is made when it is first given, so an owner who works alone needs no right to make any.
CREATE FUNCTION database_role(given text) RETURNS text LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    title text := (SELECT role_prefix FROM installation) || given;
    granted text;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = title) THEN
        EXECUTE format('CREATE ROLE %I', title);
        EXECUTE format('GRANT CONNECT ON DATABASE %I TO %I', current_database(), title);
        FOR granted IN
            SELECT privilege FROM privileges
            WHERE permission IS NULL OR permission IN (SELECT permission FROM permissions WHERE role = given)
        LOOP
            EXECUTE format('GRANT %s TO %I', granted, title);
        END LOOP;
    END IF;
    RETURN title;
END $$;
REVOKE EXECUTE ON FUNCTION database_role FROM PUBLIC;

-- The next three run with the owner's rights, and touch only accounts that they have made.
CREATE FUNCTION add_person(who text, full_name text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM require(may('administer') AND who::name::text = who AND full_name <> '');
    IF NOT (SELECT rolcreaterole OR rolsuper FROM pg_roles WHERE rolname = current_user) THEN
        RAISE SQLSTATE 'DR003' USING MESSAGE = 'the owner may not create roles';
    END IF;
    EXECUTE format('CREATE ROLE %I', who);
    INSERT INTO people (account, name) VALUES (who, full_name);
    INSERT INTO people_changes (account, change) VALUES (who, 'added');
END $$;

CREATE FUNCTION give_role(who text, given text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    former text;
BEGIN
    PERFORM require(may('administer') AND who <> session_user::text);
    PERFORM require(given IS NULL OR given IN ('photographer', 'reader', 'clerk', 'administrator'));
    SELECT role INTO former FROM people WHERE account = who;
    PERFORM require(FOUND);
    IF former IS NOT NULL THEN
        EXECUTE format('REVOKE %I FROM %I', database_role(former), who);
    END IF;
    IF given IS NOT NULL THEN
        EXECUTE format('GRANT %I TO %I', database_role(given), who);
    END IF;
    EXECUTE format('ALTER ROLE %I %s', who, CASE WHEN given IS NULL THEN 'NOLOGIN' ELSE 'LOGIN' END);
    UPDATE people SET role = given WHERE account = who;
    INSERT INTO people_changes (account, change) VALUES (who, coalesce(given, 'removed'));
END $$;

CREATE FUNCTION set_password(who text, verifier text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM require(may('administer') OR who = session_user::text);
    PERFORM require(EXISTS (SELECT FROM people WHERE account = who));
    EXECUTE format('ALTER ROLE %I PASSWORD %L', who, verifier);
    INSERT INTO people_changes (account, change) VALUES (who, 'password');
END $$;
