-- history.db, version 1. Read it through the views `history` and `refusals`, and the table `gap`.
-- Times that end in _sec count from 1970.

-- Days do not overlap, each hour lies in one day, and each minute in one hour.
CREATE TABLE period (
    id        INTEGER PRIMARY KEY,
    step      TEXT NOT NULL, -- minute, hour or day
    start_sec INTEGER NOT NULL,
    end_sec   INTEGER NOT NULL,
    day       TEXT NOT NULL, -- the date in the server's time zone
    folds     INTEGER NOT NULL DEFAULT 0, -- how often its lighter names were folded into *
    UNIQUE (step, start_sec)
);

CREATE TABLE name (
    id            INTEGER PRIMARY KEY, -- below 2^28
    level         TEXT NOT NULL,
    name          TEXT NOT NULL,
    first_day_sec INTEGER NOT NULL, -- it has no use on days that start outside these two
    last_day_sec  INTEGER NOT NULL,
    UNIQUE (level, name)
);

-- One integer key makes a row a fifth smaller than two columns would, since rows that are added in
-- its order fill their pages.
CREATE TABLE use (
    key          INTEGER PRIMARY KEY, -- period.id << 28 | name.id
    reads        INTEGER NOT NULL,
    writes       INTEGER NOT NULL,
    read_bytes   INTEGER NOT NULL,
    write_bytes  INTEGER NOT NULL,
    handler_ms   INTEGER NOT NULL,
    refused      INTEGER NOT NULL,
    peak_per_sec INTEGER NOT NULL
);

-- The subject, type and per are '' for a refusal that quotes no limit.
CREATE TABLE refusal (
    start_sec INTEGER NOT NULL,
    user      TEXT NOT NULL,
    reason    TEXT NOT NULL,
    subject   TEXT NOT NULL,
    type      TEXT NOT NULL,
    per       TEXT NOT NULL,
    amount    INTEGER NOT NULL,
    shadow    INTEGER NOT NULL,
    count     INTEGER NOT NULL,
    PRIMARY KEY (start_sec, user, reason, subject, type, per, amount, shadow)
) WITHOUT ROWID;

-- Times of which some use is missing.
CREATE TABLE gap (
    start_sec INTEGER PRIMARY KEY,
    end_sec   INTEGER NOT NULL
);

-- Where each part starts: `history` itself, what is kept of each step and of `refusals`, the
-- days whose `names` have not been folded, and the use that is `unsaved`.
CREATE TABLE since (
    part      TEXT PRIMARY KEY,
    start_sec INTEGER NOT NULL
) WITHOUT ROWID;

-- When each node was known to be a member. `is_self` marks the ids that this folder has run under.
CREATE TABLE node (
    id        TEXT NOT NULL,
    start_sec INTEGER NOT NULL,
    end_sec   INTEGER NOT NULL,
    is_self   INTEGER NOT NULL,
    PRIMARY KEY (id, start_sec)
) WITHOUT ROWID;

-- What has been counted and is in no row yet, packed: see journal.c. It has one row or none.
CREATE TABLE journal (backlog BLOB NOT NULL);

-- The join is spelled both ways, so that a query can start from names or from periods.
CREATE VIEW history AS
SELECT step, strftime('%Y-%m-%dT%H:%M:%SZ', start_sec, 'unixepoch') AS start, day, level, name,
       reads, writes, read_bytes, write_bytes, handler_ms, refused, peak_per_sec
FROM period
JOIN use ON key BETWEEN period.id << 28 AND (period.id << 28) + 268435455
JOIN name ON name.id = key & 268435455 AND key = (period.id << 28) + name.id
WHERE reads | writes | read_bytes | write_bytes | handler_ms | refused != 0;

CREATE VIEW refusals AS
SELECT strftime('%Y-%m-%dT%H:%M:%SZ', start_sec, 'unixepoch') AS start, user,
       reason, shadow, count, nullif(subject, '') AS subject, nullif(type, '') AS type,
       nullif(per, '') AS per, CASE WHEN subject != '' THEN amount END AS amount
FROM refusal;
