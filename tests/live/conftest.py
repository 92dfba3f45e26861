import os
import shutil
from pathlib import Path

import pytest

from tests.live.small_model import TEMPLATE, small_model


@pytest.fixture(scope="session")
def server_command():
    """How to start llama-server. Made before any test moves the user's cache folder."""
    program = shutil.which(os.environ.get("LLAMA_SERVER", "llama-server"))
    if program is None:
        pytest.exit("Install llama.cpp, or set LLAMA_SERVER to the path of llama-server.", 2)
    chosen = os.environ.get("LLAMA_MODEL")
    if not chosen:
        return [program, "--model", small_model(), "--chat-template-file", TEMPLATE]
    if not Path(chosen).is_file():
        pytest.exit(f"LLAMA_MODEL is {chosen}, which is no file. Give it a GGUF file.", 2)
    return [program, "--model", chosen]
