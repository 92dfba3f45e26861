"""Reads an agent's reports of one tool call, and puts the call and its result in hive's terms."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

from agents.core.tool import Output
from agents.outside import tools
from agents.support.ansi import strip_ansi
from agents.support.config_files import merged
from agents.workspace.errors import OutsideError
from agents.workspace.workspace import Workspace
from store.events.bee import ToolCall, ToolSchema
from store.events.event import strings_in

SERVER = "hive"
"""The name of the MCP server through which an agent gets hive's tools."""
MAX_STREAMED_CHARACTERS = 2_000_000

_FILLERS = {"mcp", "tool", "server", "call", "calling", "run", "running", "use", "using", "from"}
"""The words that agents put around a tool's name."""
_PATH_KEYS = ("file_path", "filePath", "filepath", "notebook_path", "path")
_KINDS = {"delete": "edit", "move": "edit", "search": "read"}
_OTHER_TOOLS: dict[str, type[tools.OwnTool[Any]]] = {
    "fetch": tools.AgentFetch,
    "think": tools.AgentThink,
}
_SHELLS = re.compile(r"(?:.*/)?(?:ba|z)?sh")
_EXIT_CODE = re.compile(r"\A(?:Error: )?Exit code (\d{1,9})\b\n?")
_FENCED = re.compile(r"\A(`{3,})\w*\n(.*)\n\1\s*\Z", re.DOTALL)


