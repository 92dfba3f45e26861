"""The settings model, and loading it from flags, environment variables and TOML files.

docs/settings.md is generated from the first paragraph of each setting's docstring, here and in the
tables' own modules.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from agents.features.capabilities.settings import CapabilitySettings, ServerSettings
from agents.features.diagnostics.settings import DiagnosticsSettings
from agents.features.web.settings import WebSettings
from agents.llm.settings import PriceSettings, ProviderSettings
from agents.outside.settings import AgentSettings
from agents.support.config_files import merged, parse_toml, read_text, validated
from agents.workspace.git.checkout import Checkout
from agents.workspace.settings import WorkspaceSettings
from hive.config import trust
from hive.config.paths import config_folder
from judges.core.settings import PointSettings
from store.errors import InputError
from store.events.context import ContextConfig
from store.events.progress import SupervisionConfig
from store.events.session import Permissions

_DURATION = re.compile(r"\s*(\d+(?:\.\d+)?)\s*([smhd]?)\s*", re.IGNORECASE)
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_duration(duration: object) -> object:
    """Turn `90`, `90s`, `10m`, `2h` or `30d` into seconds. A number is left as it is."""
    if not isinstance(duration, str):
        return duration
    if not (match := _DURATION.fullmatch(duration)):
        raise ValueError(f"{duration!r} is not a span of time such as 90s, 10m, 2h or 30d")
    return float(match[1]) * _SECONDS[match[2].lower()]


def _as_names(names: object) -> object:
    return (names.strip(", ").split(",") or [""]) if isinstance(names, str) else names


SettingsLayer = dict[str, Any]
"""The settings from one source, before they are merged."""

Count = Annotated[int, Field(ge=1, le=10**15)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, to_lower=True)]

REPOSITORY_FILE = "hive.toml"
TIERS = ("small", "medium", "large")


class ModelTiers(BaseModel):
    """The settings under `[models]`. An unset tier uses `medium`, else `large`, else `small`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    small: Text | None = None
    """For easy tasks and judging."""
    medium: Text | None = None
    """For other tasks, and any unset tier."""
    large: Text | None = None
    """For hard tasks and the queen."""


class Settings(BaseModel):
    """All settings, as written in `hive.toml`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    model: Text | None = None
    """The model for every tier that the same source leaves unset."""
    agent: Annotated[tuple[Name, ...], BeforeValidator(_as_names)] = ()
    """The outside agents that play the bees, in turn. `hive` is hive's own bee."""
    judge: Text | None = None
    """A cascade of judges, cheapest first, or `none`."""
    permissions: Annotated[Permissions, BeforeValidator(lambda mode: str(mode).lower())] = "auto"
    """`ask`, `auto` or `full`: what runs without approval."""
    test_command: Text | None = None
    """The test command that patches must pass.

    Triage can find its own.
    """
    max_turns: Count | None = None
    """Turns of all agents; by default the playbook's, or 400.

    A probe's experiment counts as a turn.
    """
    max_tokens: Count = 20_000_000
    """Tokens read and written, including cached ones."""
    max_cost: Amount | None = None
    """Dollars, including judges; by default 20, for models of known price.

    Setting it is refused if any model's price is unknown.
    """
    max_time: Annotated[Amount, BeforeValidator(parse_duration)] = 3600.0
    """Running time, in seconds or as `"10m"` or `"2h"`."""
    max_output: Count = 32_000
    """Tokens in one reply, with its thinking.

    It is lowered to fit the model's own maximum, its window and the budget.
    """
    max_attempts: Annotated[int, Field(ge=1, le=20)] = 5
    """Attempts per turn after server errors and lost connections.

    Retries wait half a second, then twice as long each time, or as long as the provider asks, up to
    a minute.
    """
    max_wait: Annotated[Amount, BeforeValidator(parse_duration)] = 600.0
    """How long to wait out overload and rate limits."""
    max_bees: Annotated[int, Field(ge=1, le=1024)] = 64
    """Bees in a session."""
    max_depth: Annotated[int, Field(ge=0)] = 2
    """Levels of delegation; the queen's and steps' bees are level 1."""
    max_deliveries: Annotated[int, Field(ge=0)] = 8
    """Findings sent to a bee without a judge's sure yes.

    Corrections are never capped.
    """
    temporal: Text | None = None
    """Run workspaces on the machines that have joined at this `HOST:PORT`."""
    max_silence: Annotated[float, Field(ge=1, le=600), BeforeValidator(parse_duration)] = 15.0
    """Seconds after which a silent machine counts as lost."""
    reuse: bool = True
    """Start from earlier sessions' findings.

    `--fresh` turns it off.
    """
    adapt_thinking: bool = False
    """Let `input.preflight` set a chat's thinking effort; changes lose the prompt cache."""

    models: ModelTiers = ModelTiers()
    """The model of each tier."""
    providers: dict[str, ProviderSettings] = {}
    """Changes a provider, or adds a Chat Completions server."""
    agents: dict[Name, AgentSettings] = {}
    """Adds an agent that speaks ACP, or changes a known one."""
    prices: dict[str, PriceSettings] = {}
    """Dollars per million tokens, overriding the bundled prices."""
    points: dict[str, PointSettings] = {}
    """One decision point."""
    workspace: WorkspaceSettings = WorkspaceSettings()
    """Workspaces and the sandbox."""
    context: ContextConfig = ContextConfig()
    """The context window."""
    progress: SupervisionConfig = SupervisionConfig()
    """Supervision."""
    capabilities: CapabilitySettings = CapabilitySettings()
    """Rules, skills and capabilities."""
    mcp: dict[str, ServerSettings] = {}
    """An MCP server, with either `command` or `url`."""
    web: WebSettings = WebSettings()
    """The web tools."""
    diagnostics: DiagnosticsSettings = DiagnosticsSettings()
    """Language servers."""

    @property
    def tables(self) -> list[BaseModel]:
        """The tables that have their own class. A feature finds its settings by that class."""
        return [value for _, value in self if isinstance(value, BaseModel)]


