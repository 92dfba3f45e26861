"""The view that a finished session opens on: its report in parts, and its patches."""

from hive.commands.patches import patches_of
from hive.inspector import markdown
from hive.inspector.bees import machines
from hive.inspector.session_view import SessionView
from hive.sessions.results import Json
from hive.sessions.stale_quotes import doubt_stale_findings
from store.events.event import QUEEN
from store.projections import report, triage_report
from store.projections.finding import Finding
from store.projections.session import Session
from store.projections.status import plain_status, waiting_patches

MAX_ASKED_LENGTH = 2000


async def answer(view: SessionView) -> Json:
    """Return what `hive report` says, with its findings and patches as data in place of text."""
    session = await view.partial_log.load(view.session)
    board = session.board
    doubt_stale_findings(board, session.started, view.checkout)
    if triage_report.is_triage(session):
        opening, closing = triage_report.opening(session), triage_report.remarks(session)
        groups = {"": [each for each, _ in triage_report.ranked_causes(session)]}
    else:
        opening, closing = report.opening(session), report.caveats(session)
        groups = report.grouped_findings(session)
    groups["Retracted"] = report.retracted_findings(session)
    shown = {title: [_conclusion(session, each) for each in some] for title, some in groups.items()}
    return {
        "status": None if session.finish else plain_status(session),
        "asked": session.task_of(QUEEN)[:MAX_ASKED_LENGTH],
        "is_chat": session.started.playbook.converses,
        "opening": markdown.tree(opening, board.findings),
        "conclusions": shown.pop(""),
        "closing": markdown.tree(closing, board.findings),
        "others": {title: some for title, some in shown.items() if some},
        "cited": {
            id: {"status": each.status, "grade": each.note.label}
            for id, each in board.findings.items()
        },
        "agents": {bee.name: bee.agent for bee in session.swarm.bees.values() if bee.agent},
        "machines": machines(session),
        **await _patches(view, session),
    }


def _conclusion(session: Session, finding: Finding) -> Json:
    """Return a finding. A cause from triage comes with its section of triage's report."""
    shown: Json = {**finding.as_json(), "title": None, "proof": []}
    if (cause := finding.note.cause) and cause.section and finding.status != "retracted":
        title, _, body = cause.section.partition("\n\n")
        blocks = markdown.tree(body, session.board.findings)
        # The failure, its error and the next step lead. The runs between them are the proof.
        proof = blocks[2:-1] if cause.confirmed else []
        shown |= {"title": title, "body": blocks[:2] + blocks[2 + len(proof) :], "proof": proof}
    return shown


async def patches(view: SessionView) -> Json:
    return await _patches(view, await view.partial_log.load(view.session))


async def _patches(view: SessionView, session: Session) -> Json:
    """Return what `hive patches` does, with each patch's agent and its place in a race."""
    listed = await patches_of(view.log, session, view.project.repository)
    waiting = {each.id for each in waiting_patches(session)}
    for shown, patch in zip(listed["patches"], session.patches.by_id.values(), strict=True):
        shown["agent"] = session.swarm.bees[patch.bee].agent
        shown["is_racing"] = session.patches.is_racing(patch)
        shown["is_answered"] = bool(patch.binding_answer)
        shown["waits"] = patch.id in waiting
    return listed
