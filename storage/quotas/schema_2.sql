-- quota.db, from version 1 to 2. This is API: see docs/reference/schema.md.
--
-- The table quota gains plans, weights, fair shares and more periods. SQLite cannot alter a key or a
-- constraint, so the table is made anew. Its triggers go with the old one, and triggers.sql brings
-- them back. The legacy way of renaming leaves other people's views pointing at the name quota.

DROP VIEW IF EXISTS quota_json;
PRAGMA legacy_alter_table = ON;
ALTER TABLE quota RENAME TO quota_1;
PRAGMA legacy_alter_table = OFF;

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
    fair          TEXT,
    -- In a row of type plan, the plan that the subject holds. In any other, the subject itself.
    plan          TEXT NOT NULL DEFAULT '',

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
            CASE server     WHEN '' THEN '' ELSE char(9) || 'servers'    || char(9) || server END ||
            CASE WHEN plan = '' OR type = 'plan' THEN '' ELSE char(9) || 'plans' || char(9) || plan END, 2),
        '%', '%25'), '/', '%2F'), '?', '%3F'), '#', '%23'), ' ', '%20'), char(9), '/')) STORED,

    PRIMARY KEY (user, user_group, namespace, table_name, server, plan, layer, type, per),

    CONSTRAINT "a row names one of user, user_group, namespace, table_name (as namespace:name), server and plan, or a user with a namespace or a table_name"
    CHECK (CASE (user_group != '') + (namespace != '') + (table_name != '') + (server != '')
                + (plan != '' AND type != 'plan')
           WHEN 0 THEN user != ''
           WHEN 1 THEN user = '' OR namespace || table_name != ''
           ELSE 0 END),
    CONSTRAINT "a name is text with no control character"
    CHECK (max(user, user_group, namespace, table_name, server, plan) < x''
           AND NOT instr(user || user_group || namespace || table_name || server || plan, char(0))
           AND user || user_group || namespace || table_name || server || plan
               NOT GLOB '*[' || char(1) || '-' || char(31, 127) || ']*'),
    CONSTRAINT "a name has no space at either end"
    CHECK (NOT instr(subject, '/%20') AND NOT instr(subject || '/', '%20/') AND plan = trim(plan)),
    CONSTRAINT "* is a whole name, and is not for a plan, or a user's table or namespace"
    CHECK (NOT instr(plan, '*')
           AND (NOT instr(subject, '*')
                OR (subject GLOB '*/[*]' OR subject GLOB 'users/[*]/*')
                   AND subject NOT GLOB '*/*/*[*]*')),
    CONSTRAINT "layer is limits, shadow or override, but tier for the types plan and weight"
    CHECK (CASE WHEN type = 'plan' OR type = 'weight' THEN layer = 'tier'
           ELSE layer = 'limits' OR layer = 'shadow' OR layer = 'override' END),
    CONSTRAINT "a plan has no override; give one to the subjects that hold it"
    CHECK (plan = '' OR layer != 'override'),
    CONSTRAINT "type is a throttle type in lower case, such as request_number, or bypass, plan or weight"
    CHECK (CASE type
           WHEN 'request_number' THEN 1 WHEN 'read_number' THEN 1 WHEN 'write_number' THEN 1
           WHEN 'request_size' THEN 1 WHEN 'read_size' THEN 1 WHEN 'write_size' THEN 1
           WHEN 'request_capacity_unit' THEN 1 WHEN 'read_capacity_unit' THEN 1
           WHEN 'write_capacity_unit' THEN 1 WHEN 'atomic_request_number' THEN 1
           WHEN 'atomic_read_size' THEN 1 WHEN 'atomic_write_size' THEN 1
           WHEN 'background_number' THEN 1 WHEN 'background_size' THEN 1
           WHEN 'request_handler_usage_ms' THEN 1 WHEN 'concurrency' THEN 1 WHEN 'bypass' THEN 1
           WHEN 'plan' THEN 1 WHEN 'weight' THEN 1 ELSE 0 END),
    CONSTRAINT "per is sec, min, hour, day, week, month, or up to 31 days in the largest unit that fits, such as 90sec or 5min"
    CHECK (type = 'concurrency' OR type = 'bypass' OR layer = 'tier'
           OR per = 'sec' OR per = 'min' OR per = 'hour' OR per = 'day' OR per = 'week'
           OR per = 'month'
           OR per + 0 > 1 AND CASE per
              WHEN CAST(per AS INTEGER) || 'sec' THEN per % 60 AND per + 0 < 31 * 86400
              WHEN CAST(per AS INTEGER) || 'min' THEN per % 60 AND per + 0 < 31 * 1440
              WHEN CAST(per AS INTEGER) || 'hour' THEN per % 24 AND per + 0 < 31 * 24
              WHEN CAST(per AS INTEGER) || 'day' THEN per + 0 <= 31
              ELSE 0 END),
    CONSTRAINT "a week or a month has the window fixed, and usually the scope cluster"
    CHECK (per != 'week' AND per != 'month' OR window = 'fixed'),
    CONSTRAINT "concurrency, bypass, plan and weight have no per, burst, scope, window, queue_ms, fair or reduce"
    CHECK (type != 'concurrency' AND type != 'bypass' AND layer != 'tier'
           OR per = '' AND scope = 'machine' AND window = 'smooth'
              AND coalesce(burst, queue_ms, fair, reduce_signal) IS NULL),
    CONSTRAINT "a bypass names just one user, is in the layer limits and has no amount"
    CHECK (type != 'bypass'
           OR user != '' AND user != '*' AND namespace || table_name = '' AND layer = 'limits'
              AND amount IS NULL),
    CONSTRAINT "a row of type plan names one in the column plan, and has no amount"
    CHECK (type != 'plan' OR plan != '' AND amount IS NULL),
    CONSTRAINT "a weight is an amount from 1 to 1000"
    CHECK (type != 'weight' OR typeof(amount) = 'integer' AND amount BETWEEN 1 AND 1000),
    CONSTRAINT "amount is a whole number from 0 to 9007199254740991"
    CHECK (type = 'bypass' OR type = 'plan'
           OR typeof(amount) = 'integer' AND amount BETWEEN 0 AND 9007199254740991),
    CONSTRAINT "burst is NULL, which follows amount, or a whole number from 1 to 9007199254740991"
    CHECK (burst IS NULL
           OR typeof(burst) = 'integer' AND burst BETWEEN amount > 0 AND 9007199254740991),
    CONSTRAINT "scope is machine or cluster" CHECK (scope = 'machine' OR scope = 'cluster'),
    CONSTRAINT "window is smooth or fixed" CHECK (window = 'smooth' OR window = 'fixed'),
    CONSTRAINT "fair is NULL or, with the window smooth, user, group, table or namespace"
    CHECK (fair IS NULL OR window = 'smooth'
           AND (fair = 'user' OR fair = 'group' OR fair = 'table' OR fair = 'namespace')),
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

