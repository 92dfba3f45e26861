"""What `warm.py` imports once, before it forks any process."""

import gc

import openai.resources.chat  # noqa: F401
import pydantic_ai.models.openai  # noqa: F401

import agents.llm.client  # noqa: F401
import hive.runtime.driver  # noqa: F401
from tests.support.cli import all_commands

all_commands()
gc.freeze()
