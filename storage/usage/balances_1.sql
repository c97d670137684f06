-- usage.db, version 1. Unlike quota.db it is not API.
CREATE TABLE balance (
    subject      TEXT NOT NULL,
    layer        TEXT NOT NULL,
    type         TEXT NOT NULL,
    per          TEXT NOT NULL,
    scope        TEXT NOT NULL,
    is_reduction INTEGER NOT NULL,
    holder       TEXT NOT NULL,
    server       TEXT NOT NULL,
    is_overflow  INTEGER NOT NULL,
    amount       INTEGER NOT NULL,
    burst        INTEGER NOT NULL,
    window       TEXT NOT NULL,
    tokens       INTEGER NOT NULL,
    fraction     INTEGER NOT NULL,
    at_ns        INTEGER NOT NULL,
    full_at_ms   INTEGER NOT NULL,
    PRIMARY KEY (subject, layer, type, per, scope, is_reduction, holder, server, is_overflow)
) WITHOUT ROWID;

CREATE INDEX balance_by_end ON balance (full_at_ms);

-- At most one row: the revision of quota.db that was in force when the last whole save began.
CREATE TABLE saved_at (
    id       INTEGER PRIMARY KEY CHECK (id = 1),
    revision INTEGER NOT NULL
);
