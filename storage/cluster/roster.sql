-- cluster.db, version 1. It is internal.

-- One row.
CREATE TABLE self (
    is_follower   INTEGER NOT NULL,
    epoch         INTEGER NOT NULL,
    rival_epoch   INTEGER NOT NULL,
    is_copy_empty INTEGER NOT NULL
);

CREATE TABLE node (
    id       TEXT PRIMARY KEY,
    url      TEXT NOT NULL,
    key      INTEGER NOT NULL,
    entry    INTEGER NOT NULL, -- this, revision and stamp are the position that it has confirmed
    revision INTEGER NOT NULL,
    stamp    INTEGER NOT NULL
) WITHOUT ROWID;
