"""Opens the models and judges that the settings name, and builds an epoch's configuration."""

import os
import shlex
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import anyio
from anyio.abc import TaskGroup
from pydantic import JsonValue

from agents.core.unanswered import cause_of
from agents.llm.meter import Meter
from agents.llm.models import Models
from agents.llm.providers import split_name, suggested_model
from agents.workspace.git.checkout import Checkout
from hive.config.agents import definitions, installed
from hive.config.paths import config_folder
from hive.config.settings import Settings, load_settings, user_file
from judges.backends.llm import MAX_OUTPUT_TOKENS
from judges.core.errors import JudgeSetupError
from judges.core.judge import ASSUMED_PRICE, Bill
from judges.panel import Panel
from judges.points import POINTS
from store.errors import InputError, unwrap_exception_group
from store.events.bee import Tier, TurnFailed, Usage
from store.events.event import BOARD
from store.events.playbook import OWN_AGENT, Playbook
from store.events.session import EpochConfig, Limits, Price
from store.masking import Masker, secrets_in
from store.projections.request import Request, UserMessage

DEFAULT_TURNS = 400
DEFAULT_COST = 20.0


class NoModelError(InputError):
    """The playbook needs a model, and none is named."""

    def __init__(self) -> None:
        super().__init__(self.for_command(()))

    def for_command(self, command: Sequence[str]) -> str:
        return (
            f"This needs a model. {model_advice(os.environ, command)}\n"
            "With no goal, `hive run` explains failing tests, and needs no model."
        )


def model_advice(environ: Mapping[str, str], command: Sequence[str] = ()) -> str:
    """Say how to name a model. If a key is set, give the `command` with a model that it is for."""
    if (found := suggested_model(environ)) is None:
        agents = ",".join(installed(definitions(Settings()), environ)[:1]) or "claude"
        return (
            "Pass --model anthropic:NAME (with ANTHROPIC_API_KEY), openai:NAME (with "
            "OPENAI_API_KEY), google:NAME (with GEMINI_API_KEY) or openai-chat:NAME (with "
            "OPENAI_BASE_URL, for a local server). `hive run` can also use your own agent, as "
            f"with --agent {agents}."
        )
    variable, model = found
    if not command:
        return f"{variable} is set, so try: export HIVE_MODEL={model}"
    end = command.index("--") if "--" in command else len(command)
    words = [*command[:end], "--model", model, *command[end:]]
    return f"{variable} is set, so try: {shlex.join(words)}"


class ChatError(Exception):
    """A model call for an `llm:` judge failed. `Chat` describes the attributes."""

    def __init__(self, failure: TurnFailed) -> None:
        super().__init__(failure.message)
        self.refused = failure.kind in ("auth", "quota")
        self.limited = failure.is_busy
        self.retry_after = failure.retry_after
        self.retryable = failure.retryable


def tiers_of(settings: Settings) -> dict[Tier, str]:
    """Return the model of each tier. A tier that has none set takes the nearest tier's."""
    small, medium, large = settings.models.small, settings.models.medium, settings.models.large
    if not (medium := medium or large or small):
        return {}
    return {"small": small or medium, "medium": medium, "large": large or medium}


def withhold_keys(settings: Settings, masker: Masker) -> dict[str, str]:
    """Return the environment without the keys that the settings name, and have those masked."""
    keys = {provider.api_key_env for provider in settings.providers.values()}
    masker.learn(value for name, value in os.environ.items() if name in keys)
    return {name: value for name, value in os.environ.items() if name not in keys}


def adapted_judge_path() -> Path:
    """Return the file where `hive judge train` keeps what it learnt from the user's labels."""
    return config_folder() / "adapted-judge.json"


