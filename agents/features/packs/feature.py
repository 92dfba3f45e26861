"""What the packs feature adds."""

from agents.core.feature import Feature
from agents.core.tool import ToolProvider


def _provider() -> ToolProvider:
    from agents.features.packs.provider import PackProvider

    return PackProvider()


FEATURE = Feature(providers={"pack": _provider})
