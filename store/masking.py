"""Replaces secrets with stable placeholders before text is recorded or shown to a model."""

import hmac
import re
import threading
from collections.abc import Iterable, Mapping
from typing import TypeVar, cast

from pydantic import JsonValue

Json = TypeVar("Json", bound=JsonValue)

MIN_SECRET_LENGTH = 8
"""A shorter value is more likely an ordinary word, and masking it would garble other text."""

PLACEHOLDER = re.compile(r"\[secret:[0-9a-f]{8}\]")

_LEARNING = threading.Lock()

_SECRET_NAME = re.compile(
    r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|PASS|CREDENTIALS?)(_|$)"
    r"|(TOKEN|SECRET|PASSWORD)$",
    re.IGNORECASE,
)
_NOT_A_SECRET_NAME = re.compile(r"_(FILE|PATH|DIR|URL|NAME|TYPE)$|^GIT_CONFIG_KEY_", re.IGNORECASE)
_NOT_MASKED_YET = r"(?!\[secret:)"
_ASSIGNMENT = r"""["']?[ \t]{0,8}[=:][ \t]{0,8}["']?"""

# Each rule is a pair of keywords and a pattern. The pattern runs only if the lower-cased text
# contains a keyword, which is far cheaper to test. The pattern's only group is the secret.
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
            rf"(?i)authorization{_ASSIGNMENT}(?:bearer|basic|token)[ \t]{{1,8}}([\w.~+/=-]{{8,}})",
        ),
        (("bearer ",), r"(?i)\bbearer ((?=[\w.~+/=-]{0,99}\d)[\w.~+/=-]{16,})"),
        (
            ("key=", "token=", "secret=", "password="),
            r"""(?:KEY|TOKEN|SECRET|PASSWORD)=(?![\[${<"'])((?=\S{0,99}\d)[^\s"'()]{8,}+)(?!\()""",
        ),
        (("cookie:",), rf"(?i)\bcookie: ?[\w.-]{{1,64}}={_NOT_MASKED_YET}([^\r\n'\"]{{16,}})"),
    ]
]
_KEYWORDS = [(word, pattern) for words, pattern in _RULES for word in words]

# An unquoted secret must contain a digit, unlike most variable names, and must not be followed by a
# bracket, unlike a call.
_BARE = r"(?=[\w+/=-]{12})(?=[\w+/=-]{0,99}\d)(?=[\w+/=-]{0,99}[A-Za-z])[\w+/=-]++(?![(\[]|\.\w)"
_QUOTED = (
    r"""(?<=["'])(?![\[${<])(?=[^\s"']{0,99}\d)(?=[^\s"']{0,99}[A-Za-z])[^\s"']{8,256}+(?=["'])"""
)
_VALUE = f"(?:{_QUOTED}|{_BARE})"
_ASSIGNED_SECRET = re.compile(
    r"(?i)(?<!\[)(?:(?:api|access|secret|private)[_-]?key|token|secret|passw(?:or)?d)"
    rf"{_ASSIGNMENT}({_VALUE})"
)
# A cheap test to run before `_ASSIGNED_SECRET`: code is full of such names, but has few such
# values. A search for one first character is much faster than for either.
_AFTER_EQUALS, _AFTER_COLON = (
    re.compile(rf"""{sign}[ \t]{{0,8}}+["']?{_VALUE}""") for sign in "=:"
)

# All before the @ of a web address, the password of any other, and a conda channel's token.
_URL_CREDENTIALS = re.compile(
    r"(?:(?<=http://)|(?<=https://))([^\s/]+)@|(?<=://)([^\s/:@]*:[^\s/]*)@|(?<=/)t/([\w-]{16,})/"
)


def secrets_in(variables: Mapping[str, str]) -> list[str]:
    """Return the values of variables whose names suggest a secret, and the credentials in URLs."""
    named = [
        value
        for name, value in variables.items()
        if _SECRET_NAME.search(name) and not _NOT_A_SECRET_NAME.search(name)
    ]
    in_urls = (
        "".join(each) for value in variables.values() for each in _URL_CREDENTIALS.findall(value)
    )
    return [*named, *(each.partition(":")[2] or each.rstrip(":") for each in in_urls)]


def without_url_credentials(text: str) -> str:
    return _URL_CREDENTIALS.sub("", text)


def _is_distinctive(value: str) -> bool:
    """Whether a known secret is unusual enough to mask wherever it appears.

    A password such as `postgres` is also a word in paths and code, which must stay readable.
    """
    is_a_word = value.isalpha() and value.islower() and len(value) < 12
    return len(value) >= MIN_SECRET_LENGTH and not is_a_word


class Masker:
    """Masks known secrets, and any text that looks like a key. Masking is idempotent."""

    def __init__(self, salt: bytes = b"", secrets: Iterable[str] = ()) -> None:
        # The salt is never exported, so a weak password cannot be guessed from its placeholder.
        self._salt = salt
        self._secrets: list[str] = []
        self.learn(secrets)

    def learn(self, secrets: Iterable[str]) -> None:
        """Add values to mask from now on."""
        new = set(filter(_is_distinctive, secrets))
        with _LEARNING:
            self._secrets = sorted(new.union(self._secrets), key=lambda each: (-len(each), each))

    def mask(self, text: str) -> str:
        # A file name or an argument that is not UTF-8 arrives as surrogates, which JSON refuses.
        text = text if text.isascii() else text.encode(errors="replace").decode()
        if len(text) < MIN_SECRET_LENGTH:
            return text
        for secret in self._secrets:
            if secret in text:
                text = text.replace(secret, self._placeholder(secret))
        lowered = text.lower()
        for pattern in dict.fromkeys([each for word, each in _KEYWORDS if word in lowered]):
            text = pattern.sub(self._mask_match, text)
        if _AFTER_EQUALS.search(text) or _AFTER_COLON.search(text):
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
