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
_UNATTENDED = {
    "EDITOR": "true",
    "VISUAL": "true",
    "GIT_EDITOR": "true",
    "GIT_SEQUENCE_EDITOR": "true",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
    "AI_AGENT": "hive",  # Jest and Vitest then print failures and the summary, and little else.
}


def without_keys(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environ.items() if not _PROVIDER_KEY.fullmatch(name)}


def for_commands(
    environ: Mapping[str, str], root: Path, translate: PathMapping, active: Path | None
) -> dict[str, str]:
    """`active` is the workspace's Python environment."""
    variables = {
        name: _translated(name, value, translate)
        for name, value in without_git_location(without_keys(environ)).items()
    }
    variables |= _UNATTENDED
    variables["PWD"] = str(root)
    # If the workspace loses its .git, git must not find a repository further up.
    variables["GIT_CEILING_DIRECTORIES"] = str(root.parent)
    # Bytecode is judged by a file's size and its time in whole seconds, so it can outlive a
    # checkout of another commit. That of a dependency would be written into the user's folders.
    variables["PYTHONDONTWRITEBYTECODE"] = "1"
    if active:
        path = variables.get("PATH", os.defpath)
        if str(active / "bin") not in path.split(os.pathsep):
            variables["PATH"] = f"{active / 'bin'}{os.pathsep}{path}"
        variables["VIRTUAL_ENV"] = str(active)
        variables["UV_NO_SYNC"] = "1"  # `uv run` would install again what is only borrowed.
    return variables


def _translated(name: str, value: str, translate: PathMapping) -> str:
    if name == "PATH":
        # Programs in an ignored folder of the checkout are not in the workspace.
        folders = ((translate.of_path(each), each) for each in value.split(os.pathsep))
        return os.pathsep.join(new if os.path.lexists(new) else old for new, old in folders)
    if name.endswith("PATH") or name == "VIRTUAL_ENV":
        return os.pathsep.join(map(translate.of_path, value.split(os.pathsep)))
    return translate(value)
