"""The slash commands. Where `hive` has a command for the job, that command is run."""

import subprocess
import sys
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass

import anyio
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from agents.support.config_files import suggestion
from hive.cli.chat.controller import ChatController
from hive.cli.chat.scrollback import marked
from hive.cli.chat.status import queens_model
from hive.cli.messages import frame_text
from hive.cli.rewind import checkpoints_text, outcome_text, plan_text
from hive.commands import rewind
from hive.sessions.results import Json
from judges.points import POINTS
from store.errors import InputError
from store.events.event import QUEEN
from store.projections.goal import open_goal
from store.projections.session import Session

KEYS = {
    "Enter": "Send, also while she works",
    "Alt-Enter, Ctrl-J, \\ Enter": "A new line",
    "Esc": "Stop the queen, and keep what she has done",
    "Up, Down, Ctrl-R": "Earlier messages",
    "Tab": "Complete a command",
    "Ctrl-C": "Clear the line, else stop her; twice quits",
    "Ctrl-D": "Quit",
}

Action = Callable[[ChatController, str], Awaitable[None]]
Choices = Callable[[Session], Iterable[str]]


@dataclass(frozen=True)
class SlashCommand:
    name: str
    usage: str
    """What follows the name. Unless it is in brackets, it must be given."""
    about: str
    action: Action
    choices: tuple[Choices, ...]
    """What each word after the name is completed from."""


COMMANDS: dict[str, SlashCommand] = {}


def _command(line: str, about: str, *choices: Choices) -> Callable[[Action], Action]:
    def register(action: Action) -> Action:
        name, _, usage = line.partition(" ")
        COMMANDS[name] = SlashCommand(name, usage, about, action, choices)
        return action

    return register


def is_command(text: str) -> bool:
    """A message may start with a path, such as /etc/hosts."""
    return text.startswith("/") and "/" not in text.split()[0][1:]


async def obey(chat: ChatController, line: str) -> None:
    name, rest = _split(line)
    if not (command := COMMANDS.get(name.lower())):
        hint = "To send it as a message, put a space before it."
        raise InputError(f"There is no {name[:40]}. {suggestion(name[:40], COMMANDS)} {hint}")
    is_missing = not rest and command.usage and not command.usage.startswith("[")
    if is_missing or (rest and not command.usage):
        raise InputError(f"Type it as: {command.name} {command.usage}")
    await command.action(chat, rest)


def _split(text: str) -> tuple[str, str]:
    first, rest, *_ = [*text.split(maxsplit=1), "", ""]
    return first, rest.strip()


def _print(chat: ChatController, text: str) -> None:
    chat.renderer.show(marked("  ", text.rstrip()))


def _table(rows: Iterable[tuple[str, ...]]) -> RenderableType:
    grid = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
    for first, *others in rows:
        grid.add_row(Text(first, "cyan"), *map(Text, others))
    return grid


async def _hive(chat: ChatController, *words: str) -> None:
    """In a process of its own, as from another terminal, so that the queen is not held up."""
    place = ["-C", str(chat.project.folder), "--store", str(chat.project.store)]
    # Without -P, a package `hive` in the user's folder would run in place of this one.
    line = [sys.executable, "-P", "-m", "hive", *place, *words]
    done = await anyio.run_process(line, stdin=subprocess.DEVNULL, check=False)
    _print(chat, done.stdout.decode(errors="replace"))
    if problem := done.stderr.decode(errors="replace").strip():
        chat.renderer.warn(problem.removeprefix("hive: "))


def _about_an_id(name: str) -> Action:
    """Return the action of a command that takes an id of this session, and perhaps a reason."""

    async def action(chat: ChatController, rest: str) -> None:
        id, reason = _split(rest)
        if name == "retract" and not reason:
            raise InputError("Say why, as every holder is told: /retract F1 REASON")
        options = [f"--session={chat.session.id}", *[f"--reason={reason}"] * bool(reason)]
        await _hive(chat, name, *options, "--", id)

    return action


def _bees(session: Session) -> Iterable[str]:
    return [bee.name for bee in session.swarm.working]


def _findings(session: Session) -> Iterable[str]:
    return session.board.findings


def _patches(session: Session) -> Iterable[str]:
    return session.patches.by_id


def _words(*words: str) -> Choices:
    return lambda _: words


@_command("/help", "These commands and keys")
async def _help(chat: ChatController, rest: str) -> None:
    commands = [(f"{each.name} {each.usage}", each.about) for each in COMMANDS.values()]
    chat.renderer.show(_table([*commands, ("", ""), *KEYS.items()]))


@_command("/frame", "The goal and constraints, in your words")
async def _frame(chat: ChatController, rest: str) -> None:
    _print(chat, frame_text(chat.session.frame.now.as_json()))


@_command("/constraint TEXT", "Add a rule that she and every bee keep")
async def _constraint(chat: ChatController, rest: str) -> None:
    chat.tell(rest, kind="constraint")


@_command("/lift NUMBER", "Lift the constraint with that number in /frame")
async def _lift(chat: ChatController, rest: str) -> None:
    chat.tell(rest, kind="lift")


@_command("/goal [CONDITION|off]", "Work on until the condition holds", _words("off"))
async def _goal(chat: ChatController, rest: str) -> None:
    if rest:
        chat.tell("" if rest.lower() == "off" else rest, kind="until")
    elif until := open_goal(chat.session):
        _print(chat, f"She works on until this holds: {until.text}")
    else:
        _print(chat, "There is no goal. Set one, as in: /goal the tests pass")


