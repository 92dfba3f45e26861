"""The chat's slash commands. Many of them run the `hive` command of the same name."""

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
from hive.cli.chat.scrollback import with_prefix
from hive.cli.chat.status import queen_model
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
    """The arguments after the name. They are required unless they are in brackets."""
    description: str
    action: Action
    choices: tuple[Choices, ...]
    """The completions for each word after the name."""


COMMANDS: dict[str, SlashCommand] = {}


def _command(line: str, description: str, *choices: Choices) -> Callable[[Action], Action]:
    """Register a slash command. `line` is its name and usage."""

    def register(action: Action) -> Action:
        name, _, usage = line.partition(" ")
        COMMANDS[name] = SlashCommand(name, usage, description, action, choices)
        return action

    return register


def is_command(text: str) -> bool:
    """Whether a line is a slash command, and not a message that starts with a path."""
    return text.startswith("/") and "/" not in text.split()[0][1:]


async def run_command(chat: ChatController, line: str) -> None:
    """Run the slash command in `line`. Raise InputError if it is unknown or misused."""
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
    chat.renderer.show(with_prefix("  ", text.rstrip()))


def _table(rows: Iterable[tuple[str, ...]]) -> RenderableType:
    grid = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
    for first, *others in rows:
        grid.add_row(Text(first, "cyan"), *map(Text, others))
    return grid


async def _run_hive(chat: ChatController, *words: str) -> None:
    """Run a `hive` command and show its output. A subprocess keeps it from blocking the queen."""
    place = ["-C", str(chat.project.folder), "--store", str(chat.project.store)]
    # Without -P, a package `hive` in the user's folder would run in place of this one.
    line = [sys.executable, "-P", "-m", "hive", *place, *words]
    done = await anyio.run_process(line, stdin=subprocess.DEVNULL, check=False)
    _print(chat, done.stdout.decode(errors="replace"))
    if problem := done.stderr.decode(errors="replace").strip():
        chat.renderer.warn(problem.removeprefix("hive: "))


def _id_action(name: str) -> Action:
    """Return an action that runs `hive NAME` on an id in this session, with an optional reason."""

    async def action(chat: ChatController, rest: str) -> None:
        id, reason = _split(rest)
        if name == "retract" and not reason:
            raise InputError("Give a reason, which the bees are told: /retract F1 REASON")
        options = [f"--session={chat.session.id}", *[f"--reason={reason}"] * bool(reason)]
        await _run_hive(chat, name, *options, "--", id)

    return action


def _bees(session: Session) -> Iterable[str]:
    return [bee.name for bee in session.swarm.working]


def _findings(session: Session) -> Iterable[str]:
    return session.board.findings


def _patches(session: Session) -> Iterable[str]:
    return session.patches.by_id


def _words(*words: str) -> Choices:
    return lambda _: words


@_command("/help", "List commands and keys")
async def _help(chat: ChatController, rest: str) -> None:
    commands = [(f"{each.name} {each.usage}", each.description) for each in COMMANDS.values()]
    chat.renderer.show(_table([*commands, ("", ""), *KEYS.items()]))


@_command("/frame", "Show the goal and constraints")
async def _frame(chat: ChatController, rest: str) -> None:
    _print(chat, frame_text(chat.session.frame.now.as_json()))


@_command("/constraint TEXT", "Add a rule for every agent")
async def _constraint(chat: ChatController, rest: str) -> None:
    chat.send(rest, kind="constraint")


@_command("/lift NUMBER", "Lift a constraint listed in /frame")
async def _lift(chat: ChatController, rest: str) -> None:
    chat.send(rest, kind="lift")


@_command("/goal [CONDITION|off]", "Work until the condition holds", _words("off"))
async def _goal(chat: ChatController, rest: str) -> None:
    if rest:
        chat.send("" if rest.lower() == "off" else rest, kind="until")
    elif until := open_goal(chat.session):
        _print(chat, f"She works on until this holds: {until.text}")
    else:
        _print(chat, "There is no goal. Set one, as in: /goal the tests pass")


