"""Stops a call that would break one of the user's constraints, in every permission mode."""

from agents.hooks.hook import Hook
from agents.intent import Intent
from agents.permissions import assess
from agents.permissions.forbidden import forbids, paths_written_by
from judges.points.constraint import Constraint, ConstraintState
from store.projections.frame import Said
from store.projections.transcript import Exchange


class Constraints(Hook):
    async def before_tool(self, intent: Intent) -> str | None:
        if intent.tool.read_only or not (constraints := (await self.frame()).constraints):
            return None
        command = intent.tool.command(intent.arguments)
        if command and assess(command).only_reads:
            return None
        paths = [*intent.tool.writes(intent.arguments), *paths_written_by(command or "")]
        broken = _forbidding(constraints, paths) or await self._judged(intent, constraints)
        if not broken:
            return None
        return (
            f"This call was stopped, as it breaks what the user said: {_quoted(broken)}\n"
            "Do not get round that. Find another way, or say why the task needs it."
        )

    async def after_tool(self, exchange: Exchange, shown: str) -> str:
        """A script or a link can write where no rule could see it coming."""
        change = exchange.result and exchange.result.change
        if change and (broken := _forbidding((await self.frame()).constraints, [*change.paths])):
            return f"{shown}\n[This call changed files against {_quoted(broken)} Undo that.]"
        return shown

    async def _judged(self, intent: Intent, constraints: tuple[Said, ...]) -> Said | None:
        action = intent.tool.describe(intent.arguments)
        states = {
            f"{intent.subject}#{number}": ConstraintState(action=action, constraint=said.text)
            for number, said in enumerate(constraints)
        }
        rulings = await self.kit.judging.consult_each(
            intent.journal, Constraint, states, intent.turn
        )
        pairs = zip(constraints, rulings.values(), strict=True)
        return next((said for said, ruling in pairs if ruling.decision), None)


def _forbidding(constraints: tuple[Said, ...], paths: list[str]) -> Said | None:
    return next((each for each in constraints for path in paths if forbids(each.text, path)), None)


def _quoted(said: Said) -> str:
    return f'"{said.text}" (event {said.source}).'
