"""The `edit` tool, which replaces one passage of a file."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from pydantic import Field

from agents.builtin.tools.atomic_write import rewrite
from agents.builtin.tools.document import Document
from agents.builtin.tools.text import refuse_if_hidden
from agents.core.tool import Arguments, Output, ToolError, WorkspaceTool
from agents.workspace.errors import OutsideError
from agents.workspace.workspace import Workspace
from store.masking import PLACEHOLDER

_MASK_LENGTH = len("[secret:00000000]")


class EditArguments(Arguments):
    path: str
    """The file, from the root of the workspace."""
    old: str = Field(min_length=1)
    """The text to replace, exactly as `read` shows it, without the line numbers."""
    new: str
    """The text to put in its place. Empty deletes it."""


class Edit(WorkspaceTool[EditArguments]):
    """Replace one passage of an existing file, and leave every other byte as it is.

    Read the file first. `old` must occur exactly once, with the same indentation and spacing, so
    include a neighbouring line or two if it is not unique. For several places, make one call for
    each; they run in order. Use plain line feeds: the file keeps its own line ends, encoding and
    mode. Copy a `[secret:...]` whole, and the file keeps the real value. If the call fails, the
    file is unchanged. To create a file or replace all of it, use `write`.
    """

    name = "edit"
    edits_files = True
    keeps_output_whole = True
    arguments = EditArguments

    def writes(self, arguments: EditArguments) -> list[str]:
        return [arguments.path]

    async def run(self, arguments: EditArguments, workspace: Workspace) -> Output:
        def change(data: bytes | None) -> bytes:
            if data is None:
                raise ToolError("There is no such file. Find it with `glob`, or `write` it.")
            return _edited(Document(data, workspace.masker), arguments)

        # The advice after a miss quotes the file.
        with suppress(OutsideError):
            await refuse_if_hidden(
                workspace.resolve(workspace.translate(arguments.path)), workspace
            )
        name = await rewrite(arguments.path, workspace, change)
        return Output(f"Edited {name}.", {"path": name})


def _edited(document: Document, arguments: EditArguments) -> bytes:
    """Return the file's bytes after the edit, or raise `ToolError` unless `old` matches once."""
    text = document.shown
    old, new = document.as_shown(arguments.old), document.as_shown(arguments.new)
    if old == new:
        raise ToolError("`old` and `new` are the same, so there is nothing to change.")
    if old not in text and old != "\n" and f"{text}\n".endswith(old):
        # The file lacks a final line feed, which the model cannot see in `read`'s result.
        old, new = old.removesuffix("\n"), new.removesuffix("\n")
    offsets = list(islice(_offsets(text, old), 2))
    if not offsets:
        raise ToolError(f"`old` is not in the file. {_advice(text, old)}")
    if len(offsets) > 1:
        raise ToolError(
            "`old` is in the file more than once. "
            "Add neighbouring lines until it matches only the place that you mean."
        )
    return document.replaced(offsets[0], offsets[0] + len(old), new)


def _offsets(text: str, old: str) -> Iterator[int]:
    """Yield each offset of `old` that neither starts nor ends inside a secret's mask."""
    offset = -1
    while (offset := text.find(old, offset + 1)) >= 0:
        if not (_is_inside_a_mask(text, offset) or _is_inside_a_mask(text, offset + len(old))):
            yield offset


def _is_inside_a_mask(text: str, offset: int) -> bool:
    context = _MASK_LENGTH - 1
    return bool(PLACEHOLDER.search(text, max(offset - context, 0), offset + context))


def _advice(text: str, old: str) -> str:
    """Return a hint on why `old` was not found."""
    if old in text:
        return "It starts or ends inside a `[secret:...]`. Include the whole mask."
    if re.match(r"\d+\t", old):
        return "Leave out the number and the tab that `read` puts before each line."
    if old.strip() and "".join(old.split()) in "".join(text.split()):
        return "The words are there, but the indentation or spacing differs. Copy it from `read`."
    return "Read the file again, and copy the passage exactly."
