"""The store's tables, for building queries. The migrations in `hive.migrations` create them."""

from sqlalchemy import column, table

REVISION = "0002"
"""The newest migration. With it, opening an up-to-date store need not import Alembic."""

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

# A trigger maintains `length`. It reveals events cut off the end, which the hash chain cannot.
sessions = table("sessions", column("position"), column("id"), column("length"))

# Triggers refuse to delete events unless their session is listed here. A session is listed only
# inside the transaction that prunes it.
pruning = table("pruning", column("session"))

# A cache of what `hive sessions` shows.
summaries = table("summaries", column("session"), column("data"))

# Also caches: the full-text index by `events.id`, and how many events of each session it covers.
search = table("search", column("rowid"), column("text"), column("search"))
indexed = table("indexed", column("session"), column("length"))

# Caches of the lessons' stream: each lesson's current state, the tags to look it up by, and a
# full-text index of the active ones.
lessons = table("lessons", column("number"), column("active"), column("by_user"), column("data"))
lesson_tags = table("lesson_tags", column("tag"), column("number"))
lesson_words = table("lesson_words", column("rowid"), column("text"))
