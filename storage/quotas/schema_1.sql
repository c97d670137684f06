-- quota.db, version 1. This is API: see docs/reference/schema.md. The triggers are in triggers.sql.
--
-- SQLite reports a failed constraint by its name, so each name says what would be right.
-- Constraints use CASE and OR because IN builds a temporary table each time a statement runs.

CREATE TABLE quota (
    user          TEXT NOT NULL DEFAULT '',
    user_group    TEXT NOT NULL DEFAULT '',
    namespace     TEXT NOT NULL DEFAULT '',
    table_name    TEXT NOT NULL DEFAULT '',
    server        TEXT NOT NULL DEFAULT '',
    layer         TEXT NOT NULL DEFAULT 'limits',
    type          TEXT NOT NULL,
    per           TEXT NOT NULL DEFAULT '',
    amount        INTEGER,
    burst         INTEGER, -- NULL follows amount
    scope         TEXT NOT NULL DEFAULT 'machine',
    window        TEXT NOT NULL DEFAULT 'smooth',
    queue_ms      INTEGER,
    reduce_signal TEXT,
    reduce_at     INTEGER,
    reduce_to     INTEGER,
    reduce_clear  INTEGER, -- NULL follows reduce_at
    until         TEXT,
    replace       INTEGER NOT NULL DEFAULT 0,

    subject_table TEXT AS (
        CASE WHEN table_name = '' THEN NULL
             WHEN table_name = '*' OR instr(table_name, ':') THEN table_name
             ELSE 'default:' || table_name END),
    subject_namespace TEXT AS (
        CASE WHEN namespace != '' THEN namespace
             WHEN subject_table != '*'
             THEN substr(subject_table, 1, instr(subject_table, ':') - 1) END),
    -- The path under /v1/quotas/. A tab, which no name has, stands for / while names are encoded.
    subject TEXT AS (
        replace(replace(replace(replace(replace(replace(substr(
            CASE user       WHEN '' THEN '' ELSE char(9) || 'users'      || char(9) || user END ||
            CASE user_group WHEN '' THEN '' ELSE char(9) || 'groups'     || char(9) || user_group END ||
            CASE table_name WHEN '' THEN '' ELSE char(9) || 'tables'     || char(9) || subject_table END ||
            CASE namespace  WHEN '' THEN '' ELSE char(9) || 'namespaces' || char(9) || namespace END ||
            CASE server     WHEN '' THEN '' ELSE char(9) || 'servers'    || char(9) || server END, 2),
        '%', '%25'), '/', '%2F'), '?', '%3F'), '#', '%23'), ' ', '%20'), char(9), '/')) STORED,

    PRIMARY KEY (user, user_group, namespace, table_name, server, layer, type, per),

    CONSTRAINT "a row names one of user, user_group, namespace, table_name (as namespace:name) and server, or a user with a namespace or a table_name"
    CHECK (CASE (user_group != '') + (namespace != '') + (table_name != '') + (server != '')
           WHEN 0 THEN user != ''
           WHEN 1 THEN user = '' OR user_group || server = ''
           ELSE 0 END),
    CONSTRAINT "a name is text with no control character"
    CHECK (max(user, user_group, namespace, table_name, server) < x''
           AND NOT instr(user || user_group || namespace || table_name || server, char(0))
           AND user || user_group || namespace || table_name || server
               NOT GLOB '*[' || char(1) || '-' || char(31, 127) || ']*'),
    CONSTRAINT "a name has no space at either end"
    CHECK (NOT instr(subject, '/%20') AND NOT instr(subject || '/', '%20/')),
    CONSTRAINT "* is a whole name, and is not for a user's table or namespace"
    CHECK (NOT instr(subject, '*')
           OR (subject GLOB '*/[*]' OR subject GLOB 'users/[*]/*')
              AND subject NOT GLOB '*/*/*[*]*'),
    CONSTRAINT "layer is limits, shadow or override"
    CHECK (layer = 'limits' OR layer = 'shadow' OR layer = 'override'),
    CONSTRAINT "type is a throttle type in lower case, such as request_number, or bypass"
    CHECK (CASE type
           WHEN 'request_number' THEN 1 WHEN 'read_number' THEN 1 WHEN 'write_number' THEN 1
           WHEN 'request_size' THEN 1 WHEN 'read_size' THEN 1 WHEN 'write_size' THEN 1
           WHEN 'request_capacity_unit' THEN 1 WHEN 'read_capacity_unit' THEN 1
           WHEN 'write_capacity_unit' THEN 1 WHEN 'atomic_request_number' THEN 1
           WHEN 'atomic_read_size' THEN 1 WHEN 'atomic_write_size' THEN 1
           WHEN 'background_number' THEN 1 WHEN 'background_size' THEN 1
           WHEN 'request_handler_usage_ms' THEN 1 WHEN 'concurrency' THEN 1 WHEN 'bypass' THEN 1
           ELSE 0 END),
    CONSTRAINT "per is sec, min, hour or day for a rate limit"
    CHECK (type = 'concurrency' OR type = 'bypass'
           OR per = 'sec' OR per = 'min' OR per = 'hour' OR per = 'day'),
    CONSTRAINT "concurrency and bypass have no per, burst, scope, window, queue_ms or reduce"
    CHECK (type != 'concurrency' AND type != 'bypass'
           OR per = '' AND scope = 'machine' AND window = 'smooth'
              AND coalesce(burst, queue_ms, reduce_signal) IS NULL),
    CONSTRAINT "a bypass names just one user, is in the layer limits and has no amount"
    CHECK (type != 'bypass'
           OR user != '' AND user != '*' AND namespace || table_name = '' AND layer = 'limits'
              AND amount IS NULL),
    CONSTRAINT "amount is a whole number from 0 to 9007199254740991"
    CHECK (type = 'bypass' OR typeof(amount) = 'integer' AND amount BETWEEN 0 AND 9007199254740991),
    CONSTRAINT "burst is NULL, which follows amount, or a whole number from 1 to 9007199254740991"
    CHECK (burst IS NULL
           OR typeof(burst) = 'integer' AND burst BETWEEN amount > 0 AND 9007199254740991),
    CONSTRAINT "scope is machine or cluster" CHECK (scope = 'machine' OR scope = 'cluster'),
    CONSTRAINT "window is smooth or fixed" CHECK (window = 'smooth' OR window = 'fixed'),
    CONSTRAINT "queue_ms is NULL or a whole number from 0 to 9007199254740991"
    CHECK (queue_ms IS NULL
           OR typeof(queue_ms) = 'integer' AND queue_ms BETWEEN 0 AND 9007199254740991),
    CONSTRAINT "a reduction has a reduce_signal, a whole reduce_at and a whole reduce_to of 1 or more"
    CHECK (coalesce(reduce_signal, reduce_at, reduce_to, reduce_clear) IS NULL
           OR typeof(reduce_signal) = 'text' AND reduce_signal != ''
              AND typeof(reduce_at) = 'integer'
              AND reduce_at BETWEEN -9007199254740991 AND 9007199254740991
              AND typeof(reduce_to) = 'integer' AND reduce_to BETWEEN 1 AND 9007199254740991),
    CONSTRAINT "reduce_clear is NULL, which follows reduce_at, or a whole number from 1 to reduce_at"
    CHECK (reduce_clear IS NULL
           OR typeof(reduce_clear) = 'integer' AND reduce_clear BETWEEN 1 AND reduce_at),
    CONSTRAINT "an override has an until such as 2030-01-01T12:00:00Z, and a replace of 0 or 1"
    CHECK (layer != 'override'
           OR until GLOB '[0-9][0-9][0-9][0-9]-*' IS 1 AND julianday(until) > 2440587.5 IS 1
              AND (replace = 0 OR replace = 1)),
    CONSTRAINT "only an override has until and replace"
    CHECK (layer = 'override' OR until IS NULL AND replace = 0)
) WITHOUT ROWID;

