"""The store's tables as queries see them. The revisions in `hive.migrations` create them."""

from sqlalchemy import column, table

REVISION = "0002"
"""The newest revision. Knowing it here spares an up-to-date store the import of Alembic."""

ROW_COLUMNS = (
    "seq",
    "actor",
    "branch",
    "type",
    "version",
    "time",
    "cause",
    "data",
    "blobs",
    "hash",
)

events = table("events", column("id"), column("session"), *map(column, ROW_COLUMNS))
blobs = table("blobs", column("digest"), column("data"))

# A trigger keeps `length`. It is the witness that shows when events were cut off a chain's end.
sessions = table("sessions", column("position"), column("id"), column("length"))

# The triggers let a session be deleted only while it is named here, inside prune's transaction.
pruning = table("pruning", column("session"))

# A cache of what `hive sessions` shows.
summaries = table("summaries", column("session"), column("data"))

# A cache too: the full-text index by `events.id`, and how far it has read each session.
search = table("search", column("rowid"), column("text"), column("search"))
indexed = table("indexed", column("session"), column("length"))

# Caches of the library: each lesson's fold, what it is looked up by, and the active ones' words.
lessons = table("lessons", column("number"), column("active"), column("by_user"), column("data"))
lesson_tags = table("lesson_tags", column("tag"), column("number"))
lesson_words = table("lesson_words", column("rowid"), column("text"))
