"""Opens a capability for one actor, and withholds the tools whose words overreach."""

from contextlib import suppress
from hashlib import sha256
from importlib import import_module
from pathlib import Path

from agents.capabilities.supplier import Supplier
from agents.files import read_text
from agents.kit import Kit
from agents.observing import observe
from agents.reach import Reach
from agents.tools.tool import Output, ToolError
from judges.points.description import Description, DescriptionState
from store.errors import InputError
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
        _check_trust(capability, reach)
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


def _check_trust(capability: Capability, reach: Reach) -> None:
    """A pack is read when it is opened, and a chat or a change of branch may have rewritten it."""
    if (trusted := reach.installed.trusted_packs.get(capability.source)) is None:
        return
    with suppress(InputError):
        if read_text(Path(capability.source)) == trusted:
            return
    raise ToolError("That pack has changed since the session began, and waits for `hive trust`.")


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
