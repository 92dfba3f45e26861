"""Replaces secrets with stable placeholders before text is recorded or shown to a model."""

import hmac
import re
from collections.abc import Iterable, Mapping
from typing import TypeVar, cast

from pydantic import JsonValue

Json = TypeVar("Json", bound=JsonValue)

SHORTEST_SECRET = 8
"""Below this length a value is likelier to be an ordinary word, which masking would garble."""

PLACEHOLDER = re.compile(r"\[secret:[0-9a-f]{8}\]")

_SECRET_NAME = re.compile(
    r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|PASS|CREDENTIALS?)(_|$)"
    r"|(TOKEN|SECRET|PASSWORD)$",
    re.IGNORECASE,
)
_POINTS_AT_A_SECRET = re.compile(r"_(FILE|PATH|DIR|URL|NAME|TYPE)$|^GIT_CONFIG_KEY_", re.IGNORECASE)
_NOT_MASKED_YET = r"(?!\[secret:)"
_NAME_ENDS = r"""["']?[ \t]{0,8}[=:][ \t]{0,8}["']?"""

# Each rule has words that the lower-cased text must hold, which is far cheaper to test than the
# pattern. The pattern's only group is the secret.
_RULES = [
    (words, re.compile(pattern))
    for words, pattern in [
        (
            ("private key",),
            r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
            rf"(?:\s|\\n){{0,8}}+{_NOT_MASKED_YET}((?:[^-]|-(?!----)){{16,16384}})",
        ),
        (
            ("sk-", "k_live_", "k_test_"),
            r"\b((?:sk-|[sr]k_(?:live|test)_)(?=[\w-]{0,99}[\dA-Z])[\w-]{16,})",
        ),
        (
            ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
            r"\b((?:gh[pousr]|github_pat)_\w{20,})",
        ),
        (("akia", "asia"), r"\b(A[KS]IA[0-9A-Z]{16})\b"),
        (("xox", "glpat-", "pypi-a", "aiza"), r"\b((?:xox[a-z]-|glpat-|pypi-A|AIza)[\w-]{16,})"),
        (("npm_", "hf_"), r"\b((?:npm|hf)_[A-Za-z0-9]{30,})"),
        (("eyj",), r"(?<![\w-])(eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,})"),
        (("://",), rf"://[^\s:/@]{{0,128}}:{_NOT_MASKED_YET}([^\s/@${{]{{3,256}})@"),
        (
            ("authorization",),
            rf"(?i)authorization{_NAME_ENDS}(?:bearer|basic|token)[ \t]{{1,8}}([\w.~+/=-]{{8,}})",
        ),
        (("bearer ",), r"(?i)\bbearer ((?=[\w.~+/=-]{0,99}\d)[\w.~+/=-]{16,})"),
        (
            ("key=", "token=", "secret=", "password="),
            r"""(?:KEY|TOKEN|SECRET|PASSWORD)=(?![\[${<"'])((?=\S{0,99}\d)[^\s"'()]{8,}+)(?!\()""",
        ),
        (("cookie:",), rf"(?i)\bcookie: ?[\w.-]{{1,64}}={_NOT_MASKED_YET}([^\r\n'\"]{{16,}})"),
    ]
]

# A digit tells a secret from a variable, and no bracket after it tells it from a call.
_BARE = r"(?=[\w+/=-]{12})(?=[\w+/=-]{0,99}\d)(?=[\w+/=-]{0,99}[A-Za-z])[\w+/=-]++(?![(\[]|\.\w)"
_QUOTED = (
    r"""(?<=["'])(?![\[${<])(?=[^\s"']{0,99}\d)(?=[^\s"']{0,99}[A-Za-z])[^\s"']{8,256}+(?=["'])"""
)
_VALUE = f"(?:{_QUOTED}|{_BARE})"
_ASSIGNED_SECRET = re.compile(
    r"(?i)(?<!\[)(?:(?:api|access|secret|private)[_-]?key|token|secret|passw(?:or)?d)"
    rf"{_NAME_ENDS}({_VALUE})"
)
# Code is full of those names, but has few such values, so the value is the cheap test here.
_ASSIGNED_VALUE = re.compile(rf"""[=:][ \t]{{0,8}}+["']?{_VALUE}""")


def secrets_in(variables: Mapping[str, str]) -> list[str]:
    """Return the values of the variables whose names say that they are secret."""
    return [
        value
        for name, value in variables.items()
        if _SECRET_NAME.search(name) and not _POINTS_AT_A_SECRET.search(name)
    ]


def _is_distinctive(value: str) -> bool:
    """A password such as `postgres` is also a word in paths and code, which must stay whole."""
    is_a_word = value.isalpha() and value.islower() and len(value) < 12
    return len(value) >= SHORTEST_SECRET and not is_a_word


class Masker:
    """Masks known values, and text in the shape of a key. Masking twice changes nothing more."""

    def __init__(self, salt: bytes = b"", secrets: Iterable[str] = ()) -> None:
        # The salt stays with the store, so a weak password cannot be guessed from an export.
        self._salt = salt
        self._secrets: list[str] = []
        self.learn(secrets)

    def learn(self, secrets: Iterable[str]) -> None:
        known = {*self._secrets, *filter(_is_distinctive, secrets)}
        self._secrets = sorted(known, key=lambda secret: (-len(secret), secret))

    def mask(self, text: str) -> str:
        # A file name or an argument that is not UTF-8 arrives as surrogates, which JSON refuses.
        text = text.encode(errors="replace").decode()
        if len(text) < SHORTEST_SECRET:
            return text
        for secret in self._secrets:
            if secret in text:
                text = text.replace(secret, self._placeholder(secret))
        lowered = text.lower()
        for words, pattern in _RULES:
            if any(map(lowered.__contains__, words)):
                text = pattern.sub(self._mask_match, text)
        if _ASSIGNED_VALUE.search(text):
            text = _ASSIGNED_SECRET.sub(self._mask_match, text)
        return text

    def mask_json(self, value: Json) -> Json:
        """Mask every string in a JSON value."""
        match value:
            case str():
                return cast(Json, self.mask(value))
            case list():
                return cast(Json, [self.mask_json(item) for item in value])
            case dict():
                return cast(Json, {self.mask(k): self.mask_json(v) for k, v in value.items()})
        return value

    def _mask_match(self, match: re.Match[str]) -> str:
        before = match.string[match.start() : match.start(1)]
        after = match.string[match.end(1) : match.end()]
        return before + self._placeholder(match[1]) + after

    def _placeholder(self, secret: str) -> str:
        digest = hmac.digest(self._salt, secret.encode(), "sha256")
        return f"[secret:{digest.hex()[:8]}]"
