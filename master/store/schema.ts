/** Step N takes a store from format N to format N + 1. A released step never changes. Arguments, payloads and values are in the vault's form. */
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE master (
    secret_key BLOB NOT NULL,
    epoch      INTEGER NOT NULL,
    is_backup  INTEGER NOT NULL,
    last_jid   TEXT NOT NULL
  ) STRICT;

  CREATE TABLE keys (
    id         TEXT NOT NULL,
    state      TEXT NOT NULL,
    public_key BLOB NOT NULL
  ) STRICT;
  CREATE UNIQUE INDEX keys_by_id ON keys (id, state = 'denied');

  CREATE TABLE grains (
    id     TEXT PRIMARY KEY,
    grains BLOB NOT NULL
  ) STRICT;

  CREATE TABLE sightings (
    id      TEXT PRIMARY KEY,
    seen_at INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE mine (
    minion  TEXT NOT NULL,
    name    TEXT NOT NULL,
    -- JSON.
    readers TEXT,
    payload BLOB NOT NULL,
    PRIMARY KEY (minion, name)
  ) STRICT;

  CREATE TABLE jobs (
    jid         TEXT PRIMARY KEY,
    fun         TEXT NOT NULL,
    target      TEXT NOT NULL,
    target_type TEXT NOT NULL,
    user        TEXT NOT NULL,
    created_at  INTEGER NOT NULL,
    expires_at  INTEGER NOT NULL,
    lenient     INTEGER NOT NULL,
    highstate   INTEGER NOT NULL,
    -- JSON.
    rollout     TEXT,
    -- For a job that is known only from a report: the id that the minion gave. Where that is the job's own id, a
    -- master sent it after the backup that this store was restored from.
    minion_jid  TEXT,
    args        BLOB NOT NULL
  ) STRICT;
  CREATE UNIQUE INDEX jobs_by_minion_jid ON jobs (target, minion_jid) WHERE minion_jid IS NOT NULL;

  CREATE TABLE deliveries (
    jid         TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    minion      TEXT NOT NULL,
    status      TEXT NOT NULL,
    -- Null while a rollout holds it.
    expires_at  INTEGER,
    cancel      INTEGER NOT NULL DEFAULT 0,
    retcode     INTEGER,
    finished_at INTEGER,
    PRIMARY KEY (jid, minion)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX open_deliveries ON deliveries (minion, jid) WHERE status IN ('queued', 'running');
  CREATE INDEX queued_deliveries ON deliveries (expires_at) WHERE status = 'queued';

  CREATE TABLE reports (
    jid     TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    minion  TEXT NOT NULL,
    payload BLOB NOT NULL,
    PRIMARY KEY (jid, minion)
  ) STRICT;

  -- So that finding each minion's last highstate takes no longer as the history grows.
  CREATE TABLE latest_highstates (
    minion TEXT PRIMARY KEY,
    jid    TEXT NOT NULL,
    FOREIGN KEY (jid, minion) REFERENCES deliveries ON DELETE CASCADE
  ) STRICT, WITHOUT ROWID;
  CREATE TRIGGER note_latest_highstate AFTER INSERT ON reports
  WHEN (SELECT highstate FROM jobs WHERE jid = NEW.jid) BEGIN
    INSERT INTO latest_highstates SELECT minion, jid FROM deliveries
    WHERE jid = NEW.jid AND minion = NEW.minion AND status IN ('succeeded', 'failed')
    ON CONFLICT DO UPDATE SET jid = max(jid, excluded.jid);
  END;

  CREATE TABLE outbox (
    jid    TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    minion TEXT NOT NULL,
    PRIMARY KEY (jid, minion)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE records (
    collection TEXT NOT NULL,
    key        TEXT NOT NULL,
    expires_at INTEGER,
    value      BLOB NOT NULL,
    PRIMARY KEY (collection, key)
  ) STRICT;
  CREATE INDEX expiring_records ON records (expires_at) WHERE expires_at IS NOT NULL;
  `,
  `
  ALTER TABLE keys ADD COLUMN algorithm TEXT NOT NULL DEFAULT 'x25519';

  -- When each job was sent, or last ended on a minion. Apart from jobs, whose rows are too large to write so often.
  CREATE TABLE job_activity (
    jid       TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    active_at INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX jobs_by_activity ON job_activity (active_at);
  INSERT INTO job_activity
  SELECT jid, max(created_at, ifnull((SELECT max(finished_at) FROM deliveries WHERE jid = jobs.jid), 0)) FROM jobs;
  CREATE TRIGGER note_new_job AFTER INSERT ON jobs BEGIN
    INSERT INTO job_activity VALUES (NEW.jid, NEW.created_at);
  END;
  CREATE TRIGGER note_ending AFTER UPDATE OF finished_at ON deliveries BEGIN
    UPDATE job_activity SET active_at = NEW.finished_at WHERE jid = NEW.jid AND active_at < NEW.finished_at;
  END;

  -- Each accepted minion's last own highstate: a copy, so that it outlives its job.
  CREATE TABLE highstates (
    minion      TEXT PRIMARY KEY,
    jid         TEXT NOT NULL,
    status      TEXT NOT NULL,
    retcode     INTEGER NOT NULL,
    finished_at INTEGER NOT NULL,
    ended_at    INTEGER NOT NULL,
    fun         TEXT NOT NULL,
    user        TEXT NOT NULL,
    created_at  INTEGER NOT NULL,
    args        BLOB NOT NULL,
    payload     BLOB NOT NULL
  ) STRICT;
  INSERT INTO highstates
  SELECT minion, jid, status, retcode, finished_at, finished_at, fun, user, created_at, args, payload
  FROM (
    SELECT minion, max(jid) AS jid FROM jobs CROSS JOIN deliveries USING (jid) CROSS JOIN reports USING (jid, minion)
    WHERE highstate AND (status = 'succeeded' OR status = 'failed' AND NOT cancel)
      AND minion IN (SELECT id FROM keys WHERE state = 'accepted')
      -- Only the result of a failure is looked at, so no other is read.
      AND is_own_highstate((SELECT secret_key FROM master), fun, args, iif(status = 'failed', payload, NULL))
    GROUP BY minion
  ) JOIN jobs USING (jid) JOIN deliveries USING (jid, minion) JOIN reports USING (jid, minion);
  DROP TRIGGER note_latest_highstate;
  DROP TABLE latest_highstates;

  ALTER TABLE jobs ADD COLUMN snapshot TEXT;
  -- JSON.
  ALTER TABLE jobs ADD COLUMN cause TEXT;
  CREATE TABLE job_once (
    word       TEXT PRIMARY KEY,
    jid        TEXT NOT NULL,
    expires_at INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX expiring_job_once ON job_once (expires_at);

  CREATE TABLE events (
    position    INTEGER PRIMARY KEY,
    fired_at    INTEGER NOT NULL,
    -- The size of all entries so far, this one included. The size of the log is the difference of two of these.
    total_bytes INTEGER NOT NULL,
    jid         TEXT,
    minion      TEXT,
    once        TEXT,
    body        BLOB
  ) STRICT;
  CREATE UNIQUE INDEX events_by_once ON events (once) WHERE once IS NOT NULL;
  -- The position and total of the last entry that was dropped.
  CREATE TABLE dropped_events (position INTEGER NOT NULL, total_bytes INTEGER NOT NULL) STRICT;
  INSERT INTO dropped_events VALUES (0, 0);
  `,
]
