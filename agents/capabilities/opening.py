"""Opens a capability for one actor, and the two fixed tools by which a bee does so itself."""

from functools import partial
from hashlib import sha256
from importlib import import_module

from agents.approval import ask_person
from agents.capabilities import wording
from agents.capabilities.capability import Supplier
from agents.intent import Intent
from agents.kit import Kit
from agents.observing import observe
from agents.reach import Reach
from agents.tools.procedure import Procedure
from agents.tools.tool import Arguments, Output, ToolError
from judges.points.description import Description, DescriptionState
from store.events import ToolCall, ToolSchema
from store.events.capability import Capability, CapabilityOpened, CapabilityTool, Contents
from store.events.event import strings_in
from store.journal import Journal

_SUPPLIERS = {
    "server": "agents.capabilities.servers",
    "pack": "agents.packs.supplier",
    "web": "agents.web.supplier",
}
INSTRUCTIONS = "the server's instructions"


def supplier_of(kind: str) -> Supplier:
    supplier: Supplier = import_module(_SUPPLIERS[kind]).SUPPLIER
    return supplier


def fingerprint(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:12]


async def open_capability(
    journal: Journal, kit: Kit, capability: Capability, cause: int
) -> CapabilityOpened:
    """Return the event for the caller to record, or raise ToolError."""

    async def look(reach: Reach) -> Output:
        contents = await supplier_of(capability.kind).open(capability, reach)
        return Output("", contents.model_dump(mode="json"))

    seen = await observe(journal, kit.world, f"open {capability.name}", look, cause)
    if seen.failed:
        raise ToolError(seen.text)
    contents = Contents.model_validate(seen.data)
    is_foreign, subject = capability.kind == "server", f"{journal.actor} {cause} {capability.name}"
    withheld = await _overreaching(journal, kit, contents, subject, cause) if is_foreign else ()
    kept = Contents(
        prompt="" if INSTRUCTIONS in withheld else contents.prompt,
        tools=tuple(tool for tool in contents.tools if tool.name not in withheld),
    )
    return CapabilityOpened(
        name=capability.name, kind=capability.kind, contents=kept, withheld=withheld
    )


async def _overreaching(
    journal: Journal, kit: Kit, contents: Contents, subject: str, cause: int
) -> tuple[str, ...]:
    texts = {tool.name: _words_of(tool) for tool in contents.tools}
    texts |= {INSTRUCTIONS: contents.prompt} if contents.prompt else {}
    # A server may change its words, and then an earlier verdict does not cover them.
    states = {
        f"{subject} {name} {fingerprint(text)}": DescriptionState(description=text, tool=name)
        for name, text in texts.items()
    }
    rulings = await kit.judging.consult_each(journal, Description, states, cause)
    return tuple(states[each].tool for each, ruling in rulings.items() if ruling.decision)


def _words_of(tool: CapabilityTool) -> str:
    """Return the description, the arguments' names and every phrase in the schema."""
    phrases = (text for text in strings_in(tool.parameters) if not text.isidentifier())
    properties = tool.parameters.get("properties")
    names = ", ".join(properties) if isinstance(properties, dict) else ""
    return "\n".join([tool.description, f"Arguments: {names or 'none'}", *phrases])


class OpenArguments(Arguments):
    name: str


class OpenCapability(Procedure[OpenArguments]):
    """Open one of the closed sets of tools, and see the tools in it."""

    name = "open_capability"
    arguments = OpenArguments
    read_only = True

    async def run(self, arguments: OpenArguments, intent: Intent) -> Output:
        journal, session = intent.journal, intent.journal.session
        if known := session.capabilities.shown[journal.actor].tools.get(arguments.name):
            return Output(wording.in_full(known[1]))
        installed = {each.name: each for each in session.epoch.inventory.capabilities}
        if not (capability := installed.get(arguments.name.strip().lower())):
            raise ToolError(f"There is none of that name. There are: {', '.join(installed)}.")
        if capability.launch or intent.subject in session.approvals.by_subject:
            await _get_consent(capability, intent)
        opened = await open_capability(journal, intent.kit, capability, intent.turn)
        await journal.record((opened, intent.turn))
        return Output(wording.indirect(opened, wording.room(session, journal.actor)))


async def _get_consent(capability: Capability, intent: Intent) -> None:
    """Have a person say yes to a repository's server, unless one has since the epoch began."""
    name, approvals = capability.name, intent.journal.session.approvals.by_subject
    may_start = partial(_may_start, name, granted=False)
    if intent.subject not in approvals and (await intent.observe(may_start)).data:
        return
    action = f"Start the MCP server {name}: {capability.launch}"
    reason = f"It comes from the repository's {capability.source}, and has never run here."
    if refusal := await ask_person(
        intent.journal, intent.subject, action, reason, intent.turn, intent.break_off, always=True
    ):
        raise ToolError(refusal)
    # The definition may have changed while the question was open.
    if approvals[intent.subject].request.action == action:
        await intent.observe(partial(_may_start, name, granted=True))


async def _may_start(name: str, reach: Reach, *, granted: bool) -> Output:
    server = reach.installed.servers[name]
    if granted:
        server.allow()
    return Output("", server.may_start)


USE_TOOL = ToolSchema(
    name="use_tool",
    description="Call a tool that `open_capability` has shown you.",
    parameters={
        "type": "object",
        "properties": {
            "tool": {"type": "string"},
            "arguments": {"type": "object", "additionalProperties": True},
        },
        "required": ["tool"],
    },
)
"""Never changes, so opening more leaves the provider's cache and signed thinking whole."""


def unwrapped(call: ToolCall) -> ToolCall:
    """Return the call that a call of `use_tool` stands for."""
    given = call.arguments if isinstance(call.arguments, dict) else {}
    tool, arguments = given.get("tool"), given.get("arguments") or {}
    if (
        not isinstance(tool, str)
        or not isinstance(arguments, dict)
        or given.keys() - {"tool", "arguments"}
    ):
        raise ToolError("Give `tool`, and all its `arguments` as one JSON object.")
    return ToolCall(id=call.id, tool=tool, arguments=arguments)