@dataclass(frozen=True)
class Services:
    """The settings, and the open models and judges that they name."""

    settings: Settings
    models: Models
    panel: Panel
    tasks: TaskGroup
    meters: dict[str, Meter] = field(default_factory=dict)
    """The meter of each sender's latest model call."""
    bills: dict[int, Bill] = field(default_factory=dict)
    """What each question to a paid judge has used, by the `seq` of its reservation."""

    def used_by_call(self) -> dict[int, Usage]:
        """Return what the latest calls have used so far, by the `seq` of their reservations."""
        used = {meter.call: meter.so_far() for meter in self.meters.values()}
        for call, bill in self.bills.items():
            tokens = {"input": bill.input_tokens, "output": bill.output_tokens}
            used[call] = Usage(**tokens, cost=bill.cost, assumed_cost=bill.assumed_cost)
        return used

    async def ask_for_windows(self) -> None:
        """Learn the context windows of the models on the user's own servers."""
        for name in dict.fromkeys(tiers_of(self.settings).values()):
            await self.models.ask_for_window(name)

    def start_loading(self, playbook: Playbook) -> None:
        """Load the judges and the model's library in the background, if the playbook has a model.

        Each takes seconds. The local judge loads mostly in native code, and so on another core.
        """
        if not playbook.needs_model:
            return
        for judge in self.panel.judges_in_use():
            self.tasks.start_soon(judge.load)
        if tiers := tiers_of(self.settings):
            self.tasks.start_soon(self.models.load, tiers["large" if playbook.queen else "medium"])

    def epoch_config(self, playbook: Playbook) -> EpochConfig:
        """Return an epoch's configuration. Raise `InputError` now if a model call would fail."""
        settings = self.settings
        tiers = tiers_of(settings) if playbook.needs_model else {}
        agents = self._agents(playbook, has_model=bool(tiers))
        names = dict.fromkeys(tiers.values())
        for name in names:
            self.models.check(name)
        prices = {name: price for name in names if (price := self.models.ceiling(name))}
        judge_prices, unpriced_judges = self._judge_prices()
        unpriced = [name for name in names if not self.models.knows_cost(name)] + unpriced_judges
        if settings.max_cost and unpriced:
            raise InputError(
                f"--max-cost cannot hold, as the price of {unpriced[0]} is unknown. "
                "Use --max-tokens, or give `input` and `output` in dollars per million tokens "
                f'under [prices."{unpriced[0]}"] in {user_file()}.'
            )
        limits = Limits(
            turns=settings.max_turns or playbook.max_turns or DEFAULT_TURNS,
            tokens=settings.max_tokens,
            seconds=settings.max_time,
            cost=settings.max_cost or DEFAULT_COST,
        )
        return EpochConfig(
            limits=limits,
            models=tiers,
            agents=agents,
            prices=prices,
            windows={name: size for name in names if (size := self.models.window(name))},
            judges={point: self.panel.judge_for(point) for point in POINTS},
            judge_prices=judge_prices,
            points={point: self._point_config(point, playbook) for point in POINTS},
            **settings.model_dump(
                include=set(EpochConfig.model_fields) - {"models", "agents", "prices", "points"}
            ),
        )

    def _agents(self, playbook: Playbook, *, has_model: bool) -> tuple[str, ...]:
        """Return the agents that play the bees in turn. Raise `InputError` if none can."""
        if not playbook.needs_model:
            return ()
        by_role = [role.agent for role in playbook.roles.values() if role.agent]
        agents = self.settings.agent or (() if has_model else tuple(dict.fromkeys(by_role)))
        named = [*agents, *by_role]
        definitions(self.settings, (each for each in named if each != OWN_AGENT))
        if playbook.converses and playbook.roles[playbook.queen or ""].agent:
            raise InputError("The queen of a chat cannot be an outside agent.")
        if not has_model and (playbook.converses or not named or OWN_AGENT in named):
            raise NoModelError
        return agents

    def _judge_prices(self) -> tuple[dict[str, Price], list[str]]:
        """Return the price of each remote judge, and the names of those whose cost is unknown."""
        prices, unpriced = {}, []
        for judge in self.panel.judges_in_use():
            if judge.name.startswith("llm:"):
                model = judge.name.removeprefix("llm:")
                with suppress(InputError):  # A model that cannot be called costs nothing.
                    prices[judge.name] = self.models.ceiling(model) or Price(input=0, output=0)
                    unpriced += [] if self.models.knows_cost(model) else [model]
            elif judge.remote:
                is_assumed = judge.price is None
                price = ASSUMED_PRICE if judge.price is None else judge.price
                prices[judge.name] = Price(input=price, output=0, is_assumed=is_assumed)
                unpriced += [judge.name] * is_assumed
        return prices, unpriced

    def _point_config(self, name: str, playbook: Playbook) -> dict[str, JsonValue]:
        """Return a decision point's settings, with the mode that applies under a playbook."""
        chosen = self.panel.point(name).settings
        # A playbook can put a point in shadow or turn it off, but cannot turn one on.
        mode = self.panel.mode_for(name)
        if mode != "off" and playbook.modes.get(name, "active") != "active":
            mode = playbook.modes[name]
        return chosen.model_dump(mode="json") | {"mode": mode}


