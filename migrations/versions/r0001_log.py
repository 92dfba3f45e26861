"""Create the log's tables, the triggers that keep it append-only, and its caches."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

REFUSE = "SELECT RAISE(ABORT, 'the log is append-only')"

TRIGGERS = {
    "events_no_update": f"BEFORE UPDATE ON events BEGIN {REFUSE}; END",
    "events_no_delete": f"""BEFORE DELETE ON events
        WHEN OLD.session NOT IN (SELECT session FROM pruning) BEGIN {REFUSE}; END""",
    # This also stops INSERT OR REPLACE, which fires no delete trigger.
    "events_in_order": f"""BEFORE INSERT ON events
        WHEN NEW.seq IS NOT (SELECT length + 1 FROM sessions WHERE id = NEW.session)
        OR EXISTS (SELECT 1 FROM events WHERE id = NEW.id) BEGIN {REFUSE}; END""",
    "events_counted": """AFTER INSERT ON events
        BEGIN UPDATE sessions SET length = NEW.seq WHERE id = NEW.session; END""",
    "blobs_no_update": f"BEFORE UPDATE ON blobs BEGIN {REFUSE}; END",
    "blobs_no_delete": f"""BEFORE DELETE ON blobs
        WHEN NOT EXISTS (SELECT 1 FROM pruning) BEGIN {REFUSE}; END""",
    "blobs_once": """BEFORE INSERT ON blobs
        WHEN EXISTS (SELECT 1 FROM blobs WHERE digest = NEW.digest AND data = NEW.data)
        BEGIN SELECT RAISE(IGNORE); END""",
}


def upgrade() -> None:
    op.create_table(
        "sessions",
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("length", sa.Integer, nullable=False, server_default="0"),
    )
    op.create_table(
        "events",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("session", sa.Text, nullable=False),
        sa.Column("seq", sa.Integer, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("branch", sa.Text, nullable=False),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("time", sa.BigInteger, nullable=False),
        sa.Column("cause", sa.Integer),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.Column("blobs", sa.Text),
        sa.Column("hash", sa.LargeBinary, nullable=False),
    )
    op.create_index("events_by_seq", "events", ["session", "seq"], unique=True)
    op.create_index("events_by_type", "events", ["session", "type", "seq"])
    op.create_table(
        "blobs",
        # Inserting a blob again replaces a damaged copy, which would otherwise also corrupt every
        # later session that uses it.
        sa.Column("digest", sa.Text, primary_key=True, sqlite_on_conflict_primary_key="REPLACE"),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table("pruning", sa.Column("session", sa.Text, primary_key=True))
    op.create_table(
        "summaries",
        sa.Column("session", sa.Text, primary_key=True),
        sa.Column("data", sa.Text, nullable=False),
    )
    op.create_table(
        "indexed",
        sa.Column("session", sa.Text, primary_key=True),
        sa.Column("length", sa.Integer, nullable=False),
    )
    op.execute("CREATE VIRTUAL TABLE search USING fts5(text, content='', tokenize='trigram')")
    for name, definition in TRIGGERS.items():
        op.execute(f"CREATE TRIGGER {name} {definition}")
