"""Applies a change made to a file's displayed text back to the file's own bytes."""

import re
from difflib import SequenceMatcher

from agents.builtin.tools.text import BOM, REPLACEMENT, declared_encoding, replace_invalid_bytes
from agents.core.tool import ToolError
from agents.workspace.masks import masked_spans, masks_in
from store.masking import PLACEHOLDER, Masker

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Document:
    """A file that is being edited. Whatever an edit does not change keeps its exact bytes.

    It is decoded as its byte order mark says, or else as UTF-8 with `surrogateescape`, so that
    invalid bytes survive. `shown` is the text as `read` shows it: without the mark, with masks for
    secrets, with LF for CRLF, and with U+FFFD for each invalid byte.
    """

    def __init__(self, data: bytes, masker: Masker) -> None:
        self._masker = masker
        self._encoding = declared_encoding(data)
        errors = "surrogateescape" if self._encoding == "utf-8" else "strict"
        try:
            text = data.decode(self._encoding, errors)
        except UnicodeError:
            raise ToolError(f"That file is damaged {self._encoding}. Use `shell`.") from None
        self._bom = BOM if text.startswith(BOM) else ""
        self._secrets: dict[str, str] = {}
        """The real value of each mask."""
        self._text = self._hide_secrets(text.removeprefix(BOM))
        self._has_invalid_bytes = replace_invalid_bytes(self._text) != self._text
        self.shown = _show(self._text)

    def as_shown(self, text: str) -> str:
        """Convert text that a bee supplied to the form of `shown`."""
        for mask, secret in self._secrets.items():
            # `read` follows the mask of a multi-line secret with that many empty lines.
            text = text.replace(mask + "\n" * secret.count("\n"), mask)
        return text.replace("\r\n", "\n")

    def replaced(self, start: int, end: int, new: str, line_end: str | None = None) -> bytes:
        """Return the file's bytes with `new` in place of `shown[start:end]`.

        If `line_end` is given, every line of `new` ends with it.
        """
        check_masks(new, known=set(self._secrets))
        start, end = self._offset(start), self._offset(end)
        middle = self._merge_lines(self._text[start:end], new, self._line_end_near(start))
        if line_end:
            middle = re.sub(r"\r?\n", line_end, middle)
        text = self._restore_secrets(self._text[:start] + middle + self._text[end:])
        if _mixes_encodings(text) and not _mixes_encodings(self._text):
            raise ToolError(
                "That file is not UTF-8, so only ASCII can be added. Use `shell` with `iconv`."
            )
        self._keep_masked(text)
        return (self._bom + text).encode(self._encoding, "surrogateescape")

    def _hide_secrets(self, text: str) -> str:
        parts, offset = [], 0
        for start, end, mask in masked_spans(replace_invalid_bytes(text), self._masker):
            self._secrets[mask] = text[start:end]
            parts += [text[offset:start], mask]
            offset = end
        hidden = "".join(parts) + text[offset:]
        if self._restore_secrets(hidden) != text:
            raise ToolError("That file's secrets cannot be told from their masks. Use `shell`.")
        return hidden

    def _restore_secrets(self, text: str) -> str:
        return PLACEHOLDER.sub(lambda mask: self._secrets.get(mask[0], mask[0]), text)

    def _keep_masked(self, text: str) -> None:
        """Teach the masker any secret that the edit would expose.

        A value that is recognised only by its name, as in `password = ...`, must stay masked when
        the name is edited.
        """
        if self._secrets:
            masked = self._masker.mask(text)
            bare = {s for mask, s in self._secrets.items() if mask not in masked and s in masked}
            self._masker.learn(secret for secret in bare if secret not in self._text)

    def _offset(self, shown: int) -> int:
        """Convert an offset in `shown` to one in `_text`, where a CRLF takes two characters."""
        offset = shown
        for match in re.finditer("\r\n", self._text):
            if match.start() >= offset:
                break
            offset += 1
        return offset

    def _line_end_near(self, offset: int) -> str:
        found = self._text.find("\n", offset)
        found = found if found >= 0 else self._text.rfind("\n")
        return "\r\n" if found > 0 and self._text[found - 1] == "\r" else "\n"

    def _merge_lines(self, old: str, new: str, line_end: str) -> str:
        """Return `new`, with each unchanged line taken from `old` so that it keeps its bytes.

        A changed line ends like the one that it replaces or follows, or else with `line_end`.
        """
        olds, news = _LINE.findall(old), _LINE.findall(new)
        matcher = SequenceMatcher(None, [_show(line) for line in olds], news)
        lines = []
        for how, start, end, new_start, new_end in matcher.get_opcodes():
            if how == "equal":
                lines += olds[start:end]
                continue
            block = "".join(news[new_start:new_end])
            if self._has_invalid_bytes:
                block = _keep_unchanged_ends("".join(olds[start:end]), block)
            for number, line in enumerate(_LINE.findall(block), start):
                replaced = olds[max(min(number, end - 1), 0)] if olds else ""
                ending = re.search(r"\r?\n", replaced)
                lines.append(line.replace("\n", ending[0] if ending else line_end))
        return "".join(lines)


def check_masks(text: str, known: set[str]) -> None:
    """Raise `ToolError` if a text to be written has a mask whose secret is not in the file."""
    if unknown := masks_in(text) - known:
        raise ToolError(
            f"{min(unknown)} masks a secret that this file does not hold, so nothing was written. "
            "Have the code read the secret from where it is kept. For a made-up value, choose one "
            "that does not look like a key."
        )


def _mixes_encodings(text: str) -> bool:
    """Whether a text has both invalid bytes and UTF-8 characters beyond ASCII."""
    shown = replace_invalid_bytes(text)
    return shown != text and not shown.replace(REPLACEMENT, "").isascii()


def _keep_unchanged_ends(old: str, new: str) -> str:
    """Return `new`, with its unchanged start and end taken from `old`, invalid bytes included.

    Raise `ToolError` if U+FFFD occurs between them, as nothing says which byte it stands for.
    """
    old, shown = old.replace("\r\n", "\n"), _show(old)
    head = _common_start(shown, new)
    tail = _common_start(shown[head:][::-1], new[head:][::-1])
    changed = new[head : len(new) - tail]
    if REPLACEMENT in changed:
        raise ToolError(
            f"{REPLACEMENT} stands for bytes that are not UTF-8, and it is unclear which you mean. "
            "Edit the text on either side of it."
        )
    return old[:head] + changed + old[len(old) - tail :]


def _common_start(one: str, other: str) -> int:
    """Return how many characters at the start of two texts are the same."""
    length = min(len(one), len(other))
    return next((at for at in range(length) if one[at] != other[at]), length)


def _show(text: str) -> str:
    return replace_invalid_bytes(text.replace("\r\n", "\n"))
