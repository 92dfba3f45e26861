"""Create the cache tables for lessons. Their events go in the `events` table."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "lessons",
        sa.Column("number", sa.Integer, primary_key=True, sqlite_on_conflict_primary_key="REPLACE"),
        sa.Column("active", sa.Boolean, nullable=False),
        sa.Column("by_user", sa.Boolean, nullable=False),
        sa.Column("data", sa.Text, nullable=False),
    )
    op.create_index("lessons_by_standing", "lessons", ["active", "by_user", "number"])
    op.create_table(
        "lesson_tags",
        sa.Column("tag", sa.Text),
        sa.Column("number", sa.Integer),
        sa.PrimaryKeyConstraint("tag", "number", sqlite_on_conflict="IGNORE"),
        sqlite_with_rowid=False,
    )
    op.execute("CREATE VIRTUAL TABLE lesson_words USING fts5(text, tokenize='porter unicode61')")
