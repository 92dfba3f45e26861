"""Opens a capability for one actor, and withholds MCP tools with suspicious descriptions."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from agents.core.actor_context import ActorContext
from agents.core.tool import Output, ToolContext, ToolError
from agents.core.world import observe
from agents.features.capabilities.installed import Installed
from agents.support.config_files import read_text
from judges.points.tool_description import Description, DescriptionState
from store.errors import InputError
from store.events.capability import Capability, CapabilityContents, CapabilityOpened, CapabilityTool
from store.events.event import strings_in
from store.journal.journal import Journal

INSTRUCTIONS = "the server's instructions"
"""Stands for a server's instructions among the names of the withheld tools."""


def fingerprint(text: str) -> str:
    """Return a short hash of a text."""
    return sha256(text.encode(errors="replace")).hexdigest()[:12]


async def open_capability(
    journal: Journal, context: ActorContext, capability: Capability, cause: int
) -> CapabilityOpened:
    """Load a capability's tools and return the event to record, or raise ToolError."""

    async def load(tool_context: ToolContext) -> Output:
        _check_trust(capability, tool_context)
        contents = await context.providers[capability.kind]().open(capability, tool_context)
        return Output("", contents.model_dump(mode="json"))

    observed = await observe(journal, context.world, f"open {capability.name}", load, cause)
    if observed.failed:
        raise ToolError(observed.text)
    contents = CapabilityContents.model_validate(observed.data)
    is_third_party, subject = (
        capability.kind == "server",
        f"{journal.actor} {cause} {capability.name}",
    )
    withheld = (
        await _suspicious_tools(journal, context, contents, subject, cause)
        if is_third_party
        else ()
    )
    kept = CapabilityContents(
        prompt="" if INSTRUCTIONS in withheld else contents.prompt,
        tools=tuple(tool for tool in contents.tools if tool.name not in withheld),
    )
    return CapabilityOpened(
        name=capability.name, kind=capability.kind, contents=kept, withheld=withheld
    )


def _check_trust(capability: Capability, tool_context: ToolContext) -> None:
    """Raise ToolError if a repository's pack has changed since its trust was checked.

    A pack is read when it is opened, and a chat or a branch switch may have rewritten it by then.
    """
    if (trusted := tool_context.resources[Installed].trusted_packs.get(capability.source)) is None:
        return
    with suppress(InputError):
        if read_text(Path(capability.source)) == trusted:
            return
    raise ToolError("That pack has changed since the session began, and waits for `hive trust`.")


async def _suspicious_tools(
    journal: Journal, context: ActorContext, contents: CapabilityContents, subject: str, cause: int
) -> tuple[str, ...]:
    """Return the tools whose text, by a judge's verdict, asks for more than to call the tool."""
    texts = {tool.name: _model_visible_text(tool) for tool in contents.tools}
    texts |= {INSTRUCTIONS: contents.prompt} if contents.prompt else {}
    # The subject includes a hash of the text, so that a changed description is judged again.
    states = {
        f"{subject} {name} {fingerprint(text)}": DescriptionState(description=text, tool=name)
        for name, text in texts.items()
    }
    rulings = await context.judges.ask_many(journal, Description, states, cause)
    return tuple(states[each].tool for each, ruling in rulings.items() if ruling.decision)


def _model_visible_text(tool: CapabilityTool) -> str:
    """Return the description, the arguments' names and every phrase in the schema."""
    phrases = (text for text in strings_in(tool.parameters) if not text.isidentifier())
    properties = tool.parameters.get("properties")
    names = ", ".join(properties) if isinstance(properties, dict) else ""
    return "\n".join([tool.description, f"Arguments: {names or 'none'}", *phrases])
