-- usage.db, from version 2 to 3, in which a bucket belongs to its holder and not to a rule. The
-- newest row of a bucket holds, and the columns are those of struct balance.
--
-- Rows of several rules may now be of one bucket, so they become partial ones, which add up. Those
-- that a newer row superseded, or that the removal of their limit voided, must therefore go.
ALTER TABLE balance RENAME TO rule_balance;

CREATE TABLE balance (
    subject         TEXT NOT NULL,
    layer           TEXT NOT NULL,
    type            TEXT NOT NULL,
    per             TEXT NOT NULL,
    scope           TEXT NOT NULL,
    is_reduction    INTEGER NOT NULL,
    holder          TEXT NOT NULL,
    server          TEXT NOT NULL,
    is_overflow     INTEGER NOT NULL,
    amount          INTEGER NOT NULL,
    burst           INTEGER NOT NULL,
    window          TEXT NOT NULL,
    tokens          INTEGER NOT NULL,
    fraction        INTEGER NOT NULL,
    at_ns           INTEGER NOT NULL,
    full_at_ms      INTEGER NOT NULL,
    is_correction   INTEGER NOT NULL,
    kind            TEXT NOT NULL,
    excess_tokens   INTEGER NOT NULL,
    excess_fraction INTEGER NOT NULL,
    fade_amount     INTEGER NOT NULL,
    fade_window     TEXT NOT NULL,
    counter         INTEGER NOT NULL,
    owed            INTEGER NOT NULL,
    owed_nodes      INTEGER NOT NULL,
    id              INTEGER PRIMARY KEY
);

-- Beside max(), SQLite takes the other columns from the row that has the maximum.
INSERT OR IGNORE INTO balance
SELECT subject, layer, type, per, scope, is_reduction, holder, server, is_overflow, amount, burst,
       window, tokens, fraction, at_ns, full_at_ms, is_correction, 'partial', 0, 0, 0, 'smooth',
       0, 0, 0, NULL
FROM (SELECT *, max(id) FROM rule_balance WHERE amount IS NOT NULL
      GROUP BY subject, layer, type, per, scope, is_reduction, holder, server, is_overflow)
LEFT JOIN (SELECT subject, layer, type, per, scope, is_reduction, max(id) AS removal_id
           FROM rule_balance WHERE amount IS NULL
           GROUP BY subject, layer, type, per, scope, is_reduction)
USING (subject, layer, type, per, scope, is_reduction)
WHERE id > coalesce(removal_id, 0);

DROP TABLE rule_balance;

-- See quota/lease/lease_version.h.
ALTER TABLE saved_at ADD COLUMN era INTEGER NOT NULL DEFAULT 0;