-- Unique, because the tables t and default:t are one subject.
CREATE UNIQUE INDEX quota_by_subject ON quota (subject, layer, type, per);
CREATE INDEX quota_by_table ON quota (subject_table, subject) WHERE subject_table IS NOT NULL;
CREATE INDEX quota_by_namespace ON quota (subject_namespace, subject)
    WHERE subject_namespace IS NOT NULL;
CREATE INDEX quota_by_end ON quota (julianday(until)) WHERE until IS NOT NULL;

-- One row.
CREATE TABLE quota_settings (
    enforcement TEXT NOT NULL DEFAULT 'on'
        CONSTRAINT "enforcement is on, observe or off"
        CHECK (enforcement IN ('on', 'observe', 'off')),
    exceed INTEGER NOT NULL DEFAULT 0
        CONSTRAINT "exceed is 0 or 1" CHECK (exceed IN (0, 1)),
    exceed_reserve_percent INTEGER NOT NULL DEFAULT 10
        CONSTRAINT "exceed_reserve_percent is a whole number from 0 to 100"
        CHECK (typeof(exceed_reserve_percent) = 'integer'
               AND exceed_reserve_percent BETWEEN 0 AND 100),
    -- Without spaces, escapes and the joints between its strings, such an array is one string.
    exempt_namespaces TEXT NOT NULL DEFAULT '["hbase"]'
        CONSTRAINT "exempt_namespaces is a JSON array of strings"
        CHECK (replace(exempt_namespaces, ' ', '') = '[]'
               OR replace(exempt_namespaces, ' ', '') GLOB '[[]"*"]'
                  AND replace(replace(replace(replace(exempt_namespaces,
                          ' ', ''), '\\', ''), '\"', ''), '","', '') NOT GLOB '*"*"*"*')
);
INSERT INTO quota_settings DEFAULT VALUES;