_TABLES = [
    name
    for name, field in Settings.model_fields.items()
    if isinstance(field.default, dict | BaseModel)
]
_VARIABLES = {f"HIVE_{key.upper()}": key for key in Settings.model_fields if key not in _TABLES}
_VARIABLES["HIVE_DIAGNOSTICS"] = "diagnostics"  # A table that can also be the word `off`.


def user_file() -> Path:
    """Return the path of the user's own settings file."""
    return config_folder() / "config.toml"


def load_settings(
    checkout: Checkout | None,
    environ: Mapping[str, str],
    warn: Callable[[str], None],
    *flags: SettingsLayer,
    fallback: SettingsLayer | None = None,
) -> Settings:
    """Merge and validate the settings of every source.

    From the lowest priority up, they are `fallback`, the user's file, the repository's file,
    environment variables, and each layer of `flags` in order.
    """
    sources: list[tuple[object, SettingsLayer]] = [("The session", fallback or {})]
    sources.append((user_file(), read_layer(user_file())))
    if checkout:
        sources.append((checkout.root / REPOSITORY_FILE, _repository_layer(checkout, warn)))
    sources += _variables(environ)
    sources += [("The options", layer) for layer in flags]
    chosen: SettingsLayer = {}
    for source, layer in sources:
        model = validated(Settings, layer, source).model
        chosen = merged(chosen, {"models": dict.fromkeys(TIERS, model)} if model else {})
        chosen = merged(chosen, layer)
    return validated(Settings, chosen, "The settings")


def set_trust(checkout: Checkout, *, trusted: bool) -> dict[str, Any]:
    """Trust the repository's settings as they are now, or stop trusting them."""
    file = checkout.root / REPOSITORY_FILE
    layer = read_layer(file) if trusted else {}
    if trusted:
        trust.grant(checkout.common_dir, layer)
    else:
        trust.revoke(checkout.common_dir)
    return {"file": str(file), "trusted": trusted, "settings": trust.needing_trust(layer)}


def set_mode(point: str, mode: str) -> None:
    """Write a point's mode into the user's settings, and leave the rest of the file as it is."""
    import tomlkit

    file = user_file()
    read_layer(file)
    document = tomlkit.parse(read_text(file) if file.exists() else "")
    table: Any = document.setdefault("points", tomlkit.table(is_super_table=True))
    family, _, rest = point.partition(".")
    if rest in table.get(family, {}):
        table[family][rest]["mode"] = mode
    elif point in table:
        table[point]["mode"] = mode
    else:
        table[point] = {"mode": mode}
    file.parent.mkdir(parents=True, exist_ok=True)
    # Write a temporary file and rename it, so that a full disk cannot destroy the settings.
    temporary = file.resolve().with_suffix(".new")
    temporary.write_text(tomlkit.dumps(document), encoding="utf-8")
    temporary.replace(file.resolve())


def read_layer(path: Path) -> SettingsLayer:
    """Read and check one settings file, which need not exist."""
    text = read_text(path) if path.exists() else ""
    layer = parse_toml(text, path)
    if isinstance(layer.get("points"), dict):
        layer["points"] = _with_dotted_names(layer["points"])
    validated(Settings, layer, path, text)
    return layer


def _with_dotted_names(points: SettingsLayer) -> SettingsLayer:
    """Read `[points.hive.publish]` as `[points."hive.publish"]`, which is what was meant."""
    named: SettingsLayer = {}
    for name, value in points.items():
        if isinstance(value, dict) and value and all(isinstance(v, dict) for v in value.values()):
            named |= _with_dotted_names({f"{name}.{rest}": inner for rest, inner in value.items()})
        else:
            named[name] = value
    return named


def _repository_layer(checkout: Checkout, warn: Callable[[str], None]) -> SettingsLayer:
    """Read the repository's file, leaving out with a warning any keys that are not trusted."""
    layer = read_layer(checkout.root / REPOSITORY_FILE)
    restricted = trust.needing_trust(layer)
    if restricted.get("permissions") == "ask":  # The strictest mode can only restrict.
        del restricted["permissions"]
    if not restricted or trust.is_trusted(checkout.common_dir, layer):
        return layer
    warn(f"{REPOSITORY_FILE} sets {', '.join(restricted)}, which hive ignores until `hive trust`.")
    return {key: value for key, value in layer.items() if key not in restricted}


def _variables(environ: Mapping[str, str]) -> Iterator[tuple[str, SettingsLayer]]:
    """Yield the settings of each `HIVE_` variable, and raise an error for a misspelt one."""
    for name, value in environ.items():
        if name in _VARIABLES and value.strip():
            yield name, {_VARIABLES[name]: value}
        # Other programs use HIVE_ too, as in HIVE_HOME, so only a near miss counts as a typo.
        elif name.startswith("HIVE_") and name not in _VARIABLES:
            for nearest in get_close_matches(name.upper(), _VARIABLES, n=1, cutoff=0.85):
                raise InputError(f"There is no setting {name}. Did you mean {nearest}?")
