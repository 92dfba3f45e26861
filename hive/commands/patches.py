"""`hive patches` and `hive apply`: show workers' patches, and apply them to the checkout."""

import os
from collections.abc import Sequence
from dataclasses import asdict

from agents.patches.applying import ApplyResult
from agents.patches.branching import BranchResult
from agents.patches.patches import PatchStore
from agents.workspace.git.checkout import Checkout
from agents.workspace.settings import WorkspaceSettings
from agents.workspace.workspaces import Workspaces
from hive.sessions.references import item_at
from hive.sessions.results import Json
from hive.sessions.user_events import record_user_events
from hive.text.commit_message import commit_message
from store.errors import HiveError, InputError
from store.events.patch import PatchApplied
from store.log.log import Log
from store.projections.assembly import Assembly, assemble
from store.projections.patches import Patch
from store.projections.session import Session


async def patches(log: Log, prefix: str | None, checkout: Checkout | None) -> Json:
    """Return a session's patches with their diffs, and the calls that await approval."""
    return await patches_of(log, await log.load(await log.resolve(prefix)), checkout)


async def patches_of(log: Log, session: Session, checkout: Checkout | None) -> Json:
    """Do `patches` for a session that is already loaded."""
    git = (
        await open_patch_store(log, session, checkout)
        if checkout and session.patches.by_id
        else None
    )
    assembly = assemble(session, list(session.patches.by_id.values()))
    chosen = assembly.patches if isinstance(assembly, Assembly) else ()
    shown = [
        await _shown(session, patch, git) | {"chosen": patch in chosen}
        for patch in session.patches.by_id.values()
    ]
    waiting = [each.as_json() for each in session.approvals.waiting.values()]
    return {"session": session.id, "patches": shown, "approvals": waiting}


async def _shown(session: Session, patch: Patch, git: PatchStore | None) -> Json:
    """Return a patch as JSON, with its diff.

    The diff comes from git if possible, which has all of it, even for a killed worker. An imported
    session has only the shortened diff in its log.
    """
    shown: Json = session.patches.as_json(patch)
    shown |= {"diff": patch.collected.diff if patch.collected else ""}
    if git and await git.holds(patch.start, patch.tree):
        shown["diff"] = await git.diff(patch.start, patch.tree)
        if not shown["files"]:
            files = await git.files(patch.start, patch.tree)
            shown["changes"] = [each.model_dump(exclude={"ties"}) for each in files]
            shown["files"] = [each["path"] for each in shown["changes"]]
    return shown


async def apply(
    log: Log,
    checkout: Checkout,
    reference: str | None,
    prefix: str | None,
    *,
    force: bool,
    branch: str | None = None,
) -> Json:
    """Apply a patch and those that it needs or, with no `reference`, all that passed together.

    With `branch`, they are committed on a new branch of that name, and the checkout is left alone.
    """
    if reference is None:
        session = await log.load(await log.resolve(prefix))
        wanted = _assembled(session, force=force)
    else:
        id, name = await item_at(log, reference, prefix, "P", to_change=True)
        session = await log.load(id)
        wanted = _with_needs(session, session.patches.get(name))
    for patch in wanted:
        if patch.verdict != "pass" and not force:
            raise HiveError(
                f"{patch.id} has not passed ({patch.standing}), so nothing was applied. "
                f"See why with `hive patches {session.id}`; --force applies it all the same."
            )
    git = await open_patch_store(log, session, checkout)
    if branch is not None:
        result = {"branch": branch, **asdict(await _commit(git, session, wanted, branch))}
    else:
        result = asdict(await _apply(git, session, wanted))
        if not result["conflicts"]:
            await _record(log, session, wanted)
    flagged = {each.id for patch in wanted for each in session.patches.flags(patch)}
    ids = [patch.id for patch in wanted]
    return {"session": session.id, "patches": ids, **result, "flagged": sorted(flagged)}


def _assembled(session: Session, *, force: bool) -> Sequence[Patch]:
    """Return the patches to apply when the user names none."""
    made = [patch for patch in session.patches.by_id.values() if not patch.is_empty]
    if not made:
        raise InputError(f"Session {session.id} has no patch. `hive run -p fix` makes some.")
    assembly = assemble(session, list(session.patches.by_id.values()))
    if isinstance(assembly, Assembly) and assembly.patches:
        return assembly.patches
    passed = [patch for patch in made if patch.verdict == "pass"]
    if len(passed) > 1 and not force:
        raise HiveError(
            f"The patches have not been checked together. Run `hive resume {session.id}`, "
            "or name one."
        )
    if not passed and len(made) > 1:
        raise HiveError(
            f"No patch has passed, so nothing was applied. `hive patches {session.id}` says why."
        )
    return _with_needs(session, *passed or made)


def _with_needs(session: Session, *patches: Patch) -> list[Patch]:
    names = {name for patch in patches for name in (patch.id, *patch.needs)}
    return [each for each in session.patches.by_id.values() if each.id in names]


async def _apply(git: PatchStore, session: Session, wanted: Sequence[Patch]) -> ApplyResult:
    base = wanted[0].lead.checkout or session.started.base
    end = await _tree(git, base, wanted)
    applied = await git.apply(base, end)
    # A patch that edits the lines of one already applied fits only on top of that one.
    earlier = [patch for patch in wanted if patch.applied == patch.tree]
    if applied.conflicts and 0 < len(earlier) < len(wanted):
        return await git.apply(await _tree(git, base, earlier), end)
    return applied


async def _commit(
    git: PatchStore, session: Session, wanted: Sequence[Patch], branch: str
) -> BranchResult:
    base = wanted[0].lead.checkout or session.started.base
    end, message = await _tree(git, base, wanted), commit_message(session, wanted)
    return await git.commit(base, end, began_at=session.started.head, name=branch, message=message)


async def _tree(git: PatchStore, base: str, layers: Sequence[Patch]) -> str:
    combined = await git.combine(base, [(each.start, each.tree) for each in layers])
    if combined.tree is None:
        raise HiveError(f"The patches conflict with each other in {', '.join(combined.conflicts)}.")
    return combined.tree


async def _record(log: Log, session: Session, patches: Sequence[Patch]) -> None:
    if events := [
        PatchApplied(patch=each.id, tree=each.tree) for each in patches if each.applied != each.tree
    ]:
        await record_user_events(log, session, lambda _: events)


async def open_patch_store(log: Log, session: Session, checkout: Checkout) -> PatchStore:
    """Open the git store that holds a session's patches and checkpoints."""
    masker = await log.masker()
    workspaces = Workspaces(
        checkout,
        log.folder,
        session.id,
        WorkspaceSettings(),
        masker,
        os.environ,
        protected=log.files,
    )
    return PatchStore(workspaces.shared)