INSERT INTO quota (
    user, user_group, namespace, table_name, server, layer, type, per, amount, burst,
    scope, window, queue_ms, reduce_signal, reduce_at, reduce_to, reduce_clear, until, replace)
SELECT
    user, user_group, namespace, table_name, server, layer, type, per, amount, burst,
    scope, window, queue_ms, reduce_signal, reduce_at, reduce_to, reduce_clear, until, replace
FROM quota_1;
DROP TABLE quota_1;

-- Unique, because the tables t and default:t are one subject.
CREATE UNIQUE INDEX quota_by_subject ON quota (subject, layer, type, per);
CREATE INDEX quota_by_table ON quota (subject_table, subject) WHERE subject_table IS NOT NULL;
CREATE INDEX quota_by_namespace ON quota (subject_namespace, subject)
    WHERE subject_namespace IS NOT NULL;
CREATE INDEX quota_by_end ON quota (julianday(until)) WHERE until IS NOT NULL;
CREATE INDEX quota_by_plan ON quota (plan, subject) WHERE type = 'plan';
CREATE INDEX quota_audit_resets ON quota_audit (id) WHERE layer = 'usage';

-- Each subject's limits with its plan's filled in. `source` is where a limit is written.
CREATE VIEW quota_effective AS
SELECT subject, subject AS source, layer, type, per, amount, burst, scope, window, queue_ms, fair,
       reduce_signal, reduce_at, reduce_to, reduce_clear, until, replace
FROM quota
WHERE layer != 'tier' AND type != 'bypass' AND plan = ''
UNION ALL
SELECT holder.subject, lent.subject, lent.layer, lent.type, lent.per, lent.amount, lent.burst,
       lent.scope, lent.window, lent.queue_ms, lent.fair, lent.reduce_signal, lent.reduce_at,
       lent.reduce_to, lent.reduce_clear, lent.until, lent.replace
FROM quota AS holder
JOIN quota AS lent ON (lent.user, lent.user_group, lent.namespace, lent.table_name, lent.server,
                       lent.plan) = ('', '', '', '', '', holder.plan)
WHERE holder.type = 'plan' AND lent.layer != 'tier'
  AND NOT EXISTS (SELECT 1 FROM quota AS own WHERE own.subject = holder.subject
                  AND own.layer = lent.layer AND own.type = lent.type);

-- The trail is sealed from now on. The entries up to this id are older than that, and are taken as
-- they are. triggers.sql makes the tables for it, and brings these two back in their new form.
ALTER TABLE quota_writer ADD COLUMN inherited_id INTEGER NOT NULL DEFAULT 0;
UPDATE quota_writer SET inherited_id = coalesce((SELECT max(id) FROM quota_audit), 0);
DROP TRIGGER IF EXISTS quota_edit_audit;
DROP TRIGGER IF EXISTS quota_audit_no_insert;
