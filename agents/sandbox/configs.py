"""Makes copies of git's and package managers' configuration with the credentials taken out."""

import os
import re
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from agents.sandbox import home
from store.masking import Masker, without_url_credentials

_CREDENTIAL_KEY = re.compile(
    r"(?i)token|passw|pass$|secret|credential|auth(?!or)|header|cookie|(?<!signing)key$"
)
_KEY = re.compile(r"""[\s#;-]*["']?([^=\s"']+?)["']?\s*(?:=|:\s)""")
_NPM_KEY = re.compile(
    r"\s*((@[\w.-]+:)?registry|(https?-|no)?proxy|cafile|strict-ssl|prefix|ignore-scripts"
    r"|legacy-peer-deps|store-dir|node-linker|save-\w+)\s*="
)
_MAVEN_SECRETS = re.compile(r"servers|username|password|passphrase|privateKey")
_MAVEN_PROPERTY = re.compile(r"(?i)maven\..*|.*(url|home|version|encoding)")
_GIT_FILE_KEYS = (
    "core.excludesfile", "core.attributesfile", "core.hookspath", "commit.template",
    "init.templatedir", "http.sslcainfo",
)  # fmt: skip


def package_manager_configs(environ: Mapping[str, str]) -> Iterator[tuple[Path, bytes]]:
    """Yield each configuration file of a package manager, and its content without credentials."""
    user = home.folder(environ)
    config = Path(environ.get("XDG_CONFIG_HOME") or user / ".config")
    cargo = Path(environ.get("CARGO_HOME") or user / ".cargo")
    support = user / "Library/Application Support"
    named = ("PIP_CONFIG_FILE", "UV_CONFIG_FILE", "CONDARC", "GOENV")
    programs = home.paths_in(environ.get("PATH", ""))
    cleaners: dict[Callable[[str], str], list[Path]] = {
        _clean_lines: [
            *(each / name for each in (config, support) for name in ("pip/pip.conf", "go/env")),
            *(user / name for name in (".pip/pip.conf", ".condarc", ".mambarc")),
            config / "uv/uv.toml",
            Path("/etc/pip.conf"),
            *(path for name in named for path in home.paths_in(environ.get(name, ""))),
            *(each.parent / ".condarc" for each in programs),
        ],
        _without_env_table: [config / "mise/config.toml", cargo / "config.toml", cargo / "config"],
        _clean_npmrc: [user / ".npmrc"],
        _clean_maven: [
            user / ".m2/settings.xml",
            *(each.parent / "conf/settings.xml" for each in programs),
        ],
    }
    for clean, files in cleaners.items():
        for file in files:
            if os.access(file, os.R_OK) and file.is_absolute() and file.is_file():
                yield file, os.fsencode(clean(os.fsdecode(file.read_bytes())))


def _clean_lines(text: str) -> str:
    """Clean a file that has one setting on each line."""
    masker, kept = Masker(), []
    # conda puts a channel's token in its URL's path.
    text = re.sub(r"(://[^/\s]+)/t/[^/\s]+", r"\1", text)
    for line in map(without_url_credentials, text.splitlines(keepends=True)):
        key = _KEY.match(line)
        if not (key and _CREDENTIAL_KEY.search(key[1])) and masker.mask(line) == line:
            kept.append(line)
    return "".join(kept)


def _without_env_table(text: str) -> str:
    """Leave out the variables that it exports, which are the user's like any others."""
    return _clean_lines(re.sub(r"(?ms)^\[+env\b.*?(?=^\[|\Z)", "", text))


def _clean_npmrc(text: str) -> str:
    return _clean_lines("".join(filter(_NPM_KEY.match, text.splitlines(keepends=True))))


def _clean_maven(text: str) -> str:
    """Keep the mirrors and repositories, which decide what Maven accepts from its downloads."""
    root = ElementTree.Element("settings")
    with suppress(ElementTree.ParseError, UnicodeError):
        root = ElementTree.fromstring(text)
    for element in root.iter():
        element.tag, element.attrib = element.tag.rpartition("}")[2], {}
    for parent in list(root.iter()):
        for child in list(parent):
            is_unknown = parent.tag == "properties" and not _MAVEN_PROPERTY.fullmatch(child.tag)
            if is_unknown or _MAVEN_SECRETS.fullmatch(child.tag):
                parent.remove(child)
    return without_url_credentials(ElementTree.tostring(root, encoding="unicode"))


class GitConfig:
    """One file of git's configuration, with its includes as they apply to a checkout. Blocks."""

    def __init__(self, file: Path, checkout: Path, environ: Mapping[str, str]) -> None:
        listing = subprocess.run(
            ["git", "config", "--file", file, "--includes", "--list", "-z"],
            cwd=checkout, env=environ, stdin=subprocess.DEVNULL, capture_output=True,
        ).stdout  # fmt: skip
        entries = [each.partition("\n") for each in os.fsdecode(listing).split("\0")[:-1]]
        self._entries = [(key, value if has else "true") for key, has, value in entries]
        kept = [
            (without_url_credentials(key), without_url_credentials(value))
            for key, value in self._entries
            if not (key.startswith(("include.", "includeif.")) or _is_credential(key, value))
        ]
        self.content = file.read_bytes()
        """The file without credentials."""
        if kept != self._entries or re.search(rb"(?m)^\s*[#;].*(://|=)", self.content):
            self.content = os.fsencode("".join(_git_setting(*each) for each in kept))
        self.secrets = [
            secret
            for key, value in self._entries
            if _is_credential(key, value) and not key.startswith("credential.")
            for secret in value.split()[-1:]
        ]
        self.secrets += re.findall(r"https?://(?:[^\s/@:]*:)?([^\s/@]+)@", os.fsdecode(listing))
        self.secrets += re.findall(r"""password=["']?([^\s\0"';$]+)""", os.fsdecode(listing))
        values = (value for key, value in self._entries if key in _GIT_FILE_KEYS)
        self.files = [
            home.folder(environ) / value[2:] if value.startswith("~/") else Path(value)
            for value in values
        ]
        """The other files that it tells git to read."""


def users_git_configs(environ: Mapping[str, str]) -> list[Path]:
    user = home.folder(environ)
    config = Path(environ.get("XDG_CONFIG_HOME") or user / ".config")
    own = [user / ".gitconfig", config / "git/config"]
    return [
        *(home.paths_in(environ.get("GIT_CONFIG_GLOBAL", "")) or own),
        Path(environ.get("GIT_CONFIG_SYSTEM") or "/etc/gitconfig"),
    ]


def _is_credential(key: str, value: str) -> bool:
    value = without_url_credentials(value).encode(errors="replace").decode()
    is_named = key.startswith("credential.") or _CREDENTIAL_KEY.search(key.rpartition(".")[2])
    return bool(is_named and not key.startswith("alias.")) or Masker().mask(value) != value


def _git_setting(key: str, value: str) -> str:
    def quoted(text: str) -> str:
        return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", "\\n") + '"'

    place, _, name = key.rpartition(".")
    section, has_subsection, subsection = place.partition(".")
    header = f"{section} {quoted(subsection)}" if has_subsection else section
    return f"[{header}]\n\t{name} = {quoted(value)}\n"
