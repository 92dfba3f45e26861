"""Bees, judges and tools that do as a seed says, slowly and unreliably."""

import re
from collections import Counter, defaultdict
from random import Random

import anyio

from judges.core.judge import Bill
from judges.core.similarity import nearest
from judges.panel import Verdict
from store.events.bee import (
    Change,
    ToolCall,
    ToolReturned,
    TurnCompleted,
    TurnFailed,
    WorldObserved,
)
from store.events.finding import CheckRan
from store.events.patch import (
    Comparison,
    FaultChecked,
    FileChange,
    GateCheck,
    PatchCollected,
    TrialRan,
)
from store.projections.request import AssistantMessage, ToolMessage
from tests.simulation.provider import Provider

PRINTED = "printed by the check"
_DISPUTE = re.compile(r"(?s)(?:be true\.\n|between findings )(F\d+).*?(?:\n| and )(F\d+)")


class SimulatedWorld:
    def __init__(self, seed, disk, fault_rate):
        self.session = None
        self.commands = Counter()
        self._seed = seed
        self._disk = disk
        self._fault_rate = fault_rate
        self._random = Random(f"{seed}/world")
        self.provider = Provider(Random(f"{seed}/provider"), fault_rate)
        self.is_judge_paid = False
        self.asked_anew = set()
        """The actors that were waiting for a reply where the session was forked."""

    async def pause(self, seconds):
        await anyio.sleep(1)

    async def complete(self, request, meter):
        text, calls = self._reply(request)
        usage = await self.provider.stream(request, meter)
        if isinstance(usage, TurnFailed):
            return usage
        if self._random.random() < self._fault_rate / 2:
            stop = self._random.choice(["length", "length", "empty"])
            text, calls = (text, calls) if stop == "length" else ("", ())
            return TurnCompleted(text=text, calls=calls, stop=stop, usage=usage)
        return TurnCompleted(text=text, calls=calls, usage=usage)

    def _reply(self, request):
        if request.actor == "board/confirm":
            return self._confirm(request), ()
        if "/" in request.actor:
            return self._random.choice(["MET", "NOT MET", "Hm."]), ()
        assert_paired(request.messages)
        turn = sum(isinstance(message, AssistantMessage) for message in request.messages)
        assert self._count(request.actor, "turn.completed") == turn, "a finished call is repeated"
        endings = turn + self._count(request.actor, "turn.failed")
        endings += request.actor in self.asked_anew
        assert self._count(request.actor, "turn.started") == endings + 1, "acted before recording"
        words = Random(f"{self._seed}/{request.actor}/{turn}")
        return (self._queen if request.actor == "queen" else self._bee)(request, turn, words)

    async def use(self, bee, tool, arguments, ahead=tuple):
        is_open = self._count(bee, "tool.called") > self._count(bee, "tool.returned")
        assert is_open, "acted before recording"
        if tool.name == "shell":
            self.commands[arguments.command] += 1
        await self._dawdle()
        change = Change(tree=arguments.command, paths=[bee]) if tool.name == "shell" else None
        return ToolReturned(tool=tool.name, text=f"seen by {bee.upper()[::-1]}", change=change)

    async def check(self, actor, check):
        is_open = self._count(actor, "tool.called") > self._count(actor, "tool.returned")
        assert is_open, "acted before recording"
        await self._dawdle()
        return CheckRan(check=check, output=self._random.choice([PRINTED, PRINTED, "Other words."]))

    async def observe(self, actor, what, look):
        await self._dawdle()
        if what in ("shell", "edit", "write"):  # A chat's files are saved before the call.
            kind = self._random.choice(["newer", "named", "exposed", "", "", "", "", ""])
            return WorldObserved(what=what, text="", data={kind: ["big.db"]} if kind else {})
        return WorldObserved(what=what, text="There is nothing to see.", failed=True)

    async def wait_for_streamed_text(self, actor, at_least):
        await anyio.sleep(0.1)
        return "word " * (at_least // 5 + 1)

    async def collect(self, bee, layer, commands):
        await self._dawdle()
        luck = Random(f"{self._seed}/{layer.end}")
        files = [FileChange(path=bee, added=luck.randint(1, 9))] * (layer.end != layer.start)
        weakens = ["It skips a test."] * (luck.random() < 0.15)
        return PatchCollected(patch=layer.patch, tree=layer.end, files=files, weakens=weakens)

    async def run_trial(self, started):
        await self._dawdle()
        trial = started.trial
        tree = "+".join(layer.end for layer in trial.layers)
        luck = Random(f"{self._seed}/{tree}")
        if len(trial.layers) > 1 and luck.random() < 0.2:
            return TrialRan(trial=trial, conflicts=["shop.py"])
        checks = [_compared(each, luck) for each in trial.commands]
        faults = [
            FaultChecked(
                finding=each.finding, command="", before="", after="", is_fixed=luck.random() < 0.5
            )
            for each in trial.faults
        ]
        return TrialRan(trial=trial, tree=tree, checks=checks, faults=faults)

    async def judge(self, point, state, call):
        bill = self.provider.judge() if self.is_judge_paid else Bill()
        await self._dawdle()
        if self._fails():
            outage = self._random.random() < 0.7
            return Verdict("simulated", None, bill=bill, error="It is down.", outage=outage)
        answers = {}
        for name, question in point.questions(state).items():
            options = list(question.options)
            favourite, lead = self._random.choice(options), self._random.choice([0.55, 0.85, 0.97])
            rest = (1 - lead) / (len(options) - 1)
            answers[name] = {each: lead if each == favourite else rest for each in options}
        return Verdict("simulated", answers, bill=bill)

    async def nearest(self, text, candidates, count):
        return nearest(text, candidates, min(count, 2))

    def _confirm(self, request):
        pairs = re.findall(r"(?m)^(\d+)\. (F\d+) and (F\d+)$", request.messages[0].text)
        lines = [
            f"{number}. " + self._random.choice(["BOTH", "CONFLICT", f"WRONG {a}", f"WRONG {b}"])
            for number, a, b in pairs
        ]
        return "\n".join(lines)

    def _bee(self, request, turn, words):
        known = _findings_in(request.messages)
        told = "\n".join(message.text for message in request.messages[-4:])
        if (sides := _DISPUTE.search(told)) and words.random() < 0.7:
            holds = words.choice([*sides.groups(), "both", "both", "unknown"])
            arguments = {"between": list(sides.groups()), "holds": holds, "reason": "I looked."}
            return "", (ToolCall(id=f"{request.actor}/{turn}", tool="settle", arguments=arguments),)
        if turn >= 1 and words.random() < 0.15 * turn:
            return f"I conclude {' '.join(words.sample(known, min(len(known), 1)))}", ()
        calls = []
        for index in range(words.choice([1, 1, 2, 3])):
            name = f"{request.actor}/{turn}/{index}"
            calls.append(ToolCall(id=name, **_call(name, request.actor, known, words)))
        return words.choice(["", "", f"Looking into it, turn {turn}."]), tuple(calls)

    def _queen(self, request, turn, words):
        asked = request.messages[-1].text
        if "shell" in (tool.name for tool in request.tools):
            return self._host(request, turn, words)
        if words.random() < 0.1:
            return "", (ToolCall(id=f"queen/{turn}", tool="delegate", arguments={"task": "More."}),)
        if len(known := _findings_in(request.messages)) > 1 and words.random() < 0.3:
            one, other = words.sample(known, 2)
            calls = {
                "retract": {"finding": one, "overturned_by": other, "reason": "It is wrong."},
                "check": {"finding": one, "check": "make it", "evidence": [PRINTED]},
            }
            tool = words.choice(list(calls))
            return "", (ToolCall(id=f"queen/{turn}", tool=tool, arguments=calls[tool]),)
        if "Reply with the list alone" in asked:
            return "\n".join(f"- focus {n}" for n in range(words.randint(0, 3))), ()
        if "ANSWERED" in asked:
            return words.choice(["CONTINUE", "CONTINUE", "ANSWERED: it is."]), ()
        return "\n".join(f"It is so [{each}]." for each in _findings_in(request.messages)), ()

    def _host(self, request, turn, words):
        name = f"queen/{turn}"
        calls = [
            _call(name, "queen", [], words),
            {
                "tool": "delegate",
                "arguments": {"task": name, "role": words.choice([None, "worker"])},
            },
        ]
        if words.random() < 0.4:
            return "Next I will look.", ()
        return "", (ToolCall(id=name, **words.choice(calls)),)

    def _count(self, actor, type):
        query = "SELECT count(*) FROM events WHERE session = ? AND actor = ? AND type = ?"
        return self._disk.sqlite.execute(query, (self.session, actor, type)).fetchone()[0]

    def _fails(self):
        return self._random.random() < self._fault_rate

    async def _dawdle(self):
        await anyio.sleep(self._random.choice([0, 0, 0.001, 0.01, 0.05, 0.2]))


def _compared(command, luck):
    """Return a check whose two tests each did one of the things that a test can do."""
    kinds = defaultdict(list)
    for test in ("a", "b"):
        kinds[luck.choice([*["fixed"] * 3, "broken", "failing", "flaky", "same", "same"])] += [test]
    kinds.pop("same", None)
    before = Comparison(exit_code=int(bool(kinds.keys() & {"fixed", "failing"})), **kinds)
    return GateCheck(command=command, exit_code=int(bool(kinds.keys() - {"fixed"})), before=before)


def _call(name, bee, known, words):
    def some():
        return words.sample(known, min(len(known), words.choice([0, 0, 1])))

    tool = words.choice([*["read", "shell"] * 2, *["note"] * 5, "withdraw", "board"])
    quote = words.choice([f"seen by {bee.upper()[::-1]}"] * 2 + [PRINTED, "made up"])
    arguments = {
        "read": {"path": name},
        "shell": {"command": f"{words.choice(['touch', 'touch', 'touch', 'rm -rf'])} {name}"},
        "note": {
            "text": f"claim {name}",
            "evidence": [quote],
            "check": "make it" if quote == PRINTED else words.choice(["", "", "", "above"]),
            "guess": words.random() < 0.2,
            "confirms": some(),
            "builds_on": some(),
            "supersedes": some(),
        },
        "board": {},
        "withdraw": {"finding": words.choice(known or ["F99"]), "reason": "I was wrong."},
    }
    return {"tool": tool, "arguments": arguments[tool]}


def _findings_in(messages):
    return sorted({each for message in messages for each in re.findall(r"F\d+", message.text)})


def assert_paired(messages):
    due = []
    for message in messages:
        if isinstance(message, ToolMessage):
            assert message.call == due.pop(0)
        else:
            assert not due, "a call has no result"
            due = list(message.calls) if isinstance(message, AssistantMessage) else []
    assert not due, "a call has no result"
