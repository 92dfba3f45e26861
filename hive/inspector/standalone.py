"""`hive report --html`: the inspector as one read-only file, with the server's replies in it."""

import json
import re
from base64 import b64encode
from hashlib import sha256
from html import escape
from pathlib import Path

from hive.commands import queries
from hive.inspector import answer, bees, findings, timeline
from hive.inspector.cache import ProjectionCache
from hive.inspector.session_view import SessionView
from hive.sessions.project import Project
from hive.sessions.results import Json
from store.log.log import Log

FILES = Path(__file__).with_name("static")

_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


async def standalone(project: Project, log: Log, prefix: str | None) -> str:
    """Return the HTML of a session's page, which needs no server."""
    view = await SessionView.of(ProjectionCache(log), project, prefix)
    # Escape every `<`, so that no text in the data can close its script element.
    data = json.dumps(await _answers(view), separators=(",", ":")).replace("<", "\\u003c")
    report = queries.report_text(await view.partial_log.load(view.session), view.checkout)
    content = (
        f"<noscript><pre>{escape(report)}</pre></noscript>\n"
        f'<script type="application/json" id="answers">{data}</script>\n'
    )
    page = _empty_page().replace("</body>", f"{content}</body>")
    # Pure ASCII survives whatever encoding a shell or a mail program assumes.
    return page.encode("ascii", "xmlcharrefreplace").decode()


async def _answers(view: SessionView) -> Json:
    """Return the reply to each request that the saved page can make, by its path."""
    answers = {
        "outline": await timeline.outline(view),
        "answer": await answer.answer(view),
        "bees": await bees.bees(view),
        "board": await findings.board(view),
    }
    for number in range(-(-view.length // timeline.PAGE_SIZE)):
        answers[f"pages/{number}"] = await timeline.page(view, number)
    explain = await queries.explainer(view.log, view.session, view.checkout)
    # A withheld finding is not on the board, but the report and the timeline can lead to it.
    for name in answers["answer"]["cited"]:
        answers[f"findings/{name}"] = await findings.with_details(view, explain(name))
    return answers


def _empty_page() -> str:
    """Return `index.html` with every static file inlined as a `data:` URL.

    Such a module cannot use relative imports, so an import map resolves each by its name.
    """
    modules = {f"hive/{file.name}": _inlined(file) for file in sorted(FILES.glob("*.js"))}
    imports = json.dumps({"imports": modules})
    policy = (
        f"default-src 'none'; script-src data: {_hash(imports)}; style-src data:; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
    page = (FILES / "index.html").read_text(encoding="utf-8")
    page = re.sub(r"/static/([\w.]+)", lambda match: _inlined(FILES / match[1]), page)
    head = (
        f'</title>\n<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f'<script type="importmap">{imports}</script>'
    )
    return page.replace("</title>", head)


def _inlined(file: Path) -> str:
    content = file.read_bytes().replace(b'from "./', b'from "hive/')
    return f"data:{_TYPES[file.suffix]};charset=utf-8;base64,{b64encode(content).decode()}"


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
