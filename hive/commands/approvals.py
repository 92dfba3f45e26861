"""`hive approve` and `hive deny`: answer a tool call or a patch that is waiting for a person."""

from collections.abc import Iterator
from datetime import datetime

from hive.sessions.references import item_at
from hive.sessions.results import Json
from hive.sessions.user_events import masked, record_user_events
from store.errors import InputError
from store.events.approval import ApprovalAnswered
from store.events.event import Payload
from store.events.patch import PatchAnswered
from store.journal.journal import PendingEvent
from store.log.log import Log
from store.projections.session import Session


async def answer(
    log: Log,
    reference: str | None,
    prefix: str | None,
    *,
    yes: bool,
    reason: str = "",
    evidence: str | None = None,
) -> Json:
    """Approve or deny a call or a patch. With no `reference`, answer the only one waiting.

    If `evidence` is given, the answer is refused unless the patch's evidence still has that hash.
    """
    if reference is None:
        session = await log.load(await log.resolve(prefix))
        name = _the_one_waiting(session)
    else:
        letter = "P" if reference.rpartition(":")[2].strip().upper().startswith("P") else "A"
        id, name = await item_at(log, reference, prefix, letter, to_change=True)
        session = await log.load(id)
    reason = await masked(log, session, reason.strip())
    about = waiting(session).get(name, "")

    def decide(_: datetime) -> Iterator[PendingEvent]:
        if name.startswith("P"):
            yield _about_patch(session, name, yes, reason, evidence)
        elif name in waiting(session):
            yield ApprovalAnswered(approval=name, granted=yes, reason=reason)
        else:
            raise InputError(
                f"{name} is not waiting for an answer. `hive report {session.id}` shows what is."
            )

    await record_user_events(log, session, decide)
    live = log.drivers.is_driven(session.id)
    return {"session": session.id, "id": name, "approved": yes, "about": about, "live": live}


def waiting(session: Session) -> dict[str, str]:
    """Return a description of each call and patch that awaits an answer, by its id."""
    calls = {each.id: each.request.action for each in session.approvals.waiting.values()}
    patches = session.patches.by_id.values()
    return calls | {each.id: each.reason for each in patches if each.phase == "awaiting_human"}


def _the_one_waiting(session: Session) -> str:
    names = list(waiting(session))
    if not names:
        raise InputError(f"Nothing in session {session.id} waits for an answer.")
    if len(names) > 1:
        raise InputError(
            f"{', '.join(names)} are waiting. Name one; `hive report {session.id}` shows them."
        )
    return names[0]


def _about_patch(
    session: Session, name: str, yes: bool, reason: str, evidence: str | None
) -> Payload:
    patch = session.patches.get(name)
    if patch.phase != "awaiting_human" or not patch.judged:
        raise InputError(
            f"{name} is not waiting for an answer ({patch.standing}). "
            f"`hive patches {session.id}` says why."
        )
    if evidence is not None and evidence.lower() != patch.judged.evidence:
        raise InputError(
            f"The evidence for {name} is now {patch.judged.evidence}. Look at it again."
        )
    return PatchAnswered(patch=name, approved=yes, evidence=patch.judged.evidence, reason=reason)
