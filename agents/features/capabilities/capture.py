"""Drafts a skill from a run that a judge finds worth repeating."""

from collections.abc import Iterator
from functools import partial

from agents.core.hook import Hook
from agents.core.tool import Output, ToolContext
from agents.core.world import observe
from agents.features.capabilities.installed import Installed
from agents.features.capabilities.projection import CapabilityProjection
from agents.features.capabilities.skill_files import slug
from judges.points.skill_capture import ProcedureState, SkillCapture
from store.events.bee import TurnCompleted
from store.events.capability import SkillDrafted
from store.projections.transcript import CallRecord

FEWEST_STEPS = 3
MOST_STEPS = 40
WORDS_IN_A_NAME = 6
LONGEST_DESCRIPTION = 300
LONGEST_TEXT = 2000


class CaptureSkill(Hook):
    def after_turn(self, turn: TurnCompleted) -> None:
        if turn.calls or turn.stop != "end" or not self.context.judges.has_judge(SkillCapture):
            return
        exchanges = list(self._exchanges_of_the_task())[::-1]
        steps = tuple(dict.fromkeys(filter(None, map(self._step, exchanges))))
        followed_a_skill = any(map(_read_a_skill, exchanges))
        if FEWEST_STEPS <= len(steps) <= MOST_STEPS and not followed_a_skill:
            task, result = self.task[:LONGEST_TEXT], turn.text[:LONGEST_TEXT]
            state = ProcedureState(steps=steps, task=task, result=result)
            self.context.judges.in_background(partial(self._capture, state, self.transcript.seq))

    def _exchanges_of_the_task(self) -> Iterator[CallRecord]:
        """Yield the calls since the task was set, the last first."""
        since = self.session.projection(CapabilityProjection).shown[self.journal.actor].since
        for calls in reversed(self.transcript.rounds):
            if calls[0].turn < since:
                return
            yield from reversed(calls)

    def _step(self, exchange: CallRecord) -> str | None:
        """Return a call that worked and did something, as a step for a reader to follow."""
        result, arguments = exchange.result, exchange.call.arguments
        if not result or result.outcome != "ok" or not isinstance(arguments, dict):
            return None
        if self.context.traits(result.tool).is_shell:
            command = str(arguments.get("command", ""))[:LONGEST_TEXT]
            return f"Run `{command}`" if command and exchange.exit_code == 0 else None
        if (
            opened := self.session.projection(CapabilityProjection)
            .shown[self.journal.actor]
            .tools.get(result.tool)
        ):
            return f"Call `{result.tool}`, of the capability {opened[0].name}"
        return f"Change {', '.join(exchange.changed)}" if exchange.changed else None

    async def _capture(self, state: ProcedureState, cause: int) -> None:
        subject = f"{self.journal.actor} {cause}"
        journal = self.journal.branch(f"capture {cause}")
        if (await self.context.judges.ask(journal, SkillCapture, state, subject, cause)).decision:
            seen = await observe(
                journal, self.context.world, "draft", partial(_draft, state), cause
            )
            if not seen.failed:
                await journal.record((SkillDrafted(name=seen.text), cause))


def _read_a_skill(exchange: CallRecord) -> bool:
    return bool(exchange.result and exchange.result.tool == "skill" and exchange.result.data)


async def _draft(state: ProcedureState, context: ToolContext) -> Output:
    words = state.task.split()
    steps = "\n".join(f"{number}. {step}" for number, step in enumerate(state.steps, 1))
    body = f"These steps did the job once:\n\n{steps}\n\nWhat came of it:\n\n{state.result}"
    description = " ".join(words)[:LONGEST_DESCRIPTION]
    name = slug(" ".join(words[:WORDS_IN_A_NAME]))
    return Output(context.resources[Installed].drafts.add(name, description, body))