@_command(
    "/rewind [C1|list|undo]",
    "Take back her changes, and keep yours",
    lambda session: ["list", "undo", *session.checkout.by_id],
)
async def _rewind(chat: ChatController, rest: str) -> None:
    async def confirm(plan: Json) -> bool:
        return await chat.questions.confirm("Rewind?", plan_text(plan))

    if rest.lower() == "list":
        _print(chat, checkpoints_text(rewind.checkpoints(chat.session)))
        return
    project, undo = chat.project, rest.lower() == "undo"
    async with project.open() as log:
        name = None if undo else rest or None
        done = await rewind.rewind(log, project.checkout, chat.session.id, name, confirm, undo=undo)
    _print(chat, outcome_text(done) + "\n/rewind undo takes that back." * done["rewound"])


@_command("/model [PROVIDER:NAME]", "Show or change the model")
async def _model(chat: ChatController, rest: str) -> None:
    if rest:
        chat.change_terms({"model": rest}, f"The model is now {rest}.")
    else:
        _print(chat, f"The model is {queens_model(chat.session)}.")


@_command("/permissions [ask|auto|full]", "What runs unasked", _words("ask", "auto", "full"))
async def _permissions(chat: ChatController, rest: str) -> None:
    if rest:
        chat.change_terms({"permissions": rest}, f"Permissions are now {rest.lower()}.")
    else:
        _print(chat, f"Permissions are {chat.session.terms.permissions}.")


@_command(
    "/judge [POINT MODE|JUDGES]",
    "List the points, set a mode, or change judges",
    _words(*POINTS),
    _words("active", "shadow", "off"),
)
async def _judge(chat: ChatController, rest: str) -> None:
    point, mode = _split(rest.lower())
    if not rest:
        terms = chat.session.terms
        rows = ((name, str(it["mode"]), terms.judges[name]) for name, it in terms.points.items())
        chat.renderer.show(_table(rows))
    elif point in POINTS:
        if mode not in ("active", "shadow", "off"):
            raise InputError(f"Give {point} a mode: active, shadow or off.")
        chat.change_terms({"points": {point: {"mode": mode}}}, f"{point} is now {mode}.")
    elif mode:
        raise InputError(f"There is no decision point {point!r}. {suggestion(point, POINTS)}")
    else:
        chat.change_terms({"judge": rest}, f"The judge is now {rest}.")


@_command(
    "/lessons [add TEXT|…]",
    "List lessons; add, search, show, retire, restore",
    _words("add", "search", "show", "retire", "restore"),
)
async def _lessons(chat: ChatController, rest: str) -> None:
    job, text = _split(rest)
    judge = chat.session.terms.judge
    options = ["--judge", judge] if job == "add" and judge else []
    await _hive(chat, "lessons", job or "list", *options, *["--", text] * bool(text))


@_command("/board [all]", "The bees' findings", _words("all"))
async def _board(chat: ChatController, rest: str) -> None:
    await _hive(chat, "board", chat.session.id, *[f"--{rest.lstrip('-')}"] * bool(rest))


_command("/why F1", "A finding's evidence and verdicts", _findings)(_about_an_id("why"))
_command("/retract F1 REASON", "Withdraw a finding", _findings)(_about_an_id("retract"))
_command("/restore F1", "Undo a retraction", _findings)(_about_an_id("restore"))


@_command("/patches", "What the workers made")
async def _show_patches(chat: ChatController, rest: str) -> None:
    await _hive(chat, "patches", chat.session.id)


@_command("/apply [P1]", "Put patches into your checkout", _patches)
async def _apply(chat: ChatController, rest: str) -> None:
    await _hive(chat, "apply", f"--session={chat.session.id}", *rest.split())


_command("/approve P1", "Say yes to a patch that waits", _patches)(_about_an_id("approve"))
_command("/deny P1 [REASON]", "Say no to a patch that waits", _patches)(_about_an_id("deny"))


@_command("/tell BEE TEXT", "Message one bee", _bees)
async def _tell(chat: ChatController, rest: str) -> None:
    bee, text = _split(rest)
    chat.tell(text, bee)


@_command("/report BEE", "Have a bee give its result now", _bees)
async def _report(chat: ChatController, rest: str) -> None:
    bee, text = _split(rest)
    chat.tell(text, bee, "report")


@_command("/stop [BEE]", "Stop the queen or a bee, whose findings stay", _bees)
async def _stop(chat: ChatController, rest: str) -> None:
    chat.tell("", rest or QUEEN, "stop")


@_command("/quit", "Leave; `hive chat --resume` goes on")
async def _quit(chat: ChatController, rest: str) -> None:
    chat.quit()


class CommandCompleter(Completer):
    def __init__(self, session: Callable[[], Session]) -> None:
        self._session = session

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        if not document.text.startswith("/"):
            return
        *earlier, word = document.text_before_cursor.lower().split(" ")
        for choice, about in self._choices(earlier).items():
            if choice.lower().startswith(word):
                yield Completion(choice, -len(word), display_meta=about)

    def _choices(self, earlier: list[str]) -> dict[str, str]:
        if not earlier:
            return {name: command.about for name, command in COMMANDS.items()}
        command = COMMANDS.get(earlier[0])
        if not command or len(earlier) > len(command.choices):
            return {}
        return dict.fromkeys(command.choices[len(earlier) - 1](self._session()), "")
