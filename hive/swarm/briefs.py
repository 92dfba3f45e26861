"""Fills in the playbook's prompts."""

from string import Template

from agents.kit import Kit
from agents.quoting import described, quoted
from judges.points.routing import Route
from store.events.bee import BeeSpawned, Thinking, Tier, ToolSchema
from store.events.event import QUEEN
from store.events.playbook import Lead, Playbook, Role
from store.events.swarm import QueenBriefed
from store.projections.finding import Dispute
from store.projections.session import Session
from store.projections.swarm import Bee

TIERS: dict[str, Tier] = {"easy": "small", "medium": "medium", "hard": "large"}
THINKING: dict[str, Thinking] = {"easy": "low", "hard": "high"}

LONGEST_RESULT = 6000
"""How much of one bee's result the queen and later bees read."""


def system_prompt(session: Session, role: Role, template: str) -> str:
    """The parts that bees share come first, so that they share a cached prefix too."""
    started = session.started
    guidance = started.guidance and _fill(started.playbook, "guidance", guidance=started.guidance)
    return _fill(started.playbook, template, guidance=guidance, role=role.prompt)


def briefing(session: Session, kit: Kit, template: str) -> QueenBriefed:
    role = session.role_of(QUEEN)
    system = system_prompt(session, role, template)
    return QueenBriefed(system=system, tools=_schemas(kit, role), tier="large")


def spawning(session: Session, kit: Kit, bee: str, lead: Lead, route: Route) -> BeeSpawned:
    playbook = session.started.playbook
    role = playbook.roles[route.role or ""]
    if role.probe:
        return BeeSpawned(bee=bee, role=role.name, lead=lead, brief=lead.focus)
    step = playbook.step(lead.step)
    earlier = [
        each for name in (step.needs if step else ()) for each in session.swarm.steps.get(name, [])
    ]
    parts = [_fill(playbook, "brief", bee=bee, goal=session.frame.now.goal, focus=lead.focus)]
    if session.started.change:
        parts.append(_fill(playbook, "change", change=quoted(session.started.change)))
    if earlier:
        parts.append(_fill(playbook, "earlier", bees=_bees(session, earlier)))
    if lead.patches:
        parts.append(_fill(playbook, "patched", patches=", ".join(lead.patches)))
    if role.makes_patches:
        criteria = (each.wording for each in session.patches.criteria(lead))
        parts.append(
            _fill(
                playbook,
                "criteria",
                criteria="\n".join(f"- {each}" for each in criteria) or "- A person reads it.",
            )
        )
    return BeeSpawned(
        bee=bee,
        role=role.name,
        lead=lead,
        brief="\n\n".join(parts),
        system=system_prompt(session, role, "bee"),
        tools=_schemas(kit, role),
        tier=TIERS[route.difficulty],
        thinking=THINKING.get(route.difficulty),
    )


def settler_lead(playbook: Playbook, dispute: Dispute) -> Lead:
    earlier, later = dispute.ids
    focus = _fill(playbook, "settle", earlier=earlier, later=later)
    return Lead(focus=focus, role=playbook.settler, findings=dispute.ids, settles=dispute.ids)


def question(session: Session, prompt: str) -> str:
    board, started = session.board, session.started
    reused = "\n\n".join(described(each) for each in board.reused() if not each.retraction)
    retracted = [each.id for each in board.shown(retracted=True) if each.status == "retracted"]
    return _fill(
        started.playbook,
        prompt,
        goal=session.frame.now.goal,
        overview=started.overview,
        known=reused and _fill(started.playbook, "known", findings=reused),
        findings="\n\n".join(map(described, board.shown())) or "None.",
        retracted=", ".join(retracted) or "none",
        bees=_bees(session, list(session.swarm.bees.values())) or "None yet.",
    )


def results(session: Session, bees: list[Bee]) -> str:
    return _fill(session.started.playbook, "results", bees=_bees(session, bees))


def _schemas(kit: Kit, role: Role) -> tuple[ToolSchema, ...]:
    return tuple(tool.schema() for tool in kit.tools_of(role).values())


def _bees(session: Session, bees: list[Bee]) -> str:
    accounts = []
    for bee in bees:
        account = f"{bee.name} ({bee.role.name}, {bee.status}). Focus: {bee.lead.focus}"
        if patch := session.patches.by_bee.get(bee.name):
            account += f"\nCode judged its patch {patch.id}: {patch.standing}. {patch.reason}"
        if undermined := session.swarm.undermined(bee):
            fallen = ", ".join(finding.id for finding in undermined)
            account += f"\nIts result is left out: it rests on {fallen}, which no longer stands."
        elif bee.finish:
            account += "\n" + quoted(bee.finish.result[:LONGEST_RESULT])
        accounts.append(account)
    return "\n\n".join(accounts)


def _fill(playbook: Playbook, prompt: str, **values: str) -> str:
    return Template(playbook.prompts[prompt]).safe_substitute(values).strip()
