-- What no grant can say: that signatures and the audit trail stand, and that nobody acts in another's name.

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE SQLSTATE 'DR002' USING MESSAGE = 'signatures and the audit trail cannot be changed';
END $$;

-- Whether this very transaction has written one of these entries.
CREATE FUNCTION is_audited(of_visit integer, VARIADIC actions text[]) RETURNS boolean
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM audit
        WHERE (visit = of_visit OR (visit IS NULL AND of_visit IS NULL))
            AND action = ANY (actions) AND xmin = pg_current_xact_id()::xid
    );
END $$;

CREATE FUNCTION is_gone(number integer) RETURNS boolean LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    RETURN number IS NOT NULL AND NOT EXISTS (SELECT FROM visits WHERE id = number);
END $$;

-- An entry leaves its visit only when that visit is merged away or such a filing is reversed, and goes only with
-- its patient. This is judged when the transaction ends, and holds for the owner too.
CREATE FUNCTION keep_entry() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    allowed boolean;
BEGIN
    IF TG_OP = 'DELETE' THEN
        allowed := is_gone(OLD.visit) AND is_audited(NULL, 'deleted patient');
    ELSE
        allowed := OLD.visit IS NOT NULL AND NEW.visit IS NOT NULL
            AND (is_gone(OLD.visit) OR is_audited(NEW.visit, 'reversed'));
    END IF;
    IF NOT allowed THEN
        RAISE SQLSTATE 'DR002' USING MESSAGE = 'signatures and the audit trail cannot be changed';
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER stand BEFORE UPDATE OF id, signature, original, signer OR TRUNCATE ON signatures
    EXECUTE FUNCTION refuse_change();
CREATE TRIGGER stand BEFORE UPDATE OF id, time, reader, reading, photograph, action, details, account OR TRUNCATE ON audit
    EXECUTE FUNCTION refuse_change();
CREATE TRIGGER stand BEFORE UPDATE OR DELETE OR TRUNCATE ON people_changes EXECUTE FUNCTION refuse_change();
-- An update that changes nothing would make an old entry look like this transaction's.
CREATE TRIGGER unchanged BEFORE UPDATE ON audit FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();

CREATE CONSTRAINT TRIGGER stay AFTER DELETE ON signatures INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION keep_entry();
CREATE CONSTRAINT TRIGGER stay AFTER DELETE ON audit INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION keep_entry();
CREATE CONSTRAINT TRIGGER stay_put AFTER UPDATE ON signatures INITIALLY DEFERRED FOR EACH ROW
    WHEN (OLD.visit IS DISTINCT FROM NEW.visit) EXECUTE FUNCTION keep_entry();
CREATE CONSTRAINT TRIGGER stay_put AFTER UPDATE ON audit INITIALLY DEFERRED FOR EACH ROW
    WHEN (OLD.visit IS DISTINCT FROM NEW.visit) EXECUTE FUNCTION keep_entry();

-- The rest does not hold for the owner, who brings in records that others made.

CREATE FUNCTION stamp_entry() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    needed text := (SELECT permission FROM guarded_actions WHERE action = NEW.action);
BEGIN
    PERFORM require(needed IS NULL OR may(needed));
    -- The program's own entries have no name, and any computer may finish what somebody sent to the archive.
    PERFORM require(
        NEW.reader = own_name() OR (NEW.reader = '' AND needed IS NULL) OR NEW.action IN ('sent', 'sent in part')
    );
    NEW.account := session_user;
    RETURN NEW;
END $$;
CREATE TRIGGER stamp BEFORE INSERT ON audit FOR EACH ROW WHEN (NOT is_owner()) EXECUTE FUNCTION stamp_entry();

CREATE FUNCTION stamp_signature() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    NEW.signer := own_name();
    PERFORM require(NEW.signer IS NOT NULL);
    RETURN NEW;
END $$;
CREATE TRIGGER stamp BEFORE INSERT ON signatures FOR EACH ROW WHEN (NOT is_owner()) EXECUTE FUNCTION stamp_signature();

-- Which signature is in force changes only with an entry that says why.
CREATE FUNCTION guard_reading() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    number integer;
BEGIN
    FOREACH number IN ARRAY array_remove(ARRAY[OLD.visit, NEW.visit], NULL) LOOP
        PERFORM require(is_gone(number) OR is_audited(number, 'signed', 'amending', 'discarded', 'reopened', 'reversed'));
    END LOOP;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER guard AFTER INSERT OR UPDATE OR DELETE ON readings INITIALLY DEFERRED FOR EACH ROW
    WHEN (NOT is_owner()) EXECUTE FUNCTION guard_reading();

-- A draft is its reader's. Others change it only by signing, by filing, or when its photograph comes back.
CREATE FUNCTION guard_correction() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    draft corrections := coalesce(NEW, OLD);
    its_visit integer := (SELECT visit FROM photographs WHERE id = draft.photograph);
BEGIN
    IF its_visit IS NULL OR (draft.reader = own_name() AND may('grade')) THEN
        RETURN NULL;
    ELSIF TG_OP = 'INSERT' THEN
        PERFORM require(draft.reader = '' AND is_audited(its_visit, 'signed'));
    ELSE
        PERFORM require(is_audited(its_visit, 'signed', 'discarded') OR EXISTS (
            SELECT FROM audit
            WHERE photograph = draft.photograph AND action IN ('refiled', 'back') AND xmin = pg_current_xact_id()::xid
        ));
    END IF;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER guard AFTER INSERT OR UPDATE OR DELETE ON corrections INITIALLY DEFERRED FOR EACH ROW
    WHEN (NOT is_owner()) EXECUTE FUNCTION guard_correction();

-- Filing removes what it has emptied. Anything more is deleting a patient.
CREATE FUNCTION guard_deletion() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    CASE TG_TABLE_NAME
        WHEN 'photographs' THEN
            PERFORM require(
                (OLD.trouble = 'unreadable' OR OLD.fingerprint = '') AND NOT OLD.ever_signed
                OR (may('administer') AND is_audited(NULL, 'deleted patient'))
            );
        WHEN 'files' THEN
            PERFORM require(
                NOT EXISTS (SELECT FROM photographs WHERE digest = OLD.digest)
                AND NOT EXISTS (SELECT FROM documents WHERE digest = OLD.digest)
            );
    END CASE;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER guard AFTER DELETE ON photographs INITIALLY DEFERRED FOR EACH ROW
    WHEN (NOT is_owner()) EXECUTE FUNCTION guard_deletion();
CREATE CONSTRAINT TRIGGER guard AFTER DELETE OR UPDATE OF digest ON files INITIALLY DEFERRED FOR EACH ROW
    WHEN (NOT is_owner()) EXECUTE FUNCTION guard_deletion();

-- What was signed stays the picture that the reader saw.
CREATE FUNCTION guard_signed_photograph() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM require(NEW.ever_signed);
    PERFORM require(
        OLD.digest IS NULL OR NEW.digest = OLD.digest OR OLD.trouble = 'unreadable' OR is_audited(OLD.visit, 'twin')
    );
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER guard_signed AFTER UPDATE OF ever_signed, digest ON photographs INITIALLY DEFERRED FOR EACH ROW
    WHEN (OLD.ever_signed AND NOT is_owner()) EXECUTE FUNCTION guard_signed_photograph();
