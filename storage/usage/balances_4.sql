-- usage.db, from version 3 to 4. A revision alone does not say which writes the balances have had,
-- since a restored backup uses revisions again. With these it is a struct trail_reach, and 0 is
-- unknown.
ALTER TABLE saved_at ADD COLUMN time_ms INTEGER NOT NULL DEFAULT 0;
ALTER TABLE saved_at ADD COLUMN identity INTEGER NOT NULL DEFAULT 0;
