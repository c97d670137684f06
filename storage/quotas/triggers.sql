-- The audit trail's triggers. quotad runs this whenever the schema has changed, so any that were
-- dropped come back.
--
-- They run in other people's clients too, so they call no function of ours, and build JSON by hand
-- because json_* is refused under trusted_schema=OFF. Two empty views serve as procedures: to call
-- one, insert its arguments. Each insert uses VALUES, as a SELECT would need a temporary table.

-- The seal of each revision's last entry, and what quotad has found amiss. These two tables are here
-- and not in the schema, so that they too come back if they are dropped.
CREATE TABLE IF NOT EXISTS quota_seal (
    id INTEGER PRIMARY KEY, revision INTEGER NOT NULL, stamp INTEGER NOT NULL, seal TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS quota_tampering (time TEXT NOT NULL, revision INTEGER, reason TEXT NOT NULL);

-- Each row as its audit entries show it.
CREATE VIEW IF NOT EXISTS quota_json AS
SELECT subject, layer, type, per,
    CASE type
    WHEN 'bypass' THEN 'true'
    WHEN 'weight' THEN printf('%s', amount)
    WHEN 'plan' THEN printf('"%s"', replace(replace(plan, '\', '\\'), '"', '\"'))
    ELSE
        printf('{"amount":%s', amount) ||
        CASE per WHEN '' THEN '' ELSE
            printf(',"per":"%s","burst":%s,"scope":"%s","window":"%s"',
                   per, coalesce(burst, amount), scope, window) END ||
        CASE WHEN queue_ms != 0 THEN printf(',"queue_ms":%s', queue_ms) ELSE '' END ||
        CASE WHEN fair IS NULL THEN '' ELSE printf(',"fair":"%s"', fair) END ||
        CASE WHEN reduce_signal IS NULL THEN '' ELSE
            printf(',"reduce":{"signal":"%s","at":%s,"to":%s%s}',
                   replace(replace(reduce_signal, '\', '\\'), '"', '\"'),
                   reduce_at, reduce_to,
                   CASE WHEN reduce_at > 0
                        THEN ',"clear":' || coalesce(reduce_clear, reduce_at) END) END ||
        CASE WHEN until IS NULL THEN '' ELSE
            printf(',"until":"%s","replace":%s',
                   replace(strftime('%Y-%m-%dT%H:%M:%fZ', until), '.000Z', 'Z'),
                   CASE WHEN replace THEN 'true' ELSE 'false' END) END ||
        '}' END AS json
FROM quota;

-- Procedure: adds an entry, unless before and after are the same.
CREATE VIEW IF NOT EXISTS quota_edit (subject, layer, type, per, before, after) AS
SELECT NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;

-- An edit that quotad did not sign gets a revision for each statement. Within a statement 'now'
-- stands still, and total_changes() counts only what triggers wrote, so if both are as this trigger
-- left them, it is still the same statement.
CREATE TRIGGER IF NOT EXISTS quota_edit_audit INSTEAD OF INSERT ON quota_edit
WHEN NEW.before IS NOT NEW.after
BEGIN
    UPDATE quota_writer
    SET revision = coalesce((SELECT max(revision) FROM quota_audit), 0) + 1,
        stamp = random() & 9007199254740991, time = strftime('%Y-%m-%dT%H:%M:%fZ', 'now'),
        actor = 'sql', comment = NULL
    WHERE changes IS NOT NULL
        AND (changes != total_changes() OR time != strftime('%Y-%m-%dT%H:%M:%fZ', 'now'));

    UPDATE quota_writer SET changes = -2 WHERE changes IS NOT NULL; -- see quota_audit_no_insert

    INSERT INTO quota_audit
        (revision, stamp, time, actor, comment, subject, layer, type, per, before, after)
    VALUES ((SELECT revision FROM quota_writer), (SELECT stamp FROM quota_writer),
            (SELECT time FROM quota_writer), (SELECT actor FROM quota_writer),
            (SELECT comment FROM quota_writer),
            NEW.subject, NEW.layer, NEW.type, NEW.per, NEW.before, NEW.after);

    UPDATE quota_writer SET changes = total_changes() + 1 WHERE changes IS NOT NULL;
END;

-- Procedure: brings the trail up to date for one key. Taking `before` from the trail rather than
-- from OLD also catches REPLACE, which deletes without running delete triggers.
CREATE VIEW IF NOT EXISTS quota_touch (subject, layer, type, per) AS
SELECT NULL, NULL, NULL, NULL WHERE 0;

CREATE TRIGGER IF NOT EXISTS quota_touch_audit INSTEAD OF INSERT ON quota_touch
BEGIN
    INSERT INTO quota_edit VALUES (NEW.subject, NEW.layer, NEW.type, NEW.per,
        (SELECT after FROM quota_audit
         WHERE subject = NEW.subject AND layer = NEW.layer AND type = NEW.type AND per = NEW.per
         ORDER BY id DESC LIMIT 1),
        (SELECT json FROM quota_json
         WHERE subject = NEW.subject AND layer = NEW.layer AND type = NEW.type AND per = NEW.per));
END;

CREATE TRIGGER IF NOT EXISTS quota_insert AFTER INSERT ON quota
BEGIN
    INSERT INTO quota_touch VALUES (NEW.subject, NEW.layer, NEW.type, NEW.per);
END;

CREATE TRIGGER IF NOT EXISTS quota_update AFTER UPDATE ON quota
BEGIN
    INSERT INTO quota_touch VALUES (OLD.subject, OLD.layer, OLD.type, OLD.per);
    INSERT INTO quota_touch VALUES (NEW.subject, NEW.layer, NEW.type, NEW.per);
END;

CREATE TRIGGER IF NOT EXISTS quota_delete AFTER DELETE ON quota
BEGIN
    INSERT INTO quota_touch VALUES (OLD.subject, OLD.layer, OLD.type, OLD.per);
END;

CREATE TRIGGER IF NOT EXISTS quota_settings_update AFTER UPDATE ON quota_settings
BEGIN
    INSERT INTO quota_edit VALUES
        ('settings', 'settings', 'enforcement', '',
         printf('"%s"', OLD.enforcement), printf('"%s"', NEW.enforcement)),
        ('settings', 'settings', 'exceed', '',
         CASE WHEN OLD.exceed THEN 'true' ELSE 'false' END,
         CASE WHEN NEW.exceed THEN 'true' ELSE 'false' END),
        ('settings', 'settings', 'exceed_reserve_percent', '',
         OLD.exceed_reserve_percent, NEW.exceed_reserve_percent),
        ('settings', 'settings', 'exempt_namespaces', '',
         OLD.exempt_namespaces, NEW.exempt_namespaces);
END;

CREATE TRIGGER IF NOT EXISTS quota_settings_no_insert BEFORE INSERT ON quota_settings
BEGIN SELECT RAISE(ABORT, 'quota_settings has one row; change it with UPDATE'); END;

CREATE TRIGGER IF NOT EXISTS quota_settings_no_delete BEFORE DELETE ON quota_settings
BEGIN SELECT RAISE(ABORT, 'quota_settings has one row; change it with UPDATE'); END;

CREATE TRIGGER IF NOT EXISTS quota_writer_no_insert BEFORE INSERT ON quota_writer
BEGIN SELECT RAISE(ABORT, 'quota_writer is internal to quotad'); END;

CREATE TRIGGER IF NOT EXISTS quota_writer_no_delete BEFORE DELETE ON quota_writer
BEGIN SELECT RAISE(ABORT, 'quota_writer is internal to quotad'); END;

CREATE TRIGGER IF NOT EXISTS quota_audit_no_update BEFORE UPDATE ON quota_audit
BEGIN SELECT RAISE(ABORT, 'quota_audit is append-only'); END;

CREATE TRIGGER IF NOT EXISTS quota_audit_no_delete BEFORE DELETE ON quota_audit
BEGIN SELECT RAISE(ABORT, 'quota_audit is append-only'); END;

-- NEW.id is -1 when SQLite is left to choose it; choosing it is how REPLACE would overwrite one.
-- `changes` is -2 while quota_edit_audit writes, and NULL while quotad does.
CREATE TRIGGER IF NOT EXISTS quota_audit_no_insert BEFORE INSERT ON quota_audit
WHEN NEW.id != -1 OR NEW.stamp IS NOT (SELECT stamp FROM quota_writer WHERE coalesce(changes, -2) = -2)
BEGIN SELECT RAISE(ABORT, 'quota_audit is append-only, and only triggers write it'); END;
