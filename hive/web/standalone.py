"""The inspector's page as one read-only file, with the answers that it would have asked for."""

import json
import re
from base64 import b64encode
from hashlib import sha256
from html import escape
from pathlib import Path

from agents.workspace import Checkout
from hive import inspection
from hive.results import Json
from hive.web import findings, outcomes, timeline
from hive.web.vantage import Folds, Vantage
from store.log import Log

FILES = Path(__file__).with_name("static")

_LINKED = re.compile(r' *<(?:link|script) [^>]*"/static/[^\n]*\n')


async def standalone(log: Log, checkout: Checkout | None, prefix: str | None) -> str:
    vantage = await Vantage.of(Folds(log), checkout, prefix)
    answers = await _answers(vantage)
    async with vantage.folded() as session:
        report = inspection.report_of(session, checkout)["report"]
    page = _LINKED.sub("", _read(FILES / "index.html"))
    # No `<` is left in the data, so that no words in it can end its element.
    data = json.dumps(answers, separators=(",", ":")).replace("<", "\\u003c")
    body = (
        f"<noscript><pre>{escape(report)}</pre></noscript>\n"
        f'<script type="application/json" id="answers">{data}</script>\n'
    )
    head, rest = page.split("</head>")
    whole = f"{head}{_code()}</head>{rest.replace('</body>', body + '</body>')}"
    # In ASCII it reads the same whatever encoding a shell or a mail program takes it for.
    return whole.encode("ascii", "xmlcharrefreplace").decode()


async def _answers(vantage: Vantage) -> Json:
    board = await findings.board(vantage)
    answers = {
        "outline": await timeline.outline(vantage),
        "report": await outcomes.report(vantage),
        "board": board,
    }
    for number in range(-(-vantage.length // timeline.PAGE)):
        answers[f"pages/{number}"] = await timeline.page(vantage, number)
    for each in board["findings"]:
        answers[f"findings/{each['id']}"] = await findings.finding(vantage, each["id"])
    return answers


def _code() -> str:
    """A module at a `data:` address has no neighbours, so an import map finds each by its name."""
    modules = {
        f"hive/{file.name}": _data_address("text/javascript", _read(file).replace('"./', '"hive/'))
        for file in sorted(FILES.glob("*.js"))
    }
    imports, start = json.dumps({"imports": modules}), 'import "hive/main.js";'
    style = "".join(map(_read, sorted(FILES.glob("*.css"))))
    policy = (
        f"default-src 'none'; script-src data: {_hash(imports)} {_hash(start)}; "
        f"style-src {_hash(style)}; img-src data:; base-uri 'none'; form-action 'none'"
    )
    icon = _data_address("image/svg+xml", _read(FILES / "icon.svg"))
    return (
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f'<link rel="icon" href="{icon}">\n'
        f"<style>{style}</style>\n"
        f'<script type="importmap">{imports}</script>\n'
        f'<script type="module">{start}</script>\n'
    )


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8")


def _data_address(kind: str, text: str) -> str:
    return f"data:{kind};charset=utf-8;base64,{b64encode(text.encode()).decode()}"


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