class CallReport:
    """What an agent has said about one call. Each update is merged over the ones before."""

    def __init__(self, id: str) -> None:
        self.id = id
        self._fields: dict[str, Any] = {}
        self._streamed = ""
        self.is_passed_over = False
        """It runs without asking, as a sub-agent does, so later calls do not wait for it."""
        self.remark = ""
        """What hive adds to the result."""

    def update(self, fields: dict[str, Any]) -> None:
        """Take in a `tool_call` or `tool_call_update`, as JSON."""
        delta = _at(fields, "_meta", "terminal_output_delta", "data")
        if isinstance(delta, str) and len(self._streamed) < MAX_STREAMED_CHARACTERS:
            self._streamed += delta
        self._fields = merged(self._fields, fields)

    @property
    def is_finished(self) -> bool:
        return self._fields.get("status") in ("completed", "failed")

    def is_of(self, hives_tools: Sequence[ToolSchema]) -> bool:
        """Whether it is a call of one of hive's tools, which hive records when it gets the call."""
        if self.id.startswith(f"mcp_startup.{SERVER}."):
            return True  # Codex's notice that it has the server from its settings.
        return any(map(self._is_call_of, hives_tools))

    def repeats(self, answers: Iterable[str]) -> bool:
        """Whether its result is an answer of hive's, whatever the agent calls the tool."""
        if self._command() or self._paths():
            return False
        texts = [*strings_in([self._fields.get("rawOutput"), self._fields.get("content")])]
        return any(answer in text for answer in answers for text in texts)

    def _is_call_of(self, tool: ToolSchema) -> bool:
        """No rule sees such a call, so a command, a file or a namesake must not pass for one."""
        given = self._fields.get("rawInput")
        if _at(given, "server") == SERVER and _at(given, "tool") == tool.name:
            return True
        names = (self._fields.get("name"), _at(self._fields, "_meta", "claudeCode", "toolName"))
        name = str(next(filter(None, names), None) or self._fields.get("title"))
        all_words = re.findall(r"[a-z0-9]+", name[:200].lower())
        words = [each for each in all_words if each not in _FILLERS]
        takes = tool.parameters.get("properties")
        fits = isinstance(given, dict) and isinstance(takes, dict) and given.keys() <= takes.keys()
        has_arguments = fits and bool(given) and self._command() != name
        is_plain = self._fields.get("kind", "other") == "other"
        if {*words[:2]} == {SERVER, tool.name}:
            is_whole = len(words) == 2
            return (is_plain and is_whole) or (has_arguments and (is_whole or not self._command()))
        is_named = words == [tool.name] or (words[:1] == [tool.name] and has_arguments)
        return is_plain and is_named and not self._command()

    def as_call(self, workspace: Workspace, commands: str, *, asks: bool) -> ToolCall:
        """Return the call. `commands` says what confines the agent's, as in its definition."""
        kind = self._fields.get("kind", "other")
        kind, title = _KINDS.get(kind, kind), str(self._fields.get("title", ""))
        tool: type[tools.OwnTool[Any]]
        arguments: dict[str, Any]
        if command := self._command() or (title if kind == "execute" else ""):
            leaves_sandbox = asks and commands == "own_sandbox"
            tool = tools.AgentUnconfinedShell if leaves_sandbox else tools.AgentShell
            arguments = {"command": command, "has_network": commands == "open"}
        elif kind in ("read", "edit"):
            tool = tools.AgentRead if kind == "read" else tools.AgentEdit
            arguments = _places(workspace, self._paths(), reading=kind == "read")
            if kind == "edit" and asks and not any(arguments.values()):
                tool, arguments = tools.AgentOther, {}
            if not any(arguments.values()) or self._fields["kind"] != "read":
                arguments["about"] = self._about().replace(f"{workspace.root}/", "")
        else:
            tool = _OTHER_TOOLS.get(kind, tools.AgentOther)
            url = _at(self._fields, "rawInput", "url")
            arguments = {"about": self._about(), "host": _host(url)}
        given = {name: each for name, each in {**arguments, "unasked": not asks}.items() if each}
        return ToolCall(id=self.id[:200], tool=tool.name, arguments=given)

    def as_output(self) -> Output:
        """Return the result as it stands. A command's ends as one of hive's own does."""
        raw, meta = self._fields.get("rawOutput"), self._fields.get("_meta")
        texts = (raw, _at(raw, "output"), self._streamed, "\n".join(self._content()))
        text = next((each for each in texts if each and isinstance(each, str)), "")
        text = strip_ansi(text or ("" if raw is None or self._command() else json.dumps(raw)))
        if self.remark:
            return Output(f"{text}\n[{self.remark}]".lstrip())
        if not self.is_finished:
            return Output(f"{text}\n[The agent has not reported its end.]".lstrip())
        has_failed = self._fields["status"] == "failed"
        if not (self._command() or self._fields.get("kind") == "execute"):
            return Output(f"{text}\n[failed]".lstrip() if has_failed else text or "[no output]")
        codes = [_at(raw, "metadata", "exit"), _at(raw, "exit_code")]
        codes.append(_at(meta, "terminal_exit", "exit_code"))
        if has_failed and (stated := _EXIT_CODE.match(text)):
            text, codes = text[stated.end() :], [int(stated[1])]
        code = next((each for each in codes if type(each) is int), int(has_failed))
        text = text.removesuffix("\n") or "[no output]"
        return Output(f"{text}\n[exit code {code}]", {"exit_code": code})

    def _command(self) -> str:
        """Return the command line, without the shell that some agents put around it."""
        words = _at(self._fields, "rawInput", "command") or ""
        if self._fields.get("kind") in ("edit", "delete", "move", "think", "fetch"):
            return ""
        line = shlex.join(map(str, words)) if isinstance(words, list) else str(words)
        try:
            shell, flag, inner = shlex.split(line)
        except ValueError:
            return line
        return inner if _SHELLS.fullmatch(shell) and flag in ("-c", "-lc") else line

    def _paths(self) -> list[str]:
        fields = self._fields
        named = [_at(fields, "rawInput", key) for key in _PATH_KEYS]
        listed = [*fields.get("locations", ()), *fields.get("content", ())]
        paths = [*named, *(_at(each, "path") for each in listed)]
        return list(dict.fromkeys(each for each in paths if each and isinstance(each, str)))

    def _about(self) -> str:
        """Describe the call in full, since a person may have to approve it."""
        diffs = [each for each in self._fields.get("content", ()) if each.get("type") == "diff"]
        given = self._fields.get("rawInput") or diffs
        title = str(self._fields.get("title", ""))
        return f"{title} {json.dumps(given, ensure_ascii=False) if given else ''}".strip() or "?"

    def _content(self) -> Iterator[str]:
        for each in self._fields.get("content", ()):
            if isinstance(text := _at(each, "content", "text"), str):
                yield fenced[2] if (fenced := _FENCED.match(text)) else text


def _places(workspace: Workspace, paths: list[str], *, reading: bool) -> dict[str, Any]:
    inside, outside = [], []
    for path in paths:
        try:
            if path.startswith("~"):
                raise OutsideError
            inside.append(workspace.name_of(workspace.resolve(path, reading=reading)))
        except OutsideError:
            outside.append(path)
    return {"paths": list(dict.fromkeys(inside)), "outside": outside}


def _host(url: object) -> str:
    try:
        return urlsplit(str(url or "")).hostname or ""
    except ValueError:
        return ""


def _at(value: Any, *keys: str) -> Any:
    """Return what is under some keys of nested JSON objects, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
