"""The environment variables of a bee's commands."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from agents.workspace.dependencies.path_mapping import PathMapping
from agents.workspace.git.checkout import without_git_location

_PROVIDERS = (
    "AI_GATEWAY", "ALIBABA", "ANTHROPIC", "AZURE_OPENAI", "AZURE_VOICELIVE", "CEREBRAS",
    "CLOUDFLARE", "CO", "COPILOT", "CRUSOE", "DASHSCOPE", "DEEPSEEK", "ELEVENLABS", "FIREWORKS",
    "GEMINI", "GH", "GITHUB", "GROK", "GROQ", "HEROKU_INFERENCE", "HF", "HIVE", "LITELLM", "META",
    "MISTRAL", "MOONSHOTAI", "NEBIUS", "OLLAMA", "OPENAI", "OPENCODE", "OPENROUTER", "OTARI",
    "OVHCLOUD", "PAIG", "PYDANTIC_AI_GATEWAY", "SAMBANOVA", "SNOWFLAKE", "STAV", "SYSTEM_ONE",
    "TOGETHER", "TYPESAFE", "VERCEL", "VLLM", "VOYAGE", "XAI", "ZAI",
)  # fmt: skip
_PROVIDER_KEY = re.compile(
    rf"({'|'.join(_PROVIDERS)})_(\w+_)?(KEY|TOKEN|SECRET|HEADERS)"
    r"|AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK)"
    r"|GOOGLE_(API_KEY|APPLICATION_CREDENTIALS)",
    re.IGNORECASE,
)
_NON_INTERACTIVE = {
    "EDITOR": "true",
    "VISUAL": "true",
    "GIT_EDITOR": "true",
    "GIT_SEQUENCE_EDITOR": "true",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
    "AI_AGENT": "hive",  # Jest and Vitest then print failures and the summary, and little else.
}
"""Variables that keep programs from opening an editor, a pager or a prompt."""


def without_provider_keys(environ: Mapping[str, str]) -> dict[str, str]:
    """Return `environ` without the API keys and tokens of model providers and similar services."""
    return {name: value for name, value in environ.items() if not _PROVIDER_KEY.fullmatch(name)}


def command_variables(
    environ: Mapping[str, str], root: Path, translate: PathMapping, active: Path | None
) -> dict[str, str]:
    """Return the variables for a command in the workspace at `root`.

    They are the user's, without API keys, and with paths in the checkout translated. `active` is
    the virtual environment to activate.
    """
    variables = {
        name: _translated(name, value, translate)
        for name, value in without_git_location(without_provider_keys(environ)).items()
    }
    variables |= _NON_INTERACTIVE
    variables["PWD"] = str(root)
    # If the workspace loses its .git, git must not find a repository further up.
    variables["GIT_CEILING_DIRECTORIES"] = str(root.parent)
    # Python validates cached bytecode by the source's size and its time in whole seconds, so stale
    # bytecode can survive a checkout of another commit. Also, the bytecode of dependencies would be
    # written into the user's folders.
    variables["PYTHONDONTWRITEBYTECODE"] = "1"
    if active:
        path = variables.get("PATH", os.defpath)
        if str(active / "bin") not in path.split(os.pathsep):
            variables["PATH"] = f"{active / 'bin'}{os.pathsep}{path}"
        variables["VIRTUAL_ENV"] = str(active)
        variables["UV_NO_SYNC"] = "1"  # `uv run` would reinstall the mirrored packages.
    return variables


def _translated(name: str, value: str, translate: PathMapping) -> str:
    if name == "PATH":
        # Keep the original folder if the workspace lacks it, as it does one that git ignores.
        folders = ((translate.of_path(each), each) for each in value.split(os.pathsep))
        return os.pathsep.join(new if os.path.lexists(new) else old for new, old in folders)
    if name.endswith("PATH") or name == "VIRTUAL_ENV":
        return os.pathsep.join(map(translate.of_path, value.split(os.pathsep)))
    return translate(value)
