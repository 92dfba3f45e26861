"""What one actor's effect may touch."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agents.capabilities.installed import Installed
    from agents.diagnostics.settings import DiagnosticsSettings
    from agents.lessons.library import Library
    from agents.residents import Residents
    from agents.tools.tool import Output
    from agents.web.settings import WebSettings
    from agents.workspace import Workspace
    from store.masking import Masker


@dataclass(frozen=True)
class Reach:
    actor: str
    workspace: Workspace
    """It is not on disk until its `prepare` has been called."""
    residents: Residents
    library: Library
    installed: Installed
    web: WebSettings
    diagnostics: DiagnosticsSettings
    masker: Masker
    environ: Mapping[str, str]


Look = Callable[[Reach], Awaitable["Output"]]