@_command(
    "/rewind [C1|list|undo]",
    "Revert her changes, and keep yours",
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
        chat.change_settings({"model": rest}, f"The model is now {rest}.")
    else:
        _print(chat, f"The model is {queen_model(chat.session)}.")


@_command(
    "/permissions [ask|auto|full]",
    "Show or change what needs approval",
    _words("ask", "auto", "full"),
)
async def _permissions(chat: ChatController, rest: str) -> None:
    if rest:
        chat.change_settings({"permissions": rest}, f"Permissions are now {rest.lower()}.")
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
        chat.change_settings({"points": {point: {"mode": mode}}}, f"{point} is now {mode}.")
    elif mode:
        raise InputError(f"There is no decision point {point!r}. {suggestion(point, POINTS)}")
    else:
        chat.change_settings({"judge": rest}, f"The judge is now {rest}.")


@_command(
    "/lessons [add TEXT|…]",
    "List lessons; add, search, show, retire, restore",
    _words("add", "search", "show", "retire", "restore"),
)
async def _lessons(chat: ChatController, rest: str) -> None:
    job, text = _split(rest)
    judge = chat.session.terms.judge
    options = ["--judge", judge] if job == "add" and judge else []
    await _run_hive(chat, "lessons", job or "list", *options, *["--", text] * bool(text))


@_command("/board [all]", "Show the findings", _words("all"))
async def _board(chat: ChatController, rest: str) -> None:
    await _run_hive(chat, "board", chat.session.id, *[f"--{rest.lstrip('-')}"] * bool(rest))


_command("/why F1", "Show a finding's evidence", _findings)(_id_action("why"))
_command("/retract F1 REASON", "Withdraw a finding", _findings)(_id_action("retract"))
_command("/restore F1", "Undo a retraction", _findings)(_id_action("restore"))


@_command("/patches", "Show the workers' patches")
async def _show_patches(chat: ChatController, rest: str) -> None:
    await _run_hive(chat, "patches", chat.session.id)


@_command("/apply [P1]", "Merge patches into your checkout", _patches)
async def _apply(chat: ChatController, rest: str) -> None:
    await _run_hive(chat, "apply", f"--session={chat.session.id}", *rest.split())


_command("/approve P1", "Approve a waiting patch", _patches)(_id_action("approve"))
_command("/deny P1 [REASON]", "Deny a waiting patch", _patches)(_id_action("deny"))


@_command("/tell BEE TEXT", "Message one bee", _bees)
async def _tell(chat: ChatController, rest: str) -> None:
    bee, text = _split(rest)
    chat.send(text, bee)


@_command("/report BEE", "Get a bee's result now", _bees)
async def _report(chat: ChatController, rest: str) -> None:
    bee, text = _split(rest)
    chat.send(text, bee, "report")


@_command("/stop [BEE]", "Stop the queen or a bee; findings stay", _bees)
async def _stop(chat: ChatController, rest: str) -> None:
    chat.send("", rest or QUEEN, "stop")


@_command("/quit", "Leave, with the command to come back")
async def _quit(chat: ChatController, rest: str) -> None:
    chat.quit()


class CommandCompleter(Completer):
    """Completes slash commands and their arguments."""

    def __init__(self, session: Callable[[], Session]) -> None:
        self._session = session

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        if not document.text.startswith("/"):
            return
        *earlier, word = document.text_before_cursor.lower().split(" ")
        for choice, description in self._choices(earlier).items():
            if choice.lower().startswith(word):
                yield Completion(choice, -len(word), display_meta=description)

    def _choices(self, earlier: list[str]) -> dict[str, str]:
        if not earlier:
            return {name: command.description for name, command in COMMANDS.items()}
        command = COMMANDS.get(earlier[0])
        if not command or len(earlier) > len(command.choices):
            return {}
        return dict.fromkeys(command.choices[len(earlier) - 1](self._session()), "")