CREATE TABLE quota_audit (
    id       INTEGER PRIMARY KEY CHECK (id > 0),
    revision INTEGER NOT NULL,
    time     TEXT NOT NULL, -- UTC, of fixed width: 2030-01-01T12:00:00.000Z
    actor    TEXT NOT NULL,
    comment  TEXT,
    subject  TEXT NOT NULL,
    layer    TEXT NOT NULL,
    type     TEXT NOT NULL,
    per      TEXT NOT NULL,
    before   TEXT,
    after    TEXT,
    stamp    INTEGER NOT NULL -- random, and the same throughout a revision
);
CREATE INDEX quota_audit_by_revision ON quota_audit (revision);
CREATE INDEX quota_audit_by_subject ON quota_audit (subject);
CREATE INDEX quota_audit_by_key ON quota_audit (subject, layer, type, per);
CREATE INDEX quota_audit_removals ON quota_audit (id) WHERE after IS NULL AND before IS NOT NULL;

-- Internal: on a follower, the primary's entries that have come but are not applied yet. The first
-- row has only an id, a revision and a stamp, and is the position that the others follow.
CREATE TABLE quota_incoming (
    id INTEGER PRIMARY KEY, revision INTEGER NOT NULL, stamp INTEGER NOT NULL, time TEXT,
    actor TEXT, comment TEXT, subject TEXT, layer TEXT, type TEXT, per TEXT, before TEXT, after TEXT
);

-- Internal, one row: the latest write, which the triggers sign entries with.
CREATE TABLE quota_writer (
    revision INTEGER NOT NULL DEFAULT 0,
    stamp    INTEGER NOT NULL DEFAULT 0,
    time     TEXT NOT NULL DEFAULT '',
    actor    TEXT NOT NULL DEFAULT '',
    comment  TEXT,
    changes  INTEGER DEFAULT -1 -- NULL inside a change that quotad signed; see quota_edit_audit
);
INSERT INTO quota_writer DEFAULT VALUES;