@asynccontextmanager
async def open_services(
    settings: Settings, environ: Mapping[str, str], masker: Masker, warn: Callable[[str], None]
) -> AsyncIterator[Services]:
    """Open the models and judges, or raise `InputError` if the settings for them are wrong."""
    window = settings.context.window
    async with Models(environ, settings.providers, settings.prices, masker, window) as models:

        async def chat(model: str, system: str, prompt: str, bill: Bill) -> str:
            messages = [UserMessage(prompt)]
            request = Request(BOARD, model, system, messages, (), MAX_OUTPUT_TOKENS, "off")
            meter, reply = Meter(), None
            try:
                reply = await models.complete(request, _ignore, meter)
            finally:
                usage = reply.usage if reply else meter.so_far()
                bill.cost += usage.cost or 0.0
                bill.assumed_cost += usage.assumed_cost
                bill.input_tokens += usage.input
                bill.output_tokens += usage.output
            if isinstance(reply, TurnFailed):
                raise ChatError(reply)
            if reply.stop != "end":
                raise ChatError(TurnFailed(kind="rejected", message=cause_of(reply)))
            return reply.text

        small_model = tiers_of(settings).get("small")
        try:
            panel = Panel(
                settings.judge,
                settings.points,
                environ=environ,
                chat=chat,
                small_model=small_model,
                warn=lambda message: warn(masker.mask(message)),
                adapted=adapted_judge_path(),
                prices={name.lower(): price.input for name, price in settings.prices.items()},
            )
        except JudgeSetupError as error:
            if small_model and settings.judge is None:
                # The default judge is named after this model, so a mistake in that is the cause.
                split_name(small_model)
            raise InputError(str(error)) from None
        for judge in {judge for point in POINTS for judge in panel.judge_for(point).split(",")}:
            if settings.judge and judge.startswith("llm:"):
                models.check(judge.removeprefix("llm:"))
        with unwrap_exception_group():
            async with panel, anyio.create_task_group() as tasks:
                yield Services(settings, models, panel, tasks)
                tasks.cancel_scope.cancel()


@asynccontextmanager
async def open_panel(
    checkout: Checkout | None, judge: str | None, warn: Callable[[str], None]
) -> AsyncIterator[Panel]:
    """Open the judges outside any session. A `judge` overrides those set for single points."""
    settings = load_settings(checkout, os.environ, warn, {} if judge is None else {"judge": judge})
    if judge is not None:
        points = {
            name: each.model_copy(update={"judge": None}) for name, each in settings.points.items()
        }
        settings = settings.model_copy(update={"points": points})
    masker = Masker(secrets=secrets_in(os.environ))
    async with open_services(settings, os.environ, masker, warn) as services:
        yield services.panel


def _ignore(text: str) -> None:
    pass
