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
]
