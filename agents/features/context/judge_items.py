"""The `judge_items` tool, which asks a judge a model's yes/no question about many items."""

from contextlib import suppress
from functools import partial

from pydantic import Field, TypeAdapter

from agents.builtin.tools.glob import Glob, GlobArguments
from agents.builtin.tools.grep import Grep, GrepArguments
from agents.builtin.tools.read import Read, ReadArguments
from agents.builtin.tools.search import MAX_RESULTS
from agents.core.calls import PendingCall, Procedure
from agents.core.tool import Arguments, Output, ToolContext, ToolError
from judges.points.judge_items import Items, ItemsState
from store.projections.board import Board

MAX_JUDGED_CHARACTERS = 2000
MAX_FILE_LINES = 60
MAX_LABEL_CHARACTERS = 100

NO_JUDGE = "This tool has no judge here. Use `grep` and `read`, and decide for yourself."
NO_ANSWER = "The judge gave no answer. Use `grep` and `read`, and decide for yourself."

Item = tuple[str, str]
"""The label that the model is shown, and the text that the judge is shown."""


class ItemsArguments(Arguments):
    question: str = Field(min_length=1, max_length=1000)
    files: str = ""
    """A glob."""
    lines: str = ""
    """A regular expression."""
    findings: bool = False
    items: list[str] = Field(default=[], max_length=MAX_RESULTS)


class JudgeItems(Procedure[ItemsArguments]):
    """Have a small judge answer a yes/no question about each of many things, without reading them.

    Give one of `files`, `lines`, `findings` and `items`. You get each one's probability of yes.
    """

    name = "judge_items"
    keeps_output_whole = True
    repeats_bees_words = True
    arguments = ItemsArguments
    read_only = True

    async def run(self, arguments: ItemsArguments, pending: PendingCall) -> Output:
        judges = pending.context.judges
        if not judges.has_judge(Items):
            raise ToolError(NO_JUDGE)
        items, remark = await _collect_items(arguments, pending)
        yes = await judges.ask_in_batches(
            pending.journal,
            Items,
            [text[:MAX_JUDGED_CHARACTERS] for _, text in items],
            lambda named: ItemsState(items=named, question=arguments.question),
            pending.subject,
            pending.turn,
        )
        if items and all(each is None for each in yes):
            raise ToolError(NO_ANSWER)
        answers = sorted(zip(yes, items, strict=True), key=lambda each: -(each[0] or 0))
        lines = [_line(probability, label) for probability, (label, _) in answers]
        return Output("\n".join(filter(None, [*lines, remark])) or "[There is nothing to judge.]")


async def _collect_items(arguments: ItemsArguments, pending: PendingCall) -> tuple[list[Item], str]:
    """Return the items that the arguments select, and the search's closing remark, if any."""
    given = (arguments.files, arguments.lines, arguments.findings, arguments.items)
    if sum(map(bool, given)) != 1:
        raise ToolError("Give exactly one of `files`, `lines`, `findings` and `items`.")
    if arguments.items:
        return [(each, each) for each in arguments.items], ""
    if arguments.findings:
        observed = await pending.observe(partial(_findings, pending.journal.session.board))
    else:
        observed = await pending.observe(partial(_files if arguments.files else _lines, arguments))
    if observed.failed:
        raise ToolError(observed.text)
    return TypeAdapter(list[Item]).validate_python(observed.data), observed.text


async def _findings(board: Board, context: ToolContext) -> Output:
    # Show the model only ids. A bee that read a finding's text here would not be recorded as
    # holding it, and would miss a later correction.
    return Output("", [[finding.id, finding.note.text] for finding in board.shown()])


async def _lines(arguments: ItemsArguments, context: ToolContext) -> Output:
    lines, remark = _split_remark(await Grep().use(GrepArguments(pattern=arguments.lines), context))
    return Output(remark, [[line, line] for line in lines])


async def _files(arguments: ItemsArguments, context: ToolContext) -> Output:
    paths, remark = _split_remark(await Glob().use(GlobArguments(pattern=arguments.files), context))
    return Output(remark, [[path, f"{path}\n{await _start_of(path, context)}"] for path in paths])


async def _start_of(path: str, context: ToolContext) -> str:
    with suppress(ToolError):  # A binary file is judged by its name.
        read = await Read().use(ReadArguments(path=path, limit=MAX_FILE_LINES), context)
        return read.text[:MAX_JUDGED_CHARACTERS]
    return ""


def _split_remark(search: Output) -> tuple[list[str], str]:
    """Split a search's output into its results and its closing remark, if it has one."""
    lines = search.text.split("\n")
    has_remark = lines[-1].startswith("[") and lines[-1].endswith(".]")
    return (lines[:-1], lines[-1]) if has_remark else (lines, "")


def _line(probability: float | None, label: str) -> str:
    answer = "no answer" if probability is None else f"{probability:.2f}"
    return f"{answer} {' '.join(label.split())[:MAX_LABEL_CHARACTERS]}"
