"""The panel: chooses each decision point's judges from the settings, and asks them in turn."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Self

import anyio

from judges.cascade import NONE, build_judge, parse_cascade
from judges.core.errors import (
    JudgeRefusedError,
    JudgeSetupError,
    NoAnswerError,
    OutageError,
    RateLimitError,
)
from judges.core.judge import Bill, Chat, Judge, JudgeContext
from judges.core.point import AnyPoint, State
from judges.core.questions import Answers, validate
from judges.core.settings import Mode, PointSettings
from judges.core.similarity import nearest
from judges.local.card import Card
from judges.local.checkup import is_installed
from judges.points import POINTS

REFUSALS_BEFORE_PAUSE = 2
FAILURES_BEFORE_WARNING = 3
PAUSE_SECONDS = 60.0
RATE_LIMIT_SECONDS = 2.0


class CircuitBreaker:
    """Pauses a judge whose service refuses the key or limits the rate, and warns of failures.

    After refusals it is tried once a minute until it answers. Other failures pause nothing, as they
    may be due to the question. The user gets each kind of warning once.
    """

    def __init__(self, judge: str, warn: Callable[[str], None]) -> None:
        self._judge = judge
        self._warn = warn
        self._refusals = self._failures = 0
        self._next_try = self._limited_until = 0.0
        self._reason = ""
        self._warned: set[str] = set()

    def is_limited(self, now: float) -> bool:
        return now < self._limited_until

    def may_ask(self, now: float) -> bool:
        """During a pause for refusals, true for one caller a minute."""
        if self._refusals < REFUSALS_BEFORE_PAUSE:
            return True
        if now < self._next_try:
            return False
        self._next_try = now + PAUSE_SECONDS
        return True

    def refused(self, now: float, reason: str) -> None:
        self._refusals += 1
        self._next_try = now + PAUSE_SECONDS
        if self._refusals >= REFUSALS_BEFORE_PAUSE:
            self._warn_once(
                "refused",
                f"refuses the key or the bill ({reason}). Check the key and the account's credit;"
                " hive goes on without it and tries again each minute.",
            )

    def limited(self, now: float, seconds: float | None) -> None:
        pause = RATE_LIMIT_SECONDS if seconds is None else seconds
        self._limited_until = now + min(pause, PAUSE_SECONDS)

    def failed(self, reason: str | None = None) -> None:
        """Count a question that got no answer. With no `reason`, it is the one before."""
        self._failures += 1
        self._reason = reason or self._reason
        if self._failures >= FAILURES_BEFORE_WARNING:
            self._warn_once(
                "failed",
                f"keeps failing: {self._reason.rstrip('.')}. hive goes on without its answers;"
                " `hive doctor --live` tests it.",
            )

    def accepted(self) -> None:
        self._refusals = self._failures = 0

    def _warn_once(self, kind: str, text: str) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            self._warn(f"The judge {self._judge} {text}")


@dataclass(frozen=True)
class Verdict:
    """The result of asking one judge, or a point's whole cascade."""

    judge: str
    """The judge that answered or, if none did, the last one asked."""
    answers: Answers | None
    ms: float = 0.0
    bill: Bill = field(default_factory=Bill)
    """What the whole cascade used."""
    error: str | None = None
    """Any errors in the cascade, even if another judge then answered."""
    outage: bool = False
    """A judge was unreachable, so asking again later may help."""


