-- usage.db, from version 1 to 2. Rows are only appended, since a keyed table costs a save two pages
-- for each balance. The newest row of a key holds. A row with no amount says that its limit was
-- removed, and so voids the limit's older rows. It is marked as a correction, so that a start reads
-- it. The other columns are those of struct balance.
ALTER TABLE balance RENAME TO keyed_balance;

CREATE TABLE balance (
    subject       TEXT NOT NULL,
    layer         TEXT NOT NULL,
    type          TEXT NOT NULL,
    per           TEXT NOT NULL,
    scope         TEXT NOT NULL,
    is_reduction  INTEGER NOT NULL,
    holder        TEXT,
    server        TEXT,
    is_overflow   INTEGER,
    amount        INTEGER,
    burst         INTEGER,
    window        TEXT,
    tokens        INTEGER,
    fraction      INTEGER,
    at_ns         INTEGER,
    full_at_ms    INTEGER,
    is_correction INTEGER NOT NULL,
    id            INTEGER PRIMARY KEY
);

INSERT INTO balance SELECT *, 0, NULL FROM keyed_balance;
DROP TABLE keyed_balance;
