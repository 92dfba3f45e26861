"""Lists a store's sessions without SQLAlchemy, whose import is too slow for shell completion."""

import sqlite3
from contextlib import closing
from pathlib import Path

_QUERY = """
SELECT id, json_extract(data, '$.goal') FROM sessions LEFT JOIN summaries ON session = id
ORDER BY position DESC
"""


def session_goals(store: Path) -> dict[str, str]:
    """Return each session's goal by its id, the latest first. An unreadable store has none."""
    try:
        with closing(sqlite3.connect(f"{store.as_uri()}?mode=rw", timeout=0.2, uri=True)) as db:
            return {id: goal or "" for id, goal in db.execute(_QUERY)}
    except sqlite3.Error:
        return {}
