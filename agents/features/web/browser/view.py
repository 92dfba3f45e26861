"""Plain values for what a bee sees of a page, and for the steps that it can take there."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel

from agents.features.web.addresses import HostAndPort
from agents.features.web.parts import part_of

PART_CHARACTERS = 10_000

Short = Annotated[str, AfterValidator(lambda text: text[:150])]
Long = Annotated[str, AfterValidator(lambda text: text[:1500])]

_COMMIT_WORDS = {
    "delete": r"delete|remove|erase|destroy|discard|drop|purge|wipe|revoke|deactivate|terminate"
    r"|trash|unsubscribe|(?:close|cancel)\W(?:\w+\W)?(?:account|order|subscription)",
    "pay for": r"pay|buy|purchase|checkout|donate|subscribe|transfer|(?:place|complete)\W"
    r"(?:\w+\W)?order|order\Wnow",
    "submit": r"submit|send|save|confirm|publish|post|approve|merge|deploy|sign\Wup",
}
"""Words in a control's name which suggest that using it has a lasting effect, by effect."""
_COMMIT_PATTERNS = {
    effect: re.compile(rf"\b(?:{words})\b", re.I) for effect, words in _COMMIT_WORDS.items()
}


class Element(BaseModel):
    """One numbered control of a page, as `view.js` describes it."""

    number: int
    kind: Literal["link", "button", "field", "choice", "checkbox"]
    name: Short
    value: Short = ""
    options: tuple[Short, ...] = ()
    href: Short = ""
    form: Long | None = None
    """What its form would send, and where. None for a search form, or if there is no form."""

    def __str__(self) -> str:
        return f"{self.kind} {self.name!r}"

    @property
    def line(self) -> str:
        """The element's line in the list of controls."""
        value = f" = {self.value!r}" if self.value else ""
        options = f" of {list(self.options)}" if self.options else ""
        return f"[{self.number}] {self}{value}{options} {self.href}".rstrip()


@dataclass(frozen=True)
class PageStep:
    """One action on one element."""

    action: Literal["click", "type", "enter"]
    element: Element
    text: str = ""

    def __str__(self) -> str:
        verb = {"click": "click", "type": f"put {self.text!r} in", "enter": "press Enter in"}
        return f"{verb[self.action]} {self.element}"

    @property
    def commitment(self) -> str | None:
        """The step's likely effect, by rule: "submit", "pay for", "delete" or None."""
        element = self.element
        if self.action == "type":
            return None
        for effect, words in _COMMIT_PATTERNS.items():
            # Match only the start of a link, since most are headings like "How to delete a branch".
            if (words.match if element.kind == "link" else words.search)(element.name):
                return effect
        sends = element.kind == "button" or self.action == "enter"
        return "submit" if sends and element.form is not None else None


class PageView(BaseModel):
    """A snapshot of a page."""

    url: Long
    title: Short
    text: str
    elements: tuple[Element, ...]
    remarks: tuple[Long, ...] = ()
    """Notes on dialogs, script errors and blocked requests."""
    wanted: tuple[HostAndPort, str] | None = None
    """The endpoint and URL of a navigation that needs a grant."""

    def shown(self, part: int) -> str:
        """Return one part of the page's text and controls, as the bee reads it."""
        controls = "\n".join(element.line for element in self.elements)
        return "\n\n".join(
            (
                f"{self.title}\n{self.url}".strip(),
                *self.remarks,
                part_of(self.text, part, PART_CHARACTERS),
                f"Controls:\n{part_of(controls, part, PART_CHARACTERS)}",
            )
        )

    def steps(self, values: Sequence[str]) -> Iterator[tuple[str, PageStep]]:
        """Yield each possible step with a short name. Only `values` are typed into fields."""
        for element in self.elements:
            if element.kind not in ("field", "choice"):
                yield f"click_{element.number}", PageStep("click", element)
                continue
            for index, text in enumerate(element.options or values):
                if text != element.value:
                    yield f"type_{element.number}_{index}", PageStep("type", element, text)
            if element.kind == "field" and element.value:
                yield f"enter_{element.number}", PageStep("enter", element)