class Panel:
    """The judges of one run, with each decision point's cascade and settings.

    The constructor raises `JudgeSetupError` for bad settings. After that nothing is raised: a judge
    that fails gives a verdict with no answers.
    """

    def __init__(
        self,
        judge: str | None,
        points: Mapping[str, PointSettings],
        *,
        environ: Mapping[str, str],
        chat: Chat,
        small_model: str | None,
        warn: Callable[[str], None],
        adapted: Path | None = None,
        prices: Mapping[str, float] | None = None,
    ) -> None:
        self._settings = {name: PointSettings() for name in POINTS} | _check_point_names(points)
        names = {
            point: _cascade(judge, settings, partial(_default_judge, point, environ, small_model))
            for point, settings in self._settings.items()
        }
        context = JudgeContext(environ, chat, warn, adapted, prices or {})
        needed = dict.fromkeys(name for cascade in names.values() for name in cascade)
        self._judges = {name: build_judge(name, context) for name in needed}
        self._breakers = {name: CircuitBreaker(name, warn) for name in needed}
        self._cascades = {
            point: self._judges_at(point, cascade) for point, cascade in names.items()
        }

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        with anyio.CancelScope(shield=True):
            for judge in self._judges.values():
                await judge.close()

    @property
    def is_remote(self) -> bool:
        return any(judge.remote for judge in self._judges.values())

    def judges_in_use(self) -> list[Judge]:
        """Return the judges of the points that are not off."""
        points = [name for name in self._cascades if self.mode_for(name) != "off"]
        return list(dict.fromkeys(judge for name in points for judge in self._cascades[name]))

    def point(self, point_name: str) -> AnyPoint:
        """Return the named point, with the user's settings."""
        return POINTS[point_name](self._settings[point_name])

    def judge_for(self, point_name: str) -> str:
        """Return the point's cascade, written as for `--judge`."""
        return ",".join(judge.name for judge in self._cascades[point_name]) or NONE

    def mode_for(self, point_name: str) -> Mode:
        """Return the point's mode. If unset, it is `shadow` where a judge may not act alone."""
        proven = all(judge.may_act(point_name) for judge in self._cascades[point_name])
        point = self.point(point_name)
        is_unproven = not proven and point.settings.mode is None and point.mode == "active"
        return "shadow" if is_unproven else point.mode

    async def ask(self, point: AnyPoint, state: State, bill: Bill | None = None) -> Verdict:
        """Ask the point's judges in order, whatever its mode, until an answer is good enough.

        Give a `bill` to know what they have used even if this is cancelled.
        """
        started = time.perf_counter()
        kept, tried, bill = Verdict(NONE, None), [], bill or Bill()
        for judge in self._cascades[point.name]:
            tried.append(verdict := await self.ask_one(judge, point, state, bill))
            if verdict.answers or not kept.answers:
                kept = verdict
            if verdict.answers and (point.is_sure(verdict.answers) or not point.passes_unsure):
                break
        return replace(
            kept,
            ms=round((time.perf_counter() - started) * 1000, 2),
            bill=bill,
            error="; ".join(f"{each.judge}: {each.error}" for each in tried if each.error) or None,
            outage=any(each.outage for each in tried),
        )

    async def nearest(self, text: str, candidates: Mapping[str, str], count: int) -> list[str]:
        """Return the most similar candidates' ids: by embedding if possible, else by words."""
        if len(candidates) > count:
            for judge in self._judges.values():
                if (found := await judge.nearest(text, candidates, count)) is not None:
                    return found
        return nearest(text, candidates, count)

    def _judges_at(self, point_name: str, names: tuple[str, ...]) -> list[Judge]:
        """Return the judges to ask at a point.

        One that may not act alone there is skipped if another may, unless the point's own `judge`
        setting names it.
        """
        able = [self._judges[name] for name in names if self._judges[name].supports(point_name)]
        proven = [judge for judge in able if judge.may_act(point_name)]
        return proven if proven and self._settings[point_name].judge is None else able

    async def ask_one(self, judge: Judge, point: AnyPoint, state: State, bill: Bill) -> Verdict:
        """Ask one judge, and add the cost to `bill`."""
        breaker = self._breakers[judge.name]
        if breaker.is_limited(anyio.current_time()):
            breaker.failed()
            return Verdict(judge.name, None, error="paused for its rate limit", outage=True)
        if not breaker.may_ask(anyio.current_time()):
            return Verdict(judge.name, None, error="paused after refusing the key or the bill")
        timeout, is_outage = point.settings.timeout or judge.timeout, False
        try:
            with anyio.fail_after(timeout if judge.remote else None):
                answers = await judge.ask(point, state, bill)
            verdict = Verdict(judge.name, validate(point.questions(state), answers))
            breaker.accepted()
            return verdict
        except JudgeRefusedError as refusal:
            breaker.refused(anyio.current_time(), str(refusal))
            return Verdict(judge.name, None, error=str(refusal))
        except TimeoutError:
            error, is_outage = f"no reply in {timeout:g} s", True
        except NoAnswerError as failure:
            error, is_outage = str(failure), isinstance(failure, OutageError)
            if isinstance(failure, RateLimitError):
                breaker.limited(anyio.current_time(), failure.seconds)
        except Exception as failure:  # Judges are optional: none of them may end a run.
            error = f"{type(failure).__name__}: {failure}"[:200]
        if judge.remote:  # The local judge gives its own warning.
            breaker.failed(error)
        return Verdict(judge.name, None, error=error, outage=is_outage)


def _check_point_names(points: Mapping[str, PointSettings]) -> dict[str, PointSettings]:
    for name in points:
        if name not in POINTS:
            [closest] = get_close_matches(name, POINTS, n=1, cutoff=0)
            raise JudgeSetupError(f"There is no decision point {name!r}. Did you mean {closest}?")
    return dict(points)


def _cascade(
    judge: str | None, settings: PointSettings, default: Callable[[], str]
) -> tuple[str, ...]:
    general = parse_cascade(default() if judge is None else judge)
    # `--judge none` is a promise that nobody is asked, so it outranks a point's own judge.
    silenced = judge is not None and not general
    return general if settings.judge is None or silenced else parse_cascade(settings.judge)


def _default_judge(point_name: str, environ: Mapping[str, str], small_model: str | None) -> str:
    """Return a point's judge when the user has chosen none."""
    if environ.get("TYPESAFE_API_KEY", "").strip():
        return "jev"
    card, kind = Card.read(), POINTS[point_name].kind
    if point_name in card.scores:
        # Where the local judge may not act, a question that seldom comes up is worth a model call.
        is_passed_on = small_model and kind == "occasional" and not card.allows(point_name)
        if is_passed_on:
            return f"llm:{small_model}"
        return "local" if is_installed() else NONE
    return f"llm:{small_model}" if small_model and kind not in ("safety", "per item") else NONE
