-- The tables of a new store: what all the revisions together make. Blank lines part the statements.
CREATE TABLE alembic_version (
    version_num VARCHAR(32) NOT NULL,
    CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);

CREATE TABLE sessions (
    position INTEGER NOT NULL,
    id TEXT NOT NULL,
    length INTEGER DEFAULT '0' NOT NULL,
    PRIMARY KEY (position),
    UNIQUE (id)
);

CREATE TABLE events (
    id INTEGER NOT NULL,
    session TEXT NOT NULL,
    seq INTEGER NOT NULL,
    actor TEXT NOT NULL,
    branch TEXT NOT NULL,
    type TEXT NOT NULL,
    version INTEGER NOT NULL,
    time BIGINT NOT NULL,
    cause INTEGER,
    data BLOB NOT NULL,
    blobs TEXT,
    hash BLOB NOT NULL,
    PRIMARY KEY (id)
);

CREATE UNIQUE INDEX events_by_seq ON events (session, seq);

CREATE INDEX events_by_type ON events (session, type, seq);

CREATE TABLE blobs (
    digest TEXT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (digest) ON CONFLICT REPLACE
);

CREATE TABLE pruning (
    session TEXT NOT NULL,
    PRIMARY KEY (session)
);

CREATE TABLE summaries (
    session TEXT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (session)
);

CREATE TABLE "indexed" (
    session TEXT NOT NULL,
    length INTEGER NOT NULL,
    PRIMARY KEY (session)
);

CREATE VIRTUAL TABLE search USING fts5(text, content='', tokenize='trigram');

CREATE TRIGGER events_no_update BEFORE UPDATE ON events
    BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;

CREATE TRIGGER events_no_delete BEFORE DELETE ON events
    WHEN OLD.session NOT IN (SELECT session FROM pruning)
    BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;

CREATE TRIGGER events_in_order BEFORE INSERT ON events
    WHEN NEW.seq IS NOT (SELECT length + 1 FROM sessions WHERE id = NEW.session)
    OR EXISTS (SELECT 1 FROM events WHERE id = NEW.id)
    BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;

CREATE TRIGGER events_counted AFTER INSERT ON events
    BEGIN UPDATE sessions SET length = NEW.seq WHERE id = NEW.session; END;

CREATE TRIGGER blobs_no_update BEFORE UPDATE ON blobs
    BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;

CREATE TRIGGER blobs_no_delete BEFORE DELETE ON blobs
    WHEN NOT EXISTS (SELECT 1 FROM pruning)
    BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;

CREATE TRIGGER blobs_once BEFORE INSERT ON blobs
    WHEN EXISTS (SELECT 1 FROM blobs WHERE digest = NEW.digest AND data = NEW.data)
    BEGIN SELECT RAISE(IGNORE); END;

CREATE TABLE lessons (
    number INTEGER NOT NULL,
    active BOOLEAN NOT NULL,
    by_user BOOLEAN NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (number) ON CONFLICT REPLACE
);

CREATE INDEX lessons_by_standing ON lessons (active, by_user, number);

CREATE TABLE lesson_tags (
    tag TEXT NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (tag, number) ON CONFLICT IGNORE
)
 WITHOUT ROWID;

CREATE VIRTUAL TABLE lesson_words USING fts5(text, tokenize='porter unicode61');
