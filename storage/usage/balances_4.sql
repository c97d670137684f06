-- usage.db, from version 3 to 4. The highest revision and audit time that the node has taken, even
-- on a trail that was given up, so that undoing a restore after a restart makes no reset again.
ALTER TABLE saved_at ADD COLUMN furthest_revision INTEGER NOT NULL DEFAULT 0;
ALTER TABLE saved_at ADD COLUMN furthest_ms INTEGER NOT NULL DEFAULT 0;
