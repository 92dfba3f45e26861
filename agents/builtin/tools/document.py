"""A file's text as a bee sees it, and the way back from there to the file's own bytes."""

import codecs
import re
from collections import defaultdict
from difflib import SequenceMatcher

from agents.core.tool import ToolError
from agents.workspace.masks import masked_spans, masks_in
from store.masking import PLACEHOLDER, Masker

UNKNOWN = "\ufffd"
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
# A stray byte is held as a surrogate. Those that begin a UTF-8 sequence show as one sign together.
_STRAY = re.compile(
    "\udce0[\udca0-\udcbf]|\udced[\udc80-\udc9f]|[\udce1-\udcec\udcee\udcef][\udc80-\udcbf]"
    "|(?:\udcf0[\udc90-\udcbf]|[\udcf1-\udcf3][\udc80-\udcbf]|\udcf4[\udc80-\udc8f])[\udc80-\udcbf]?"
    "|[\ud800-\udfff]"
)
_SHOWN_OTHERWISE = re.compile(f"\r\n|{_STRAY.pattern}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_BEYOND_ASCII = re.compile("[^\0-\x7f\ud800-\udfff]")
_WORD = re.compile("[\\w\ufffd\ud800-\udfff]+")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Document:
    """`shown` has masks for secrets, a line feed for each line end and a sign for stray bytes."""

    def __init__(self, data: bytes, masker: Masker) -> None:
        self._masker = masker
        self._mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
        self._encoding = _MARKS.get(self._mark, "utf-8")
        self._errors = "surrogateescape" if self._encoding == "utf-8" else "surrogatepass"
        body = data[len(self._mark) :]
        whole = len(body) - len(body) % len("a".encode(self._encoding))
        self._tail = body[whole:]
        try:
            text = body[:whole].decode(self._encoding, self._errors)
        except UnicodeError:
            raise ToolError(f"That file is damaged {self._encoding}. Use `shell`.") from None
        self._has_strays = bool(_SURROGATE.search(text))
        self._is_latin = self._has_strays and not self._mark and not _BEYOND_ASCII.search(text)
        self._secrets: dict[str, str] = {}
        self._text = self._hide_secrets(text)
        self.shown = _show(self._text)

    def as_shown(self, text: str) -> str:
        """Bring a bee's text to the form of `shown`."""
        for mask, secret in self._secrets.items():
            # `read` follows a secret of several lines with as many empty ones.
            text = text.replace(mask + "\n" * secret.count("\n"), mask)
        return text.replace("\r\n", "\n")

    def replaced(self, start: int, end: int, new: str, line_end: str | None = None) -> bytes:
        """Return the file with `new` in place of `shown[start:end]`."""
        check_masks(new, known=set(self._secrets))
        start, end = self._place(start), self._place(end)
        middle = self._respell(self._text[start:end], new, self._line_end_near(start))
        if line_end:
            middle = re.sub(r"\r?\n", line_end, middle)
        text = self._restore_secrets(self._text[:start] + middle + self._text[end:])
        self._keep_masked(text)
        return self._mark + text.encode(self._encoding, self._errors) + self._tail

    def _hide_secrets(self, text: str) -> str:
        parts, place = [], 0
        for start, end, mask in masked_spans(_SURROGATE.sub(UNKNOWN, text), self._masker):
            self._secrets[mask] = text[start:end]
            parts += [text[place:start], mask]
            place = end
        hidden = "".join(parts) + text[place:]
        if self._restore_secrets(hidden) != text:
            raise ToolError("That file's secrets cannot be told from their masks. Use `shell`.")
        return hidden

    def _restore_secrets(self, text: str) -> str:
        return PLACEHOLDER.sub(lambda mask: self._secrets.get(mask[0], mask[0]), text)

    def _keep_masked(self, text: str) -> None:
        """A secret that was known by the name before it must stay one under another name."""
        if self._secrets:
            masked = self._masker.mask(text)
            bare = {s for mask, s in self._secrets.items() if mask not in masked and s in masked}
            self._masker.learn(secret for secret in bare if secret not in self._text)

    def _place(self, shown: int) -> int:
        place = shown
        for match in _SHOWN_OTHERWISE.finditer(self._text):
            if match.start() >= place:
                break
            place += len(match[0]) - 1
        return place

    def _line_end_near(self, place: int) -> str:
        found = self._text.find("\n", place)
        found = found if found >= 0 else self._text.rfind("\n")
        return "\r\n" if found > 0 and self._text[found - 1] == "\r" else "\n"

    def _respell(self, old: str, new: str, line_end: str) -> str:
        """Unchanged lines keep their bytes, and the others end as those that they replace."""
        olds, news = _LINE.findall(old), _LINE.findall(new)
        matcher = SequenceMatcher(None, [_show(line) for line in olds], news)
        lines = []
        for how, start, end, new_start, new_end in matcher.get_opcodes():
            if how == "equal":
                lines += olds[start:end]
                continue
            block = self._spell("".join(news[new_start:new_end]), "".join(olds[start:end]))
            for number, line in enumerate(_LINE.findall(block), start):
                model = olds[max(min(number, end - 1), 0)] if olds else ""
                ending = re.search(r"\r?\n", model)
                lines.append(line.replace("\n", ending[0] if ending else line_end))
        return "".join(lines)

    def _spell(self, new: str, old: str) -> str:
        if self._has_strays and UNKNOWN in new:
            new = self._restore_strays(new, old)
        if not self._is_latin:
            return new
        try:
            return _BEYOND_ASCII.sub(
                lambda letter: letter[0].encode("cp1252").decode("ascii", "surrogateescape"), new
            )
        except UnicodeEncodeError as error:
            raise ToolError(
                f"That file is not UTF-8, and Latin-1 has no {error.object!r}. "
                "Write an escape in its place, or convert the file with `iconv` first."
            ) from None

    def _restore_strays(self, new: str, old: str) -> str:
        """Each word with a sign in it gets the bytes that the same word has in the file."""
        nearby, anywhere = _spellings(old), _spellings(self._text)

        def restore(word: re.Match[str]) -> str:
            found = nearby.get(word[0]) or anywhere.get(word[0], set())
            return next(iter(found)) if len(found) == 1 else word[0]

        restored = _WORD.sub(restore, new)
        if UNKNOWN not in restored:
            return restored
        strays = re.findall(f"{UNKNOWN}|{_STRAY.pattern}", old)
        if len(strays) != new.count(UNKNOWN):
            raise ToolError(
                f"{UNKNOWN} stands for bytes that are not UTF-8, and it is unclear which you mean. "
                "Edit the text on either side of it, or write the letter itself."
            )
        remaining = iter(strays)
        return re.sub(UNKNOWN, lambda _: next(remaining), new)


def check_masks(text: str, known: set[str]) -> None:
    if unknown := masks_in(text) - known:
        raise ToolError(
            f"{min(unknown)} masks a secret that this file does not hold, so nothing was written. "
            "Have the code read the secret from where it is kept. For a made-up value, choose one "
            "that does not look like a key."
        )


def _show(text: str) -> str:
    return _STRAY.sub(UNKNOWN, text.replace("\r\n", "\n"))


def _spellings(text: str) -> dict[str, set[str]]:
    spellings = defaultdict(set)
    for word in set(_WORD.findall(text)):
        if not word.isascii():
            spellings[_show(word)].add(word)
    return spellings
