"""The settings, and the order in which their sources count."""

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
from agents.support.config_files import parse_toml, read_text, validated
from agents.workspace.git.checkout import Checkout
from agents.workspace.settings import WorkspaceSettings
from hive.config import trust
from hive.config.paths import config_folder
from judges.core.settings import PointSettings
from store.errors import InputError
from store.events.context import ContextConfig
from store.events.progress import SupervisionConfig
from store.events.session import Permissions

_SPAN = re.compile(r"\s*(\d+(?:\.\d+)?)\s*([smhd]?)\s*", re.IGNORECASE)
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def seconds_in(span: object) -> object:
    """Turn `90`, `90s`, `10m`, `2h` or `30d` into seconds. A number is left as it is."""
    if not isinstance(span, str):
        return span
    if not (match := _SPAN.fullmatch(span)):
        raise ValueError(f"{span!r} is not a span of time such as 90s, 10m, 2h or 30d")
    return float(match[1]) * _SECONDS[match[2].lower()]


SettingsLayer = dict[str, Any]

Count = Annotated[int, Field(ge=1, le=10**15)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

REPOSITORY_FILE = "hive.toml"
TIERS = ("small", "medium", "large")


class Tiers(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    small: Words | None = None
    medium: Words | None = None
    large: Words | None = None


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    model: Words | None = None
    judge: Words | None = None
    permissions: Annotated[Permissions, BeforeValidator(lambda mode: str(mode).lower())] = "auto"
    test_command: Words | None = None
    max_turns: Count | None = None
    max_tokens: Count = 20_000_000
    max_cost: Amount | None = None
    max_time: Annotated[Amount, BeforeValidator(seconds_in)] = 3600.0
    max_output: Count = 8192
    max_attempts: Annotated[int, Field(ge=1, le=20)] = 5
    max_bees: Annotated[int, Field(ge=1, le=1024)] = 64
    max_depth: Annotated[int, Field(ge=0)] = 2
    max_deliveries: Annotated[int, Field(ge=0)] = 8
    reuse: bool = True
    adapt_thinking: bool = False

    models: Tiers = Tiers()
    providers: dict[str, ProviderSettings] = {}
    prices: dict[str, PriceSettings] = {}
    points: dict[str, PointSettings] = {}
    workspace: WorkspaceSettings = WorkspaceSettings()
    context: ContextConfig = ContextConfig()
    progress: SupervisionConfig = SupervisionConfig()
    capabilities: CapabilitySettings = CapabilitySettings()
    mcp: dict[str, ServerSettings] = {}
    web: WebSettings = WebSettings()
    diagnostics: DiagnosticsSettings = DiagnosticsSettings()

    @property
    def tables(self) -> list[BaseModel]:
        """The tables that have a class of their own, by which a feature finds its settings."""
        return [value for _, value in self if isinstance(value, BaseModel)]


_TABLES = [
    name
    for name, field in Settings.model_fields.items()
    if isinstance(field.default, dict | BaseModel)
]
_VARIABLES = {f"HIVE_{key.upper()}": key for key in Settings.model_fields if key not in _TABLES}
_VARIABLES["HIVE_DIAGNOSTICS"] = "diagnostics"  # A table that can also be the word `off`.


def user_file() -> Path:
    return config_folder() / "config.toml"


def load_settings(
    checkout: Checkout | None,
    environ: Mapping[str, str],
    warn: Callable[[str], None],
    *flags: SettingsLayer,
    fallback: SettingsLayer | None = None,
) -> Settings:
    """Merge the sources. Of several layers of `flags`, the last counts most."""
    sources: list[tuple[object, SettingsLayer]] = [("The session", fallback or {})]
    sources.append((user_file(), read_layer(user_file())))
    if checkout:
        sources.append((checkout.root / REPOSITORY_FILE, _repository_layer(checkout, warn)))
    sources += _variables(environ)
    sources += [("The options", layer) for layer in flags]
    merged: SettingsLayer = {}
    for source, layer in sources:
        model = validated(Settings, layer, source).model
        merged = _merge(merged, {"models": dict.fromkeys(TIERS, model)} if model else {})
        merged = _merge(merged, layer)
    return validated(Settings, merged, "The settings")


def set_trust(checkout: Checkout, *, trusted: bool) -> dict[str, Any]:
    """Trust the repository's settings as they are now, or stop trusting them."""
    file = checkout.root / REPOSITORY_FILE
    layer = read_layer(file) if trusted else {}
    if trusted:
        trust.grant(checkout.common_dir, layer)
    else:
        trust.revoke(checkout.common_dir)
    return {"file": str(file), "trusted": trusted, "settings": trust.guarded(layer)}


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
    # Through a second file, so that a full disk cannot cost the user their settings.
    draft = file.resolve().with_suffix(".new")
    draft.write_text(tomlkit.dumps(document), encoding="utf-8")
    draft.replace(file.resolve())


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
    layer = read_layer(checkout.root / REPOSITORY_FILE)
    guarded = trust.guarded(layer)
    if not guarded or trust.is_trusted(checkout.common_dir, layer):
        return layer
    warn(f"{REPOSITORY_FILE} sets {', '.join(guarded)}, which hive ignores until `hive trust`.")
    return {key: value for key, value in layer.items() if key not in guarded}


def _variables(environ: Mapping[str, str]) -> Iterator[tuple[str, SettingsLayer]]:
    for name, value in environ.items():
        if name in _VARIABLES and value.strip():
            yield name, {_VARIABLES[name]: value}
        # Other programs use HIVE_ too, as in HIVE_HOME, so only a near miss is taken for ours.
        elif name.startswith("HIVE_") and name not in _VARIABLES:
            for nearest in get_close_matches(name.upper(), _VARIABLES, n=1, cutoff=0.85):
                raise InputError(f"There is no setting {name}. Did you mean {nearest}?")


def _merge(lower: SettingsLayer, upper: SettingsLayer) -> SettingsLayer:
    merged = dict(lower)
    for key, value in upper.items():
        both_tables = isinstance(value, dict) and isinstance(lower.get(key), dict)
        merged[key] = _merge(lower[key], value) if both_tables else value
    return merged
